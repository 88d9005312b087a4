//! Does all that `clang-linker-wrapper` does:
//!
//! 1. Reads the host linker's inputs, and finds the device code in them.
//! 2. Links that code into an image for each target. With `--gc-sections`, kernels that no host code can launch are
//!    left out.
//! 3. Puts the images of each programming model (OpenMP, CUDA, HIP or SYCL) into a *package*, such as a fat binary.
//! 4. Compiles a *registration object*, which holds the packages and hands them to their runtimes at startup.
//! 5. Runs the host linker, with that object as one more input.

mod dependencies;
mod host_link;
mod host_symbols;
mod links;
mod missing_code;
mod packages;
mod targets;
mod unique_names;
mod unused_kernels;

use crate::args::CommandLine;
use crate::args::host::Flavor;
use crate::device::{self, Plan, TargetLink};
use crate::error::{Error, Result};
use crate::files::{stream_atomically, write_atomically};
use crate::formats::protections::Protection;
use crate::inputs::{self, FileKind, Inputs, Object};
use crate::model::{Host, HostEntry, Model, Package};
use crate::register::{self, Registration};
use crate::reproduce::{self, Replay};
use crate::run_log::{self, LinkEvent};
use crate::session::Session;
use crate::trace;
use crate::{llvm, report};
use dependencies::OptionValues;
use std::ffi::OsString;
use unused_kernels::HostKernels;

/// Runs the link that `args` describe, and returns whether it involved offloading: an input has device code, or an
/// option asks for offloading. A dry run always returns `false`.
pub fn run(args: &CommandLine) -> Result<bool> {
    if args.host.linker.as_os_str().is_empty() && !args.fatbin_only {
        return Err(Error::usage("--linker-path is missing: it names the host linker"));
    }

    let session = args.start_session()?;
    session.run(|| {
        if session.options.dry_run {
            print_commands(&session, args)?;
            return Ok(false);
        }
        link(&session, args)
    })
}

/// The inputs of a link, and the device links that they call for.
#[derive(Default)]
struct PreparedLink {
    inputs: Inputs,
    links: Vec<TargetLink>,
    host_kernels: HostKernels,
    /// An input has device code, or an option asks for offloading. Otherwise only the host linker runs.
    offloads: bool,
}

/// Links the program, and returns [`PreparedLink::offloads`].
fn link(session: &Session, args: &CommandLine) -> Result<bool> {
    let host = &args.host;
    // A probe, such as `--version`, only asks the host linker a question.
    if host.is_probe {
        host_link::run(session, host, &Inputs::default(), None)?;
        return Ok(false);
    }

    let prepared = prepare(session, args);
    // The reproducer is written before compiling can crash, and even if an input is bad: those links need one most.
    if let Some(archive) = &args.reproduce {
        let has_elf_host_link = host.flavor != Flavor::Coff;
        let replay = Replay { command: "wrap", arguments: &args.arguments, output: &host.output, has_elf_host_link };
        reproduce::write(session, archive, &replay)?;
    }
    let prepared = prepared?;

    if prepared.offloads {
        link_with_device_code(session, args, &prepared)?;
        run_log::log_machine_code(&prepared.links, |model| machine_code_kind(args, model));
    } else {
        host_link::run(session, host, &prepared.inputs, None)?;
        report::write_for_program(session, &args.reports, &host.output)?;
    }
    Ok(prepared.offloads)
}

/// Returns the event by which `offlink run` learns that the link had machine code of the programming `model`.
fn machine_code_kind(args: &CommandLine, model: Model) -> LinkEvent {
    // LLVM 21 renamed flang's runtime.
    let runtimes = ["FortranRuntime", "flang_rt."];
    let is_fortran_runtime =
        |argument: &OsString| runtimes.iter().any(|name| argument.to_string_lossy().contains(name));
    match model {
        Model::Cuda => LinkEvent::CudaMachineCode,
        Model::Hip => LinkEvent::HipMachineCode,
        Model::OpenMp if args.host.arguments.iter().any(is_fortran_runtime) => LinkEvent::FortranMachineCode,
        Model::OpenMp => LinkEvent::OpenMpMachineCode,
        Model::Sycl | Model::None => LinkEvent::DirectMachineCode,
    }
}

