//! How long a remote cache has held the link up, and how long it may.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long a store may be silent, and how long all threads may wait for one that gives nothing.
pub const PATIENCE: Duration = Duration::from_secs(2);
/// How often a lookup that has no answer yet looks at the link.
pub const TICK: Duration = Duration::from_millis(50);
/// Each of these that arrive earns a second. Compiling gives about as many.
pub const BYTES_PER_SECOND: f64 = 200e3;
/// A long link may also wait for this share of its time.
const SHARE_OF_LINK: f64 = 0.1;

pub struct Delay {
    start: Instant,
    busy_threads: Arc<AtomicUsize>,
    received: AtomicU64,
    /// The delay so far, and when it was last added to.
    counted: Mutex<(Duration, Instant)>,
}

impl Delay {
    pub fn new(busy_threads: Arc<AtomicUsize>) -> Self {
        let start = Instant::now();
        Self { start, busy_threads, received: AtomicU64::new(0), counted: Mutex::new((Duration::ZERO, start)) }
    }

    pub fn note_received(&self, bytes: usize) {
        self.received.fetch_add(bytes as u64, Relaxed);
    }

    /// For a lookup that has waited another [`TICK`].
    pub fn is_too_long(&self) -> bool {
        let (delay, last) = &mut *self.counted.lock().expect("no holder panics");
        let since = std::mem::replace(last, Instant::now()).elapsed().min(TICK);
        if self.busy_threads.load(Relaxed) == 0 {
            *delay += since;
        }
        let earned = Duration::from_secs_f64(self.received.load(Relaxed) as f64 / BYTES_PER_SECOND);
        *delay > PATIENCE + earned + self.start.elapsed().mul_f64(SHARE_OF_LINK)
    }
}
