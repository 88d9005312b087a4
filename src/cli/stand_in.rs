//! `lld` and `clang-nvlink-wrapper` in the prefix. They take clang's device links, and pass all other calls on.

use super::prefix;
use super::run::{self, Event};
use crate::args::{direct, wrapper};
use crate::error::{Error, Result};
use crate::llvm;
use crate::target::{self, DirectLinker};
use crate::tools::path_directories;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

/// Lists the programs that a call has been passed to. One of them may be a script that leads back here.
const PASSED_TO: &str = "OFFLINK_PASSED_TO";

#[derive(Clone, Copy)]
pub struct StandIn {
    linker: &'static DirectLinker,
    triple: &'static str,
}

impl StandIn {
    pub fn all() -> impl Iterator<Item = Self> {
        target::families().filter_map(|family| {
            Some(Self { linker: family.options.direct_linker.as_ref()?, triple: family.naming.default_triple()? })
        })
    }

    pub fn name(self) -> &'static str {
        self.linker.name
    }

    /// The one that is the program's own name or its first word, with the words after that.
    pub fn called_by(args: &[OsString]) -> Option<(Self, &[OsString])> {
        let names = [Path::new(args.first()?).file_name(), args.get(1).map(OsString::as_os_str)];
        let named =
            |at: usize| Some((Self::all().find(|own| names[at] == Some(own.name().as_ref()))?, &args[at + 1..]));
        named(0).or_else(|| named(1))
    }

    /// A device link whose words are bad is ours too, to say so.
    pub fn takes(self, words: &[OsString]) -> bool {
        !matches!(direct::parse((self.linker, self.triple), words, || Ok(Vec::new())), Ok(None))
    }

    pub fn link(self, words: &[OsString]) -> Result<()> {
        let link = direct::parse((self.linker, self.triple), words, wrapper::words_of_environment)?;
        let link = link.ok_or_else(|| Error::Usage(format!("this call of {} is no device link", self.name())))?;
        crate::direct::run(&link, self.name()).map(|()| run::note(Event::Linked))
    }

    /// Becomes the real program, or returns why it could not.
    pub fn pass_on(self, words: &[OsString]) -> Error {
        run::note(Event::PassedOn);
        let mut tried: Vec<PathBuf> = std::env::split_paths(&std::env::var_os(PASSED_TO).unwrap_or_default()).collect();
        let Some(real) = self.candidates().find(|path| !prefix::leads_to_offlink(path) && !tried.contains(path)) else {
            let remedy = "offlink takes only clang's device links under that name, so put the real one on PATH";
            return Error::MissingTool { tool: self.name().to_owned(), remedy: remedy.into() };
        };
        tried.push(real.clone());
        let tried = match std::env::join_paths(tried) {
            Ok(joined) => joined,
            Err(cause) => return Error::input(real.display(), cause),
        };
        Error::io(&real)(std::process::Command::new(&real).args(words).env(PASSED_TO, tried).exec())
    }

    fn candidates(self) -> impl Iterator<Item = PathBuf> {
        let callers = crate::tools::driver_directory();
        let folders = callers.into_iter().chain(path_directories()).chain([Path::new(llvm::PREFIX).join("bin")]);
        folders.filter_map(move |folder| which::which(std::path::absolute(folder.join(self.name())).ok()?).ok())
    }
}
