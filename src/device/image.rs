//! Makes one output of a target's compiled slices.

use super::{Compiled, Plan, check};
use crate::bitcode::bind;
use crate::error::{Error, Result};
use crate::llvm::{Context, FileType, Machine, Module};
use crate::options::Emit;
use crate::session::{Session, Tool, cache, crash};
use crate::symbols;
use crate::target::{Family, amdgpu, cpu, nvptx};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ffi::OsString;

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    pub bytes: Bytes,
    pub messages: String,
}

pub fn finish(session: &Session, plan: &Plan, compiled: &[Compiled]) -> Result<Output> {
    if plan.settings.sycl.is_some() {
        return Ok(Output::default());
    }
    // No one has checked these before the device linker does.
    let compiled_inputs = match &Vec::from_iter(plan.program.units.iter().filter(|unit| unit.native))[..] {
        [] => String::new(),
        [only] => format!(", with the compiled code of {}", only.input.name),
        [first, rest @ ..] => format!(", with the compiled code of {} and {} more", first.input.name, rest.len()),
    };
    let what = format!("the device code for {}{compiled_inputs}", plan.job.target);
    let output = crash::while_busy(&format!("linking {what}"), || match plan.job.options.emit {
        Emit::Image => link(session, plan, compiled, &what),
        _ if session.options.dry_run => Ok(Output::default()),
        _ => join(session, plan, compiled, &what),
    });
    let output = output.map_err(|error| error.about(&what))?;
    plan.save(session, "img", || output.bytes.to_vec())?;
    if plan.is_sliced() && plan.job.options.emit == Emit::Image && !session.options.dry_run {
        session.trace.stage("check image", || check::image(plan, compiled, &output.bytes))?;
    }
    Ok(output)
}

/// Joins optimized slices into one module, for the outputs that are a single file of code.
fn join(session: &Session, plan: &Plan, compiled: &[Compiled], what: &str) -> Result<Output> {
    let failed = |cause| Error::Compile { what: what.to_owned(), cause };
    let context = Context::default();
    let machine = Machine::new(&plan.settings.machine).map_err(failed)?;
    let slices: Vec<&[u8]> = compiled.iter().map(|slice| &slice.code[..]).collect();
    let mut module = bind::join(&context, &machine, &slices).map_err(failed)?;
    if plan.is_sliced() {
        check::joined_module(plan, &module)?;
    }
    let generate = |module: &mut Module| match (plan.job.options.emit, &plan.settings.assembler) {
        (Emit::Ll, _) => Ok(module.to_text()),
        (Emit::Bc, _) => Ok(module.to_bitcode()),
        (Emit::Obj, None) => machine.emit(module, FileType::Object),
        _ if plan.job.target.family() == Family::Nvptx => nvptx::emit_ptx(&machine, module),
        _ => machine.emit(module, FileType::Assembly),
    };
    let code = amdgpu::with_scheduler(&mut module, generate).map_err(failed)?;
    context.take_warnings().iter().for_each(|warning| session.warn(warning));
    let Some(assembler) = &plan.settings.assembler else {
        return Ok(Output { bytes: code.into(), ..Output::default() });
    };
    let assembled = assembler.assemble(session, what, &code, false)?;
    Ok(Output { bytes: assembled.cubin.into(), messages: assembled.messages })
}

fn link(session: &Session, plan: &Plan, compiled: &[Compiled], what: &str) -> Result<Output> {
    let (target, options) = (&plan.job.target, &plan.job.options);
    let natives = plan.program.units.iter().filter(|unit| unit.native).map(|unit| &unit.input.image);
    let mut objects: Vec<Bytes> = compiled.iter().map(|slice| &slice.code).chain(natives).cloned().collect();
    if objects.is_empty() {
        objects.push(empty_object(session, plan, what)?);
    }
    let (linker, last_words) = match target.family() {
        Family::Nvptx => {
            let debug =
                compiled.iter().any(|slice| nvptx::has_debug_info(&slice.ptx)) || options.debug && options.level() == 0;
            (nvptx::linker(session, target, debug)?, Vec::new())
        }
        Family::Amdgpu => (amdgpu::linker(session)?, Vec::new()),
        _ => cpu::linker(&plan.job.host, options.allow_undefined),
    };
    let run = || run_linker(session, plan, linker.clone(), &objects, &last_words, what);
    // Libraries on disk, and whatever the user's own words name, are not in the key.
    let output = if target.is_gpu() && options.linker_args.is_empty() && session.cache.folder().is_some() {
        let digests: Vec<_> = objects.iter().map(|object| blake3::hash(object)).collect();
        session.cache.remember(&cache::key(&("image", digests, session.identity_of(&linker)?, linker.arguments())), run)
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

fn run_linker(
    session: &Session,
    plan: &Plan,
    linker: Tool,
    objects: &[Bytes],
    last_words: &[OsString],
    what: &str,
) -> Result<Output> {
    let folder = session.scratch.folder()?;
    let extension = if plan.job.target.family() == Family::Nvptx { "cubin" } else { "o" };
    let file_name = |number| format!("object{number}.{extension}");
    let paths = objects.iter().enumerate().map(|(number, object)| folder.write(&file_name(number), object));
    let image = folder.path().join("image");
    let linker = linker
        .args(paths.collect::<Result<Vec<_>>>()?)
        .args(&plan.job.options.linker_args)
        .args(last_words)
        .args(["-o"])
        .args([&image]);
    let without_folder = |said: String| said.replace(&format!("{}/", folder.path().display()), "");
    let natives = plan.program.units.iter().filter(|unit| unit.native).map(|unit| &unit.input.name);
    let origins = plan.slices.iter().map(|slice| &slice.label).chain(natives).enumerate();
    let messages = session.run(&linker, what).map(without_folder).map_err(|mut error| {
        if let Error::Tool { output, .. } = &mut error {
            *output =
                origins.fold(without_folder(output.clone()), |said, (at, origin)| said.replace(&file_name(at), origin));
        }
        error
    })?;
    Ok(Output {
        bytes: session.read_result(&linker, &image, what)?.into(),
        messages: nvptx::merge_whole_program_warnings(&messages),
    })
}

/// For a program whose device code is all dead: it still registers an image.
fn empty_object(session: &Session, plan: &Plan, what: &str) -> Result<Bytes> {
    let failed = |cause| Error::Compile { what: what.to_owned(), cause };
    let context = Context::default();
    let machine = Machine::new(&plan.settings.machine).map_err(failed)?;
    let mut module = bind::join(&context, &machine, &[]).map_err(failed)?;
    bind::bind(
        &mut module,
        &bind::Bindings { code_object_version: plan.program.code_object_version(), ..Default::default() },
    );
    let Some(assembler) = &plan.settings.assembler else {
        return Ok(machine.emit(&mut module, FileType::Object).map_err(failed)?.into());
    };
    let ptx = machine.emit(&mut module, FileType::Assembly).map_err(failed)?;
    Ok(assembler.assemble(session, what, &ptx, false)?.cubin.into())
}
