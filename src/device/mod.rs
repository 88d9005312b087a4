//! The device link: from the inputs of each target to its image.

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
use crate::options::DeviceOptions;
use crate::session::Session;
use crate::target::Target;
use crate::target::cpu::HostLibraries;
use bytes::Bytes;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// A link that ends sooner shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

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
    let compiled = session.trace.step("compile slices", || compile_all(session, &plans))?;
    let targets: Vec<_> = plans.into_iter().zip(compiled).collect();
    for (plan, compiled) in &targets {
        diagnostics::print(session, plan, compiled);
        plan.check_imports(compiled)?;
    }
    let outputs = session.trace.step("link images", || {
        session.workers.map(&targets, |(plan, compiled)| image::finish(session, plan, compiled))
    })?;
    let linked = targets.into_iter().zip(outputs).map(|((plan, compiled), output)| {
        session.print(&output.messages);
        Linked { plan, compiled, output: output.bytes }
    });
    Ok(linked.collect())
}

fn compile_all(session: &Session, plans: &[Plan]) -> Result<Vec<Vec<Compiled>>> {
    let mut order: Vec<(usize, usize)> =
        plans.iter().enumerate().flat_map(|(at, plan)| (0..plan.slices.len()).map(move |slice| (at, slice))).collect();
    // The largest go first, so that no thread is left with one at the end.
    order.sort_by_key(|&(plan, slice)| Reverse(plans[plan].slices[slice].weight));

    let style = ProgressStyle::with_template("offlink: {bar:30} {pos}/{len} slices, {eta} left")
        .expect("the template is valid");
    let progress =
        ProgressBar::with_draw_target(Some(order.len() as u64), ProgressDrawTarget::hidden()).with_style(style);
    let start = Instant::now();
    let results = session.workers.map(&order, |&(plan, slice)| {
        let compiled = compile::slice(session, &plans[plan], slice);
        if progress.is_hidden()
            && start.elapsed() > PROGRESS_DELAY
            && !session.options.verbose
            && !session.options.keeps_messages
            && !session.options.is_experiment()
        {
            progress.set_draw_target(ProgressDrawTarget::stderr());
        }
        progress.inc(1);
        compiled
    });
    progress.finish_and_clear();

    let mut results: Vec<_> = order.into_iter().zip(results?).collect();
    results.sort_by_key(|&(place, _)| place);
    let mut results = results.into_iter().map(|(_, compiled)| compiled);
    Ok(plans.iter().map(|plan| results.by_ref().take(plan.slices.len()).collect()).collect())
}
