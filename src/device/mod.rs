//! The device link, which makes an image from the device inputs of each target.
//!
//! The link has two phases. [`plan`] resolves each target's symbols and divides its program into *slices*: groups of
//! kernels, each with a private copy of the code that they reach. [`link`] compiles the slices in parallel, links them
//! and checks the image. If a step fails in a way that other choices could avoid, [`link`] changes the plan and tries
//! again.

mod assembler_queue;
mod build;
mod check;
mod compile;
mod constant_memory;
mod device_linker;
mod diagnostics;
mod dropped_kernels;
mod dry_run;
mod image;
mod library_need;
mod link_objects;
mod module_flags;
mod naming;
mod older_code;
mod original_names;
mod overflow;
mod parts;
mod pass_names;
mod plan;
mod progress;
mod restrictions;
mod setup;
mod shard_results;
mod slice_results;
mod supply;
mod sycl;
mod task;
mod undefined;

pub use diagnostics::{select_remarks, write_records};
pub use dry_run::print_commands;
pub use plan::{Plan, PlanKind};

use crate::error::{Error, Result};
use crate::inputs::{DeviceInput, Need};
use crate::job::{self, Compiled};
use crate::model::{self, Model};
use crate::options::{DeviceOptions, Emit, SliceMode};
use crate::remark::Remark;
use crate::session::Session;
use crate::slice::HostUses;
use crate::supervisor::crash;
use crate::target::Target;
use crate::target::cpu::HostLibraries;
use build::{Built, RetryReason};
use bytes::Bytes;
use plan::SliceIndex;
use std::collections::BTreeSet;

/// The inputs and options of the device link for one target.
pub struct TargetLink {
    pub target: Target,
    pub options: DeviceOptions,
    /// The inputs, in link order.
    pub inputs: Vec<DeviceInput>,
    /// The code that the link's files have for other targets, in which an error looks for an undefined symbol.
    pub inputs_for_other_targets: Vec<DeviceInput>,
    /// The targets of all the images of the program. It is empty if the link makes only this one.
    pub all_targets: Vec<Target>,
    /// The names that host code will look up in the image, and the kernels that it cannot launch.
    pub wanted: HostUses,
    /// The linker and the libraries for an image that runs on the CPU.
    pub host: HostLibraries,
}

impl TargetLink {
    /// Returns the programming models, such as HIP or OpenMP, whose runtimes are given the image. Lazy inputs, such as
    /// libraries and archive members that only device code needs, do not count.
    pub fn models(&self) -> BTreeSet<Model> {
        let linked = self.inputs.iter().filter(|input| input.need == Need::Always);
        linked.map(|input| input.model).filter(|&model| model != Model::None).collect()
    }
}

/// The finished link of one target.
pub struct Linked<'link> {
    pub plan: Plan<'link>,
    /// The code of each of the plan's slices.
    pub compiled: Vec<Compiled>,
    /// How long each slice took to compile. For a cached slice, this is the time in the link that compiled it.
    pub seconds: Vec<f64>,
    pub output: LinkOutput,
}

/// What the link of one target gives.
pub enum LinkOutput {
    /// The image, or the other kind of file that `options.emit` asks for, such as bitcode or PTX.
    File(Bytes),
    /// The images of a SYCL target, each of which stands alone, and the settings that they were made with.
    SyclImages { settings: model::sycl::Settings, images: Vec<model::sycl::Image> },
}

impl Linked<'_> {
    /// Returns the file that was linked from the slices. It is empty for SYCL, whose images are not linked.
    pub fn image(&self) -> &[u8] {
        match &self.output {
            LinkOutput::File(bytes) => bytes,
            LinkOutput::SyclImages { .. } => &[],
        }
    }

    /// Returns the images of a SYCL target, and none for any other.
    pub fn sycl_images(&self) -> &[model::sycl::Image] {
        match &self.output {
            LinkOutput::File(_) => &[],
            LinkOutput::SyclImages { images, .. } => images,
        }
    }

    /// Returns the output as one file. Fails if the target is SYCL's and was split into several images.
    pub fn single_output(&self) -> Result<&[u8]> {
        match self.sycl_images() {
            [] => Ok(self.image()),
            [only] => Ok(&only.code),
            several => {
                Err(Error::Usage(format!("the link gives {} SYCL images, which need --emit sycl-table", several.len())))
            }
        }
    }
}

/// Sets LLVM up, and then resolves and slices each of `links`. No slice is compiled yet.
pub fn plan<'link>(session: &Session, links: &'link [TargetLink]) -> Result<Vec<Plan<'link>>> {
    for link in links {
        sycl::check_inputs(link)?;
    }

    let options = &session.options;
    let mut llvm_options = options.llvm_options.clone();
    if let Some(option) = sycl::spirv_extension_option(links, options) {
        llvm_options.insert(0, option);
    }
    job::set_up_llvm(&options.pass_plugins, &llvm_options)?;

    let mut plans = Vec::new();
    for link in links {
        plans.push(setup::plan_target(session, link, &llvm_options)?);
    }
    pass_names::check(options, &plans)?;
    Ok(plans)
}

