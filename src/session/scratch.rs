//! Temporary files, and reading and writing whole files.

use super::crash;
use crate::error::{Error, Result};
use bytes::Bytes;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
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

/// Maps the file at `path`, or reads it if it is not a regular one.
pub fn read_file(path: &Path) -> Result<Bytes> {
    let read = || {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return fs::read(path).map(Bytes::from);
        }
        // SAFETY: as for every linker, inputs must not change during the link.
        unsafe { memmap2::Mmap::map(&file) }.map(Bytes::from_owner)
    };
    read().map_err(Error::io(path))
}

/// Leaves either all of `bytes` at `path`, or what was there before. `-` is standard output.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        if path == Path::new("-") {
            let written = std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush());
            // A reader that has seen enough is no error.
            return written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) });
        }
        if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return fs::write(path, bytes);
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Without this, the error would name the temporary file.
        fs::metadata(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(".offlink-")
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        crash::remove_on_crash(file.path());
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io(path))
}
