//! The remote cache: the entries of the local cache, in a shared directory, an S3 bucket or a WebDAV server.
//!
//! Requests run on a tokio thread of their own, beside the compiling. No failure here may fail or stall a link. The
//! first failure becomes a warning. After a failed read, the link neither reads nor writes the remote cache again.
//! After a failed write, the link only stops writing.

mod address;
mod delay;
mod error;
mod requests;

pub use address::Address;
pub use requests::MAX_ENTRY_SIZE;

use crate::limits;
use crate::supervisor::crash;
use crate::threads::ReplySender;
use blake3::Hash;
use delay::{CHECK_INTERVAL, DelayBudget, TIMEOUT};
use error::RemoteError;
use requests::Requests;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

const MAX_CONCURRENT_LOOKUPS: usize = 32;
const MAX_CONCURRENT_UPLOADS: usize = 16;
/// The most blocking threads that tokio may start under `ulimit -v`. Their stacks count against that limit.
const BLOCKING_THREADS_IN_LIMITED_MEMORY: usize = 4;
/// The name of the entry that is read and written to test the cache. No key has this name, and a user's own file is
/// unlikely to have it.
const PROBE_NAME: &str = "offlink-probe";

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Mode {
    #[default]
    ReadWrite,
    ReadOnly,
}

pub struct RemoteCache {
    pub address: Address,
    mode: Mode,
    /// The runtime, which the first request starts.
    runtime: OnceLock<Result<Runtime, RemoteError>>,
    connection: Arc<Connection>,
    uploads: Mutex<JoinSet<()>>,
    has_warned: AtomicBool,
}

/// What the requests on the runtime share with the link's threads.
struct Connection {
    requests: Requests,
    /// How long lookups have kept the link's threads waiting, and how long they may. Received bytes raise the limit.
    delay: DelayBudget,
    /// Limits the lookups in flight. It is closed when reading is given up.
    lookup_permits: Semaphore,
    /// Limits the uploads in flight. It is closed when writing is given up.
    upload_permits: Semaphore,
    first_failure: OnceLock<Failure>,
}

struct Failure {
    /// Completes "cannot be ...": either "read" or "written".
    operation: &'static str,
    cause: RemoteError,
}

impl Connection {
    /// Returns the entry for `key`, or `None` after a miss or a failure.
    async fn look_up(self: Arc<Self>, key: Hash) -> Option<Vec<u8>> {
        let _permit = self.lookup_permits.acquire().await.ok()?;
        match self.read(&key.to_hex()).await {
            Ok(entry) => entry,
            Err(cause) => {
                // Give up while the permit is still held. Otherwise a queued lookup would start, and wait in vain too.
                self.give_up(cause);
                None
            }
        }
    }

    /// Reads an entry. Fails early if the remote cache is given up meanwhile, or holds the link up for too long.
    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>, RemoteError> {
        let mut read = std::pin::pin!(self.requests.read(name, &self.delay));
        loop {
            if let Ok(result) = tokio::time::timeout(CHECK_INTERVAL, &mut read).await {
                return result;
            }
            if self.lookup_permits.is_closed() {
                // Another request has failed. Only the first failure is reported, so this cause is never shown.
                return Err(RemoteError::Timeout);
            }
            self.delay.record_wait();
            if self.delay.is_exceeded() {
                return Err(RemoteError::Timeout);
            }
        }
    }

    async fn upload(self: Arc<Self>, key: Hash, entry: Vec<u8>) {
        let Ok(_permit) = self.upload_permits.acquire().await else { return };
        if let Err(cause) = self.requests.write(&key.to_hex(), entry.into()).await {
            self.give_up_writing(cause);
        }
    }

    /// Waits until all `uploads` have ended, or writing has been given up.
    async fn wait_for_uploads(&self, uploads: &mut JoinSet<()>) -> Result<(), RemoteError> {
        while !self.upload_permits.is_closed()
            && let Some(joined) = uploads.join_next().await
        {
            joined?;
        }
        Ok(())
    }

    /// Records a failure to read, and stops both reading and writing.
    fn give_up(&self, cause: RemoteError) {
        self.first_failure.get_or_init(|| Failure { operation: "read", cause });
        self.lookup_permits.close();
        self.upload_permits.close();
    }

    fn give_up_writing(&self, cause: RemoteError) {
        self.first_failure.get_or_init(|| Failure { operation: "written", cause });
        self.upload_permits.close();
    }
}

impl RemoteCache {
    /// Creates the cache, and sends nothing yet. `busy_threads` counts the link's threads that have work to do.
    /// A slow lookup delays the link only while that count is zero.
    pub fn new(address: Address, mode: Mode, busy_threads: Arc<AtomicUsize>) -> Self {
        let connection = Arc::new(Connection {
            requests: Requests::new(address.clone()),
            delay: DelayBudget::new(busy_threads),
            lookup_permits: Semaphore::new(MAX_CONCURRENT_LOOKUPS),
            upload_permits: Semaphore::new(MAX_CONCURRENT_UPLOADS),
            first_failure: OnceLock::new(),
        });
        Self {
            address,
            mode,
            runtime: OnceLock::new(),
            connection,
            uploads: Mutex::default(),
            has_warned: false.into(),
        }
    }

