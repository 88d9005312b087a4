//! A link in which offlink replaces one of clang's programs, seen without parsing its options.
//!
//! A clang that is newer than this build passes options, processors and libraries that the build does not know, and
//! those fail the link before any bitcode is read. This module finds the inputs even so, and checks their versions.

use super::WRAPPER_NAME;
use super::stand_in::StandIn;
use crate::args::CommandLine;
use crate::args::host::{Directive, Flavor, HostCommandLine};
use crate::args::pass_on::Recipient;
use crate::bitcode::{self, version};
use crate::error::{Error, Result};
use crate::files::read_file;
use crate::inputs::{BareDeviceCode, DeviceInput, InputFile};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct LinkCall<'a> {
    /// The name of the program that offlink replaces.
    pub program: &'static str,
    pub recipient: Recipient,
    /// The arguments that the program needs before any other, even before `--version`.
    pub leading_args: &'static [&'static str],
    /// All arguments, with response files expanded.
    pub arguments: &'a [OsString],
}

impl<'a> LinkCall<'a> {
    pub fn wrapper(arguments: &'a [OsString]) -> Self {
        Self { program: WRAPPER_NAME, recipient: Recipient::Wrapper, leading_args: &[], arguments }
    }

    pub fn direct(stand_in: StandIn, arguments: &'a [OsString]) -> Self {
        let leading_args = stand_in.leading_args();
        Self { program: stand_in.name(), recipient: Recipient::DirectLinker, leading_args, arguments }
    }

    /// Reads the arguments as those of a linker, to which the wrapper's options are unknown flags.
    pub fn as_linker_line(&self) -> HostCommandLine {
        let linker =
            self.arguments.iter().rev().find_map(|argument| argument.as_bytes().strip_prefix(b"--linker-path="));
        let linker = Path::new(OsStr::from_bytes(linker.unwrap_or_default()));
        HostCommandLine::parse(linker, Flavor::detect(linker, ""), self.arguments.to_vec())
    }

    /// Returns the error of an input from another LLVM if there is such an input, since it explains `error`. Otherwise
    /// returns `error`.
    pub fn root_cause(&self, error: Error) -> Error {
        // A link that has resolved its symbols, or has run a tool, has read its inputs.
        if matches!(error, Error::Version { .. } | Error::Symbols(_) | Error::Tool { .. }) {
            return error;
        }
        self.check_inputs().err().unwrap_or(error)
    }

    /// Checks the inputs' versions if the link of `args` would begin by warning of ignored options. Such a warning
    /// would be false if another program then takes the link.
    pub fn check_inputs_before_warning(&self, args: &CommandLine) -> Result<()> {
        if args.session_options()?.ignored_options.is_empty() { Ok(()) } else { self.check_inputs() }
    }

    /// Fails if an input needs another LLVM. Any other fault of an input is left for the link to report.
    fn check_inputs(&self) -> Result<()> {
        for path in input_files(&self.as_linker_line()) {
            if let Err(error @ Error::Version { .. }) = self.check_file(&path) {
                return Err(error);
            }
        }
        Ok(())
    }

    fn check_file(&self, path: &Path) -> Result<()> {
        let bare_code = match self.recipient {
            Recipient::Wrapper => BareDeviceCode::Never,
            Recipient::DirectLinker => BareDeviceCode::ForGpu,
        };
        for object in InputFile::read(path, read_file(path)?, bare_code)?.objects {
            for input in object.images.iter().filter(|input| bitcode::is_bitcode(&input.image)) {
                check_bitcode(input)?;
            }
        }
        Ok(())
    }
}

/// Returns the files and static libraries that `line` names. Pipes are left out, since they cannot be read twice.
fn input_files(line: &HostCommandLine) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for (_, directive) in &line.directives {
        match directive {
            Directive::File(path) | Directive::WholeFile(path) if path.is_file() => files.push(path.clone()),
            Directive::Library(name) => {
                let file_name = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
                let mut candidates = line.search_dirs.iter().map(|directory| directory.join(&file_name));
                files.extend(candidates.find(|path| path.is_file()));
            }
            _ => {}
        }
    }
    files
}

fn check_bitcode(input: &DeviceInput) -> Result<()> {
    let DeviceInput { name, target, image, .. } = input;
    if target.is_for_sycl() {
        version::check_sycl(name, image)?;
    } else if target.is_for_any_gpu() {
        version::check_hip_for_spirv(name, image)?;
    } else if input.is_openmp() && !target.is_cpu() {
        version::check_gpu_openmp(name, image)?;
    }
    version::check_readable(name, image)
}
