//! Runs the job of a piece: generate its code, and assemble that.

use super::{Compiled, PieceTask, Settings, Workshop, object};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Machine};
use crate::names;
use crate::target::{self, Scope};

pub fn compile(settings: &Settings, task: &PieceTask, bitcode: &[u8], workshop: &Workshop) -> Result<Compiled> {
    workshop.keep("bc", || bitcode.to_vec())?;
    let compiled = object::with_machine(settings, workshop, |machine| {
        run_llvm(settings, task, machine, bitcode).map_err(|cause| Error::compile(workshop.label, cause))
    })?;
    object::assemble(settings, compiled, Scope { register_limit: task.register_limit, ..Scope::default() }, workshop)
}

fn run_llvm(settings: &Settings, task: &PieceTask, machine: &Machine, bitcode: &[u8]) -> llvm::Result<Compiled> {
    let context = Context::with_remarks(&settings.remarks);
    let family = target::family_of(&settings.machine.triple);
    let object = object::generate(family, machine, &mut context.load(bitcode)?, Some(&task.crossings))?;
    let mut remarks = context.take_remarks();
    for remark in &mut remarks {
        remark.function = names::as_it_was(&remark.function);
    }
    Ok(Compiled { objects: vec![object], warnings: context.take_warnings(), remarks, ..Compiled::default() })
}
