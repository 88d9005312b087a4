//! Why a link failed.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The `reason` of an [`Error::Version`] whose input needs exactly the LLVM that made it. For any other reason, a newer
/// LLVM can link the input too.
pub(crate) const NEEDS_ITS_OWN_LLVM: &str = "OpenMP code for a GPU must be linked by the LLVM that compiled it";

/// Why a link failed. Its text is written for the user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is missing, malformed or at odds with another.
    #[error("{0}")]
    Usage(String),
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    /// One of the user's files cannot be used.
    #[error("{name}: {cause}")]
    Input { name: String, cause: String },
    /// Bitcode that another LLVM major has to link.
    #[error(
        "{name}: {reason}: it was made by LLVM {made_by}, and this offlink uses LLVM {}\n{remedy}",
        crate::llvm::version()
    )]
    Version { name: String, made_by: String, needed_major: u32, reason: &'static str, remedy: String },
    /// Duplicate or undefined symbols, one paragraph each.
    #[error("{}", .0.join("\n"))]
    Symbols(Vec<String>),
    /// Some device code could not be compiled or linked. `what` names it.
    #[error("{what}: {cause}")]
    Compile { what: String, cause: String },
    /// A program or a device library is not installed.
    #[error("{tool} was not found: {remedy}")]
    MissingTool { tool: String, remedy: String },
    /// A program that we started failed. `output` is what it printed, if that was captured.
    #[error("{tool} failed on {what} ({status}){}{output}", if output.is_empty() { "" } else { ":\n" })]
    Tool { tool: String, what: String, status: std::process::ExitStatus, output: String },
}

impl Error {
    /// Returns the major versions of LLVM whose builds of offlink could link the input that this error is about. The
    /// needed version is first, and any newer ones follow. The list is empty unless the error is an [`Error::Version`].
    pub(crate) fn suitable_llvm_majors(&self) -> Vec<u32> {
        let &Self::Version { needed_major, reason, .. } = self else { return Vec::new() };
        let newer_will_do = reason != NEEDS_ITS_OWN_LLVM;
        let majors = crate::versions::RELEASES.iter().map(|release| release.major);
        majors.filter(|&major| major == needed_major || (newer_will_do && major > needed_major)).collect()
    }

    /// Adds the line `note` to the text of an [`Error::Version`]. Any other error is returned as it is.
    pub(crate) fn with_note(mut self, note: &str) -> Self {
        if let Self::Version { remedy, .. } = &mut self {
            *remedy += &format!("\n{note}");
        }
        self
    }

    pub(crate) fn input(name: impl ToString, cause: impl ToString) -> Self {
        Self::Input { name: name.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }

    pub(crate) fn compile(what: impl ToString, cause: impl ToString) -> Self {
        Self::Compile { what: what.to_string(), cause: cause.to_string() }
    }

    /// Puts `subject`, which says what the file was for, before the text of an I/O error, since the name of a temporary
    /// file means little to the user.
    pub(crate) fn with_subject(self, subject: &str) -> Self {
        match self {
            Self::Io { .. } => Self::compile(subject, self),
            other => other,
        }
    }

    /// Returns a function for `map_err` that names `path` as the file that an I/O error is about.
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
