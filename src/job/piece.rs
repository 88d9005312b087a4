//! Runs the job of a piece: generate its code, and assemble that.

use super::{Code, Compiled, JobContext, PieceTask, Settings, object};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Machine};
use crate::names;
use crate::target::{self, AssemblyScope};

pub fn compile(settings: &Settings, task: &PieceTask, bitcode: &[u8], job_context: &JobContext) -> Result<Compiled> {
    job_context.keep("bc", || bitcode.to_vec())?;
    let scope = AssemblyScope { register_limit: task.register_limit, ..AssemblyScope::default() };
    let generate = |machine: &Machine| {
        run_llvm(settings, task, machine, bitcode).map_err(|cause| Error::compile(job_context.label, cause))
    };
    let mut result = object::with_machine(settings, job_context, generate)
        .and_then(|compiled| object::assemble(settings, compiled, scope, job_context));
    for text in messages(&mut result) {
        *text = names::remove_suffix_from_text(text, &task.tag);
    }
    result
}

/// All that is shown to the user, and must name functions as the uncut slice would.
fn messages(result: &mut Result<Compiled>) -> Vec<&mut String> {
    match result {
        Ok(Compiled { warnings, remarks, code, .. }) => {
            let mut texts = Vec::from_iter(warnings);
            if let Code::Objects(objects) = code {
                texts.extend(objects.iter_mut().map(|object| &mut object.messages));
            }
            for remark in remarks {
                texts.push(&mut remark.function);
                texts.extend(remark.arguments.iter_mut().map(|argument| &mut argument.value));
            }
            texts
        }
        Err(Error::Compile { cause: text, .. } | Error::Tool { output: text, .. }) => vec![text],
        Err(_) => Vec::new(),
    }
}

fn run_llvm(settings: &Settings, task: &PieceTask, machine: &Machine, bitcode: &[u8]) -> llvm::Result<Compiled> {
    let context = Context::with_remarks(&settings.remarks);
    let family = target::family_of(&settings.machine.triple);
    let object = object::generate(family, machine, &mut context.load(bitcode)?, Some(&task.interface))?;
    let remarks = context.take_remarks();
    Ok(Compiled {
        code: Code::Objects(vec![object]),
        warnings: context.take_warnings(),
        remarks,
        ..Compiled::default()
    })
}
