//! One run of another program.

use super::{Scratch, limits};
use crate::error::{Error, Result};
use crate::formats::response;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

const TUNABLES: &str = "GLIBC_TUNABLES";
/// Has glibc grow the heap in large steps, and in huge pages. That spares ptxas most of its page faults.
const LARGE_HEAP: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432";
/// glibc reserves 64 MiB for the heap of each thread while there is room. Under `ulimit -v` that can leave none for the
/// stack of lld's next thread, though a lower limit would have.
const ONE_HEAP: &str = "glibc.malloc.arena_max=1";

#[derive(Clone, Debug, Default)]
pub struct Tool {
    program: PathBuf,
    args: Vec<OsString>,
    folder: Option<PathBuf>,
    windows_quoting: bool,
    has_large_heap: bool,
}

/// Tells one build of a tool from another.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ToolIdentity {
    /// What `--version` prints. That alone shows a change in the program behind a script.
    pub version: String,
    /// The hash of its file, unless nothing is kept after the link.
    pub bytes: Option<blake3::Hash>,
}

impl std::fmt::Display for Tool {
    /// As clang prints its commands, and quoted so that a shell reads the same words.
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, " \"{}\"", self.program.display())?;
        self.args.iter().try_for_each(|arg| write!(out, " {}", shell_word(&arg.to_string_lossy())))
    }
}

/// `text` as one word of a shell command. shlex would also quote each option that has a `=` or a comma.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./=:+,@%".contains(c));
    let quoter = shlex::Quoter::new().allow_nul(true);
    if is_plain { text.to_owned() } else { quoter.quote(text).expect("all text is allowed").into_owned() }
}

impl Tool {
    pub fn new(program: &Path) -> Self {
        Self { program: program.to_owned(), ..Self::default() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn in_folder(self, folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()), ..self }
    }

    pub fn with_windows_quoting(self, windows_quoting: bool) -> Self {
        Self { windows_quoting, ..self }
    }

    /// For a tool that runs many times, and allocates much.
    pub fn with_large_heap(self) -> Self {
        Self { has_large_heap: true, ..self }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.args
    }

    pub fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Runs it, and returns all that it printed.
    pub fn capture(&self, scratch: &Scratch, what: &str) -> Result<String> {
        // NVIDIA's tools leave temporary files when they are killed. Within our own folder those are removed with it.
        let temporaries = scratch.folder()?;
        let run = |command: &mut Command| command.env("TMPDIR", temporaries.path()).stdin(Stdio::null()).output();
        let output = self.start(scratch, run)?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
        self.check(output.status, what, said)
    }

    /// Runs it on our own standard streams.
    pub fn run(&self, scratch: &Scratch, what: &str) -> Result<()> {
        self.check(self.start(scratch, Command::status)?, what, String::new()).map(drop)
    }

    fn check(&self, status: ExitStatus, what: &str, output: String) -> Result<String> {
        if status.success() {
            Ok(output)
        } else {
            Err(Error::Tool { tool: self.name(), what: what.to_owned(), status, output })
        }
    }

    /// The settings of glibc's allocator for this run. The user's own win.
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

    fn start<T>(&self, scratch: &Scratch, finish: impl Fn(&mut Command) -> std::io::Result<T>) -> Result<T> {
        let attempt = |args: &[OsString]| {
            let mut command = Command::new(&self.program);
            if let Some(folder) = &self.folder {
                command.current_dir(folder);
            }
            if let Some(tunables) = self.tunables() {
                command.env(TUNABLES, tunables);
            }
            finish(command.args(args))
        };
        let result = match attempt(&self.args) {
            Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => {
                let folder = scratch.folder()?;
                let mut word = OsString::from("@");
                word.push(folder.write("arguments.rsp", &response::join(&self.args, self.windows_quoting))?);
                attempt(&[word])
            }
            result => result,
        };
        result.map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::MissingTool {
                tool: self.program.display().to_string(),
                remedy: "install it, or correct its path".into(),
            },
            _ => Error::io(&self.program)(error),
        })
    }
}
