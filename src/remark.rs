//! Optimization remarks, as LLVM's diagnostic objects hold them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RemarkKind {
    Passed,
    Missed,
    Analysis,
}

impl RemarkKind {
    /// The clang flag that asks for this kind.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Passed => "-Rpass",
            Self::Missed => "-Rpass-missed",
            Self::Analysis => "-Rpass-analysis",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// Where the compiler ran; a relative `file` starts here.
    pub directory: String,
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Argument {
    pub key: String,
    pub value: String,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Remark {
    pub location: Option<Location>,
    pub function: String,
    pub kind: RemarkKind,
    pub pass: String,
    pub name: String,
    pub arguments: Vec<Argument>,
}

impl Remark {
    pub fn message(&self) -> String {
        self.arguments.iter().map(|argument| argument.value.as_str()).collect()
    }
}

/// POSIX patterns for the passes whose remarks are wanted. An empty one matches no pass.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RemarkFilters {
    pub passed: String,
    pub missed: String,
    pub analysis: String,
}
