//! Makes one output of a target's compiled slices.

use super::{Compiled, Plan, PlanKind, TargetLink, check, link_objects};
use crate::bitcode::bind;
use crate::error::{Error, Result};
use crate::job::Object;
use crate::llvm::{Context, FileType, Machine};
use crate::options::Emit;
use crate::session::Session;
use crate::slice::ExpectedSymbols;
use crate::supervisor::crash;
use crate::symbols;
use crate::target::{AssemblyScope, Generated, ImageLink, LinkerCommand};
use crate::tools::Tool;
use crate::{cache, trace};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

const IMAGE_FILE: &str = "image";

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    pub bytes: Bytes,
    pub messages: String,
}

pub fn finish(session: &Session, plan: &Plan, compiled: &[Compiled]) -> Result<Output> {
    let expected = match &plan.kind {
        PlanKind::LinkedImage(image) => &image.expected_symbols,
        PlanKind::SyclImages(_) => {
            check::sycl_images(plan, compiled)?;
            return Ok(Output::default());
        }
    };
    // No one has checked these before the device linker does.
    let compiled_inputs = match &Vec::from_iter(plan.compiled_inputs())[..] {
        [] => String::new(),
        [only] => format!(", with the compiled code of {}", only.name),
        [first, rest @ ..] => format!(", with the compiled code of {} and {} more", first.name, rest.len()),
    };
    let what = format!("the device code for {}{compiled_inputs}", plan.link.target);
    let output = crash::with_activity(&format!("linking {what}"), || match plan.link.options.emit {
        Emit::Image if plan.link.target.is_portable() => {
            let module = compiled.iter().flat_map(|slice| slice.objects()).next().map(|object| object.code.clone());
            Ok(Output { bytes: module.map_or_else(|| empty_object(session, plan, &what), Ok)?, ..Output::default() })
        }
        Emit::Image => link(session, plan, compiled, &what),
        _ => join(session, plan, expected, compiled, &what),
    });
    let output = output.map_err(|error| error.with_subject(&what))?;
    plan.save("img", &output.bytes)?;
    if plan.link.options.emit == Emit::Image {
        trace::stage("check image", || check::image(plan, expected, compiled, &output.bytes))?;
    }
    Ok(output)
}

/// Joins optimized slices into one module, for the outputs that are a single file of code.
fn join(
    session: &Session,
    plan: &Plan,
    expected: &ExpectedSymbols,
    compiled: &[Compiled],
    what: &str,
) -> Result<Output> {
    let failed = |cause| Error::compile(what, cause);
    let context = Context::default();
    let machine = Machine::new(&plan.settings.machine).map_err(failed)?;
    let slices: Vec<&[u8]> = compiled.iter().flat_map(|slice| slice.objects()).map(|object| &object.code[..]).collect();
    let mut module = bind::join(&context, &machine, &slices).map_err(failed)?;
    check::joined_module(plan, expected, &module)?;
    let code = match plan.link.options.emit {
        Emit::Ll => module.to_text(),
        Emit::Bc => module.to_bitcode(),
        Emit::Obj => {
            let target = &plan.link.target;
            let Generated { code, usage: footprints, .. } =
                target.family().codegen.generate_object(&machine, &mut module, None).map_err(failed)?;
            let object = Object { code: code.into(), resource_usage: footprints, ..Object::default() };
            link_objects::prepare(target, &[object]).map_err(|cause| Error::compile(what, cause))?.concat()
        }
        _ => plan.link.target.family().codegen.generate(&machine, &mut module, FileType::Assembly).map_err(failed)?,
    };
    context.take_warnings().iter().for_each(|warning| session.warn(warning));
    assemble(session, plan, code, what)
}

/// Makes an object of `code`, if that is text for the plan's assembler.
fn assemble(session: &Session, plan: &Plan, code: Vec<u8>, what: &str) -> Result<Output> {
    let Some(assembler) = &plan.assembler else { return Ok(Output { bytes: code.into(), ..Output::default() }) };
    let assembled = assembler.assemble(&session.runner, what, &code, AssemblyScope::default())?;
    Ok(Output { bytes: assembled.object.into(), messages: assembled.messages })
}

pub fn linker(session: &Session, plan: &Plan, compiled: &[Compiled]) -> Result<LinkerCommand> {
    let TargetLink { target, options, host, .. } = plan.link;
    let assembly = compiled.iter().flat_map(|slice| slice.objects()).map(|object| &object.assembly[..]).collect();
    let undefined = if target.is_cpu() { plan.unresolved() } else { BTreeSet::new() };
    target.family().linking.linker_command(&session.tools, &ImageLink { target, options, host, undefined, assembly })
}

