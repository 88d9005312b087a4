//! Finds lld and ROCm's device libraries.

use super::Amdgpu;
use crate::error::Result;
use crate::llvm;
use crate::target::{DeviceLibraries, Toolchain, ToolchainFinder};
use crate::tools::{Tool, Tools, path_directories};
use std::env;
use std::path::{Path, PathBuf};

impl ToolchainFinder for Amdgpu {
    fn find_toolchain(&self, tools: &Tools) -> Toolchain {
        let libraries = DeviceLibraries {
            name: "ROCm libraries",
            directory: find_rocm_libraries(),
            remedy: "install rocm-device-libs, and set ROCM_PATH or ROCM_DEVICE_LIB_PATH",
            option: "--rocm-device-lib-path=",
        };
        Toolchain {
            arch: "gfx90a",
            language: "HIP",
            tool_name: "lld",
            tool: find_lld(tools),
            tool_option: None,
            libraries: Some(libraries),
        }
    }
}

/// Searches for lld beside the program that called offlink, in offlink's own LLVM, in ROCm, and then on `PATH`.
pub fn find_lld(tools: &Tools) -> Result<Tool> {
    let rocm_roots = tools.rocm_path.iter().cloned().chain(env::var_os("ROCM_PATH").map(PathBuf::from));
    let directories = (tools.driver_directory.iter().cloned())
        .chain([Path::new(llvm::PREFIX).join("bin")])
        .chain(rocm_roots.map(|root| root.join("llvm/bin")))
        .chain(path_directories());

    let versioned = format!("ld.lld-{}", llvm::MAJOR);
    tools.find(&[&versioned, "ld.lld"], directories, &format!("install lld (on Debian, lld-{})", llvm::MAJOR))
}

/// Returns the first directory that has ROCm's bitcode libraries. Searches the directories that the environment names,
/// and then `/opt/rocm`.
fn find_rocm_libraries() -> Option<PathBuf> {
    let named = ["ROCM_DEVICE_LIB_PATH", "HIP_DEVICE_LIB_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let roots = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
    let mut directories = named.chain(roots.map(|root| root.join("amdgcn/bitcode")));
    directories.find(|directory| directory.join("ocml.bc").is_file())
}
