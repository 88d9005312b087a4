//! Gathers the inputs and the options of each target.

use super::{host_symbols, targets};
use crate::args::CommandLine;
use crate::args::device::{Library, Take};
use crate::device::TargetLink;
use crate::error::Result;
use crate::inputs::{DeviceInput, Inputs, library};
use crate::model::{self, HostEntry, sycl};
use crate::options::Emit;
use crate::session::Session;
use crate::target::Target;
use crate::target::cpu::HostLibraries;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

pub fn make(session: &Session, args: &CommandLine, inputs: &Inputs, records: &[HostEntry]) -> Result<Vec<TargetLink>> {
    let wanted: BTreeSet<String> = records.iter().map(|record| record.entry.name.clone()).collect();
    let targets = targets::choose(inputs, &args.should_extract);
    targets.into_iter().map(|target| for_target(session, args, inputs, target, wanted.clone())).collect()
}

fn for_target(
    session: &Session,
    args: &CommandLine,
    inputs: &Inputs,
    target: Target,
    wanted: BTreeSet<String>,
) -> Result<TargetLink> {
    let is_relocatable = args.host.relocatable;
    let mut words = args.device_words(&target, &mut Default::default())?;
    let mut device_inputs = inputs.device_inputs(&target)?;
    let is_openmp = device_inputs.iter().any(DeviceInput::is_openmp);
    // With -r the driver names no libraries, so we look for the runtime ourselves.
    if is_relocatable && is_openmp && target.is_gpu() {
        words.libraries.extend(find_device_runtime(session).map(|path| (Library::File(path), Take::AsLibrary)));
    }
    device_inputs.extend(library::read_all(session, &target, &mut words, &inputs.search_dirs)?);
    host_symbols::apply(session, &args.host, &target, &device_inputs, &mut words)?;

    let mut options = words.options;
    options.emit = if args.embed_bitcode && is_openmp { Emit::Bc } else { Emit::Image };
    options.relocatable = is_relocatable;
    // With -r the host's libraries are not on the line yet. A CPU image finds them when it is loaded.
    options.allow_undefined = is_relocatable && target.is_cpu();
    options.sycl.registered = true;
    if target.is_for_sycl() {
        let offloading = inputs.linked().filter(|object| object.offloads());
        let symbols = offloading.map(|object| object.symbols()).collect::<Result<Vec<_>>>()?;
        options.sycl.host_calls = sycl::host_calls(symbols.iter().flat_map(|symbols| &symbols.undefined));
    }
    Ok(TargetLink { target, options, inputs: device_inputs, wanted, host: host_libraries(args, inputs) })
}

fn find_device_runtime(session: &Session) -> Option<PathBuf> {
    let folders = session.tools.llvm_library_directories();
    folders.into_iter().map(|folder| folder.join(model::DEVICE_RUNTIME_ARCHIVE)).find(|path| path.is_file())
}

fn host_libraries(args: &CommandLine, inputs: &Inputs) -> HostLibraries {
    let line = &args.host;
    let mut options: Vec<OsString> = line.run_paths.iter().flat_map(|path| ["-rpath".into(), path.clone()]).collect();
    options.extend(line.sysroot.iter().map(|root| OsString::from_iter(["--sysroot=".as_ref(), root.as_os_str()])));
    options.extend(line.emulation.iter().flat_map(|emulation| ["-m".into(), emulation.clone()]));
    options.extend(line.plugin_words.iter().cloned());
    HostLibraries {
        linker: line.linker.clone(),
        search_dirs: inputs.search_dirs.clone(),
        libraries: inputs.libraries.clone(),
        options,
    }
}
