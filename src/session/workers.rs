//! The threads of a link, within the limits of make's jobserver, of memory and of the number of processes.
//!
//! The caller's thread works too, and helper threads last for one parallel step. So a link on one thread starts no
//! other, and the host linker has all the room that the link had.

use super::jobserver::Token;
use super::schedule::{Ended, Schedule};
use super::trace::ParallelSpan;
use super::{crash, limits};
use crate::error::{Error, Result};
use std::cell::Cell;
use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::task::{Context, Waker};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

/// LLVM recurses deeply on large functions. Untouched stack costs no memory, though it counts under `ulimit -v`.
const STACK_SIZE: usize = 64 << 20;
/// Covers the guard pages of a stack.
const STACK_MARGIN: u64 = 1 << 20;
/// Under `ulimit -v`, a link has one thread for each so many free bytes. Stacks then take at most a quarter of them.
const ADDRESS_SPACE_PER_THREAD: u64 = 4 * STACK_SIZE as u64;
const TOKEN_POLL: Duration = Duration::from_millis(10);

thread_local! {
    static THREAD_NUMBER: Cell<u32> = const { Cell::new(0) };
}

/// Zero for the caller's thread. The helpers of each step count from one.
pub(super) fn thread_number() -> u32 {
    THREAD_NUMBER.get()
}

pub struct Workers {
    threads: usize,
    /// How many helpers the limit on processes allows. Counted when the first is wanted.
    spare_threads: OnceLock<usize>,
    busy_threads: Arc<AtomicUsize>,
    memory_budget: OnceLock<u64>,
    memory_in_use: Mutex<u64>,
    memory_freed: Condvar,
}

impl Workers {
    pub fn new(jobs: Option<usize>) -> Self {
        Self {
            threads: jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)),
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

    /// How many have a task's turn, at any moment.
    pub fn busy_threads(&self) -> Arc<AtomicUsize> {
        Arc::clone(&self.busy_threads)
    }

    /// Starts the items in order, and fails with the error of the first item that has one.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
        let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::default()).collect();
        let (work, slots) = (&work, &results);
        self.run((0..items.len()).collect(), |at| async move {
            let result = work(&items[at])?;
            *slots[at].lock().expect("no holder panics") = Some(result);
            Ok(Ended::default())
        })?;
        Ok(results.into_iter().filter_map(|result| result.into_inner().expect("no holder panics")).collect())
    }

    /// Like [`Self::map`], for tasks that may lead to more, or wait for other machines.
    pub fn run<T, F>(&self, tasks: Vec<T>, start: impl Fn(T) -> F + Sync) -> Result<()>
    where
        T: Copy + Send + 'static,
        F: Future<Output = Result<Ended<T>>> + Send,
    {
        if tasks.is_empty() {
            return Ok(());
        }
        check_room_for_stack()?;
        let (span, schedule) = (ParallelSpan::begin(), Schedule::new(tasks));
        let subscriber = tracing::dispatcher::get_default(Clone::clone);
        let unfinished: Mutex<HashMap<usize, Pin<Box<F>>>> = Mutex::default();
        let turn = |task, number, waker: &Waker| {
            let begun = unfinished.lock().expect("no holder panics").remove(&number);
            let mut future = begun.unwrap_or_else(|| Box::pin(start(task)));
            self.busy_threads.fetch_add(1, Relaxed);
            let outcome = future.as_mut().poll(&mut Context::from_waker(waker));
            self.busy_threads.fetch_sub(1, Relaxed);
            unfinished.lock().expect("no holder panics").extend(outcome.is_pending().then_some((number, future)));
            outcome
        };
        let work_once = || tracing::dispatcher::with_default(&subscriber, || schedule.run_next(turn));
        let wait_for_task = || schedule.wait_for_task();
        let crew = Crew { helpers: self.helpers(), wait_for_task: &wait_for_task, work_once: &work_once };
        stacker::grow(STACK_SIZE, || crew.lead());
        let (outcome, times) = schedule.finish();
        span.end(times);
        outcome
    }

    /// How many threads may work beside the caller's in the next step.
    fn helpers(&self) -> usize {
        let helpers = *self.spare_threads.get_or_init(|| limits::spare_threads(self.threads.saturating_sub(1)));
        match limits::free_address_space() {
            None => helpers,
            // What a job needs is only a guess, so helpers are safe only if the link can start again without them.
            Some(free) if crash::may_retry_in_less_memory() => {
                helpers.min((free / ADDRESS_SPACE_PER_THREAD).saturating_sub(1) as usize)
            }
            Some(_) => 0,
        }
    }

    /// Runs `work` once `bytes` more fit the budget, or nothing else is running.
    pub fn with_memory<T>(&self, bytes: u64, work: impl FnOnce() -> T) -> T {
        let lock = || self.memory_in_use.lock().expect("no holder panics");
        let budget = *self.memory_budget.get_or_init(memory_budget);
        let must_wait = |used: &mut u64| *used > 0 && used.saturating_add(bytes) > budget;
        *self.memory_freed.wait_while(lock(), must_wait).expect("no holder panics") += bytes;
        let result = work();
        *lock() -= bytes;
        self.memory_freed.notify_all();
        result
    }
}

