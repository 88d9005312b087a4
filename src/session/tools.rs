//! Where to look for other programs, and for LLVM's own libraries. Each target says which programs it needs.

use super::{SessionOptions, Tool, supervisor};
use crate::error::{Error, Result};
use crate::llvm;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Tools {
    pub cuda_path: Option<PathBuf>,
    pub rocm_path: Option<PathBuf>,
    /// The folder of the compiler driver that started us.
    pub caller: Option<PathBuf>,
    /// A dry run names tools that are not installed.
    pretend: bool,
}

impl Tools {
    pub fn new(options: &SessionOptions) -> Self {
        Self {
            cuda_path: options.cuda_path.clone(),
            rocm_path: options.rocm_path.clone(),
            caller: calling_driver().and_then(|path| Some(path.parent()?.to_owned())),
            pretend: options.dry_run,
        }
    }

    pub fn host_linker(&self) -> Result<Tool> {
        self.find(&["ld", "ld.lld"], path_folders(), "install binutils or lld")
    }

    /// The `lib` folders of the calling clang and of our own LLVM.
    pub fn llvm_library_folders(&self) -> Vec<PathBuf> {
        let callers = self.caller.as_deref().and_then(Path::parent);
        callers.into_iter().chain([Path::new(llvm::PREFIX)]).map(|prefix| prefix.join("lib")).collect()
    }

    /// The first of `names` in the first of `folders` that has one. An error goes by the last name.
    pub fn find(&self, names: &[&str], folders: impl Iterator<Item = PathBuf>, remedy: &str) -> Result<Tool> {
        let mut candidates = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        let name = names[names.len() - 1];
        match candidates.find_map(|path| which::which(std::path::absolute(path).ok()?).ok()) {
            Some(path) => Ok(Tool::new(&path)),
            None if self.pretend => Ok(Tool::new(Path::new(name))),
            None => Err(Error::MissingTool { tool: name.to_owned(), remedy: remedy.to_owned() }),
        }
    }
}

pub fn path_folders() -> impl Iterator<Item = PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>().into_iter()
}

/// The compiler driver that started us, if one did.
fn calling_driver() -> Option<PathBuf> {
    let caller = std::fs::read_link(format!("/proc/{}/exe", supervisor::calling_process())).ok()?;
    let name = caller.file_name()?.to_string_lossy();
    ["clang", "flang"].iter().any(|driver| name.contains(driver)).then_some(caller)
}

/// That driver's own command line.
pub fn driver_words() -> Vec<OsString> {
    let line =
        calling_driver().and_then(|_| std::fs::read(format!("/proc/{}/cmdline", supervisor::calling_process())).ok());
    line.unwrap_or_default().split(|&byte| byte == 0).skip(1).map(|word| OsStr::from_bytes(word).to_owned()).collect()
}
