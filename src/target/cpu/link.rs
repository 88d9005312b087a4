//! Builds the host linker's command that links the device code for a CPU into an *image*, which is a shared library.

use super::Cpu;
use crate::error::Result;
use crate::target::{ImageLink, LinkerCommand, Linking};
use crate::tools::{Tool, Tools};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The linker and the libraries that a CPU image takes over from the host's link.
#[derive(Clone, Debug, Default)]
pub struct HostLibraries {
    pub linker: PathBuf,
    pub search_dirs: Vec<PathBuf>,
    /// The linker arguments that name libraries, in order.
    pub libraries: Vec<OsString>,
    /// Options that say where libraries are and how to read them: `--sysroot`, `-rpath`, `-m` and the LTO plugin.
    pub options: Vec<OsString>,
}

impl HostLibraries {
    /// Finds the system's C, C++ and OpenMP runtimes, for a link that has no host command line to take them from.
    pub fn with_system_runtimes(linker: PathBuf) -> Self {
        let gcc_triples = entries_of(Path::new("/usr/lib/gcc"));
        let mut search_dirs: Vec<PathBuf> = gcc_triples.iter().flat_map(|triple| entries_of(triple)).collect();
        search_dirs.sort();
        search_dirs.push(Path::new(crate::llvm::PREFIX).join("lib"));
        search_dirs.push(format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH).into());

        let mut libraries = find_files(&search_dirs, &["libomp.so.5", "libstdc++.so", "libgcc.a", "libgcc_s.so"]);
        libraries.extend(["-lm".into(), "-lc".into()]);
        Self { linker, search_dirs, libraries, options: Vec::new() }
    }
}

impl Linking for Cpu {
    fn linker_command(&self, _tools: &Tools, link: &ImageLink) -> Result<LinkerCommand> {
        let host = link.host;
        // The start and end files run the image's destructors when the runtime unloads it.
        let start_files = find_files(&host.search_dirs, &["crti.o", "crtbeginS.o"]);
        let end_files = find_files(&host.search_dirs, &["crtendS.o", "crtn.o"]);

        let mut args =
            vec!["-shared", "-Bsymbolic", "--eh-frame-hdr", "--hash-style=gnu", "--build-id", "--no-demangle"];
        // A sanitizer's symbols stay undefined in the image, which finds them in the program when it is loaded.
        if !link.options.allow_undefined && !link.undefined.iter().any(|symbol| is_sanitizer_symbol(symbol)) {
            args.push("--no-undefined");
        }
        let tool = Tool::new(&host.linker)
            .args(args)
            .args(&host.options)
            .args(host.search_dirs.iter().flat_map(|directory| [Path::new("-L"), directory]))
            .args(start_files);

        let mut trailing_args: Vec<OsString> = vec!["--as-needed".into(), "--start-group".into()];
        trailing_args.extend(host.libraries.iter().filter(|library| !is_sanitizer_runtime(library)).cloned());
        trailing_args.push("--end-group".into());
        trailing_args.extend(end_files);
        Ok(LinkerCommand { tool, trailing_args })
    }
}

/// Returns the paths of the entries of `directory` that can be read.
fn entries_of(directory: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(directory) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

/// Returns the path of each of `names` in the first of `directories` that has it. A name that none has is left out.
fn find_files(directories: &[PathBuf], names: &[&str]) -> Vec<OsString> {
    let mut found = Vec::new();
    for name in names {
        if let Some(path) = directories.iter().map(|directory| directory.join(name)).find(|path| path.is_file()) {
            found.push(path.into());
        }
    }
    found
}

/// Returns whether `library` is a sanitizer's runtime, which the image must not link. The program holds the one copy of
/// that runtime, and the loaded image uses the program's copy.
fn is_sanitizer_runtime(library: &OsString) -> bool {
    let name = Path::new(library).file_name().unwrap_or_default().to_string_lossy();
    // `asan_static` has the few functions of which each shared library needs its own copy.
    name.starts_with("libclang_rt.") && name.contains("san") && name.ends_with(".a") && !name.contains("asan_static")
}

/// Returns whether a sanitizer's runtime defines `symbol`, as it does `__asan_init`.
fn is_sanitizer_symbol(symbol: &str) -> bool {
    let Some((prefix, _)) = symbol.strip_prefix("__").and_then(|name| name.split_once('_')) else { return false };
    ["asan", "dfsan", "hwasan", "lsan", "msan", "nsan", "rtsan", "sanitizer", "tsan", "tysan", "ubsan"]
        .contains(&prefix)
}
