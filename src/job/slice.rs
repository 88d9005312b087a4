//! Runs the job of a slice: join its parts, optimize, generate code and assemble.

use super::{Compiled, Job, ParallelEntry, Workshop};
use crate::bitcode::{bind, calls};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Machine, Module, Users};
use crate::model::openmp::{self, specialize};
use crate::remark::Remark;
use crate::session::{cache, trace};
use crate::target::{self, Assembled, Assembler, Family, Generated};
use std::collections::BTreeMap;

pub fn compile(job: &Job, parts: &[&[u8]], workshop: &Workshop) -> Result<Compiled> {
    let compiled = run_llvm(job, parts, workshop)?;
    if job.settings.stop_at_bitcode {
        return Ok(compiled);
    }
    let Some(settings) = &job.settings.assembler else {
        return workshop.keep("o", || compiled.code.to_vec()).map(|()| compiled);
    };
    let assembler = workshop
        .assembler
        .and_then(|tool| Assembler::new(&job.settings.machine.triple, tool.clone(), settings.clone()));
    let assembler = assembler.ok_or_else(|| Error::compile(workshop.label, "there is no assembler for it"))?;
    assemble(job, &assembler, compiled, workshop)
}

fn run_llvm(job: &Job, parts: &[&[u8]], workshop: &Workshop) -> Result<Compiled> {
    let settings = &job.settings;
    let family = target::family_of(&settings.machine.triple);
    let failed = |cause| Error::compile(workshop.label, cause);
    let context = Context::with_remarks(&settings.remarks);
    let machine = Machine::new(&settings.machine).map_err(failed)?;

    let mut module = trace::stage("join parts", || join(job, &context, &machine, parts, workshop)).map_err(failed)?;
    bind::bind(&mut module, &job.bindings);
    // A fault in slicing must be an error, not a wrong kernel.
    module.verify().map_err(failed)?;
    workshop.keep("preopt.bc", || module.to_bitcode())?;
    // Remarks are about functions that inlining may remove.
    let users = Users::of(&module);

    let guards_openmp = openmp::is_optimized_as_openmp(&module);
    trace::stage("optimize", || machine.optimize(&mut module, &settings.pipeline, guards_openmp)).map_err(failed)?;
    family.after_optimizing(&mut module);
    bind::drop_folded_variables(&mut module);
    workshop.keep("postopt.bc", || module.to_bitcode())?;
    let (imports, functions) = (bind::imports(&module), calls::functions(&module));

    let generated = trace::stage("generate code", || generate(job, family, &machine, &mut module)).map_err(failed)?;
    let remarks = context.take_remarks();
    Ok(Compiled {
        code: generated.code.into(),
        needs: generated.needs,
        imports,
        functions,
        warnings: context.take_warnings(),
        reached_by: kernels_reaching(&remarks, &users, &job.kernels),
        remarks,
        ..Compiled::default()
    })
}

/// OpenMP's runtime comes last, when it is known what the rest needs of it.
fn join<'c>(
    job: &Job,
    context: &'c Context,
    machine: &Machine,
    parts: &[&[u8]],
    workshop: &Workshop,
) -> llvm::Result<Module<'c>> {
    let Some(ParallelEntry { name, part }) = &job.parallel_entry else { return bind::join(context, machine, parts) };
    let mut others = parts.to_vec();
    let runtime = others.remove(*part);
    let mut module = bind::join(context, machine, &others)?;
    match specialize::argument_counts(&module, name) {
        Some(counts) => {
            // Most slices of a program want the same few.
            let key = cache::key(&("narrowed", job.parts[*part], name, &counts));
            let narrowed = workshop.memo.once(key, || specialize::narrow(runtime, name, &counts))?;
            bind::add(context, machine, &mut module, &narrowed)?;
        }
        None => bind::add(context, machine, &mut module, runtime)?,
    }
    Ok(module)
}

fn generate(job: &Job, family: &dyn Family, machine: &Machine, module: &mut Module) -> llvm::Result<Generated> {
    if !job.settings.stop_at_bitcode {
        return family.generate_slice(machine, module);
    }
    let code = module.to_bare_bitcode();
    family.abandon(machine, module)?;
    Ok(Generated { code, ..Generated::default() })
}

fn kernels_reaching(remarks: &[Remark], users: &Users, kernels: &[String]) -> BTreeMap<String, Vec<String>> {
    let mut by_function = BTreeMap::new();
    for Remark { function, .. } in remarks {
        by_function.entry(function.clone()).or_insert_with(|| users.reaching(function, kernels));
    }
    by_function
}

fn assemble(job: &Job, assembler: &Assembler, compiled: Compiled, workshop: &Workshop) -> Result<Compiled> {
    let [text_format, object_format] = assembler.formats();
    workshop.keep(text_format.extension, || compiled.code.to_vec())?;
    let run = |whole| assembler.assemble(workshop.runner, workshop.label, &compiled.code, whole);
    let as_whole_program = job.is_whole_program.then(|| run(true).ok()).flatten();
    let Assembled { object, messages, spills } = as_whole_program.map_or_else(|| run(false), Ok)?;
    workshop.keep(object_format.extension, || object.clone())?;
    Ok(Compiled { assembly: compiled.code.clone(), code: object.into(), messages, spills, ..compiled })
}
