//! Runs the jobs of one slice, and gathers their results from the threads that run them.
//!
//! A *slice* is a few kernels with all that they reach, and a *job* is one cached run of the compiler. The slice's own
//! job optimizes it, and either generates its code or cuts it into *pieces*, which are groups of functions or
//! variables. Each piece is then a job of its own. A large slice may instead be optimized by the [jobs of its
//! shards](ShardResults), after which its own job only cuts it.

use super::compile::{CompileContext, JobRequest, JobResult, JobState, JobStep, PieceInput};
use super::naming::Naming;
use super::original_names::OriginalNames;
use super::parts::{Part, PartMemo};
use super::shard_results::ShardResults;
use super::{Plan, SliceIndex, undefined};
use crate::bitcode::pieces::{Piece, Reach};
use crate::error::Result;
use crate::formats;
use crate::job::{Cut, PieceTask, Task};
use crate::llvm::{CalleeUsage, PieceInterface};
use crate::session::Session;
use crate::slice::ShardIndex;
use crate::trace::{self, RENAMING};
use blake3::Hash;
use std::cmp::Reverse;
use std::sync::OnceLock;

pub struct SliceResults<'p> {
    plan: &'p Plan<'p>,
    slice_index: SliceIndex,
    naming: OnceLock<Naming>,
    /// Set only if the slice is to be optimized as shards.
    shards: Option<ShardResults<'p>>,
    /// The result of the slice's own job.
    slice_result: OnceLock<JobResult>,
    /// Set only if that job has cut the slice.
    pieces: OnceLock<PieceResults>,
}

/// Identifies one of the jobs of a slice. A job comes after all that it waits for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Lists the jobs of the slice's shards, and compiles nothing.
    ListShards,
    /// The shards are declared from the last to the first.
    Declare(Reverse<ShardIndex>),
    Optimize(ShardIndex),
    /// The slice's own job.
    Slice,
    Piece(usize),
}

/// A job that another one has found to be needed.
pub struct NewJob {
    pub phase: Phase,
    /// The indices of the earlier jobs of the same list that must finish first.
    pub dependencies: Vec<usize>,
    /// Holds the job's parts once they are extracted.
    pub part_memo: PartMemo,
}

struct PieceResults {
    cut: Cut,
    /// The hash of the cut's bitcode.
    digest: Hash,
    /// The result of each piece, in the order of `cut.pieces`.
    results: Vec<OnceLock<JobResult>>,
}

impl<'p> SliceResults<'p> {
    pub fn new(plan: &'p Plan, slice_index: SliceIndex) -> Self {
        let shards = ShardResults::new(plan, slice_index);
        Self {
            plan,
            slice_index,
            naming: OnceLock::new(),
            shards,
            slice_result: OnceLock::new(),
            pieces: OnceLock::new(),
        }
    }

    /// Returns the job with which the slice starts.
    pub fn first_phase(&self) -> Phase {
        if self.shards.is_some() { Phase::ListShards } else { Phase::Slice }
    }

    /// Runs one step of the job `phase`. When that finishes, returns the jobs that it has found to be needed.
    pub fn advance(&self, context: CompileContext, phase: Phase, state: JobState) -> Result<JobStep<Vec<NewJob>>> {
        let naming = self.naming();
        let shards = || self.shards.as_ref().expect("the slice has shards");
        let step = match phase {
            Phase::ListShards => {
                self.explain(context.session, &format!("is optimized as {} shards", naming.shards.len()));
                return Ok(JobStep::finished(shards().list_jobs()));
            }
            Phase::Slice => return self.advance_slice(context, state),
            Phase::Declare(Reverse(shard)) => shards().advance_declare(context, naming, shard, state)?,
            Phase::Optimize(shard) => shards().advance_optimize(context, naming, shard, state)?,
            Phase::Piece(piece) => self.advance_piece(context, piece, state)?,
        };
        Ok(step.map(|()| Vec::new()))
    }

    /// Returns the names under which the slice is compiled, and computes them on first use. They are usually *canonical
    /// names*, which lack the inodes, line numbers and hashes that unrelated edits change.
    fn naming(&self) -> &Naming {
        self.naming.get_or_init(|| trace::stage(RENAMING, || Naming::new(self.plan, self.slice_index)))
    }

    /// Runs one step of the slice's own job. When that finishes, returns the pieces that are left to compile.
    fn advance_slice(&self, context: CompileContext, state: JobState) -> Result<JobStep<Vec<NewJob>>> {
        let naming = self.naming();
        let obstacle = self.shards.as_ref().and_then(|shards| shards.find_obstacle(naming));
        let step = match &self.shards {
            Some(shards) if obstacle.is_none() => shards.advance_skeletons(context, naming, state)?,
            _ => JobRequest::for_slice(context, self.plan, self.slice_index, naming)
                .advance(state, |parts| super::task::for_slice(self.plan, self.slice_index, naming, parts))?,
        };

        self.check_result(&step)?;
        Ok(step.map(|result| {
            if let Some(obstacle) = obstacle {
                self.explain(
                    context.session,
                    &format!("is optimized as one module after all, since it has {obstacle}"),
                );
            }
            self.record_slice_result(context.session, result)
        }))
    }

