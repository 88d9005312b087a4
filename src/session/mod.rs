//! What every step of one link shares: threads, temporary files, the cache, tools and messages.

pub mod cache;
mod cgroup;
pub mod crash;
mod files;
pub mod jobserver;
pub mod limits;
mod notes;
mod orphans;
mod processes;
pub mod relay;
mod runner;
mod schedule;
mod scratch;
pub mod store;
pub mod supervisor;
mod timeline;
mod tool;
mod tools;
pub mod trace;
mod workers;

pub use files::{read_at_most, read_file, stream_atomically, write_atomically};
pub use orphans::TIME_TO_STOP;
pub use runner::Runner;
pub use schedule::{Ended, Follower, until_idle};
pub use scratch::Scratch;
pub use tool::{Tool, ToolIdentity, shell_word};
pub use tools::{Tools, driver_words, path_folders};
pub use workers::Workers;

use crate::error::Result;
use crate::formats::device_elf;
use blake3::Hash;
use bytes::Bytes;
use cache::Cache;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use store::Store;
use timeline::Timeline;

/// The settings that hold for all targets of a link.
#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    pub jobs: Option<usize>,
    pub verbose: bool,
    /// The commands are planned and printed. No tool is started, or needs to be installed.
    pub dry_run: bool,
    /// Neither the local cache nor the remote one is used.
    pub no_cache: bool,
    pub remote_cache: Option<store::Address>,
    pub remote_cache_mode: store::Mode,
    pub distributor: Option<Engine>,
    pub distributor_args: Vec<OsString>,
    /// Slurm gets every job, however short the link.
    pub distributes_all: bool,
    /// What the link makes, which a distributor is told.
    pub output: PathBuf,
    /// A tool's identity has its hash, though this session keeps nothing.
    pub hashes_tools: bool,
    pub stats: bool,
    pub time_trace: Option<PathBuf>,
    pub time_trace_granularity: Option<u32>,
    pub cuda_path: Option<PathBuf>,
    /// In place of the toolkit's own ptxas.
    pub assembler_path: Option<PathBuf>,
    pub rocm_path: Option<PathBuf>,
    pub llvm_options: Vec<String>,
    /// One of those is known to make LLVM print while it compiles.
    pub llvm_prints: bool,
    /// Options of LTO that have no effect here, as they were given.
    pub ignored_options: BTreeSet<String>,
    pub pass_plugins: Vec<PathBuf>,
    /// Where to write each job that is run, with its inputs and its result.
    pub job_folder: Option<PathBuf>,
    /// Messages go to [`Runner::take_messages`], not to standard error.
    pub keeps_messages: bool,
}

/// What takes jobs to other machines.
#[derive(Clone, Debug, PartialEq)]
pub enum Engine {
    Slurm,
    /// It speaks the protocol of LLVM's DTLTO.
    Program(PathBuf),
}

impl SessionOptions {
    /// Whether compiling does more than give code. Then slices run one at a time, and never from the cache.
    pub fn is_experiment(&self) -> bool {
        !self.pass_plugins.is_empty() || self.llvm_prints
    }
}

pub struct Session {
    pub options: SessionOptions,
    pub workers: Workers,
    pub runner: Runner,
    pub cache: Cache,
    store: Option<Store>,
    pub tools: Tools,
    inputs: Mutex<BTreeSet<PathBuf>>,
}

impl Session {
    pub fn new(options: SessionOptions) -> Self {
        let uses_caches = !options.no_cache && !options.dry_run;
        let address = options.remote_cache.clone().filter(|_| uses_caches);
        let workers = Workers::new(if options.is_experiment() { Some(1) } else { options.jobs });
        Self {
            runner: Runner::new(options.verbose || options.dry_run, options.keeps_messages),
            cache: if uses_caches { Cache::open() } else { Cache::off() },
            store: address.map(|address| Store::new(address, options.remote_cache_mode, workers.busy_threads())),
            workers,
            tools: Tools::new(&options),
            inputs: Mutex::default(),
            options,
        }
    }

