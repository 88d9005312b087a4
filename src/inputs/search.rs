//! Finds libraries, and the files that scripts name, where the host linker would.

use crate::args::host::{Flavor, HostLine};
use crate::formats::script::{self, Command};
use crate::session::Session;
use crate::tools::Tool;
use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub struct Search<'a> {
    session: &'a Session,
    line: &'a HostLine,
    folders: Vec<PathBuf>,
    built_in: OnceCell<Vec<PathBuf>>,
}

impl<'a> Search<'a> {
    pub fn new(session: &'a Session, line: &'a HostLine) -> Self {
        let mut search = Self { session, line, folders: Vec::new(), built_in: OnceCell::new() };
        line.search_dirs.iter().for_each(|folder| search.add_folder(folder));
        if line.flavor == Flavor::Coff {
            search.folders.extend(std::env::var("LIB").unwrap_or_default().split(';').map(PathBuf::from));
        }
        search
    }

    pub fn add_folder(&mut self, folder: &Path) {
        self.folders.push(self.in_sysroot(folder));
    }

    pub fn into_folders(self) -> Vec<PathBuf> {
        self.folders
    }

    /// Expands a leading `=` or `$SYSROOT`.
    fn in_sysroot(&self, path: &Path) -> PathBuf {
        let inner = path.to_str().and_then(|text| text.strip_prefix('=').or(text.strip_prefix("$SYSROOT")));
        inner.map_or_else(|| path.to_owned(), |inner| self.under_sysroot(Path::new(inner)))
    }

    fn under_sysroot(&self, path: &Path) -> PathBuf {
        self.line
            .sysroot
            .as_ref()
            .map_or_else(|| path.to_owned(), |root| root.join(path.strip_prefix("/").unwrap_or(path)))
    }

    /// The folders in GNU ld's own script. Asked for only when a file is in none of the others.
    fn built_in(&self) -> &[PathBuf] {
        self.built_in.get_or_init(|| {
            if self.line.flavor != Flavor::Gnu || self.line.no_built_in_folders {
                return Vec::new();
            }
            let emulation = self.line.emulation.iter().flat_map(|name| [OsStr::new("-m"), name]);
            let script = Tool::new(&self.line.linker)
                .args(emulation)
                .args(["--verbose"])
                .capture(&self.session.runner.scratch, "--verbose");
            let folders =
                script::commands(&script.unwrap_or_default()).into_iter().filter_map(|command| match command {
                    Command::SearchDir(folder) => Some(self.in_sysroot(Path::new(&folder))),
                    _ => None,
                });
            folders.collect()
        })
    }

    fn first_of(&self, names: &[PathBuf]) -> Option<PathBuf> {
        let look_in = |folders: &[PathBuf]| {
            folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|path| path.is_file())
        };
        look_in(&self.folders).or_else(|| look_in(self.built_in()))
    }

    /// The file that `-l<name>` means.
    pub fn library(&self, name: &str, static_only: bool) -> Option<PathBuf> {
        match name.strip_prefix(':') {
            Some(exact) => self.first_of(&[exact.into()]),
            None if static_only => self.first_of(&[format!("lib{name}.a").into()]),
            None => self.first_of(&[format!("lib{name}.so").into(), format!("lib{name}.a").into()]),
        }
    }

    /// A file as it is named, or else in the search folders.
    pub fn file(&self, name: &Path) -> Option<PathBuf> {
        let name = self.in_sysroot(name);
        if name.is_file() { Some(name) } else { name.is_relative().then(|| self.first_of(&[name]))? }
    }

    /// The file that `name` means in the linker script at `script`.
    pub fn file_in_script(&self, name: &str, script: &Path) -> Option<PathBuf> {
        let name = Path::new(name);
        let real = |path: &Path| path.canonicalize().ok();
        let script_is_in_sysroot = || Some(real(script)?.starts_with(real(self.line.sysroot.as_ref()?)?));
        if name.is_absolute() && script_is_in_sysroot() == Some(true) {
            return self.file(&self.under_sysroot(name));
        }
        Some(script.with_file_name("").join(name)).filter(|beside| beside.is_file()).or_else(|| self.file(name))
    }
}