/// Compiles and links each of `plans`. The slices of all plans share the session's threads.
pub fn link<'link>(session: &Session, plans: Vec<Plan<'link>>) -> Result<Vec<Linked<'link>>> {
    let borrowed: Vec<&Plan> = plans.iter().collect();
    let attempts = build::build_plans(session, &borrowed, crash::is_one_module_retry())?;

    let mut linked = Vec::new();
    for (mut plan, attempt) in plans.into_iter().zip(attempts) {
        let built = retry_until_built(session, &mut plan, attempt)?;
        linked.push(finish_target(session, plan, built)?);
    }
    Ok(linked)
}

/// Returns the result of `attempt` if that succeeded. Otherwise changes `plan` and builds it again, until a build
/// succeeds or fails with an error that no retry can fix.
///
/// Each retry turns off the feature that failed, lowers a limit, or edits the inputs in one of a few ways, so the
/// retries end.
fn retry_until_built(session: &Session, plan: &mut Plan, mut attempt: Result<Built, RetryReason>) -> Result<Built> {
    let target = &plan.link.target;
    let runner = &session.runner;
    let mut cause_of_fallback = None;
    let mut is_seeking_culprit = false;

    let built = loop {
        match attempt {
            Ok(built) => break built,
            Err(RetryReason::CannotRestoreNames(cause)) => {
                // The slices were compiled under *canonical names*, which lack the inodes, line numbers and hashes that
                // would spoil the cache.
                runner.explain(|| format!("offlink: {target}: compiling under the original names: {cause}"));
                plan.keep_original_names();
            }
            Err(RetryReason::Failed(error, slice)) => {
                let suspects = older_code::suspects(plan, slice, &error);
                if build::library_may_fix(plan, &error) {
                    cause_of_fallback = None;
                    supply::link_library(session, plan)?;
                } else if let Some(overflow) = constant_memory::curable_overflow(plan, &error) {
                    cause_of_fallback = None;
                    constant_memory::make_room(session, plan, &overflow)?;
                } else if let Some(limit) = plan.tighter_register_limit(&error) {
                    runner.explain(|| format!("offlink: {target}: limiting callees to {limit} registers: {error}"));
                    plan.limit_callee_registers(limit);
                } else if !build::one_module_may_fix(plan, &error) || (is_seeking_culprit && !suspects.is_empty()) {
                    cause_of_fallback = None;
                    // The failed slice may hold the kernels of several files, of which only one is at fault.
                    if suspects.len() > 1 && slice.is_some() && !is_seeking_culprit && plan.may_slice_by_kernel() {
                        is_seeking_culprit = true;
                        runner.explain(|| format!("offlink: {target}: trying a slice for each kernel: {error}"));
                        plan.make_slices(SliceMode::Kernel)?;
                    } else {
                        is_seeking_culprit = false;
                        let mut inputs = plan.inputs.clone();
                        let error = build::in_terms_of_program(plan, error);
                        plan.left_out.extend(older_code::leave_out(session, plan.link, &mut inputs, &suspects, &error));
                        setup::replan(session, plan, inputs)?;
                    }
                } else {
                    runner.explain(|| format!("offlink: {target}: trying one module: {error}"));
                    cause_of_fallback = Some(error);
                    plan.make_slices(SliceMode::None)?;
                    diagnostics::explain_plan(session, plan);
                }
            }
        }
        attempt = build::build_plans(session, &[plan], cause_of_fallback.is_some())?.remove(0);
    };

    if let Some(error) = cause_of_fallback {
        session.warn(&format!("{}: {error}", crash::FALLBACK_WARNING));
    }
    Ok(built)
}

/// Prints the warnings and remarks of a plan that has been built, and gathers its results.
fn finish_target<'link>(session: &Session, plan: Plan<'link>, built: Built) -> Result<Linked<'link>> {
    let Built { mut compiled, seconds, output } = built;
    let target = &plan.link.target;

    // The backend's remarks on a kernel's resource usage were made before linking. The target's family, such as AMDGPU,
    // corrects them to the numbers in the finished image.
    if plan.link.options.emit == Emit::Image {
        let mut remarks: Vec<&mut Remark> = compiled.iter_mut().flat_map(|slice| &mut slice.remarks).collect();
        let updated = target.family().linking.update_remarks(target, &output.bytes, &mut remarks);
        updated.map_err(|cause| Error::compile(format!("the image for {target}"), cause))?;
    }
    diagnostics::print(session, &plan, &compiled);
    session.print(&output.messages);

    let output = match &plan.kind {
        PlanKind::LinkedImage(_) => LinkOutput::File(output.bytes),
        PlanKind::SyclImages(settings) => LinkOutput::SyclImages {
            settings: settings.clone(),
            images: compiled.iter().flat_map(Compiled::sycl_images).cloned().collect(),
        },
    };
    Ok(Linked { plan, compiled, seconds, output })
}

#[cfg(test)]
mod tests;
