//! Jobs: the compilation of one slice, or of one shard or piece of it, as a plain value that can be hashed, cached and
//! sent to another machine.
//!
//! A *slice* is a few kernels with all that they reach, which are optimized as one module. A slice is linked from
//! *parts*: the bitcode that the slice takes from each input. A large slice may be optimized as several
//! modules, its *shards*. It is then cut into *pieces*, each of which becomes an object.
//!
//! A cache is right only if its key covers all that decides the result. So the key is not made from a hand-written list
//! of settings. A [`Job`] holds every setting and the hashes of its inputs, and the key is the hash of the whole
//! serialized job. A running job can see nothing else, since this module knows neither the link nor its options. A new
//! setting has to become a field here to have any effect, and is then in the key.

mod blobs;
mod compiled;
mod memo;
mod object;
mod piece;
mod shard;
mod skeletons;
mod slice;
mod sycl;

pub use blobs::Blobs;
pub use compiled::{Code, Compiled, Cut, Object, OptimizedShard, Wrappers};
pub use memo::Memo;

use crate::bitcode::bind::Bindings;
use crate::bitcode::pieces::Cutting;
use crate::bitcode::shards::{Calls, Role};
use crate::cache;
use crate::error::{Error, Result};
use crate::llvm::{self, MachineSpec, PieceInterface};
use crate::model;
use crate::remark::RemarkFilters;
use crate::target::{self, AssemblerSettings};
use crate::tools::{Runner, Tool};
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Identifies the build of offlink and of LLVM that the job is for. The field is serialized first, so that any
    /// build can read it even if the other fields have changed.
    pub build: Hash,
    pub settings: Settings,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Optimize a slice. Then generate its code, unless it is cut into pieces.
    Slice(Box<SliceTask>),
    /// Analyze or optimize one shard of a slice.
    Shard(Box<ShardTask>),
    /// Finish a slice whose shards have been optimized, and cut it into pieces.
    Skeletons(Box<SkeletonsTask>),
    /// Generate the code of one piece.
    Piece(PieceTask),
    /// Make one SYCL image, which is never linked with another.
    SyclImage(Box<SyclImageTask>),
}

