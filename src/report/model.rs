//! The data of a kernel report, which is also its JSON format.
//!
//! Users keep these files, so a JSON field may be added but never changed or removed. A value that is not known is
//! `None`, and absent from the JSON.
//!
//! A *slice* is a group of kernels that the link optimizes together, as one LLVM module. A *finding* is a likely cause
//! of a slow kernel.

use crate::formats::resources::{FunctionResources, KernelResources};
use crate::model::label;
use crate::remark::{self, RemarkKind};
use crate::target::Target;
use crate::target::occupancy::Occupancy;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::{Path, PathBuf};

/// The version of the JSON format.
const VERSION: u64 = 1;
/// The size of the largest saved report that is read. A report of 5,000 kernels takes some 10 MiB.
const MAX_SIZE_MIB: usize = 1024;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

#[derive(Serialize, Deserialize)]
pub struct Report {
    version: u64,
    pub targets: Vec<TargetReport>,
}

/// The kernels and findings of one device image.
#[derive(Serialize, Deserialize)]
pub struct TargetReport {
    pub triple: String,
    pub arch: String,
    /// Whether the report was made by the link of the image, and not from a finished program.
    #[serde(rename = "of_link", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_link: bool,
    pub kernels: Vec<Kernel>,
    /// The findings, worst first.
    #[serde(default)]
    pub findings: Vec<Finding>,
}

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
pub struct Kernel {
    pub symbol: String,
    /// The demangled name.
    pub name: String,
    /// The short name that people see. Kernels of different names have different labels. A report from a release that
    /// saved no labels is given them when it is read.
    #[serde(default)]
    pub label: String,
    /// Where the kernel's code was written: the lambda or functor that it runs, or else the kernel itself.
    #[serde(flatten)]
    pub location: SourceLocation,
    #[serde(flatten)]
    pub resources: KernelResources,
    pub occupancy: Option<Occupancy>,
    /// The sum of the [weights](Function::weight) of its functions.
    pub weight: Option<u64>,
    /// The code size of the kernel and of all the functions that it reaches.
    pub total_code_bytes: Option<u32>,
    /// The spills of the kernel and of all the functions that it reaches.
    pub total_spill_bytes: Option<u32>,
    /// The symbol of the callee that needs the most registers, if that callee needs more than the kernel's own code.
    pub registers_set_by: Option<String>,
    /// The kernel itself, and then each function that it reaches. A caller comes before its callees.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Function>,

    // The remaining fields are known only to a link, and not to a report of a finished program.
    /// The variables in shared memory, largest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared_variables: Vec<Variable>,
    /// The calls that were not inlined, in the kernel and in every function that the kernel reaches by direct calls.
    pub calls: Option<Vec<Call>>,
    /// The symbols of those `functions` whose stack frame has no fixed size.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dynamic_frames: Vec<String>,
    pub remarks: Option<Vec<Remark>>,
    pub slice: Option<Slice>,
}

/// A position in a source file, as far as it is known. Lines and columns count from 1.
#[skip_serializing_none]
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLocation {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// The directory that `file` is relative to.
    pub directory: Option<String>,
}

/// A kernel, or a function that the kernel reaches.
#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Function {
    pub symbol: String,
    /// The caller on a shortest chain of calls from the kernel. The kernel itself has none.
    pub caller: Option<String>,
    /// Whether the function counts as reached because it is address-taken and `caller` makes an indirect call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub through_pointer: bool,
    #[serde(flatten)]
    pub location: SourceLocation,
    #[serde(flatten)]
    pub resources: FunctionResources,
    /// An estimate of the bytes of code that one thread of the kernel runs in this function. See [`super::weight`].
    pub weight: Option<u64>,
    /// The arrays in the function's stack frame.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arrays: Vec<Variable>,
}

/// A variable on the stack or in shared memory.
#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct Variable {
    pub name: Option<String>,
    pub bytes: u32,
    #[serde(flatten)]
    pub location: SourceLocation,
}

/// The calls from one function to another.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub caller: String,
    /// The callee's symbol. An indirect call has none.
    pub callee: Option<String>,
    /// The callee's demangled name.
    pub name: Option<String>,
    /// The number of call sites.
    pub count: u32,
    #[serde(flatten)]
    pub location: SourceLocation,
}