    /// Fails if the job that `step` has finished has found that its code cannot link as it is.
    fn check_result(&self, step: &JobStep<JobResult>) -> Result<()> {
        match step {
            JobStep::Finished { result, .. } => undefined::check_job(self.plan, &result.compiled),
            JobStep::Paused(..) => Ok(()),
        }
    }

    /// Prints under `-v` what has become of the slice.
    fn explain(&self, session: &Session, predicate: &str) {
        session
            .runner
            .explain(|| format!("offlink: {}: slice {} {predicate}", self.plan.link.target, self.slice_index));
    }

    /// Stores the `result` of the slice's own job, and returns the pieces into which that job has cut the slice.
    fn record_slice_result(&self, session: &Session, mut result: JobResult) -> Vec<NewJob> {
        let cut = result.compiled.take_cut();
        self.slice_result.get_or_init(|| result);
        let Some(cut) = cut else { return Vec::new() };

        let count = cut.pieces.len();
        if count > 1 {
            self.explain(session, &format!("is compiled as {count} pieces"));
        }
        let mut jobs = Vec::new();
        for (index, piece) in cut.pieces.iter().enumerate() {
            let dependencies = piece.dependencies.iter().copied().collect();
            jobs.push(NewJob { phase: Phase::Piece(index), dependencies, part_memo: PartMemo::default() });
        }
        let digest = blake3::hash(&cut.bitcode);
        let results = (0..count).map(|_| OnceLock::new()).collect();
        self.pieces.get_or_init(|| PieceResults { cut, digest, results });
        jobs
    }

    /// Runs one step of the job of a piece.
    fn advance_piece(&self, context: CompileContext, piece_index: usize, state: JobState) -> Result<JobStep<()>> {
        let pieces = self.pieces.get().expect("the slice has been cut");
        let piece = &pieces.cut.pieces[piece_index];
        let naming = self.naming();

        let name = &self.plan.slices[self.slice_index].label;
        let memo = &context.part_memos[0];
        let mut parts = vec![if piece.is_whole_slice {
            Part::whole(name, &pieces.cut.bitcode, memo)
        } else {
            Part::of_optimized(name, &pieces.cut.bitcode, pieces.digest, &piece.selection, memo)
        }];
        for (&shard, selection) in &piece.bodies {
            parts.push(self.shards.as_ref().expect("only shards have bodies").bodies(shard, selection, memo));
        }

        let input = PieceInput { slice_index: self.slice_index, piece_index, piece, parts };
        let request = JobRequest::for_piece(context, self.plan, input, &naming.placeholders);
        let step = request.advance(state, |inputs| {
            Task::Piece(PieceTask {
                inputs,
                interface: if piece.is_whole_slice { None } else { Some(pieces.interface_for(piece)) },
                tag: naming.cutting.as_ref().expect("the slice has been cut").tag.clone(),
                register_limit: self.plan.callee_register_limit(self.slice_index),
            })
        })?;
        self.check_result(&step)?;
        Ok(step.map(|result| {
            pieces.results[piece_index].get_or_init(|| result);
        }))
    }

    /// Merges the results of all jobs, which must have finished, and puts the original names back into the objects.
    pub fn finish(self) -> formats::Result<JobResult> {
        let naming = self.naming.get().expect("the slice has been compiled");
        let mut whole = self.slice_result.into_inner().expect("the slice has been compiled");
        if let Some(shards) = self.shards
            && shards.find_obstacle(naming).is_none()
        {
            shards.add_to(&mut whole);
        }
        if let Some(pieces) = self.pieces.into_inner() {
            for result in pieces.results {
                let result = result.into_inner().expect("each piece has been compiled");
                whole.compiled.add_piece(result.compiled);
                whole.seconds += result.seconds;
            }
        }

        let original_names =
            OriginalNames { placeholders: &naming.placeholders, family: self.plan.link.target.family() };
        trace::stage(RENAMING, || original_names.restore_in_result(&mut whole.compiled))?;
        Ok(whole)
    }
}

impl PieceResults {
    /// Returns what the backend must know about other pieces to compile `piece`, such as its callees' resource usage.
    fn interface_for(&self, piece: &Piece) -> PieceInterface {
        // `piece` has waited for the pieces that hold its callees, and those have waited for the pieces that hold
        // theirs. So each result that is needed here is among the finished ones. A piece gives exactly one object.
        let finished = self.results.iter().filter_map(OnceLock::get);
        let exports: Vec<&CalleeUsage> = finished.map(|result| &result.compiled.objects()[0].exports).collect();

        let mut imports = CalleeUsage::for_direct_callees(&exports, &piece.callees);
        match piece.reach {
            Reach::DirectCallees => {}
            Reach::TransitiveCallees => imports.add_transitive_callees(&exports, &piece.callees),
            Reach::AllFunctions => imports.add_all_functions(&exports),
        }
        PieceInterface { imports, entries: piece.entries.clone() }
    }
}
