//! The errors of calls into LLVM. The caller adds which input or which code an error is about.

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// Bitcode, textual IR or a response file could not be read. Holds LLVM's message.
    #[error("{0}")]
    Unreadable(String),
    /// The verifier rejected a module. Holds the first lines of its output.
    #[error("{0}")]
    Invalid(String),
    /// The IR linker, a pass or the backend reported these errors.
    #[error("{}", .0.join("\n"))]
    Reported(Vec<String>),
    /// The IR linker failed without reporting why.
    #[error("LLVM could not join the modules")]
    NotJoined,
    #[error("LLVM {} cannot generate code for {triple}", super::MAJOR)]
    NoBackend { triple: String },
    /// `addPassesToEmitFile` failed.
    #[error("the backend cannot write this kind of file")]
    FileType,
    #[error("bad pass pipeline `{pipeline}`: {cause}")]
    Pipeline { pipeline: String, cause: String },
    #[error("bad LLVM option in `{}`: {cause}", options.join(" "))]
    Options { options: Vec<String>, cause: String },
    #[error("LLVM options cannot change between the links of one process")]
    OptionsChanged,
    /// A pass plugin could not be loaded. Holds the loader's message.
    #[error("{0}")]
    Plugin(String),
    #[error("bad remark pattern `{pattern}`: {cause}")]
    Pattern { pattern: String, cause: String },
}

/// Returns the `reason` for one of LLVM's fatal errors, without the dump of the SelectionDAG that follows "Cannot
/// select".
pub fn without_dump(reason: String) -> String {
    let Some(dump) = reason.strip_prefix("Cannot select: ") else { return reason };
    let operation = match dump.strip_prefix("intrinsic %") {
        Some(intrinsic) => intrinsic,
        // The first node reads as in `0x5558066d: f64 = fpow 0x5558066f, 0x5558066a`.
        None => dump.split_once(" = ").map_or(dump, |(_, rest)| rest),
    };
    let operation = operation.split(|c: char| c.is_whitespace() || c == '<').next().unwrap_or_default();
    let place = match dump.rsplit_once("In function: ") {
        Some((_, function)) => format!(" in `{}`", crate::names::demangle(function.trim())),
        None => String::new(),
    };
    format!("LLVM {} has no code for the operation `{operation}`{place} on this processor", super::MAJOR)
}
