//! Makes one target's output from its compiled *slices*, the groups of kernels that were compiled separately.
//!
//! For an image, the slices are objects, which go to the device linker. For an output that is one file of code, such
//! as bitcode or PTX, they are optimized bitcode, which is joined into one module here.
//!
//! In this file `compiled` has the result of each of the plan's slices, in the same order, and `what` names the
//! target's code in error messages. The target's *family*, such as NVPTX or AMDGPU, provides the backend.

use super::{Compiled, Plan, PlanKind, check, device_linker, link_objects};
use crate::bitcode::bind;
use crate::error::{Error, Result};
use crate::job::Object;
use crate::llvm::{Context, FileType, Machine};
use crate::options::Emit;
use crate::session::Session;
use crate::slice::ExpectedSymbols;
use crate::supervisor::crash;
use crate::target::{AssemblyScope, Generated};
use crate::trace;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// The output for one target.
#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    pub bytes: Bytes,
    /// What the tool that wrote the output printed for the user.
    pub messages: String,
}

/// Makes and checks the output of `plan`. SYCL's slices are images already, so they are only checked.
pub fn make_output(session: &Session, plan: &Plan, compiled: &[Compiled]) -> Result<Output> {
    let expected = match &plan.kind {
        PlanKind::LinkedImage(image) => &image.expected_symbols,
        PlanKind::SyclImages(_) => {
            check::sycl_images(plan, compiled)?;
            return Ok(Output::default());
        }
    };

    let what = describe_code(plan);
    let output = crash::with_activity(&format!("linking {what}"), || match plan.link.options.emit {
        Emit::Image if plan.link.target.is_portable() => spirv_image(session, plan, compiled, &what),
        Emit::Image => link_image(session, plan, compiled, &what),
        _ => join_slices(session, plan, expected, compiled, &what),
    });
    let output = output.map_err(|error| error.with_subject(&what))?;

    plan.save_temp("img", &output.bytes)?;
    if plan.link.options.emit == Emit::Image {
        trace::stage("check image", || check::image(plan, expected, compiled, &output.bytes))?;
    }
    Ok(output)
}

/// Names the code of `plan` for error messages. The native inputs, which are already machine code, are mentioned
/// because nothing checks them before the device linker does, so one of them may be the cause of an error.
fn describe_code(plan: &Plan) -> String {
    let mut what = format!("the device code for {}", plan.link.target);
    let mut native_inputs = plan.native_inputs();
    if let Some(first) = native_inputs.next() {
        what += &format!(", with the compiled code of {}", first.name);
        let others = native_inputs.count();
        if others > 0 {
            what += &format!(" and {others} more");
        }
    }
    what
}

/// Returns the image of a SPIR-V target, whose program is compiled as one module and needs no linker.
fn spirv_image(session: &Session, plan: &Plan, compiled: &[Compiled], what: &str) -> Result<Output> {
    let bytes = match compiled.iter().flat_map(|slice| slice.objects()).next() {
        Some(module) => module.code.clone(),
        None => empty_object(session, plan, what)?,
    };
    Ok(Output { bytes, ..Output::default() })
}

/// Links the objects of all slices, and then the native inputs, into an image.
fn link_image(session: &Session, plan: &Plan, compiled: &[Compiled], what: &str) -> Result<Output> {
    let mut objects = Vec::new();
    let mut labels = Vec::new();
    // The linker lays the objects out in order, unless the user's options for it say otherwise.
    let keeps_order = plan.link.options.linker_args.is_empty();
    let last_with_code = compiled.iter().rposition(|slice| slice.objects().iter().any(link_objects::has_code));
    for (index, (slice, compiled)) in plan.slices.iter().zip(compiled).enumerate() {
        let is_followed_by_code = keeps_order && last_with_code.is_some_and(|last| index < last);
        let prepared = link_objects::prepare(&plan.link.target, compiled.objects(), is_followed_by_code);
        for object in prepared.map_err(|cause| Error::compile(what, cause))? {
            objects.push(object);
            labels.push(slice.label.as_str());
        }
    }
    for input in plan.native_inputs() {
        objects.push(input.image.clone());
        labels.push(input.name.as_str());
    }
    if objects.is_empty() {
        objects.push(empty_object(session, plan, what)?);
    }

    let linker = device_linker::find(session, plan, compiled)?;
    let mut output =
        device_linker::Invocation { session, plan, linker: &linker, objects: &objects, labels: &labels, what }
            .link()?;
    if plan.link.options.debug_sections.strip {
        let stripped = plan.link.target.family().linking.strip_linked_image(output.bytes);
        output.bytes = stripped.map_err(|cause| Error::compile(what, cause))?;
    }
    Ok(output)
}

/// Joins the optimized slices into one module, and writes that as IR, assembly or a relocatable object.
fn join_slices(
    session: &Session,
    plan: &Plan,
    expected: &ExpectedSymbols,
    compiled: &[Compiled],
    what: &str,
) -> Result<Output> {
    let target = &plan.link.target;
    let compile_error = |cause| Error::compile(what, cause);
    let context = Context::default();
    let machine = Machine::new(&plan.settings.machine).map_err(compile_error)?;

    let slices: Vec<&[u8]> = compiled.iter().flat_map(|slice| slice.objects()).map(|object| &object.code[..]).collect();
    let mut module = bind::join(&context, &machine, &slices).map_err(compile_error)?;
    check::joined_module(plan, expected, &module)?;

    let codegen = target.family().codegen;
    let code = match plan.link.options.emit {
        Emit::Ll => module.to_text(),
        Emit::Bc => module.to_bitcode(),
        Emit::Obj => {
            let Generated { code, usage, .. } =
                codegen.generate_object(&machine, &mut module, None).map_err(compile_error)?;
            let object = Object { code: code.into(), resource_usage: usage, ..Object::default() };
            link_objects::prepare(target, &[object], false).map_err(|cause| Error::compile(what, cause))?.concat()
        }
        _ => codegen.generate(&machine, &mut module, FileType::Assembly).map_err(compile_error)?,
    };

    for warning in context.take_warnings() {
        session.warn(&warning);
    }
    assemble_if_needed(session, plan, code, what)
}

/// Returns an object with no code, for a program whose device code is all dead. Such a program still registers an
/// image.
fn empty_object(session: &Session, plan: &Plan, what: &str) -> Result<Bytes> {
    let compile_error = |cause| Error::compile(what, cause);
    let context = Context::default();
    let machine = Machine::new(&plan.settings.machine).map_err(compile_error)?;

    let mut module = bind::join(&context, &machine, &[]).map_err(compile_error)?;
    bind::set_code_object_version(&mut module, plan.program.code_object_version());

    let codegen = plan.link.target.family().codegen;
    let code = codegen.generate(&machine, &mut module, FileType::Object).map_err(compile_error)?;
    Ok(assemble_if_needed(session, plan, code, what)?.bytes)
}

/// Runs the plan's external assembler on `code`, which LLVM has written. Without an assembler, `code` is the output.
fn assemble_if_needed(session: &Session, plan: &Plan, code: Vec<u8>, what: &str) -> Result<Output> {
    let Some(assembler) = &plan.assembler else { return Ok(Output { bytes: code.into(), ..Output::default() }) };
    let assembled = assembler.assemble(&session.runner, what, &code, AssemblyScope::default())?;
    Ok(Output { bytes: assembled.object.into(), messages: assembled.messages })
}
