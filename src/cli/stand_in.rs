//! Lets offlink stand in for `lld` and `clang-nvlink-wrapper`.
//!
//! Clang finds offlink under these names in the directory that `offlink prefix` prints. offlink does clang's device
//! links itself, and forwards every other call to the real program.

use super::prefix;
use super::run::{self, LinkEvent};
use crate::args::{direct, wrapper};
use crate::error::{Error, Result};
use crate::llvm;
use crate::target::{self, DirectLinker};
use crate::tools::{driver_directory, path_directories};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, process};

/// The variable that lists the programs to which a call has been forwarded. Such a program may be a script that runs
/// offlink again, and must then not be tried a second time.
const FORWARDED_VARIABLE: &str = "OFFLINK_PASSED_TO";

/// A program that offlink stands in for, with the triple of its device links.
#[derive(Clone, Copy)]
pub struct StandIn {
    linker: &'static DirectLinker,
    triple: &'static str,
}

impl StandIn {
    /// Returns a stand-in for each target family, such as one vendor's GPUs, whose device linker clang may run
    /// directly.
    pub fn all() -> impl Iterator<Item = Self> {
        target::families().filter_map(|family| {
            Some(Self { linker: family.options.direct_linker.as_ref()?, triple: family.naming.default_triple()? })
        })
    }

    pub fn name(self) -> &'static str {
        self.linker.name
    }

    fn find(name: &OsStr) -> Option<Self> {
        Self::all().find(|stand_in| name == stand_in.name())
    }

    /// Returns the stand-in that `argv[0]` or else `argv[1]` names, and the arguments that follow the name.
    pub fn from_argv(argv: &[OsString]) -> Option<(Self, &[OsString])> {
        let (program, arguments) = argv.split_first()?;
        if let Some(stand_in) = Path::new(program).file_name().and_then(Self::find) {
            return Some((stand_in, arguments));
        }
        let (subcommand, arguments) = arguments.split_first()?;
        Some((Self::find(subcommand)?, arguments))
    }

    /// Returns whether offlink handles this call itself. A malformed device link counts as handled, so that offlink
    /// reports the error.
    pub fn handles(self, arguments: &[OsString]) -> bool {
        !matches!(direct::parse(self.linker, self.triple, arguments, || Ok(Vec::new())), Ok(None))
    }

    /// Runs the device link that `arguments` ask for.
    pub fn link(self, arguments: &[OsString]) -> Result<()> {
        let Some(link) = direct::parse(self.linker, self.triple, arguments, wrapper::args_from_environment)? else {
            return Err(Error::Usage(format!("this call of {} is not a device link", self.name())));
        };
        crate::direct::run(&link, self.name())?;
        run::log_event(LinkEvent::Linked);
        Ok(())
    }

    /// Replaces this process with the real program. Returns only if that fails, with the reason.
    pub fn exec_real_program(self, arguments: &[OsString]) -> Error {
        run::log_event(LinkEvent::Forwarded);
        let mut tried: Vec<PathBuf> = env::split_paths(&env::var_os(FORWARDED_VARIABLE).unwrap_or_default()).collect();
        let Some(real) = self.find_real_program(&tried) else {
            let remedy = "offlink takes only clang's device links under that name, so put the real one on PATH";
            return Error::MissingTool { tool: self.name().to_owned(), remedy: remedy.into() };
        };

        tried.push(real.clone());
        let tried = match env::join_paths(tried) {
            Ok(joined) => joined,
            Err(cause) => return Error::input(real.display(), cause),
        };
        let cause = process::Command::new(&real).args(arguments).env(FORWARDED_VARIABLE, tried).exec();
        Error::io(&real)(cause)
    }

    /// Searches the calling clang's directory, `PATH` and offlink's LLVM, skipping offlink itself and the programs in
    /// `tried`.
    fn find_real_program(self, tried: &[PathBuf]) -> Option<PathBuf> {
        let llvm_directory = Path::new(llvm::PREFIX).join("bin");
        for directory in driver_directory().into_iter().chain(path_directories()).chain([llvm_directory]) {
            if let Ok(candidate) = std::path::absolute(directory.join(self.name()))
                && let Ok(program) = which::which(candidate)
                && !prefix::leads_to_offlink(&program)
                && !tried.contains(&program)
            {
                return Some(program);
            }
        }
        None
    }
}
