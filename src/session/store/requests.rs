//! Reads and writes one entry of a remote cache, in bounded time.

use super::address::Address;
use super::delay::{BYTES_PER_SECOND, Delay, PATIENCE};
use super::trouble::Trouble;
use crate::session::crash;
use bytes::Bytes;
use futures_util::StreamExt;
use object_store::{GetResult, ObjectStore, ObjectStoreExt};
use std::fs;
use std::time::Duration;
use tokio::sync::OnceCell;
use tokio::time::timeout;

pub const LARGEST_ENTRY: u64 = 256 << 20;
/// Links that share a WebDAV server race to make its folder, and all but one are refused.
const TRIES_TO_WRITE: usize = 3;
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(50);
const PROBE_TEXT: &str = "offlink\n";

pub struct Requests {
    address: Address,
    client: OnceCell<Result<Box<dyn ObjectStore>, Trouble>>,
}

impl Requests {
    pub fn to(address: Address) -> Self {
        Self { address, client: OnceCell::new() }
    }

    async fn client(&self) -> Result<&dyn ObjectStore, Trouble> {
        self.client.get_or_init(async || self.address.client()).await.as_deref().map_err(Clone::clone)
    }

    /// `None` if there is no such entry, or it is too large.
    pub async fn read(&self, name: &str, delay: &Delay) -> Result<Option<Vec<u8>>, Trouble> {
        let (client, path) = (self.client().await?, self.address.entry(name));
        match timeout(PATIENCE, client.get(&path)).await? {
            Ok(found) if found.meta.size > LARGEST_ENTRY => Ok(None),
            Ok(found) => receive(found, delay).await.map(Some),
            Err(error) if error.to_string().contains("<Code>NoSuchBucket<") => {
                Err(Trouble::Setting("there is no such bucket"))
            }
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn write(&self, name: &str, entry: Bytes) -> Result<(), Trouble> {
        let (client, path) = (self.client().await?, self.address.entry(name));
        let put = || timeout(time_for(entry.len() as u64), client.put(&path, entry.clone().into()));
        for _ in 1..TRIES_TO_WRITE {
            if put().await?.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(PAUSE_BETWEEN_TRIES).await;
        }
        Ok(put().await?.map(drop)?)
    }

    /// Tries whether the store can be written. A server gets the entry `name`. A folder may hold its user's files too,
    /// so there the probe is written in a new subfolder, which is then removed.
    pub async fn write_probe(&self, name: &'static str) -> Result<(), Trouble> {
        let Some(folder) = self.address.local_folder() else { return self.write(name, PROBE_TEXT.into()).await };
        let write = move || {
            fs::create_dir_all(&folder)?;
            let own_folder = crash::make_temporary(&folder, &format!("{name}-"), |path| fs::create_dir(path))?;
            let written = fs::write(own_folder.path().join(name), PROBE_TEXT);
            written.and(fs::remove_dir_all(own_folder.path()))
        };
        let written = timeout(PATIENCE, tokio::task::spawn_blocking(write)).await??;
        written.map_err(|error| Trouble::System(error.to_string()))
    }
}

fn time_for(size: u64) -> Duration {
    PATIENCE + Duration::from_secs_f64(size as f64 / BYTES_PER_SECOND)
}

/// What is cut short or too long is returned all the same, for its checksum to refuse.
async fn receive(found: GetResult, delay: &Delay) -> Result<Vec<u8>, Trouble> {
    let (mut chunks, mut entry) = (found.into_stream(), Vec::new());
    while entry.len() as u64 <= LARGEST_ENTRY
        && let Some(Ok(chunk)) = timeout(PATIENCE, chunks.next()).await?
    {
        delay.note_received(chunk.len());
        entry.extend_from_slice(&chunk);
    }
    Ok(entry)
}
