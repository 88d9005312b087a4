//! The device link: from the inputs of each target to its image.

mod build;
mod check;
mod compile;
mod diagnostics;
mod dry_run;
mod image;
mod link_objects;
mod naming;
mod original_names;
mod parts;
mod pass_names;
mod plan;
mod progress;
mod restrictions;
mod slice_results;
mod sycl;
mod task;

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
use crate::supervisor::crash;
use crate::target::Target;
use crate::target::cpu::HostLibraries;
use build::{Built, RetryReason};
use bytes::Bytes;
use std::collections::BTreeSet;

/// What to link for one target.
pub struct TargetLink {
    pub target: Target,
    pub options: DeviceOptions,
    /// In link order.
    pub inputs: Vec<DeviceInput>,
    /// The names that host code will look up in the image.
    pub wanted: BTreeSet<String>,
    pub host: HostLibraries,
}

impl TargetLink {
    /// The models whose runtimes are given the image.
    pub fn models(&self) -> BTreeSet<Model> {
        let linked = self.inputs.iter().filter(|input| input.need == Need::Always);
        linked.map(|input| input.model).filter(|&model| model != Model::None).collect()
    }
}

pub struct Linked<'j> {
    pub plan: Plan<'j>,
    /// One for each of the plan's slices.
    pub compiled: Vec<Compiled>,
    /// How long each took to compile, in whichever link that was.
    pub seconds: Vec<f64>,
    pub output: LinkOutput,
}

/// What the link of one target gives.
pub enum LinkOutput {
    /// The image, or what else `options.emit` asks for.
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

    /// Returns the output as one file, which a SYCL target has only if it was not split.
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

/// Resolves and slices each of `links`. Nothing is compiled yet.
pub fn plan<'j>(session: &Session, links: &'j [TargetLink]) -> Result<Vec<Plan<'j>>> {
    links.iter().try_for_each(sycl::check)?;
    let options = &session.options;
    let llvm_options: Vec<String> =
        sycl::llvm_option(links, options).into_iter().chain(options.llvm_options.clone()).collect();
    job::set_up_llvm(&options.pass_plugins, &llvm_options)?;
    let plans: Vec<Plan> = links.iter().map(|link| Plan::new(session, link, &llvm_options)).collect::<Result<_>>()?;
    pass_names::check(options, &plans)?;
    Ok(plans)
}

/// Carries out `plans`. Their slices share the session's threads.
pub fn link<'j>(session: &Session, plans: Vec<Plan<'j>>) -> Result<Vec<Linked<'j>>> {
    let built = build::build_plans(session, &plans.iter().collect::<Vec<_>>(), crash::is_one_module_retry())?;
    plans.into_iter().zip(built).map(|(plan, built)| finish(session, plan, built)).collect()
}

/// Builds `plan` again after each setback. Each retry gives up what caused its setback, so the retries end.
fn finish<'j>(session: &Session, mut plan: Plan<'j>, mut built: Result<Built, RetryReason>) -> Result<Linked<'j>> {
    let target = &plan.link.target;
    let mut cause_of_fallback = None;
    let Built { mut compiled, seconds, output } = loop {
        match built {
            Ok(built) => break built,
            Err(RetryReason::CannotRestoreNames(cause)) => {
                session.runner.explain(|| format!("offlink: {target}: compiling under the real names: {cause}"));
                plan.keep_original_names();
            }
            Err(RetryReason::Failed(fault)) => {
                if let Some(limit) = plan.tighter_register_limit(&fault) {
                    session
                        .runner
                        .explain(|| format!("offlink: {target}: limiting callees to {limit} registers: {fault}"));
                    plan.limit_callee_registers(limit);
                } else {
                    session.runner.explain(|| format!("offlink: {target}: trying one module: {fault}"));
                    cause_of_fallback = Some(fault);
                    plan.make_slices(session, SliceMode::None)?;
                }
            }
        }
        built = build::build_plans(session, &[&plan], cause_of_fallback.is_some())?.remove(0);
    };
    if let Some(fault) = cause_of_fallback {
        session.warn(&format!("{}: {fault}", crash::FALLBACK_WARNING));
    }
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
