//! A device link that has no host link around it, for `offlink link`, the direct links and the library.

use crate::args::CommandLine;
use crate::device::{self, Linked, TargetLink};
use crate::error::{Error, Result};
use crate::inputs::{Inputs, library};
use crate::options::Emit;
use crate::reproduce::{self, Replay};
use crate::session::Session;
use crate::target::cpu::HostLibraries;
use crate::target::{Target, machine_of};
use crate::{llvm, report};
use bytes::Bytes;
use std::ffi::OsString;
use std::path::PathBuf;

pub struct Request<'a> {
    pub arch: Option<&'a str>,
    pub triple: Option<&'a str>,
    pub args: &'a CommandLine,
}

/// Links what `read` gives, or only prints the steps. `command` with `words` is the call that does so again.
pub fn run(
    args: &CommandLine,
    (command, words): (&str, &[OsString]),
    read: impl FnOnce(&Session) -> Result<TargetLink>,
    write: impl FnOnce(&Linked) -> Result<()>,
) -> Result<()> {
    let (session, output) = (&Session::new(args.session_options()?), &args.host.output);
    session.run(|| {
        let link = read(session);
        if session.options.dry_run {
            return device::print_commands(session, &device::plan(session, &[link?])?);
        }
        // A link whose inputs are bad is still worth packing.
        if let Some(archive) = &args.reproduce {
            reproduce::write(session, archive, &Replay { command, words, output, has_elf_host_link: false })?;
        }
        let links = [link?];
        let linked = device::link(session, device::plan(session, &links)?)?;
        report::write_for_link(session, &linked, &args.reports, output)?;
        write(&linked[0])
    })
}

/// Each of `files` is a name and its contents.
pub fn target_link(session: &Session, files: &[(PathBuf, Bytes)], request: Request) -> Result<TargetLink> {
    let (first, _) = files.first().ok_or_else(|| Error::Usage("there is no input to link".into()))?;
    let inputs = Inputs::from_files(files)?;
    let target = choose_target(&inputs, &request)?;
    let mut words = request.args.device_words(&target, &mut Default::default())?;
    let emit = words.options.emit;
    if emit != Emit::SyclTable {
        target.check().map_err(Error::usage)?;
    }
    if emit == Emit::Ptx && target.family().assembly_extension() != Some("ptx") {
        return Err(Error::Usage(format!("--emit ptx needs an NVIDIA architecture; for {target} use --emit asm")));
    }
    let mut offloading = inputs.linked().filter(|object| !object.images.is_empty()).peekable();
    if offloading.peek().is_none() {
        return Err(Error::input(first.display(), "neither this nor any other input has device code to link"));
    }
    if let Some(misfit) = offloading.find(|object| object.images_for(&target).next().is_none()) {
        let targets: Vec<String> = misfit.images.iter().map(|image| image.target.to_string()).collect();
        let cause = format!("it has device code for {}, and none for {target}", targets.join(", "));
        return Err(Error::input(&misfit.name, cause));
    }
    let mut device_inputs = inputs.device_inputs(&target)?;
    device_inputs.extend(library::read_all(session, &target, &mut words, &[])?);
    let host = if target.is_cpu() && emit == Emit::Image {
        HostLibraries::with_system_runtimes(session.tools.host_linker()?.program().to_owned())
    } else {
        HostLibraries::default()
    };
    words.options.relocatable = emit == Emit::Obj;
    Ok(TargetLink { target, options: words.options, inputs: device_inputs, wanted: Default::default(), host })
}

fn machine_is_like(one: &Target, other: &Target) -> bool {
    one.family().naming.has_machine(machine_of(&other.triple))
}

fn choose_target(inputs: &Inputs, request: &Request) -> Result<Target> {
    let mut stated = inputs.linked().flat_map(|object| &object.images).map(|image| &image.target);
    let arch = request.arch.unwrap_or("generic");
    let is_meant =
        |target: &&Target| request.triple.is_none_or(|triple| machine_of(triple) == machine_of(&target.triple));
    let spirv = stated.clone().filter(|target| target.is_portable()).filter(is_meant);
    let named = spirv.clone().find(|target| [machine_of(&target.triple), &target.triple].contains(&arch));
    if let Some(target) = named.or(spirv.min().filter(|_| arch == "generic" || arch.starts_with("spir"))) {
        return Ok(target.clone());
    }
    if request.arch.is_none() {
        // A table of anything but SYCL is refused later, by the name of its file.
        let first = stated.next().filter(|_| request.args.common.options.emit == Emit::SyclTable).cloned();
        return first
            .ok_or_else(|| Error::Usage("--arch is missing: it names the GPU, or is `generic` for the CPU".into()));
    }
    let implied = Target::for_gpu(arch);
    let from_inputs = match &implied {
        Some(gpu) => stated.find(|target| machine_is_like(target, gpu) && !target.triple.ends_with("gpulibs")),
        None => stated.clone().find(|target| target.is_cpu()).or(stated.find(|target| target.is_gpu())),
    };
    let triple = request.triple.or(from_inputs.or(implied.as_ref()).map(|target| target.triple.as_str()));
    let triple = triple.map_or_else(|| llvm::host_triple(false), str::to_owned);
    // A CPU image has no processor of its own, so the names of the machine mean the generic one.
    let is_generic = ["native", "host", "cpu", machine_of(&triple), &triple].contains(&arch);
    Ok(Target::new(&triple, if is_generic { "generic" } else { arch }))
}
