//! What must be installed to link for a GPU, as `offlink doctor` shows and tries it.

use crate::error::Result;
use crate::tools::Tool;
use std::path::PathBuf;

pub struct Toolchain {
    /// The GPU to try.
    pub arch: &'static str,
    /// The vendor's own language, as people spell it. In small letters, it is clang's name for it.
    pub language: &'static str,
    /// What people call the thing to install.
    pub tool_name: &'static str,
    pub tool: Result<Tool>,
    /// The word that tells clang where that is.
    pub tool_option: Option<String>,
    /// What OpenMP needs as well.
    pub libraries: Option<Libraries>,
}

pub struct Libraries {
    pub name: &'static str,
    pub folder: Option<PathBuf>,
    pub remedy: &'static str,
    /// The option that tells clang of `folder`, up to its value.
    pub option: &'static str,
}
