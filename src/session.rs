//! Bundles what every step of one link shares: its options, threads, caches and tools.
//!
//! A *job* is the compilation of some of the link's device code. Its result can be cached, and the job can be sent to
//! another machine by a *distributor*.

use crate::cache::remote::{self, RemoteCache};
use crate::cache::{self, Cache};
use crate::error::Result;
use crate::files::{read_file, write_atomically};
use crate::formats::device_elf;
use crate::threads::{Reply, TaskHandle, Workers};
use crate::tools::{FileStamp, Runner, Tool, ToolIdentity, Tools};
use crate::trace::Timeline;
use blake3::Hash;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

/// The settings that hold for all targets of a link.
#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    /// The number of threads, as with `make -j`. The default is one for each core.
    pub jobs: Option<usize>,
    pub verbose: bool,
    /// The commands are planned and printed. No tool is started, or needs to be installed.
    pub dry_run: bool,
    /// Neither the local cache nor the remote one is used.
    pub no_cache: bool,
    pub remote_cache: Option<remote::Address>,
    pub remote_cache_mode: remote::Mode,
    pub distributor: Option<DistributorKind>,
    pub distributor_args: Vec<OsString>,
    /// Slurm gets every job, however short the link is, and idle threads on this machine take no job back.
    pub distributes_all: bool,
    /// The link's output file. Its name is passed on to a distributor.
    pub output: PathBuf,
    /// A tool's identity includes the hash of its file, even if this session caches nothing. A worker on another
    /// machine sets this, to compare its assembler with the one that a job asks for.
    pub hashes_tools: bool,
    pub stats: bool,
    pub time_trace: Option<PathBuf>,
    /// Passes that take fewer microseconds than this are left out of the time trace.
    pub time_trace_granularity: Option<u32>,
    pub cuda_path: Option<PathBuf>,
    /// The assembler to use in place of the toolkit's own ptxas.
    pub assembler_path: Option<PathBuf>,
    pub rocm_path: Option<PathBuf>,
    /// The directory of ROCm's bitcode libraries.
    pub rocm_library_path: Option<PathBuf>,
    pub llvm_options: Vec<String>,
    /// One of the `llvm_options` is known to make LLVM print while it compiles.
    pub llvm_prints: bool,
    /// The LTO options that have no effect here, as they were given.
    pub ignored_options: BTreeSet<String>,
    pub pass_plugins: Vec<PathBuf>,
    /// Where to write each job that is run, with its inputs and its result.
    pub job_directory: Option<PathBuf>,
    /// Messages go to [`Runner::take_messages`], not to standard error.
    pub keeps_messages: bool,
}

/// What takes compile jobs to other machines.
#[derive(Clone, Debug, PartialEq)]
pub enum DistributorKind {
    Slurm,
    /// A program that speaks the protocol of LLVM's DTLTO.
    Program(PathBuf),
}

impl SessionOptions {
    /// Returns whether a pass plugin is loaded, or an LLVM option prints. Compiling may then do more than produce code.
    /// So jobs run one at a time, and are never cached.
    pub fn has_plugin_or_printing_option(&self) -> bool {
        !self.pass_plugins.is_empty() || self.llvm_prints
    }
}

pub struct Session {
    pub options: SessionOptions,
    pub workers: Workers,
    pub runner: Runner,
    pub cache: Cache,
    remote_cache: Option<RemoteCache>,
    pub tools: Tools,
    inputs_read: Mutex<BTreeSet<PathBuf>>,
}

impl Session {
    pub fn new(options: SessionOptions) -> Self {
        let workers = Workers::new(if options.has_plugin_or_printing_option() { Some(1) } else { options.jobs });

        let uses_caches = !options.no_cache && !options.dry_run;
        let remote_cache = match &options.remote_cache {
            Some(address) if uses_caches => {
                Some(RemoteCache::new(address.clone(), options.remote_cache_mode, workers.busy_threads()))
            }
            _ => None,
        };
        Self {
            runner: Runner::new(options.verbose || options.dry_run, options.keeps_messages),
            cache: if uses_caches { Cache::open() } else { Cache::disabled() },
            remote_cache,
            workers,
            tools: Tools::new(
                options.cuda_path.clone(),
                options.rocm_path.clone(),
                options.rocm_library_path.clone(),
                options.dry_run,
            ),
            inputs_read: Mutex::default(),
            options,
        }
    }

    /// Runs `link`. Then, whether or not the link has failed, flushes and trims the caches, and writes the requested
    /// timings.
    pub fn run<T>(&self, link: impl FnOnce() -> Result<T>) -> Result<T> {
        for option in &self.options.ignored_options {
            self.warn(&format!("{option} is ignored, since offlink does its own LTO: see `offlink wrap --help`"));
        }

        let timeline = Timeline::default();
        let is_timed = self.options.stats || self.options.time_trace.is_some();
        let linked = if is_timed { timeline.record(link) } else { link() };
        self.flush_caches();

        if self.options.stats {
            self.print(&timeline.statistics());
        }
        let traced = match &self.options.time_trace {
            Some(path) => write_atomically(path, &timeline.to_chrome_json()),
            None => Ok(()),
        };

        // The link's own error matters more than one from writing the trace.
        let linked = linked?;
        traced?;
        Ok(linked)
    }