#[derive(Serialize, Deserialize)]
pub struct SliceTask {
    /// The hashes of the slice's parts, in link order.
    pub parts: Vec<Hash>,
    /// The linkage, layout and other properties to give to the global symbols once the parts are linked.
    pub bindings: Bindings,
    pub kernels: Vec<String>,
    /// The function of a device runtime that the job may shrink to what this slice's calls need, if there is one.
    pub runtime_entry: Option<RuntimeEntry>,
    /// Whether the assembler is asked to treat the slice as a complete program. If it refuses, it runs again without
    /// that assumption.
    pub is_whole_program: bool,
    /// How to cut the slice into pieces, or `None` if it must stay one object.
    pub cutting: Option<Cutting>,
    /// The most registers that the assembler may give a function that is not a kernel.
    pub register_limit: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct ShardTask {
    /// The hashes of the shard's parts in link order, then of the declarations of other shards, and last of its
    /// wrappers if it has any.
    pub inputs: Vec<Hash>,
    pub part_count: usize,
    pub declaration_count: usize,
    /// The linkage, layout and other properties to give to the global symbols once the parts are linked.
    pub bindings: Bindings,
    pub roles: BTreeMap<String, Role>,
    pub goal: ShardGoal,
}

#[derive(Serialize, Deserialize)]
pub enum ShardGoal {
    /// Declare the functions that other shards may call, with the attributes that their bodies imply.
    Declare,
    /// Optimize the shard, given the calls that the other shards make to it once they are optimized.
    Optimize(Calls),
}

#[derive(Serialize, Deserialize)]
pub struct SkeletonsTask {
    /// The hash of the skeletons of each shard that has any.
    pub inputs: Vec<Hash>,
    /// The number of each of those shards.
    pub shards: Vec<usize>,
    /// The definitions that are not internalized.
    pub exports: BTreeSet<String>,
    pub kernels: Vec<String>,
    pub cutting: Cutting,
}

#[derive(Serialize, Deserialize)]
pub struct PieceTask {
    /// The hash of the piece's optimized bitcode. If its functions are skeletons, the hashes of the modules with their
    /// bodies follow.
    pub inputs: Vec<Hash>,
    /// What the backend must know about the calls between this piece and the other pieces of its slice, or `None` if
    /// the piece is the whole slice.
    pub interface: Option<PieceInterface>,
    /// The suffix that the cut added to the names which pieces share. The job removes the suffix from its messages.
    pub tag: String,
    /// The [`SliceTask::register_limit`] of the piece's slice.
    pub register_limit: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct SyclImageTask {
    /// The hashes of the image's parts, in link order.
    pub parts: Vec<Hash>,
    /// The linkage, layout and other properties to give to the global symbols once the parts are linked.
    pub bindings: Bindings,
    /// The image's kernels, and the functions that it offers to other images.
    pub entry_points: Vec<String>,
    pub settings: model::sycl::Settings,
}

/// The settings that all jobs of one target have in common.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub machine: MachineSpec,
    /// The optimization passes, in the syntax of `opt -passes`. If it is empty, the optimizer does not run.
    pub pipeline: String,
    /// The remarks to collect, whether they are then printed, recorded or used for a report.
    pub remarks: RemarkFilters,
    pub llvm_options: Vec<String>,
    pub plugins: Vec<PathBuf>,
    /// Whether each slice's job stops after optimization and gives bitcode. The link then joins that bitcode into one
    /// module, for an output such as PTX or IR.
    pub stop_at_bitcode: bool,
    /// The settings of the external assembler, if the target has one.
    pub assembler: Option<AssemblerSettings>,
}

/// One of the [`model::SPECIALIZABLE_FUNCTIONS`] of a device runtime, which nothing outside the slice can call.
#[derive(Serialize, Deserialize)]
pub struct RuntimeEntry {
    pub name: String,
    /// The index of the part that defines the function.
    pub part: usize,
}

/// What a job needs from the process that runs it. Nothing here may change the job's result.
pub struct JobContext<'a> {
    /// Names the job in messages.
    pub label: &'a str,
    pub runner: &'a Runner,
    /// This machine's copy of the assembler that the job's settings identify.
    pub assembler: Option<&'a Tool>,
    /// Holds the intermediate results that jobs share.
    pub memo: &'a Memo,
    pub keep_stage: Option<KeepStage<'a>>,
}

/// Receives the extension and the contents of each intermediate file of a job, for `--save-temps`.
pub type KeepStage<'a> = &'a dyn Fn(&str, &[u8]) -> Result<()>;

#[derive(Debug, thiserror::Error)]
pub enum UnreadableJob {
    #[error("the job is for another build of offlink or of LLVM")]
    OtherBuild,
    #[error("damaged job: {0}")]
    Damaged(#[from] postcard::Error),
}

impl Job {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a job is plain data")
    }

