//! Temporary files.

use super::crash;
use crate::error::{Error, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use tempfile::TempDir;

/// One temporary folder for the link, made when first needed and removed with this value.
#[derive(Default)]
pub struct Scratch(Mutex<Option<PathBuf>>);

/// A folder of one's own inside it.
pub struct Folder(TempDir);

impl Scratch {
    pub fn folder(&self) -> Result<Folder> {
        let mut root = self.0.lock().expect("no holder panics");
        let root = match &mut *root {
            Some(root) => root,
            unmade => unmade.insert(make_root().map_err(Error::io(&std::env::temp_dir()))?),
        };
        TempDir::with_prefix_in("", &root).map(Folder).map_err(Error::io(root))
    }

    /// Writes a file that lasts until the link ends.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let mut folder = self.folder()?;
        folder.0.disable_cleanup(true);
        folder.write(name, bytes)
    }
}

fn make_root() -> std::io::Result<PathBuf> {
    let made = crash::make_temporary(&std::env::temp_dir(), "offlink-", |path| fs::create_dir(path))?;
    Ok(made.into_temp_path().keep()?)
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Ok(Some(root)) = self.0.get_mut() {
            drop(fs::remove_dir_all(root));
        }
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
