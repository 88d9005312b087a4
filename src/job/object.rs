//! Makes an object of optimized code: that of a whole slice, or of a piece.

use super::{Code, Compiled, JobContext, Object, Settings};
use crate::error::{Error, Result};
use crate::llvm::{self, Machine, Module, PieceInterface};
use crate::target::{self, Assembled, Assembler, AssemblyScope, Family, Generated};
use crate::trace;

pub fn with_machine(
    settings: &Settings,
    job_context: &JobContext,
    work: impl FnOnce(&Machine) -> Result<Compiled>,
) -> Result<Compiled> {
    // The user's own options and passes may leave anything in a machine.
    let is_plain = settings.llvm_options.is_empty() && settings.plugins.is_empty();
    let may_reuse = is_plain && target::family_of(&settings.machine.triple).codegen.reuses_machines();
    let machine = may_reuse.then(|| llvm::take_spare_machine(&settings.machine)).flatten();
    let machine = machine
        .map_or_else(|| Machine::new(&settings.machine), Ok)
        .map_err(|cause| Error::compile(job_context.label, cause))?;
    let compiled = work(&machine)?;
    if may_reuse {
        llvm::keep_spare_machine(&settings.machine, machine);
    }
    Ok(compiled)
}

/// Its code is still text, if the family has an assembler.
pub fn generate(
    family: &Family,
    machine: &Machine,
    module: &mut Module,
    interface: Option<&PieceInterface>,
) -> llvm::Result<Object> {
    let Generated { code, usage: footprints, exports } =
        trace::stage("generate code", || family.codegen.generate_object(machine, module, interface))?;
    Ok(Object { code: code.into(), resource_usage: footprints, exports, ..Object::default() })
}

/// Finishes what [`generate`] gave. By now LLVM's memory has been freed.
pub fn assemble(
    settings: &Settings,
    mut compiled: Compiled,
    scope: AssemblyScope,
    job_context: &JobContext,
) -> Result<Compiled> {
    let Code::Objects(objects) = &mut compiled.code else { return Ok(compiled) };
    let Some(object) = objects.first_mut() else { return Ok(compiled) };
    let Some(wanted) = &settings.assembler else {
        return job_context.keep("o", || object.code.to_vec()).map(|()| compiled);
    };
    let assembler =
        job_context.assembler.and_then(|tool| Assembler::new(&settings.machine.triple, tool.clone(), wanted.clone()));
    let assembler = assembler.ok_or_else(|| Error::compile(job_context.label, "there is no assembler for it"))?;

    let [text_format, object_format] = assembler.formats();
    job_context.keep(text_format.extension, || object.code.to_vec())?;
    let run = |scope| assembler.assemble(job_context.runner, job_context.label, &object.code, scope);
    let Assembled { object: code, messages, spills } = match run(scope) {
        Err(_) if scope.is_whole_program => run(AssemblyScope { is_whole_program: false, ..scope }),
        assembled => assembled,
    }?;
    job_context.keep(object_format.extension, || code.clone())?;
    object.assembly = std::mem::replace(&mut object.code, code.into());
    (object.messages, object.spills) = (messages, spills);
    Ok(compiled)
}