/// One of LLVM's optimization remarks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    pub kind: RemarkKind,
    /// The pass that made the remark, such as `inline`.
    pub pass: String,
    pub name: String,
    /// The symbol of the function that the remark is about.
    pub function: String,
    #[serde(flatten)]
    pub location: SourceLocation,
    pub message: String,
    pub arguments: Vec<Argument>,
    /// How often LLVM made the remark, in all slices of the target together.
    pub count: u32,
}

/// One of the key-value pairs that make up a remark's message.
#[derive(Clone, Serialize, Deserialize)]
pub struct Argument {
    pub key: String,
    pub value: String,
    #[serde(flatten)]
    pub location: SourceLocation,
}

/// The slice that a kernel was compiled in.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct Slice {
    /// The index of the slice among the slices of its target.
    pub number: usize,
    /// How many kernels the slice has.
    pub kernels: usize,
    /// How long the slice took to compile.
    pub seconds: f64,
    /// Why the kernel had to be in the *anchor* slice, which holds all code that cannot be compiled separately.
    #[serde(rename = "tied_by")]
    pub anchor_reason: Option<String>,
}

/// The kinds of finding. Findings of equal cost are listed in this order.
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
    LowOccupancy,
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
            Self::LowOccupancy => "Low occupancy",
            Self::OccupancyStep => "Just past an occupancy step",
            Self::SlowSlice => "One slow slice",
        }
    }
}

/// A likely cause of slowness in one or more kernels, with text on what it costs, where it comes from and what to try.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The symbols of the kernels that have the finding, worst first.
    pub kernels: Vec<String>,
    /// The chain of calls from the first kernel to the function that is the cause. Empty if the cause is in the kernel
    /// itself, or in a function that was inlined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<String>,
    /// The place in the source that `origin` names.
    #[serde(flatten)]
    pub location: SourceLocation,
    /// The likely cost, by which findings are ranked: the share of its time that the first kernel is taken to lose,
    /// times the kernel's weight.
    pub score: Option<u64>,
    /// Whether the loss is small or the kernels are trivial. Such findings come last, and summaries only count them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub minor: bool,
    pub cost: String,
    pub origin: String,
    pub advice: String,
}

#[derive(Debug, thiserror::Error)]
pub enum UnreadableReport {
    #[error("the report is larger than {MAX_SIZE_MIB} MiB")]
    TooLarge,
    #[error("a report must be saved as UTF-8, not UTF-16 or a code page: {0}")]
    Encoding(#[from] std::str::Utf8Error),
    #[error("it is not a kernel report: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the report is of version {0}, and this offlink reads version {VERSION}")]
    Version(u64),
}

/// Returns whether the file at `path`, which holds `bytes`, is meant to be a saved report. It may still be damaged.
pub fn looks_like_saved_report(path: &Path, bytes: &[u8]) -> bool {
    without_byte_order_mark(bytes).trim_ascii_start().starts_with(b"{")
        || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

impl Report {
    pub fn new(targets: Vec<TargetReport>) -> Self {
        Self { version: VERSION, targets }
    }

    /// Parses a saved report. The version is checked first, since another version may have other fields.
    pub fn from_json(bytes: &[u8]) -> Result<Self, UnreadableReport> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }

        if bytes.len() > MAX_SIZE_MIB << 20 {
            return Err(UnreadableReport::TooLarge);
        }
        let text = str::from_utf8(without_byte_order_mark(bytes))?;
        match serde_json::from_str::<Versioned>(text)?.version {
            VERSION => {}
            other => return Err(UnreadableReport::Version(other)),
        }

        let mut report: Self = serde_json::from_str(text)?;
        for target in &mut report.targets {
            if target.kernels.iter().any(|kernel| kernel.label.is_empty()) {
                super::labels::assign(&mut target.kernels);
            }
        }
        Ok(report)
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
    /// Returns the bytes that the kernel and its callees spill together.
    pub fn spills(&self) -> Figure {
        if let Some(total) = self.total_spill_bytes
            && !self.may_have_unseen_callees()
        {
            return Figure::Exact(total);
        }
        let of_callees = self.callees().iter().filter_map(|callee| callee.resources.spill_bytes);
        let known = of_callees.fold(self.resources.spill_bytes.unwrap_or(0), u32::saturating_add);
        if self.resources.spill_bytes.is_some() && self.is_known_to_call_nothing() {
            return Figure::Exact(known);
        }
        Figure::AtLeast(known)
    }

    /// Returns the size of the code of the kernel and its callees together.
    pub fn code(&self) -> Figure {
        match self.total_code_bytes {
            Some(total) if self.may_have_unseen_callees() => Figure::AtLeast(total),
            Some(total) => Figure::Exact(total),
            None if self.is_known_to_call_nothing() => self.resources.code_bytes.into(),
            None => Figure::AtLeast(self.resources.code_bytes.unwrap_or(0)),
        }
    }

    /// The first release saved no `functions` and no totals, but its `calls` can show that there is no callee.
    fn is_known_to_call_nothing(&self) -> bool {
        self.calls.as_ref().is_some_and(Vec::is_empty)
    }

    /// Returns whether the kernel is from a finished image, which does not show where an indirect call goes, and has
    /// the stack that such a call leads to: one of unknown size, or the large one that is assumed in its place.
    pub fn may_have_unseen_callees(&self) -> bool {
        const ASSUMED_STACK_BYTES: u32 = 16 << 10;
        let resources = &self.resources;
        let has_such_stack =
            resources.stack_unbounded == Some(true) || resources.stack_bytes >= Some(ASSUMED_STACK_BYTES);
        self.calls.is_none() && has_such_stack
    }

    /// Returns the size of one thread's stack.
    pub fn stack(&self) -> Figure {
        match self.resources.stack_bytes {
            Some(bytes) if self.resources.stack_unbounded != Some(true) => Figure::Exact(bytes),
            bytes => Figure::AtLeast(bytes.unwrap_or(0)),
        }
    }

    /// Returns the functions that the kernel reaches, at any depth.
    pub fn callees(&self) -> &[Function] {
        // The first function is the kernel itself.
        self.functions.get(1..).unwrap_or_default()
    }
}

/// A number of which a report may know only a part. It is shown as `12`, as `12+?`, or as `?` if no part is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    Exact(u32),
    AtLeast(u32),
}

