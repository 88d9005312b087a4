//! Lets offlink stand in for `lld` and `clang-nvlink-wrapper`.
//!
//! Clang finds offlink under these names in the directory that `offlink prefix` prints. offlink does clang's device
//! links itself, and forwards every other call to the real program.

use super::link_call::LinkCall;
use super::real_program;
use super::run::{self, LinkEvent};
use crate::args::{direct, wrapper};
use crate::error::{Error, Result};
use crate::target::{self, DirectLinker};
use crate::tools::driver_arguments;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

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

    /// Returns the arguments with which each device link starts.
    pub fn leading_args(self) -> &'static [&'static str] {
        self.linker.leading_args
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
        let Some(mut link) = direct::parse(self.linker, self.triple, arguments, wrapper::args_from_environment)? else {
            return Err(Error::Usage(format!("this call of {} is not a device link", self.name())));
        };
        let driver_arguments = driver_arguments();
        direct::add_verbosity_from_driver(&mut link.args, &driver_arguments);
        crate::args::add_rocm_paths_from_driver(&mut link.args.session, &driver_arguments);
        LinkCall::direct(self, arguments).check_inputs_before_warning(&link.args)?;
        crate::direct::run(&link, self.name())?;
        run::log_event(LinkEvent::Linked);
        Ok(())
    }

    /// Replaces this process with the real program. Returns only if that fails, with the reason.
    pub fn exec_real_program(self, arguments: &[OsString]) -> Error {
        run::log_event(LinkEvent::Forwarded);
        let Some(real) = real_program::find(self.name()) else {
            let remedy = "offlink takes only clang's device links under that name, so put the real one on PATH";
            return Error::MissingTool { tool: self.name().to_owned(), remedy: remedy.into() };
        };
        real_program::exec(Command::new(real).args(arguments))
    }
}
