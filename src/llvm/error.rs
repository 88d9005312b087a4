//! What LLVM refuses. The caller adds the input or the slice that it is about.

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The reader's or the parser's own words.
    #[error("{0}")]
    Unreadable(String),
    /// The verifier's first complaints.
    #[error("{0}")]
    Invalid(String),
    /// What the module linker, a pass or the backend reported.
    #[error("{}", .0.join("\n"))]
    Reported(Vec<String>),
    #[error("LLVM could not join the modules")]
    NotJoined,
    #[error("LLVM {} cannot generate code for {triple}", super::MAJOR)]
    NoBackend { triple: String },
    #[error("the backend cannot write this kind of file")]
    FileType,
    #[error("bad pass pipeline `{pipeline}`: {cause}")]
    Pipeline { pipeline: String, cause: String },
    #[error("bad LLVM option in `{}`: {cause}", options.join(" "))]
    Options { options: Vec<String>, cause: String },
    #[error("LLVM options cannot change between the links of one process")]
    OptionsChanged,
    /// The dynamic loader's own words.
    #[error("{0}")]
    Plugin(String),
    #[error("bad remark pattern `{pattern}`: {cause}")]
    Pattern { pattern: String, cause: String },
}
