//! Where lld and ROCm's device libraries are.

use crate::error::Result;
use crate::llvm;
use crate::target::toolchain::{Libraries, Toolchain};
use crate::tools::{Tool, Tools, path_directories};
use std::env;
use std::path::{Path, PathBuf};

pub fn lld(tools: &Tools) -> Result<Tool> {
    let rocm = tools.rocm_path.iter().cloned().chain(env::var_os("ROCM_PATH").map(PathBuf::from));
    let folders = (tools.driver_directory.iter().cloned())
        .chain([Path::new(llvm::PREFIX).join("bin")])
        .chain(rocm.map(|root| root.join("llvm/bin")))
        .chain(path_directories());
    let versioned = format!("ld.lld-{}", llvm::MAJOR);
    tools.find(&[&versioned, "ld.lld"], folders, &format!("install lld (on Debian, lld-{})", llvm::MAJOR))
}

fn rocm_libraries() -> Option<PathBuf> {
    let named = ["ROCM_DEVICE_LIB_PATH", "HIP_DEVICE_LIB_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let roots = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
    named.chain(roots.map(|root| root.join("amdgcn/bitcode"))).find(|folder| folder.join("ocml.bc").is_file())
}

pub fn toolchain(tools: &Tools) -> Toolchain {
    let libraries = Some(Libraries {
        name: "ROCm libraries",
        folder: rocm_libraries(),
        remedy: "install rocm-device-libs, and set ROCM_PATH or ROCM_DEVICE_LIB_PATH",
        option: "--rocm-device-lib-path=",
    });
    Toolchain { arch: "gfx90a", language: "HIP", tool_name: "lld", tool: lld(tools), tool_option: None, libraries }
}
