//! The files and folders of a reproducer.

use crate::error::Result;
use crate::files::read_file;
use crate::formats::{response, script, thin_archive};
use crate::llvm;
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Tree {
    working_folder: PathBuf,
    output: Option<PathBuf>,
    files: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    /// What stands in for each file of options.
    option_files: BTreeMap<PathBuf, Bytes>,
}

/// The absolute path at which the reproducer keeps `path`. It has no symbolic links, and a file keeps the
/// name that it was found by. `None` if not even its folder exists.
fn place(path: &Path) -> Option<PathBuf> {
    if path.is_dir() {
        return path.canonicalize().ok();
    }
    Some(Path::new(".").join(path.parent()?).canonicalize().ok()?.join(path.file_name()?))
}

fn seen_from(folder: &Path, place: &Path) -> PathBuf {
    pathdiff::diff_paths(place, folder).filter(|path| path != Path::new("")).unwrap_or_else(|| ".".into())
}

impl Tree {
    /// What an earlier link left at `output` is no input.
    pub fn new(output: &Path) -> std::io::Result<Self> {
        let working_folder = Path::new(".").canonicalize()?;
        let folders = BTreeSet::from([working_folder.clone()]);
        Ok(Self {
            working_folder,
            output: place(output),
            files: BTreeSet::new(),
            folders,
            option_files: BTreeMap::new(),
        })
    }

    pub fn working_folder(&self) -> &Path {
        &self.working_folder
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(PathBuf::as_path)
    }

    /// Takes in a file, a folder without its contents, or the folder of a file to come. Returns the replay's path for it.
    pub fn add(&mut self, path: &Path) -> Option<PathBuf> {
        let place = place(path).filter(|place| !place.starts_with("/dev") || place.starts_with("/dev/shm"))?;
        self.folders.insert(if place.is_dir() { place.clone() } else { place.parent()?.to_owned() });
        if place.is_file() && self.output.as_ref() != Some(&place) {
            self.files.insert(place.clone());
        }
        Some(seen_from(&self.working_folder, &place))
    }

    /// Takes in a file of options. The copy has the words of the files that it names, so the replay needs none of those.
    pub fn add_option_file(&mut self, path: &str) -> Option<PathBuf> {
        if !Path::new(path).is_file() {
            return None;
        }
        let words = llvm::expand_option_file(&format!("@{path}")).ok()?;
        let words: Vec<OsString> = words.into_iter().map(OsString::from).collect();
        let relocated = self.add(Path::new(path))?;
        self.option_files.insert(place(Path::new(path))?, response::join(&words, false).into());
        Some(relocated)
    }

    /// Each file, with thin archives and linker scripts made to name the copies.
    pub fn contents(&mut self) -> Result<BTreeMap<PathBuf, Bytes>> {
        let mut contents = BTreeMap::new();
        let mut pending = Vec::from_iter(self.files.clone());
        while let Some(path) = pending.pop() {
            let (bytes, folder) = (read_file(&path)?, path.with_file_name(""));
            let relocate_member = |name: &Path| {
                let Some(member) = place(&folder.join(name)) else { return name.to_owned() };
                pending.extend((member.is_file() && self.files.insert(member.clone())).then(|| member.clone()));
                seen_from(&folder, &member)
            };
            let edited = thin_archive::rename_members(&bytes, relocate_member).or_else(|| self.relocate_script(&bytes));
            contents.insert(path, edited.map_or(bytes, Bytes::from));
        }
        contents.extend(self.option_files.clone());
        Ok(contents)
    }

    fn relocate_script(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let text = str::from_utf8(bytes).ok().filter(|text| !script::commands(text).is_empty())?;
        let relocate = |name: &str| {
            let place = place(Some(Path::new(name)).filter(|name| name.is_absolute())?)?;
            let is_packed = self.files.contains(&place) || self.folders.contains(&place) && place.parent().is_some();
            is_packed.then(|| seen_from(&self.working_folder, &place).display().to_string())
        };
        Some(script::rename(text, relocate).into())
    }
}
