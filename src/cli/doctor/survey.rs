//! Finds the tools and libraries that links need.

use crate::cli::{build_beside, version};
use crate::error::Error;
use crate::llvm::{self, MAJOR};
use crate::session::{Session, Tool};
use std::env;
use std::path::{Path, PathBuf};

/// What was found, or how to get it.
pub type Found<T> = Result<T, String>;

pub struct Survey {
    pub clang: Found<Tool>,
    pub lld: Found<Tool>,
    pub ptxas: Found<Tool>,
    pub rocm_libraries: Found<PathBuf>,
    pub host_runtime: Found<PathBuf>,
    pub offload_runtime: Found<PathBuf>,
    pub device_runtime: Found<PathBuf>,
}

impl Survey {
    pub fn take(session: &Session, clang: Option<&Path>) -> Self {
        let usual = [Path::new(llvm::PREFIX).join("bin/clang"), format!("clang-{MAJOR}").into()];
        let candidates = clang.map_or(usual.to_vec(), |named| vec![named.to_owned()]);
        let clang = candidates.iter().find_map(|name| std::path::absolute(which::which(name).ok()?).ok());
        let own_libraries =
            clang.as_ref().and_then(|path| Some(path.canonicalize().ok()?.parent()?.with_file_name("lib")));
        let clang = clang.map(|path| Tool::new(&path));
        let library = |names: &[&str]| {
            let asked = |name: &str| session.run(&clang.clone()?.args([format!("-print-file-name={name}")]), name).ok();
            let places =
                |name: &&str| [own_libraries.as_ref().map(|folder| folder.join(name)), asked(name).map(PathBuf::from)];
            names
                .iter()
                .flat_map(places)
                .flatten()
                .find(|path| path.is_absolute() && path.is_file())?
                .canonicalize()
                .ok()
        };
        let (offload_package, device_remedy) = match MAJOR {
            19 => ("libomp-19-dev", "on Debian, install libomp-19-dev"),
            _ => (
                "liboffload-22-dev",
                "Debian has it only for LLVM 19, so use clang-19, or build LLVM's offload runtimes",
            ),
        };
        let device_runtimes =
            ["libomptarget.devicertl.a", "nvptx64-nvidia-cuda/libompdevice.a", "amdgcn-amd-amdhsa/libompdevice.a"];
        Self {
            lld: session.tools.lld().map_err(remedy),
            ptxas: session.tools.cuda("nvlink").and_then(|_| session.tools.cuda("ptxas")).map_err(remedy),
            rocm_libraries: rocm_libraries()
                .ok_or("install rocm-device-libs, and set ROCM_PATH or ROCM_DEVICE_LIB_PATH".into()),
            host_runtime: library(&["libomp.so", "libomp.so.5"]).ok_or("on Debian, install libomp-19-dev".into()),
            offload_runtime: library(&["libomptarget.so"]).ok_or(format!("on Debian, install {offload_package}")),
            device_runtime: library(&device_runtimes).ok_or(device_remedy.into()),
            clang: clang.ok_or(format!("install clang-{MAJOR}, or name another with --clang")),
        }
    }

    pub fn rows(&self, session: &Session) -> Vec<(&'static str, Found<String>)> {
        let path = |found: &Found<PathBuf>| found.clone().map(|path| path.display().to_string());
        let tool = |found: &Found<Tool>| found.clone().map(|tool| describe(session, &tool));
        let other_major = if MAJOR == 19 { 22 } else { 19 };
        let other_build = build_beside(other_major).ok_or(format!(
            "for clang {other_major}, put offlink-{other_major} beside this program, as scripts/install does"
        ));
        vec![
            ("offlink", Ok(version())),
            ("LLVM", Ok(llvm::PREFIX.into())),
            ("other build", path(&other_build)),
            ("clang", tool(&self.clang)),
            ("host linker", tool(&session.tools.host_linker().map_err(remedy))),
            ("lld", tool(&self.lld)),
            ("CUDA", tool(&self.ptxas)),
            ("ROCm libraries", path(&self.rocm_libraries)),
            ("OpenMP runtime", path(&self.host_runtime)),
            ("offload runtime", path(&self.offload_runtime)),
            ("device runtime", path(&self.device_runtime)),
            ("cache", cache(session)),
        ]
    }
}

fn remedy(error: Error) -> String {
    if let Error::MissingTool { remedy, .. } = error { remedy } else { error.to_string() }
}

fn describe(session: &Session, tool: &Tool) -> String {
    let said = session.version_of(tool).unwrap_or_else(|error| error.to_string());
    // ptxas opens with its name and a copyright.
    let line = said.lines().find(|line| line.contains("release")).or(said.lines().next());
    format!("{} ({})", tool.program().display(), line.unwrap_or_default())
}

fn rocm_libraries() -> Option<PathBuf> {
    let named = ["ROCM_DEVICE_LIB_PATH", "HIP_DEVICE_LIB_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let roots = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
    named.chain(roots.map(|root| root.join("amdgcn/bitcode"))).find(|folder| folder.join("ocml.bc").is_file())
}

fn cache(session: &Session) -> Found<String> {
    let folder = session.cache.folder().ok_or("set HOME or OFFLINK_CACHE_DIR")?;
    std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map_err(|error| {
        format!("{}: {error}; set OFFLINK_CACHE_DIR to a folder that you can write", folder.display())
    })?;
    Ok(format!("{} ({} entries)", folder.display(), session.cache.entries().len()))
}
