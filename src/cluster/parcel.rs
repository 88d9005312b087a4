//! The files that carry a job to another machine, and its result back.

use crate::error::{Error, Result};
use crate::job::{Blobs, Compiled, Job};
use crate::session::{cache, crash};
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

/// A job with its inputs.
pub struct Parcel {
    job: Vec<u8>,
    blobs: Blobs,
    pub weight: u64,
}

/// What a worker makes of it.
#[derive(Serialize, Deserialize)]
pub struct Returned {
    pub compiled: Compiled,
    pub start: SystemTime,
    pub seconds: f64,
    pub machine: String,
    pub process: u32,
}

pub fn job_file(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number}.job"))
}

pub fn result_file(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number}.result"))
}

pub fn blob_file(job_file: &Path, hash: &Hash) -> PathBuf {
    job_file.with_file_name(format!("{hash}.blob"))
}

impl Parcel {
    pub fn new(job: &Job, blobs: &Blobs, weight: u64) -> Self {
        Self { job: job.to_bytes(), blobs: blobs.clone(), weight }
    }

    pub(super) fn key(&self) -> Hash {
        blake3::hash(&self.job)
    }

    /// Returns its files: the job, and then the blobs, which jobs may share. One thread writes all parcels.
    pub(super) fn write(&self, folder: &Path, number: u64) -> Result<Vec<PathBuf>> {
        let job = job_file(folder, number);
        let blobs = self.blobs.iter().map(|(hash, bytes)| (blob_file(&job, hash), &bytes[..]));
        let write = |(path, bytes): (PathBuf, &[u8])| {
            if !path.exists() {
                fs::write(&path, bytes).map_err(Error::io(&path))?;
            }
            Ok(path)
        };
        [(job.clone(), &self.job[..])].into_iter().chain(blobs).map(write).collect()
    }
}

impl Returned {
    /// `None` unless `file` holds the whole result of the job that has this `key`.
    pub(super) fn take(file: &Path, key: &Hash) -> Option<Self> {
        let returned = cache::unseal(key, &fs::read(file).ok()?);
        drop(fs::remove_file(file));
        returned
    }
}

/// The folder of those files. It is made when first needed, and removed with this value.
#[derive(Default)]
pub struct JobFolder(OnceLock<PathBuf>);

impl JobFolder {
    /// A cluster's nodes share the folder of a build, and seldom that of temporary files.
    pub fn path(&self) -> Result<&Path> {
        if let Some(made) = self.0.get() {
            return Ok(made);
        }
        let chosen = std::env::var_os("OFFLINK_SHARED_DIR").filter(|folder| !folder.is_empty());
        let parent = PathBuf::from(chosen.unwrap_or(".".into()));
        let make = || {
            let made = crash::make_temporary(&parent, ".offlink-jobs-", |path| fs::create_dir(path))?;
            Ok(parent.join(made.into_temp_path().keep()?.file_name().unwrap_or_default()))
        };
        let made = make().map_err(|error: std::io::Error| {
            Error::input(parent.display(), format!("{error}; set OFFLINK_SHARED_DIR to a folder that workers share"))
        })?;
        Ok(self.0.get_or_init(|| made))
    }
}

impl Drop for JobFolder {
    fn drop(&mut self) {
        drop(self.0.get().map(fs::remove_dir_all));
    }
}