impl Figure {
    pub fn known_part(self) -> u32 {
        let (Self::Exact(value) | Self::AtLeast(value)) = self;
        value
    }
}

impl From<Option<u32>> for Figure {
    fn from(value: Option<u32>) -> Self {
        value.map_or(Self::AtLeast(0), Self::Exact)
    }
}

impl std::fmt::Display for Figure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exact(value) => write!(formatter, "{value}"),
            Self::AtLeast(0) => write!(formatter, "?"),
            Self::AtLeast(value) => write!(formatter, "{value}+?"),
        }
    }
}

impl SourceLocation {
    /// Converts a location from debug information, in which 0 stands for an unknown line or column.
    pub fn from_debug_info(location: Option<&remark::Location>) -> Self {
        let Some(location) = location else { return Self::default() };
        let has_directory = !matches!(location.directory.as_str(), "" | ".");
        Self {
            file: Some(location.file.clone()),
            line: if location.line > 0 { Some(location.line) } else { None },
            column: if location.column > 0 { Some(location.column) } else { None },
            directory: if has_directory { Some(location.directory.clone()) } else { None },
        }
    }

    /// Returns the path of the source file, with its directory.
    pub fn path(&self) -> Option<PathBuf> {
        let file = self.file.as_ref()?;
        Some(Path::new(self.directory.as_deref().unwrap_or_default()).join(file))
    }

    /// Returns `file:line`, or only `file` if the line is not known.
    pub fn describe(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        match self.line {
            Some(line) => Some(format!("{file}:{line}")),
            None => Some(file.clone()),
        }
    }

    /// Returns `separator` followed by `file:line`, or an empty string if the file is not known.
    pub fn describe_after(&self, separator: &str) -> String {
        match self.describe() {
            Some(location) => format!("{separator}{location}"),
            None => String::new(),
        }
    }
}

impl Remark {
    /// Returns the value of the first argument that is named `key`.
    pub fn argument(&self, key: &str) -> Option<&str> {
        self.arguments.iter().find(|argument| argument.key == key).map(|argument| argument.value.as_str())
    }

    /// Returns the remark's `file:line`, or the name of its function if it has no source location.
    pub fn location_or_function(&self) -> String {
        self.location.describe().unwrap_or_else(|| label(&self.function))
    }
}
