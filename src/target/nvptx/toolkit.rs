//! Finds the programs of the CUDA toolkit.

use super::Nvptx;
use crate::error::Result;
use crate::target::{Toolchain, ToolchainFinder};
use crate::tools::{Tool, Tools, path_directories};
use std::env;
use std::path::{Path, PathBuf};

impl ToolchainFinder for Nvptx {
    fn find_toolchain(&self, tools: &Tools) -> Toolchain {
        // Both programs must be installed, and ptxas stands for the two.
        let tool = find(tools, "nvlink").and_then(|_| find(tools, "ptxas"));
        let tool_option = tool.as_ref().ok().map(cuda_path_option);
        Toolchain { arch: "sm_80", language: "CUDA", tool_name: "CUDA", tool, tool_option, libraries: None }
    }
}

/// Returns the argument that points clang at the toolkit whose `bin` directory holds `ptxas`.
fn cuda_path_option(ptxas: &Tool) -> String {
    let root = ptxas.program().ancestors().nth(2).unwrap_or(Path::new("/"));
    format!("--cuda-path={}", root.display())
}

/// Searches for the program `name` under `--cuda-path`, beside the program that called offlink, in the toolkits that
/// the environment names, on `PATH`, and then in `/usr/local/cuda`.
pub fn find(tools: &Tools, name: &str) -> Result<Tool> {
    let named_roots = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"].into_iter().filter_map(env::var_os);
    let directories = (tools.cuda_path.iter().map(|root| root.join("bin")))
        .chain(tools.driver_directory.clone())
        .chain(named_roots.map(|root| Path::new(&root).join("bin")))
        .chain(path_directories())
        .chain(["/usr/local/cuda/bin".into()]);

    let remedy = "install the CUDA toolkit, and name it with --cuda-path or CUDA_PATH or put its bin directory on PATH";
    tools.find(&[name], directories, remedy)
}

/// Returns the libdevice of the toolkit that the user names, or else of the one that has ptxas.
pub fn find_libdevice(tools: &Tools) -> Option<PathBuf> {
    let mut roots = Vec::from_iter(tools.cuda_path.clone());
    if let Ok(ptxas) = find(tools, "ptxas") {
        let programs = [Some(ptxas.program().to_owned()), ptxas.program().canonicalize().ok()];
        roots.extend(programs.iter().flatten().filter_map(|program| program.ancestors().nth(2)).map(Path::to_owned));
    }
    // Debian's toolkit has its programs in `/usr/bin`, and the rest here.
    roots.push("/usr/lib/cuda".into());
    roots.into_iter().map(|root| root.join("nvvm/libdevice/libdevice.10.bc")).find(|path| path.is_file())
}
