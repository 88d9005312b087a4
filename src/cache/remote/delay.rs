//! Measures how long a remote cache has held the link up, and decides how long it may.
//!
//! Only the time in which no thread has other work counts as a delay. The delay that is allowed is
//! `TIMEOUT + bytes received / BYTES_PER_SECOND + SHARE_OF_LINK * time since the start`, so a cache that delivers
//! entries earns more time.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long a request may go without an answer. This is also the delay that is allowed before the cache has delivered
/// anything.
pub const TIMEOUT: Duration = Duration::from_secs(2);
/// How often a lookup that has no answer yet checks the budget.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// Receiving this many bytes allows one more second of delay, since compiling produces about as many bytes in a second.
/// An upload also gets one more second for each this many bytes.
pub const BYTES_PER_SECOND: f64 = 200e3;
/// The fraction of the link's time so far that is also allowed as delay.
const SHARE_OF_LINK: f64 = 0.1;

pub struct DelayBudget {
    start: Instant,
    /// The number of the link's threads that are running a task. While it is zero, waiting delays the link.
    busy_threads: Arc<AtomicUsize>,
    bytes_received: AtomicU64,
    spent: Mutex<SpentDelay>,
}

struct SpentDelay {
    total: Duration,
    /// When a wait was last recorded. Only the time since then is added to `total`, so lookups that wait side by side
    /// do not count the same time twice.
    last_update: Instant,
}

impl DelayBudget {
    pub fn new(busy_threads: Arc<AtomicUsize>) -> Self {
        let start = Instant::now();
        let spent = Mutex::new(SpentDelay { total: Duration::ZERO, last_update: start });
        Self { start, busy_threads, bytes_received: AtomicU64::new(0), spent }
    }

    pub fn record_received(&self, bytes: usize) {
        self.bytes_received.fetch_add(bytes as u64, Relaxed);
    }

    /// Records that a lookup has waited for another [`CHECK_INTERVAL`].
    pub fn record_wait(&self) {
        let mut spent = self.spent.lock().expect("no holder panics");
        let waited = spent.last_update.elapsed().min(CHECK_INTERVAL);
        spent.last_update = Instant::now();
        if self.busy_threads.load(Relaxed) == 0 {
            spent.total += waited;
        }
    }

    pub fn is_exceeded(&self) -> bool {
        let earned = Duration::from_secs_f64(self.bytes_received.load(Relaxed) as f64 / BYTES_PER_SECOND);
        let allowed = TIMEOUT + earned + self.start.elapsed().mul_f64(SHARE_OF_LINK);
        self.spent.lock().expect("no holder panics").total > allowed
    }
}
