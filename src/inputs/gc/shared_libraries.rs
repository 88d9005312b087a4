//! Finds the shared libraries whose symbols the host linker sees. It exports, and so keeps, what those libraries use.
//!
//! Every linker reads the libraries on its command line. GNU ld also reads the libraries that those need, for which it
//! has a search path of its own. The order of that path is not repeated here: every file of the right name counts.

use super::Doubt;
use crate::args::host::{Flavor, HostCommandLine};
use crate::files::read_file;
use crate::formats::elf_references::dependencies;
use crate::inputs::search::SearchPath;
use crate::inputs::{FileKind, Inputs};
use crate::session::Session;
use bytes::Bytes;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The dynamic loader's list of directories, which GNU ld reads too.
const LOADER_CONFIGURATION: &str = "/etc/ld.so.conf";
/// The environment variables in whose directories GNU ld looks for needed libraries.
const PATH_VARIABLES: [&str; 2] = ["LD_RUN_PATH", "LD_LIBRARY_PATH"];

#[derive(Clone)]
pub struct SharedLibrary {
    /// The library's path.
    pub name: String,
    pub bytes: Bytes,
}

pub fn find(session: &Session, line: &HostCommandLine, inputs: &Inputs) -> Result<Vec<SharedLibrary>, Doubt> {
    let mut libraries = Vec::new();
    for object in inputs.objects.iter().filter(|object| object.kind == FileKind::SharedLibrary) {
        libraries.push(SharedLibrary { name: object.name.clone(), bytes: object.bytes.clone() });
    }
    if line.flavor == Flavor::Gnu {
        add_needed_libraries(session, line, &mut libraries)?;
    }
    Ok(libraries)
}

/// Appends the libraries that `libraries` need, directly or not. One that is not found is not found by GNU ld either.
fn add_needed_libraries(
    session: &Session,
    line: &HostCommandLine,
    libraries: &mut Vec<SharedLibrary>,
) -> Result<(), Doubt> {
    let sonames = libraries.iter().filter_map(|library| dependencies(&library.bytes).ok()?.soname);
    let on_command_line: HashSet<Vec<u8>> = sonames.map(<[u8]>::to_vec).collect();
    let common_directories = common_directories(line);
    let search_path = SearchPath::new(session, line);
    let mut seen = HashSet::new();

    let mut next = 0;
    while let Some(library) = libraries.get(next).cloned() {
        next += 1;
        let needs =
            dependencies(&library.bytes).map_err(|cause| Doubt::Unfollowable { file: library.name.clone(), cause })?;
        let origin = Path::new(&library.name).with_file_name(".");
        let mut own_directories = Vec::new();
        for list in needs.run_paths {
            own_directories.extend(expand_path_list(OsStr::from_bytes(list), &origin, line));
        }

        for needed in needs.needed.into_iter().filter(|&needed| !on_command_line.contains(needed)) {
            let needed = Path::new(OsStr::from_bytes(needed));
            let directories = own_directories.iter().chain(&common_directories);
            let mut paths: Vec<PathBuf> = directories.map(|directory| directory.join(needed)).collect();
            paths.retain(|path| path.is_file());
            // Listing the linker's built-in directories takes a run of the linker, and they come last.
            if paths.is_empty() {
                paths.extend(search_path.find_file(needed));
            }

            for path in paths {
                if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                    continue;
                }
                let bytes = read_file(&path)?;
                // The linker passes over a library for another machine.
                if dependencies(&bytes).is_ok() {
                    libraries.push(SharedLibrary { name: path.display().to_string(), bytes });
                }
            }
        }
    }
    Ok(())
}

/// Returns the directories in which GNU ld looks for the needs of every library.
fn common_directories(line: &HostCommandLine) -> Vec<PathBuf> {
    let mut lists: Vec<OsString> = [&line.roots.link_paths[..], &line.run_paths].concat();
    lists.extend(PATH_VARIABLES.into_iter().filter_map(std::env::var_os));
    read_loader_configuration(Path::new(LOADER_CONFIGURATION), line, &mut HashSet::new(), &mut lists);

    let origin = line.output.with_file_name(".");
    lists.iter().flat_map(|list| expand_path_list(list, &origin, line)).collect()
}

/// Appends the directories of the `ld.so.conf` at `path`, and of the files that it includes, to `directories`.
fn read_loader_configuration(
    path: &Path,
    line: &HostCommandLine,
    seen: &mut HashSet<PathBuf>,
    directories: &mut Vec<OsString>,
) {
    for file in with_and_without_sysroot(path, line) {
        let Ok(canonical_path) = file.canonicalize() else { continue };
        if !seen.insert(canonical_path) {
            continue;
        }
        for text in std::fs::read_to_string(&file).unwrap_or_default().lines() {
            let text = text.split('#').next().unwrap_or_default().trim();
            let Some(patterns) = text.strip_prefix("include") else {
                directories.extend(text.split_whitespace().map(OsString::from));
                continue;
            };
            for pattern in patterns.split_whitespace() {
                for pattern in with_and_without_sysroot(&file.with_file_name("").join(pattern), line) {
                    for included in glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten() {
                        read_loader_configuration(&included, line, seen, directories);
                    }
                }
            }
        }
    }
}

/// Returns each directory that an item of `list`, which colons separate, may stand for. `$ORIGIN` is `origin`.
fn expand_path_list(list: &OsStr, origin: &Path, line: &HostCommandLine) -> Vec<PathBuf> {
    let origin = origin.to_string_lossy();
    let mut directories = Vec::new();
    for item in std::env::split_paths(list) {
        let Some(text) = item.to_str().filter(|text| text.contains('$')) else {
            directories.extend(with_and_without_sysroot(&item, line));
            continue;
        };
        let text = text.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
        for lib in ["lib", "lib64"] {
            let expanded = text.replace("${LIB}", lib).replace("$LIB", lib);
            directories.extend(with_and_without_sysroot(Path::new(&expanded), line));
        }
    }
    directories
}

fn with_and_without_sysroot(path: &Path, line: &HostCommandLine) -> Vec<PathBuf> {
    let mut paths = vec![path.to_owned()];
    if let Some(sysroot) = &line.sysroot
        && let Ok(relative) = path.strip_prefix("/")
    {
        paths.push(sysroot.join(relative));
    }
    paths
}
