//! Gathers the device inputs and the options of each target from the wrapper's command line and files.

use super::{host_symbols, targets, unused_kernels};
use crate::args::CommandLine;
use crate::args::device::{Library, LinkMode};
use crate::device::TargetLink;
use crate::error::Result;
use crate::inputs::{DeviceInput, Inputs, library};
use crate::model::{self, HostEntry, sycl};
use crate::options::Emit;
use crate::session::Session;
use crate::slice::HostUses;
use crate::target::Target;
use crate::target::cpu::HostLibraries;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

/// Chooses the targets, and describes the device link of each. `entries` are the host objects' offload entries, which
/// name the kernels and variables that host code will look up. No host code can launch the `unused_kernels`.
pub fn for_all_targets(
    session: &Session,
    args: &CommandLine,
    inputs: &Inputs,
    entries: &[HostEntry],
    mut unused_kernels: BTreeSet<String>,
) -> Result<Vec<TargetLink>> {
    let registered: BTreeSet<String> = entries.iter().map(|host_entry| host_entry.entry.name.clone()).collect();
    // The search for unused kernels may have read an archive member that is not linked, whose entries do not count.
    unused_kernels.retain(|kernel| registered.contains(kernel));
    let wanted = HostUses { registered, unused_kernels, ..HostUses::default() };

    let mut links = Vec::new();
    let all_targets = targets::choose(inputs, &args.should_extract);
    for target in &all_targets {
        links.push(for_target(session, args, inputs, target.clone(), &all_targets, wanted.clone())?);
    }
    Ok(links)
}

/// Describes the device link for `target`, whose symbols the host uses as `wanted` says.
fn for_target(
    session: &Session,
    args: &CommandLine,
    inputs: &Inputs,
    target: Target,
    all_targets: &[Target],
    mut wanted: HostUses,
) -> Result<TargetLink> {
    let is_relocatable = args.host.relocatable;
    let mut device_args = args.device_args(&target, &mut Default::default())?;
    let mut device_inputs = inputs.device_inputs(&target)?;
    let is_openmp = device_inputs.iter().any(DeviceInput::is_openmp);

    // With -r the compiler driver names no libraries, so OpenMP's device runtime must be searched for.
    if is_relocatable
        && is_openmp
        && target.is_gpu()
        && let Some(path) = find_device_runtime(session)
    {
        device_args.libraries.push((Library::File(path), LinkMode::AsLibrary));
    }
    let libraries = library::read_all(session, &target, &mut device_args, &inputs.search_dirs)?;
    device_inputs.extend(libraries.for_target);
    host_symbols::forward_symbol_options(session, &args.host, &target, &device_inputs, &mut device_args)?;

    let mut options = device_args.options;
    options.emit = if args.embed_bitcode && is_openmp { Emit::Bc } else { Emit::Image };
    options.relocatable = is_relocatable;
    // With -r the host's libraries are not on the command line yet. A CPU image finds them when it is loaded.
    options.allow_undefined = is_relocatable && target.is_cpu();
    // The wrapper registers its images with a runtime, which takes any number of them. So SYCL code may be split.
    options.sycl.registered = true;
    if target.is_for_sycl() {
        let mut host_symbols = Vec::new();
        for object in inputs.linked().filter(|object| object.has_offloading_code()) {
            host_symbols.push(object.symbols()?);
        }
        options.sycl.host_calls = sycl::host_calls(host_symbols.iter().flat_map(|symbols| &symbols.undefined));
    }

    if unused_kernels::device_linker_may_want_any(&options) {
        wanted.unused_kernels.clear();
    }
    if target.is_cpu() && !wanted.unused_kernels.is_empty() {
        wanted.library_references = unused_kernels::library_references(inputs)?;
    }

    let mut inputs_for_other_targets = inputs.inputs_for_other_targets(&target);
    inputs_for_other_targets.extend(libraries.for_other_targets);
    Ok(TargetLink {
        target,
        options,
        all_targets: all_targets.to_vec(),
        inputs: device_inputs,
        inputs_for_other_targets,
        wanted,
        host: host_libraries(args, inputs),
    })
}

/// Searches LLVM's library directories for the archive of OpenMP's device runtime.
fn find_device_runtime(session: &Session) -> Option<PathBuf> {
    let directories = session.tools.llvm_library_directories();
    directories.into_iter().map(|directory| directory.join(model::DEVICE_RUNTIME_ARCHIVE)).find(|path| path.is_file())
}

/// Returns the linker, the libraries and the options that an image for the CPU takes over from the host link.
fn host_libraries(args: &CommandLine, inputs: &Inputs) -> HostLibraries {
    let host = &args.host;
    let mut options: Vec<OsString> = Vec::new();
    for path in &host.run_paths {
        options.extend(["-rpath".into(), path.clone()]);
    }
    if let Some(sysroot) = &host.sysroot {
        let mut option = OsString::from("--sysroot=");
        option.push(sysroot);
        options.push(option);
    }
    if let Some(emulation) = &host.emulation {
        options.extend(["-m".into(), emulation.clone()]);
    }
    options.extend_from_slice(&host.plugin_args);

    HostLibraries {
        linker: host.linker.clone(),
        search_dirs: inputs.search_dirs.clone(),
        libraries: inputs.libraries.clone(),
        options,
    }
}
