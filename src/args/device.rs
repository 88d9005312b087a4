//! Parses the arguments that `--device-linker` passes for one device target. `compiler.rs` parses those of
//! `--device-compiler`.
//!
//! `clang-linker-wrapper` hands these arguments to the device linker, which is nvlink or lld. offlink does LTO itself,
//! so it has to apply the arguments that concern LTO and libraries. Only the rest reach the device linker.

use super::llvm_options::{self, OptionFiles};
use super::{debug_sections, gnu, lto, split_option, symbols, to_string};
use crate::error::{Error, Result};
use crate::llvm;
use crate::options::{DeviceOptions, SliceMode};
use crate::session::SessionOptions;
use crate::target::{self, Target};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// LLVM options that clang passes to tune ThinLTO. offlink divides the program in its own way, and has no use for them.
const THIN_LTO_OPTIONS: [&str; 3] =
    ["force-import-all", "avail-extern-to-local", "avail-extern-gv-in-addrspace-to-local"];

/// A library or object that the device arguments name.
#[derive(Clone, Debug)]
pub enum Library {
    File(PathBuf),
    /// The `NAME` of `-lNAME`, which has yet to be searched for.
    Named(String),
}

/// How much of a file is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkMode {
    /// Only what is referenced, after all of the user's code. Nothing from the file is exported.
    #[default]
    AsLibrary,
    /// What any linker would link: all of an object, and the referenced members of an archive.
    AsInput,
    /// Every member, as under `--whole-archive`.
    Whole,
}

/// The settings and libraries that the command line gives for one target.
#[derive(Clone, Debug, Default)]
pub struct DeviceArgs {
    pub options: DeviceOptions,
    pub search_dirs: Vec<PathBuf>,
    pub libraries: Vec<(Library, LinkMode)>,
    /// How the files outside `--whole-archive` are linked.
    pub default_link_mode: LinkMode,
    /// Whether the device linker was given `--save-temps`.
    pub(super) saves_temps: bool,
    option_files: OptionFiles,
}

impl DeviceArgs {
    /// Applies the device linker's arguments, and keeps for that linker those that offlink does not handle itself.
    pub fn parse_linker_args(&mut self, arguments: &[OsString], session: &mut SessionOptions) -> Result<()> {
        let mut arguments = unwrap_driver_syntax(arguments).into_iter();
        let mut link_mode = self.default_link_mode;
        while let Some(argument) = arguments.next() {
            let Some((name, joined_value)) = split_option(&argument) else {
                if Path::new(&argument).is_file() || has_device_input_extension(&argument) {
                    self.libraries.push((Library::File(argument.into()), link_mode));
                } else {
                    self.options.linker_args.push(argument);
                }
                continue;
            };
            let value = to_string(joined_value.unwrap_or_default());
            match name {
                "whole-archive" => link_mode = LinkMode::Whole,
                "no-whole-archive" => link_mode = self.default_link_mode,
                "mllvm" if value.is_empty() => {
                    if let Some(option) = arguments.next() {
                        self.apply_llvm_option(&to_string(&option), session)?;
                    }
                }
                "mllvm" => self.apply_llvm_option(&value, session)?,
                "load-pass-plugin" => session.pass_plugins.push(value.into()),
                "module-split-mode" => self.apply_split_mode(&value)?,
                _ if debug_sections::is_strip_option(name) => self.options.debug_sections.strip = true,
                _ if debug_sections::is_compression_option(name) => {
                    let format =
                        if joined_value.is_some() { value } else { to_string(&arguments.next().unwrap_or_default()) };
                    self.options.debug_sections.compression = Some(debug_sections::parse_compression(&format)?);
                }
                _ if lto::is_lto_option(name) => {
                    let is_value_separate = value.is_empty() && gnu::takes_value(name);
                    let value =
                        if is_value_separate { to_string(&arguments.next().unwrap_or_default()) } else { value };
                    self.apply_lto_option(&argument, name, &value, session)?;
                }
                _ => self.apply_other_linker_option(&argument, &mut arguments, link_mode),
            }
        }
        Ok(())
    }

    /// Applies the option of `clang-sycl-linker` that says which kernels share an image. `--offlink-slice` overrides
    /// it.
    fn apply_split_mode(&mut self, mode: &str) -> Result<()> {
        let slice = match mode {
            "translation_unit" => SliceMode::Auto,
            "kernel" => SliceMode::Kernel,
            "link_unit" => SliceMode::None,
            _ => {
                return Err(Error::Usage(format!(
                    "--module-split-mode={mode}: the mode is not translation_unit, kernel or link_unit"
                )));
            }
        };
        if self.options.slice == SliceMode::Auto {
            self.options.slice = slice;
        }
        Ok(())
    }

