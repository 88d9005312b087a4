//! The host linker's command for a CPU image.

use crate::target::{ImageLink, Linker};
use crate::tools::Tool;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What a CPU image may take from the host's side.
#[derive(Clone, Debug, Default)]
pub struct HostLibraries {
    pub linker: PathBuf,
    pub search_dirs: Vec<PathBuf>,
    /// Linker words that name libraries, in order.
    pub libraries: Vec<OsString>,
    /// Options that say where libraries are and how to read them: `--sysroot`, `-rpath`, `-m` and the LTO plugin.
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

/// The program holds the one copy of a sanitizer's runtime, and the image finds it there when it is loaded.
fn is_sanitizer_runtime(word: &OsString) -> bool {
    let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    // This one has the few functions of which each shared library wants its own.
    name.starts_with("libclang_rt.") && name.contains("san") && name.ends_with(".a") && !name.contains("asan_static")
}

fn is_of_sanitizer(symbol: &str) -> bool {
    let owner = symbol.strip_prefix("__").and_then(|name| name.split_once('_')).map_or("", |(owner, _)| owner);
    ["asan", "dfsan", "hwasan", "lsan", "msan", "nsan", "rtsan", "sanitizer", "tsan", "tysan", "ubsan"].contains(&owner)
}

pub fn linker(ImageLink { host, options, undefined, .. }: &ImageLink) -> Linker {
    let allow_undefined = options.allow_undefined || undefined.iter().any(|symbol| is_of_sanitizer(symbol));
    // These run the image's destructors when the runtime unloads it.
    let start_files = |names: [&str; 2]| names.map(|name| find(&host.search_dirs, name)).into_iter().flatten();
    let tool = Tool::new(&host.linker)
        .args(["-shared", "-Bsymbolic", "--eh-frame-hdr", "--hash-style=gnu", "--build-id", "--no-demangle"])
        .args((!allow_undefined).then_some("--no-undefined"))
        .args(&host.options)
        .args(host.search_dirs.iter().flat_map(|folder| [Path::new("-L"), folder]))
        .args(start_files(["crti.o", "crtbeginS.o"]));
    let mut after: Vec<OsString> = vec!["--as-needed".into(), "--start-group".into()];
    after.extend(host.libraries.iter().filter(|word| !is_sanitizer_runtime(word)).cloned());
    after.push("--end-group".into());
    after.extend(start_files(["crtendS.o", "crtn.o"]).map(OsString::from));
    Linker { tool, last_words: after }
}
