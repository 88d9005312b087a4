//! The bar that a terminal shows while jobs run.

use crate::session::Session;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A link that ends sooner shows none.
const DELAY: Duration = Duration::from_secs(1);

pub struct Progress {
    bar: ProgressBar,
    start: Instant,
    distributed: AtomicUsize,
    /// Nothing else is printing.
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
            distributed: AtomicUsize::new(0),
            may_show: !options.verbose && !options.keeps_messages && !options.is_experiment(),
        }
    }

    /// For a job that has ended, and has led to `more`.
    pub fn advance(&self, more: usize, was_distributed: bool) {
        if self.may_show && self.bar.is_hidden() && self.start.elapsed() > DELAY {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc_length(more as u64);
        if was_distributed {
            self.bar.set_message(format!(", {} on other machines", self.distributed.fetch_add(1, Relaxed) + 1));
        }
        self.bar.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
