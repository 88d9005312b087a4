//! Finds the tools and libraries that links need.

use crate::cli::{build_beside, version};
use crate::error::Error;
use crate::llvm::{self, MAJOR};
use crate::model;
use crate::session::Session;
use crate::target::{self, Toolchain};
use crate::tools::Tool;
use crate::versions::{RELEASES, THIS};
use std::path::{Path, PathBuf};

/// Says how to get something, or what is lacking.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Missing(pub String);

pub type Found<T> = Result<T, Missing>;

pub struct Survey {
    pub clang: Found<Tool>,
    pub gpus: Vec<Toolchain>,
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
            let asked =
                |name: &str| session.runner.run(&clang.clone()?.args([format!("-print-file-name={name}")]), name).ok();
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
        let gpus =
            target::families().filter_map(|family| Some(family.toolchain?.find_toolchain(&session.tools))).collect();
        let device_runtimes = model::device_runtime_files();
        let device_runtimes: Vec<&str> = device_runtimes.iter().map(String::as_str).collect();
        let on_debian = |package| Missing(format!("on Debian, install {package}"));
        Self {
            gpus,
            host_runtime: library(&["libomp.so", "libomp.so.5"]).ok_or_else(|| on_debian("libomp-19-dev")),
            offload_runtime: library(&[model::OFFLOAD_RUNTIME]).ok_or_else(|| on_debian(THIS.offload_runtime_package)),
            device_runtime: library(&device_runtimes).ok_or_else(|| Missing(THIS.device_runtime_remedy.into())),
            clang: clang.ok_or_else(|| Missing(format!("install clang-{MAJOR}, or name another with --clang"))),
        }
    }

    pub fn rows(&self, session: &Session) -> Vec<(&'static str, Found<String>)> {
        let path = |found: Found<PathBuf>| found.map(|path| path.display().to_string());
        let tool = |found: Result<&Tool, &Error>| found.map(|tool| describe(session, tool)).map_err(remedy);
        let mut rows = vec![("offlink", Ok(version())), ("LLVM", Ok(llvm::PREFIX.into()))];
        for major in RELEASES.iter().map(|release| release.major).filter(|&major| major != MAJOR) {
            let remedy = format!("for clang {major}, put offlink-{major} beside this program, as scripts/install does");
            rows.push(("other build", path(build_beside(major).ok_or(Missing(remedy)))));
        }
        rows.push(("clang", self.clang.clone().map(|clang| describe(session, &clang))));
        rows.push(("host linker", tool(session.tools.host_linker().as_ref())));
        rows.extend(self.gpus.iter().rev().map(|gpu| (gpu.tool_name, tool(gpu.tool.as_ref()))));
        for libraries in self.gpus.iter().filter_map(|gpu| gpu.libraries.as_ref()) {
            rows.push((
                libraries.name,
                path(libraries.directory.clone().ok_or_else(|| Missing(libraries.remedy.into()))),
            ));
        }
        rows.extend([
            ("OpenMP runtime", path(self.host_runtime.clone())),
            ("offload runtime", path(self.offload_runtime.clone())),
            ("device runtime", path(self.device_runtime.clone())),
            ("cache", cache(session)),
        ]);
        rows
    }
}

fn remedy(error: &Error) -> Missing {
    Missing(if let Error::MissingTool { remedy, .. } = error { remedy.clone() } else { error.to_string() })
}

fn describe(session: &Session, tool: &Tool) -> String {
    let said = session.runner.tool_version(tool).unwrap_or_else(|error| error.to_string());
    // ptxas opens with its name and a copyright.
    let line = said.lines().find(|line| line.contains("release")).or(said.lines().next());
    format!("{} ({})", tool.program().display(), line.unwrap_or_default())
}

fn cache(session: &Session) -> Found<String> {
    let folder = session.cache.directory().ok_or_else(|| Missing("set HOME or OFFLINK_CACHE_DIR".into()))?;
    std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map_err(|error| {
        Missing(format!("{}: {error}; set OFFLINK_CACHE_DIR to a folder that you can write", folder.display()))
    })?;
    Ok(format!("{} ({} entries)", folder.display(), session.cache.usage().entries))
}
