//! Asks each installed clang, with `-###`, which program it runs for each kind of device link.
//!
//! A link reaches offlink if that program is in the *prefix*, the directory that `offlink prefix` prints for `-B`.

use crate::cli::hand_over::installed_build;
use crate::cli::{WRAPPER_NAME, prefix};
use crate::error::Result;
use crate::session::Session;
use crate::target::Toolchain;
use crate::tools::{Tool, path_directories};
use crate::versions::{self, RELEASES};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Where one kind of device link goes, as a row of the table.
pub struct Route {
    pub link_name: String,
    pub description: String,
}

/// A kind of device link to ask clang about.
struct LinkKind {
    name: String,
    /// The arguments that ask clang for such a link, separated by spaces.
    clang_args: String,
    /// Whether offlink must be built with the same LLVM as clang. Otherwise a newer one will do.
    needs_same_llvm: bool,
}

/// Returns `first`, and then the clangs on `PATH` and in ROCm. A program with several names, through symbolic links, is
/// listed once.
pub fn find_compilers(first: Option<&Tool>) -> Vec<Tool> {
    let mut candidates = Vec::new();
    if let Some(clang) = first {
        candidates.push(clang.program().to_owned());
    }
    for directory in path_directories() {
        candidates.extend(clangs_in(&directory));
    }
    if let Some(rocm) = std::env::var_os("ROCM_PATH") {
        candidates.extend(clangs_in(&Path::new(&rocm).join("llvm/bin")));
    }
    candidates.extend(clangs_in(Path::new("/opt/rocm/llvm/bin")));

    let mut seen = HashSet::new();
    let mut compilers = Vec::new();
    for path in candidates {
        let Ok(real_path) = path.canonicalize() else { continue };
        if seen.insert(real_path) {
            compilers.push(Tool::new(&path));
        }
    }
    compilers
}

/// Returns the clangs in `directory`, sorted by name.
fn clangs_in(directory: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(directory) else { return Vec::new() };
    let mut clangs: Vec<PathBuf> =
        entries.flatten().map(|entry| entry.path()).filter(|path| has_clang_name(path)).collect();
    clangs.sort();
    clangs
}

/// Returns whether the file name is `clang` or `amdclang`, with or without a version such as `-19`.
fn has_clang_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let unversioned = match name.rsplit_once('-') {
        Some((stem, version)) if version.parse::<u32>().is_ok() => stem,
        _ => &name,
    };
    matches!(unversioned, "clang" | "amdclang")
}

/// Asks `clang` about each kind of device link for each of `gpus`.
pub fn find_routes(session: &Session, clang: &Tool, gpus: &[Toolchain]) -> Result<Vec<Route>> {
    let prefix = prefix::find_or_create()?;
    // If the version is not known, it counts as 0.
    let clang_major = major_version(session, clang).unwrap_or_default();

    let mut routes = Vec::new();
    for kind in gpus.iter().flat_map(link_kinds) {
        let query = clang.clone().args(["-###", "-nogpuinc", "-nogpulib", "-B"]).args([&prefix]);
        let query = query.args(kind.clang_args.split(' ')).args(["/dev/null"]);
        let description = match session.runner.run(&query, "its commands") {
            Ok(commands) => describe_route(last_program_in(&prefix, &commands), clang_major, &kind),
            Err(_) => "this clang does not build it".to_owned(),
        };
        routes.push(Route { link_name: kind.name, description });
    }
    Ok(routes)
}

fn major_version(session: &Session, clang: &Tool) -> Option<u32> {
    let version = session.runner.run(&clang.clone().args(["-dumpversion"]), "its version").ok()?;
    version.split('.').next()?.parse().ok()
}

fn link_kinds(Toolchain { arch, language, .. }: &Toolchain) -> [LinkKind; 3] {
    let language_args = format!("--offload-arch={arch} -x {}", language.to_lowercase());
    [
        LinkKind {
            name: format!("{language}, -fgpu-rdc"),
            clang_args: format!("-fgpu-rdc {language_args}"),
            needs_same_llvm: false,
        },
        LinkKind {
            name: format!("{language}, without it"),
            clang_args: format!("-c {language_args}"),
            needs_same_llvm: false,
        },
        LinkKind {
            name: format!("OpenMP for {arch}"),
            clang_args: format!("-fopenmp --offload-arch={arch} -x c"),
            needs_same_llvm: true,
        },
    ]
}

/// Returns the name of the last program in `prefix` that `commands`, the output of `clang -###`, would run.
fn last_program_in(prefix: &Path, commands: &str) -> Option<String> {
    for line in commands.lines().rev() {
        let arguments = shlex::split(line).unwrap_or_default();
        if let Some(program) = arguments.first()
            && let Ok(name) = Path::new(program).strip_prefix(prefix)
        {
            return Some(name.display().to_string());
        }
    }
    None
}

/// Says whether a link reaches offlink, and whether a suitable build of offlink is installed. `program` is the name
/// under which clang would run offlink from the prefix, or `None` if clang would not run it.
fn describe_route(program: Option<String>, clang_major: u32, kind: &LinkKind) -> String {
    let Some(program) = program else {
        return "finished by clang's own tools, and does not reach offlink: use -fgpu-rdc --offload-new-driver".into();
    };
    // Only clang's new offload driver runs the linker wrapper. The old one runs a device linker itself.
    let driver = if program == WRAPPER_NAME { "new" } else { "old" };
    let route = format!("the {driver} driver's {program}: reaches offlink");

    let is_suitable = |major: &u32| if kind.needs_same_llvm { *major == clang_major } else { *major >= clang_major };
    let suitable_majors: Vec<u32> = RELEASES.iter().map(|release| release.major).filter(is_suitable).collect();
    if suitable_majors.iter().any(|&major| major == versions::THIS.major || installed_build(major).is_some()) {
        return route;
    }
    match suitable_majors.first() {
        Some(needed) => format!("{route}, which needs offlink-{needed} beside it for that"),
        None => format!("{route}, which has no build for LLVM {clang_major}"),
    }
}
