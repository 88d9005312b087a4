//! Reading and writing whole files.

use super::crash;
use crate::error::{Error, Result};
use bytes::Bytes;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

/// A pipe or a device may never end.
const LONGEST_STREAM: u64 = 256 << 20;

/// Maps the file at `path`, or reads it if it is not a regular one.
pub fn read_file(path: &Path) -> Result<Bytes> {
    let read = || {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: as for every linker, inputs must not change during the link. What is cached comes from a copy.
            return unsafe { memmap2::Mmap::map(&file) }.map(Bytes::from_owner);
        }
        match read_at_most(file, LONGEST_STREAM + 1)? {
            bytes if bytes.len() as u64 <= LONGEST_STREAM => Ok(bytes.into()),
            _ => Err(io::Error::other(format!("it gives more than {} MiB: save it to a file", LONGEST_STREAM >> 20))),
        }
    };
    let outcome = read();
    if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory) {
        crash::ran_out_of_memory();
    }
    outcome.map_err(Error::io(path))
}

pub fn read_at_most(file: File, limit: u64) -> io::Result<Vec<u8>> {
    if !file.metadata()?.is_file() {
        crash::forbid_second_try();
    }
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

/// Leaves either all of `bytes` at `path`, or what was there before. `-` is standard output.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    stream_atomically(path, |out| out.write_all(bytes))
}

/// The same, for what `produce` writes.
pub fn stream_atomically(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        produce(&mut out).and_then(|()| out.flush())
    };
    let write = || {
        if path == Path::new("-") {
            // A reader that has seen enough is no error.
            return fill(&mut io::stdout())
                .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) });
        }
        if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return fill(&mut File::create(path)?);
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Without this, the error would name the temporary file.
        fs::metadata(folder)?;
        let mut file = crash::make_temporary(folder, ".offlink-", |path| File::create_new(path))?;
        fill(file.as_file_mut())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io(path))
}
