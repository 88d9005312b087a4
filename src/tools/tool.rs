//! The command line of another program, and how to run it.

use super::child;
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::formats::response;
use crate::limits;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

const TUNABLES: &str = "GLIBC_TUNABLES";
/// This setting has glibc grow the heap in steps of 32 MiB, and in huge pages. That spares ptxas most of its page
/// faults.
const LARGE_HEAP: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432";
/// This setting has all threads share one heap. By default glibc reserves 64 MiB for the heap of each thread, as long
/// as there is room. Under `ulimit -v`, those heaps can leave no room for the stack of lld's next thread. lld would
/// then fail under a limit that is higher than one under which it works.
const ONE_HEAP: &str = "glibc.malloc.arena_max=1";

#[derive(Clone, Debug, Default)]
pub struct Tool {
    program: PathBuf,
    args: Vec<OsString>,
    directory: Option<PathBuf>,
    windows_quoting: bool,
    has_large_heap: bool,
}

/// Tells one build of a tool from another.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ToolIdentity {
    /// What `--version` prints. If the tool is a script, only this text shows a change in the program that the script
    /// starts.
    pub version: String,
    /// The hash of the tool's file. It is `None` if the link neither caches nor sends out any work, since hashing takes
    /// time.
    pub bytes: Option<blake3::Hash>,
}

impl std::fmt::Display for Tool {
    /// Prints the command as clang prints its own, quoted so that a shell reads the same arguments.
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, " \"{}\"", self.program.display())?;
        for arg in &self.args {
            write!(out, " {}", shell_quote(&arg.to_string_lossy()))?;
        }
        Ok(())
    }
}

/// Returns `text` as one argument of a shell command.
pub fn shell_quote(text: &str) -> String {
    // shlex alone would also quote each option that has a `=` or a comma.
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./=:+,@%".contains(c));
    if is_plain {
        return text.to_owned();
    }
    shlex::Quoter::new().allow_nul(true).quote(text).expect("all text is allowed").into_owned()
}

impl Tool {
    pub fn new(program: &Path) -> Self {
        Self { program: program.to_owned(), ..Self::default() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Sets the tool's working directory.
    pub fn in_directory(self, directory: &Path) -> Self {
        Self { directory: Some(directory.to_owned()), ..self }
    }

    /// Sets whether a response file for the tool is quoted by the rules of Windows.
    pub fn with_windows_quoting(self, windows_quoting: bool) -> Self {
        Self { windows_quoting, ..self }
    }

    /// Tunes glibc's allocator for a tool that runs many times, and allocates much.
    pub fn with_large_heap(self) -> Self {
        Self { has_large_heap: true, ..self }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.args
    }

    /// Returns the program's file name.
    pub fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Runs the tool, and returns all that it printed. An error names `subject` as what the tool was working on.
    pub fn capture(&self, scratch: &Scratch, subject: &str) -> Result<String> {
        // NVIDIA's tools leave temporary files when they are killed. So `TMPDIR` is the link's own directory, which
        // is removed with all that it holds.
        let temporaries = scratch.root()?;
        let output = self.execute(scratch, |command| child::output(command.env("TMPDIR", &temporaries)))?;

        let messages = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
        if !output.status.success() {
            return Err(self.exit_error(output.status, subject, messages));
        }
        Ok(messages)
    }

    /// Runs the tool on our own standard streams. An error names `subject` as what the tool was working on.
    pub fn run(&self, scratch: &Scratch, subject: &str) -> Result<()> {
        let status = self.execute(scratch, child::status)?;
        if !status.success() {
            return Err(self.exit_error(status, subject, String::new()));
        }
        Ok(())
    }

    fn exit_error(&self, status: ExitStatus, subject: &str, output: String) -> Error {
        Error::Tool { tool: self.name(), what: subject.to_owned(), status, output }
    }

    /// Builds the command and passes it to `run`, which starts it and waits for it. If the arguments are too long for
    /// the kernel, tries again with a response file.
    fn execute<T>(&self, scratch: &Scratch, run: impl Fn(&mut Command) -> std::io::Result<T>) -> Result<T> {
        let mut result = run(&mut self.command(&self.args));
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::ArgumentListTooLong) {
            let directory = scratch.create_directory()?;
            let mut argument = OsString::from("@");
            argument.push(directory.write("arguments.rsp", &response::join(&self.args, self.windows_quoting))?);
            result = run(&mut self.command(&[argument]));
        }

        result.map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::MissingTool {
                tool: self.program.display().to_string(),
                remedy: "install it, or correct its path".into(),
            },
            _ => Error::io(&self.program)(error),
        })
    }

    fn command(&self, args: &[OsString]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(args);
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        if let Some(tunables) = self.tunables() {
            command.env(TUNABLES, tunables);
        }
        command
    }

    /// Returns the settings of glibc's allocator for this run, unless the user has set some.
    fn tunables(&self) -> Option<&'static str> {
        if std::env::var_os(TUNABLES).is_some() {
            None
        } else if limits::is_address_space_limited() {
            Some(ONE_HEAP)
        } else if self.has_large_heap {
            Some(LARGE_HEAP)
        } else {
            None
        }
    }
}
