//! Runs the jobs of one slice, and gathers their results from the threads that run them.
//!
//! A *slice* is a few kernels with all that they reach, and a *job* is one cached run of the compiler. The first job
//! optimizes the slice, and either generates its code or cuts it into *pieces*, which are groups of functions or
//! variables. Each piece is then a job of its own.

use super::compile::{CompileContext, JobRequest, JobResult, JobState, JobStep, PieceInput};
use super::naming::Naming;
use super::original_names::OriginalNames;
use super::{Plan, SliceIndex};
use crate::bitcode::pieces::{Piece, Reach};
use crate::error::Result;
use crate::formats;
use crate::job::{Cut, PieceTask, Task};
use crate::llvm::{CalleeUsage, PieceInterface};
use crate::session::Session;
use crate::trace::{self, RENAMING};
use blake3::Hash;
use std::sync::OnceLock;

pub struct SliceResults<'p> {
    plan: &'p Plan<'p>,
    slice_index: SliceIndex,
    naming: OnceLock<Naming>,
    /// The result of the slice's first job.
    slice_result: OnceLock<JobResult>,
    /// Set only if the first job has cut the slice.
    pieces: OnceLock<PieceResults>,
}

/// A piece that has just been cut from its slice, and needs a job.
pub struct NewPiece {
    /// The indices of the earlier pieces that must be compiled first.
    pub dependencies: Vec<usize>,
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
        Self { plan, slice_index, naming: OnceLock::new(), slice_result: OnceLock::new(), pieces: OnceLock::new() }
    }

    /// Returns the names under which the slice is compiled, and computes them on first use. They are usually *canonical
    /// names*, which lack the inodes, line numbers and hashes that unrelated edits change.
    fn naming(&self) -> &Naming {
        self.naming.get_or_init(|| trace::stage(RENAMING, || Naming::new(self.plan, self.slice_index)))
    }

    /// Runs one step of the slice's first job. When that finishes, returns the pieces that are left to compile.
    pub fn advance_slice(&self, context: CompileContext, state: JobState) -> Result<JobStep<Vec<NewPiece>>> {
        let naming = self.naming();
        let request = JobRequest::for_slice(context, self.plan, self.slice_index, naming);
        let step =
            request.advance(state, |parts| super::task::for_slice(self.plan, self.slice_index, naming, parts))?;
        Ok(step.map(|result| self.record_slice_result(context.session, result)))
    }

    /// Stores the `result` of the slice's first job, and returns the pieces into which that job has cut the slice.
    fn record_slice_result(&self, session: &Session, mut result: JobResult) -> Vec<NewPiece> {
        let cut = result.compiled.take_cut();
        self.slice_result.get_or_init(|| result);
        let Some(cut) = cut else { return Vec::new() };

        let count = cut.pieces.len();
        session.runner.explain(|| {
            format!("offlink: {}: slice {} is compiled as {count} pieces", self.plan.link.target, self.slice_index)
        });
        let new_pieces = cut
            .pieces
            .iter()
            .map(|piece| NewPiece { dependencies: piece.dependencies.iter().copied().collect() })
            .collect();
        let digest = blake3::hash(&cut.bitcode);
        let results = (0..count).map(|_| OnceLock::new()).collect();
        self.pieces.get_or_init(|| PieceResults { cut, digest, results });
        new_pieces
    }

    /// Runs one step of the job of a piece. A piece is never cut again, so it leaves no new pieces.
    pub fn advance_piece(
        &self,
        context: CompileContext,
        piece_index: usize,
        state: JobState,
    ) -> Result<JobStep<Vec<NewPiece>>> {
        let pieces = self.pieces.get().expect("the slice has been cut");
        let piece = &pieces.cut.pieces[piece_index];
        let naming = self.naming();
        let input = PieceInput {
            slice_index: self.slice_index,
            piece_index,
            piece,
            bitcode: &pieces.cut.bitcode,
            digest: pieces.digest,
        };

        let request = JobRequest::for_piece(context, self.plan, input, &naming.placeholders);
        let step = request.advance(state, |parts| {
            Task::Piece(PieceTask {
                // `parts` has the hashes of the job's inputs, and a piece has one input.
                bitcode: parts[0],
                interface: pieces.interface_for(piece),
                tag: naming.cutting.as_ref().expect("the slice has been cut").tag.clone(),
                register_limit: self.plan.callee_register_limit(self.slice_index),
            })
        })?;
        Ok(step.map(|result| {
            pieces.results[piece_index].get_or_init(|| result);
            Vec::new()
        }))
    }

    /// Merges the results of all jobs, which must have finished, and puts the original names back into the objects.
    pub fn finish(self) -> formats::Result<JobResult> {
        let mut whole = self.slice_result.into_inner().expect("the slice has been compiled");
        if let Some(pieces) = self.pieces.into_inner() {
            for result in pieces.results {
                let result = result.into_inner().expect("each piece has been compiled");
                whole.compiled.add_piece(result.compiled);
                whole.seconds += result.seconds;
            }
        }

        let placeholders = &self.naming.get().expect("the slice has been compiled").placeholders;
        let original_names = OriginalNames { placeholders, family: self.plan.link.target.family() };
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
