//! The whole job of `clang-linker-wrapper`: link the device code, register it, and run the host linker.

mod coverage;
mod host_link;
mod host_symbols;
mod links;
mod packages;
mod targets;
mod unique_names;

use crate::args::CommandLine;
use crate::args::host::Flavor;
use crate::device::{self, Plan, TargetLink};
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::inputs::{self, Inputs};
use crate::model::{Host, HostEntry, Package};
use crate::register::{self, Registration};
use crate::reproduce::{self, Replay};
use crate::session::Session;
use crate::trace;
use crate::{llvm, report};

/// Returns whether there was device code to link.
pub fn run(args: &CommandLine) -> Result<bool> {
    if args.host.linker.as_os_str().is_empty() && !args.fatbin_only {
        return Err(Error::usage("--linker-path is missing: it names the host linker"));
    }
    let session = Session::new(args.session_options()?);
    session.run(|| {
        if session.options.dry_run { print_steps(&session, args).map(|()| false) } else { link(&session, args) }
    })
}

/// What the command line and its files ask for.
#[derive(Default)]
struct Work {
    inputs: Inputs,
    links: Vec<TargetLink>,
    /// Otherwise the host linker's words are all that there is to run.
    offloads: bool,
}

fn link(session: &Session, args: &CommandLine) -> Result<bool> {
    let line = &args.host;
    if line.is_probe {
        return host_link::run(session, line, &Inputs::default(), None).map(|()| false);
    }
    let work = prepare(session, args);
    // Before anything can crash, and though an input is bad: such links are the ones worth packing.
    if let Some(archive) = &args.reproduce {
        let has_elf_host_link = line.flavor != Flavor::Coff;
        let replay = Replay { command: "wrap", words: &args.words, output: &line.output, has_elf_host_link };
        reproduce::write(session, archive, &replay)?;
    }
    let Work { inputs, links, offloads } = work?;
    if !offloads {
        report::write_for_link(session, &[], &args.reports, &line.output)?;
        return host_link::run(session, line, &inputs, None).map(|()| false);
    }
    offload(session, args, &inputs, &links).map(|()| true)
}

fn offload(session: &Session, args: &CommandLine, inputs: &Inputs, links: &[TargetLink]) -> Result<()> {
    let line = &args.host;
    let packages = if args.override_images.is_empty() {
        link_device_code(session, args, inputs, device::plan(session, links)?)?
    } else {
        packages::of_overrides(args)?
    };
    if args.fatbin_only {
        return write_atomically(&line.output, &only_package(&packages)?.to_bytes());
    }
    let registration = register(session, args, inputs, &packages)?;
    save_registration(args, &packages, &registration)?;
    if args.sycl.device_link_only {
        return write_atomically(&line.output, &registration.object);
    }
    host_link::run(session, line, inputs, (!packages.is_empty()).then_some(&registration.object))
}

/// Plans as [`link`] does, and prints each command that it would run.
fn print_steps(session: &Session, args: &CommandLine) -> Result<()> {
    let Work { inputs, links, offloads } = if args.host.is_probe { Work::default() } else { prepare(session, args)? };
    let mut object = None;
    if offloads {
        let packages = if args.override_images.is_empty() {
            let plans = device::plan(session, &links)?;
            device::print_commands(session, &plans)?;
            coverage::warn_of_missing_code(session, &inputs, &Vec::from_iter(&plans))?;
            packages::empty(&inputs, &plans)?
        } else {
            packages::of_overrides(args)?
        };
        if args.fatbin_only {
            return only_package(&packages).map(drop);
        }
        let registration = register(session, args, &inputs, &packages)?;
        if args.sycl.device_link_only {
            return Ok(());
        }
        object = (!packages.is_empty()).then_some(registration.object);
    }
    session.print(&host_link::command(session, &args.host, &inputs, object.as_ref())?.to_string());
    Ok(())
}

/// Reads every input, and says what to link for each target.
fn prepare(session: &Session, args: &CommandLine) -> Result<Work> {
    let mut inputs = trace::step("read inputs", || inputs::gather(session, &args.host))?;
    coverage::refuse_old_driver_objects(&inputs)?;
    let is_overridden = !args.override_images.is_empty();
    // Renaming needs both the device link and the host link to be ours.
    if !is_overridden && !args.fatbin_only && !args.sycl.device_link_only {
        unique_names::make_unique(session, args, &mut inputs)?;
    }
    let links =
        if is_overridden { Vec::new() } else { links::make(session, args, &inputs, &offload_records(&inputs)?)? };
    let has_device_code = inputs.linked().any(|object| !object.images.is_empty());
    let offloads = has_device_code || is_overridden || args.fatbin_only || args.sycl.device_link_only;
    if offloads && args.host.relocatable && args.host.flavor == Flavor::Coff {
        return Err(Error::usage("-r is not possible for COFF"));
    }
    Ok(Work { inputs, links, offloads })
}

fn link_device_code(session: &Session, args: &CommandLine, inputs: &Inputs, plans: Vec<Plan>) -> Result<Vec<Package>> {
    let linked = device::link(session, plans)?;
    let plans: Vec<&Plan> = linked.iter().map(|image| &image.plan).collect();
    coverage::warn_of_missing_code(session, inputs, &plans)?;
    report::write_for_link(session, &linked, &args.reports, &args.host.output)?;
    if let Some(folder) = &args.sycl.dump_folder {
        packages::dump_sycl_images(&linked, folder, &args.host.output)?;
    }
    packages::of_linked(args, inputs, &linked)
}

fn only_package(packages: &[Package]) -> Result<&Package> {
    let [package] = packages else {
        let count = packages.len();
        return Err(Error::Usage(format!(
            "--emit-fatbin-only needs device code of one model, and the inputs have {count}"
        )));
    };
    Ok(package)
}

fn register(session: &Session, args: &CommandLine, inputs: &Inputs, packages: &[Package]) -> Result<Registration> {
    let line = &args.host;
    let suffix = line.relocatable.then(|| host_link::unique_suffix(inputs));
    let host = Host {
        triple: &args.host_triple.clone().unwrap_or_else(|| llvm::host_triple(line.flavor == Flavor::Coff)),
        entries: &offload_records(inputs)?,
        section_suffix: suffix.as_deref(),
        gc_sections: line.gc_sections || line.relocatable,
    };
    let registration = trace::step("register", || register::build(&host, packages))?;
    if args.print_registration {
        session.print(&registration.text);
    }
    Ok(registration)
}

fn save_registration(args: &CommandLine, packages: &[Package], registration: &Registration) -> Result<()> {
    let Some(start) = args.save_temps_start() else { return Ok(()) };
    let save = |stage: &str, bytes: &[u8]| write_atomically(&start.with_added_extension(stage), bytes);
    for package in packages {
        save(&format!("{}.fatbin", package.model.name()), &package.to_bytes())?;
    }
    save("registration.ll", registration.text.as_bytes())?;
    save("registration.o", &registration.object)
}

fn offload_records(inputs: &Inputs) -> Result<Vec<HostEntry<'_>>> {
    let mut records = Vec::new();
    for object in inputs.linked().filter(|object| object.may_have_entries()) {
        let symbols = object.symbols()?;
        records.extend(symbols.entries.iter().map(|entry| HostEntry {
            entry,
            file: &object.name,
            defined: &symbols.defined,
        }));
    }
    Ok(records)
}
