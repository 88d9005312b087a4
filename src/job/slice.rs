//! Runs the job of a slice: join its parts and optimize. Then cut it into pieces, or make its one object.

use super::{Code, Compiled, Cut, JobContext, Object, RuntimeEntry, Settings, SliceTask, object};
use crate::bitcode::{bind, calls, pieces, rename};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Machine, Module, References};
use crate::model::{self, Specialization};
use crate::target::{self, AssemblyScope, Family};
use crate::{cache, trace};

pub fn compile(settings: &Settings, task: &SliceTask, parts: &[&[u8]], job_context: &JobContext) -> Result<Compiled> {
    let run = |machine: &Machine| run_llvm(settings, task, machine, parts, job_context);
    let compiled = object::with_machine(settings, job_context, run)?;
    if settings.stop_at_bitcode {
        return Ok(compiled);
    }
    object::assemble(
        settings,
        compiled,
        AssemblyScope { is_whole_program: task.is_whole_program, register_limit: task.register_limit },
        job_context,
    )
}

fn run_llvm(
    settings: &Settings,
    task: &SliceTask,
    machine: &Machine,
    parts: &[&[u8]],
    job_context: &JobContext,
) -> Result<Compiled> {
    let family = target::family_of(&settings.machine.triple);
    let failed = |cause| Error::compile(job_context.label, cause);
    let context = Context::with_remarks(&settings.remarks);

    let mut module =
        trace::stage("join parts", || join(task, &context, machine, parts, job_context)).map_err(failed)?;
    model::after_joining(machine, &mut module).map_err(failed)?;
    bind::bind(&mut module, &task.bindings);
    // A fault in slicing must be an error, not a wrong kernel.
    module.verify().map_err(failed)?;
    job_context.keep("preopt.bc", || module.to_bitcode())?;
    let (references, shared_variables) = (Some(References::new(&module)), calls::shared_variables(&module));

    let needs_guards = model::needs_optimizer_guards(&module);
    if !settings.pipeline.is_empty() {
        family.codegen.before_optimizing(machine, &mut module).map_err(failed)?;
        trace::stage("optimize", || machine.optimize(&mut module, &settings.pipeline, needs_guards)).map_err(failed)?;
    }
    if needs_guards {
        model::after_guarded_optimization(&mut module);
        rename::drop_placeholders_from_locations(&mut module);
    }
    family.codegen.after_optimizing(machine, &mut module);
    bind::drop_folded_variables(&mut module);
    job_context.keep("postopt.bc", || module.to_bitcode())?;
    let (imports, functions) = (bind::imports(&module), calls::functions(&module));

    let code = match cut(task, family, machine, &mut module).map_err(failed)? {
        Some(cut) => {
            family.codegen.abandon(machine, &mut module).map_err(failed)?;
            Code::Cut(cut)
        }
        None => Code::Objects(vec![generate(settings, family, machine, &mut module).map_err(failed)?]),
    };
    let (warnings, remarks) = (context.take_warnings(), context.take_remarks());
    Ok(Compiled { code, imports, functions, references, shared_variables, warnings, remarks })
}

/// Joins the parts. A device runtime that can be specialized comes last, when it is known what the rest needs of it.
fn join<'c>(
    task: &SliceTask,
    context: &'c Context,
    machine: &Machine,
    parts: &[&[u8]],
    job_context: &JobContext,
) -> llvm::Result<Module<'c>> {
    let Some(RuntimeEntry { name, part }) = &task.runtime_entry else { return bind::join(context, machine, parts) };
    let mut others = parts.to_vec();
    let runtime = others.remove(*part);
    let mut module = bind::join(context, machine, &others)?;
    match Specialization::for_callers(&module, name) {
        Some(specialization) => {
            // Most slices of a program want the same few.
            let key = cache::key(&("narrowed", task.parts[*part], &specialization));
            let narrowed = job_context.memo.once(key, || specialization.apply(runtime))?;
            bind::add(context, machine, &mut module, &narrowed)?;
        }
        None => bind::add(context, machine, &mut module, runtime)?,
    }
    Ok(module)
}

fn cut(task: &SliceTask, family: &Family, machine: &Machine, module: &mut Module) -> llvm::Result<Option<Cut>> {
    let Some(cutting) = &task.cutting else { return Ok(None) };
    trace::stage("cut into pieces", || {
        let pieces = pieces::cut(module, family, cutting, &task.kernels, machine)?;
        Ok(pieces.map(|pieces| Cut { bitcode: module.to_bare_bitcode().into(), pieces }))
    })
}

fn generate(settings: &Settings, family: &Family, machine: &Machine, module: &mut Module) -> llvm::Result<Object> {
    if !settings.stop_at_bitcode {
        return object::generate(family, machine, module, None);
    }
    let code = module.to_bare_bitcode().into();
    family.codegen.abandon(machine, module)?;
    Ok(Object { code, ..Object::default() })
}
