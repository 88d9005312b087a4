//! Marks the parts of a link as `tracing` spans. `timeline.rs` collects them, and so may the library's user.

use super::schedule::Times;
use std::time::SystemTime;
use tracing::field::Empty;
use tracing::info_span;

pub(super) const STEP: &str = "step";
pub(super) const STAGE: &str = "stage";
pub(super) const COMPILED_SLICE: &str = "slice";
pub(super) const CACHED_SLICE: &str = "cached slice";
pub(super) const COMPILED_PIECE: &str = "piece";
pub(super) const CACHED_PIECE: &str = "cached piece";
/// The step that is another program's work.
pub const HOST_LINK: &str = "host link";
/// The stage of going to canonical names, and back.
pub const RENAMING: &str = "rename";

/// A step of the whole link.
pub fn step<T>(name: &str, work: impl FnOnce() -> T) -> T {
    info_span!("step", category = STEP, label = name).in_scope(work)
}

/// A stage within a slice, or a run of a tool.
pub fn stage<T>(name: &str, work: impl FnOnce() -> T) -> T {
    info_span!("stage", category = STAGE, label = name).in_scope(work)
}

/// Runs `work` with LLVM's own profiler on, for the passes that take at least `granularity_micros`.
/// What that writes goes through `tidy`.
pub fn passes<T>(granularity_micros: u32, work: impl FnOnce() -> T, tidy: impl FnOnce(String) -> String) -> T {
    let span = info_span!("passes", chrome_json = Empty);
    let (result, json) = crate::llvm::trace_passes(granularity_micros, work);
    span.record("chrome_json", tidy(String::from_utf8_lossy(&json).into_owned()));
    result
}

#[derive(Clone, Copy)]
pub enum JobKind {
    Slice,
    Piece,
}

/// The time spent on one job. It counts only once it is known where the result came from.
pub struct JobSpan {
    span: tracing::Span,
    compiled: &'static str,
    cached: &'static str,
}

impl JobSpan {
    pub fn begin(kind: JobKind, label: &str) -> Self {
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
            JobKind::Slice => Self { span: named!("slice"), compiled: COMPILED_SLICE, cached: CACHED_SLICE },
            JobKind::Piece => Self { span: named!("piece"), compiled: COMPILED_PIECE, cached: CACHED_PIECE },
        }
    }

    pub fn end_cached(self) {
        self.span.record("category", self.cached);
    }

    pub fn end_fetched(self) {
        self.span.record("place", "remote cache");
        self.end_cached();
    }

    pub fn end_compiled(self) {
        self.span.record("category", self.compiled);
    }

    /// For a job that `process` on `machine` has compiled. `start` is by that machine's clock.
    pub fn end_distributed(self, machine: &str, process: u32, start: SystemTime, seconds: f64) {
        let seconds_ago = start.elapsed().unwrap_or_default().as_secs_f64().max(seconds);
        self.span.record("place", machine).record("process", u64::from(process));
        self.span.record("seconds_ago", seconds_ago).record("seconds", seconds);
        self.end_compiled();
    }
}

/// The time in which the workers run some tasks.
pub(super) struct ParallelSpan(tracing::Span);

impl ParallelSpan {
    pub fn begin() -> Self {
        Self(info_span!("parallel", work_seconds = Empty, longest_chain_seconds = Empty))
    }

    pub fn end(self, times: Times) {
        self.0.record("work_seconds", times.work.as_secs_f64());
        self.0.record("longest_chain_seconds", times.longest_chain.as_secs_f64());
    }
}
