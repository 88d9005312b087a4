//! Where ptxas, nvlink, lld and LLVM's own libraries are.

use super::{SessionOptions, Tool, crash};
use crate::error::{Error, Result};
use crate::llvm;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Tools {
    cuda_path: Option<PathBuf>,
    rocm_path: Option<PathBuf>,
    /// The folder of the compiler driver that started us.
    caller: Option<PathBuf>,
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

    pub fn cuda(&self, name: &str) -> Result<Tool> {
        let variables = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"].into_iter().filter_map(env::var_os);
        let folders = (self.cuda_path.iter().map(|root| root.join("bin")))
            .chain(self.caller.clone())
            .chain(variables.map(|root| Path::new(&root).join("bin")))
            .chain(path_folders())
            .chain(["/usr/local/cuda/bin".into()]);
        self.find(
            &[name],
            folders,
            "install the CUDA toolkit, and name it with --cuda-path or CUDA_PATH or put its bin folder on PATH",
        )
    }

    pub fn lld(&self) -> Result<Tool> {
        let rocm = self.rocm_path.iter().cloned().chain(env::var_os("ROCM_PATH").map(PathBuf::from));
        let folders = (self.caller.iter().cloned())
            .chain([Path::new(llvm::PREFIX).join("bin")])
            .chain(rocm.map(|root| root.join("llvm/bin")))
            .chain(path_folders());
        let versioned = format!("ld.lld-{}", llvm::MAJOR);
        self.find(&[&versioned, "ld.lld"], folders, &format!("install lld (on Debian, lld-{})", llvm::MAJOR))
    }

    pub fn host_linker(&self) -> Result<Tool> {
        self.find(&["ld", "ld.lld"], path_folders(), "install binutils or lld")
    }

    /// The `lib` folders of the calling clang and of our own LLVM.
    pub fn llvm_library_folders(&self) -> Vec<PathBuf> {
        let callers = self.caller.as_deref().and_then(Path::parent);
        callers.into_iter().chain([Path::new(llvm::PREFIX)]).map(|prefix| prefix.join("lib")).collect()
    }

    fn find(&self, names: &[&str], folders: impl Iterator<Item = PathBuf>, remedy: &str) -> Result<Tool> {
        let mut candidates = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        let name = names[names.len() - 1];
        match candidates.find_map(|path| which::which(std::path::absolute(path).ok()?).ok()) {
            Some(path) => Ok(Tool::new(&path)),
            None if self.pretend => Ok(Tool::new(Path::new(name))),
            None => Err(Error::MissingTool { tool: name.to_owned(), remedy: remedy.to_owned() }),
        }
    }
}

fn path_folders() -> impl Iterator<Item = PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>().into_iter()
}

/// The compiler driver that started us, if one did.
fn calling_driver() -> Option<PathBuf> {
    let caller = std::fs::read_link(format!("/proc/{}/exe", crash::calling_process())).ok()?;
    let name = caller.file_name()?.to_string_lossy();
    ["clang", "flang"].iter().any(|driver| name.contains(driver)).then_some(caller)
}

/// That driver's own command line.
pub fn driver_words() -> Vec<OsString> {
    let line = calling_driver().and_then(|_| std::fs::read(format!("/proc/{}/cmdline", crash::calling_process())).ok());
    line.unwrap_or_default().split(|&byte| byte == 0).skip(1).map(|word| OsStr::from_bytes(word).to_owned()).collect()
}
