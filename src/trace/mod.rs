//! Marks the parts of a link as `tracing` spans. A [`Timeline`] collects the spans. A program that uses offlink as a
//! library may collect them with its own subscriber.
//!
//! A *step* is a part of the whole link, such as symbol resolution. A *job* is the compiling of one slice (a group of
//! kernels) or of one piece (a group of functions that is cut from a large slice). A *stage* is a part of a job, or one
//! run of a tool.

mod cpu_time;
mod timeline;

pub use cpu_time::{CpuStopwatch, add_tool_time};
pub use timeline::Timeline;

use std::cell::Cell;
use std::time::{Duration, SystemTime};
use tracing::field::Empty;
use tracing::info_span;

// The categories of spans.
const STEP: &str = "step";
const STAGE: &str = "stage";
const COMPILED_SLICE: &str = "slice";
const CACHED_SLICE: &str = "cached slice";
const COMPILED_SHARD: &str = "shard";
const CACHED_SHARD: &str = "cached shard";
const COMPILED_PIECE: &str = "piece";
const CACHED_PIECE: &str = "cached piece";

/// The step that runs the host linker, which does not count as offlink's own work.
pub const HOST_LINK: &str = "host link";
/// The stage that renames symbols for the sake of the cache, or restores their original names. The new names lack the
/// parts that change between builds, such as a line number or a hash.
pub const RENAMING: &str = "rename";

thread_local! {
    static THREAD_NUMBER: Cell<u32> = const { Cell::new(0) };
}

/// Sets the number under which a trace shows this thread. The thread that started the link keeps zero.
pub fn set_thread_number(number: u32) {
    THREAD_NUMBER.set(number);
}

/// Runs `work` as a step of the whole link.
pub fn step<T>(name: &str, work: impl FnOnce() -> T) -> T {
    info_span!("step", category = STEP, label = name).in_scope(work)
}

/// Runs `work` as a stage of a job, or as a run of a tool.
pub fn stage<T>(name: &str, work: impl FnOnce() -> T) -> T {
    info_span!("stage", category = STAGE, label = name).in_scope(work)
}

/// Adds `count` to the number of kernels that were dropped as unused.
pub fn count_unused_kernels(count: usize) {
    drop(info_span!("count", unused_kernels = count as u64));
}

/// Runs `work` with LLVM's own profiler on, which records each pass that takes at least `granularity_micros`. The
/// profiler's JSON goes through `rewrite` first, so that the caller can restore the original symbol names.
pub fn profile_passes<T>(
    granularity_micros: u32,
    work: impl FnOnce() -> T,
    rewrite: impl FnOnce(String) -> String,
) -> T {
    let span = info_span!("passes", chrome_json = Empty);
    let (result, json) = crate::llvm::trace_passes(granularity_micros, work);
    span.record("chrome_json", rewrite(String::from_utf8_lossy(&json).into_owned()));
    result
}

#[derive(Clone, Copy)]
pub enum JobKind {
    Slice,
    Shard,
    Piece,
}

/// The time spent on one job. The span has no category until one of the `end_` methods says where the result came from,
/// and a [`Timeline`] shows no span without a category.
///
/// A span begins and ends on one thread, and gets all the CPU time of that thread in between. One task may have several
/// spans, one after another.
pub struct JobSpan {
    span: tracing::Span,
    compiled_category: &'static str,
    cached_category: &'static str,
}

impl JobSpan {
    pub fn begin(kind: JobKind, label: &str) -> Self {
        // `tracing` takes only a literal as a span's name.
        macro_rules! named {
            ($name:literal) => {
                info_span!(
                    $name,
                    category = Empty,
                    label,
                    place = Empty,
                    process = Empty,
                    seconds_ago = Empty,
                    seconds = Empty
                )
            };
        }
        match kind {
            JobKind::Slice => {
                Self { span: named!("slice"), compiled_category: COMPILED_SLICE, cached_category: CACHED_SLICE }
            }
            JobKind::Shard => {
                Self { span: named!("shard"), compiled_category: COMPILED_SHARD, cached_category: CACHED_SHARD }
            }
            JobKind::Piece => {
                Self { span: named!("piece"), compiled_category: COMPILED_PIECE, cached_category: CACHED_PIECE }
            }
        }
    }

    /// Ends the span of a job whose result was in the local cache.
    pub fn end_cached(self) {
        self.span.record("category", self.cached_category);
    }

    /// Ends the span of a job whose result was in the remote cache.
    pub fn end_fetched(self) {
        self.span.record("place", "remote cache");
        self.end_cached();
    }

    /// Ends the span of a job that was compiled on this machine.
    pub fn end_compiled(self) {
        self.span.record("category", self.compiled_category);
    }

    /// Ends the span of a job that `process` on `machine` has compiled. The job began at `start` by that machine's
    /// clock, and took `seconds`.
    pub fn end_distributed(self, machine: &str, process: u32, start: SystemTime, seconds: f64) {
        // The two clocks may differ, but a job that has ended must have begun at least `seconds` ago.
        let seconds_ago = start.elapsed().unwrap_or_default().as_secs_f64().max(seconds);
        self.span.record("place", machine).record("process", u64::from(process));
        self.span.record("seconds_ago", seconds_ago).record("seconds", seconds);
        self.end_compiled();
    }
}

#[derive(Clone, Copy, Default)]
pub struct ParallelTimes {
    /// The sum of the CPU times of all tasks.
    pub work: Duration,
    /// The CPU time of the longest chain of tasks that depend on each other. Unlimited threads would take this long.
    pub critical_path: Duration,
}

/// The time of one parallel phase, in which the worker threads run some tasks.
pub struct ParallelSpan(tracing::Span);

impl ParallelSpan {
    pub fn begin() -> Self {
        Self(info_span!("parallel", work_seconds = Empty, longest_chain_seconds = Empty))
    }

    pub fn end(self, times: ParallelTimes) {
        self.0.record("work_seconds", times.work.as_secs_f64());
        self.0.record("longest_chain_seconds", times.critical_path.as_secs_f64());
    }
}
