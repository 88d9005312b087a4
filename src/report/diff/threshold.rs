//! The thresholds of `offlink diff --fail-on`, which say how much worse a kernel may get before the command fails.

use super::{Diff, KernelChange, Metric, Verdict};
use crate::options::BadValue;
use clap::ValueEnum;
use std::str::FromStr;

const ACCEPTED_FORMS: &str = "findings, removed, any, or one of registers, spills, stack, shared, code, total-code and \
    occupancy with an optional =N or =N%";

/// A kind of change to a kernel that makes the command fail.
#[derive(Clone, Copy)]
pub enum Threshold {
    /// `metric` got worse by more than `allowed`, which is a percentage of the old value if `is_percent` is set, and
    /// otherwise in the metric's own unit.
    Regression { metric: Metric, allowed: f64, is_percent: bool },
    /// The kernel has more findings (likely causes of slowness) of some kind than it had.
    NewFinding,
    /// The kernel is gone.
    RemovedKernel,
    /// The kernel is worse or gone.
    AnyWorse,
}

impl FromStr for Threshold {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match text {
            "findings" => Ok(Self::NewFinding),
            "removed" => Ok(Self::RemovedKernel),
            "any" => Ok(Self::AnyWorse),
            _ => parse_regression(text).ok_or_else(|| BadValue::Expected(ACCEPTED_FORMS.into())),
        }
    }
}

/// Parses `METRIC`, `METRIC=N` or `METRIC=N%`.
fn parse_regression(text: &str) -> Option<Threshold> {
    let (name, amount) = text.split_once('=').unwrap_or((text, "0"));
    let metric = Metric::from_str(name, false).ok()?;
    let allowed: f64 = amount.trim_end_matches('%').parse().ok()?;
    if allowed.is_nan() || allowed < 0.0 {
        return None;
    }
    Some(Threshold::Regression { metric, allowed, is_percent: amount.ends_with('%') })
}

impl Threshold {
    fn is_exceeded_by(self, change: &KernelChange) -> bool {
        match self {
            Self::Regression { metric, allowed, is_percent } => {
                let Some(delta) = change.deltas.iter().find(|delta| delta.metric == metric) else { return false };
                let limit = if is_percent { delta.old * allowed / 100.0 } else { allowed };
                delta.regression() > limit
            }
            Self::NewFinding => !change.findings.added.is_empty(),
            Self::RemovedKernel => change.verdict == Verdict::Removed,
            Self::AnyWorse => matches!(change.verdict, Verdict::Worse | Verdict::Removed),
        }
    }
}

impl Diff<'_> {
    /// Returns the labels of the kernels that exceed any of `thresholds`, worst first.
    pub fn kernels_exceeding(&self, thresholds: &[Threshold]) -> Vec<&str> {
        self.changes
            .iter()
            .filter(|change| thresholds.iter().any(|threshold| threshold.is_exceeded_by(change)))
            .map(|change| change.kernel.label.as_str())
            .collect()
    }

    /// Returns the name of a metric in `thresholds` that could not be compared for any kernel, because one report or
    /// both lack it. The threshold on such a metric could never be exceeded. Returns `None` if there is no such metric,
    /// or if the reports have no kernel in common.
    pub fn incomparable_metric(&self, thresholds: &[Threshold]) -> Option<String> {
        let compared_metrics = self.compared_metrics.as_ref()?;
        for threshold in thresholds {
            if let Threshold::Regression { metric, .. } = threshold
                && !compared_metrics.contains(metric)
            {
                return Some(metric.name());
            }
        }
        None
    }
}
