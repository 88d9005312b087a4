//! The priority queue of one *parallel phase*, in which the worker threads run a set of tasks. The queue decides which
//! task a thread runs next. It also measures the *critical path*: the time that unlimited threads would take.
//! The time of a task is its CPU time, with that of the tools that it runs.
//!
//! A task is a value, and a thread runs one *step* of it at a time. Most tasks finish in one step. A task that needs
//! something from the remote cache or from another machine pauses instead: it hands back a value that says how far it
//! has come, which frees the thread. Each task is in one of these states:
//!
//! | State | The task | It next becomes |
//! |---|---|---|
//! | blocked | depends on tasks that have not finished | ready, when the last of them has |
//! | ready | can run | running, in order of [`Rank`] |
//! | running | has a thread | finished, waiting, deferred or last |
//! | waiting | has paused [until a reply](Pause::UntilReply) | ready, when it is [requeued](Schedule::requeue) |
//! | deferred | has paused [until a thread is idle](Pause::UntilIdle) | running if none is ready; ready if requeued |
//! | last | has paused [until nothing else is left](Pause::Last) | running if none is ready or deferred; ready if requeued |

use crate::error::{Error, Result};
use crate::trace::{CpuStopwatch, ParallelTimes};
use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

/// What one step of a task has led to.
pub enum Step<T> {
    Finished {
        followers: Vec<Follower<T>>,
        /// How long other machines worked on the task.
        remote_time: Duration,
    },
    /// The task goes on later, from this value.
    Paused(Pause, T),
}

impl<T> Step<T> {
    /// Returns the last step of a task that ran on this machine and has no followers.
    pub fn finished() -> Self {
        Self::Finished { followers: Vec::new(), remote_time: Duration::ZERO }
    }
}

/// When a paused task is to run again.
#[derive(Clone, Copy)]
pub enum Pause {
    /// When its [reply](super::Reply) has arrived.
    UntilReply,
    /// When its reply has arrived, or sooner if a thread has no ready task to run.
    UntilIdle,
    /// When its reply has arrived, or sooner if a thread has neither a ready task nor a deferred one to run.
    Last,
}

/// A new task that a finished task has found to be needed.
pub struct Follower<T> {
    pub task: T,
    /// The followers that must finish before this one starts, as indices into the same list of followers. Each must
    /// come earlier in that list than this one.
    pub dependencies: Vec<usize>,
}

/// Identifies a task and gives its priority. Lower ranks run first, and `initial_task` is compared first. So the
/// followers of an initial task run before the later initial tasks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// The index of the initial task that this task is, or descends from.
    initial_task: usize,
    /// The index of the task among all tasks, in the order in which they were added.
    index: usize,
}

struct TaskRecord<T> {
    /// The task's value, unless it is running or has finished.
    task: Option<T>,
    rank: Rank,
    unfinished_dependencies: usize,
    /// The indices of the tasks that depend on this one.
    dependents: Vec<usize>,
    /// When the task could have started with unlimited threads: the time of the longest chain of tasks before it.
    earliest_start: Duration,
    /// The total CPU time of the task's steps so far.
    run_time: Duration,
    /// Whether a reply has arrived during the current step, in which case the task must not wait for that reply when it
    /// pauses.
    was_requeued_while_running: bool,
}

struct Failure {
    rank: Rank,
    error: Error,
}

struct Queue<T> {
    tasks: Vec<TaskRecord<T>>,
    ready: BTreeSet<Rank>,
    deferred: BTreeSet<Rank>,
    last: BTreeSet<Rank>,
    waiting: BTreeSet<Rank>,
    running: usize,
    /// The failure with the lowest rank so far. After a failure, only tasks with a lower rank than the failed task are
    /// still started. So the error that is reported does not depend on the number of threads.
    first_failure: Option<Failure>,
    times: ParallelTimes,
}

/// The queue, as the threads share it.
pub struct Schedule<T> {
    queue: Mutex<Queue<T>>,
    changed: Condvar,
}

impl<T> Schedule<T> {
    /// Creates a schedule in which `initial_tasks` are ready, and start in the order given.
    pub fn new(initial_tasks: Vec<T>) -> Self {
        let mut queue = Queue {
            tasks: Vec::new(),
            ready: BTreeSet::new(),
            deferred: BTreeSet::new(),
            last: BTreeSet::new(),
            waiting: BTreeSet::new(),
            running: 0,
            first_failure: None,
            times: ParallelTimes::default(),
        };
        for (index, task) in initial_tasks.into_iter().enumerate() {
            queue.add(task, index, &[], Duration::ZERO);
        }
        Self { queue: Mutex::new(queue), changed: Condvar::new() }
    }