/// The whole command, for this many `objects` in `folder`.
pub fn command(plan: &Plan, linker: &LinkerCommand, folder: &Path, objects: usize) -> Tool {
    (linker.tool.clone())
        .args((0..objects).map(|number| folder.join(object_name(plan, number))))
        .args(&plan.link.options.linker_args)
        .args(&linker.trailing_args)
        .args(["-o"])
        .args([folder.join(IMAGE_FILE)])
}

fn object_name(plan: &Plan, number: usize) -> String {
    format!("object{number}.{}", plan.link.target.family().images.object_format().extension)
}

fn link(session: &Session, plan: &Plan, compiled: &[Compiled], what: &str) -> Result<Output> {
    let (mut objects, mut origins) = (Vec::new(), Vec::new());
    for (slice, compiled) in plan.slices.iter().zip(compiled) {
        let covered = link_objects::prepare(&plan.link.target, compiled.objects());
        objects.extend(covered.map_err(|cause| Error::compile(what, cause))?);
        origins.resize(objects.len(), slice.label.as_str());
    }
    objects.extend(plan.compiled_inputs().map(|input| input.image.clone()));
    origins.extend(plan.compiled_inputs().map(|input| input.name.as_str()));
    if objects.is_empty() {
        objects.push(empty_object(session, plan, what)?);
    }
    let linker = linker(session, plan, compiled)?;
    let run = || run_linker(session, plan, &linker, &objects, &origins, what);
    // Libraries on disk, and whatever the user's own words name, are not in the key.
    let is_cacheable = plan.link.target.is_gpu() && plan.link.options.linker_args.is_empty();
    if !is_cacheable {
        let unseen = if plan.link.target.is_gpu() { "files that its options name" } else { "the host's libraries" };
        session
            .runner
            .explain(|| format!("offlink: not cached: the link of {what}, since the linker may read {unseen}"));
    }
    let output = if is_cacheable && session.cache.directory().is_some() {
        let digests: Vec<_> = objects.iter().map(|object| blake3::hash(object)).collect();
        let words = (linker.tool.arguments(), &linker.trailing_args);
        session
            .cache
            .get_or_compute(&cache::key(&("image", digests, session.tool_fingerprint(&linker.tool)?, words)), run)
    } else {
        run()
    };
    // The linker's own message would name temporary files and mangled symbols.
    if let Err(Error::Tool { output: said, .. }) = &output {
        let complaints = said.lines().filter(|line| line.to_lowercase().contains("undefined"));
        let words: HashSet<&str> = complaints.flat_map(symbols::words).collect();
        plan.program.report_undefined(plan.unresolved().into_iter().filter(|name| words.contains(name)))?;
    }
    output
}

/// `origins` name the objects in messages.
fn run_linker(
    session: &Session,
    plan: &Plan,
    linker: &LinkerCommand,
    objects: &[Bytes],
    origins: &[&str],
    what: &str,
) -> Result<Output> {
    let folder = session.runner.scratch.create_directory()?;
    for (number, object) in objects.iter().enumerate() {
        folder.write(&object_name(plan, number), object)?;
    }
    let command = command(plan, linker, folder.path(), objects.len());
    let without_folder = |said: &str| said.replace(&format!("{}/", folder.path().display()), "");
    match session.runner.run_for_elf(&command, &folder.path().join(IMAGE_FILE), what) {
        Ok((image, said)) => {
            let messages = plan.link.target.family().linking.format_linker_messages(&without_folder(&said));
            Ok(Output { bytes: image.into(), messages })
        }
        Err(mut error) => {
            if let Error::Tool { output, .. } = &mut error {
                *output = origins.iter().enumerate().fold(without_folder(output), |said, (number, origin)| {
                    said.replace(&object_name(plan, number), origin)
                });
            }
            Err(error)
        }
    }
}

/// For a program whose device code is all dead: it still registers an image.
fn empty_object(session: &Session, plan: &Plan, what: &str) -> Result<Bytes> {
    let failed = |cause| Error::compile(what, cause);
    let context = Context::default();
    let machine = Machine::new(&plan.settings.machine).map_err(failed)?;
    let mut module = bind::join(&context, &machine, &[]).map_err(failed)?;
    bind::set_code_object_version(&mut module, plan.program.code_object_version());
    let code = plan.link.target.family().codegen.generate(&machine, &mut module, FileType::Object).map_err(failed)?;
    Ok(assemble(session, plan, code, what)?.bytes)
}
