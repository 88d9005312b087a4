//! The threads of a link, within the limits of make's jobserver and of memory.

use super::schedule::{Ended, Schedule};
use super::trace::ParallelSpan;
use crate::error::Result;
use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::task::{Context, Waker};
use std::time::Duration;

/// LLVM recurses deeply on large functions. Untouched stack costs no memory.
const STACK_SIZE: usize = 64 << 20;
const TOKEN_POLL: Duration = Duration::from_millis(10);

static JOBSERVER: OnceLock<Option<jobserver::Client>> = OnceLock::new();

pub struct Workers {
    threads: usize,
    busy_threads: Arc<AtomicUsize>,
    pool: OnceLock<Option<rayon::ThreadPool>>,
    memory_budget: u64,
    memory_in_use: Mutex<u64>,
    memory_freed: Condvar,
}

impl Workers {
    /// Joins the jobserver that the environment names, if any.
    ///
    /// # Safety
    /// No file has been opened yet, so that the descriptors named there are make's or closed.
    pub unsafe fn join_jobserver() {
        // SAFETY: the caller's promise.
        JOBSERVER.get_or_init(|| unsafe { jobserver::Client::from_env_ext(true) }.client.ok());
    }

    pub fn new(jobs: Option<usize>) -> Self {
        Self {
            threads: jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)),
            busy_threads: Arc::default(),
            pool: OnceLock::new(),
            memory_budget: available_memory().map_or(u64::MAX, |bytes| bytes / 2),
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
        // The lead works on the token that make gave the link. Each helper needs one more.
        let help = || {
            while schedule.wait_for_task() {
                match JOBSERVER.get().and_then(Option::as_ref).map(jobserver::Client::try_acquire) {
                    Some(Ok(None)) => std::thread::sleep(TOKEN_POLL),
                    Some(Err(_)) => return,
                    _token => work_once(),
                }
            }
        };
        let lead = || {
            while schedule.wait_for_task() {
                work_once();
            }
        };
        // Even a single task runs in the pool, for the sake of its stack.
        match self.pool() {
            None => lead(),
            Some(pool) => pool.scope(|scope| {
                (1..self.threads).for_each(|_| scope.spawn(|_| help()));
                lead();
            }),
        }
        let (outcome, times) = schedule.finish();
        span.end(times);
        outcome
    }

    fn pool(&self) -> Option<&rayon::ThreadPool> {
        let build = || rayon::ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_SIZE).build().ok();
        self.pool.get_or_init(build).as_ref()
    }

    /// Runs `work` once `bytes` more fit the budget, or nothing else is running.
    pub fn with_memory<T>(&self, bytes: u64, work: impl FnOnce() -> T) -> T {
        let lock = || self.memory_in_use.lock().expect("no holder panics");
        let must_wait = |used: &mut u64| *used > 0 && used.saturating_add(bytes) > self.memory_budget;
        *self.memory_freed.wait_while(lock(), must_wait).expect("no holder panics") += bytes;
        let result = work();
        *lock() -= bytes;
        self.memory_freed.notify_all();
        result
    }
}

/// The least of what the machine has free and what our control group allows.
fn available_memory() -> Option<u64> {
    let number = |text: &str| text.split_whitespace().next()?.parse::<u64>().ok();
    let free = number(std::fs::read_to_string("/proc/meminfo").ok()?.split_once("MemAvailable:")?.1)? * 1024;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| number(&text));
    Some(free.min(limit.unwrap_or(free)))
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
        let workers = Workers { memory_budget: 10, ..Workers::new(Some(4)) };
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
