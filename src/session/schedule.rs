//! The tasks of one parallel step: which may have a turn on a thread, and how long the longest chain of them took.
//!
//! A task is a future. Most end in one turn. One that waits for another machine pauses, and frees its thread.

use crate::error::{Error, Result};
use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};

pub struct Ended<T> {
    pub followers: Vec<Follower<T>>,
    /// How long other machines worked on it.
    pub elsewhere: Duration,
}

impl<T> Default for Ended<T> {
    fn default() -> Self {
        Self { followers: Vec::new(), elsewhere: Duration::ZERO }
    }
}

/// Waits for `future`, but only until a thread has no other task to turn to.
pub async fn until_idle<F: Future + Unpin>(future: &mut F) -> Option<F::Output> {
    let mut has_stepped_back = false;
    let poll = |context: &mut std::task::Context| match Pin::new(&mut *future).poll(context) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending if has_stepped_back => Poll::Ready(None),
        Poll::Pending => {
            has_stepped_back = true;
            context.waker().wake_by_ref();
            Poll::Pending
        }
    };
    std::future::poll_fn(poll).await
}

/// A task that another has found to be needed.
pub struct Follower<T> {
    pub task: T,
    /// The places of the followers before it, from the same task, that must end first.
    pub after: Vec<usize>,
}

/// The place of one of the first tasks, and that of the task itself among all. Lower ranks start first, so a task's
/// followers come before the first tasks that are left.
type Rank = (usize, usize);

struct Entry<T> {
    task: T,
    rank: Rank,
    awaited: usize,
    awaited_by: Vec<usize>,
    /// The longest chain of tasks that had to end before it.
    earliest_start: Duration,
    /// Of its turns so far.
    length: Duration,
    was_woken_in_turn: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Times {
    pub work: Duration,
    pub longest_chain: Duration,
}

struct State<T> {
    entries: Vec<Entry<T>>,
    ready: BTreeSet<Rank>,
    /// These were woken within their own turn. They have their next one when no other is ready.
    stepped_back: BTreeSet<Rank>,
    paused: BTreeSet<Rank>,
    running: usize,
    /// Only tasks of a lower rank still start, so which error this ends as does not depend on threads.
    first_error: Option<(Rank, Error)>,
    times: Times,
}

pub struct Schedule<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

impl<T: Copy + Send + 'static> Schedule<T> {
    pub fn new(first_tasks: Vec<T>) -> Arc<Self> {
        let mut state = State {
            entries: Vec::new(),
            ready: BTreeSet::new(),
            stepped_back: BTreeSet::new(),
            paused: BTreeSet::new(),
            running: 0,
            first_error: None,
            times: Times::default(),
        };
        for (place, task) in first_tasks.into_iter().enumerate() {
            state.add(task, place, &[], Duration::ZERO);
        }
        Arc::new(Self { state: Mutex::new(state), changed: Condvar::new() })
    }

    /// Waits until some task may have a turn. `false` if none ever will.
    pub fn wait_for_task(&self) -> bool {
        let may_get_one = |state: &mut State<T>| {
            state.next().is_none() && (state.running > 0 || state.first_wanted(&state.paused).is_some())
        };
        self.changed.wait_while(self.lock(), may_get_one).expect("no holder panics").next().is_some()
    }

    /// `turn` gets a task, with a number that is its alone. Does nothing if another thread has taken the last one.
    pub fn run_next(self: &Arc<Self>, turn: impl FnOnce(T, usize, &Waker) -> Poll<Result<Ended<T>>>) {
        let Some((rank, task)) = self.lock().take_next() else { return };
        let (_running, start) = (Running(self), Instant::now());
        let outcome = turn(task, rank.1, &Arc::new(Alarm { schedule: Arc::clone(self), rank }).into());
        self.lock().end_turn(rank, start.elapsed(), outcome);
    }

    pub fn finish(&self) -> (Result<()>, Times) {
        let mut state = self.lock();
        (state.first_error.take().map_or(Ok(()), |(_, error)| Err(error)), state.times)
    }
}

impl<T> Schedule<T> {
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().expect("no holder panics")
    }
}

/// Wakes one task.
struct Alarm<T> {
    schedule: Arc<Schedule<T>>,
    rank: Rank,
}

impl<T> Wake for Alarm<T> {
    fn wake(self: Arc<Self>) {
        let mut state = self.schedule.lock();
        if state.paused.remove(&self.rank) || state.stepped_back.remove(&self.rank) {
            state.ready.insert(self.rank);
            self.schedule.changed.notify_all();
        } else {
            state.entries[self.rank.1].was_woken_in_turn = true;
        }
    }
}

/// Wakes the other threads when a turn ends, also if that is by a panic.
struct Running<'s, T>(&'s Schedule<T>);

