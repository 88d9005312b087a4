//! Measures how long a remote cache has held the link up, and decides how long it may.
//!
//! Only the time in which no thread has other work counts as a delay. A cache that delivers entries earns more time.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long a remote cache may be silent, and how long all threads may wait for one that gives nothing.
pub const TIMEOUT: Duration = Duration::from_secs(2);
/// How often a lookup that has no answer yet checks the budget.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// So many received bytes earn a second of delay. Compiling produces about as many in a second.
pub const BYTES_PER_SECOND: f64 = 200e3;
/// A long link may also wait for this share of its time.
const SHARE_OF_LINK: f64 = 0.1;

pub struct DelayBudget {
    start: Instant,
    busy_threads: Arc<AtomicUsize>,
    bytes_received: AtomicU64,
    spent: Mutex<SpentDelay>,
}

struct SpentDelay {
    total: Duration,
    /// When a wait was last recorded. Lookups that wait side by side thus count the same time only once.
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
