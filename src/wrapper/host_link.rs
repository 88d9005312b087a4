//! Runs the host linker, and checks its output.
//!
//! The linker gets the user's arguments with two changes. The *registration object* is added, which holds the device
//! images and registers them with their runtimes. And an object that offlink had to edit is replaced by its copy.

use super::missing_code;
use crate::args::host::{Flavor, HostCommandLine};
use crate::bitcode;
use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::formats::elf_edit::Elf;
use crate::formats::entries;
use crate::inputs::{FileKind, Inputs, Object, OriginKind};
use crate::register::Registration;
use crate::session::Session;
use crate::supervisor::crash;
use crate::tools::Tool;
use crate::trace;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

/// Returns a suffix for section names that tells the offload entries of this `-r` link from those of any other. The
/// suffix is `_` and 16 hexadecimal digits of a hash of the linked objects.
///
/// An *offload entry* is the record by which a host object names a kernel or a device variable.
pub fn unique_suffix(inputs: &Inputs) -> String {
    let mut hasher = blake3::Hasher::new();
    for object in inputs.linked() {
        hasher.update(&object.bytes);
    }
    format!("_{}", &hasher.finalize().to_hex()[..16])
}

/// Returns the host linker's command, and writes the temporary files that it names.
pub fn command(
    session: &Session,
    host: &HostCommandLine,
    inputs: &Inputs,
    registration: Option<&Registration>,
) -> Result<Tool> {
    // Each original argument has a list of the arguments that take its place, so that no edit moves an index. One more
    // list is for what goes after the last argument.
    let mut replacements: Vec<Vec<OsString>> = host.arguments.iter().map(|argument| vec![argument.clone()]).collect();
    replacements.push(Vec::new());

    substitute_copies(session, inputs, &mut replacements)?;
    if let Some(registration) = registration {
        let written = write_registration(session, host, registration);
        let arguments = written.map_err(|error| error.with_subject(&host.output.display().to_string()))?;
        replacements[host.object_insertion_index()].splice(0..0, arguments);
    }
    Ok(Tool::new(&host.linker).args(replacements.concat()).with_windows_quoting(host.flavor == Flavor::Coff))
}

/// Writes the registration object to a temporary file, and returns the arguments that link it.
///
/// GNU ld alone ignores that a section is marked as large, and would put it between the code and the data. So a script
/// moves it after the data. The layout of a user's own script stays as it is.
fn write_registration(session: &Session, host: &HostCommandLine, registration: &Registration) -> Result<Vec<OsString>> {
    let scratch = &session.runner.scratch;
    let mut arguments = vec![scratch.stream("offlink-registration.o", |out| registration.write_to(out))?.into()];

    let large_sections = registration.large_section_names();
    if !large_sections.is_empty() && host.is_gnu_ld_with_default_layout() {
        let mut script = "SECTIONS {\n".to_owned();
        for name in large_sections {
            script += &format!("  {name} ALIGN(CONSTANT(MAXPAGESIZE)) + CONSTANT(MAXPAGESIZE) : {{ *({name}) }}\n");
        }
        script += "} INSERT AFTER .bss;\n";
        arguments.extend(["-T".into(), scratch.write("offlink-large-images.ld", script.as_bytes())?.into()]);
    }
    Ok(arguments)
}

/// Runs the host linker. An output that is incomplete, or that would lack kernels, is removed.
pub fn run(
    session: &Session,
    host: &HostCommandLine,
    inputs: &Inputs,
    registration: Option<&Registration>,
) -> Result<()> {
    let linker = command(session, host, inputs, registration)?;
    session.runner.explain(|| linker.to_string());
    // A probe, such as `--version`, links nothing and so has no output to check.
    if host.is_probe {
        return linker.run(&session.runner.scratch, "its options");
    }

    // The output may be a device such as /dev/null, which must not be removed.
    if host.output.is_file() || !host.output.exists() {
        crash::remove_on_crash(&host.output);
    }
    let output_name = host.output.display().to_string();
    let linked = crash::with_activity(&format!("linking {output_name}"), || {
        trace::step(trace::HOST_LINK, || linker.run(&session.runner.scratch, &output_name))
    });
    if let Err(error) = linked {
        // A linker that was killed could not remove what it had begun.
        if matches!(&error, Error::Tool { status, .. } if status.code().is_none()) {
            remove_output(&host.output);
        }
        return Err(error);
    }

    if !host.output.is_file() || inputs.objects.is_empty() {
        return Ok(());
    }
    let finished = finish_output(session, host, inputs, registration.is_some());
    if finished.is_err() {
        remove_output(&host.output);
    }
    finished
}

