//! Links device code for one target, with no host link.
//!
//! `offlink link` and the library's `DeviceLink` use this, and so does offlink when it stands in for `lld` or
//! `clang-nvlink-wrapper`.

use crate::args::CommandLine;
use crate::device::{self, Linked, TargetLink};
use crate::error::{Error, Result};
use crate::inputs::{Inputs, library};
use crate::options::Emit;
use crate::reproduce::{self, Replay};
use crate::run_log::{self, LinkEvent};
use crate::session::Session;
use crate::target::cpu::HostLibraries;
use crate::target::{Target, machine_of};
use crate::{llvm, report};
use bytes::Bytes;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The settings of the link, and the values of `--arch` and `--triple` if the user gave them.
pub struct LinkRequest<'a> {
    pub arch: Option<&'a str>,
    pub triple: Option<&'a str>,
    pub args: &'a CommandLine,
}

/// Links the inputs that `read` returns, and passes the result to `write`. With `--dry-run`, only prints the steps.
///
/// `offlink COMMAND ARGUMENTS...` is the call with which a reproducer runs the link again.
pub fn run(
    args: &CommandLine,
    command: &str,
    arguments: &[OsString],
    read: impl FnOnce(&Session) -> Result<TargetLink>,
    write: impl FnOnce(&Linked) -> Result<()>,
) -> Result<()> {
    let session = &args.start_session()?;
    let output = &args.host.output;
    session.run(|| {
        let link = read(session);
        if session.options.dry_run {
            return device::print_commands(session, &device::plan(session, &[link?])?);
        }

        // A link whose inputs are bad is still worth packing, so an error from `read` is returned only afterwards.
        if let Some(archive) = &args.reproduce {
            let replay = Replay { command, arguments, output, has_elf_host_link: false };
            reproduce::write(session, archive, &replay)?;
        }

        let links = [link?];
        let linked = device::link(session, device::plan(session, &links)?)?;
        report::write_for_link(session, &linked, &args.reports, output)?;
        write(&linked[0])?;

        // `offlink run` counts only the links that clang starts.
        if command != "link" {
            let kind = if command == "lld" { LinkEvent::OldDriverMachineCode } else { LinkEvent::DirectMachineCode };
            run_log::log_machine_code(&links, |_| kind);
        }
        Ok(())
    })
}

/// Chooses the target, and collects its device code from `files` and from the libraries that `request` names.
///
/// Each of `files` is a name with its contents.
pub fn prepare_link(session: &Session, files: &[(PathBuf, Bytes)], request: LinkRequest) -> Result<TargetLink> {
    let Some((first_file, _)) = files.first() else { return Err(Error::Usage("there is no input to link".into())) };
    let inputs = Inputs::from_files(files)?;
    let target = choose_target(&inputs, &request)?;
    let mut device = request.args.device_args(&target, &mut Default::default())?;

    let emit = device.options.emit;
    check_target_can_emit(&target, emit)?;
    check_inputs_have_code_for(&target, &inputs, first_file)?;

    let mut device_inputs = inputs.device_inputs(&target)?;
    let libraries = library::read_all(session, &target, &mut device, &[])?;
    device_inputs.extend(libraries.for_target);
    let inputs_for_other_targets = [inputs.inputs_for_other_targets(&target), libraries.for_other_targets].concat();
    // An image for the CPU is a shared library, which the host's linker makes.
    let host = if target.is_cpu() && emit == Emit::Image {
        HostLibraries::with_system_runtimes(session.tools.host_linker()?.program().to_owned())
    } else {
        HostLibraries::default()
    };
    // An object is linked again later, so it keeps the exported functions that no kernel reaches.
    device.options.relocatable = emit == Emit::Obj;
    Ok(TargetLink {
        target,
        options: device.options,
        all_targets: Vec::new(),
        inputs: device_inputs,
        inputs_for_other_targets,
        wanted: Default::default(),
        host,
    })
}

