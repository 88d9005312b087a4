//! The compiling of one slice, as a plain value.
//!
//! A cache is right only if its key covers all that decides the result. So nobody lists what goes into the key. A
//! [`Job`] names its inputs by their hashes and holds every setting, its key is the hash of all of it, and running it
//! can see nothing else: this module knows neither the link nor its options. A new setting has to become a field here
//! to have any effect, and is then in the key.

mod blobs;
mod memo;
mod slice;
mod sycl;

pub use blobs::Blobs;
pub use memo::Memo;

use crate::bitcode::bind::Bindings;
use crate::bitcode::calls::Function;
use crate::error::{Error, Result};
use crate::formats::figures::Spills;
use crate::llvm::{self, MachineSpec};
use crate::model;
use crate::remark::{Remark, RemarkFilters};
use crate::session::{Runner, Tool, cache};
use crate::target::{self, AssemblerSettings, Needs};
use blake3::Hash;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// The build of offlink and of LLVM that it is for. It comes first, so that any build can read that much.
    pub build: Hash,
    pub settings: Settings,
    /// Its bitcode, in link order.
    pub parts: Vec<Hash>,
    pub bindings: Bindings,
    pub kernels: Vec<String>,
    /// For a SYCL image: its kernels, and the functions that it offers to other images.
    pub entry_points: Vec<String>,
    pub parallel_entry: Option<ParallelEntry>,
    /// The assembler is first asked to take it as a complete program.
    pub is_whole_program: bool,
}

/// What the jobs of one target have in common.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub machine: MachineSpec,
    pub pipeline: String,
    /// All that are collected, whether to print, record or report them.
    pub remarks: RemarkFilters,
    pub llvm_options: Vec<String>,
    pub plugins: Vec<PathBuf>,
    /// Slices stop after optimization, to be joined into one module.
    pub stop_at_bitcode: bool,
    pub assembler: Option<AssemblerSettings>,
    pub sycl: Option<model::sycl::Settings>,
}

/// OpenMP's entry to parallel regions, where only this slice can call it.
#[derive(Serialize, Deserialize)]
pub struct ParallelEntry {
    pub name: String,
    /// The place of the part that defines it.
    pub part: usize,
}

/// Where a job runs. Nothing here may change its result.
pub struct Workshop<'a> {
    /// Names the job in messages.
    pub label: &'a str,
    pub runner: &'a Runner,
    /// This machine's copy of the assembler that the job's settings identify.
    pub assembler: Option<&'a Tool>,
    pub memo: &'a Memo,
    /// Is shown each stage, with its name.
    pub keep_stage: Option<KeepStage<'a>>,
}

pub type KeepStage<'a> = &'a dyn Fn(&str, &[u8]) -> Result<()>;

/// All that a job gives. The same job always gives the same bytes.
#[derive(Default, Serialize, Deserialize)]
pub struct Compiled {
    /// An object, or bitcode if the slices are to be joined.
    pub code: Bytes,
    /// The symbols that the optimized code needs from elsewhere.
    pub imports: Vec<String>,
    pub warnings: Vec<String>,
    pub remarks: Vec<Remark>,
    /// What the assembler printed.
    pub messages: String,
    /// What `code` was assembled from.
    pub assembly: Bytes,
    pub spills: BTreeMap<String, Spills>,
    pub functions: BTreeMap<String, Function>,
    /// For each kernel, what its image must give it, if no linker sees to that.
    pub needs: BTreeMap<String, Needs>,
    /// For each function with a remark, the kernels that reach it.
    pub reached_by: BTreeMap<String, Vec<String>>,
    /// In place of `code`: a SYCL image, and perhaps its twin with default constants.
    pub sycl_images: Vec<model::sycl::Image>,
}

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

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, UnreadableJob> {
        if postcard::from_bytes::<Hash>(bytes)? != cache::build() {
            return Err(UnreadableJob::OtherBuild);
        }
        Ok(postcard::from_bytes(bytes)?)
    }

    pub fn key(&self) -> Hash {
        blake3::hash(&self.to_bytes())
    }

    /// Whether it reads files that it does not name by their hash, so that its result may not be kept.
    pub fn loads_plugins(&self) -> bool {
        !self.settings.plugins.is_empty()
    }

    pub fn run(&self, blobs: &Blobs, workshop: &Workshop) -> Result<Compiled> {
        set_up_llvm(&self.settings.plugins, &self.settings.llvm_options)?;
        if llvm::options_print(&self.settings.llvm_options) {
            workshop.runner.print(&format!("; offlink: {}", workshop.label));
        }
        let part =
            |hash| blobs.get(hash).ok_or_else(|| Error::compile(workshop.label, format!("its part {hash} is missing")));
        let parts: Vec<&[u8]> = self.parts.iter().map(part).collect::<Result<_>>()?;
        match &self.settings.sycl {
            Some(settings) => sycl::compile(self, settings, &parts, workshop),
            None => slice::compile(self, &parts, workshop),
        }
    }
}

impl Compiled {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a result is plain data")
    }
}

impl Workshop<'_> {
    fn keep(&self, stage: &str, bytes: impl FnOnce() -> Vec<u8>) -> Result<()> {
        self.keep_stage.map_or(Ok(()), |keep| keep(stage, &bytes()))
    }
}

/// Both hold for the whole process. This fails if it has been given other options before.
pub fn set_up_llvm(plugins: &[PathBuf], options: &[String]) -> Result<()> {
    // First, since a plugin may bring options.
    for plugin in plugins {
        let path = plugin.canonicalize().map_err(Error::io(plugin))?;
        llvm::load_plugin(&path).map_err(|cause| Error::input(plugin.display(), cause))?;
    }
    let usual_flags = target::profiles().flat_map(|profile| profile.llvm_flags).copied();
    llvm::set_options(usual_flags, options).map_err(Error::usage)
}
