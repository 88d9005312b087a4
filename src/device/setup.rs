//! Gathers what is needed to plan one target's link: its assembler, its resolved program and its compiler settings.
//!
//! These steps need the session, since they read inputs and run tools. The decisions that follow are in [`Plan`].
//!
//! A resolved program is a list of *units*, each of which is the device code of one input. A unit is *native* if it is
//! already machine code. The target's *family*, such as NVPTX or AMDGPU, provides the backend.

use super::library_need::{self, LibraryState};
use super::{Plan, TargetLink, diagnostics, older_code, supply};
use crate::error::{Error, Result};
use crate::inputs::{DeviceInput, Need};
use crate::job::Settings;
use crate::llvm::{self, MachineSpec};
use crate::options::Emit;
use crate::remark::RemarkFilters;
use crate::resolve::{self, Program};
use crate::session::Session;
use crate::target::{Assembler, AssemblerSettings, AssemblyScope};
use crate::trace;
use std::collections::BTreeSet;

/// Resolves the symbols of `link`, and plans how to compile the program. LLVM has been given `llvm_options`.
pub fn plan_target<'link>(session: &Session, link: &'link TargetLink, llvm_options: &[String]) -> Result<Plan<'link>> {
    let TargetLink { target, options, .. } = link;
    check_target(link)?;

    let makes_objects = matches!(options.emit, Emit::Obj | Emit::Image);
    let assembler = if makes_objects { Assembler::find(session, target, options)? } else { None };
    let mut inputs = Vec::new();
    for input in &link.inputs {
        inputs.push(assemble_if_text(session, assembler.as_ref(), input)?);
    }
    let mut left_out = older_code::LeftOut::new();
    let program = loop {
        let error = match resolve_program(session, link, &inputs) {
            Ok(program) => break program,
            Err(error) => error,
        };
        let suspects = older_code::suspects_in_resolution(link, &inputs, &error);
        if suspects.is_empty() {
            return Err(error);
        }
        left_out.extend(older_code::leave_out(session, link, &mut inputs, &suspects, &error));
    };
    let assembler_settings = assembler.as_ref().map(|assembler| &assembler.settings);
    let settings = compiler_settings(link, &program, assembler_settings, llvm_options);

    let mut plan = Plan::new(link, program, settings, assembler)?;
    plan.inputs = inputs;
    plan.left_out = left_out;
    plan.library = LibraryState::before_linking(&plan);
    if library_need::is_needed_for_right_results(&plan) {
        supply::link_library(session, &mut plan)?;
    } else {
        diagnostics::explain_plan(session, &plan);
        save_inputs(&plan)?;
    }
    Ok(plan)
}

/// Replaces `plan` with one for `inputs`, which are the plan's own with some edits.
pub fn replan(session: &Session, plan: &mut Plan, inputs: Vec<DeviceInput>) -> Result<()> {
    let program = resolve::resolve_without_warnings(session, &plan.link.target, &inputs, &plan.link.options.symbols)?;
    let Settings { assembler, llvm_options, .. } = &plan.settings;
    let settings = compiler_settings(plan.link, &program, assembler.as_ref(), llvm_options);
    let mut new_plan = Plan::new(plan.link, program, settings, plan.assembler.take())?;
    new_plan.inputs = inputs;
    new_plan.left_out = std::mem::take(&mut plan.left_out);
    new_plan.library = plan.library.clone();
    new_plan.moved_tables = plan.moved_tables;
    *plan = new_plan;
    diagnostics::explain_plan(session, plan);
    save_inputs(plan)
}

/// Fails if nothing can be compiled for the target. The error names the input that asked for the target, if one did.
fn check_target(link: &TargetLink) -> Result<()> {
    let Err(cause) = link.target.check() else { return Ok(()) };
    for input in &link.inputs {
        if input.need == Need::Always && input.target.processor() == link.target.processor() {
            return Err(Error::input(&input.name, cause));
        }
    }
    Err(Error::usage(cause))
}

