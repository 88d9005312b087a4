//! Reads and writes one entry of a remote cache, in bounded time.

use super::address::Address;
use super::delay::{BYTES_PER_SECOND, DelayBudget, TIMEOUT};
use super::error::RemoteError;
use crate::supervisor::crash;
use bytes::Bytes;
use futures_util::StreamExt;
use object_store::{GetResult, ObjectStore, ObjectStoreExt};
use std::fs;
use std::path::Path;
use std::time::Duration;
use tokio::sync::OnceCell;
use tokio::time::timeout;

/// Entries of more bytes than this (256 MiB) are neither uploaded nor downloaded.
pub const MAX_ENTRY_SIZE: u64 = 256 << 20;
/// How often an upload is tried. Links that share a WebDAV server race to create the cache's directory, and the server
/// refuses all but one of them.
const WRITE_ATTEMPTS: usize = 3;
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(50);
const PROBE_TEXT: &str = "offlink\n";

pub struct Requests {
    address: Address,
    client: OnceCell<Result<Box<dyn ObjectStore>, RemoteError>>,
}

impl Requests {
    pub fn new(address: Address) -> Self {
        Self { address, client: OnceCell::new() }
    }

    /// Returns the client, which the first request creates.
    async fn client(&self) -> Result<&dyn ObjectStore, RemoteError> {
        self.client.get_or_init(async || self.address.client()).await.as_deref().map_err(Clone::clone)
    }

    /// Downloads the entry `name`, and credits the received bytes to `delay`. Returns `None` if there is no such entry,
    /// or the entry is too large.
    pub async fn read(&self, name: &str, delay: &DelayBudget) -> Result<Option<Vec<u8>>, RemoteError> {
        let client = self.client().await?;
        let path = self.address.entry_path(name);
        match timeout(TIMEOUT, client.get(&path)).await? {
            Ok(found) if found.meta.size > MAX_ENTRY_SIZE => Ok(None),
            Ok(found) => receive(found, delay).await.map(Some),
            // S3 answers "not found" for a missing bucket too, which must not pass for a missing entry.
            Err(error) if error.to_string().contains("<Code>NoSuchBucket<") => {
                Err(RemoteError::Configuration("there is no such bucket"))
            }
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Uploads `entry` under `name`, and tries again if the server refuses it.
    pub async fn write(&self, name: &str, entry: Bytes) -> Result<(), RemoteError> {
        let client = self.client().await?;
        let path = self.address.entry_path(name);
        let put = || timeout(upload_timeout(entry.len() as u64), client.put(&path, entry.clone().into()));
        for _ in 1..WRITE_ATTEMPTS {
            if put().await?.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(PAUSE_BETWEEN_ATTEMPTS).await;
        }
        put().await??;
        Ok(())
    }

    /// Tries whether the remote cache can be written. On a server, this writes the entry `name` and leaves it there. In
    /// a directory, it writes a temporary file.
    pub async fn write_probe(&self, name: &'static str) -> Result<(), RemoteError> {
        let Some(directory) = self.address.local_directory() else { return self.write(name, PROBE_TEXT.into()).await };
        let write = tokio::task::spawn_blocking(move || write_probe_file(&directory, name));
        timeout(TIMEOUT, write).await??.map_err(|error| RemoteError::System(error.to_string()))
    }
}

/// Writes a file in a new subdirectory of `directory`, and then removes the subdirectory. Using a subdirectory avoids
/// overwriting a file of the user's.
fn write_probe_file(directory: &Path, name: &str) -> std::io::Result<()> {
    fs::create_dir_all(directory)?;
    let subdirectory = crash::create_temporary(directory, &format!("{name}-"), |path| fs::create_dir(path))?;
    let written = fs::write(subdirectory.path().join(name), PROBE_TEXT);
    let removed = fs::remove_dir_all(subdirectory.path());
    written.and(removed)
}

fn upload_timeout(size: u64) -> Duration {
    TIMEOUT + Duration::from_secs_f64(size as f64 / BYTES_PER_SECOND)
}

/// Downloads the body of an entry. A body that is cut short or too long is returned as far as it was read, and later
/// fails the test of its checksum.
async fn receive(found: GetResult, delay: &DelayBudget) -> Result<Vec<u8>, RemoteError> {
    let mut chunks = found.into_stream();
    let mut entry = Vec::new();
    while entry.len() as u64 <= MAX_ENTRY_SIZE
        && let Some(Ok(chunk)) = timeout(TIMEOUT, chunks.next()).await?
    {
        delay.record_received(chunk.len());
        entry.extend_from_slice(&chunk);
    }
    Ok(entry)
}