    /// Applies `-L` or `-l`. Any other option is kept for the device linker, and what it does to symbols is recorded
    /// for LTO.
    ///
    /// A library is linked as `link_mode` says.
    ///
    /// A separate value is consumed from `rest`, so that it is not mistaken for an input file.
    fn apply_other_linker_option(
        &mut self,
        argument: &OsStr,
        rest: &mut impl Iterator<Item = OsString>,
        link_mode: LinkMode,
    ) {
        let (name, joined_value) = gnu::split_linker_option(argument).unwrap_or_default();
        let separate_value = if joined_value.is_none() && symbols::takes_value(name) { rest.next() } else { None };

        match (name, joined_value.or(separate_value.as_deref())) {
            ("L" | "library-path", Some(directory)) => self.search_dirs.push(directory.into()),
            ("l" | "library", Some(library)) => self.libraries.push((Library::Named(to_string(library)), link_mode)),
            (_, value) => {
                symbols::apply_option(&mut self.options.symbols, name, value.unwrap_or_default());
                self.options.linker_args.push(argument.to_owned());
                if let Some(value) = separate_value {
                    self.options.linker_args.push(value);
                }
            }
        }
    }

    /// Adds an option of GNU ld that affects symbols, such as `--wrap`.
    ///
    /// offlink applies the option to bitcode. If the device linker of `target` takes GNU ld's options, it is given the
    /// option too, and applies it to compiled code.
    pub fn add_symbol_option(&mut self, target: &Target, name: &str, value: Option<&str>) {
        symbols::apply_option(&mut self.options.symbols, name, value.unwrap_or_default().as_ref());
        if target.family().options.linker_is_like_gnu {
            let argument = match value {
                Some(value) => format!("--{name}={value}"),
                None => format!("--{name}"),
            };
            self.options.linker_args.push(argument.into());
        }
    }

    /// Applies the value of one `-mllvm`, which is an LLVM option or `@FILE`.
    ///
    /// Remark filters, features and pipelines become settings of this target. Other options are process-wide in
    /// LLVM, so they go to `session`.
    pub fn apply_llvm_option(&mut self, option: &str, session: &mut SessionOptions) -> Result<()> {
        if let Some(path) = option.strip_prefix('@') {
            for option in self.option_files.read(path)? {
                self.apply_llvm_option(&option, session)?;
            }
            return Ok(());
        }

        let (name, value) = split_option(OsStr::new(option)).unwrap_or_default();
        let value = to_string(value.unwrap_or_default());
        match name {
            "pass-remarks" => self.options.remarks.passed = parse_remark_pattern(&value)?,
            "pass-remarks-missed" => self.options.remarks.missed = parse_remark_pattern(&value)?,
            "pass-remarks-analysis" => self.options.remarks.analysis = parse_remark_pattern(&value)?,
            "mattr" => self.options.features.extend(value.split(',').map(str::to_owned)),
            "passes" => self.options.passes = Some(value),
            "load-pass-plugin" => session.pass_plugins.push(value.into()),
            "pass-remarks-output" => self.apply_record_option("-foptimization-record-file", &value)?,
            "pass-remarks-filter" => self.apply_record_option("-foptimization-record-passes", &value)?,
            // Clang passes these three by default. lld ignores the first two, and the last is LLVM's default.
            "function-sections" | "data-sections" => {}
            "debugger-tune" if value == "gdb" => {}
            _ if lto::is_lto_library_option(name) || llvm::is_codegen_flag(name) => {
                lto::record_as_ignored(option, session);
            }
            _ if tunes_thin_lto(name) || is_option_of_fork(name) => {}
            _ => llvm_options::add(&mut session.llvm_options, option),
        }
        Ok(())
    }
}

/// Drops each `-Xlinker`, and splits each `-Wl,A,B` into `A` and `B`.
///
/// clang 19's wrapper gives the device linker's arguments to a compiler driver, so its users write them that way.
fn unwrap_driver_syntax(arguments: &[OsString]) -> Vec<OsString> {
    let mut unwrapped = Vec::new();
    for argument in arguments {
        if let Some(list) = argument.to_str().and_then(|argument| argument.strip_prefix("-Wl,")) {
            unwrapped.extend(list.split(',').map(OsString::from));
        } else if argument != "-Xlinker" {
            unwrapped.push(argument.clone());
        }
    }
    unwrapped
}

/// Returns whether the LLVM `option` only tunes ThinLTO, for all targets or for one target family (one LLVM backend).
fn tunes_thin_lto(option: &str) -> bool {
    THIN_LTO_OPTIONS.contains(&option)
        || target::families().any(|family| family.options.thin_lto_options.contains(&option))
}

/// Returns whether only a vendor's fork of LLVM has the `option`, and a link is right without it.
fn is_option_of_fork(option: &str) -> bool {
    target::families().any(|family| family.options.fork_llvm_options.contains(&option))
}

/// Checks that `pattern` is a valid regular expression, and returns it. An empty one matches every pass.
pub(super) fn parse_remark_pattern(pattern: &str) -> Result<String> {
    let pattern = if pattern.is_empty() { ".*" } else { pattern };
    // Matching fails for an invalid pattern. Whether it matches the empty text is of no interest.
    llvm::regex_matches(pattern, "").map_err(Error::usage)?;
    Ok(pattern.to_owned())
}

fn has_device_input_extension(argument: &OsStr) -> bool {
    let extension = Path::new(argument).extension().and_then(OsStr::to_str);
    matches!(extension, Some("a" | "bc" | "o" | "cubin"))
}
