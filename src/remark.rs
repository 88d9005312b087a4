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
        write!(out, "{}:{}", self.file, self.line)?;
        if self.column > 0 { write!(out, ":{}", self.column) } else { Ok(()) }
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RemarkFilters {
    pub passed: String,
    pub missed: String,
    pub analysis: String,
}

impl RemarkFilters {
    /// Every kind of remark of the passes that `pattern` matches.
    pub fn every_kind(pattern: &str) -> Self {
        Self { passed: pattern.into(), missed: pattern.into(), analysis: pattern.into() }
    }

    /// What kernel reports explain with. Every link collects these, so a report needs no slice compiled again.
    pub fn for_reports() -> Self {
        Self { missed: "^(openmp-opt|inline|regalloc)$".into(), ..Self::every_kind("^openmp-opt$") }
    }

    pub fn pattern(&self, kind: RemarkKind) -> &str {
        match kind {
            RemarkKind::Passed => &self.passed,
            RemarkKind::Missed => &self.missed,
            RemarkKind::Analysis => &self.analysis,
        }
    }

    pub fn or(&self, other: &Self) -> Self {
        let either = |kind| match (self.pattern(kind), other.pattern(kind)) {
            ("", only) | (only, "") => only.to_owned(),
            (own, others) => format!("{own}|{others}"),
        };
        Self {
            passed: either(RemarkKind::Passed),
            missed: either(RemarkKind::Missed),
            analysis: either(RemarkKind::Analysis),
        }
    }
}
