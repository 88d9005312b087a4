//! The host linker's command for a CPU image.

use crate::session::Tool;
use crate::target::Linker;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What a CPU image may take from the host's side.
#[derive(Clone, Debug, Default)]
pub struct HostLibraries {
    pub linker: PathBuf,
    pub search_dirs: Vec<PathBuf>,
    /// Linker words that name libraries, in order.
    pub libraries: Vec<OsString>,
    /// Options that say where libraries are: `--sysroot` and `-rpath`.
    pub options: Vec<OsString>,
}

impl HostLibraries {
    /// The C, C++ and OpenMP runtimes, for a link that has no host line.
    pub fn usual(linker: PathBuf) -> Self {
        let children =
            |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut search_dirs: Vec<PathBuf> =
            children(Path::new("/usr/lib/gcc")).flat_map(|triple| children(&triple)).collect();
        search_dirs.sort();
        search_dirs.extend([
            Path::new(crate::llvm::PREFIX).join("lib"),
            format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH).into(),
        ]);
        let found = ["libomp.so.5", "libstdc++.so", "libgcc.a", "libgcc_s.so"]
            .into_iter()
            .filter_map(|name| find(&search_dirs, name));
        let libraries = found.map(OsString::from).chain(["-lm".into(), "-lc".into()]).collect();
        Self { linker, search_dirs, libraries, options: Vec::new() }
    }
}

fn find(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}

pub fn linker(host: &HostLibraries, allow_undefined: bool) -> Linker {
    // These run the image's destructors when the runtime unloads it.
    let start_files = |names: [&str; 2]| names.map(|name| find(&host.search_dirs, name)).into_iter().flatten();
    let tool = Tool::new(&host.linker)
        .args(["-shared", "-Bsymbolic", "--eh-frame-hdr", "--hash-style=gnu", "--build-id", "--no-demangle"])
        .args((!allow_undefined).then_some("--no-undefined"))
        .args(&host.options)
        .args(host.search_dirs.iter().flat_map(|folder| [Path::new("-L"), folder]))
        .args(start_files(["crti.o", "crtbeginS.o"]));
    let mut after: Vec<OsString> = vec!["--as-needed".into(), "--start-group".into()];
    after.extend(host.libraries.iter().cloned());
    after.push("--end-group".into());
    after.extend(start_files(["crtendS.o", "crtn.o"]).map(OsString::from));
    Linker { tool, last_words: after }
}
