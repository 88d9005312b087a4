//! Compiles a *piece*: some functions or variables that were cut from a large optimized module, to become one object.

use super::{Code, Compiled, JobContext, PieceTask, Settings, object};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Machine};
use crate::names;
use crate::target::{self, AssemblyScope};

/// Generates and assembles the code of the piece `bitcode`.
pub fn compile(settings: &Settings, task: &PieceTask, bitcode: &[u8], job_context: &JobContext) -> Result<Compiled> {
    job_context.save_temp("bc", || bitcode.to_vec())?;
    let mut result = generate_and_assemble(settings, task, bitcode, job_context);

    // Cutting made global the local symbols that pieces share, and added the suffix `task.tag` to their names. Messages
    // must show the names without that suffix.
    for text in diagnostic_texts(&mut result) {
        *text = names::remove_suffix_from_text(text, &task.tag);
    }
    result
}

fn generate_and_assemble(
    settings: &Settings,
    task: &PieceTask,
    bitcode: &[u8],
    job_context: &JobContext,
) -> Result<Compiled> {
    let compiled = object::with_machine(settings, job_context, |machine| {
        run_backend(settings, task, machine, bitcode).map_err(|cause| Error::compile(job_context.label, cause))
    })?;

    let scope = AssemblyScope { register_limit: task.register_limit, ..AssemblyScope::default() };
    object::assemble(settings, compiled, scope, job_context)
}

/// Runs LLVM's backend on `bitcode`, in a context of its own.
fn run_backend(settings: &Settings, task: &PieceTask, machine: &Machine, bitcode: &[u8]) -> llvm::Result<Compiled> {
    let context = Context::with_remarks(&settings.remarks);
    let family = target::family_of(&settings.machine.triple);
    let object = object::generate(family, machine, &mut context.load(bitcode)?, Some(&task.interface))?;

    Ok(Compiled {
        code: Code::Objects(vec![object]),
        remarks: context.take_remarks(),
        warnings: context.take_warnings(),
        ..Compiled::default()
    })
}

/// Returns each text in `result` that is shown to the user and may name a symbol: warnings, remarks and errors.
fn diagnostic_texts(result: &mut Result<Compiled>) -> Vec<&mut String> {
    let compiled = match result {
        Ok(compiled) => compiled,
        Err(Error::Compile { cause: text, .. } | Error::Tool { output: text, .. }) => return vec![text],
        Err(_) => return Vec::new(),
    };

    let mut texts: Vec<&mut String> = compiled.warnings.iter_mut().collect();
    if let Code::Objects(objects) = &mut compiled.code {
        texts.extend(objects.iter_mut().map(|object| &mut object.messages));
    }
    for remark in &mut compiled.remarks {
        texts.push(&mut remark.function);
        texts.extend(remark.arguments.iter_mut().map(|argument| &mut argument.value));
    }
    texts
}
