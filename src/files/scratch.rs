//! The temporary files of a link, which are removed when it ends or crashes.

use crate::error::{Error, Result};
use crate::supervisor::crash;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use tempfile::TempDir;

/// One temporary directory for the link, created when first needed and removed with this value.
#[derive(Default)]
pub struct Scratch {
    root: Mutex<Option<PathBuf>>,
}

/// A private subdirectory of the link's temporary directory, which is removed with this value.
pub struct ScratchDirectory(TempDir);

impl Scratch {
    /// Returns the link's temporary directory, and creates it if this is the first use.
    pub fn root(&self) -> Result<PathBuf> {
        let mut root = self.root.lock().expect("no holder panics");
        let root = match &mut *root {
            Some(root) => root,
            missing => missing.insert(create_root().map_err(Error::io(&std::env::temp_dir()))?),
        };
        Ok(root.clone())
    }

    pub fn create_directory(&self) -> Result<ScratchDirectory> {
        let root = self.root()?;
        TempDir::with_prefix_in("", &root).map(ScratchDirectory).map_err(Error::io(&root))
    }

    /// Writes a file that lasts until the link ends, and returns its path.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        self.stream(name, |out| out.write_all(bytes))
    }

    /// Does what [`Self::write`] does, with the bytes that `produce` writes.
    pub fn stream(&self, name: &str, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<PathBuf> {
        let path = self.create_directory()?.0.keep().join(name);
        fs::File::create(&path).and_then(|mut file| produce(&mut file)).map_err(Error::io(&path))?;
        Ok(path)
    }

    /// Returns whether `path`, however it is spelled, is one of the temporary files.
    pub fn holds(&self, path: &Path) -> bool {
        let root = self.root.lock().expect("no holder panics");
        let Some(Ok(root)) = root.as_deref().map(Path::canonicalize) else { return false };
        path.canonicalize().is_ok_and(|path| path.starts_with(root))
    }
}

fn create_root() -> io::Result<PathBuf> {
    let root = crash::create_temporary(&std::env::temp_dir(), "offlink-", |path| fs::create_dir(path))?;
    Ok(root.into_temp_path().keep()?)
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Ok(Some(root)) = self.root.get_mut() {
            drop(fs::remove_dir_all(root));
        }
    }
}

impl ScratchDirectory {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file in this directory, and returns its path.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.path().join(name);
        fs::write(&path, bytes).map_err(Error::io(&path))?;
        Ok(path)
    }
}
