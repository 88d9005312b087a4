//! What every step of one link shares: threads, temporary files, the cache, tools and messages.

pub mod cache;
pub mod crash;
mod files;
mod scratch;
mod tool;
mod tools;
pub mod trace;
mod workers;

pub use files::{read_at_most, read_file, stream_atomically, write_atomically};
pub use scratch::Scratch;
pub use tool::{Tool, ToolIdentity, shell_word};
pub use tools::{Tools, driver_words};
pub use workers::Workers;

use crate::error::{Error, Result};
use crate::formats::device_elf;
use bytes::Bytes;
use cache::Cache;
use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use trace::Trace;

/// The settings that hold for all targets of a link.
#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    pub jobs: Option<usize>,
    pub verbose: bool,
    pub dry_run: bool,
    pub no_cache: bool,
    pub stats: bool,
    pub time_trace: Option<PathBuf>,
    pub time_trace_granularity: Option<u32>,
    pub cuda_path: Option<PathBuf>,
    pub rocm_path: Option<PathBuf>,
    pub llvm_options: Vec<String>,
    pub pass_plugins: Vec<PathBuf>,
    /// Messages go to [`Session::take_messages`], not to standard error.
    pub keeps_messages: bool,
}

impl SessionOptions {
    /// Whether compiling does more than give code. Then slices run one at a time, and never from the cache.
    pub fn is_experiment(&self) -> bool {
        !self.pass_plugins.is_empty() || crate::llvm::options_print(&self.llvm_options)
    }
}

pub struct Session {
    pub options: SessionOptions,
    pub workers: Workers,
    pub scratch: Scratch,
    pub cache: Cache,
    pub tools: Tools,
    pub trace: Trace,
    versions: Mutex<HashMap<PathBuf, String>>,
    inputs: Mutex<BTreeSet<PathBuf>>,
    messages: Mutex<String>,
}

impl Session {
    pub fn new(options: SessionOptions) -> Self {
        Self {
            workers: Workers::new(if options.is_experiment() { Some(1) } else { options.jobs }),
            scratch: Scratch::default(),
            cache: if options.no_cache || options.dry_run { Cache::off() } else { Cache::open() },
            tools: Tools::new(&options),
            trace: Trace::default(),
            versions: Mutex::default(),
            inputs: Mutex::default(),
            messages: Mutex::default(),
            options,
        }
    }

    /// Ends a link, failed or not: settles the cache's size, and writes the timings that were asked for.
    pub fn finish<T>(&self, linked: Result<T>) -> Result<T> {
        match cache::size_limit() {
            Ok(limit) => self.cache.settle(limit),
            Err(error) => self.warn(&format!("{error}; the cache is not trimmed")),
        }
        if self.options.stats {
            self.print(&self.trace.statistics());
        }
        let traced = self
            .options
            .time_trace
            .as_ref()
            .map_or(Ok(()), |path| write_atomically(path, &self.trace.to_chrome_json()));
        linked.and_then(|linked| traced.map(|()| linked))
    }

    /// Prints lines on standard error. A closed pipe must not fail the link.
    pub fn print(&self, text: &str) {
        let lines = format!("{}\n", text.trim_end());
        match text {
            "" => {}
            _ if self.options.keeps_messages => *self.messages.lock().expect("no holder panics") += &lines,
            _ => drop(std::io::stderr().write_all(lines.as_bytes())),
        }
    }

    pub fn take_messages(&self) -> String {
        std::mem::take(&mut self.messages.lock().expect("no holder panics"))
    }

    /// Reads one of the link's inputs, and remembers its name for a reproducer.
    pub fn read_input(&self, path: &Path) -> Result<Bytes> {
        self.inputs.lock().expect("no holder panics").insert(path.to_owned());
        read_file(path)
    }

    pub fn inputs_read(&self) -> BTreeSet<PathBuf> {
        self.inputs.lock().expect("no holder panics").clone()
    }

    pub fn warn(&self, text: &str) {
        self.print(&format!("offlink: warning: {text}"));
    }

    /// Describes a step, if the user asked to see them.
    pub fn explain(&self, step: impl FnOnce() -> String) {
        if self.options.verbose || self.options.dry_run {
            self.print(&step());
        }
    }

    /// Runs `tool` on `what`, and returns all that it printed.
    pub fn run(&self, tool: &Tool, what: &str) -> Result<String> {
        self.explain(|| tool.to_string());
        if self.options.dry_run {
            Ok(String::new())
        } else {
            self.trace.stage(&tool.name(), || tool.capture(&self.scratch, what))
        }
    }

    /// Reads the ELF file that `tool` made of `what`. NVIDIA's tools report success on a full disk.
    pub fn read_result(&self, tool: &Tool, path: &Path, what: &str) -> Result<Vec<u8>> {
        if self.options.dry_run {
            return Ok(Vec::new());
        }
        std::fs::read(path).ok().filter(|bytes| device_elf::is_whole(bytes)).ok_or_else(|| Error::Compile {
            what: what.to_owned(),
            cause: format!(
                "{} left its output unfinished: is the disk of {} full?",
                tool.name(),
                std::env::temp_dir().display()
            ),
        })
    }

    /// What stands for `tool` in a key of the cache.
    pub fn identity_of(&self, tool: &Tool) -> Result<ToolIdentity> {
        let hash_program = || read_file(tool.program()).map(|program| blake3::hash(&program));
        let bytes = self.cache.folder().is_some().then(hash_program).transpose()?;
        Ok(ToolIdentity { version: self.version_of(tool)?, bytes })
    }

    pub fn version_of(&self, tool: &Tool) -> Result<String> {
        if self.options.dry_run {
            return Ok(String::new());
        }
        let mut versions = self.versions.lock().expect("no holder panics");
        if !versions.contains_key(tool.program()) {
            let version = Tool::new(tool.program()).args(["--version"]).capture(&self.scratch, "--version")?;
            versions.insert(tool.program().to_owned(), version);
        }
        Ok(versions[tool.program()].clone())
    }
}