/// Makes the packages and the registration object, and runs the host linker. If an option asks for the package or the
/// registration object as the output, the steps after that are skipped.
fn link_with_device_code(session: &Session, args: &CommandLine, prepared: &PreparedLink) -> Result<()> {
    let PreparedLink { inputs, links, .. } = prepared;
    let host = &args.host;
    let mut entries = offload_entries(inputs)?;
    let option_values = OptionValues::find(session, args, links);
    let packages = if args.override_images.is_empty() {
        link_packages(session, args, inputs, plan_device_links(session, args, prepared, &mut entries)?)?
    } else {
        packages::from_overrides(args)?
    };
    if args.fatbin_only {
        return write_atomically(&host.output, &only_package(&packages)?.to_bytes());
    }

    let registration = build_registration(session, args, inputs, &entries, &packages)?;
    save_temps(args, &packages, &registration)?;
    if args.sycl.device_link_only {
        return stream_atomically(&host.output, |out| registration.write_to(out));
    }

    let object = if packages.is_empty() { None } else { Some(&registration) };
    host_link::run(session, host, inputs, object)?;
    dependencies::correct(session, args, &option_values)
}

/// Takes the steps of [`link`] without compiling device code, and prints each command that the link would run.
fn print_commands(session: &Session, args: &CommandLine) -> Result<()> {
    let prepared = if args.host.is_probe { PreparedLink::default() } else { prepare(session, args)? };
    let inputs = &prepared.inputs;

    let print_host_link = |registration: Option<&Registration>| {
        session.print(&host_link::command(session, &args.host, inputs, registration)?.to_string());
        Ok(())
    };
    if !prepared.offloads {
        return print_host_link(None);
    }

    let mut entries = offload_entries(inputs)?;
    let packages = if args.override_images.is_empty() {
        print_device_commands(session, inputs, &plan_device_links(session, args, &prepared, &mut entries)?)?
    } else {
        packages::from_overrides(args)?
    };
    if args.fatbin_only {
        only_package(&packages)?;
        return Ok(());
    }

    let registration = build_registration(session, args, inputs, &entries, &packages)?;
    if args.sycl.device_link_only {
        return Ok(());
    }
    print_host_link(if packages.is_empty() { None } else { Some(&registration) })
}

/// Resolves and slices the device code of each target, and marks the offload `entries` whose kernels that drops.
fn plan_device_links<'link>(
    session: &Session,
    args: &CommandLine,
    prepared: &'link PreparedLink,
    entries: &mut [HostEntry],
) -> Result<Vec<Plan<'link>>> {
    let plans = device::plan(session, &prepared.links)?;
    prepared.host_kernels.report(session, args, &plans);
    unused_kernels::mark_dropped_entries(entries, &plans);
    Ok(plans)
}

/// Prints the commands of the device `plans`, and returns the packages that they would give, with no code in them.
fn print_device_commands(session: &Session, inputs: &Inputs, plans: &[Plan]) -> Result<Vec<Package>> {
    device::print_commands(session, plans)?;

    let plans: Vec<&Plan> = plans.iter().collect();
    missing_code::warn_of_missing_code(session, inputs, &plans)?;
    packages::without_code(inputs, &plans)
}

/// Reads every input, and works out what to link for each target.
fn prepare(session: &Session, args: &CommandLine) -> Result<PreparedLink> {
    let mut inputs = trace::step("read inputs", || inputs::gather(session, &args.host))?;
    missing_code::refuse_old_driver_objects(&inputs)?;

    // `make_unique` renames colliding static kernels in both host and device code. So it can be used only if offlink
    // runs both the host link and the device link.
    let skips_device_link = !args.override_images.is_empty();
    let skips_host_link = args.fatbin_only || args.sycl.device_link_only;
    if !skips_device_link && !skips_host_link {
        unique_names::make_unique(session, args, &mut inputs)?;
    }

    let mut links = Vec::new();
    let mut host_kernels = HostKernels::default();
    if !skips_device_link {
        let entries = offload_entries(&inputs)?;
        host_kernels = HostKernels::find(session, args, &inputs, &entries);
        links = links::for_all_targets(session, args, &inputs, &entries, host_kernels.unused())?;
    }

    let has_device_code = inputs.linked().any(|object| !object.images.is_empty());
    let offloads = has_device_code || skips_device_link || skips_host_link;
    if offloads && args.host.relocatable && args.host.flavor == Flavor::Coff {
        return Err(Error::usage("-r is not possible for COFF"));
    }
    Ok(PreparedLink { inputs, links, host_kernels, offloads })
}

