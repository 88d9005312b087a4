//! The compile jobs that wait for another machine, largest first.
//!
//! A *job* is the compiling of one group of kernels or functions, and its *weight* is its size in instructions. An
//! *offer* is a job in this queue. The link's threads add and withdraw offers. The dispatcher thread takes offers and
//! sends them out. It is woken by an [`Event`] after each change other than a withdrawal.

use super::job_files::{JobFiles, JobId};
use crate::threads::ReplySender;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard};

/// Orders the offers: the heaviest first, and among equals the oldest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueKey {
    weight: Reverse<u64>,
    id: JobId,
}

impl QueueKey {
    pub fn weight(self) -> u64 {
        self.weight.0
    }
}

/// A job that another machine may compile. Dropping the offer hands the job back, to be compiled here.
pub struct Offer {
    pub id: JobId,
    pub files: JobFiles,
    /// The size of the job, in instructions.
    pub weight: u64,
    reply: ReplySender<PathBuf>,
}

impl Offer {
    /// Tells the link which file has the job's result.
    pub fn complete(self, result_file: PathBuf) {
        self.reply.send(result_file);
    }
}

/// What wakes the dispatcher thread.
pub enum Event {
    QueueChanged,
    /// A line that a Slurm worker has printed.
    WorkerOutput(String),
    WorkerOutputClosed,
}

#[derive(Default)]
struct QueueState {
    waiting: BTreeMap<QueueKey, Offer>,
    last_id: JobId,
    /// Whether some thread of the link has run out of work since the last offer. If so, no more offers are about to
    /// come.
    has_idle_core: bool,
    refuses_offers: bool,
    is_closed: bool,
    /// The total weight of the jobs that have been compiled, on any machine.
    compiled_weight: u64,
    /// The total time that those jobs took.
    compiled_seconds: f64,
}

pub struct OfferQueue {
    state: Mutex<QueueState>,
    pub events: Sender<Event>,
}

impl OfferQueue {
    pub fn new() -> (Self, Receiver<Event>) {
        let (events, receiver) = mpsc::channel();
        (Self { state: Mutex::default(), events }, receiver)
    }

    fn lock(&self) -> MutexGuard<'_, QueueState> {
        self.state.lock().expect("no holder panics")
    }

    /// Applies `change` to the state, and wakes the dispatcher.
    fn update<T>(&self, change: impl FnOnce(&mut QueueState) -> T) -> T {
        let result = change(&mut self.lock());
        drop(self.events.send(Event::QueueChanged));
        result
    }

    /// Queues a job, whose result file will be sent to `reply`. Returns `None` if the queue takes no more jobs.
    pub fn add(&self, files: JobFiles, weight: u64, reply: ReplySender<PathBuf>) -> Option<QueueKey> {
        self.update(|state| {
            if state.refuses_offers {
                return None;
            }
            state.last_id += 1;
            state.has_idle_core = false;

            let key = QueueKey { weight: Reverse(weight), id: state.last_id };
            state.waiting.insert(key, Offer { id: key.id, files, weight, reply });
            Some(key)
        })
    }

    /// Removes an offer from the queue. Returns `false` if the dispatcher has already taken it.
    pub fn withdraw(&self, key: QueueKey) -> bool {
        let offer = self.lock().waiting.remove(&key);
        offer.is_some()
    }

    /// Takes the largest offer whose result the link still wants.
    pub fn take_largest(&self) -> Option<Offer> {
        let mut state = self.lock();
        while let Some((_, offer)) = state.waiting.pop_first() {
            if !offer.reply.is_abandoned() {
                return Some(offer);
            }
        }
        None
    }

    /// Records that a thread of the link has no more jobs to offer.
    pub fn record_idle_core(&self) {
        self.update(|state| state.has_idle_core = true);
    }

    /// Returns whether jobs wait, and no more are about to come.
    pub fn has_complete_batch(&self) -> bool {
        let state = self.lock();
        state.has_idle_core && !state.waiting.is_empty()
    }

    /// Records that a job of `weight` took `seconds` to compile, for [`Self::seconds_per_weight`].
    pub fn record_compiled_job(&self, weight: u64, seconds: f64) {
        self.update(|state| {
            state.compiled_weight += weight;
            state.compiled_seconds += seconds;
        });
    }

    pub fn waiting_jobs(&self) -> usize {
        self.lock().waiting.len()
    }

    /// Returns the average compile time in seconds per instruction, or `None` until a job has been compiled.
    pub fn seconds_per_weight(&self) -> Option<f64> {
        let state = self.lock();
        if state.compiled_weight == 0 {
            return None;
        }
        Some(state.compiled_seconds / state.compiled_weight as f64)
    }

    /// Estimates how long the waiting jobs would take one core. Returns `None` until a job has been compiled.
    pub fn waiting_seconds(&self) -> Option<f64> {
        let weight: u64 = self.lock().waiting.keys().map(|key| key.weight()).sum();
        Some(self.seconds_per_weight()? * weight as f64)
    }

    /// Hands back the jobs that wait, and all that come later.
    pub fn refuse_all(&self) {
        let handed_back = self.update(|state| {
            state.refuses_offers = true;
            std::mem::take(&mut state.waiting)
        });
        // Dropping an offer requeues the task that waits for it. That happens here, after the lock has been released.
        drop(handed_back);
    }

    /// Tells the dispatcher that the link wants no more results.
    pub fn close(&self) {
        self.update(|state| state.is_closed = true);
    }

    pub fn is_closed(&self) -> bool {
        self.lock().is_closed
    }
}
