//! Applies the arguments that `--device-compiler` passes for one device target.
//!
//! `clang-linker-wrapper` gives these arguments to the clang that runs the device linker. That clang compiles no
//! source, so only what it would turn into arguments of the linker can matter. Each argument either takes effect, is
//! known to leave the code as it is, or is named in a warning as ignored.

use super::device::{DeviceArgs, parse_remark_pattern};
use super::{debug_sections, expand_response_files, lto, to_string};
use crate::error::{Error, Result};
use crate::options::parse_opt_level;
use crate::session::SessionOptions;
use crate::target::{self, Target};
use std::ffi::OsString;

/// Clang's options for optimization records, which are remarks saved as YAML.
pub const RECORD_OPTIONS: [&str; 4] = [
    "-fsave-optimization-record",
    "-fno-save-optimization-record",
    "-foptimization-record-file",
    "-foptimization-record-passes",
];

/// The options that clang's driver forwards and that leave the linked code as it is.
const OPTIONS_WITHOUT_EFFECT: &[&str] = &[
    // The compile has already put their effect into the bitcode.
    "--hip-path",
    "-fconvergent-functions",
    "-fcoverage-compilation-dir",
    "-fcoverage-mapping",
    "-fcoverage-prefix-map",
    "-ffile-compilation-dir",
    "-fno-convergent-functions",
    "-fno-coverage-mapping",
    "-fno-sanitize",
    "-fno-sanitize-minimal-runtime",
    "-fno-sanitize-trap",
    "-fsanitize-minimal-runtime",
    "-fsanitize-trap",
    "-mcode-object-version",
    // They say whether and how to divide the work of LTO. offlink does LTO on all bitcode, in its own way.
    "-flto",
    "-flto-partitions",
    "-fno-lto",
    // offlink always makes SPIR-V with LLVM's own backend.
    "-use-spirv-backend",
    // They concern only the clang that would run the linker. The wrapper gets its own `--save-temps` and
    // `--wrapper-verbose`.
    "-fmultilib-flag",
    "-ftime-trace",
    "-ftime-trace-granularity",
    "-ftime-trace-verbose",
    "-no-canonical-prefixes",
    "-save-temps",
    "-v",
    "-w",
];

/// The symbol that extracts compiler-rt's profile runtime, and the variables of instrumented code that only the runtime
/// reads.
const PROFILE_SYMBOLS: [&str; 3] = ["__llvm_profile_runtime", "__llvm_profile_filename", "__llvm_profile_raw_version"];

const ROCM_LIBRARY_OPTIONS: [&str; 2] = ["--rocm-device-lib-path", "--hip-device-lib-path"];

/// Takes the places of ROCm and its libraries from the arguments of the compiler driver, which does not pass all of
/// them on to its linker.
pub fn add_rocm_paths_from_driver(session: &mut SessionOptions, driver_arguments: &[OsString]) {
    for argument in expand_response_files(driver_arguments).unwrap_or_default().iter().rev() {
        let argument = to_string(argument);
        let Some((name, path)) = argument.split_once('=') else { continue };
        if name == "--rocm-path" {
            session.rocm_path.get_or_insert(path.into());
        } else if ROCM_LIBRARY_OPTIONS.contains(&name) {
            session.rocm_library_path.get_or_insert(path.into());
        }
    }
}