/// Compiles and links the device `plans`, writes the reports that were asked for, and returns the images in their
/// packages.
fn link_packages(session: &Session, args: &CommandLine, inputs: &Inputs, plans: Vec<Plan>) -> Result<Vec<Package>> {
    let mut linked = device::link(session, plans)?;

    let plans: Vec<&Plan> = linked.iter().map(|target| &target.plan).collect();
    missing_code::warn_of_missing_code(session, inputs, &plans)?;
    report::write_for_link(session, &linked, &args.reports, &args.host.output)?;
    if let Some(directory) = &args.sycl.dump_directory {
        packages::dump_sycl_images(&linked, directory, &args.host.output)?;
    }

    // The objects are about as large as the images, which packaging copies.
    for target in &mut linked {
        target.compiled = Vec::new();
    }
    packages::from_linked(args, inputs, &linked)
}

/// Returns the package that `--emit-fatbin-only` writes. Fails unless there is exactly one.
fn only_package(packages: &[Package]) -> Result<&Package> {
    let [package] = packages else {
        let count = packages.len();
        return Err(Error::Usage(format!(
            "--emit-fatbin-only needs device code of one model, and the inputs have {count}"
        )));
    };
    Ok(package)
}

/// Compiles the registration object for `packages`, and prints its IR if that was asked for.
fn build_registration<'p>(
    session: &Session,
    args: &CommandLine,
    inputs: &Inputs,
    entries: &[HostEntry],
    packages: &'p [Package],
) -> Result<Registration<'p>> {
    let is_relocatable = args.host.relocatable;
    let section_suffix = if is_relocatable { Some(host_link::unique_suffix(inputs)) } else { None };
    let host = Host {
        triple: &host_triple(args),
        entries,
        section_suffix: section_suffix.as_deref(),
        // The output of `-r` may go into a later link that has `--gc-sections`.
        gc_sections: args.host.gc_sections || is_relocatable,
        protections: &protections(inputs)?,
    };

    let registration = trace::step("register", || register::build(&host, packages))?;
    if args.print_registration {
        session.print(&registration.text);
    }
    Ok(registration)
}

fn host_triple(args: &CommandLine) -> String {
    args.host_triple.clone().unwrap_or_else(|| llvm::host_triple(args.host.flavor == Flavor::Coff))
}

/// Returns the control-flow protections for the registration object. The output keeps a protection only if every input
/// has it, so those of any one input are enough.
fn protections(inputs: &Inputs) -> Result<Vec<&'static Protection>> {
    let has_host_code = |object: &&Object| matches!(object.kind, FileKind::Native | FileKind::Bitcode);
    let mut objects = inputs.linked().filter(has_host_code);
    // The first object is often a start file of the C library, which is not compiled with the user's flags.
    match objects.clone().find(|object| object.has_offloading_code()).or(objects.next()) {
        Some(object) => object.protections(),
        None => Ok(Vec::new()),
    }
}

/// Writes the packages, and the registration object with its IR, if `--save-temps` was given.
fn save_temps(args: &CommandLine, packages: &[Package], registration: &Registration) -> Result<()> {
    let Some(prefix) = args.save_temps_prefix() else { return Ok(()) };
    for package in packages {
        let extension = format!("{}.fatbin", package.model.name());
        write_atomically(&prefix.with_added_extension(extension), &package.to_bytes())?;
    }
    write_atomically(&prefix.with_added_extension("registration.ll"), registration.text.as_bytes())?;
    stream_atomically(&prefix.with_added_extension("registration.o"), |out| registration.write_to(out))
}

/// Returns the offload entries of all linked objects. By such an entry, host code names a kernel or a device variable.
fn offload_entries(inputs: &Inputs) -> Result<Vec<HostEntry<'_>>> {
    let mut entries = Vec::new();
    for object in inputs.linked().filter(|object| object.may_have_entries()) {
        let symbols = object.symbols()?;
        for entry in &symbols.entries {
            entries.push(HostEntry { entry, file: &object.name, defined: &symbols.defined, is_dropped: false });
        }
    }
    Ok(entries)
}
