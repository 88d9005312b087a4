//! Marks the parts of a link as `tracing` spans. `timeline.rs` collects them, and so may the library's user.

use tracing::field::Empty;
use tracing::info_span;

pub(super) const STEP: &str = "step";
pub(super) const STAGE: &str = "stage";
pub(super) const COMPILED_SLICE: &str = "slice";
pub(super) const CACHED_SLICE: &str = "cached slice";

/// A step of the whole link.
pub fn step<T>(name: &str, work: impl FnOnce() -> T) -> T {
    info_span!("step", category = STEP, label = name).in_scope(work)
}

/// A stage within a slice, or a run of a tool.
pub fn stage<T>(name: &str, work: impl FnOnce() -> T) -> T {
    info_span!("stage", category = STAGE, label = name).in_scope(work)
}

/// Runs `work` with LLVM's own profiler on, for the passes that take at least `granularity_micros`.
pub fn passes<T>(granularity_micros: u32, work: impl FnOnce() -> T) -> T {
    let span = info_span!("passes", chrome_json = Empty);
    let (result, json) = crate::llvm::trace_passes(granularity_micros, work);
    span.record("chrome_json", &*String::from_utf8_lossy(&json));
    result
}

/// The time spent on one slice. It counts only once it is known where the slice came from.
pub struct SliceSpan(tracing::Span);

impl SliceSpan {
    pub fn begin(label: &str) -> Self {
        Self(info_span!("slice", category = Empty, label))
    }

    pub fn end_cached(self) {
        self.0.record("category", CACHED_SLICE);
    }

    pub fn end_compiled(self) {
        self.0.record("category", COMPILED_SLICE);
    }
}
