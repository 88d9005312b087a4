//! Reads and writes whole files, and keeps the temporary ones.

mod scratch;

pub use scratch::Scratch;

use crate::error::{Error, Result};
use crate::supervisor::crash;
use bytes::Bytes;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

/// The most bytes that are read from a pipe or a device, which may never end.
const MAX_STREAM_SIZE: u64 = 256 << 20;

/// Maps the file at `path`, or reads it if it is not a regular file.
pub fn read_file(path: &Path) -> Result<Bytes> {
    let contents = map_or_read(path);
    // Under `ulimit -v`, this call may end the process, so that the link starts again in less memory.
    if contents.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory) {
        crash::ran_out_of_memory();
    }
    contents.map_err(Error::io(path))
}

fn map_or_read(path: &Path) -> io::Result<Bytes> {
    let file = File::open(path)?;
    if file.metadata()?.is_file() {
        // SAFETY: as for every linker, inputs must not change during the link. An input's device code is copied
        // before it is hashed for the cache, so a change cannot put a wrong entry there.
        return unsafe { memmap2::Mmap::map(&file) }.map(Bytes::from_owner);
    }

    let bytes = read_at_most(file, MAX_STREAM_SIZE + 1)?;
    if bytes.len() as u64 > MAX_STREAM_SIZE {
        return Err(io::Error::other(format!("it gives more than {} MiB: save it to a file", MAX_STREAM_SIZE >> 20)));
    }
    Ok(bytes.into())
}

/// Reads up to `limit` bytes. A pipe or a device cannot be read twice, so reading one rules out a retry after a crash.
pub fn read_at_most(file: File, limit: u64) -> io::Result<Vec<u8>> {
    if !file.metadata()?.is_file() {
        crash::forbid_retry();
    }
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Writes a file so that `path` has either all of `bytes` or what it had before. `-` is standard output.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    stream_atomically(path, |out| out.write_all(bytes))
}

/// Writes a file like [`write_atomically`], with the contents that `produce` writes.
pub fn stream_atomically(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let written = if path == Path::new("-") { write_to_stdout(produce) } else { replace_file(path, produce) };
    written.map_err(Error::io(path))
}

fn write_to_stdout(produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    match write_buffered(&mut io::stdout(), produce) {
        // A reader such as `head` may close the pipe early, which is no error.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Renames a finished temporary file to `path`. A symbolic link, a pipe or a device is written through instead.
fn replace_file(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return write_buffered(&mut File::create(path)?, produce);
    }

    let directory = match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    };
    // Without this check, the error for a missing directory would name the temporary file.
    fs::metadata(directory)?;

    let mut file = crash::create_temporary(directory, ".offlink-", |path| File::create_new(path))?;
    write_buffered(file.as_file_mut(), produce)?;
    file.persist(path)?;
    Ok(())
}

fn write_buffered(out: &mut dyn Write, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    produce(&mut out)?;
    out.flush()
}
