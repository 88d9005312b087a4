//! Where to look for other programs, and for LLVM's own libraries. Each target says which programs it needs.

use super::Tool;
use crate::error::{Error, Result};
use crate::{llvm, supervisor};
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The directories from which a search for a tool starts.
pub struct Tools {
    pub cuda_path: Option<PathBuf>,
    pub rocm_path: Option<PathBuf>,
    pub rocm_library_path: Option<PathBuf>,
    /// The directory of the compiler driver that started us.
    pub driver_directory: Option<PathBuf>,
    /// A dry run may name tools that are not installed.
    is_dry_run: bool,
}

impl Tools {
    pub fn new(
        cuda_path: Option<PathBuf>,
        rocm_path: Option<PathBuf>,
        rocm_library_path: Option<PathBuf>,
        is_dry_run: bool,
    ) -> Self {
        Self { cuda_path, rocm_path, rocm_library_path, driver_directory: driver_directory(), is_dry_run }
    }

    pub fn host_linker(&self) -> Result<Tool> {
        self.find(&["ld", "ld.lld"], path_directories(), "install binutils or lld")
    }

    /// Returns the `lib` directories of the calling clang and of our own LLVM, in that order.
    pub fn llvm_library_directories(&self) -> Vec<PathBuf> {
        let mut directories = Vec::new();
        if let Some(prefix) = self.driver_directory.as_deref().and_then(Path::parent) {
            directories.push(prefix.join("lib"));
        }
        directories.push(Path::new(llvm::PREFIX).join("lib"));
        directories
    }

    /// Returns the first program that is found, trying all `names` in one of `directories` before going on to the next.
    ///
    /// If there is none, the error gives the last of the names, and `remedy` as the advice. A dry run gets a tool with
    /// that bare name instead of an error.
    pub fn find(&self, names: &[&str], directories: impl Iterator<Item = PathBuf>, remedy: &str) -> Result<Tool> {
        for directory in directories {
            for name in names {
                if let Ok(path) = std::path::absolute(directory.join(name))
                    && let Ok(program) = which::which(path)
                {
                    return Ok(Tool::new(&program));
                }
            }
        }

        let name = names[names.len() - 1];
        if self.is_dry_run {
            return Ok(Tool::new(Path::new(name)));
        }
        Err(Error::MissingTool { tool: name.to_owned(), remedy: remedy.to_owned() })
    }
}

/// Returns the directories in `PATH`.
pub fn path_directories() -> impl Iterator<Item = PathBuf> {
    let directories: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    directories.into_iter()
}

/// Returns the compiler driver that started us, if one did.
fn calling_driver() -> Option<PathBuf> {
    let caller = std::fs::read_link(format!("/proc/{}/exe", supervisor::calling_process())).ok()?;
    let name = caller.file_name()?.to_string_lossy();
    if name.contains("clang") || name.contains("flang") { Some(caller) } else { None }
}

/// Returns the directory of the compiler driver that started us, if one did.
pub fn driver_directory() -> Option<PathBuf> {
    Some(calling_driver()?.parent()?.to_owned())
}

/// Returns the arguments of the compiler driver that started us, or none if no driver did.
pub fn driver_arguments() -> Vec<OsString> {
    if calling_driver().is_none() {
        return Vec::new();
    }
    let command_line = std::fs::read(format!("/proc/{}/cmdline", supervisor::calling_process())).unwrap_or_default();
    command_line.split(|&byte| byte == 0).skip(1).map(|argument| OsStr::from_bytes(argument).to_owned()).collect()
}