/// Resolves the symbols of `link`, and prints where each symbol in `options.why` comes from.
fn resolve_program(session: &Session, link: &TargetLink, inputs: &[DeviceInput]) -> Result<Program> {
    let TargetLink { target, options, .. } = link;
    let program = trace::step("resolve", || resolve::resolve(session, target, inputs, &options.symbols))?;
    for symbol in &options.why {
        session.print(&program.explain(symbol));
    }

    if options.emit != Emit::Image
        && let Some(native) = program.units.iter().find(|unit| unit.native)
    {
        let cause = format!(
            "its code for {target} is already compiled, so it can only go into an image: compile it with -foffload-lto"
        );
        return Err(Error::input(&native.input.name, cause));
    }
    Ok(program)
}

/// Returns `input`, assembled into an object if it is assembly text such as PTX. A dry run assembles nothing.
fn assemble_if_text(session: &Session, assembler: Option<&Assembler>, input: &DeviceInput) -> Result<DeviceInput> {
    let Some(assembler) = assembler else { return Ok(input.clone()) };
    if !input.is_assembly() || session.options.dry_run {
        return Ok(input.clone());
    }

    let assembled = assembler.assemble(&session.runner, &input.name, &input.image, AssemblyScope::default())?;
    session.print(&assembled.messages);
    Ok(DeviceInput { image: assembled.object.into(), ..input.clone() })
}

/// Returns the settings with which all of the target's code is compiled. They are part of each cache key.
pub fn compiler_settings(
    link: &TargetLink,
    program: &Program,
    assembler: Option<&AssemblerSettings>,
    llvm_options: &[String],
) -> Settings {
    let options = &link.options;
    Settings {
        machine: machine_spec(link, program, assembler),
        pipeline: options.passes.clone().unwrap_or_else(|| default_pipeline(link)),
        // The remarks for reports are always collected, so that asking for a report does not miss the cache.
        remarks: RemarkFilters::for_reports().or(&options.remarks).or(&options.record.filters()),
        llvm_options: llvm_options.to_vec(),
        plugins: llvm::loaded_plugins(),
        stop_at_bitcode: options.emit != Emit::Image,
        assembler: assembler.cloned(),
    }
}

/// Returns the optimization pipeline for a user who gives none, in the syntax of `opt -passes`.
fn default_pipeline(link: &TargetLink) -> String {
    // A portable target's code is SPIR-V, which the runtime optimizes when it compiles that code for a GPU.
    if link.target.is_portable() {
        return String::new();
    }
    match link.options.level() {
        0 => llvm::workarounds::O0_PIPELINE.to_owned(),
        level => format!("lto<O{level}>"),
    }
}

/// Describes LLVM's target machine for `link`. Its features come from the inputs, the options and the assembler.
fn machine_spec(link: &TargetLink, program: &Program, assembler: Option<&AssemblerSettings>) -> MachineSpec {
    let TargetLink { target, options, .. } = link;

    // SPIR-V for HIP's runtime names GPUs and features that LLVM's SPIR-V backend does not know.
    if target.is_for_any_gpu() {
        return MachineSpec { triple: target.triple.clone(), ..MachineSpec::default() };
    }

    let declared: BTreeSet<&str> = program.units.iter().flat_map(|unit| unit.input.features.split(',')).collect();
    let declared = declared.into_iter().filter(|feature| !feature.is_empty()).map(str::to_owned).collect();
    let codegen = target.family().codegen;
    let features = codegen.features(target, declared, &options.features, assembler);

    MachineSpec {
        triple: codegen.backend_triple(target, options),
        processor: target.processor().to_owned(),
        features: features.join(","),
        opt_level: options.level(),
    }
}

/// Writes each linked input to a file if `--save-temps` was given.
fn save_inputs(plan: &Plan) -> Result<()> {
    for (number, unit) in plan.program.units.iter().enumerate() {
        let extension = if unit.native { "o" } else { "bc" };
        plan.save_temp(&format!("input{number}.{extension}"), &unit.input.image)?;
    }
    Ok(())
}
