//! Runs the jobs of a slice that is optimized as *shards*, which are groups of its functions, and gathers their
//! results.
//!
//! A shard that others call has a job that declares its functions, and each shard has a job that optimizes it.
//! [`crate::bitcode::shards`] says what passes between them. Once all have finished, the slice's own job works on their
//! skeletons. If any has refused, that job optimizes the slice as one module instead.

use super::compile::{CompileContext, JobRequest, JobResult, JobState, JobStep, ShardInput};
use super::naming::Naming;
use super::parts::{Part, PartMemo};
use super::slice_results::{NewJob, Phase};
use super::{Plan, SliceIndex};
use crate::bitcode::part::{DebugInfo, Selection};
use crate::bitcode::shards::{Calls, Role};
use crate::error::Result;
use crate::job::{Code, Compiled, OptimizedShard, ShardGoal, ShardTask, SkeletonsTask, Task};
use crate::llvm::References;

use crate::slice::{MAIN_SHARD, Shard, ShardIndex};
use blake3::Hash;
use bytes::Bytes;
use index_vec::IndexVec;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

pub struct ShardResults<'p> {
    plan: &'p Plan<'p>,
    slice_index: SliceIndex,
    shards: &'p IndexVec<ShardIndex, Shard>,
    /// The results of the two jobs of each shard. A job that was not needed leaves none.
    declared: IndexVec<ShardIndex, OnceLock<JobResult>>,
    optimized: IndexVec<ShardIndex, OnceLock<JobResult>>,
    /// The hashes of the bitcode in those results that several later jobs read.
    body_digests: IndexVec<ShardIndex, OnceLock<Hash>>,
    wrapper_digest: OnceLock<Hash>,
}

impl<'p> ShardResults<'p> {
    /// Returns `None` if the slice is optimized as one module.
    pub fn new(plan: &'p Plan<'p>, slice_index: SliceIndex) -> Option<Self> {
        let shards = plan.shards(slice_index)?;
        Some(Self {
            plan,
            slice_index,
            shards,
            declared: shards.iter().map(|_| OnceLock::new()).collect(),
            optimized: shards.iter().map(|_| OnceLock::new()).collect(),
            body_digests: shards.iter().map(|_| OnceLock::new()).collect(),
            wrapper_digest: OnceLock::new(),
        })
    }

    /// Returns the jobs of the shards, and last the slice's own job.
    pub fn list_jobs(&self) -> Vec<NewJob> {
        let called: BTreeSet<ShardIndex> = self.shards.iter().flat_map(|shard| &shard.callees).copied().collect();
        // The two jobs of a shard read the same parts.
        let memos: IndexVec<ShardIndex, PartMemo> = self.shards.iter().map(|_| PartMemo::default()).collect();

        let mut jobs = Vec::new();
        let mut declaring_jobs = index_vec::index_vec![None; self.shards.len()];
        for &shard in called.iter().rev() {
            declaring_jobs[shard] = Some(jobs.len());
            let dependencies = self.later_callees(shard).filter_map(|callee| declaring_jobs[callee]).collect();
            jobs.push(NewJob {
                phase: Phase::Declare(Reverse(shard)),
                dependencies,
                part_memo: Arc::clone(&memos[shard]),
            });
        }

        let first_optimizing_job = jobs.len();
        for ((index, shard), part_memo) in self.shards.iter_enumerated().zip(memos) {
            let mut dependencies: Vec<usize> =
                shard.callees.iter().filter_map(|&callee| declaring_jobs[callee]).collect();
            dependencies.extend(shard.callers.iter().map(|caller| first_optimizing_job + caller.index()));
            jobs.push(NewJob { phase: Phase::Optimize(index), dependencies, part_memo });
        }

        jobs.push(NewJob {
            phase: Phase::Slice,
            dependencies: (0..jobs.len()).collect(),
            part_memo: PartMemo::default(),
        });
        jobs
    }

    /// Returns the shards whose declarations the declarations of `shard` build on. Shards may call each other, so these
    /// are only those that come later, as callees mostly do.
    fn later_callees(&self, shard: ShardIndex) -> impl Iterator<Item = ShardIndex> {
        self.shards[shard].callees.iter().copied().filter(move |&callee| callee > shard)
    }

    /// Returns the declarations of those of `shards` whose jobs have not refused.
    fn declarations<'a>(&'a self, shards: impl Iterator<Item = ShardIndex>, memo: &'a PartMemo) -> Vec<Part<'a>> {
        let mut parts = Vec::new();
        for result in shards.filter_map(|shard| self.declared[shard].get()) {
            if let Code::Declarations(bitcode) = &result.compiled.code {
                parts.push(Part::whole(self.slice_label(), bitcode, memo));
            }
        }
        parts
    }