/// Half of what is free, since other links may have seen the same room.
fn memory_budget() -> u64 {
    [limits::free_memory(), limits::free_address_space()].into_iter().flatten().min().unwrap_or(u64::MAX) / 2
}

fn check_room_for_stack() -> Result<()> {
    if limits::free_address_space().is_some_and(|free| free < STACK_SIZE as u64 + STACK_MARGIN) {
        crash::ran_out_of_memory();
        return Err(Error::usage("out of memory: `ulimit -v` or `ulimit -d` leaves no room for LLVM's stack"));
    }
    Ok(())
}

/// The threads of one parallel step.
struct Crew<'a> {
    helpers: usize,
    /// Returns `false` once no task is left.
    wait_for_task: &'a (dyn Fn() -> bool + Sync),
    work_once: &'a (dyn Fn() + Sync),
}

impl Crew<'_> {
    /// The caller's thread works on the token that make gave the link. Each helper needs one more.
    fn lead(&self) {
        std::thread::scope(|scope| {
            let first_helper = self.start_helper(scope, 1);
            while (self.wait_for_task)() {
                (self.work_once)();
            }
            join(first_helper);
        });
    }

    /// `None` if there is to be no such helper, or the system refuses the thread. The others then do its share.
    fn start_helper<'s>(&'s self, scope: &'s Scope<'s, '_>, number: usize) -> Option<ScopedJoinHandle<'s, ()>> {
        if number > self.helpers {
            return None;
        }
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || self.help(scope, number)).ok()
    }

    /// A helper starts the next one when it first gets work, so a short step starts few threads.
    fn help<'s>(&'s self, scope: &'s Scope<'s, '_>, number: usize) {
        THREAD_NUMBER.set(number as u32);
        let mut next_helper = None;
        while (self.wait_for_task)() {
            let Some(_token) = Token::try_take() else {
                std::thread::sleep(TOKEN_POLL);
                continue;
            };
            if next_helper.is_none() {
                next_helper = self.start_helper(scope, number + 1);
            }
            (self.work_once)();
        }
        join(next_helper);
    }
}

/// The end of a scope waits only for a thread's work. This also waits until its stack and its task are free.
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
    fn a_task_that_waits_frees_its_thread_and_one_that_steps_back_goes_last() {
        let order = Mutex::new(Vec::new());
        let note = |what| order.lock().unwrap().push(what);
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let (sender, receiver) = (&Mutex::new(Some(sender)), &Mutex::new(Some(receiver)));
        let ran = Workers::new(Some(1)).run(vec!["steps back", "waits", "wakes", "plain"], |task| async move {
            let taken = (task == "waits").then(|| receiver.lock().unwrap().take().unwrap());
            match task {
                "steps back" => assert_eq!(crate::session::until_idle(&mut std::future::pending::<()>()).await, None),
                "waits" => taken.unwrap().await.unwrap(),
                "wakes" => sender.lock().unwrap().take().unwrap().send(()).unwrap(),
                _ => {}
            }
            note(task);
            Ok(Ended::default())
        });
        assert!(ran.is_ok());
        assert_eq!(order.into_inner().unwrap(), ["wakes", "waits", "plain", "steps back"]);
    }

    #[test]
    fn work_in_flight_stays_within_the_memory_budget() {
        let workers = Workers { memory_budget: 10.into(), ..Workers::new(Some(4)) };
        let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let sizes = [4, 4, 4, 4, 25, 4, 4];
        let done = workers.map(&sizes, |&size| {
            workers.with_memory(size, || {
                most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
                std::thread::sleep(Duration::from_millis(5));
                running.fetch_sub(1, SeqCst);
                Ok(size)
            })
        });
        assert_eq!(done.unwrap(), sizes);
        assert!(most.into_inner() <= 2);
    }
}
