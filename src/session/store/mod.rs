//! The remote cache: the entries of the local one, in a folder, an S3 bucket or a WebDAV server.
//!
//! Requests run on a thread of their own, beside the compiling. No failure here may fail or stall a link. The first
//! one is told, and the store is then given up: only its writing, if that is what failed.

mod address;
mod delay;
mod requests;
mod trouble;

pub use address::Address;
pub use requests::LARGEST_ENTRY;

use super::{crash, limits};
use blake3::Hash;
use delay::{Delay, PATIENCE, TICK};
use requests::Requests;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use trouble::Trouble;

const LOOKUPS_AT_ONCE: usize = 32;
const UPLOADS_AT_ONCE: usize = 16;
/// Their stacks count under `ulimit -v`.
const BLOCKING_THREADS_IN_LIMITED_MEMORY: usize = 4;
/// The entry that [`Store::probe`] reads and writes. It is no key's, and no name that a user's own file would have.
const PROBE: &str = "offlink-probe";

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Mode {
    #[default]
    ReadWrite,
    ReadOnly,
}

pub struct Store {
    pub address: Address,
    mode: Mode,
    /// Started by the first request.
    runtime: OnceLock<Result<Runtime, Trouble>>,
    shared: Arc<Shared>,
    uploads: Mutex<JoinSet<()>>,
    has_warned: AtomicBool,
}

struct Shared {
    requests: Requests,
    delay: Delay,
    // Each of these is closed when that kind of request is given up.
    lookup_turns: Semaphore,
    upload_turns: Semaphore,
    /// What cannot be done, and why.
    first_trouble: OnceLock<(&'static str, Trouble)>,
}

impl Shared {
    /// Ends early if the store is given up meanwhile, or holds the link up for too long.
    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Trouble> {
        let mut read = std::pin::pin!(self.requests.read(name, &self.delay));
        loop {
            match tokio::time::timeout(TICK, &mut read).await {
                Ok(ended) => return ended,
                Err(_) if self.lookup_turns.is_closed() || self.delay.is_too_long() => return Err(Trouble::Silent),
                Err(_) => {}
            }
        }
    }

    fn give_up(&self, trouble: Trouble) {
        self.first_trouble.get_or_init(|| ("read", trouble));
        self.lookup_turns.close();
        self.upload_turns.close();
    }

    fn give_up_writing(&self, trouble: Trouble) {
        self.first_trouble.get_or_init(|| ("written", trouble));
        self.upload_turns.close();
    }
}

impl Store {
    /// `busy_threads` counts those of the link that have something else to do than to wait.
    pub fn new(address: Address, mode: Mode, busy_threads: Arc<AtomicUsize>) -> Self {
        let shared = Arc::new(Shared {
            requests: Requests::to(address.clone()),
            delay: Delay::new(busy_threads),
            lookup_turns: Semaphore::new(LOOKUPS_AT_ONCE),
            upload_turns: Semaphore::new(UPLOADS_AT_ONCE),
            first_trouble: OnceLock::new(),
        });
        Self { address, mode, runtime: OnceLock::new(), shared, uploads: Mutex::default(), has_warned: false.into() }
    }

    fn runtime(&self) -> Result<&Runtime, Trouble> {
        let start = || {
            // Files are read and written, and host names looked up, on threads beside the runtime's own.
            let mut blocking_threads = limits::spare_threads(LOOKUPS_AT_ONCE + UPLOADS_AT_ONCE);
            if blocking_threads == 0 {
                return Err(Trouble::Setting("the limit on processes leaves no room for its threads"));
            }
            if limits::is_address_space_limited() {
                if crash::saves_memory() {
                    return Err(Trouble::Setting("the limit on memory leaves no room for its threads"));
                }
                blocking_threads = blocking_threads.min(BLOCKING_THREADS_IN_LIMITED_MEMORY);
            }
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            builder.worker_threads(1).max_blocking_threads(blocking_threads);
            let runtime = builder.enable_all().on_thread_start(crash::tolerate_panics).build();
            runtime.map_err(|error| Trouble::System(error.to_string()))
        };
        self.runtime.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    /// The entry has not been checked.
    pub async fn get(&self, key: &Hash) -> Option<Vec<u8>> {
        if self.shared.lookup_turns.is_closed() {
            return None;
        }
        let (shared, name) = (Arc::clone(&self.shared), key.to_hex());
        let look_up = async move {
            let _turn = shared.lookup_turns.acquire().await.ok()?;
            // The caller may be slow to hear of it, and meanwhile the next lookups would wait in vain too.
            shared.read(&name).await.map_err(|trouble| shared.give_up(trouble)).ok()?
        };
        let ended = async { Ok(self.runtime()?.spawn(look_up).await?) };
        ended.await.map_err(|trouble| self.shared.give_up(trouble)).ok()?
    }

    /// Returns at once.
    pub fn put(&self, key: &Hash, entry: Vec<u8>) {
        let is_wanted = self.mode == Mode::ReadWrite && !self.shared.upload_turns.is_closed();
        let Some(runtime) = self.runtime().ok().filter(|_| is_wanted) else { return };
        let (shared, name) = (Arc::clone(&self.shared), key.to_hex());
        let upload = async move {
            if let Ok(_turn) = shared.upload_turns.acquire().await
                && let Err(trouble) = shared.requests.write(&name, entry.into()).await
            {
                shared.give_up_writing(trouble);
            }
        };
        self.uploads.lock().expect("no holder panics").spawn_on(upload, runtime.handle());
    }

    /// Waits a little for the uploads that are left, and drops the rest.
    pub fn settle(&self) {
        let mut uploads = std::mem::take(&mut *self.uploads.lock().expect("no holder panics"));
        let Some(Ok(runtime)) = self.runtime.get() else { return };
        let all_ended = async {
            while !self.shared.upload_turns.is_closed()
                && let Some(ended) = uploads.join_next().await
            {
                ended?;
            }
            Ok(())
        };
        if let Err(trouble) = runtime.block_on(async { tokio::time::timeout(PATIENCE, all_ended).await? }) {
            self.shared.give_up_writing(trouble);
        }
    }

    /// What has gone wrong, for the first caller who asks after it has.
    pub fn take_warning(&self) -> Option<String> {
        let (verb, trouble) = self.shared.first_trouble.get().filter(|_| !self.has_warned.swap(true, Relaxed))?;
        Some(format!("the remote cache {} cannot be {verb}: {trouble}; the link goes on", self.address))
    }

    /// Whether it can be read, and whether it can be written. In read-only mode the second is not tried.
    pub fn probe(&self) -> (Result<(), Trouble>, Option<Result<(), Trouble>>) {
        let (reader, writer) = (Arc::clone(&self.shared), Arc::clone(&self.shared));
        let read = self.wait_for(async move { reader.read(PROBE).await.map(drop) });
        let write = async move { writer.requests.write_probe(PROBE).await };
        (read, (self.mode == Mode::ReadWrite).then(|| self.wait_for(write)))
    }

    fn wait_for(&self, request: impl Future<Output = Result<(), Trouble>> + Send + 'static) -> Result<(), Trouble> {
        let runtime = self.runtime()?;
        runtime.block_on(runtime.spawn(request))?
    }
}

impl Drop for Store {
    /// A read of a file system or a lookup of a name may never return.
    fn drop(&mut self) {
        if let Some(Ok(runtime)) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