    fn slice_label(&self) -> &str {
        &self.plan.slices[self.slice_index].label
    }

    /// Runs one step of the job that declares the functions of the shard at `index`.
    pub fn advance_declare(
        &self,
        context: CompileContext,
        naming: &Naming,
        index: ShardIndex,
        state: JobState,
    ) -> Result<JobStep<()>> {
        let other_parts = self.declarations(self.later_callees(index), &context.part_memos[0]);
        let declaration_count = other_parts.len();
        let input = ShardInput { slice_index: self.slice_index, index, other_parts, is_declaring: true };
        let step = JobRequest::for_shard(context, self.plan, input, naming).advance(state, |inputs| {
            Task::Shard(Box::new(ShardTask {
                inputs,
                part_count: self.shards[index].parts.len(),
                declaration_count,
                bindings: naming.shards[index].bindings.clone(),
                roles: BTreeMap::new(),
                goal: ShardGoal::Declare,
            }))
        })?;
        Ok(step.map(|result| {
            self.declared[index].get_or_init(|| result);
        }))
    }

    /// Runs one step of the job that optimizes the shard at `index`.
    pub fn advance_optimize(
        &self,
        context: CompileContext,
        naming: &Naming,
        index: ShardIndex,
        state: JobState,
    ) -> Result<JobStep<()>> {
        let shard = &self.shards[index];
        let declared = shard.callees.iter().filter_map(|&callee| self.declared[callee].get());
        let callers = shard.callers.iter().filter_map(|&caller| self.optimized[caller].get());
        if let Some(obstacle) = declared.chain(callers).find_map(refusal) {
            // The shards that wait for this one must not go on either.
            let compiled = Compiled { code: Code::Refused(obstacle.to_owned()), ..Compiled::default() };
            self.optimized[index].get_or_init(|| JobResult { compiled, seconds: 0.0 });
            return Ok(JobStep::finished(()));
        }

        let calls = self.calls_into(index, naming);
        if !has_output(shard, &calls) {
            return Ok(JobStep::finished(()));
        }
        let roles = naming.shards[index].roles.clone();
        let mut bindings = naming.shards[index].bindings.clone();
        for (name, role) in &roles {
            // The other shards have inlined or deleted all their calls of such a function, so it is internalized.
            if role.waits_for_callers() && !calls.0.contains_key(name) {
                bindings.linkages.remove(name);
            }
        }

        let memo = &context.part_memos[0];
        let mut other_parts = self.declarations(shard.callees.iter().copied(), memo);
        let declaration_count = other_parts.len();
        let wrappers = self.select_wrappers(index, &calls);
        if let Some((bitcode, selection)) = &wrappers {
            let digest = *self.wrapper_digest.get_or_init(|| blake3::hash(bitcode));
            other_parts.push(Part::of_optimized(self.slice_label(), bitcode, digest, selection, memo));
        }

        let input = ShardInput { slice_index: self.slice_index, index, other_parts, is_declaring: false };
        let step = JobRequest::for_shard(context, self.plan, input, naming).advance(state, |inputs| {
            let part_count = shard.parts.len();
            let goal = ShardGoal::Optimize(calls);
            Task::Shard(Box::new(ShardTask { inputs, part_count, declaration_count, bindings, roles, goal }))
        })?;
        Ok(step.map(|result| {
            self.optimized[index].get_or_init(|| result);
        }))
    }

    /// Returns the bitcode of the main shard's wrappers, and what the shard at `index` takes from it for the callees of
    /// `calls`. Returns `None` if it takes nothing.
    fn select_wrappers(&self, index: ShardIndex, calls: &Calls) -> Option<(&Bytes, Selection)> {
        if !self.shards[index].callers.contains(&MAIN_SHARD) {
            return None;
        }
        let wrappers = self.shard(MAIN_SHARD)?.wrappers.as_ref()?;
        let defined: BTreeSet<u32> = calls.0.keys().filter_map(|name| wrappers.functions.get(name)).copied().collect();
        if defined.is_empty() {
            return None;
        }
        Some((
            &wrappers.bitcode,
            Selection { defined, imported_with_value: wrappers.constants.clone(), ..Selection::default() },
        ))
    }

    /// Returns the calls that the optimized shards make to those functions of the shard at `index` whose callers are
    /// all known.
    fn calls_into(&self, index: ShardIndex, naming: &Naming) -> Calls {
        let mut calls = Calls::default();
        for caller in self.shards[index].callers.iter().filter_map(|&caller| self.shard(caller)) {
            for (name, role) in &naming.shards[index].roles {
                if role.waits_for_callers()
                    && let Some(arguments) = caller.calls.0.get(name)
                {
                    calls.add(name, arguments);
                }
            }
        }
        calls
    }

