//! LLVM's optimization remarks as plain data that can be cached, and the filters that select them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RemarkKind {
    Passed,
    Missed,
    Analysis,
}

impl RemarkKind {
    /// Returns the clang flag that asks for remarks of this kind.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Passed => "-Rpass",
            Self::Missed => "-Rpass-missed",
            Self::Analysis => "-Rpass-analysis",
        }
    }
}

/// A source location. A `column` of zero is unknown.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The compiler's working directory, from which a relative `file` starts.
    pub directory: String,
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)?;
        if self.column > 0 {
            write!(out, ":{}", self.column)?;
        }
        Ok(())
    }
}

/// A fragment of a remark's message, with a key that says what it is, such as `Callee`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Argument {
    pub key: String,
    pub value: String,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Remark {
    pub location: Option<Location>,
    /// The symbol of the function that the remark is about.
    pub function: String,
    pub kind: RemarkKind,
    pub pass: String,
    /// The identifier that the pass gives this kind of remark, such as `NeverInline`.
    pub name: String,
    pub arguments: Vec<Argument>,
}

impl Remark {
    /// Returns the text of the remark, as clang prints it.
    pub fn message(&self) -> String {
        self.arguments.iter().map(|argument| argument.value.as_str()).collect()
    }
}

/// For each kind of remark, a POSIX regular expression for the passes whose remarks are wanted. An empty expression
/// matches no pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RemarkFilters {
    pub passed: String,
    pub missed: String,
    pub analysis: String,
}

impl RemarkFilters {
    /// Returns filters for every kind of remark of the passes that `pattern` matches.
    pub fn every_kind(pattern: &str) -> Self {
        Self { passed: pattern.into(), missed: pattern.into(), analysis: pattern.into() }
    }

    /// Returns filters for the remarks that kernel reports use. Every link collects these remarks, even if no report is
    /// asked for, so that a later request for a report does not have to compile cached code again.
    pub fn for_reports() -> Self {
        Self { missed: "^(openmp-opt|inline|regalloc)$".into(), ..Self::every_kind("^openmp-opt$") }
    }

    /// Returns the regular expression for the remarks of `kind`.
    pub fn pattern(&self, kind: RemarkKind) -> &str {
        match kind {
            RemarkKind::Passed => &self.passed,
            RemarkKind::Missed => &self.missed,
            RemarkKind::Analysis => &self.analysis,
        }
    }

    /// Returns filters for the remarks that `self` or `other` selects.
    pub fn or(&self, other: &Self) -> Self {
        let either = |kind| match (self.pattern(kind), other.pattern(kind)) {
            ("", only) | (only, "") => only.to_owned(),
            (first, second) => format!("{first}|{second}"),
        };
        Self {
            passed: either(RemarkKind::Passed),
            missed: either(RemarkKind::Missed),
            analysis: either(RemarkKind::Analysis),
        }
    }
}
