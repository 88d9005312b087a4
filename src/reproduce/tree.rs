//! Collects the files and directories of a reproducer, the tar file with which a link is replayed elsewhere.
//!
//! Thin archives and linker scripts name other files, so a packed archive or script is rewritten to name the packed
//! copies of those files.

use crate::error::Result;
use crate::files::read_file;
use crate::formats::{response, script, thin_archive};
use crate::llvm;
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What goes into the reproducer. All paths in here are those of [`stored_path`].
pub struct FileTree {
    working_directory: PathBuf,
    /// The link's output. A file that an earlier link left there is not an input, and is not packed.
    output: Option<PathBuf>,
    files: BTreeSet<PathBuf>,
    directories: BTreeSet<PathBuf>,
    /// The contents to store in place of each file of LLVM options.
    option_files: BTreeMap<PathBuf, Bytes>,
}

/// Returns the absolute path at which the reproducer stores `path`, or `None` if not even its directory exists.
///
/// Symbolic links to directories are resolved, but a file keeps the name by which it was found.
fn stored_path(path: &Path) -> Option<PathBuf> {
    if path.is_dir() {
        return path.canonicalize().ok();
    }
    let directory = Path::new(".").join(path.parent()?).canonicalize().ok()?;
    Some(directory.join(path.file_name()?))
}

/// Returns the relative path that leads from `directory` to `path`.
fn relative_path(directory: &Path, path: &Path) -> PathBuf {
    match pathdiff::diff_paths(path, directory) {
        Some(relative) if relative != Path::new("") => relative,
        _ => ".".into(),
    }
}

impl FileTree {
    /// Creates a tree that holds only the working directory, for a link that writes `output`.
    pub fn new(output: &Path) -> std::io::Result<Self> {
        let working_directory = Path::new(".").canonicalize()?;
        Ok(Self {
            directories: BTreeSet::from([working_directory.clone()]),
            working_directory,
            output: stored_path(output),
            files: BTreeSet::new(),
            option_files: BTreeMap::new(),
        })
    }

    pub fn working_directory(&self) -> &Path {
        &self.working_directory
    }

    pub fn directories(&self) -> impl Iterator<Item = &Path> {
        self.directories.iter().map(PathBuf::as_path)
    }

    /// Adds a file, a directory without its contents, or the directory of a file that the link will write.
    ///
    /// Returns the path by which the replay names `path`. Returns `None` for a device, or if the directory is missing.
    pub fn add(&mut self, path: &Path) -> Option<PathBuf> {
        let stored = stored_path(path)?;
        // `/dev/shm` holds ordinary files, and not devices.
        if stored.starts_with("/dev") && !stored.starts_with("/dev/shm") {
            return None;
        }

        let directory = if stored.is_dir() { &stored } else { stored.parent()? };
        self.directories.insert(directory.to_owned());
        if stored.is_file() && self.output.as_ref() != Some(&stored) {
            self.files.insert(stored.clone());
        }
        Some(relative_path(&self.working_directory, &stored))
    }

    /// Adds a file of LLVM options, and returns the path by which the replay names it.
    ///
    /// The copy has each nested `@file` expanded, so the replay needs none of those files.
    pub fn add_option_file(&mut self, path: &str) -> Option<PathBuf> {
        if !Path::new(path).is_file() {
            return None;
        }
        let options = llvm::expand_option_file(&format!("@{path}")).ok()?;
        let options: Vec<OsString> = options.into_iter().map(OsString::from).collect();

        let relocated = self.add(Path::new(path))?;
        self.option_files.insert(stored_path(Path::new(path))?, response::join(&options, false).into());
        Some(relocated)
    }

    /// Returns the contents to store for each file, including the members of thin archives.
    pub fn read_files(&mut self) -> Result<BTreeMap<PathBuf, Bytes>> {
        let mut contents = BTreeMap::new();
        let mut pending = Vec::from_iter(self.files.clone());
        while let Some(path) = pending.pop() {
            let mut bytes = read_file(&path)?;
            if let Some(archive) = self.relocate_thin_archive(&path, &bytes, &mut pending) {
                bytes = archive.into();
            } else if let Some(script) = self.relocate_script(&bytes) {
                bytes = script.into();
            }
            contents.insert(path, bytes);
        }
        contents.extend(self.option_files.clone());
        Ok(contents)
    }

    /// Rewrites the thin archive at `path` to name the copies of its members. Returns `None` for any other file.
    ///
    /// Members that the tree lacks are added to the tree, and to `pending`, the files that are still to be read.
    fn relocate_thin_archive(&mut self, path: &Path, bytes: &[u8], pending: &mut Vec<PathBuf>) -> Option<Vec<u8>> {
        let directory = path.with_file_name("");
        thin_archive::rename_members(bytes, |name| {
            let Some(member) = stored_path(&directory.join(name)) else { return name.to_owned() };
            if member.is_file() && !self.files.contains(&member) {
                self.files.insert(member.clone());
                pending.push(member.clone());
            }
            relative_path(&directory, &member)
        })
    }

    /// Rewrites a linker script to name the copies of its files. Returns `None` if `bytes` are not a script.
    fn relocate_script(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let text = str::from_utf8(bytes).ok()?;
        if script::commands(text).is_empty() {
            return None;
        }
        Some(script::rename(text, |name| self.relocate_absolute_path(Path::new(name))).into())
    }

    /// Returns the replay's path for `path`, if that is absolute and names a packed file or directory other than `/`.
    fn relocate_absolute_path(&self, path: &Path) -> Option<String> {
        if !path.is_absolute() {
            return None;
        }
        let stored = stored_path(path)?;
        let is_root = stored.parent().is_none();
        let is_packed = self.files.contains(&stored) || (self.directories.contains(&stored) && !is_root);
        if is_packed { Some(relative_path(&self.working_directory, &stored).display().to_string()) } else { None }
    }
}