impl<T> Drop for Running<'_, T> {
    fn drop(&mut self) {
        self.0.lock().running -= 1;
        self.0.changed.notify_all();
    }
}

impl<T: Copy> State<T> {
    fn add(&mut self, task: T, first_task: usize, after: &[usize], earliest_start: Duration) {
        let place = self.entries.len();
        let rank = (first_task, place);
        after.iter().for_each(|&earlier| self.entries[earlier].awaited_by.push(place));
        self.ready.extend(after.is_empty().then_some(rank));
        self.entries.push(Entry {
            task,
            rank,
            awaited: after.len(),
            awaited_by: Vec::new(),
            earliest_start,
            length: Duration::ZERO,
            was_woken_in_turn: false,
        });
    }

    fn next(&self) -> Option<Rank> {
        self.first_wanted(&self.ready).or_else(|| self.first_wanted(&self.stepped_back))
    }

    fn first_wanted(&self, tasks: &BTreeSet<Rank>) -> Option<Rank> {
        tasks.first().copied().filter(|&rank| self.precedes_error(rank))
    }

    fn precedes_error(&self, rank: Rank) -> bool {
        self.first_error.as_ref().is_none_or(|&(failed, _)| rank < failed)
    }

    fn take_next(&mut self) -> Option<(Rank, T)> {
        let rank @ (_, place) = self.next()?;
        self.ready.remove(&rank);
        self.stepped_back.remove(&rank);
        self.running += 1;
        self.entries[place].was_woken_in_turn = false;
        Some((rank, self.entries[place].task))
    }

    fn end_turn(&mut self, rank @ (_, place): Rank, length: Duration, outcome: Poll<Result<Ended<T>>>) {
        self.entries[place].length += length;
        match outcome {
            Poll::Pending if self.entries[place].was_woken_in_turn => _ = self.stepped_back.insert(rank),
            Poll::Pending => _ = self.paused.insert(rank),
            Poll::Ready(outcome) => {
                let elsewhere = outcome.as_ref().map_or(Duration::ZERO, |ended| ended.elsewhere);
                self.end(rank, self.entries[place].length + elsewhere, outcome.map(|ended| ended.followers));
            }
        }
    }

    fn end(&mut self, rank @ (first_task, place): Rank, length: Duration, outcome: Result<Vec<Follower<T>>>) {
        let end = self.entries[place].earliest_start + length;
        self.times = Times { work: self.times.work + length, longest_chain: self.times.longest_chain.max(end) };
        let followers = match outcome {
            Ok(followers) => followers,
            Err(error) if self.precedes_error(rank) => return self.first_error = Some((rank, error)),
            Err(_) => return,
        };
        for later in std::mem::take(&mut self.entries[place].awaited_by) {
            let later = &mut self.entries[later];
            later.earliest_start = later.earliest_start.max(end);
            later.awaited -= 1;
            self.ready.extend((later.awaited == 0).then_some(later.rank));
        }
        let first_follower = self.entries.len();
        for Follower { task, after } in followers {
            let after: Vec<usize> = after.iter().map(|sibling| first_follower + sibling).collect();
            self.add(task, first_task, &after, end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ends each task as if it had taken as many seconds as its number.
    fn play(
        first_tasks: Vec<u64>,
        outcome: impl Fn(u64) -> Result<Vec<Follower<u64>>>,
    ) -> (Vec<u64>, Arc<Schedule<u64>>) {
        let (schedule, mut order) = (Schedule::new(first_tasks), Vec::new());
        let mut state = schedule.lock();
        while let Some((rank, task)) = state.take_next() {
            order.push(task);
            state.end(rank, Duration::from_secs(task), outcome(task));
        }
        drop(state);
        (order, schedule)
    }

    #[test]
    fn the_longest_chain_goes_through_the_slowest_task_that_is_waited_for() {
        let followers = [(20, vec![]), (5, vec![]), (3, vec![0, 1]), (21, vec![])];
        let followers = || followers.iter().cloned().map(|(task, after)| Follower { task, after }).collect();
        let (order, schedule) = play(vec![10, 30], |task| Ok(if task == 10 { followers() } else { Vec::new() }));
        assert_eq!(order, [10, 20, 5, 3, 21, 30]);
        let (_, times) = schedule.finish();
        assert_eq!((times.work.as_secs(), times.longest_chain.as_secs()), (89, 10 + 20 + 3));
    }

    #[test]
    fn nothing_starts_after_a_task_that_failed() {
        let outcome = |task| if task == 2 { Err(Error::Usage("two".into())) } else { Ok(Vec::new()) };
        let (order, schedule) = play(vec![1, 2, 3], outcome);
        assert_eq!(order, [1, 2]);
        assert_eq!(schedule.finish().0.unwrap_err().to_string(), "two");
    }
}
