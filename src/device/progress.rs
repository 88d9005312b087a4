//! The progress bar that a terminal shows while compile jobs run. A job compiles a few kernels or functions.

use crate::session::Session;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A link that ends sooner than this shows no bar.
const DELAY: Duration = Duration::from_secs(1);

pub struct Progress {
    bar: ProgressBar,
    start: Instant,
    /// How many of the finished jobs ran on other machines.
    distributed_jobs: AtomicUsize,
    /// Whether the bar may appear. It stays hidden if `-v` or LLVM may print meanwhile, or if messages are collected
    /// for the caller and not printed.
    may_show: bool,
}

impl Progress {
    pub fn new(session: &Session, jobs: usize) -> Self {
        let style = ProgressStyle::with_template("offlink: {bar:30} {pos}/{len} jobs{msg}, {eta} left")
            .expect("the template is valid");
        let options = &session.options;
        Self {
            bar: ProgressBar::with_draw_target(Some(jobs as u64), ProgressDrawTarget::hidden()).with_style(style),
            start: Instant::now(),
            distributed_jobs: AtomicUsize::new(0),
            may_show: !options.verbose && !options.keeps_messages && !options.has_plugin_or_printing_option(),
        }
    }

    /// Counts a job as finished, and adds the `new_jobs` that it has led to.
    pub fn finish_job(&self, new_jobs: usize, was_distributed: bool) {
        if self.may_show && self.bar.is_hidden() && self.start.elapsed() > DELAY {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }

        self.bar.inc_length(new_jobs as u64);
        if was_distributed {
            let distributed = self.distributed_jobs.fetch_add(1, Relaxed) + 1;
            self.bar.set_message(format!(", {distributed} on other machines"));
        }
        self.bar.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
