//! The settings of a link, whichever command line they came from.
//!
//! A *slice* is a group of kernels, with copies of the code that they reach, that is optimized as one module. A large
//! slice is then cut into *pieces*, which are compiled separately.

mod bad_value;
pub mod debug_sections;
pub mod sycl;
pub mod symbols;

pub use bad_value::BadValue;

use crate::remark::RemarkFilters;
use clap::ValueEnum;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// How the kernels of a program are grouped into slices, which are compiled in parallel and cached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum SliceMode {
    /// About four kernels per slice. Kernels that call the same large, non-inlined functions share one
    #[default]
    Auto,
    /// One slice per kernel, except for kernels that must be together to be correct
    Kernel,
    /// The whole program is one module, as with clang-linker-wrapper
    None,
}

/// How ptxas assembles a slice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum PtxasMode {
    /// Assemble each slice with `ptxas -c`, as clang-linker-wrapper does
    #[default]
    Relocatable,
    /// Use `ptxas -ewp` for slices that call nothing outside themselves, which takes fewer registers
    Whole,
}

/// The kind of output that a device link writes.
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

/// The settings of the device link for one target.
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    pub emit: Emit,
    /// The level that the user asked for, if any. [`Self::level`] applies the default.
    pub opt_level: Option<u8>,
    /// Whether ptxas keeps line or debug information.
    pub debug: bool,
    pub debug_sections: debug_sections::DebugSections,
    pub slice: SliceMode,
    /// Whether a sliced link that fails is an error, and is not retried as one module.
    pub no_fallback: bool,
    /// A piece size, in instructions, that applies even to small slices. Only the tests set it.
    pub piece_size: Option<u64>,
    /// A shard size, in instructions, that applies even to small slices. 0 means no shards. Only the tests set it.
    pub shard_size: Option<u64>,
    /// The pass pipeline to run in place of `lto<On>`.
    pub passes: Option<String>,
    /// Target features, such as `+ptx85`.
    pub features: Vec<String>,
    pub ptxas: PtxasMode,
    pub ptxas_args: Vec<String>,
    /// The arguments for the device linker: nvlink, lld, or the linker of a CPU image.
    pub linker_args: Vec<OsString>,
    /// Whether `linker_args` name libraries that offlink cannot read. If so, only the device linker can tell which
    /// symbols are undefined.
    pub has_opaque_libraries: bool,
    /// What `linker_args` say about symbols.
    pub symbols: symbols::SymbolOptions,
    /// The remarks to print.
    pub remarks: RemarkFilters,
    pub record: RecordOptions,
    /// Patterns that select the kernels to link. If there are none, all kernels are linked.
    pub kernels: Vec<String>,
    /// Whether the output may be linked again. If so, exported functions are kept even if no kernel reaches them.
    pub relocatable: bool,
    /// Whether undefined symbols are left for a later link.
    pub allow_undefined: bool,
    /// The symbols for which to print the defining input, and why that input is linked.
    pub why: Vec<String>,
    /// The path prefix of the intermediate files, if they are to be kept.
    pub save_temps: Option<PathBuf>,
    pub sycl: sycl::SyclOptions,
}

/// The settings of the optimization record, in which remarks are saved as YAML.
#[derive(Clone, Debug, Default)]
pub struct RecordOptions {
    /// Whether to write a record.
    pub wanted: bool,
    /// The record's path, if it is not the default.
    pub file: Option<PathBuf>,
    /// A regular expression for the passes whose remarks are recorded. The default is all passes.
    pub passes: Option<String>,
}

impl RecordOptions {
    /// Returns the filters for the remarks to record. The filters match nothing if no record is written.
    pub fn filters(&self) -> RemarkFilters {
        let pattern = if self.wanted { self.passes.as_deref().unwrap_or(".*") } else { "" };
        RemarkFilters::every_kind(pattern)
    }
}

impl DeviceOptions {
    /// Returns the optimization level of LTO and code generation.
    pub fn level(&self) -> u8 {
        self.opt_level.unwrap_or(2)
    }

    /// Returns whether only the device linker, or a later link, can tell that a symbol has no definition.
    pub fn defers_undefined(&self) -> bool {
        self.may_define_any_symbol_later() || !self.symbols.wrapped.is_empty() || !self.symbols.defined.is_empty()
    }

    /// Returns whether the device linker or a later link may define symbols whose names offlink does not know.
    pub fn may_define_any_symbol_later(&self) -> bool {
        self.allow_undefined || self.has_opaque_libraries || self.symbols.may_allow_undefined
    }
}

/// Converts what follows `-O` on clang's command line to a level from 0 to 3.
pub fn parse_opt_level(level: &str) -> Result<u8, BadValue> {
    match level {
        "" | "g" => Ok(1),
        "s" | "z" => Ok(2),
        "fast" => Ok(3),
        _ => level.parse::<u8>().map(|level| level.min(3)).map_err(|_| BadValue::Level(level.to_owned())),
    }
}

/// Returns the path prefix of the files that a link writes beside `output`: saved temporaries and optimization records.
///
/// The prefix is the output's whole path, so that no two links share a file. If the output is a stream, such as `-` or
/// `/dev/null`, the prefix is `a.out`.
pub fn side_file_prefix(output: &Path) -> PathBuf {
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

/// Where to write a kernel report, and in which format.
#[derive(Clone, Debug)]
pub struct ReportFile {
    pub path: PathBuf,
    pub format: ReportFormat,
}

impl ReportFile {
    /// Chooses the format from the extension of `path`. The path `-` means a summary on the terminal.
    pub fn from_path(path: &Path) -> Result<Self, BadValue> {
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
