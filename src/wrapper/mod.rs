//! The whole job of `clang-linker-wrapper`: link the device code, register it, and run the host linker.

mod coverage;
mod host_link;
mod jobs;
mod packages;

use crate::args::host::Flavor;
use crate::args::wrapper::WrapperArgs;
use crate::device::Job;
use crate::error::{Error, Result};
use crate::formats::entries::Entry;
use crate::inputs::{self, Inputs, Object};
use crate::register::package::Package;
use crate::register::{self, Host, Registration};
use crate::reproduce::{self, Replay};
use crate::session::{Session, write_atomically};
use crate::{device, llvm, report};

pub fn run(args: &WrapperArgs) -> Result<()> {
    if args.host.linker.as_os_str().is_empty() && !args.fatbin_only {
        return Err(Error::Usage("--linker-path is missing: it names the host linker".into()));
    }
    let session = Session::new(args.session_options()?);
    session.finish(link(&session, args))
}

fn link(session: &Session, args: &WrapperArgs) -> Result<()> {
    let line = &args.host;
    if line.is_probe {
        return host_link::run(session, line, &Inputs::default(), None);
    }
    let prepared = prepare(session, args);
    // Before anything can crash, and though an input is bad: such links are the ones worth packing.
    if let Some(archive) = &args.reproduce {
        let has_elf_host_link = line.flavor != Flavor::Coff;
        reproduce::write(
            session,
            archive,
            &Replay { command: "wrap", words: &args.words, output: &line.output, has_elf_host_link },
        )?;
    }
    let (inputs, jobs) = prepared?;
    let has_device_code = inputs.taken().any(|object| !object.images.is_empty());
    if !has_device_code && args.override_images.is_empty() && !args.fatbin_only && !args.sycl.device_link_only {
        report::write_for_link(session, &[], &args.reports, &line.output)?;
        return host_link::run(session, line, &inputs, None);
    }
    if line.relocatable && line.flavor == Flavor::Coff {
        return Err(Error::Usage("-r is not possible for COFF".into()));
    }
    let packages = if args.override_images.is_empty() {
        link_device_code(session, args, &inputs, &jobs)?
    } else {
        packages::of_overrides(args)?
    };
    if args.fatbin_only {
        let [package] = &packages[..] else {
            return Err(Error::Usage(format!(
                "--emit-fatbin-only needs device code of one model, and the inputs have {}",
                packages.len()
            )));
        };
        return if session.options.dry_run { Ok(()) } else { write_atomically(&line.output, &package.to_bytes()) };
    }
    let registration = register(session, args, &inputs, &packages)?;
    if args.sycl.device_link_only {
        return if session.options.dry_run { Ok(()) } else { write_atomically(&line.output, &registration.object) };
    }
    host_link::run(session, line, &inputs, (!packages.is_empty()).then_some(&registration.object))
}

/// Reads every input, and says what to link for each target.
fn prepare(session: &Session, args: &WrapperArgs) -> Result<(Inputs, Vec<Job>)> {
    let inputs = session.trace.step("read inputs", || inputs::gather(session, &args.host))?;
    coverage::refuse_old_driver_objects(&inputs)?;
    let jobs = if args.override_images.is_empty() {
        jobs::make(session, args, &inputs, &offload_entries(&inputs)?)?
    } else {
        Vec::new()
    };
    Ok((inputs, jobs))
}

fn link_device_code(session: &Session, args: &WrapperArgs, inputs: &Inputs, jobs: &[Job]) -> Result<Vec<Package>> {
    let linked = device::link(session, jobs)?;
    coverage::warn_of_missing_code(session, inputs, &linked)?;
    report::write_for_link(session, &linked, &args.reports, &args.host.output)?;
    if let Some(folder) = args.sycl.dump_folder.as_ref().filter(|_| !session.options.dry_run) {
        packages::dump_sycl_images(&linked, folder, &args.host.output)?;
    }
    packages::of_linked(session, args, inputs, &linked)
}

fn register(session: &Session, args: &WrapperArgs, inputs: &Inputs, packages: &[Package]) -> Result<Registration> {
    let line = &args.host;
    let suffix = line.relocatable.then(|| host_link::unique_suffix(inputs));
    let host = Host {
        triple: &args.host_triple.clone().unwrap_or_else(|| llvm::host_triple(line.flavor == Flavor::Coff)),
        entries: &offload_entries(inputs)?,
        suffix: suffix.as_deref(),
        collects_garbage: line.gc_sections || line.relocatable,
    };
    let registration = session.trace.step("register", || register::build(&host, packages))?;
    if args.print_registration {
        session.print(&registration.text);
    }
    if let Some(start) = args.save_temps_start().filter(|_| !session.options.dry_run) {
        let fat_binaries =
            packages.iter().map(|package| (format!("{}.fatbin", package.model.name()), package.to_bytes()));
        let stages = [
            ("registration.ll".into(), registration.text.clone().into_bytes()),
            ("registration.o".into(), registration.object.clone()),
        ];
        fat_binaries
            .chain(stages)
            .try_for_each(|(stage, bytes): (String, _)| write_atomically(&start.with_added_extension(stage), &bytes))?;
    }
    Ok(registration)
}

fn offload_entries(inputs: &Inputs) -> Result<Vec<(&Object, &Entry)>> {
    let mut entries = Vec::new();
    for object in inputs.taken().filter(|object| object.may_have_entries()) {
        entries.extend(object.symbols()?.entries.iter().map(|entry| (object, entry)));
    }
    Ok(entries)
}
