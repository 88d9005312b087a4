//! Finds lld and ROCm's device libraries.

use super::Amdgpu;
use crate::error::Result;
use crate::llvm;
use crate::target::{DeviceLibraries, Toolchain, ToolchainFinder};
use crate::tools::{Tool, Tools, path_directories};
use std::env;
use std::path::{Path, PathBuf};

pub const MATH_LIBRARY: &str = "ocml.bc";

impl ToolchainFinder for Amdgpu {
    fn find_toolchain(&self, tools: &Tools) -> Toolchain {
        let libraries = DeviceLibraries {
            name: "ROCm libraries",
            directory: find_rocm_libraries(tools),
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

/// Returns the directory of ROCm's bitcode libraries, as clang finds it. A directory or an installation that the user
/// names is the only one that counts.
pub fn find_rocm_libraries(tools: &Tools) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let named_directory = tools
        .rocm_library_path
        .clone()
        .or_else(|| variable("HIP_DEVICE_LIB_PATH"))
        .or_else(|| variable("ROCM_DEVICE_LIB_PATH"));
    let named_root = tools.rocm_path.clone().or_else(|| variable("ROCM_PATH"));

    let directories = match named_directory {
        Some(directory) => vec![directory],
        None => {
            let mut roots: Vec<PathBuf> = resource_directories(tools).map(|directory| directory.join("lib")).collect();
            roots.extend(named_root.map_or_else(|| usual_rocm_roots(tools), |root| vec![root]));
            roots.iter().map(|root| root.join("amdgcn/bitcode")).collect()
        }
    };
    directories.into_iter().find(|directory| directory.join(MATH_LIBRARY).is_file())
}

fn resource_directories(tools: &Tools) -> impl Iterator<Item = PathBuf> {
    tools.llvm_library_directories().into_iter().map(|directory| directory.join(format!("clang/{}", llvm::MAJOR)))
}

/// Returns where ROCm may be installed: around the calling clang, as `ROCM/lib/llvm/bin` is, and in the system's
/// places.
fn usual_rocm_roots(tools: &Tools) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    if let Some(directory) = &tools.driver_directory {
        roots.extend(directory.ancestors().skip(1).take(3).map(Path::to_owned));
    }
    roots.extend(resource_directories(tools));
    roots.push("/opt/rocm".into());

    let releases = std::fs::read_dir("/opt").into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let version: Vec<u32> =
            name.strip_prefix("rocm-")?.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
        Some((version, entry.path()))
    });
    roots.extend(releases.max().map(|(_, root)| root));
    roots.extend(["/usr/local".into(), "/usr".into()]);
    roots
}
