//! The worker threads of a link, within the limits of make's jobserver, of memory and of the number of processes.
//!
//! A *parallel phase* is one call of [`Workers::map`] or [`Workers::run`]. The calling thread works too, so a link that
//! is limited to one thread starts no other thread. The other threads, or *helpers*, end with the phase. So they hold
//! no memory and count against no limit on processes when the host linker runs.

mod reply;
mod schedule;

pub use reply::{Reply, ReplySender, ReplyStatus, TaskHandle};
pub use schedule::{Follower, Pause, Step};

use crate::error::{Error, Result};
use crate::limits;
use crate::supervisor::crash;
use crate::supervisor::jobserver::Token;
use crate::trace::{self, ParallelSpan};
use schedule::Schedule;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

/// The stack size of each worker, in bytes. LLVM recurses deeply on large functions. Untouched stack costs no memory,
/// though it counts under `ulimit -v`.
const STACK_SIZE: usize = 64 << 20;
/// The bytes of address space that are allowed for the guard pages of a stack.
const STACK_MARGIN: u64 = 1 << 20;
/// Under `ulimit -v`, a link has at most `free address space / ADDRESS_SPACE_PER_THREAD` threads. The stacks then take
/// at most a quarter of the free address space.
const ADDRESS_SPACE_PER_THREAD: u64 = 4 * STACK_SIZE as u64;
/// How long a helper sleeps before it asks the jobserver for a token again.
const TOKEN_POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct Workers {
    threads: usize,
    /// How many helpers the limit on processes allows. They are counted when the first phase begins.
    spare_threads: OnceLock<usize>,
    busy_threads: Arc<AtomicUsize>,
    /// How many bytes the calls of [`Self::with_memory`] may reserve together.
    memory_budget: OnceLock<u64>,
    memory_in_use: Mutex<u64>,
    memory_freed: Condvar,
}

impl Workers {
    /// Creates workers that use at most `threads` threads, or by default one for each core. Starts none yet.
    pub fn new(threads: Option<usize>) -> Self {
        Self {
            threads: threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)),
            spare_threads: OnceLock::new(),
            busy_threads: Arc::default(),
            memory_budget: OnceLock::new(),
            memory_in_use: Mutex::new(0),
            memory_freed: Condvar::new(),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Returns the live count of the threads that are running a task.
    pub fn busy_threads(&self) -> Arc<AtomicUsize> {
        Arc::clone(&self.busy_threads)
    }

