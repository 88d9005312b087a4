//! What must be installed to link for a family of GPUs, such as NVIDIA's or AMD's. The command `offlink doctor` lists
//! these tools, and tests them by building a small trial program.

use crate::error::Result;
use crate::tools::{Tool, Tools};
use std::path::PathBuf;

pub trait ToolchainFinder: Sync {
    /// Searches this machine for the family's tools and libraries.
    fn find_toolchain(&self, tools: &Tools) -> Toolchain;
}

/// The tools and libraries that were found for a family, with what is needed to compile a trial program.
pub struct Toolchain {
    /// The GPU to compile the trial program for.
    pub arch: &'static str,
    /// The vendor's own language as people spell it, such as `CUDA`. In lower case, it is clang's name for the
    /// language.
    pub language: &'static str,
    /// What people call the package to install.
    pub tool_name: &'static str,
    /// The tool that was found, or an error that says how to install it.
    pub tool: Result<Tool>,
    /// The argument that tells clang where the tool is.
    pub tool_option: Option<String>,
    /// The libraries that OpenMP needs as well.
    pub libraries: Option<DeviceLibraries>,
}

/// A vendor's bitcode libraries.
pub struct DeviceLibraries {
    pub name: &'static str,
    /// Where the libraries were found, if anywhere.
    pub directory: Option<PathBuf>,
    /// What the user should do if they were not found.
    pub remedy: &'static str,
    /// The option that tells clang of `directory`. The path is appended to it, so it ends in `=`.
    pub option: &'static str,
}
