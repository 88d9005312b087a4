//! Asks each clang that is installed which program its device links go to, and says whether that is offlink.

use crate::cli::{WRAPPER_NAME, build_beside, prefix};
use crate::error::Result;
use crate::session::Session;
use crate::target::Toolchain;
use crate::tools::{Tool, path_directories};
use crate::versions::{self, RELEASES};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// `named` comes first. Then those on `PATH` and in ROCm, each once.
pub fn compilers(named: Option<&Tool>) -> Vec<Tool> {
    let rocm = std::env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
    let folders = path_directories().chain(rocm.map(|root| root.join("llvm/bin")));
    let mut found: Vec<PathBuf> = named.iter().map(|clang| clang.program().to_owned()).collect();
    for folder in folders {
        let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut clangs: Vec<PathBuf> = files.filter(|path| is_named_as_clang(path)).collect();
        clangs.sort();
        found.extend(clangs);
    }
    let mut seen = HashSet::new();
    found.retain(|path| path.canonicalize().is_ok_and(|real| seen.insert(real)));
    found.iter().map(|path| Tool::new(path)).collect()
}

fn is_named_as_clang(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let unversioned =
        name.rsplit_once('-').filter(|(_, end)| end.parse::<u32>().is_ok()).map_or(&*name, |(start, _)| start);
    ["clang", "amdclang"].contains(&unversioned)
}

/// For each kind of link, its name and where it goes.
pub fn of(session: &Session, clang: &Tool, gpus: &[Toolchain]) -> Result<Vec<(String, String)>> {
    let (prefix, mut routes) = (prefix::folder()?, Vec::new());
    let major = session.runner.run(&clang.clone().args(["-dumpversion"]), "its version").ok();
    let major = major.and_then(|version| version.split('.').next()?.parse::<u32>().ok()).unwrap_or_default();
    let mut add = |name: String, words: String, needs_its_own_llvm: bool| {
        let asking = clang.clone().args(["-###", "-nogpuinc", "-nogpulib", "-B"]).args([&prefix]);
        let route = match session.runner.run(&asking.args(words.split(' ')).args(["/dev/null"]), "its commands") {
            Ok(commands) => describe(&commands, &prefix, major, needs_its_own_llvm),
            Err(_) => "this clang does not build it".to_owned(),
        };
        routes.push((name, route));
    };
    for Toolchain { arch, language, .. } in gpus {
        let words = format!("--offload-arch={arch} -x {}", language.to_lowercase());
        add(format!("{language}, -fgpu-rdc"), format!("-fgpu-rdc {words}"), false);
        add(format!("{language}, without it"), format!("-c {words}"), false);
        add(format!("OpenMP for {arch}"), format!("-fopenmp --offload-arch={arch} -x c"), true);
    }
    Ok(routes)
}

fn describe(commands: &str, prefix: &Path, major: u32, needs_its_own_llvm: bool) -> String {
    let programs = commands.lines().filter_map(|line| shlex::split(line)?.into_iter().next());
    let mut ours =
        programs.filter_map(|program| Some(Path::new(&program).strip_prefix(prefix).ok()?.display().to_string()));
    let path = match ours.next_back() {
        None => {
            return "finished by clang's own tools, and does not reach offlink: use -fgpu-rdc --offload-new-driver"
                .into();
        }
        Some(program) if program == WRAPPER_NAME => format!("the new driver's {program}"),
        Some(program) => format!("the old driver's {program}"),
    };
    let is_able = |own: &u32| if needs_its_own_llvm { *own == major } else { *own >= major };
    let is_installed = |own: &u32| *own == versions::THIS.major || build_beside(*own).is_some();
    let able: Vec<u32> = RELEASES.iter().map(|release| release.major).filter(is_able).collect();
    match able.first() {
        _ if able.iter().any(is_installed) => format!("{path}: reaches offlink"),
        Some(needed) => format!("{path}: reaches offlink, which needs offlink-{needed} beside it for that"),
        None => format!("{path}: reaches offlink, which has no build for LLVM {major}"),
    }
}
