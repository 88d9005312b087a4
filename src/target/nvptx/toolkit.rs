//! Where the CUDA toolkit is.

use crate::error::Result;
use crate::target::Toolchain;
use crate::tools::{Tool, Tools, path_directories};
use std::env;
use std::path::Path;

pub fn find(tools: &Tools, name: &str) -> Result<Tool> {
    let variables = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"].into_iter().filter_map(env::var_os);
    let folders = (tools.cuda_path.iter().map(|root| root.join("bin")))
        .chain(tools.driver_directory.clone())
        .chain(variables.map(|root| Path::new(&root).join("bin")))
        .chain(path_directories())
        .chain(["/usr/local/cuda/bin".into()]);
    tools.find(
        &[name],
        folders,
        "install the CUDA toolkit, and name it with --cuda-path or CUDA_PATH or put its bin folder on PATH",
    )
}

pub fn toolchain(tools: &Tools) -> Toolchain {
    let tool = find(tools, "nvlink").and_then(|_| find(tools, "ptxas"));
    let root = tool.as_ref().ok().map(|ptxas| ptxas.program().ancestors().nth(2).unwrap_or(Path::new("/")));
    let tool_option = root.map(|root| format!("--cuda-path={}", root.display()));
    Toolchain { arch: "sm_80", language: "CUDA", tool_name: "CUDA", tool, tool_option, libraries: None }
}
