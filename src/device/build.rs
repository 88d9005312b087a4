//! Compiles the slices of all targets on the session's threads, and links each target's output from them.
//!
//! A *plan* is one target's program, divided into *slices*: groups of kernels that are compiled on their own. A large
//! slice is cut into *pieces* after optimization. The compiling of one slice or piece is a *job*.
//!
//! There are two kinds of failure. An [`Error`] ends the link. A [`RetryReason`] stops only its own plan, which the
//! caller then changes and builds again.

use super::assembler_queue::AssemblerQueue;
use super::compile::{CompileContext, JobState, JobStep};
use super::image::{self, Output};
use super::library_need::{self, LibraryState};
use super::parts::{self, PartMemo};
use super::progress::Progress;
use super::slice_results::{NewJob, Phase, SliceResults};
use super::{Compiled, Plan, SliceIndex, constant_memory, diagnostics, module_flags, older_code, overflow, undefined};
use crate::cluster::{self, Distributor};
use crate::error::{Error, Result};
use crate::formats::FormatError;
use crate::session::Session;
use crate::supervisor::crash;
use crate::threads::{Follower, Step};
use crate::trace;
use index_vec::IndexVec;
use std::cmp::Reverse;
use std::os::unix::process::ExitStatusExt;
use std::sync::Mutex;

/// The results of a plan that has been compiled and linked.
pub struct Built {
    /// The code of each of the plan's slices.
    pub compiled: Vec<Compiled>,
    /// How long each slice took to compile.
    pub seconds: Vec<f64>,
    pub output: Output,
}

/// Why a plan must be changed and built again.
pub enum RetryReason {
    /// An error for which [`retry_may_fix`] holds, and the slice whose job has failed, if the error is from a job.
    Failed(Error, Option<SliceIndex>),
    /// An object was compiled under canonical names, and the original names cannot be put back into it.
    CannotRestoreNames(FormatError),
}

/// Builds each of `plans`, and returns a result for each.
///
/// `is_fallback` says that compiling in slices has failed, and the program is being compiled again as one module. One
/// module is one job, which gains nothing from another machine, so it is compiled on this one.
pub fn build_plans(session: &Session, plans: &[&Plan], is_fallback: bool) -> Result<Vec<Result<Built, RetryReason>>> {
    let mut results = trace::step("compile slices", || {
        if is_fallback {
            return compile_plans(session, None, plans);
        }
        let assembler = plans.iter().find_map(|plan| Some(plan.assembler.as_ref()?.tool.program()));
        cluster::with_distributor(session, assembler, |distributor| compile_plans(session, distributor, plans))
    })?;

    let indices: Vec<usize> = (0..plans.len()).collect();
    let outputs = trace::step("link images", || {
        session.workers.map(&indices, |&index| match &results[index] {
            Ok(built) => link_output(session, plans[index], &built.compiled),
            Err(_) => Ok(Ok(Output::default())),
        })
    })?;

    for (result, output) in results.iter_mut().zip(outputs) {
        let Ok(built) = result else { continue };
        match output {
            Ok(output) => built.output = output,
            Err(reason) => *result = Err(reason),
        }
    }
    Ok(results)
}

/// Links the compiled slices of `plan` into its output. The outer error ends the link, and the inner one asks for a
/// retry.
fn link_output(session: &Session, plan: &Plan, compiled: &[Compiled]) -> Result<Result<Output, RetryReason>> {
    let linked = crash::with_one_module_retry(plan.may_fall_back(), || {
        undefined::check_imports(plan, compiled)?;
        image::make_output(session, plan, compiled)
    });
    match linked {
        Ok(output) => Ok(Ok(output)),
        Err(error) if retry_may_fix(plan, None, &error) => Ok(Err(RetryReason::Failed(error, None))),
        Err(error) => {
            // The warnings from compiling may explain the error.
            diagnostics::print(session, plan, compiled);
            Err(in_terms_of_program(plan, error))
        }
    }
}

/// Replaces an `error` of LLVM or a tool with one that names the user's files and variables, where offlink knows how.
pub fn in_terms_of_program(plan: &Plan, error: Error) -> Error {
    module_flags::explain(plan, overflow::explain(plan, error))
}

