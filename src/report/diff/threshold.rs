//! `--fail-on`: how much worse a kernel may get.

use super::{Change, Diff, Metric, Verdict};
use crate::options::BadValue;
use clap::ValueEnum;
use std::str::FromStr;

const FORMS: &str = "findings, removed, any, or one of registers, spills, stack, shared, code, total-code and \
    occupancy with an optional =N or =N%";

#[derive(Clone, Copy)]
pub enum Threshold {
    /// A loss of more than `allowed`: units of the figure, or percent of its old value.
    Figure {
        metric: Metric,
        allowed: f64,
        is_percent: bool,
    },
    NewFinding,
    RemovedKernel,
    AnyWorse,
}

impl FromStr for Threshold {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let (name, amount) = text.split_once('=').unwrap_or((text, "0"));
        let allowed = amount.trim_end_matches('%').parse::<f64>().ok().filter(|&allowed| allowed >= 0.0);
        match (text, Metric::from_str(name, false), allowed) {
            ("findings", ..) => Ok(Self::NewFinding),
            ("removed", ..) => Ok(Self::RemovedKernel),
            ("any", ..) => Ok(Self::AnyWorse),
            (_, Ok(metric), Some(allowed)) => Ok(Self::Figure { metric, allowed, is_percent: amount.ends_with('%') }),
            _ => Err(BadValue::Expected(FORMS.into())),
        }
    }
}

impl Threshold {
    fn is_passed_by(self, change: &Change) -> bool {
        match self {
            Self::Figure { metric, allowed, is_percent } => change.moves.iter().any(|moved| {
                moved.metric == metric && moved.loss() > if is_percent { moved.old * allowed / 100.0 } else { allowed }
            }),
            Self::NewFinding => !change.findings[0].is_empty(),
            Self::RemovedKernel => change.verdict == Verdict::Removed,
            Self::AnyWorse => matches!(change.verdict, Verdict::Worse | Verdict::Removed),
        }
    }
}

impl Diff<'_> {
    /// The names of the kernels that are past any of `thresholds`.
    pub fn past(&self, thresholds: &[Threshold]) -> Vec<&str> {
        let fails = |change: &&Change| thresholds.iter().any(|threshold| threshold.is_passed_by(change));
        self.changes.iter().filter(fails).map(|change| change.kernel.name.as_str()).collect()
    }

    /// A figure in `thresholds` that one side lacks altogether, so that the check could never fail.
    pub fn cannot_judge(&self, thresholds: &[Threshold]) -> Option<String> {
        thresholds.iter().find_map(|threshold| match threshold {
            Threshold::Figure { metric, .. } if self.compared.as_ref().is_some_and(|known| !known.contains(metric)) => {
                Some(metric.name())
            }
            _ => None,
        })
    }
}
