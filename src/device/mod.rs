//! The device link: from the inputs of each target to its image.

mod build;
mod check;
mod compile;
mod diagnostics;
mod experiments;
mod image;
mod parts;
mod plan;
mod sycl;

pub use compile::Compiled;
pub use diagnostics::{select_remarks, write_records};
pub use plan::Plan;
pub use sycl::{Settings as SyclSettings, SyclImage};

use crate::error::{Error, Result};
use crate::inputs::DeviceInput;
use crate::options::{DeviceOptions, SliceMode};
use crate::session::{Session, crash};
use crate::target::Target;
use crate::target::cpu::HostLibraries;
use build::Built;
use bytes::Bytes;
use std::collections::BTreeSet;

/// What to link for one target.
pub struct Job {
    pub target: Target,
    pub options: DeviceOptions,
    /// In link order.
    pub inputs: Vec<DeviceInput>,
    /// The names that host code will look up in the image.
    pub wanted: BTreeSet<String>,
    pub host: HostLibraries,
}

pub struct Linked<'j> {
    pub plan: Plan<'j>,
    /// One for each of the plan's slices.
    pub compiled: Vec<Compiled>,
    /// The image, or what else `options.emit` asks for. Empty for SYCL.
    pub output: Bytes,
}

impl Linked<'_> {
    /// A SYCL target has many images, and each of them stands alone.
    pub fn sycl_images(&self) -> impl Iterator<Item = &SyclImage> {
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

/// Links all of `jobs`. Their slices share the session's threads.
pub fn link<'j>(session: &Session, jobs: &'j [Job]) -> Result<Vec<Linked<'j>>> {
    jobs.iter().try_for_each(sycl::check)?;
    let llvm_options: Vec<String> =
        sycl::llvm_option(jobs, &session.options).into_iter().chain(session.options.llvm_options.clone()).collect();
    experiments::set_up_llvm(&session.options, &llvm_options)?;
    let plans: Vec<Plan> = jobs.iter().map(|job| Plan::new(session, job, &llvm_options)).collect::<Result<_>>()?;
    experiments::check_pass_names(&session.options, &plans)?;
    let built = build::all(session, &plans.iter().collect::<Vec<_>>())?;
    let finish = |(mut plan, built): (Plan<'j>, Result<Built>)| {
        let Built { compiled, output } = built.or_else(|fault| build_as_one_module(session, &mut plan, &fault))?;
        diagnostics::print(session, &plan, &compiled);
        session.print(&output.messages);
        Ok(Linked { plan, compiled, output: output.bytes })
    };
    plans.into_iter().zip(built).map(finish).collect()
}

fn build_as_one_module(session: &Session, plan: &mut Plan, fault: &Error) -> Result<Built> {
    session.warn(&format!("{}: {fault}", crash::FALLBACK_WARNING));
    plan.cut(session, SliceMode::None)?;
    build::all(session, &[plan])?.remove(0)
}
