//! Turns an optimized module into an object: runs LLVM's backend, and then the target's external assembler if it has
//! one, such as ptxas.
//!
//! A *job* is one cached run of the compiler. A target's *family*, such as NVPTX or AMDGPU, provides the backend.

use super::{Compiled, JobContext, Object, Settings};
use crate::error::{Error, Result};
use crate::llvm::{self, Machine, Module, PieceInterface};
use crate::target::{self, Assembler, AssemblerSettings, AssemblyScope, Family, Generated};
use crate::trace;

/// Calls `compile` with a target machine for `settings`. Where that is safe, the machine comes from this thread's last
/// job, and is kept for the next.
pub fn with_machine(
    settings: &Settings,
    job_context: &JobContext,
    compile: impl FnOnce(&Machine) -> Result<Compiled>,
) -> Result<Compiled> {
    // The user's own options and passes may leave any state in a machine.
    let may_reuse = settings.llvm_options.is_empty()
        && settings.plugins.is_empty()
        && target::family_of(&settings.machine.triple).codegen.reuses_machines();

    let machine = if may_reuse { llvm::take_spare_machine(&settings.machine) } else { Machine::new(&settings.machine) };
    let machine = machine.map_err(|cause| Error::compile(job_context.label, cause))?;

    let compiled = compile(&machine)?;
    if may_reuse {
        llvm::keep_spare_machine(&settings.machine, machine);
    }
    Ok(compiled)
}

/// Runs LLVM's backend on `module`. If the target has an external assembler, the object's code is still text.
///
/// `interface` is given if `module` was cut from a larger one, and describes the calls between `module` and the rest of
/// the larger one.
pub fn generate(
    family: &Family,
    machine: &Machine,
    module: &mut Module,
    interface: Option<&PieceInterface>,
) -> llvm::Result<Object> {
    let Generated { code, usage, exports } =
        trace::stage("generate code", || family.codegen.generate_object(machine, module, interface))?;
    Ok(Object { code: code.into(), resource_usage: usage, exports, ..Object::default() })
}

/// Runs the external assembler, if the target has one, on the object that [`generate`] made for `compiled`. Does
/// nothing if `compiled` has no object. This is a separate step so that LLVM's memory is freed before an assembler
/// runs.
pub fn assemble(
    settings: &Settings,
    mut compiled: Compiled,
    scope: AssemblyScope,
    job_context: &JobContext,
) -> Result<Compiled> {
    if let Some(object) = compiled.generated_object() {
        match &settings.assembler {
            Some(assembler_settings) => {
                let assembler = set_up_assembler(&settings.machine.triple, assembler_settings, job_context)?;
                run_assembler(&assembler, object, scope, job_context)?;
            }
            None => job_context.save_temp("o", || object.code.to_vec())?,
        }
    }
    Ok(compiled)
}

/// Combines the `settings` of a job with the assembler that is installed where the job runs.
fn set_up_assembler(triple: &str, settings: &AssemblerSettings, job_context: &JobContext) -> Result<Assembler> {
    if let Some(tool) = job_context.assembler
        && let Some(assembler) = Assembler::new(triple, tool.clone(), settings.clone())
    {
        return Ok(assembler);
    }
    Err(Error::compile(job_context.label, "there is no assembler for it"))
}

/// Replaces the text in `object` with machine code. If `scope` says that the text is a whole program and the assembler
/// fails, the assembler is run again without that assumption.
fn run_assembler(
    assembler: &Assembler,
    object: &mut Object,
    scope: AssemblyScope,
    job_context: &JobContext,
) -> Result<()> {
    let [text_format, object_format] = assembler.formats();
    job_context.save_temp(text_format.extension, || object.code.to_vec())?;

    let mut result = assembler.assemble(job_context.runner, job_context.label, &object.code, scope);
    if result.is_err() && scope.is_whole_program {
        let scope = AssemblyScope { is_whole_program: false, ..scope };
        result = assembler.assemble(job_context.runner, job_context.label, &object.code, scope);
    }
    let assembled = result?;
    job_context.save_temp(object_format.extension, || assembled.object.clone())?;
    object.set_assembled(assembled);
    Ok(())
}