    /// Returns the optimized shard at `index`, if its job has run and has not refused.
    fn shard(&self, index: ShardIndex) -> Option<&OptimizedShard> {
        match &self.optimized[index].get()?.compiled.code {
            Code::Shard(shard) => Some(shard),
            _ => None,
        }
    }

    /// Returns what the slice has that keeps it from being optimized as shards, if their jobs have found such a thing.
    /// All those jobs must have finished.
    pub fn find_obstacle(&self, naming: &Naming) -> Option<&str> {
        let mut results = self.declared.iter().chain(&self.optimized).filter_map(OnceLock::get);
        if let Some(obstacle) = results.find_map(refusal) {
            return Some(obstacle);
        }

        for (index, shard) in naming.shards.iter_enumerated() {
            let Some(optimized) = self.shard(index) else { continue };
            for (name, &role) in &shard.roles {
                if role == Role::OnlyAddressTaken && optimized.calls.0.contains_key(name) {
                    return Some("an indirect call that becomes direct, and that one module might inline");
                }
            }
        }
        None
    }

    /// Runs one step of the job that links the skeletons of the shards, and cuts the slice into pieces.
    pub fn advance_skeletons(
        &self,
        context: CompileContext,
        naming: &Naming,
        state: JobState,
    ) -> Result<JobStep<JobResult>> {
        let mut shards = Vec::new();
        let mut parts = Vec::new();
        for index in self.shards.indices() {
            if let Some(shard) = self.shard(index) {
                shards.push(index.index());
                parts.push(Part::whole(self.slice_label(), &shard.skeletons, &context.part_memos[0]));
            }
        }

        let request = JobRequest::for_skeletons(context, self.plan, self.slice_index, naming, parts);
        request.advance(state, |inputs| {
            Task::Skeletons(Box::new(SkeletonsTask {
                inputs,
                shards,
                exports: naming.bindings.defined_names(),
                kernels: naming.kernels.clone(),
                cutting: naming.cutting.clone().expect("a slice with shards may be cut"),
            }))
        })
    }

    /// Returns the part that has the bodies in `selection` of the optimized shard at `index`.
    pub fn bodies<'a>(&'a self, index: usize, selection: &'a Selection, memo: &'a PartMemo) -> Part<'a> {
        let index = ShardIndex::new(index);
        let bitcode = &self.shard(index).expect("a skeleton comes from an optimized shard").bodies;
        let digest = *self.body_digests[index].get_or_init(|| blake3::hash(bitcode));
        Part::of_optimized(self.slice_label(), bitcode, digest, selection, memo)
    }

    /// Adds to `whole`, the result of the job on the skeletons, what the jobs of the shards have found and said.
    pub fn add_to(self, whole: &mut JobResult) {
        whole.seconds += self.declared.iter().filter_map(OnceLock::get).map(|result| result.seconds).sum::<f64>();

        let mut references = Vec::new();
        // Several shards may have optimized a copy of one function. The first speaks for them all.
        let mut seen_remarks = HashSet::new();
        let mut seen_warnings = HashSet::new();
        for JobResult { compiled, seconds } in self.optimized.into_iter().filter_map(OnceLock::into_inner) {
            let Compiled { mut remarks, mut warnings, shared_variables, references: own_references, .. } = compiled;
            remarks.retain(|remark| !seen_remarks.contains(remark));
            seen_remarks.extend(remarks.iter().cloned());
            warnings.retain(|warning| !seen_warnings.contains(warning));
            seen_warnings.extend(warnings.iter().cloned());

            whole.compiled.remarks.extend(remarks);
            whole.compiled.warnings.extend(warnings);
            whole.compiled.shared_variables.extend(shared_variables);
            whole.seconds += seconds;
            references.extend(own_references);
        }
        whole.compiled.references = Some(References::merge(&references));
    }
}

fn refusal(result: &JobResult) -> Option<&str> {
    match &result.compiled.code {
        Code::Refused(obstacle) => Some(obstacle),
        _ => None,
    }
}

/// Returns whether anything of `shard` may be in the image, given the `calls` that other shards still make to it.
fn has_output(shard: &Shard, calls: &Calls) -> bool {
    let describes_types = shard.parts.values().any(|part| matches!(part.debug_info, DebugInfo::Common { .. }));
    shard.has_unknown_users || describes_types || !calls.0.is_empty()
}
