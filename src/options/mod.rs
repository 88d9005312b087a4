//! The settings of a link, whichever command line they came from.

mod bad_value;
pub mod sycl;
pub mod symbols;

pub use bad_value::BadValue;

use crate::remark::RemarkFilters;
use clap::ValueEnum;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// How finely a program is cut into slices, which are compiled in parallel and cached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum SliceMode {
    /// A few kernels of one source file in each slice, or all that share a library
    #[default]
    Auto,
    /// As fine as is correct
    Kernel,
    /// One module, as clang-linker-wrapper links
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum PtxasMode {
    /// `ptxas -c`, as clang-linker-wrapper runs it
    #[default]
    Relocatable,
    /// `ptxas -ewp` for closed slices: fewer registers
    Whole,
}

/// What a device link makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Emit {
    /// Optimized IR as text
    Ll,
    /// Optimized bitcode
    Bc,
    /// PTX
    Ptx,
    /// The target's assembly
    Asm,
    /// A relocatable object or cubin, with all exported functions kept
    Obj,
    /// The image that a runtime loads
    #[default]
    Image,
    /// For SYCL, the images, properties, symbols and table that sycl-post-link writes
    SyclTable,
}

/// What decides the device link of one target.
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    pub emit: Emit,
    pub opt_level: Option<u8>,
    pub debug: bool,
    pub slice: SliceMode,
    /// A fault of slicing is an error, and the program is not linked again as one module.
    pub no_fallback: bool,
    /// For the tests: each slice that may be is cut into pieces of this size.
    pub piece_size: Option<u64>,
    pub passes: Option<String>,
    /// Target features, such as `+ptx85`.
    pub features: Vec<String>,
    pub ptxas: PtxasMode,
    pub ptxas_args: Vec<String>,
    /// For nvlink, lld, or the linker of a CPU image.
    pub linker_args: Vec<OsString>,
    /// `linker_args` name libraries that we cannot read, so only that linker knows what is undefined.
    pub has_opaque_libraries: bool,
    /// What `linker_args` say about symbols.
    pub symbols: symbols::SymbolOptions,
    /// The remarks to print.
    pub remarks: RemarkFilters,
    pub record: RecordOptions,
    /// Patterns for the only kernels to link. With none, all are.
    pub kernels: Vec<String>,
    /// The output may be linked further, so exported functions stay though no kernel reaches them.
    pub relocatable: bool,
    pub allow_undefined: bool,
    /// Symbols whose origin is to be explained.
    pub why: Vec<String>,
    /// The start of each kept file's path.
    pub save_temps: Option<PathBuf>,
    pub sycl: sycl::SyclOptions,
}

/// `-fsave-optimization-record` and its kin.
#[derive(Clone, Debug, Default)]
pub struct RecordOptions {
    pub wanted: bool,
    pub file: Option<PathBuf>,
    pub passes: Option<String>,
}

impl RecordOptions {
    pub fn filters(&self) -> RemarkFilters {
        RemarkFilters::every_kind(if self.wanted { self.passes.as_deref().unwrap_or(".*") } else { "" })
    }
}

impl DeviceOptions {
    pub fn level(&self) -> u8 {
        self.opt_level.unwrap_or(2)
    }

    /// Whether only the device linker, or a later link, can tell that a symbol has no definition.
    pub fn defers_undefined(&self) -> bool {
        self.allow_undefined || self.has_opaque_libraries || self.symbols.may_allow_undefined
    }
}

/// The number of a level as clang spells it after `-O`.
pub fn parse_opt_level(level: &str) -> Result<u8, BadValue> {
    match level {
        "" | "g" => Ok(1),
        "s" | "z" => Ok(2),
        "fast" => Ok(3),
        _ => level.parse::<u8>().map(|level| level.min(3)).map_err(|_| BadValue::Level(level.to_owned())),
    }
}

/// Kept stages and records are named after the output's whole path, so that no two links share one.
pub fn side_file_start(output: &Path) -> PathBuf {
    let is_stream = output == Path::new("-") || output.metadata().is_ok_and(|metadata| !metadata.is_file());
    if is_stream { "a.out".into() } else { output.to_owned() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    /// The worst findings and kernels, on one screen
    Summary,
    /// Every finding and every kernel
    #[value(alias = "txt")]
    Text,
    Json,
    Html,
}

#[derive(Clone, Debug)]
pub struct ReportFile {
    pub path: PathBuf,
    pub format: ReportFormat,
}

impl ReportFile {
    pub fn named(path: &Path) -> Result<Self, BadValue> {
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            _ if path == Path::new("-") => ReportFormat::Summary,
            Some("txt") => ReportFormat::Text,
            Some("json") => ReportFormat::Json,
            Some("html" | "htm") => ReportFormat::Html,
            _ => return Err(BadValue::ReportName),
        };
        Ok(Self { path: path.to_owned(), format })
    }
}