fn check_target_can_emit(target: &Target, emit: Emit) -> Result<()> {
    // A table needs SYCL code. A later step rejects any other target, with an error that names the input.
    if emit != Emit::SyclTable {
        target.check().map_err(Error::usage)?;
    }
    if emit == Emit::Ptx && target.family().assembly_extension() != Some("ptx") {
        return Err(Error::Usage(format!("--emit ptx needs an NVIDIA architecture; for {target} use --emit asm")));
    }
    Ok(())
}

/// Checks that some object has device code, and that each object with device code has some for `target`. If no object
/// has any, the error names `first_file`.
fn check_inputs_have_code_for(target: &Target, inputs: &Inputs, first_file: &Path) -> Result<()> {
    let mut has_device_code = false;
    for object in inputs.linked().filter(|object| !object.images.is_empty()) {
        if object.images_for(target).next().is_none() {
            let targets: Vec<String> = object.images.iter().map(|image| image.target.to_string()).collect();
            let cause = format!("it has device code for {}, and none for {target}", targets.join(", "));
            return Err(Error::input(&object.name, cause));
        }
        has_device_code = true;
    }

    if !has_device_code {
        return Err(Error::input(first_file.display(), "neither this nor any other input has device code to link"));
    }
    Ok(())
}

/// Chooses the target from `--arch` and `--triple`, and fills in what they leave open from the inputs.
fn choose_target(inputs: &Inputs, request: &LinkRequest) -> Result<Target> {
    let input_targets: Vec<&Target> =
        inputs.linked().flat_map(|object| &object.images).map(|image| &image.target).collect();
    if let Some(target) = find_spirv_target(&input_targets, request) {
        return Ok(target.clone());
    }

    let Some(arch) = request.arch else {
        // If the first input is not SYCL, a later step rejects it with an error that names its file.
        if request.args.common.options.emit == Emit::SyclTable
            && let Some(&first) = input_targets.first()
        {
            return Ok(first.clone());
        }
        return Err(Error::Usage("--arch is missing: it names the GPU, or is `generic` for the CPU".into()));
    };

    let triple = match request.triple {
        Some(triple) => triple.to_owned(),
        None => infer_triple(arch, &input_targets),
    };
    // A CPU image needs no particular processor, so any name for the machine means the generic one.
    let is_generic = ["native", "host", "cpu", machine_of(&triple), &triple].contains(&arch);
    Ok(Target::new(&triple, if is_generic { "generic" } else { arch }))
}

/// Returns the SPIR-V target among `input_targets` that `request` asks for. SPIR-V needs no `--arch`. If several
/// targets fit and `--arch` names none of them, the first in sort order is chosen.
fn find_spirv_target<'t>(input_targets: &[&'t Target], request: &LinkRequest) -> Option<&'t Target> {
    let arch = request.arch.unwrap_or("generic");
    let matches_triple =
        |target: &Target| request.triple.is_none_or(|triple| machine_of(triple) == machine_of(&target.triple));
    let candidates: Vec<&Target> =
        input_targets.iter().copied().filter(|target| target.is_portable() && matches_triple(target)).collect();

    for &target in &candidates {
        if arch == machine_of(&target.triple) || arch == target.triple {
            return Some(target);
        }
    }
    if arch == "generic" || arch.starts_with("spir") { candidates.into_iter().min() } else { None }
}

/// Returns the triple for `arch`, spelled as in the inputs if one of them fits.
fn infer_triple(arch: &str, input_targets: &[&Target]) -> String {
    if let Some(gpu) = Target::for_gpu(arch) {
        for target in input_targets {
            // The input must be of the same target family, such as one vendor's GPUs. A triple that ends in `gpulibs`
            // is only a placeholder in a vendor's library.
            if target.family().naming.has_machine(machine_of(&gpu.triple)) && !target.triple.ends_with("gpulibs") {
                return target.triple.clone();
            }
        }
        return gpu.triple;
    }

    let first_cpu = input_targets.iter().find(|target| target.is_cpu());
    let first_gpu = input_targets.iter().find(|target| target.is_gpu());
    let for_windows = false;
    match first_cpu.or(first_gpu) {
        Some(target) => target.triple.clone(),
        None => llvm::host_triple(for_windows),
    }
}
