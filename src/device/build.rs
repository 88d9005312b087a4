//! Compiles the slices of all targets on the session's threads, and makes each target's output of them.

use super::compile::{CompileContext, Timed};
use super::image::{self, Output};
use super::progress::Progress;
use super::underway::{JobEnd, SliceResults};
use super::{Compiled, Plan, diagnostics};
use crate::cluster;
use crate::error::{Error, Result};
use crate::formats::FormatError;
use crate::session::{Ended, Follower, Session, crash, trace};
use std::cmp::Reverse;
use std::os::unix::process::ExitStatusExt;
use std::sync::Mutex;
use std::task::{Context, Poll};

pub struct Built {
    /// One for each of the plan's slices.
    pub compiled: Vec<Compiled>,
    pub seconds: Vec<f64>,
    pub output: Output,
}

/// Why one plan must be carried out in another way.
pub enum RetryReason {
    /// Linking it as one module, or with a limit on the registers of callees, may mend this.
    Fault(Error),
    /// The real names cannot be put into one of its objects.
    FixedName(FormatError),
}

/// The outer error ends the link. One module that is the fallback for slices gains nothing from another machine.
pub fn all(session: &Session, plans: &[&Plan], is_fallback: bool) -> Result<Vec<Result<Built, RetryReason>>> {
    let assembler = plans.iter().find_map(|plan| Some(plan.assembler.as_ref()?.tool.program()));
    let compiled = trace::step("compile slices", || {
        let compile =
            |distributor: Option<&cluster::Distributor>| compile_all(CompileContext { session, distributor }, plans);
        if is_fallback { compile(None) } else { cluster::with_distributor(session, assembler, compile) }
    })?;
    let targets: Vec<(&Plan, Result<Built, RetryReason>)> = plans.iter().copied().zip(compiled).collect();
    let link = |(plan, built): &(&Plan, Result<Built, RetryReason>)| {
        let Ok(Built { compiled, .. }) = built else { return Ok(Ok(Output::default())) };
        let linked =
            attempt(plan, || plan.check_imports(compiled).and_then(|()| image::finish(session, plan, compiled)));
        // What compiling said may explain the error.
        linked.inspect_err(|_| diagnostics::print(session, plan, compiled))
    };
    let outputs = trace::step("link images", || session.workers.map(&targets, link))?;
    let complete =
        |built: Built, output: Result<Output>| Ok(Built { output: output.map_err(RetryReason::Fault)?, ..built });
    Ok(targets.into_iter().zip(outputs).map(|((_, built), output)| complete(built?, output)).collect())
}

/// Runs a step of `plan`. The outer error ends the link, and the inner one is a [`RetryReason::Fault`].
fn attempt<T>(plan: &Plan, step: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
    sort_error(plan, crash::with_second_try(plan.may_fall_back(), step))
}

fn sort_error<T>(plan: &Plan, result: Result<T>) -> Result<Result<T>> {
    let has_remedy = |error: &Error| {
        plan.tighter_register_limit(error).is_some() || plan.may_fall_back() && may_come_from_slicing(plan, error)
    };
    match result {
        Err(error) if !has_remedy(&error) => Err(error),
        result => Ok(result),
    }
}

fn may_come_from_slicing(plan: &Plan, error: &Error) -> bool {
    match error {
        Error::Compile { .. } => true,
        // A tool that was killed has most likely run out of memory, and one module would take more.
        Error::Tool { status, .. } => status.signal() != Some(libc::SIGKILL),
        // The only use of an undefined symbol may be in code that is dead.
        Error::Symbols(_) => plan.slices.iter().any(|slice| slice.imports_unknown_value),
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

/// A slice, or a piece of it, by their places.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Work {
    /// The place of its slice in the order in which they start.
    rank: usize,
    plan: usize,
    slice: usize,
    piece: Option<usize>,
}

/// Each result still lacks its output.
fn compile_all(means: CompileContext, plans: &[&Plan]) -> Result<Vec<Result<Built, RetryReason>>> {
    let order: Vec<Work> = largest_first(plans)
        .into_iter()
        .enumerate()
        .map(|(rank, (plan, slice))| Work { rank, plan, slice, piece: None })
        .collect();
    let progress = Progress::new(means.session, order.len());
    let underway: Vec<Vec<SliceResults>> =
        plans.iter().map(|plan| (0..plan.slices.len()).map(|slice| SliceResults::new(plan, slice)).collect()).collect();
    let faults: Vec<Mutex<Option<(Work, Error)>>> = plans.iter().map(|_| Mutex::default()).collect();
    let run = async |work: Work| {
        let (plan, slice) = (plans[work.plan], &underway[work.plan][work.slice]);
        let fault = || faults[work.plan].lock().expect("no holder panics");
        let mut job = std::pin::pin!(async {
            match work.piece {
                None => slice.compile(means).await,
                Some(piece) => slice.compile_piece(means, piece).await,
            }
        });
        // Each turn may be on another thread.
        let turn = |context: &mut Context| {
            // An earlier job still runs, so that which fault is told does not depend on who was quickest.
            let is_in_vain = fault().as_ref().is_some_and(|&(failed, _)| failed < work);
            if is_in_vain {
                return Poll::Ready(Ok(JobEnd::default()));
            }
            crash::with_second_try(plan.may_fall_back(), || job.as_mut().poll(context))
        };
        let JobEnd { pieces, elsewhere } =
            sort_error(plan, std::future::poll_fn(turn).await)?.unwrap_or_else(|error| {
                let mut fault = fault();
                *fault = fault.take().into_iter().chain([(work, error)]).min_by_key(|&(work, _)| work);
                JobEnd::default()
            });
        progress.advance(pieces.len(), elsewhere.is_some());
        let follower = |(piece, after)| Follower { task: Work { piece: Some(piece), ..work }, after };
        let followers = pieces.into_iter().enumerate().map(follower).collect();
        Ok(Ended { followers, elsewhere: elsewhere.unwrap_or_default() })
    };
    let outcome = means.session.workers.run(order, run);
    drop(progress);
    outcome?;

    let of_plan = |(slices, fault): (Vec<SliceResults>, Mutex<Option<(Work, Error)>>)| {
        fault.into_inner().expect("no holder panics").map_or(Ok(()), |(_, error)| Err(RetryReason::Fault(error)))?;
        let timed =
            slices.into_iter().map(|slice| slice.finish().map(|Timed { compiled, seconds }| (compiled, seconds)));
        let (compiled, seconds) = timed.collect::<Result<_, _>>().map_err(RetryReason::FixedName)?;
        Ok(Built { compiled, seconds, output: Output::default() })
    };
    Ok(underway.into_iter().zip(faults).map(of_plan).collect())
}
