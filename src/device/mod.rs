//! The device link: from the inputs of each target to its image.

mod budgets;
mod build;
mod check;
mod compile;
mod diagnostics;
mod dry_run;
mod experiments;
mod image;
mod naming;
mod parts;
mod plan;
mod progress;
mod real_names;
mod restrictions;
mod sycl;
mod underway;

pub use diagnostics::{select_remarks, write_records};
pub use dry_run::print_commands;
pub use plan::Plan;

use crate::error::{Error, Result};
use crate::inputs::{DeviceInput, Need};
use crate::job::{self, Compiled};
use crate::model::{self, Model};
use crate::options::{DeviceOptions, Emit, SliceMode};
use crate::remark::Remark;
use crate::session::{Session, crash};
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
    /// The image, or what else `options.emit` asks for. Empty for SYCL.
    pub output: Bytes,
}

impl Linked<'_> {
    /// A SYCL target has many images, and each of them stands alone.
    pub fn sycl_images(&self) -> impl Iterator<Item = &model::sycl::Image> {
        self.compiled.iter().flat_map(|slice| &slice.sycl_images)
    }

    /// The output as one file, which a SYCL target has only if it was not split.
    pub fn single_output(&self) -> Result<&Bytes> {
        match self.sycl_images().collect::<Vec<_>>()[..] {
            [] => Ok(&self.output),
            [only] => Ok(&only.code),
            ref several => {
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
    experiments::check_pass_names(options, &plans)?;
    Ok(plans)
}

/// Carries out `plans`. Their slices share the session's threads.
pub fn link<'j>(session: &Session, plans: Vec<Plan<'j>>) -> Result<Vec<Linked<'j>>> {
    let built = build::all(session, &plans.iter().collect::<Vec<_>>(), crash::is_second_try())?;
    plans.into_iter().zip(built).map(|(plan, built)| finish(session, plan, built)).collect()
}

/// Builds `plan` again after each setback. Each retry gives up what caused its setback, so the retries end.
fn finish<'j>(session: &Session, mut plan: Plan<'j>, mut built: Result<Built, RetryReason>) -> Result<Linked<'j>> {
    let target = &plan.link.target;
    let mut cause_of_fallback = None;
    let Built { mut compiled, seconds, output } = loop {
        match built {
            Ok(built) => break built,
            Err(RetryReason::FixedName(cause)) => {
                session.runner.explain(|| format!("offlink: {target}: compiling under the real names: {cause}"));
                plan.may_rename = false;
            }
            Err(RetryReason::Fault(fault)) => {
                if let Some(limit) = plan.tighter_register_limit(&fault) {
                    session
                        .runner
                        .explain(|| format!("offlink: {target}: limiting callees to {limit} registers: {fault}"));
                    plan.register_limit = Some(limit);
                } else {
                    session.runner.explain(|| format!("offlink: {target}: trying one module: {fault}"));
                    cause_of_fallback = Some(fault);
                    plan.cut(session, SliceMode::None)?;
                }
            }
        }
        built = build::all(session, &[&plan], cause_of_fallback.is_some())?.remove(0);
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
    Ok(Linked { plan, compiled, seconds, output: output.bytes })
}