    /// Blocks until some task can run. Returns `false` if none ever will.
    pub fn wait_for_task(&self) -> bool {
        let mut queue = self.lock();
        while queue.next_to_run().is_none() {
            if queue.running == 0 && queue.first_still_needed(&queue.waiting).is_none() {
                return false;
            }
            queue = self.changed.wait(queue).expect("no holder panics");
        }
        true
    }

    /// Runs one step of the next task. Does nothing if another thread has taken the last task that could run.
    pub fn run_next(&self, run_step: impl FnOnce(T, Rank) -> Result<Step<T>>) {
        let Some((rank, task)) = self.lock().take_next() else { return };
        let _running = RunningGuard(self);

        let stopwatch = CpuStopwatch::start();
        let step = run_step(task, rank);
        let step_time = stopwatch.elapsed();
        self.lock().record_step(rank, step_time, step);
    }

    /// Makes a paused task ready, because its reply has arrived. If the task is still running, notes the reply instead,
    /// so that the task does not wait for it.
    pub fn requeue(&self, rank: Rank) {
        let mut queue = self.lock();
        if queue.waiting.remove(&rank) || queue.deferred.remove(&rank) || queue.last.remove(&rank) {
            queue.ready.insert(rank);
            self.changed.notify_all();
        } else {
            queue.tasks[rank.index].was_requeued_while_running = true;
        }
    }

    pub fn times(&self) -> ParallelTimes {
        self.lock().times
    }

    /// Returns the error of the failed task with the lowest rank, if any task has failed.
    pub fn take_result(&self) -> Result<()> {
        match self.lock().first_failure.take() {
            Some(failure) => Err(failure.error),
            None => Ok(()),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Queue<T>> {
        self.queue.lock().expect("no holder panics")
    }
}

/// Wakes the other threads when a step ends, even if it ends in a panic.
struct RunningGuard<'s, T>(&'s Schedule<T>);

impl<T> Drop for RunningGuard<'_, T> {
    fn drop(&mut self) {
        self.0.lock().running -= 1;
        self.0.changed.notify_all();
    }
}

impl<T> Queue<T> {
    /// Adds a task, which is blocked until the tasks with the indices `dependencies` have finished.
    fn add(&mut self, task: T, initial_task: usize, dependencies: &[usize], earliest_start: Duration) {
        let rank = Rank { initial_task, index: self.tasks.len() };
        for &dependency in dependencies {
            self.tasks[dependency].dependents.push(rank.index);
        }
        if dependencies.is_empty() {
            self.ready.insert(rank);
        }
        self.tasks.push(TaskRecord {
            task: Some(task),
            rank,
            unfinished_dependencies: dependencies.len(),
            dependents: Vec::new(),
            earliest_start,
            run_time: Duration::ZERO,
            was_requeued_while_running: false,
        });
    }

    fn next_to_run(&self) -> Option<Rank> {
        [&self.ready, &self.deferred, &self.last].into_iter().find_map(|ranks| self.first_still_needed(ranks))
    }

    /// Returns the lowest of `ranks`. Returns `None` if a task of an even lower rank has failed, since none of `ranks`
    /// is then run any more.
    fn first_still_needed(&self, ranks: &BTreeSet<Rank>) -> Option<Rank> {
        ranks.first().copied().filter(|&rank| self.precedes_failure(rank))
    }

    fn precedes_failure(&self, rank: Rank) -> bool {
        self.first_failure.as_ref().is_none_or(|failure| rank < failure.rank)
    }

    /// Marks the next task as running, and returns it.
    fn take_next(&mut self) -> Option<(Rank, T)> {
        let rank = self.next_to_run()?;
        self.ready.remove(&rank);
        self.deferred.remove(&rank);
        self.last.remove(&rank);
        self.running += 1;

        let record = &mut self.tasks[rank.index];
        record.was_requeued_while_running = false;
        Some((rank, record.task.take().expect("a queued task has its value")))
    }

