//! Runs the host linker on the user's words and our objects.

use super::coverage;
use crate::args::host::{Flavor, HostLine};
use crate::bitcode;
use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::formats::elf_edit::Elf;
use crate::formats::entries;
use crate::inputs::{FileKind, Inputs, Object, OriginKind};
use crate::session::Session;
use crate::supervisor::crash;
use crate::tools::Tool;
use crate::trace;
use std::collections::HashSet;
use std::ffi::OsString;

/// Tells the entries of one `-r` link from those of any other.
pub fn unique_suffix(inputs: &Inputs) -> String {
    let mut hasher = blake3::Hasher::new();
    for object in inputs.linked() {
        hasher.update(&object.bytes);
    }
    format!("_{}", &hasher.finalize().to_hex()[..16])
}

/// Writes the temporary files that the command names.
pub fn command(session: &Session, line: &HostLine, inputs: &Inputs, registration: Option<&Vec<u8>>) -> Result<Tool> {
    let mut words: Vec<Vec<OsString>> = line.words.iter().map(|word| vec![word.clone()]).chain([Vec::new()]).collect();
    substitute_copies(session, inputs, &mut words)?;
    if let Some(object) = registration {
        let written = session.runner.scratch.write("offlink-registration.o", object);
        let path = written.map_err(|error| error.with_subject(&line.output.display().to_string()))?;
        words[line.place_for_objects()].insert(0, path.into());
    }
    Ok(Tool::new(&line.linker).args(words.concat()).with_windows_quoting(line.flavor == Flavor::Coff))
}

pub fn run(session: &Session, line: &HostLine, inputs: &Inputs, registration: Option<&Vec<u8>>) -> Result<()> {
    let linker = command(session, line, inputs, registration)?;
    session.runner.explain(|| linker.to_string());
    if line.is_probe {
        return linker.run(&session.runner.scratch, "its options");
    }
    if line.output.is_file() || !line.output.exists() {
        crash::remove_on_crash(&line.output);
    }
    let output = line.output.display().to_string();
    let link = || trace::step(trace::HOST_LINK, || linker.run(&session.runner.scratch, &output));
    let finished = match crash::with_activity(&format!("linking {output}"), link) {
        Ok(()) if line.output.is_file() && !inputs.objects.is_empty() => {
            finish(session, line, inputs, registration.is_some())
        }
        // A linker that was killed could not remove what it had begun.
        Err(error @ Error::Tool { status, .. }) if status.code().is_none() => Err(error),
        linked => return linked,
    };
    if finished.is_err() && line.output.is_file() {
        drop(std::fs::remove_file(&line.output));
    }
    finished
}

fn finish(session: &Session, line: &HostLine, inputs: &Inputs, registered: bool) -> Result<()> {
    let output = read_file(&line.output)?;
    if line.flavor != Flavor::Coff && coverage::has_unseen_entries(&output, inputs)? {
        let cause = "the host linker took offloading code from a file that offlink did not find, so kernels would be missing: name that file on the command line";
        return Err(Error::input(line.output.display(), cause));
    }
    if line.relocatable && registered {
        // A later link must neither link this device code again nor register these entries as its own.
        let suffix = unique_suffix(inputs);
        let mut elf = Elf::read(&output).map_err(|cause| Error::input(line.output.display(), cause))?;
        elf.strip_device_code();
        elf.rename(|name| entries::Section::named(name).map(|_| format!("{name}{suffix}")));
        write_atomically(&line.output, &elf.write())?;
    } else if !registered {
        coverage::warn_of_missing_code(session, inputs, &[])?;
    }
    Ok(())
}

/// Gives the host linker copies of the objects that offlink has edited, and of those from LLVM 14, whose sections of
/// device code lack the flag that makes a linker drop them.
/// A copy of a member goes before its archive, which then has nothing left to offer for it.
fn substitute_copies(session: &Session, inputs: &Inputs, words: &mut [Vec<OsString>]) -> Result<()> {
    let needs_copy = |object: &Object| object.old_style || object.is_edited;
    let mut copied = HashSet::new();
    for origin in &inputs.origins {
        let taken: Vec<&Object> =
            origin.objects.clone().filter(|&at| inputs.is_linked(at)).map(|at| &inputs.objects[at]).collect();
        if !taken.iter().copied().any(needs_copy) {
            continue;
        }
        let is_first_time = copied.insert(&origin.objects);
        if origin.kind == OriginKind::Named {
            words[origin.arguments.clone()].fill(Vec::new());
        } else if !is_first_time {
            continue;
        }
        let mut copies: Vec<OsString> = Vec::new();
        for object in taken {
            if needs_copy(object) || origin.kind == OriginKind::Named {
                let name = object.name.rsplit('/').next().unwrap_or_default();
                copies.push(session.runner.scratch.write(name, &stripped(object)?)?.into());
            }
        }
        words[origin.arguments.start].splice(0..0, copies);
    }
    Ok(())
}

fn stripped(object: &Object) -> Result<Vec<u8>> {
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