/// Returns whether `error` may be gone once `plan` has the device library.
pub fn library_may_fix(plan: &Plan, error: &Error) -> bool {
    matches!(error, Error::Symbols(_)) && matches!(plan.library, LibraryState::Untried { .. })
}

/// Returns whether `plan` is worth building again after `error`: with the device library, with fewer tables in constant
/// memory, with a lower register limit, as one module, or without the code for older GPUs. `slice` is the one whose
/// job has failed, if the error is from a job.
pub fn retry_may_fix(plan: &Plan, slice: Option<SliceIndex>, error: &Error) -> bool {
    library_may_fix(plan, error)
        || constant_memory::curable_overflow(plan, error).is_some()
        || plan.tighter_register_limit(error).is_some()
        || one_module_may_fix(plan, error)
        || !older_code::suspects(plan, slice, error).is_empty()
}

pub fn one_module_may_fix(plan: &Plan, error: &Error) -> bool {
    plan.may_fall_back() && may_come_from_slicing(plan, error)
}

/// Returns whether `error` might not occur if the program were one module.
fn may_come_from_slicing(plan: &Plan, error: &Error) -> bool {
    match error {
        Error::Compile { .. } => true,
        // A tool that was killed has most likely run out of memory, and one module would take more.
        Error::Tool { status, .. } => status.signal() != Some(signal_hook::consts::SIGKILL),
        // The only use of an undefined symbol may be in a branch on a variable that another slice defines. In one
        // module the optimizer might know the variable's value, and delete that branch.
        Error::Symbols(_) => plan.slices.iter().any(|slice| slice.imports_unknown_value),
        _ => false,
    }
}

/// The index of a plan, and the index of one of its slices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PlannedSlice {
    pub plan: usize,
    pub slice: SliceIndex,
}

/// Returns the slices of all plans in the order in which they start. The largest come first, so that no thread is left
/// with a large slice at the end. Before them come those that may show that all must start again with the device
/// library.
pub fn largest_first(plans: &[&Plan]) -> Vec<PlannedSlice> {
    let mut order = Vec::new();
    for (plan_index, plan) in plans.iter().enumerate() {
        order.extend(plan.slices.indices().map(|slice| PlannedSlice { plan: plan_index, slice }));
    }
    order.sort_by_cached_key(|planned| {
        let plan = plans[planned.plan];
        Reverse((library_need::may_be_needed_by(plan, planned.slice), plan.slices[planned.slice].weight))
    });
    order
}

/// Identifies one of the jobs of a slice. IDs are ordered as one thread would start the jobs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct JobId {
    /// The position of the slice in [`largest_first`].
    start_position: usize,
    planned: PlannedSlice,
    phase: Phase,
}

/// A job as the scheduler holds it between steps.
struct QueuedJob {
    id: JobId,
    state: JobState,
    /// The job's hold on each of its parts, which ends with the job.
    part_memos: Vec<PartMemo>,
}

/// Compiles the slices of all plans, and returns a result for each plan. [`Built::output`] is left empty.
///
/// `distributor` sends jobs to other machines, if the link uses any.
fn compile_plans(
    session: &Session,
    distributor: Option<&Distributor>,
    plans: &[&Plan],
) -> Result<Vec<Result<Built, RetryReason>>> {
    let mut memos: Vec<_> = plans.iter().map(|plan| parts::memos_for_slices(plan)).collect();
    let results: Vec<PlanResults> = plans.iter().map(|plan| PlanResults::new(session, plan)).collect();
    let mut jobs = Vec::new();
    for (start_position, planned) in largest_first(plans).into_iter().enumerate() {
        let id = JobId { start_position, planned, phase: results[planned.plan].slices[planned.slice].first_phase() };
        let part_memos = std::mem::take(&mut memos[planned.plan][planned.slice]);
        jobs.push(QueuedJob { id, state: JobState::NotStarted, part_memos });
    }
    let progress = Progress::new(session, jobs.len());

    session.workers.run(jobs, |QueuedJob { id, state, part_memos }, task| {
        let plan_results = &results[id.planned.plan];
        let assembler_queue = plan_results.assembler_queue.as_ref();
        let context = CompileContext { session, distributor, task, assembler_queue, part_memos: &part_memos };
        match plan_results.advance_job(context, id, state)? {
            JobStep::Paused(pause, state) => Ok(Step::Paused(pause, QueuedJob { id, state, part_memos })),
            JobStep::Finished { result: new_jobs, remote_time } => {
                progress.finish_job(new_jobs.len(), remote_time.is_some());
                Ok(Step::Finished { followers: followers(id, new_jobs), remote_time: remote_time.unwrap_or_default() })
            }
        }
    })?;
    drop(progress);

    Ok(results.into_iter().map(PlanResults::finish).collect())
}

