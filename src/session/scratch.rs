//! Temporary files.

use super::crash;
use crate::error::{Error, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use tempfile::TempDir;

/// One temporary folder for the link, made when first needed and removed with this value.
#[derive(Default)]
pub struct Scratch(Mutex<Option<TempDir>>);

/// A folder of one's own inside it.
pub struct Folder(TempDir);

impl Scratch {
    pub fn folder(&self) -> Result<Folder> {
        let mut root = self.0.lock().expect("no holder panics");
        let root = match &mut *root {
            Some(root) => root,
            unmade => {
                let made =
                    tempfile::Builder::new().prefix("offlink-").tempdir().map_err(Error::io(&std::env::temp_dir()))?;
                crash::remove_on_crash(made.path());
                unmade.insert(made)
            }
        };
        TempDir::with_prefix_in("", root.path()).map(Folder).map_err(Error::io(root.path()))
    }

    /// Writes a file that lasts until the link ends.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let mut folder = self.folder()?;
        folder.0.disable_cleanup(true);
        folder.write(name, bytes)
    }
}

impl Folder {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.path().join(name);
        fs::write(&path, bytes).map_err(Error::io(&path))?;
        Ok(path)
    }
}
