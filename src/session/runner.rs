//! Starts the other programs of a link, and shows what they and we have to say.
//!
//! This is all of a session that a job may use. Nothing in it changes what a tool makes.

use super::{Scratch, Tool, trace};
use crate::error::{Error, Result};
use crate::formats::device_elf;
use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(Default)]
pub struct Runner {
    pub scratch: Scratch,
    shows_steps: bool,
    /// If there is none, messages go to standard error.
    kept_messages: Option<Mutex<String>>,
    versions: Mutex<HashMap<PathBuf, String>>,
}

impl Runner {
    pub fn new(shows_steps: bool, keeps_messages: bool) -> Self {
        Self { shows_steps, kept_messages: keeps_messages.then(Mutex::default), ..Self::default() }
    }

    /// A closed pipe must not fail the link.
    pub fn print(&self, text: &str) {
        if text.is_empty() {
            return;
        }
        let lines = format!("{}\n", text.trim_end());
        match &self.kept_messages {
            Some(kept) => *kept.lock().expect("no holder panics") += &lines,
            None => drop(std::io::stderr().write_all(lines.as_bytes())),
        }
    }

    pub fn take_messages(&self) -> String {
        let take = |kept: &Mutex<String>| std::mem::take(&mut *kept.lock().expect("no holder panics"));
        self.kept_messages.as_ref().map(take).unwrap_or_default()
    }

    /// Describes a step, if the user asked to see them.
    pub fn explain(&self, step: impl FnOnce() -> String) {
        if self.shows_steps {
            self.print(&step());
        }
    }

    /// Runs `tool` on `what`, and returns all that it printed.
    pub fn run(&self, tool: &Tool, what: &str) -> Result<String> {
        self.explain(|| tool.to_string());
        trace::stage(&tool.name(), || tool.capture(&self.scratch, what))
    }

    /// Runs `tool`, and returns the ELF file that it leaves at `path` with all that it printed.
    pub fn make(&self, tool: &Tool, path: &Path, what: &str) -> Result<(Vec<u8>, String)> {
        let said = self.run(tool, what)?;
        // NVIDIA's tools report success on a full disk.
        match std::fs::read(path) {
            Ok(bytes) if device_elf::is_complete(&bytes) => Ok((bytes, said)),
            _ => {
                let (name, disk) = (tool.name(), std::env::temp_dir());
                let cause = format!("{name} left its output unfinished: is the disk of {} full?", disk.display());
                Err(Error::compile(what, cause))
            }
        }
    }

    pub fn version_of(&self, tool: &Tool) -> Result<String> {
        let mut versions = self.versions.lock().expect("no holder panics");
        if !versions.contains_key(tool.program()) {
            let version = Tool::new(tool.program()).args(["--version"]).capture(&self.scratch, "--version")?;
            versions.insert(tool.program().to_owned(), version);
        }
        Ok(versions[tool.program()].clone())
    }
}
