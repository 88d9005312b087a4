//! The compiling of one slice, or of one piece of it, as a plain value.
//!
//! A cache is right only if its key covers all that decides the result. So nobody lists what goes into the key. A
//! [`Job`] names its inputs by their hashes and holds every setting, its key is the hash of all of it, and running it
//! can see nothing else: this module knows neither the link nor its options. A new setting has to become a field here
//! to have any effect, and is then in the key.

mod blobs;
mod memo;
mod object;
mod piece;
mod slice;
mod sycl;

pub use blobs::Blobs;
pub use memo::Memo;

use crate::bitcode::bind::Bindings;
use crate::bitcode::calls::Function;
use crate::bitcode::pieces::{Cutting, Piece};
use crate::cache;
use crate::error::{Error, Result};
use crate::formats::resources::Spills;
use crate::llvm::{self, CalleeUsage, MachineSpec, PieceInterface, References};
use crate::model;
use crate::remark::{Remark, RemarkFilters};
use crate::target::{self, AssemblerSettings, ObjectUsage};
use crate::tools::{Runner, Tool};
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
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Optimize a slice. Then generate its code, unless it is cut into pieces.
    Slice(Box<SliceTask>),
    /// Generate the code of one such piece.
    Piece(PieceTask),
    /// Make one SYCL image, which is never linked with another.
    SyclImage(Box<SyclImageTask>),
}