    /// Runs `link`. Whether or not that fails, settles the caches and writes the timings that were asked for.
    pub fn conduct<T>(&self, link: impl FnOnce() -> Result<T>) -> Result<T> {
        for option in &self.options.ignored_options {
            self.warn(&format!("{option} is ignored, since offlink does its own LTO: see `offlink wrap --help`"));
        }
        let timeline = Timeline::default();
        let is_timed = self.options.stats || self.options.time_trace.is_some();
        let linked = if is_timed { timeline.record(link) } else { link() };
        self.store.iter().for_each(Store::settle);
        self.warn_of_store();
        match cache::size_limit() {
            Ok(limit) => self.cache.settle(limit),
            Err(error) => self.warn(&format!("{error}; the cache is not trimmed")),
        }
        if self.options.stats {
            self.print(&timeline.statistics());
        }
        let write_trace = |path: &PathBuf| write_atomically(path, &timeline.to_chrome_json());
        let traced = self.options.time_trace.as_ref().map_or(Ok(()), write_trace);
        linked.and_then(|linked| traced.map(|()| linked))
    }

    pub fn has_remote_cache(&self) -> bool {
        self.store.is_some()
    }

    /// A hit goes into the local cache too.
    pub async fn fetch<T: DeserializeOwned>(&self, key: &Hash) -> Option<T> {
        let entry = self.store.as_ref()?.get(key).await;
        self.warn_of_store();
        entry.and_then(|entry| cache::unseal(key, &entry).inspect(|_| self.cache.put_entry(key, &entry)))
    }

    /// Puts `value` in both caches.
    pub fn keep(&self, key: &Hash, value: &impl Serialize) {
        let Some(store) = &self.store else { return self.cache.put(key, value) };
        let entry = cache::seal(key, value);
        self.cache.put_entry(key, &entry);
        if entry.len() as u64 <= store::LARGEST_ENTRY {
            store.put(key, entry);
        }
    }

    fn warn_of_store(&self) {
        self.store.iter().filter_map(Store::take_warning).for_each(|warning| self.warn(&warning));
    }

    /// Reads one of the link's inputs, and remembers its name for a reproducer.
    pub fn read_input(&self, path: &Path) -> Result<Bytes> {
        self.inputs.lock().expect("no holder panics").insert(path.to_owned());
        read_file(path)
    }

    pub fn inputs_read(&self) -> BTreeSet<PathBuf> {
        self.inputs.lock().expect("no holder panics").clone()
    }

    pub fn print(&self, text: &str) {
        self.runner.print(text);
    }

    pub fn warn(&self, text: &str) {
        self.print(&format!("offlink: warning: {text}"));
    }

    /// What stands for `tool` in a key, where nothing needs its version. Only a script is run, for that of what it starts.
    pub fn fingerprint_of(&self, tool: &Tool) -> Result<ToolIdentity> {
        let program = read_file(tool.program())?;
        let version = if device_elf::is_elf(&program) { String::new() } else { self.runner.version_of(tool)? };
        Ok(ToolIdentity { version, bytes: Some(blake3::hash(&program)) })
    }

    /// What stands for `tool` in a job.
    pub fn identity_of(&self, tool: &Tool) -> Result<ToolIdentity> {
        if self.options.dry_run {
            return Ok(ToolIdentity::default());
        }
        let SessionOptions { hashes_tools, job_folder, distributor, .. } = &self.options;
        let leaves_process = *hashes_tools || job_folder.is_some() || distributor.is_some() || self.store.is_some();
        let is_kept = leaves_process || self.cache.folder().is_some();
        let bytes = is_kept.then(|| read_file(tool.program())).transpose()?.map(|program| blake3::hash(&program));
        Ok(ToolIdentity { version: self.runner.version_of(tool)?, bytes })
    }
}