    /// Applies `work` to the items in parallel, starting them in order. If several items fail, returns the error of the
    /// one that comes first in `items`.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
        let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::default()).collect();
        self.run_phase((0..items.len()).collect(), items.len(), |index: usize, _| {
            let result = work(&items[index])?;
            *results[index].lock().expect("no holder panics") = Some(result);
            Ok(Step::finished())
        })?;
        Ok(results.into_iter().filter_map(|result| result.into_inner().expect("no holder panics")).collect())
    }

    /// Runs `tasks` like [`Self::map`], but a task may add more tasks, or pause to wait for another machine. `run_step`
    /// runs a task until the task finishes or pauses, and is called again to continue a paused task.
    pub fn run<T: Send + 'static>(
        &self,
        tasks: Vec<T>,
        run_step: impl Fn(T, &TaskHandle) -> Result<Step<T>> + Sync,
    ) -> Result<()> {
        self.run_phase(tasks, usize::MAX, run_step)
    }

    /// Does the work of [`Self::run`] on at most `useful_threads` threads, the caller's included.
    fn run_phase<T: Send + 'static>(
        &self,
        tasks: Vec<T>,
        useful_threads: usize,
        run_step: impl Fn(T, &TaskHandle) -> Result<Step<T>> + Sync,
    ) -> Result<()> {
        if tasks.is_empty() {
            return Ok(());
        }
        check_room_for_stack()?;

        let span = ParallelSpan::begin();
        let phase = Phase {
            schedule: Arc::new(Schedule::new(tasks)),
            run_step: &run_step,
            max_helpers: self.max_helpers().min(useful_threads - 1),
            busy_threads: &self.busy_threads,
            subscriber: tracing::dispatcher::get_default(Clone::clone),
        };
        // The calling thread switches to a stack that is as large as a helper's.
        stacker::grow(STACK_SIZE, || phase.run_on_calling_thread());
        span.end(phase.schedule.times());
        phase.schedule.take_result()
    }

    /// Returns how many threads may work beside the caller's in the next phase.
    fn max_helpers(&self) -> usize {
        let helpers = *self.spare_threads.get_or_init(|| limits::spare_threads(self.threads.saturating_sub(1)));
        let Some(free) = limits::free_address_space() else { return helpers };

        // The address space is limited, and the memory that a task needs can only be guessed. So helpers are used only
        // if the link can be restarted without helpers when it runs out of memory.
        if !crash::may_retry_in_less_memory() {
            return 0;
        }
        // One of the threads that fit is the caller's.
        helpers.min((free / ADDRESS_SPACE_PER_THREAD).saturating_sub(1) as usize)
    }

    /// Reserves `bytes` of the memory budget while `work` runs. Waits until that many bytes are free, or until nothing
    /// else is reserved, so that work which is larger than the whole budget runs alone.
    pub fn with_memory<T>(&self, bytes: u64, work: impl FnOnce() -> T) -> T {
        let budget = *self.memory_budget.get_or_init(memory_budget);
        let mut in_use = self.memory_in_use.lock().expect("no holder panics");
        while *in_use > 0 && in_use.saturating_add(bytes) > budget {
            in_use = self.memory_freed.wait(in_use).expect("no holder panics");
        }
        *in_use += bytes;
        drop(in_use);

        let result = work();

        *self.memory_in_use.lock().expect("no holder panics") -= bytes;
        self.memory_freed.notify_all();
        result
    }
}

/// Returns half of the free memory or of the free address space, whichever is less. Only half is taken, since other
/// links that run at the same time may count on the same free memory.
fn memory_budget() -> u64 {
    let free_memory = limits::free_memory().unwrap_or(u64::MAX);
    let free_address_space = limits::free_address_space().unwrap_or(u64::MAX);
    free_memory.min(free_address_space) / 2
}

fn check_room_for_stack() -> Result<()> {
    if limits::free_address_space().is_some_and(|free| free < STACK_SIZE as u64 + STACK_MARGIN) {
        // This call restarts the link in less memory if that may help, and returns otherwise.
        crash::ran_out_of_memory();
        return Err(Error::usage("out of memory: `ulimit -v` or `ulimit -d` leaves no room for LLVM's stack"));
    }
    Ok(())
}

type RunStep<'a, T> = &'a (dyn Fn(T, &TaskHandle) -> Result<Step<T>> + Sync);

/// What the threads of one parallel phase share.
struct Phase<'a, T> {
    schedule: Arc<Schedule<T>>,
    run_step: RunStep<'a, T>,
    max_helpers: usize,
    busy_threads: &'a AtomicUsize,
    /// The caller's `tracing` subscriber, which gets the spans of the helpers too.
    subscriber: tracing::Dispatch,
}

impl<T: Send + 'static> Phase<'_, T> {
    /// Runs tasks until none is left. This thread works on the jobserver token that make gave the link.
    fn run_on_calling_thread(&self) {
        std::thread::scope(|scope| {
            let first_helper = self.start_helper(scope, 1);
            while self.schedule.wait_for_task() {
                self.run_one_step();
            }
            join(first_helper);
        });
    }

    /// Starts helper `number`, counting from 1. Returns `None` if there are enough helpers or the system refuses a
    /// thread. The running threads then do all the work.
    fn start_helper<'s>(&'s self, scope: &'s Scope<'s, '_>, number: usize) -> Option<ScopedJoinHandle<'s, ()>> {
        if number > self.max_helpers {
            return None;
        }
        let builder = std::thread::Builder::new().stack_size(STACK_SIZE);
        builder.spawn_scoped(scope, move || self.run_on_helper(scope, number)).ok()
    }