#[derive(Serialize, Deserialize)]
pub struct SliceTask {
    /// Its bitcode, in link order.
    pub parts: Vec<Hash>,
    pub bindings: Bindings,
    pub kernels: Vec<String>,
    pub runtime_entry: Option<RuntimeEntry>,
    /// The assembler is first asked to take it as a complete program.
    pub is_whole_program: bool,
    /// `None` if it must stay one object.
    pub cutting: Option<Cutting>,
    /// The most registers that the assembler may give a function that is not a kernel.
    pub register_limit: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct PieceTask {
    pub bitcode: Hash,
    pub interface: PieceInterface,
    /// What the cut added to the names that pieces share. Messages leave it out.
    pub tag: String,
    /// As for its slice.
    pub register_limit: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct SyclImageTask {
    /// The hashes of the image's bitcode, in link order.
    pub parts: Vec<Hash>,
    pub bindings: Bindings,
    /// The image's kernels, and the functions that it offers to other images.
    pub entry_points: Vec<String>,
    pub settings: model::sycl::Settings,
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
}

/// One of the [`model::SPECIALIZABLE_FUNCTIONS`] of a device runtime, where only this slice can call it.
#[derive(Serialize, Deserialize)]
pub struct RuntimeEntry {
    pub name: String,
    /// The index of the part that defines it.
    pub part: usize,
}

/// Where a job runs. Nothing here may change its result.
pub struct JobContext<'a> {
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
    pub code: Code,
    /// The symbols that the optimized code needs from elsewhere.
    pub imports: Vec<String>,
    pub warnings: Vec<String>,
    pub remarks: Vec<Remark>,
    pub functions: BTreeMap<String, Function>,
    /// From before optimizing, since remarks are about functions that inlining may remove.
    pub references: Option<References>,
    pub shared_variables: BTreeMap<String, llvm::Variable>,
}

/// The code that a job gives.
#[derive(Serialize, Deserialize)]
pub enum Code {
    /// A job gives one object. For a slice that was cut, the link gathers the objects of all its pieces here.
    Objects(Vec<Object>),
    /// The slice was optimized and cut into pieces, each of which needs a job of its own.
    Cut(Cut),
    /// A SYCL image, and perhaps a second one in which each specialization constant has its default value.
    SyclImages(Vec<model::sycl::Image>),
}

impl Default for Code {
    fn default() -> Self {
        Self::Objects(Vec::new())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Object {
    /// For the device linker, or bitcode if the slices are to be joined.
    pub code: Bytes,
    /// What `code` was assembled from.
    pub assembly: Bytes,
    /// What the assembler printed.
    pub messages: String,
    pub spills: BTreeMap<String, Spills>,
    pub resource_usage: ObjectUsage,
    /// What the later pieces of its slice need to know of its functions. Only those read it.
    pub exports: CalleeUsage,
}

/// An optimized slice whose code is still to be generated.
#[derive(Serialize, Deserialize)]
pub struct Cut {
    pub bitcode: Bytes,
    pub pieces: Vec<Piece>,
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
        if postcard::from_bytes::<Hash>(bytes)? != cache::build_hash() {
            return Err(UnreadableJob::OtherBuild);
        }
        Ok(postcard::from_bytes(bytes)?)
    }

    pub fn key(&self) -> Hash {
        blake3::hash(&self.to_bytes())
    }

    /// The hashes of its inputs.
    pub fn blobs(&self) -> &[Hash] {
        match &self.task {
            Task::Slice(slice) => &slice.parts,
            Task::Piece(piece) => std::slice::from_ref(&piece.bitcode),
            Task::SyclImage(image) => &image.parts,
        }
    }

    /// The same job on other inputs, of which there are as many.
    pub fn with_blobs(mut self, hashes: Vec<Hash>) -> Self {
        match &mut self.task {
            Task::Slice(slice) => slice.parts = hashes,
            Task::Piece(piece) => piece.bitcode = hashes[0],
            Task::SyclImage(image) => image.parts = hashes,
        }
        self
    }

    pub fn run(&self, blobs: &Blobs, job_context: &JobContext) -> Result<Compiled> {
        set_up_llvm(&self.settings.plugins, &self.settings.llvm_options)?;
        if target::effects::any_prints(&self.settings.llvm_options) {
            job_context.runner.print(&format!("; offlink: {}", job_context.label));
        }
        let part = |hash| {
            blobs.get(hash).ok_or_else(|| Error::compile(job_context.label, format!("its part {hash} is missing")))
        };
        let parts: Vec<&[u8]> = self.blobs().iter().map(part).collect::<Result<_>>()?;
        let settings = &self.settings;
        match &self.task {
            Task::Slice(task) => slice::compile(settings, task, &parts, job_context),
            Task::Piece(task) => piece::compile(settings, task, parts[0], job_context),
            Task::SyclImage(task) => sycl::compile(settings, task, &parts, job_context),
        }
    }
}

impl Settings {
    /// All that the user may have written freely.
    pub fn user_arguments(&self) -> impl Iterator<Item = &str> {
        let for_assembler = self.assembler.iter().flat_map(|assembler| &assembler.extra_args);
        self.llvm_options.iter().chain([&self.pipeline]).chain(for_assembler).map(String::as_str)
    }
}

impl Compiled {
    /// Returns the objects for the device linker. A SYCL image has none, nor has a slice whose pieces are still to come.
    pub fn objects(&self) -> &[Object] {
        match &self.code {
            Code::Objects(objects) => objects,
            Code::Cut(_) | Code::SyclImages(_) => &[],
        }
    }

    /// Returns the SYCL images. The job of a slice or a piece gives none.
    pub fn sycl_images(&self) -> &[model::sycl::Image] {
        match &self.code {
            Code::SyclImages(images) => images,
            Code::Objects(_) | Code::Cut(_) => &[],
        }
    }

    /// Takes the cut out of a slice that was cut, and leaves an empty list for the objects of its pieces.
    pub fn take_cut(&mut self) -> Option<Cut> {
        match std::mem::take(&mut self.code) {
            Code::Cut(cut) => Some(cut),
            other => {
                self.code = other;
                None
            }
        }
    }

    /// Adds the result of a piece to that of its slice, after [`Self::take_cut`].
    pub fn add_piece(&mut self, piece: Self) {
        let (Code::Objects(objects), Code::Objects(added)) = (&mut self.code, piece.code) else {
            unreachable!("a piece gives an object, and the cut has been taken from its slice");
        };
        objects.extend(added);
        self.warnings.extend(piece.warnings);
        self.remarks.extend(piece.remarks);
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a result is plain data")
    }
}

impl JobContext<'_> {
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
    llvm::set_options(options).map_err(Error::usage)
}