/// Returns the scheduler's tasks for the `new_jobs` that the job `finished` has found its slice to need.
fn followers(finished: JobId, new_jobs: Vec<NewJob>) -> Vec<Follower<QueuedJob>> {
    let mut followers = Vec::new();
    for NewJob { phase, dependencies, part_memo } in new_jobs {
        let task =
            QueuedJob { id: JobId { phase, ..finished }, state: JobState::NotStarted, part_memos: vec![part_memo] };
        followers.push(Follower { task, dependencies });
    }
    followers
}

/// The results of one plan's jobs so far.
struct PlanResults<'p> {
    plan: &'p Plan<'p>,
    slices: IndexVec<SliceIndex, SliceResults<'p>>,
    assembler_queue: Option<AssemblerQueue<'p>>,
    /// The failed job with the lowest ID, among the jobs whose errors a retry may fix.
    first_failure: Mutex<Option<FailedJob>>,
}

struct FailedJob {
    id: JobId,
    error: Error,
}

impl<'p> PlanResults<'p> {
    fn new(session: &Session, plan: &'p Plan<'p>) -> Self {
        let slices = plan.slices.indices().map(|index| SliceResults::new(plan, index)).collect();
        Self { plan, slices, assembler_queue: AssemblerQueue::new(session, plan), first_failure: Mutex::default() }
    }

    /// Runs one step of a job. An error that a retry may fix is recorded, and the job then counts as finished.
    fn advance_job(&self, context: CompileContext, id: JobId, state: JobState) -> Result<JobStep<Vec<NewJob>>> {
        // A failure skips only the jobs with higher IDs. Those with lower IDs still run, so the error that is reported
        // does not depend on which thread was quickest.
        if self.has_failure_before(id) {
            return Ok(JobStep::finished(Vec::new()));
        }

        let slice = &self.slices[id.planned.slice];
        let step = crash::with_one_module_retry(self.plan.may_fall_back(), || slice.advance(context, id.phase, state));
        match step {
            Err(error) if retry_may_fix(self.plan, Some(id.planned.slice), &error) => {
                self.record_failure(FailedJob { id, error });
                Ok(JobStep::finished(Vec::new()))
            }
            step => step.map_err(|error| in_terms_of_program(self.plan, error)),
        }
    }

    fn has_failure_before(&self, id: JobId) -> bool {
        self.first_failure.lock().expect("no holder panics").as_ref().is_some_and(|failed| failed.id < id)
    }

    fn record_failure(&self, failed: FailedJob) {
        let mut first_failure = self.first_failure.lock().expect("no holder panics");
        if first_failure.as_ref().is_none_or(|first| failed.id < first.id) {
            *first_failure = Some(failed);
        }
    }

    /// Collects the compiled slices, once all jobs have finished.
    fn finish(self) -> Result<Built, RetryReason> {
        if let Some(failed) = self.first_failure.into_inner().expect("no holder panics") {
            return Err(RetryReason::Failed(failed.error, Some(failed.id.planned.slice)));
        }

        let mut built = Built { compiled: Vec::new(), seconds: Vec::new(), output: Output::default() };
        for slice in self.slices {
            let result = slice.finish().map_err(RetryReason::CannotRestoreNames)?;
            built.compiled.push(result.compiled);
            built.seconds.push(result.seconds);
        }
        Ok(built)
    }
}