impl DeviceArgs {
    /// Applies clang's `arguments` for `target`.
    pub(super) fn parse_compiler_args(
        &mut self,
        target: &Target,
        arguments: &[OsString],
        session: &mut SessionOptions,
    ) -> Result<()> {
        let mut arguments = arguments.iter().map(|argument| to_string(argument));
        while let Some(argument) = arguments.next() {
            let (name, value) = argument.split_once('=').unwrap_or((&argument, ""));
            match name {
                "-Xcuda-ptxas" => self.options.ptxas_args.extend(arguments.next()),
                "-mllvm" if value.is_empty() => {
                    if let Some(option) = arguments.next() {
                        self.apply_llvm_option(&option, session)?;
                    }
                }
                "-mllvm" => self.apply_llvm_option(value, session)?,
                "-fslp-vectorize" => self.apply_llvm_option("-vectorize-slp=1", session)?,
                "-fno-slp-vectorize" => self.apply_llvm_option("-vectorize-slp=0", session)?,
                "-fpass-plugin" => session.pass_plugins.push(value.into()),
                "--cuda-feature" => self.options.features.push(value.to_owned()),
                // A toolkit that is already set, as by the wrapper's own `--cuda-path`, is kept.
                "--cuda-path" => _ = session.cuda_path.get_or_insert(value.into()),
                "--rocm-path" => _ = session.rocm_path.get_or_insert(value.into()),
                _ if ROCM_LIBRARY_OPTIONS.contains(&name) => session.rocm_library_path = Some(value.into()),
                "-gz" => {
                    let format = if value.is_empty() { "zlib" } else { value };
                    self.options.debug_sections.compression = Some(debug_sections::parse_compression(format)?);
                }
                _ if name.starts_with("-O") => {
                    self.options.opt_level = Some(parse_opt_level(&name[2..]).map_err(Error::usage)?);
                }
                _ if name.starts_with("-g") => self.apply_debug_option(name),
                _ if name.starts_with("-R") || RECORD_OPTIONS.contains(&name) => self.apply_remark_option(&argument)?,
                // An image for the CPU is linked with the host's libraries, among which are these runtimes.
                "-fsanitize" if target.is_cpu() => {}
                "-fprofile-generate" | "-fprofile-instr-generate" if target.is_cpu() => {
                    for symbol in PROFILE_SYMBOLS {
                        self.add_symbol_option(target, "undefined", Some(symbol));
                    }
                }
                _ if OPTIONS_WITHOUT_EFFECT.contains(&name) || is_warning_option(name) => {}
                _ => match backend_option_for(name) {
                    Some(option) => self.apply_llvm_option(option, session)?,
                    None => lto::record_as_ignored(&argument, session),
                },
            }
        }
        Ok(())
    }

    /// Applies an option that starts with `-g`. Most choose the form of debug information, which the compile has fixed.
    fn apply_debug_option(&mut self, name: &str) {
        match name {
            "-g0" => self.options.debug = false,
            "-g" | "-g1" | "-g2" | "-g3" | "-gline-tables-only" => self.options.debug = true,
            "-gdwarf-aranges" => {}
            _ if name == "-gdwarf" || name.starts_with("-gdwarf-") => self.options.debug = true,
            _ => {}
        }
    }

    /// Applies an `argument` that starts with `-R`, or is one of [`RECORD_OPTIONS`].
    pub(super) fn apply_remark_option(&mut self, argument: &str) -> Result<()> {
        let (name, value) = argument.split_once('=').unwrap_or((argument, ""));
        match name {
            "-Rpass" => self.options.remarks.passed = parse_remark_pattern(value)?,
            "-Rpass-missed" => self.options.remarks.missed = parse_remark_pattern(value)?,
            "-Rpass-analysis" => self.options.remarks.analysis = parse_remark_pattern(value)?,
            _ if RECORD_OPTIONS.contains(&name) => self.apply_record_option(name, value)?,
            // The other remarks are those of clang's front end.
            _ => {}
        }
        Ok(())
    }

    /// Applies the option `name`, which is one of [`RECORD_OPTIONS`].
    pub(super) fn apply_record_option(&mut self, name: &str, value: &str) -> Result<()> {
        let record = &mut self.options.record;
        record.wanted = !name.starts_with("-fno-");
        match name {
            "-foptimization-record-file" => record.file = Some(value.into()),
            "-foptimization-record-passes" => record.passes = Some(parse_remark_pattern(value)?),
            // `-fsave-optimization-record=FORMAT` may ask the compiler for another format. The link's record is
            // still YAML, as its file name says.
            _ => {}
        }
        Ok(())
    }
}

/// Returns the option of one LLVM backend that clang's option `name` stands for, if there is one.
fn backend_option_for(name: &str) -> Option<&'static str> {
    for &(clang_option, llvm_option) in target::families().flat_map(|family| family.options.clang_options) {
        if clang_option == name {
            return Some(llvm_option);
        }
    }
    None
}

/// Returns whether `name` is an option such as `-Wall`, and not one for another program, such as `-Wl,-x`.
fn is_warning_option(name: &str) -> bool {
    name.starts_with("-W") && !name.contains(',')
}
