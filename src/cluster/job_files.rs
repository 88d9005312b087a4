//! The files that carry a compile job to another machine, and its result back. A *job* describes the compiling of one
//! group of kernels or functions. Its inputs, or *blobs*, are named by their hashes.
//!
//! A shared directory holds `ID.job` and `ID.result` for each job, and `HASH.blob` for each input of any job.

use crate::cache;
use crate::error::{Error, Result};
use crate::job::{Blobs, Compiled, Job};
use crate::supervisor::crash;
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

/// The number of a job among those that one link offers. The first job is number 1.
pub type JobId = u64;

/// A serialized job with its inputs, ready to be written.
pub struct JobFiles {
    job: Vec<u8>,
    blobs: Blobs,
}

/// The result of a job, as a worker on another machine sends it back.
#[derive(Serialize, Deserialize)]
pub struct RemoteResult {
    pub compiled: Compiled,
    /// When the worker began the job, by its own clock.
    pub start: SystemTime,
    pub seconds: f64,
    pub machine: String,
    /// The worker's process ID on `machine`.
    pub process: u32,
}

pub fn job_path(directory: &Path, id: JobId) -> PathBuf {
    directory.join(format!("{id}.job"))
}

pub fn result_path(directory: &Path, id: JobId) -> PathBuf {
    directory.join(format!("{id}.result"))
}

/// Returns the path of the input with this `hash`, which lies beside the job's file.
pub fn blob_path(job_path: &Path, hash: &Hash) -> PathBuf {
    job_path.with_file_name(format!("{hash}.blob"))
}

impl JobFiles {
    pub fn new(job: &Job, blobs: &Blobs) -> Self {
        Self { job: job.to_bytes(), blobs: blobs.clone() }
    }

    /// Returns the hash of the job. The checksum in a result file covers this hash, which ties the result to its job.
    pub fn job_key(&self) -> Hash {
        blake3::hash(&self.job)
    }

    /// Writes the files, and returns their paths: the job's, and then those of its inputs.
    ///
    /// Jobs may share an input. One thread writes the files of all jobs, so a file that exists is complete.
    pub fn write(&self, directory: &Path, id: JobId) -> Result<Vec<PathBuf>> {
        let job_path = job_path(directory, id);
        write_if_missing(&job_path, &self.job)?;

        let mut paths = vec![job_path.clone()];
        for (hash, bytes) in self.blobs.iter() {
            let path = blob_path(&job_path, hash);
            write_if_missing(&path, bytes)?;
            paths.push(path);
        }
        Ok(paths)
    }
}

fn write_if_missing(path: &Path, bytes: &[u8]) -> Result<()> {
    if !path.exists() {
        fs::write(path, bytes).map_err(Error::io(path))?;
    }
    Ok(())
}

impl RemoteResult {
    /// Reads and removes `file`. Returns `None` unless the file holds the whole result of the job that has `job_key`.
    pub(super) fn read_and_remove(file: &Path, job_key: &Hash) -> Option<Self> {
        let result = cache::decode_entry(job_key, &fs::read(file).ok()?);
        drop(fs::remove_file(file));
        result
    }
}

/// The shared directory of one link. The directory is created when first needed, and removed when this value is
/// dropped.
#[derive(Default)]
pub struct JobDirectory(OnceLock<PathBuf>);

impl JobDirectory {
    /// Returns the directory's path, and creates the directory on the first call.
    pub fn get_or_create(&self) -> Result<&Path> {
        if let Some(path) = self.0.get() {
            return Ok(path);
        }

        // The default is the current directory, because a cluster's nodes usually share the build directory and seldom
        // share the directory for temporary files.
        let parent = match std::env::var_os("OFFLINK_SHARED_DIR") {
            Some(configured) if !configured.is_empty() => PathBuf::from(configured),
            _ => PathBuf::from("."),
        };
        let path = create_job_directory(&parent).map_err(|error| {
            Error::input(parent.display(), format!("{error}; set OFFLINK_SHARED_DIR to a directory that workers share"))
        })?;
        Ok(self.0.get_or_init(|| path))
    }
}

/// Creates a directory with a new name in `parent`. The path that is returned is relative if `parent` is.
fn create_job_directory(parent: &Path) -> std::io::Result<PathBuf> {
    let directory = crash::create_temporary(parent, ".offlink-jobs-", |path| fs::create_dir(path))?;
    let absolute = directory.into_temp_path().keep()?;
    Ok(parent.join(absolute.file_name().unwrap_or_default()))
}

impl Drop for JobDirectory {
    fn drop(&mut self) {
        if let Some(path) = self.0.get() {
            drop(fs::remove_dir_all(path));
        }
    }
}
