//! What changed between two reports. Timings and slices do not count.

mod callees;
mod html;
mod pairing;
mod render;
mod threshold;

pub use html::page;
pub use render::{markdown, text};
pub use threshold::Threshold;

use super::model::{Finding, FindingKind, Kernel, Remark, Report, TargetReport};
use crate::model::stable_name;
use clap::ValueEnum;
use std::collections::{BTreeMap, BTreeSet, HashMap};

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
    fn of(self, kernel: &Kernel) -> Option<f64> {
        let figures = &kernel.figures;
        match self {
            Self::Occupancy => kernel.occupancy.map(|occupancy| occupancy.percent),
            Self::Stack if figures.stack_unbounded == Some(true) => Some(f64::INFINITY),
            Self::Stack => figures.stack_bytes.map(f64::from),
            Self::Spills => figures.spill_bytes.map(f64::from),
            Self::TotalCode => kernel.total_code_bytes.map(f64::from),
            Self::Registers => figures.registers.map(f64::from),
            Self::Shared => figures.shared_bytes.map(f64::from),
            Self::Code => figures.code_bytes.map(f64::from),
        }
    }

    /// `None` unless both sides have it. A finished program shows fewer calls than its link, so their sums differ.
    fn between(self, old: &Kernel, new: &Kernel) -> Option<Move> {
        let see_alike = old.calls.is_some() == new.calls.is_some();
        let (old, new) = match (self, old.total_spill_bytes.zip(new.total_spill_bytes)) {
            (Self::TotalCode, _) if !see_alike => return None,
            (Self::Spills, Some((old, new))) if see_alike => (old.into(), new.into()),
            _ => (self.of(old)?, self.of(new)?),
        };
        Some(Move { metric: self, old, new })
    }

    fn name(self) -> String {
        self.to_possible_value().expect("each has a name").get_name().to_owned()
    }
}

#[derive(Clone, Copy)]
struct Move {
    metric: Metric,
    old: f64,
    new: f64,
}

impl Move {
    /// Negative if it got better.
    fn loss(self) -> f64 {
        if self.metric == Metric::Occupancy { self.old - self.new } else { self.new - self.old }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Worse,
    Better,
    /// Only its remarks, its mode or its callees differ.
    Changed,
    Removed,
    Added,
}

/// What became of one kernel.
struct Change<'r> {
    target: String,
    /// The new one, if there is one.
    kernel: &'r Kernel,
    /// The old one and the new one.
    sides: pairing::Pair<'r>,
    verdict: Verdict,
    moves: Vec<Move>,
    callees: Vec<callees::Change>,
    mode: Option<(&'static str, &'static str)>,
    /// What came, and what went.
    findings: [Vec<FindingKind>; 2],
    remarks: [Vec<&'r Remark>; 2],
}

#[derive(Default)]
pub struct Diff<'r> {
    /// Worst first.
    changes: Vec<Change<'r>>,
    unchanged: usize,
    /// The figures that both builds of some kernel have, if any kernel is in both.
    compared: Option<BTreeSet<Metric>>,
}

/// A kernel with its findings.
type Side<'r> = (&'r Kernel, Vec<&'r Finding>);

impl<'r> Diff<'r> {
    pub fn between(old: &'r Report, new: &'r Report) -> Self {
        let mut targets: BTreeMap<String, [Vec<&TargetReport>; 2]> = BTreeMap::new();
        for (side, report) in [old, new].into_iter().enumerate() {
            report
                .targets
                .iter()
                .for_each(|target| targets.entry(target.target().to_string()).or_default()[side].push(target));
        }
        let mut diff = Self::default();
        for (target, sides) in targets {
            let findings = sides.each_ref().map(|targets| findings_by_kernel(targets));
            let [old, new] = sides.map(|targets| targets.iter().flat_map(|target| &target.kernels).collect::<Vec<_>>());
            for pair in pairing::pair(&old, &new) {
                if let [Some(old), Some(new)] = pair {
                    let is_known = |metric: &&Metric| metric.between(old, new).is_some();
                    diff.compared.get_or_insert_default().extend(Metric::value_variants().iter().filter(is_known));
                }
                let side = |at: usize| {
                    pair[at]
                        .map(|kernel| (kernel, findings[at].get(kernel.symbol.as_str()).cloned().unwrap_or_default()))
                };
                match compare(&target, side(0), side(1)) {
                    Some(change) => diff.changes.push(change),
                    None => diff.unchanged += 1,
                }
            }
        }
        let first_loss = |change: &Change| {
            change.moves.iter().find(|moved| moved.loss() > 0.0).map(|moved| (moved.metric, -(moved.loss() as i64)))
        };
        diff.changes.sort_by_key(|change| (change.verdict, first_loss(change)));
        diff
    }
}

