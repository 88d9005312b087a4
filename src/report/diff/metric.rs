//! The numbers by which two builds of a kernel are compared.

use super::stack;
use crate::report::model::Kernel;
use clap::ValueEnum;

/// A number that a diff compares. The variants go from the most important to the least. `--fail-on` uses these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Metric {
    Spills,
    Occupancy,
    Registers,
    Stack,
    Shared,
    TotalCode,
    #[value(alias = "code-size")]
    Code,
}

impl Metric {
    /// Returns the value of the metric for `kernel`, if it is known. An unbounded stack is infinite.
    pub(super) fn value(self, kernel: &Kernel) -> Option<f64> {
        let resources = &kernel.resources;
        match self {
            Self::Occupancy => kernel.occupancy.map(|occupancy| occupancy.percent),
            Self::Stack if stack::has_unknown_depth(kernel) => Some(f64::INFINITY),
            Self::Stack => resources.stack_bytes.map(f64::from),
            Self::Spills => resources.spill_bytes.map(f64::from),
            Self::TotalCode => kernel.total_code_bytes.map(f64::from),
            Self::Registers => resources.registers.map(f64::from),
            Self::Shared => resources.shared_bytes.map(f64::from),
            Self::Code => resources.code_bytes.map(f64::from),
        }
    }

    /// Returns the values of the metric for two builds of a kernel, if both are known and can be compared. The spills
    /// include those of the callees if both builds have such a total, and the two reports are of the same sort: both of
    /// a link, or both of a finished program.
    pub(super) fn compare(self, old: &Kernel, new: &Kernel) -> Option<Delta> {
        // The report of a finished program sees fewer calls than the report of its link, so the totals differ even for
        // the same code. Only the report of a link has `calls`.
        let totals_are_comparable = old.calls.is_some() == new.calls.is_some();
        if self == Self::TotalCode && !totals_are_comparable {
            return None;
        }
        if self == Self::Spills
            && totals_are_comparable
            && let Some(old_total) = old.total_spill_bytes
            && let Some(new_total) = new.total_spill_bytes
        {
            return Some(Delta { metric: self, old: old_total.into(), new: new_total.into() });
        }
        if self == Self::Stack
            && stack::are_compared_by_frames(old, new)
            && let Some(frames) = stack::frame_bytes(old, new)
        {
            return Some(Delta { metric: self, old: frames.old.into(), new: frames.new.into() });
        }
        Some(Delta { metric: self, old: self.value(old)?, new: self.value(new)? })
    }

    pub(super) fn is_code_size(self) -> bool {
        matches!(self, Self::TotalCode | Self::Code)
    }

    /// Returns the name that diffs and `--fail-on` use, such as `total-code`.
    pub(super) fn name(self) -> String {
        self.to_possible_value().expect("each metric has a name").get_name().to_owned()
    }
}

/// The old and the new value of one metric.
#[derive(Clone, Copy)]
pub struct Delta {
    pub metric: Metric,
    pub old: f64,
    pub new: f64,
}

impl Delta {
    /// Returns by how much the metric got worse, or a negative number if it got better. Occupancy is the only metric
    /// for which more is better.
    pub fn regression(self) -> f64 {
        if self.metric == Metric::Occupancy { self.old - self.new } else { self.new - self.old }
    }

    pub fn is_regression(self) -> bool {
        self.regression() > 0.0
    }
}
