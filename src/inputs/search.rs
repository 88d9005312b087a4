//! The host linker's search path: finds libraries, and the files that linker scripts name, where that linker would.

use crate::args::host::{Flavor, HostCommandLine};
use crate::formats::script::{self, Command};
use crate::session::Session;
use crate::tools::Tool;
use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub struct SearchPath<'a> {
    session: &'a Session,
    line: &'a HostCommandLine,
    /// The directories from the command line, from `LIB` in a COFF link, and from `SEARCH_DIR` in linker scripts.
    directories: Vec<PathBuf>,
    /// The directories that are built into the linker. The linker must be run to list them, so they are listed only
    /// when a file is in none of `directories`.
    default_directories: OnceCell<Vec<PathBuf>>,
}

impl<'a> SearchPath<'a> {
    pub fn new(session: &'a Session, line: &'a HostCommandLine) -> Self {
        let mut search_path = Self { session, line, directories: Vec::new(), default_directories: OnceCell::new() };
        for directory in &line.search_dirs {
            search_path.add_directory(directory);
        }
        if line.flavor == Flavor::Coff {
            let from_environment = std::env::var("LIB").unwrap_or_default();
            search_path.directories.extend(from_environment.split(';').map(PathBuf::from));
        }
        search_path
    }

    pub fn add_directory(&mut self, directory: &Path) {
        self.directories.push(self.expand_sysroot(directory));
    }

    /// Returns the directories, without those that are built into the linker.
    pub fn into_directories(self) -> Vec<PathBuf> {
        self.directories
    }

    /// Returns the file that `-l<name>` stands for. `-l:FILE` gives the exact file name. With `static_only`, as after
    /// `-Bstatic`, `lib<name>.so` is not considered.
    pub fn find_library(&self, name: &str, static_only: bool) -> Option<PathBuf> {
        match name.strip_prefix(':') {
            Some(exact) => self.search(&[exact.into()]),
            None if static_only => self.search(&[format!("lib{name}.a").into()]),
            None => self.search(&[format!("lib{name}.so").into(), format!("lib{name}.a").into()]),
        }
    }

    /// Returns the file `name` if it exists, and otherwise looks for it on the search path.
    pub fn find_file(&self, name: &Path) -> Option<PathBuf> {
        let name = self.expand_sysroot(name);
        if name.is_file() {
            Some(name)
        } else if name.is_relative() {
            self.search(&[name])
        } else {
            None
        }
    }

    /// Returns the file that `name` stands for in the linker script at `script`.
    pub fn find_file_for_script(&self, name: &str, script: &Path) -> Option<PathBuf> {
        let name = Path::new(name);
        // As in GNU ld, a script that is inside the sysroot has its absolute paths looked up in the sysroot.
        if name.is_absolute() && self.is_in_sysroot(script) {
            return self.find_file(&self.prepend_sysroot(name));
        }

        let beside_script = script.with_file_name("").join(name);
        if beside_script.is_file() {
            return Some(beside_script);
        }
        self.find_file(name)
    }

    /// Returns the first file on the search path that has one of `names`.
    fn search(&self, names: &[PathBuf]) -> Option<PathBuf> {
        if let Some(path) = find_in(&self.directories, names) {
            return Some(path);
        }
        find_in(self.default_directories.get_or_init(|| self.query_default_directories()), names)
    }

    /// Returns the `SEARCH_DIR`s of GNU ld's default linker script, which it prints for `--verbose`.
    fn query_default_directories(&self) -> Vec<PathBuf> {
        let line = self.line;
        if line.flavor != Flavor::Gnu || line.no_default_search_dirs {
            return Vec::new();
        }

        let mut linker = Tool::new(&line.linker);
        if let Some(emulation) = &line.emulation {
            linker = linker.args([OsStr::new("-m"), emulation]);
        }
        let output = linker.args(["--verbose"]).capture(&self.session.runner.scratch, "--verbose").unwrap_or_default();

        let mut directories = Vec::new();
        for command in script::commands(&output) {
            if let Command::SearchDir(directory) = command {
                directories.push(self.expand_sysroot(Path::new(&directory)));
            }
        }
        directories
    }

    /// Replaces a leading `=` or `$SYSROOT` in `path` with the sysroot.
    fn expand_sysroot(&self, path: &Path) -> PathBuf {
        if let Some(text) = path.to_str()
            && let Some(rest) = text.strip_prefix('=').or(text.strip_prefix("$SYSROOT"))
        {
            return self.prepend_sysroot(Path::new(rest));
        }
        path.to_owned()
    }

    fn prepend_sysroot(&self, path: &Path) -> PathBuf {
        match &self.line.sysroot {
            Some(sysroot) => sysroot.join(path.strip_prefix("/").unwrap_or(path)),
            None => path.to_owned(),
        }
    }

    /// Returns whether there is a sysroot and `path` is inside it, once symbolic links are resolved.
    fn is_in_sysroot(&self, path: &Path) -> bool {
        let Some(sysroot) = &self.line.sysroot else { return false };
        let Ok(sysroot) = sysroot.canonicalize() else { return false };
        path.canonicalize().is_ok_and(|path| path.starts_with(sysroot))
    }
}

/// Returns the first file that exists, trying all `names` in one directory before going on to the next.
fn find_in(directories: &[PathBuf], names: &[PathBuf]) -> Option<PathBuf> {
    for directory in directories {
        for name in names {
            let path = directory.join(name);
            if path.is_file() {
                return Some(path);
            }
        }
    }
    None
}