    /// Reads what [`Self::to_bytes`] wrote. Fails if another build wrote it, since the format may differ.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, UnreadableJob> {
        let build: Hash = postcard::from_bytes(bytes)?;
        if build != cache::build_hash() {
            return Err(UnreadableJob::OtherBuild);
        }
        Ok(postcard::from_bytes(bytes)?)
    }

    /// Returns the key under which the job's result is cached.
    pub fn key(&self) -> Hash {
        blake3::hash(&self.to_bytes())
    }

    /// Returns the hashes of the job's inputs.
    pub fn blobs(&self) -> &[Hash] {
        match &self.task {
            Task::Slice(slice) => &slice.parts,
            Task::Shard(shard) => &shard.inputs,
            Task::Skeletons(skeletons) => &skeletons.inputs,
            Task::Piece(piece) => &piece.inputs,
            Task::SyclImage(image) => &image.parts,
        }
    }

    /// Returns this job with its inputs replaced by `hashes`, of which there must be as many.
    pub fn with_blobs(mut self, hashes: Vec<Hash>) -> Self {
        match &mut self.task {
            Task::Slice(slice) => slice.parts = hashes,
            Task::Shard(shard) => shard.inputs = hashes,
            Task::Skeletons(skeletons) => skeletons.inputs = hashes,
            Task::Piece(piece) => piece.inputs = hashes,
            Task::SyclImage(image) => image.parts = hashes,
        }
        self
    }

    /// Returns whether all that is left of the job after LLVM's backend is a run of the external assembler with the
    /// default scope. The caller may then make that run, together with those of other jobs.
    pub fn may_leave_assembly(&self) -> bool {
        let Task::Slice(slice) = &self.task else { return false };
        let has_default_scope = !slice.is_whole_program && slice.register_limit.is_none();
        has_default_scope && self.settings.assembler.is_some() && !self.settings.stop_at_bitcode
    }

    /// Runs the job in this thread. `blobs` must hold its inputs.
    pub fn run(&self, blobs: &Blobs, job_context: &JobContext) -> Result<Compiled> {
        let settings = &self.settings;
        let parts = self.prepare(blobs, job_context)?;
        match &self.task {
            Task::Slice(task) => slice::compile(settings, task, &parts, job_context),
            Task::Shard(task) => shard::compile(settings, task, &parts, job_context),
            Task::Skeletons(task) => skeletons::compile(settings, task, &parts, job_context),
            Task::Piece(task) => piece::compile(settings, task, &parts, job_context),
            Task::SyclImage(task) => sycl::compile(settings, task, &parts, job_context),
        }
    }

    /// Runs a job that [may leave its assembly](Self::may_leave_assembly) to the caller, up to the external assembler.
    pub fn run_until_assembler(&self, blobs: &Blobs, job_context: &JobContext) -> Result<Compiled> {
        let Task::Slice(task) = &self.task else { unreachable!("only the job of a slice may leave its assembly") };
        slice::compile_until_assembler(&self.settings, task, &self.prepare(blobs, job_context)?, job_context)
    }

    /// Sets LLVM up for the job, and returns the job's inputs.
    fn prepare<'b>(&self, blobs: &'b Blobs, job_context: &JobContext) -> Result<Vec<&'b [u8]>> {
        let settings = &self.settings;
        set_up_llvm(&settings.plugins, &settings.llvm_options)?;
        if target::effects::any_prints(&settings.llvm_options) {
            // The heading tells the user which job LLVM's output is about.
            job_context.runner.print(&format!("; offlink: {}", job_context.label));
        }

        let mut parts = Vec::new();
        for hash in self.blobs() {
            let Some(part) = blobs.get(hash) else {
                return Err(Error::compile(job_context.label, format!("its part {hash} is missing")));
            };
            parts.push(part);
        }
        Ok(parts)
    }
}

impl Settings {
    /// Returns the settings that may hold any text from the user: LLVM's options, the pipeline and the assembler's
    /// arguments.
    pub fn user_arguments(&self) -> impl Iterator<Item = &str> {
        let assembler_arguments = self.assembler.iter().flat_map(|assembler| &assembler.extra_args);
        self.llvm_options.iter().chain([&self.pipeline]).chain(assembler_arguments).map(String::as_str)
    }
}

impl JobContext<'_> {
    /// Saves an intermediate file if the user asked for those. `contents` is called only then.
    fn save_temp(&self, extension: &str, contents: impl FnOnce() -> Vec<u8>) -> Result<()> {
        match self.keep_stage {
            Some(save) => save(extension, &contents()),
            None => Ok(()),
        }
    }
}

/// Loads pass `plugins` and sets LLVM's `options`. Plugins and options hold for the whole process, so a later call with
/// other options fails.
pub fn set_up_llvm(plugins: &[PathBuf], options: &[String]) -> Result<()> {
    // The plugins come first, since they may define options.
    for plugin in plugins {
        let path = plugin.canonicalize().map_err(Error::io(plugin))?;
        llvm::load_plugin(&path).map_err(|cause| Error::input(plugin.display(), cause))?;
    }
    llvm::set_options(options).map_err(Error::usage)
}

#[cfg(test)]
mod tests;