    fn runtime(&self) -> Result<&Runtime, RemoteError> {
        self.runtime.get_or_init(start_runtime).as_ref().map_err(Clone::clone)
    }

    /// Starts to look `key` up, and returns at once. The entry is sent to `reply`. After a miss or a failure, `reply`
    /// is dropped instead, which tells the waiting task that there is no entry.
    ///
    /// The receiver must verify the entry's checksum.
    pub fn start_lookup(&self, key: &Hash, reply: ReplySender<Vec<u8>>) {
        if self.connection.lookup_permits.is_closed() {
            return;
        }
        let runtime = match self.runtime() {
            Ok(runtime) => runtime,
            Err(cause) => return self.connection.give_up(cause),
        };

        // The lookup is a tokio task of its own, so that a panic in the client becomes an error.
        let lookup = runtime.spawn(Arc::clone(&self.connection).look_up(*key));
        let connection = Arc::clone(&self.connection);
        runtime.spawn(async move {
            match lookup.await {
                Ok(Some(entry)) => reply.send(entry),
                Ok(None) => {}
                Err(panic) => connection.give_up(panic.into()),
            }
        });
    }

    /// Starts to upload `entry` if the cache may be written, and returns at once.
    pub fn start_upload(&self, key: &Hash, entry: Vec<u8>) {
        let Ok(runtime) = self.runtime() else { return };
        if self.mode == Mode::ReadWrite && !self.connection.upload_permits.is_closed() {
            let upload = Arc::clone(&self.connection).upload(*key, entry);
            self.uploads.lock().expect("no holder panics").spawn_on(upload, runtime.handle());
        }
    }

    /// Waits up to [`TIMEOUT`] for the uploads that are still running, and cancels those that have not ended by then.
    pub fn flush(&self) {
        let mut uploads = std::mem::take(&mut *self.uploads.lock().expect("no holder panics"));
        let Some(Ok(runtime)) = self.runtime.get() else { return };

        let all_ended = self.connection.wait_for_uploads(&mut uploads);
        if let Err(cause) = runtime.block_on(async { tokio::time::timeout(TIMEOUT, all_ended).await? }) {
            self.connection.give_up_writing(cause);
        }
    }

    /// Returns the warning about the first failure, to the first caller who asks after that failure.
    pub fn take_warning(&self) -> Option<String> {
        let Failure { operation, cause } = self.connection.first_failure.get()?;
        if self.has_warned.swap(true, Relaxed) {
            return None;
        }
        Some(format!("the remote cache {} cannot be {operation}: {cause}; the link goes on", self.address))
    }

    /// Tries whether the cache can be read.
    pub fn probe_read(&self) -> Result<(), RemoteError> {
        let connection = Arc::clone(&self.connection);
        self.run_request(async move { connection.read(PROBE_NAME).await.map(drop) })
    }

    /// Tries whether the cache can be written. In read-only mode, tries nothing and returns `None`.
    pub fn probe_write(&self) -> Option<Result<(), RemoteError>> {
        if self.mode == Mode::ReadOnly {
            return None;
        }
        let connection = Arc::clone(&self.connection);
        Some(self.run_request(async move { connection.requests.write_probe(PROBE_NAME).await }))
    }

    /// Runs `request` on the runtime, and waits for it.
    fn run_request(
        &self,
        request: impl Future<Output = Result<(), RemoteError>> + Send + 'static,
    ) -> Result<(), RemoteError> {
        let runtime = self.runtime()?;
        runtime.block_on(runtime.spawn(request))?
    }
}

fn start_runtime() -> Result<Runtime, RemoteError> {
    // Files are read and written, and host names looked up, on blocking threads beside the runtime's own.
    let mut blocking_threads = limits::spare_threads(MAX_CONCURRENT_LOOKUPS + MAX_CONCURRENT_UPLOADS);
    if blocking_threads == 0 {
        return Err(RemoteError::Configuration("the limit on processes leaves no room for its threads"));
    }
    if limits::is_address_space_limited() {
        // If the supervisor has restarted this link because it ran out of address space, it must start no more threads.
        if crash::is_low_memory_retry() {
            return Err(RemoteError::Configuration("the limit on memory leaves no room for its threads"));
        }
        blocking_threads = blocking_threads.min(BLOCKING_THREADS_IN_LIMITED_MEMORY);
    }

    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(blocking_threads)
        .enable_all()
        // The `object_store` client panics on some bad settings, which must give a warning and not end the link.
        .on_thread_start(crash::tolerate_panics)
        .build()
        .map_err(|error| RemoteError::System(error.to_string()))
}

impl Drop for RemoteCache {
    /// Stops the runtime without waiting for it, since a read of a file system or a lookup of a name may never return.
    fn drop(&mut self) {
        if let Some(Ok(runtime)) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
