//! Measures the CPU time of one thread together with that of the tools that it runs. Unlike the time on a clock, that
//! does not grow when the thread waits for a core, for memory or for a lock.

use std::cell::Cell;
use std::marker::PhantomData;
use std::time::Duration;

thread_local! {
    /// The CPU time of the tools that this thread has waited for. The kernel sums that only for the whole process.
    static TIME_OF_TOOLS: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Measures the CPU time, user and system, of the thread that starts it and of the tools that the thread waits for.
pub struct CpuStopwatch {
    start: Duration,
    /// Makes the type neither `Send` nor `Sync`, since each thread has its own clock.
    stays_on_thread: PhantomData<*const ()>,
}

impl CpuStopwatch {
    pub fn start() -> Self {
        Self { start: thread_cpu_time(), stays_on_thread: PhantomData }
    }

    pub fn elapsed(&self) -> Duration {
        thread_cpu_time() - self.start
    }
}

/// Counts the CPU `time` of a tool that has ended as this thread's.
pub fn add_tool_time(time: Duration) {
    TIME_OF_TOOLS.set(TIME_OF_TOOLS.get() + time);
}

/// Returns the CPU time that this thread and its tools have taken since the thread began.
pub(super) fn thread_cpu_time() -> Duration {
    let mut own = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local. The call cannot fail, since every Linux has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut own) };
    Duration::new(own.tv_sec as u64, own.tv_nsec as u32) + TIME_OF_TOOLS.get()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_counts_only_for_the_thread_that_ran_it() {
        let day = Duration::from_secs(24 * 3600);
        let stopwatch = CpuStopwatch::start();
        std::thread::spawn(move || add_tool_time(day)).join().unwrap();
        assert!(stopwatch.elapsed() < day);

        add_tool_time(day);
        assert!(stopwatch.elapsed() >= day);
        assert!(CpuStopwatch::start().elapsed() < day);
    }
}