    /// Runs tasks until none is left, with a jobserver token for each step.
    ///
    /// A helper starts the next helper when it first gets work, so a short phase starts few threads.
    fn run_on_helper<'s>(&'s self, scope: &'s Scope<'s, '_>, number: usize) {
        trace::set_thread_number(number as u32);
        let mut next_helper = None;
        while self.schedule.wait_for_task() {
            let Some(_token) = Token::try_acquire() else {
                std::thread::sleep(TOKEN_POLL_INTERVAL);
                continue;
            };
            if next_helper.is_none() {
                next_helper = self.start_helper(scope, number + 1);
            }
            self.run_one_step();
        }
        join(next_helper);
    }

    fn run_one_step(&self) {
        let _subscriber = tracing::dispatcher::set_default(&self.subscriber);
        self.schedule.run_next(|task, rank| {
            self.busy_threads.fetch_add(1, Relaxed);
            let step = (self.run_step)(task, &TaskHandle::new(&self.schedule, rank));
            self.busy_threads.fetch_sub(1, Relaxed);
            step
        });
    }
}

/// Waits until the helper's thread has exited, so that its stack is free and it no longer counts against the limit on
/// processes. The end of `thread::scope` would wait only until the helper's closure has returned.
fn join(helper: Option<ScopedJoinHandle<()>>) {
    if let Some(helper) = helper
        && let Err(panic) = helper.join()
    {
        std::panic::resume_unwind(panic);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::Ordering::SeqCst;

    #[test]
    fn a_waiting_task_frees_its_thread_and_a_deferred_one_goes_last() {
        let finished = Mutex::new(Vec::new());
        let sender = Mutex::new(None);
        let result =
            Workers::new(Some(1)).run(vec!["goes last", "defers", "waits", "replies", "plain"], |task, handle| {
                match task {
                    "goes last" => return Ok(Step::Paused(Pause::Last, "last")),
                    "defers" => return Ok(Step::Paused(Pause::UntilIdle, "deferred")),
                    "waits" => {
                        *sender.lock().unwrap() = Some(handle.reply_channel().0);
                        return Ok(Step::Paused(Pause::UntilReply, "waited"));
                    }
                    "replies" => sender.lock().unwrap().take().unwrap().send(()),
                    _ => {}
                }
                finished.lock().unwrap().push(task);
                Ok(Step::finished())
            });
        assert!(result.is_ok());
        assert_eq!(finished.into_inner().unwrap(), ["replies", "waited", "plain", "deferred", "last"]);
    }

    #[test]
    fn a_reply_that_arrives_before_the_task_pauses_is_not_lost() {
        let result = Workers::new(Some(1)).run(vec![None], |task: Option<Reply<u32>>, handle| {
            if let Some(reply) = task {
                assert!(matches!(reply.try_take(), ReplyStatus::Arrived(7)));
                return Ok(Step::finished());
            }
            let (sender, reply) = handle.reply_channel();
            sender.send(7);
            Ok(Step::Paused(Pause::UntilReply, Some(reply)))
        });
        assert!(result.is_ok());
    }

    #[test]
    fn work_in_flight_stays_within_the_memory_budget() {
        let workers = Workers { memory_budget: 10.into(), ..Workers::new(Some(4)) };
        let running = AtomicUsize::new(0);
        let most_running = AtomicUsize::new(0);
        let sizes = [4, 4, 4, 4, 25, 4, 4];
        let done = workers.map(&sizes, |&size| {
            workers.with_memory(size, || {
                most_running.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
                std::thread::sleep(Duration::from_millis(5));
                running.fetch_sub(1, SeqCst);
                Ok(size)
            })
        });
        assert_eq!(done.unwrap(), sizes);
        assert!(most_running.into_inner() <= 2);
    }
}
