//! Chooses the targets of a link, and gathers the inputs and options of each.

use crate::args::device::Library;
use crate::args::wrapper::WrapperArgs;
use crate::device::Job;
use crate::error::Result;
use crate::formats::container::Model;
use crate::formats::entries::Entry;
use crate::inputs::{DeviceInput, Inputs, Object, library};
use crate::options::Emit;
use crate::session::Session;
use crate::target::cpu::HostLibraries;
use crate::target::{self, Family, Target};
use std::collections::BTreeSet;
use std::ffi::OsString;

/// LLVM 19's OpenMP device runtime. With `-r` the driver names no libraries, so we look for it ourselves.
const DEVICE_RUNTIME: &str = "libomptarget.devicertl.a";

pub fn make(session: &Session, args: &WrapperArgs, inputs: &Inputs, entries: &[(&Object, &Entry)]) -> Result<Vec<Job>> {
    let wanted: BTreeSet<String> = entries.iter().map(|(_, entry)| entry.name.clone()).collect();
    let make_job = |target: Target| {
        let mut words = args.device_words(&target, &mut Default::default())?;
        let mut device_inputs = inputs.device_inputs(&target);
        let is_openmp = device_inputs.iter().any(DeviceInput::is_openmp);
        if args.host.relocatable && is_openmp && target.is_gpu() {
            let runtime = session
                .tools
                .llvm_library_folders()
                .into_iter()
                .map(|folder| folder.join(DEVICE_RUNTIME))
                .find(|path| path.is_file());
            words.libraries.extend(runtime.map(|path| (Library::File(path), false)));
        }
        device_inputs.extend(library::read_all(session, &target, &mut words, &inputs.search_dirs)?);
        let mut options = words.options;
        options.emit = if args.embed_bitcode && is_openmp { Emit::Bc } else { Emit::Image };
        options.relocatable = args.host.relocatable;
        // With -r the host's libraries are not on the line yet. A CPU image finds them when it is loaded.
        options.allow_undefined = args.host.relocatable && target.family() == Family::Cpu;
        options.sycl.registered = true;
        options.save_temps = args.save_temps_start();
        Ok(Job { target, options, inputs: device_inputs, wanted: wanted.clone(), host: host_libraries(args, inputs) })
    };
    choose_targets(inputs, &args.should_extract).into_iter().map(make_job).collect()
}

/// The objects on the command line decide the targets, since a library is often built for more GPUs than a
/// program is. Members decide only where they have code for none of those.
fn choose_targets(inputs: &Inputs, should_extract: &[String]) -> Vec<Target> {
    // PTX for a virtual architecture is carried along, not linked.
    let targets_of = |object: &'_ Object| -> BTreeSet<Target> {
        object
            .images
            .iter()
            .map(|image| image.target.clone())
            .filter(|target| !target.arch.starts_with("compute_"))
            .collect()
    };
    let offered: Vec<BTreeSet<Target>> = inputs.taken().map(targets_of).filter(|targets| !targets.is_empty()).collect();
    let mut chosen: BTreeSet<Target> = inputs.named().flat_map(targets_of).collect();
    let is_asked_for = |target: &&Target| {
        should_extract.iter().any(|arch| target.accepts(&Target::new(&target.triple, arch)) && !arch.is_empty())
    };
    chosen.extend(offered.iter().flatten().filter(is_asked_for).cloned());
    for generic in offered.iter().flatten().filter(|target| target.is_generic()) {
        chosen
            .extend(should_extract.iter().filter_map(|arch| Target::for_gpu(arch)).filter(|gpu| gpu.accepts(generic)));
    }

    let fits = |chosen: &BTreeSet<Target>, target: &Target| chosen.iter().any(|choice| choice.accepts(target));
    let left_out: Vec<&BTreeSet<Target>> =
        offered.iter().filter(|targets| !targets.iter().any(|target| fits(&chosen, target))).collect();
    let in_all = |target: &&Target| left_out.iter().all(|targets| targets.iter().any(|other| target.accepts(other)));
    let common: Vec<&Target> = left_out.iter().copied().flatten().filter(in_all).collect();
    chosen
        .extend(if common.is_empty() { left_out.into_iter().flatten().collect() } else { common }.into_iter().cloned());

    // A member built for `xnack+` makes the whole image need it.
    let refinements: Vec<&Target> = offered.iter().flatten().filter(|target| fits(&chosen, target)).collect();
    target::join(chosen.iter().chain(refinements))
}

fn host_libraries(args: &WrapperArgs, inputs: &Inputs) -> HostLibraries {
    let line = &args.host;
    let mut options: Vec<OsString> = line.run_paths.iter().flat_map(|path| ["-rpath".into(), path.clone()]).collect();
    options.extend(line.sysroot.iter().map(|root| OsString::from_iter(["--sysroot=".as_ref(), root.as_os_str()])));
    HostLibraries {
        linker: line.linker.clone(),
        search_dirs: inputs.search_dirs.clone(),
        libraries: inputs.libraries.clone(),
        options,
    }
}

/// The models whose runtimes are given `job`'s image.
pub fn models(job: &Job) -> BTreeSet<Model> {
    let linked = job.inputs.iter().filter(|input| input.need == crate::inputs::Need::Always);
    linked.map(|input| input.model).filter(|&model| model != Model::None).collect()
}
