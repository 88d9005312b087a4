//! The jobs that wait for a machine, largest first.

use super::Parcel;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard};
use tokio::sync::oneshot;

/// A job's weight, and a number that is its alone.
pub type Ticket = (Reverse<u64>, u64);

/// Dropping it hands the job back, to be compiled here.
pub struct Offer {
    pub number: u64,
    pub parcel: Parcel,
    reply: oneshot::Sender<PathBuf>,
}

impl Offer {
    pub fn fulfil(self, result_file: PathBuf) {
        drop(self.reply.send(result_file));
    }
}

/// What wakes the thread that serves the queue.
pub enum Event {
    QueueChanged,
    /// A line from the workers.
    Line(String),
    EndOfLines,
}

#[derive(Default)]
struct State {
    waiting: BTreeMap<Ticket, Offer>,
    offers_made: u64,
    /// Since the last offer, a core has found no more jobs to describe.
    has_idle_core: bool,
    refuses: bool,
    has_ended: bool,
    /// Of the jobs that have been compiled, anywhere.
    ended_weight: u64,
    ended_seconds: f64,
}

pub struct Queue {
    state: Mutex<State>,
    pub events: Sender<Event>,
}

impl Queue {
    pub fn new() -> (Self, Receiver<Event>) {
        let (events, receiver) = mpsc::channel();
        (Self { state: Mutex::default(), events }, receiver)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        drop(self.events.send(Event::QueueChanged));
        result
    }

    /// The receiver gets the file of the result. `None` if no more jobs are taken.
    pub fn add(&self, parcel: Parcel) -> Option<(Ticket, oneshot::Receiver<PathBuf>)> {
        self.change(|state| {
            (!state.refuses).then(|| {
                state.offers_made += 1;
                state.has_idle_core = false;
                let (number, (reply, receiver)) = (state.offers_made, oneshot::channel());
                let ticket = (Reverse(parcel.weight), number);
                state.waiting.insert(ticket, Offer { number, parcel, reply });
                (ticket, receiver)
            })
        })
    }

    /// `false` if it has been taken.
    pub fn withdraw(&self, ticket: Ticket) -> bool {
        let offer = self.lock().waiting.remove(&ticket);
        offer.is_some()
    }

    pub fn take_largest(&self) -> Option<Offer> {
        let mut state = self.lock();
        std::iter::from_fn(|| Some(state.waiting.pop_first()?.1)).find(|offer| !offer.reply.is_closed())
    }

    pub fn note_idle_core(&self) {
        self.change(|state| state.has_idle_core = true);
    }

    /// Whether jobs wait, and no more are about to come.
    pub fn has_whole_batch(&self) -> bool {
        let state = self.lock();
        state.has_idle_core && !state.waiting.is_empty()
    }

    pub fn note_ended_job(&self, weight: u64, seconds: f64) {
        self.change(|state| {
            state.ended_weight += weight;
            state.ended_seconds += seconds;
        });
    }

    pub fn waiting_jobs(&self) -> usize {
        self.lock().waiting.len()
    }

    /// `None` until a job has been compiled.
    pub fn seconds_per_weight(&self) -> Option<f64> {
        let state = self.lock();
        (state.ended_weight > 0).then(|| state.ended_seconds / state.ended_weight as f64)
    }

    /// How long the waiting jobs would take one core.
    pub fn waiting_seconds(&self) -> Option<f64> {
        let weight: u64 = self.lock().waiting.keys().map(|(weight, _)| weight.0).sum();
        Some(self.seconds_per_weight()? * weight as f64)
    }

    /// Hands back those that wait, and all that come later.
    pub fn refuse_all(&self) {
        let _handed_back = self.change(|state| {
            state.refuses = true;
            std::mem::take(&mut state.waiting)
        });
    }

    /// The link wants no more results.
    pub fn end(&self) {
        self.change(|state| state.has_ended = true);
    }

    pub fn has_ended(&self) -> bool {
        self.lock().has_ended
    }
}
