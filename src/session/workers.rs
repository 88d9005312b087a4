//! The threads of a link, within the limits of make's jobserver and of memory.

use super::schedule::{Follower, Schedule};
use super::trace::ParallelSpan;
use crate::error::Result;
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

/// LLVM recurses deeply on large functions. Untouched stack costs no memory.
const STACK_SIZE: usize = 64 << 20;
const TOKEN_POLL: Duration = Duration::from_millis(10);

static JOBSERVER: OnceLock<Option<jobserver::Client>> = OnceLock::new();

pub struct Workers {
    threads: usize,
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
            pool: OnceLock::new(),
            memory_budget: available_memory().map_or(u64::MAX, |bytes| bytes / 2),
            memory_in_use: Mutex::new(0),
            memory_freed: Condvar::new(),
        }
    }

    /// Starts the items in order, and fails with the error of the first item that has one.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
        let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::default()).collect();
        self.run(items.iter().zip(&results).collect(), |(item, slot)| {
            let result = work(item)?;
            *slot.lock().expect("no holder panics") = Some(result);
            Ok(Vec::new())
        })?;
        Ok(results.into_iter().filter_map(|result| result.into_inner().expect("no holder panics")).collect())
    }

    /// Like [`Self::map`], for tasks that may lead to more.
    pub fn run<T: Send>(&self, tasks: Vec<T>, work: impl Fn(T) -> Result<Vec<Follower<T>>> + Sync) -> Result<()> {
        if tasks.is_empty() {
            return Ok(());
        }
        let (span, schedule) = (ParallelSpan::begin(), Schedule::new(tasks));
        let subscriber = tracing::dispatcher::get_default(Clone::clone);
        let work_once = || schedule.run_next(|task| tracing::dispatcher::with_default(&subscriber, || work(task)));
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
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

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
