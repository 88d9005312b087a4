//! Compiles the slices of all targets on the session's threads, and makes each target's output of them.

use super::compile::Timed;
use super::image::{self, Output};
use super::{Compiled, Plan, compile, diagnostics};
use crate::error::{Error, Result};
use crate::session::{Session, crash, trace};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::cmp::Reverse;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// A link that ends sooner shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

pub struct Built {
    /// One for each of the plan's slices.
    pub compiled: Vec<Compiled>,
    pub seconds: Vec<f64>,
    pub output: Output,
}

/// The outer error ends the link. An inner one is a plan's own, which linking it as one module may mend.
pub fn all(session: &Session, plans: &[&Plan]) -> Result<Vec<Result<Built>>> {
    let compiled = trace::step("compile slices", || compile_all(session, plans))?;
    let targets: Vec<(&Plan, Result<Built>)> = plans.iter().copied().zip(compiled).collect();
    let link = |(plan, built): &(&Plan, Result<Built>)| {
        let Ok(Built { compiled, .. }) = built else { return Ok(Ok(Output::default())) };
        let linked =
            attempt(plan, || plan.check_imports(compiled).and_then(|()| image::finish(session, plan, compiled)));
        // What compiling said may explain the error.
        linked.inspect_err(|_| diagnostics::print(session, plan, compiled))
    };
    let outputs = trace::step("link images", || session.workers.map(&targets, link))?;
    let complete = |built: Built, output: Result<Output>| Ok(Built { output: output?, ..built });
    Ok(targets.into_iter().zip(outputs).map(|((_, built), output)| complete(built?, output)).collect())
}

/// Runs a step of `plan`, and sorts its error as [`all`] does.
fn attempt<T>(plan: &Plan, step: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
    match crash::with_second_try(plan.may_fall_back(), step) {
        Err(error) if !plan.may_fall_back() || !may_come_from_slicing(plan, &error) => Err(error),
        result => Ok(result),
    }
}

fn may_come_from_slicing(plan: &Plan, error: &Error) -> bool {
    match error {
        Error::Compile { .. } => true,
        // A tool that was killed has most likely run out of memory, and one module would take more.
        Error::Tool { status, .. } => status.signal() != Some(libc::SIGKILL),
        // The only use of an undefined symbol may be in code that is dead.
        Error::Symbols(_) => plan.slices.iter().any(|slice| slice.misses_a_value),
        _ => false,
    }
}

/// The place of each plan with that of each of its slices. So no thread is left with a large one at the end.
pub fn largest_first(plans: &[&Plan]) -> Vec<(usize, usize)> {
    let mut order: Vec<(usize, usize)> =
        plans.iter().enumerate().flat_map(|(at, plan)| (0..plan.slices.len()).map(move |slice| (at, slice))).collect();
    order.sort_by_key(|&(plan, slice)| Reverse(plans[plan].slices[slice].weight));
    order
}

/// Each result still lacks its output.
fn compile_all(session: &Session, plans: &[&Plan]) -> Result<Vec<Result<Built>>> {
    let order = largest_first(plans);
    let progress = Progress::new(session, order.len());
    let has_failed: Vec<AtomicBool> = plans.iter().map(|_| AtomicBool::new(false)).collect();
    let results = session.workers.map(&order, |&(at, slice)| {
        // The error of an earlier slice takes the place of this one's result.
        if has_failed[at].load(SeqCst) {
            return Ok(Ok(Timed::default()));
        }
        let compiled = attempt(plans[at], || compile::slice(session, plans[at], slice))?;
        has_failed[at].fetch_or(compiled.is_err(), SeqCst);
        progress.advance();
        Ok(compiled)
    });
    progress.bar.finish_and_clear();

    let mut results: Vec<_> = order.into_iter().zip(results?).collect();
    results.sort_by_key(|&(place, _)| place);
    let mut results = results.into_iter().map(|(_, timed)| timed);
    let of_plan = |plan: &&Plan| {
        let own: Vec<Result<Timed>> = results.by_ref().take(plan.slices.len()).collect();
        let pairs = own.into_iter().map(|timed| timed.map(|Timed { compiled, seconds }| (compiled, seconds)));
        let (compiled, seconds) = pairs.collect::<Result<_>>()?;
        Ok(Built { compiled, seconds, output: Output::default() })
    };
    Ok(plans.iter().map(of_plan).collect())
}

struct Progress {
    bar: ProgressBar,
    start: Instant,
    /// Nothing else is printing.
    may_show: bool,
}

impl Progress {
    fn new(session: &Session, slices: usize) -> Self {
        let style = ProgressStyle::with_template("offlink: {bar:30} {pos}/{len} slices, {eta} left")
            .expect("the template is valid");
        let options = &session.options;
        Self {
            bar: ProgressBar::with_draw_target(Some(slices as u64), ProgressDrawTarget::hidden()).with_style(style),
            start: Instant::now(),
            may_show: !options.verbose && !options.keeps_messages && !options.is_experiment(),
        }
    }

    fn advance(&self) {
        if self.may_show && self.bar.is_hidden() && self.start.elapsed() > PROGRESS_DELAY {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(1);
    }
}
