//! The saved report. Users keep these files: add fields, and never change or remove one.

use crate::formats::resources::{FunctionResources, KernelResources};
use crate::remark::RemarkKind;
use crate::target::Target;
use crate::target::occupancy::Occupancy;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::{Path, PathBuf};

const VERSION: u64 = 1;
/// A report of 5,000 kernels takes some 10 MiB.
const LARGEST_MEBIBYTES: usize = 1024;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

#[derive(Serialize, Deserialize)]
pub struct Report {
    version: u64,
    pub targets: Vec<TargetReport>,
}

#[derive(Serialize, Deserialize)]
pub struct TargetReport {
    pub triple: String,
    pub arch: String,
    pub kernels: Vec<Kernel>,
    /// Worst first.
    #[serde(default)]
    pub findings: Vec<Finding>,
}

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
pub struct Kernel {
    pub symbol: String,
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub figures: KernelResources,
    pub occupancy: Option<Occupancy>,
    /// With all the functions that it reaches.
    pub total_code_bytes: Option<u32>,
    pub total_spill_bytes: Option<u32>,
    /// The callee that needs more registers than the kernel itself, and than any other.
    pub registers_set_by: Option<String>,
    /// Itself first, and a caller before its callees.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Function>,
    /// Largest first. Known only to the link, like all that follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared_variables: Vec<Variable>,
    pub calls: Option<Vec<Call>>,
    /// The functions among itself and its callees whose stack frame has no fixed size.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dynamic_frames: Vec<String>,
    pub remarks: Option<Vec<Remark>>,
    pub slice: Option<Slice>,
}

#[skip_serializing_none]
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub directory: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Function {
    pub symbol: String,
    /// On a shortest way from the kernel.
    pub caller: Option<String>,
    /// Its address is taken, and that caller calls through a pointer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub through_pointer: bool,
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub figures: FunctionResources,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arrays: Vec<Variable>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct Variable {
    pub name: Option<String>,
    pub bytes: u32,
    #[serde(flatten)]
    pub place: Place,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub caller: String,
    /// Absent for a call through a pointer.
    pub callee: Option<String>,
    pub name: Option<String>,
    pub count: u32,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    pub kind: RemarkKind,
    pub pass: String,
    pub name: String,
    pub function: String,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    pub arguments: Vec<Argument>,
    /// How often it was made in all slices of the target.
    pub count: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Argument {
    pub key: String,
    pub value: String,
    #[serde(flatten)]
    pub place: Place,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct Slice {
    pub number: usize,
    pub kernels: usize,
    pub seconds: f64,
    /// Why the kernel could not have another slice.
    pub tied_by: Option<String>,
}

/// From the worst to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    Spills,
    UnboundedStack,
    StackArray,
    StackUse,
    GlobalizedVariable,
    GenericMode,
    SharedMemory,
    IndirectCall,
    OccupancyStep,
    SlowSlice,
}

impl FindingKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Spills => "Register spills",
            Self::UnboundedStack => "Unbounded stack",
            Self::StackArray => "Large array on the stack",
            Self::StackUse => "Spills or arrays on the stack",
            Self::SharedMemory => "Shared memory limits occupancy",
            Self::GlobalizedVariable => "Globalized variable",
            Self::GenericMode => "Generic mode",
            Self::IndirectCall => "Indirect call",
            Self::OccupancyStep => "Just past an occupancy step",
            Self::SlowSlice => "One slow slice",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// Their symbols, the worst first.
    pub kernels: Vec<String>,
    /// The calls from that one to the function that is the cause, if that is another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<String>,
    pub cost: String,
    pub origin: String,
    pub advice: String,
}

#[derive(Debug, thiserror::Error)]
pub enum UnreadableReport {
    #[error("the report is larger than {LARGEST_MEBIBYTES} MiB")]
    TooLarge,
    #[error("a report must be saved as UTF-8, not UTF-16 or a code page: {0}")]
    Encoding(#[from] std::str::Utf8Error),
    #[error("it is not a kernel report: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the report is of version {0}, and this offlink reads version {VERSION}")]
    Version(u64),
}

impl Report {
    pub fn new(targets: Vec<TargetReport>) -> Self {
        Self { version: VERSION, targets }
    }

    pub(super) fn is_meant_to_be_one(path: &Path, bytes: &[u8]) -> bool {
        let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii_start();
        text.starts_with(b"{") || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self, UnreadableReport> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        if bytes.len() > LARGEST_MEBIBYTES << 20 {
            return Err(UnreadableReport::TooLarge);
        }
        let text = str::from_utf8(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes))?;
        match serde_json::from_str::<Versioned>(text)?.version {
            VERSION => Ok(serde_json::from_str(text)?),
            other => Err(UnreadableReport::Version(other)),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }
}

impl TargetReport {
    pub fn target(&self) -> Target {
        Target::new(&self.triple, &self.arch)
    }
}

impl Kernel {
    /// With its callees', where those are known.
    pub fn all_spill_bytes(&self) -> Option<u32> {
        self.total_spill_bytes.or(self.figures.spill_bytes)
    }

    pub fn callees(&self) -> &[Function] {
        self.functions.get(1..).unwrap_or_default()
    }
}

impl Place {
    pub fn path(&self) -> Option<PathBuf> {
        Some(Path::new(self.directory.as_deref().unwrap_or_default()).join(self.file.as_ref()?))
    }

    /// `file:line`, as far as they are known.
    pub fn describe(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

impl Remark {
    pub fn argument(&self, key: &str) -> Option<&str> {
        self.arguments.iter().find(|argument| argument.key == key).map(|argument| argument.value.as_str())
    }
}
