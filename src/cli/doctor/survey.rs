//! Finds the tools and libraries that links need, for `offlink doctor`.

use crate::cli::hand_over::installed_build;
use crate::cli::version;
use crate::error::Error;
use crate::llvm::{self, MAJOR};
use crate::model;
use crate::session::Session;
use crate::target::{self, Toolchain};
use crate::tools::Tool;
use crate::versions::{RELEASES, THIS};
use std::path::{Path, PathBuf};

/// Something that is not installed. The text names the missing thing, or says how to get it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Missing(pub String);

pub type Found<T> = Result<T, Missing>;

/// What is installed on this machine.
pub struct Survey {
    pub clang: Found<Tool>,
    /// The toolchain of each GPU vendor, whether it was found or not.
    pub gpus: Vec<Toolchain>,
    /// OpenMP's runtime for the host, `libomp`.
    pub host_runtime: Found<PathBuf>,
    /// The host library that loads and launches OpenMP's device images.
    pub offload_runtime: Found<PathBuf>,
    /// OpenMP's runtime for GPUs, which is linked into device images.
    pub device_runtime: Found<PathBuf>,
}

impl Survey {
    /// Searches for everything. `requested_clang` is the value of `--clang`.
    pub fn new(session: &Session, requested_clang: Option<&Path>) -> Self {
        let clang = find_clang(requested_clang);
        let gpus =
            target::families().filter_map(|family| Some(family.toolchain?.find_toolchain(&session.tools))).collect();

        let find = |names: &[&str]| find_library(session, clang.as_deref()?, names);
        let debian_package = |package| Missing(format!("on Debian, install {package}"));
        let device_runtimes = model::device_runtime_files();
        let device_runtimes: Vec<&str> = device_runtimes.iter().map(String::as_str).collect();
        Self {
            gpus,
            host_runtime: find(&["libomp.so", "libomp.so.5"]).ok_or_else(|| debian_package("libomp-19-dev")),
            offload_runtime: find(&[model::OFFLOAD_RUNTIME])
                .ok_or_else(|| debian_package(THIS.offload_runtime_package)),
            device_runtime: find(&device_runtimes).ok_or_else(|| Missing(THIS.device_runtime_remedy.into())),
            clang: match clang {
                Some(path) => Ok(Tool::new(&path)),
                None => Err(Missing(format!("install clang-{MAJOR}, or name another with --clang"))),
            },
        }
    }

    /// Returns the table of what is installed: the name of each component, with its description or how to get it.
    pub fn rows(&self, session: &Session) -> Vec<(&'static str, Found<String>)> {
        let mut rows = vec![("offlink", Ok(version())), ("LLVM", Ok(llvm::PREFIX.into()))];
        for major in RELEASES.iter().map(|release| release.major).filter(|&major| major != MAJOR) {
            let remedy = format!("for clang {major}, put offlink-{major} beside this program, as scripts/install does");
            rows.push(("other build", describe_path(installed_build(major).ok_or(Missing(remedy)))));
        }

        rows.push(("clang", self.clang.clone().map(|clang| path_and_version(session, &clang))));
        rows.push(("host linker", describe_tool(session, session.tools.host_linker().as_ref())));
        for gpu in self.gpus.iter().rev() {
            rows.push((gpu.tool_name, describe_tool(session, gpu.tool.as_ref())));
        }

        for libraries in self.gpus.iter().filter_map(|gpu| gpu.libraries.as_ref()) {
            let directory = libraries.directory.clone().ok_or_else(|| Missing(libraries.remedy.into()));
            rows.push((libraries.name, describe_path(directory)));
        }
        rows.extend([
            ("OpenMP runtime", describe_path(self.host_runtime.clone())),
            ("offload runtime", describe_path(self.offload_runtime.clone())),
            ("device runtime", describe_path(self.device_runtime.clone())),
            ("cache", describe_cache(session)),
        ]);
        rows
    }
}

/// Returns the absolute path of the `requested` clang or, by default, of the clang of offlink's LLVM.
fn find_clang(requested: Option<&Path>) -> Option<PathBuf> {
    let candidates = match requested {
        Some(clang) => vec![clang.to_owned()],
        None => vec![Path::new(llvm::PREFIX).join("bin/clang"), format!("clang-{MAJOR}").into()],
    };
    candidates.iter().find_map(|name| std::path::absolute(which::which(name).ok()?).ok())
}

/// Returns the real path of the first of `names` that is in clang's `lib` directory, or that clang itself can find.
fn find_library(session: &Session, clang: &Path, names: &[&str]) -> Option<PathBuf> {
    let lib_directory = clang.canonicalize().ok().and_then(|real| Some(real.parent()?.with_file_name("lib")));
    for name in names {
        let in_lib_directory = lib_directory.as_ref().map(|directory| directory.join(name));
        let query = Tool::new(clang).args([format!("-print-file-name={name}")]);
        let from_clang = session.runner.run(&query, name).ok().map(PathBuf::from);

        // For a file that it cannot find, clang prints the bare name, which is not an absolute path.
        for path in [in_lib_directory, from_clang].into_iter().flatten() {
            if path.is_absolute() && path.is_file() {
                return path.canonicalize().ok();
            }
        }
    }
    None
}

fn describe_path(found: Found<PathBuf>) -> Found<String> {
    Ok(found?.display().to_string())
}

fn describe_tool(session: &Session, found: Result<&Tool, &Error>) -> Found<String> {
    match found {
        Ok(tool) => Ok(path_and_version(session, tool)),
        Err(Error::MissingTool { remedy, .. }) => Err(Missing(remedy.clone())),
        Err(error) => Err(Missing(error.to_string())),
    }
}

fn path_and_version(session: &Session, tool: &Tool) -> String {
    let output = session.runner.tool_version(tool).unwrap_or_else(|error| error.to_string());
    // ptxas prints its name and a copyright before the line with its release.
    let line = output.lines().find(|line| line.contains("release")).or(output.lines().next());
    format!("{} ({})", tool.program().display(), line.unwrap_or_default())
}

/// Checks that the cache's directory can be written, and returns its path with the number of entries.
fn describe_cache(session: &Session) -> Found<String> {
    let directory = session.cache.directory().ok_or_else(|| Missing("set HOME or OFFLINK_CACHE_DIR".into()))?;
    let path = directory.display();
    if let Err(error) = std::fs::create_dir_all(directory).and_then(|()| tempfile::tempfile_in(directory)) {
        return Err(Missing(format!("{path}: {error}; set OFFLINK_CACHE_DIR to a directory that you can write")));
    }
    Ok(format!("{path} ({} entries)", session.cache.usage().entries))
}