    fn flush_caches(&self) {
        if let Some(remote_cache) = &self.remote_cache {
            remote_cache.flush();
        }
        self.warn_if_remote_cache_failed();
        match cache::size_limit() {
            Ok(limit) => self.cache.enforce_size_limit(limit),
            Err(error) => self.warn(&format!("{error}; the cache is not trimmed")),
        }
    }

    /// Starts to look `key` up in the remote cache, if there is one. When the reply arrives, `task` is put back in the
    /// thread pool's queue, so no thread has to wait for the network.
    pub fn start_remote_lookup(&self, key: &Hash, task: &TaskHandle) -> Option<Reply<Vec<u8>>> {
        let remote_cache = self.remote_cache.as_ref()?;
        let (sender, reply) = task.reply_channel();
        remote_cache.start_lookup(key, sender);
        Some(reply)
    }

    /// Returns the value in the `entry` that a remote lookup has found, and adds the entry to the local cache. Returns
    /// `None` if the lookup found nothing, or if the entry is damaged.
    pub fn finish_remote_lookup<T: DeserializeOwned>(&self, key: &Hash, entry: Option<Vec<u8>>) -> Option<T> {
        self.warn_if_remote_cache_failed();
        let entry = entry?;
        let value = cache::decode_entry(key, &entry)?;
        self.cache.put_entry(key, &entry);
        Some(value)
    }

    /// Puts `value` in the local cache, and in the remote one if there is one.
    pub fn put_in_caches(&self, key: &Hash, value: &impl Serialize) {
        let Some(remote_cache) = &self.remote_cache else {
            self.cache.put(key, value);
            return;
        };
        let entry = cache::encode_entry(key, value);
        self.cache.put_entry(key, &entry);
        if entry.len() as u64 <= remote::MAX_ENTRY_SIZE {
            remote_cache.start_upload(key, entry);
        }
    }

    fn warn_if_remote_cache_failed(&self) {
        if let Some(remote_cache) = &self.remote_cache
            && let Some(warning) = remote_cache.take_warning()
        {
            self.warn(&warning);
        }
    }

    /// Reads one of the link's inputs, and remembers its name for a reproducer.
    pub fn read_input(&self, path: &Path) -> Result<Bytes> {
        self.inputs_read.lock().expect("no holder panics").insert(path.to_owned());
        read_file(path)
    }

    pub fn inputs_read(&self) -> BTreeSet<PathBuf> {
        self.inputs_read.lock().expect("no holder panics").clone()
    }

    pub fn print(&self, text: &str) {
        self.runner.print(text);
    }

    pub fn warn(&self, text: &str) {
        self.print(&format!("offlink: warning: {text}"));
    }

    /// Identifies `tool` for a cache key, where nothing else needs its version.
    ///
    /// An ELF program is only hashed, which saves running it. A script is also run with `--version`, because the
    /// script's hash does not change when the program that it starts does.
    pub fn tool_fingerprint(&self, tool: &Tool) -> Result<ToolIdentity> {
        let program = read_file(tool.program())?;
        let version = if device_elf::is_elf(&program) { String::new() } else { self.runner.tool_version(tool)? };
        Ok(ToolIdentity { version, bytes: Some(self.hash_tool(tool)?) })
    }

    /// Identifies `tool` for a compile job. Its file is hashed only if jobs or their results outlive this process.
    pub fn tool_identity(&self, tool: &Tool) -> Result<ToolIdentity> {
        let options = &self.options;
        if options.dry_run {
            return Ok(ToolIdentity::default());
        }

        let needs_hash = options.hashes_tools
            || options.job_directory.is_some()
            || options.distributor.is_some()
            || self.remote_cache.is_some()
            || self.cache.directory().is_some();
        let bytes = if needs_hash { Some(self.hash_tool(tool)?) } else { None };
        Ok(ToolIdentity { version: self.runner.tool_version(tool)?, bytes })
    }

    /// Returns the hash of the file of `tool`. The local cache remembers it for as long as the file is not changed.
    fn hash_tool(&self, tool: &Tool) -> Result<Hash> {
        let hash_file = || Ok(blake3::hash(&read_file(tool.program())?));
        // The stamp is taken first. If the file then changes, the wrong hash goes under a stamp that never comes again.
        match FileStamp::new(tool.program(), SystemTime::now()) {
            Some(stamp) => self.cache.get_or_compute(&cache::key(&("tool", stamp)), hash_file),
            None => hash_file(),
        }
    }
}