/// Removes `output` if it is a regular file. A failure is ignored, since the link already has an error to report.
fn remove_output(output: &Path) {
    if output.is_file() {
        drop(std::fs::remove_file(output));
    }
}

/// Checks that the host linker's output lacks no kernels. After `-r`, also prepares the output for a later link.
fn finish_output(session: &Session, host: &HostCommandLine, inputs: &Inputs, has_registration: bool) -> Result<()> {
    let output = read_file(&host.output)?;
    if host.flavor != Flavor::Coff && missing_code::has_unseen_entries(&output, inputs)? {
        let cause = "the host linker took offloading code from a file that offlink did not find, so kernels would be \
                     missing: name that file on the command line";
        return Err(Error::input(host.output.display(), cause));
    }

    if !has_registration {
        // No image was linked, so each kernel or variable that host code uses is missing.
        return missing_code::warn_of_missing_code(session, inputs, &[]);
    }
    if host.relocatable {
        // A later link must neither link this device code again nor register these entries as its own.
        let suffix = unique_suffix(inputs);
        let mut elf = Elf::read(&output).map_err(|cause| Error::input(host.output.display(), cause))?;
        elf.strip_device_code();
        elf.rename(|name| entries::EntrySection::from_name(name).map(|_| format!("{name}{suffix}")));
        write_atomically(&host.output, &elf.write())?;
    }
    Ok(())
}

/// Writes a copy of each linked object that [needs one](Object::needs_copy), and puts it among the linker's arguments.
/// `replacements` has, for each original argument, the arguments that take its place.
///
/// An *origin* is a range of arguments with the objects that those arguments bring in. If the arguments stand for
/// exactly those objects, as `a.o` does, they are replaced by copies of all the objects. Otherwise the arguments stay,
/// and the copies go before them. So the copy of an archive member precedes the archive, and the linker has no reason
/// to extract the original.
fn substitute_copies(session: &Session, inputs: &Inputs, replacements: &mut [Vec<OsString>]) -> Result<()> {
    let mut already_copied = HashSet::new();
    for origin in &inputs.origins {
        let linked_indices = origin.objects.clone().filter(|&index| inputs.is_linked(index));
        let linked: Vec<&Object> = linked_indices.map(|index| &inputs.objects[index]).collect();
        if !linked.iter().any(|object| object.needs_copy()) {
            continue;
        }

        let is_first_mention = already_copied.insert(&origin.objects);
        let replaces_arguments = origin.kind == OriginKind::Named;
        if replaces_arguments {
            replacements[origin.arguments.clone()].fill(Vec::new());
        } else if !is_first_mention {
            continue;
        }

        let mut copies: Vec<OsString> = Vec::new();
        for object in linked {
            if replaces_arguments || object.needs_copy() {
                let file_name = object.name.rsplit('/').next().unwrap_or_default();
                copies.push(session.runner.scratch.write(file_name, &bytes_for_host_linker(object)?)?.into());
            }
        }
        replacements[origin.arguments.start].splice(0..0, copies);
    }
    Ok(())
}

/// Returns the bytes of `object`, without any device code that the host linker would copy into its output.
fn bytes_for_host_linker(object: &Object) -> Result<Vec<u8>> {
    if !object.old_style {
        return Ok(object.bytes.to_vec());
    }
    if object.kind == FileKind::Bitcode {
        return bitcode::host::strip_old_style(&object.bytes).map_err(|cause| Error::input(&object.name, cause));
    }

    let mut elf = Elf::read(&object.bytes).map_err(|cause| Error::input(&object.name, cause))?;
    elf.strip_device_code();
    Ok(elf.write())
}