fn findings_by_kernel<'r>(targets: &[&'r TargetReport]) -> HashMap<&'r str, Vec<&'r Finding>> {
    let mut findings: HashMap<&str, Vec<_>> = HashMap::new();
    for finding in targets.iter().flat_map(|target| &target.findings) {
        for symbol in &finding.kernels {
            findings.entry(symbol).or_default().push(finding);
        }
    }
    findings
}

/// A report from before calls were followed has no functions. What it did not look for is neither new nor gone.
fn kinds((kernel, findings): &Side, other: &Kernel) -> Vec<FindingKind> {
    let kinds = findings.iter().map(|finding| finding.kind);
    if !kernel.functions.is_empty() && !other.functions.is_empty() {
        return kinds.collect();
    }
    let was_looked_for = |kind: &FindingKind| match kind {
        FindingKind::Spills => kernel.figures.spill_bytes != Some(0),
        FindingKind::StackArray | FindingKind::StackUse | FindingKind::SharedMemory => false,
        _ => true,
    };
    Vec::from_iter(kinds.filter(was_looked_for).collect::<BTreeSet<_>>())
}

/// The kinds of which there are more in `these` than in `those`.
fn surplus(these: &[FindingKind], those: &[FindingKind]) -> Vec<FindingKind> {
    let count = |kinds: &[FindingKind], kind| kinds.iter().filter(|&&other| other == kind).count();
    let kinds: BTreeSet<FindingKind> = these.iter().copied().collect();
    kinds.into_iter().filter(|&kind| count(these, kind) > count(those, kind)).collect()
}

fn compare<'r>(target: &str, old: Option<Side<'r>>, new: Option<Side<'r>>) -> Option<Change<'r>> {
    let (kernel, verdict) =
        new.as_ref().map(|new| (new.0, Verdict::Added)).or(old.as_ref().map(|old| (old.0, Verdict::Removed)))?;
    let mut change = Change {
        target: target.to_owned(),
        kernel,
        sides: [&old, &new].map(|side| side.as_ref().map(|&(kernel, _)| kernel)),
        verdict,
        moves: Vec::new(),
        callees: Vec::new(),
        mode: None,
        findings: Default::default(),
        remarks: Default::default(),
    };
    let Some(new) = new else { return Some(change) };
    let Some(old) = old else {
        change.findings[0].extend(new.1.iter().map(|finding| finding.kind).collect::<BTreeSet<_>>());
        return Some(change);
    };
    let (old_findings, new_findings, old, new) = (kinds(&old, new.0), kinds(&new, old.0), old.0, new.0);
    let moves = Metric::value_variants().iter().filter_map(|metric| metric.between(old, new));
    change.moves = moves.filter(|moved| moved.old != moved.new).collect();
    change.mode = old
        .figures
        .mode
        .zip(new.figures.mode)
        .filter(|(old, new)| old != new)
        .map(|(old, new)| (old.name(), new.name()));
    // A finished program tells less than its link did, and what it leaves out has not gone.
    if old.remarks.is_some() == new.remarks.is_some() {
        change.findings = [surplus(&new_findings, &old_findings), surplus(&old_findings, &new_findings)];
        change.remarks = [remarks_only_in(new, old), remarks_only_in(old, new)];
        change.callees = callees::changes(old, new);
    }
    // The weightiest figure that moved decides.
    change.verdict = match (change.moves.first(), &change.findings) {
        (Some(moved), _) if moved.loss() > 0.0 && moved.metric < Metric::TotalCode => Verdict::Worse,
        (_, [came, _]) if came.iter().any(|&kind| kind != FindingKind::OccupancyStep) => Verdict::Worse,
        (Some(moved), [_, went]) if moved.loss() > 0.0 && went.is_empty() => Verdict::Worse,
        (moved, [_, went]) if moved.is_some() || !went.is_empty() => Verdict::Better,
        _ if change.mode.is_some()
            || !change.callees.is_empty()
            || change.remarks.iter().any(|remarks| !remarks.is_empty()) =>
        {
            Verdict::Changed
        }
        _ => return None,
    };
    Some(change)
}

/// Lines move and costs drift, so a remark goes by what it says of which functions.
fn remarks_only_in<'r>(kernel: &'r Kernel, other: &'r Kernel) -> Vec<&'r Remark> {
    let identity = |remark: &'r Remark| {
        (
            remark.kind,
            &remark.pass,
            &remark.name,
            stable_name(&remark.function),
            remark.argument("Callee").map(stable_name),
        )
    };
    let mut unmatched: HashMap<_, usize> = HashMap::new();
    other.remarks.iter().flatten().for_each(|remark| *unmatched.entry(identity(remark)).or_default() += 1);
    let is_new = |remark: &&'r Remark| {
        unmatched.get_mut(&identity(remark)).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
    };
    kernel.remarks.iter().flatten().filter(is_new).collect()
}
