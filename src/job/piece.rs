//! Compiles a *piece*: some functions or variables that were cut from a large optimized module, to become one object.

use super::{Code, Compiled, JobContext, PieceTask, Settings, object};
use crate::bitcode::calls::{self, Function};
use crate::bitcode::libcalls;
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Machine, Module};
use crate::target::{self, AssemblyScope};
use crate::{names, trace};
use std::collections::BTreeMap;

/// Generates and assembles the code of a piece. `inputs` is the bitcode that `task` names by its hashes.
pub fn compile(settings: &Settings, task: &PieceTask, inputs: &[&[u8]], job_context: &JobContext) -> Result<Compiled> {
    let mut result = generate_and_assemble(settings, task, inputs, job_context);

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
    inputs: &[&[u8]],
    job_context: &JobContext,
) -> Result<Compiled> {
    let compiled = object::with_machine(settings, job_context, |machine| {
        run_backend(settings, task, machine, inputs, job_context)
    })?;

    let scope = AssemblyScope { register_limit: task.register_limit, ..AssemblyScope::default() };
    object::assemble(settings, compiled, scope, job_context)
}

/// Runs LLVM's backend on the piece, in a context of its own.
fn run_backend(
    settings: &Settings,
    task: &PieceTask,
    machine: &Machine,
    inputs: &[&[u8]],
    job_context: &JobContext,
) -> Result<Compiled> {
    let to_error = |cause| Error::compile(job_context.label, cause);
    let context = Context::with_remarks(&settings.remarks);
    let (bitcode, bodies) = inputs.split_first().expect("a piece has bitcode");

    let mut module = context.load(bitcode).map_err(to_error)?;
    let family = target::family_of(&settings.machine.triple);
    let mut functions = BTreeMap::new();
    if !bodies.is_empty() {
        trace::stage("restore bodies", || restore_bodies(&context, &mut module, bodies)).map_err(to_error)?;
        functions = describe_functions(&module, &task.tag);
        // The slice's own job has seen only skeletons.
        let missing_libcalls = libcalls::find_missing(family.math, &module);
        if !missing_libcalls.is_empty() {
            return Ok(Compiled { missing_libcalls, ..Compiled::default() });
        }
    }
    job_context.save_temp("bc", || module.to_bitcode())?;

    let object = object::generate(family, machine, &mut module, task.interface.as_ref()).map_err(to_error)?;
    Ok(Compiled {
        code: Code::Objects(vec![object]),
        functions,
        remarks: context.take_remarks(),
        warnings: context.take_warnings(),
        ..Compiled::default()
    })
}

/// Gives the skeletons of `module` their real `bodies`.
fn restore_bodies<'c>(context: &'c Context, module: &mut Module<'c>, bodies: &[&[u8]]) -> llvm::Result<()> {
    module.restore_bodies(bodies.iter().map(|bitcode| context.load(bitcode)).collect::<llvm::Result<_>>()?)?;
    // A body that does not fit its skeleton must give an error, not a wrong kernel.
    module.verify()
}

/// Describes the functions of `module` under the names that they had before the cut added `tag`.
fn describe_functions(module: &Module, tag: &str) -> BTreeMap<String, Function> {
    let mut functions = BTreeMap::new();
    for (name, mut function) in calls::describe_functions(module) {
        for callee in function.calls.iter_mut().filter_map(|call| call.callee.as_mut()) {
            *callee = names::remove_suffix_from_text(callee, tag);
        }
        functions.insert(names::remove_suffix_from_text(&name, tag), function);
    }
    functions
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
