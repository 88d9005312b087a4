//! Starts the other programs of a link, and prints their messages and ours.
//!
//! A compile job, which turns some device bitcode into an object, is cached by its own description. So a job must not
//! see the link's settings. It may use the runner, because nothing in the runner changes what a tool produces.

use super::Tool;
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::formats::device_elf;
use crate::trace;
use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(Default)]
pub struct Runner {
    pub scratch: Scratch,
    prints_commands: bool,
    explains_steps: bool,
    /// The buffer that collects messages. If there is none, they go to standard error.
    kept_messages: Option<Mutex<String>>,
    /// The output of `--version`, for each program that has been asked.
    versions: Mutex<HashMap<PathBuf, String>>,
}

impl Runner {
    pub fn new(is_verbose: bool, keeps_messages: bool) -> Self {
        let kept_messages = if keeps_messages { Some(Mutex::default()) } else { None };
        Self { prints_commands: is_verbose, explains_steps: is_verbose, kept_messages, ..Self::default() }
    }

    /// Makes [`Self::explain`] print, even if the commands of tools are not printed.
    pub fn explain_steps(&mut self) {
        self.explains_steps = true;
    }

    /// Prints `text` as whole lines. Errors are ignored, since a closed pipe must not fail the link.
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

    /// Returns the messages that have been kept since the last call.
    pub fn take_messages(&self) -> String {
        match &self.kept_messages {
            Some(kept) => std::mem::take(&mut *kept.lock().expect("no holder panics")),
            None => String::new(),
        }
    }

    /// Prints the description of a step, if the user has asked for verbose output.
    pub fn explain(&self, describe_step: impl FnOnce() -> String) {
        if self.explains_steps {
            self.print(&describe_step());
        }
    }

    /// Runs `tool`, and returns all that it printed. An error names `subject` as what the tool was working on.
    pub fn run(&self, tool: &Tool, subject: &str) -> Result<String> {
        if self.prints_commands {
            self.print(&tool.to_string());
        }
        trace::stage(&tool.name(), || tool.capture(&self.scratch, subject))
    }

    /// Runs `tool` like [`Self::run`], and returns the contents of the ELF file that the tool writes to `path`, and all
    /// that the tool printed.
    pub fn run_for_elf(&self, tool: &Tool, path: &Path, subject: &str) -> Result<(Vec<u8>, String)> {
        let messages = self.run(tool, subject)?;
        // NVIDIA's tools report success on a full disk.
        if let Ok(bytes) = std::fs::read(path)
            && device_elf::is_complete(&bytes)
        {
            return Ok((bytes, messages));
        }

        let directory = std::env::temp_dir();
        let cause = format!("{} left its output unfinished: is the disk of {} full?", tool.name(), directory.display());
        Err(Error::compile(subject, cause))
    }

    /// Returns what `tool --version` prints. Each program is run for this only once.
    pub fn tool_version(&self, tool: &Tool) -> Result<String> {
        let mut versions = self.versions.lock().expect("no holder panics");
        if !versions.contains_key(tool.program()) {
            let version = Tool::new(tool.program()).args(["--version"]).capture(&self.scratch, "--version")?;
            versions.insert(tool.program().to_owned(), version);
        }
        Ok(versions[tool.program()].clone())
    }
}
