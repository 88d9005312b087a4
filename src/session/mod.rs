//! What every step of one link shares: threads, temporary files, the cache, tools and messages.

pub mod cache;
pub mod crash;
mod scratch;
mod tool;
mod tools;
pub mod trace;
mod workers;

pub use scratch::{Scratch, read_file, write_atomically};
pub use tool::Tool;
pub use tools::{Tools, driver_words};
pub use workers::Workers;

use crate::error::{Error, Result};
use cache::Cache;
use std::collections::HashMap;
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
            options,
        }
    }

    /// Ends a link, failed or not: settles the cache's size, and writes the timings that were asked for.
    pub fn finish(&self, linked: Result<()>) -> Result<()> {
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
        linked.and(traced)
    }

    /// Prints lines on standard error. A closed pipe must not fail the link.
    pub fn print(&self, text: &str) {
        if !text.is_empty() {
            drop(std::io::stderr().write_all(format!("{}\n", text.trim_end()).as_bytes()));
        }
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

    /// Reads the file that a tool was run to write.
    pub fn read_result(&self, path: &Path) -> Result<Vec<u8>> {
        if self.options.dry_run { Ok(Vec::new()) } else { std::fs::read(path).map_err(Error::io(path)) }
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