    /// Moves a running task to the state that its step has led to.
    fn record_step(&mut self, rank: Rank, step_time: Duration, step: Result<Step<T>>) {
        self.tasks[rank.index].run_time += step_time;
        match step {
            Ok(Step::Paused(pause, task)) => self.pause(rank, pause, task),
            Ok(Step::Finished { followers, remote_time }) => {
                let end = self.count_time(rank, remote_time);
                self.unblock_dependents(rank, end);
                self.add_followers(rank, followers, end);
            }
            Err(error) => {
                self.count_time(rank, Duration::ZERO);
                if self.precedes_failure(rank) {
                    self.first_failure = Some(Failure { rank, error });
                }
            }
        }
    }

    fn pause(&mut self, rank: Rank, pause: Pause, task: T) {
        let record = &mut self.tasks[rank.index];
        record.task = Some(task);
        match pause {
            Pause::UntilIdle => self.deferred.insert(rank),
            Pause::Last => self.last.insert(rank),
            Pause::UntilReply if record.was_requeued_while_running => self.ready.insert(rank),
            Pause::UntilReply => self.waiting.insert(rank),
        };
    }

    /// Adds the time of an ended task to the times of the phase. Returns the time at which the task would have ended
    /// with unlimited threads.
    fn count_time(&mut self, rank: Rank, remote_time: Duration) -> Duration {
        let record = &self.tasks[rank.index];
        let duration = record.run_time + remote_time;
        let end = record.earliest_start + duration;
        self.times.work += duration;
        self.times.critical_path = self.times.critical_path.max(end);
        end
    }

    /// Makes ready each task that waited only for `finished`. `end` is what [`Self::count_time`] gave for that task.
    fn unblock_dependents(&mut self, finished: Rank, end: Duration) {
        for index in std::mem::take(&mut self.tasks[finished.index].dependents) {
            let dependent = &mut self.tasks[index];
            dependent.earliest_start = dependent.earliest_start.max(end);
            dependent.unfinished_dependencies -= 1;
            if dependent.unfinished_dependencies == 0 {
                self.ready.insert(dependent.rank);
            }
        }
    }

    /// Adds the followers of the task `finished`. `end` is what [`Self::count_time`] gave for that task.
    fn add_followers(&mut self, finished: Rank, followers: Vec<Follower<T>>, end: Duration) {
        let first_follower = self.tasks.len();
        for follower in followers {
            let dependencies: Vec<usize> = follower.dependencies.iter().map(|index| first_follower + index).collect();
            self.add(follower.task, finished.initial_task, &dependencies, end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs each task as if it took as many seconds as its value. Returns the order in which they ran.
    fn run_all(schedule: &Schedule<u64>, run_step: impl Fn(u64) -> Result<Step<u64>>) -> Vec<u64> {
        let mut order = Vec::new();
        let mut queue = schedule.lock();
        while let Some((rank, task)) = queue.take_next() {
            order.push(task);
            queue.record_step(rank, Duration::from_secs(task), run_step(task));
        }
        order
    }

    #[test]
    fn the_critical_path_goes_through_the_slowest_dependency() {
        let schedule = Schedule::new(vec![10, 30]);
        let order = run_all(&schedule, |task| {
            if task != 10 {
                return Ok(Step::finished());
            }
            let followers = [(20, vec![]), (5, vec![]), (3, vec![0, 1]), (21, vec![])];
            let followers = followers.map(|(task, dependencies)| Follower { task, dependencies }).into();
            Ok(Step::Finished { followers, remote_time: Duration::ZERO })
        });
        assert_eq!(order, [10, 20, 5, 3, 21, 30]);
        assert_eq!(schedule.times().work.as_secs(), 89);
        assert_eq!(schedule.times().critical_path.as_secs(), 10 + 20 + 3);
    }

    #[test]
    fn nothing_starts_after_a_task_that_failed() {
        let schedule = Schedule::new(vec![1, 2, 3]);
        let order = run_all(&schedule, |task| if task == 2 { Err(Error::usage("two")) } else { Ok(Step::finished()) });
        assert_eq!(order, [1, 2]);
        assert_eq!(schedule.take_result().unwrap_err().to_string(), "two");
    }

    #[test]
    fn the_error_of_the_lowest_rank_wins_though_it_comes_last() {
        let schedule = Schedule::new(vec![1, 2]);
        let order = run_all(&schedule, |task| match task {
            1 => Ok(Step::Paused(Pause::UntilIdle, 11)),
            _ => Err(Error::usage(task)),
        });
        assert_eq!(order, [1, 2, 11]);
        assert_eq!(schedule.take_result().unwrap_err().to_string(), "11");
    }
}
