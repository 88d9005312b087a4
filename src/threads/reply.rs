//! A channel for one value, which requeues the paused task that waits for the value.
//!
//! A *task* is an item of work for the worker threads. It pauses to wait for the remote cache or for another machine,
//! and *requeuing* makes it ready to run again.

use super::schedule::{Rank, Schedule};
use std::sync::{Arc, Mutex};

/// Lets a running task ask for a reply from outside the worker threads.
#[derive(Clone)]
pub struct TaskHandle {
    requeue: Arc<dyn Fn() + Send + Sync>,
}

impl TaskHandle {
    pub(super) fn new<T: Send + 'static>(schedule: &Arc<Schedule<T>>, rank: Rank) -> Self {
        // The reference is weak because a sender may outlive the run of the tasks, and must not keep the unfinished
        // tasks alive.
        let schedule = Arc::downgrade(schedule);
        let requeue = move || {
            if let Some(schedule) = schedule.upgrade() {
                schedule.requeue(rank);
            }
        };
        Self { requeue: Arc::new(requeue) }
    }

    /// Creates a channel. The task keeps the [`Reply`], and is requeued when the sender is used or dropped.
    pub fn reply_channel<V>(&self) -> (ReplySender<V>, Reply<V>) {
        let status = Arc::new(Mutex::new(ReplyStatus::Pending));
        (ReplySender { status: Arc::clone(&status), value: None, task: self.clone() }, Reply(status))
    }
}

pub enum ReplyStatus<V> {
    Pending,
    Arrived(V),
    /// The sender was dropped without a value.
    Declined,
}

/// The receiving end of the channel.
pub struct Reply<V>(Arc<Mutex<ReplyStatus<V>>>);

impl<V> Reply<V> {
    /// Takes the reply if there is one, and never waits. Once the reply has been taken, later calls return `Pending`.
    pub fn try_take(&self) -> ReplyStatus<V> {
        std::mem::replace(&mut self.0.lock().expect("no holder panics"), ReplyStatus::Pending)
    }
}

/// The sending end of the channel. Dropping it without a value declines the request, so no task waits forever.
pub struct ReplySender<V> {
    status: Arc<Mutex<ReplyStatus<V>>>,
    value: Option<V>,
    task: TaskHandle,
}

impl<V> ReplySender<V> {
    /// Sends `value`. The value is delivered by `drop`, which runs as this method returns.
    pub fn send(mut self, value: V) {
        self.value = Some(value);
    }

    /// Returns whether the task has dropped its end, and so no longer wants the reply.
    pub fn is_abandoned(&self) -> bool {
        // Only this sender and the `Reply` ever hold the status.
        Arc::strong_count(&self.status) == 1
    }
}

impl<V> Drop for ReplySender<V> {
    fn drop(&mut self) {
        let mut status = self.status.lock().expect("no holder panics");
        *status = match self.value.take() {
            Some(value) => ReplyStatus::Arrived(value),
            None => ReplyStatus::Declined,
        };
        // Requeue while the lock is held. Otherwise the task could take this reply, pause to wait for another one, and
        // then be woken too early by this call.
        (self.task.requeue)();
    }
}
