//! Compares two reports, for `offlink diff`.
//!
//! The kernels of each target are paired. Each pair is compared by its resource usage, its callees, its remarks and its
//! *findings*, the likely causes of slowness. The comparison ignores compile times, and which kernels were compiled
//! together.

mod callees;
mod findings;
mod html;
mod metric;
mod pairing;
mod render;
mod stack;
mod threshold;

pub use html::page;
pub use render::{markdown, text};
pub use threshold::Threshold;

use super::model::{Figure, Finding, FindingKind, Kernel, Remark, Report};
use crate::formats::resources::ExecutionMode;
use crate::model::UnnumberedName;
use crate::remark::RemarkKind;
use callees::CalleeChange;
use clap::ValueEnum;
use metric::{Delta, Metric};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A value from the old report, and its counterpart from the new one.
#[derive(Clone, Copy, Default)]
struct OldAndNew<T> {
    old: T,
    new: T,
}

/// The items that only the new build of a kernel has, and those that only the old one has.
struct AddedAndRemoved<T> {
    added: Vec<T>,
    removed: Vec<T>,
}

impl<T> AddedAndRemoved<T> {
    fn none() -> Self {
        Self { added: Vec::new(), removed: Vec::new() }
    }

    fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }
}

/// What became of a kernel, with the variants in the order in which a diff lists the kernels.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Worse,
    Better,
    /// Only the kernel's remarks, execution mode or callees differ.
    Changed,
    Removed,
    Added,
}

/// The differences between the two builds of one kernel.
struct KernelChange<'r> {
    target: String,
    /// The kernel to name in the diff: the new one, or the old one if it was removed.
    kernel: &'r Kernel,
    builds: pairing::KernelPair<'r>,
    verdict: Verdict,
    /// The metrics whose value has changed, the most important first.
    deltas: Vec<Delta>,
    callees: Vec<CalleeChange>,
    /// OpenMP's execution mode, if it has changed.
    mode: Option<OldAndNew<ExecutionMode>>,
    findings: AddedAndRemoved<&'r Finding>,
    remarks: AddedAndRemoved<&'r Remark>,
}

#[derive(Default)]
pub struct Diff<'r> {
    /// The kernels that differ, worst first.
    changes: Vec<KernelChange<'r>>,
    unchanged_count: usize,
    /// How many of the kernels in both reports may have spills that one of the reports does not know.
    unknown_spills_count: usize,
    /// The metrics that could be compared for at least one kernel. The field is `None` if no kernel is in both reports.
    compared_metrics: Option<BTreeSet<Metric>>,
}

/// What one report says about one target. A program may hold several images for a target, which count as one.
#[derive(Default)]
struct TargetContents<'r> {
    kernels: Vec<&'r Kernel>,
    /// The findings that each kernel has, by the kernel's symbol.
    findings_by_kernel: HashMap<&'r str, Vec<&'r Finding>>,
}

impl<'r> TargetContents<'r> {
    fn findings(&self, kernel: &Kernel) -> &[&'r Finding] {
        self.findings_by_kernel.get(kernel.symbol.as_str()).map(Vec::as_slice).unwrap_or_default()
    }
}

/// Returns the kernels and findings of `report`, by the name of their target.
fn contents_by_target(report: &Report) -> BTreeMap<String, TargetContents<'_>> {
    let mut by_target: BTreeMap<String, TargetContents> = BTreeMap::new();
    for target in &report.targets {
        let contents = by_target.entry(target.target().to_string()).or_default();
        contents.kernels.extend(&target.kernels);
        for finding in &target.findings {
            for symbol in &finding.kernels {
                contents.findings_by_kernel.entry(symbol).or_default().push(finding);
            }
        }
    }
    by_target
}

impl<'r> Diff<'r> {
    /// Compares every kernel of the report `old` with its counterpart in `new`.
    pub fn between(old: &'r Report, new: &'r Report) -> Self {
        let mut old_targets = contents_by_target(old);
        let mut new_targets = contents_by_target(new);
        let names: BTreeSet<String> = old_targets.keys().chain(new_targets.keys()).cloned().collect();

        let mut diff = Self::default();
        for name in names {
            let old = old_targets.remove(&name).unwrap_or_default();
            let new = new_targets.remove(&name).unwrap_or_default();
            diff.compare_target(&name, &OldAndNew { old, new });
        }

        // Within a verdict, kernels are sorted by the most important metric that got worse, and then by how much it got
        // worse. The amount is negated so that the largest comes first.
        diff.changes.sort_by_key(|change| {
            let regression = change.deltas.iter().find(|delta| delta.is_regression());
            (change.verdict, regression.map(|delta| (delta.metric, -(delta.regression() as i64))))
        });
        diff
    }

    /// Adds the changes to the kernels of one target.
    fn compare_target(&mut self, target: &str, contents: &OldAndNew<TargetContents<'r>>) {
        for builds in pairing::pair_kernels(&contents.old.kernels, &contents.new.kernels) {
            match (builds.old, builds.new) {
                (Some(old), Some(new)) => self.compare_kernel(target, old, new, contents),
                (Some(old), None) => self.changes.push(KernelChange::new(target, old, builds, Verdict::Removed)),
                (None, Some(new)) => {
                    let mut change = KernelChange::new(target, new, builds, Verdict::Added);
                    change.findings.added = contents.new.findings(new).to_vec();
                    self.changes.push(change);
                }
                (None, None) => unreachable!("a pair has at least one kernel"),
            }
        }
    }

    /// Adds the change to a kernel that both reports have, or counts the kernel as unchanged.
    fn compare_kernel(
        &mut self,
        target: &str,
        old: &'r Kernel,
        new: &'r Kernel,
        contents: &OldAndNew<TargetContents<'r>>,
    ) {
        let mut change = KernelChange::new(target, new, OldAndNew { old: Some(old), new: Some(new) }, Verdict::Changed);

        let compared_metrics = self.compared_metrics.get_or_insert_default();
        for delta in Metric::value_variants().iter().filter_map(|metric| metric.compare(old, new)) {
            compared_metrics.insert(delta.metric);
            if delta.old != delta.new {
                change.deltas.push(delta);
            }
        }

        if old.resources.registers.is_some() && change.has_unknown_spills() {
            self.unknown_spills_count += 1;
        }

        if let Some(old_mode) = old.resources.mode
            && let Some(new_mode) = new.resources.mode
            && old_mode != new_mode
        {
            change.mode = Some(OldAndNew { old: old_mode, new: new_mode });
        }

        // Only the report of a link has `remarks`. The report of a finished program also lacks some findings and
        // callees. Comparing the two sorts of report would show all of those as new or gone, so they are not compared.
        if old.remarks.is_some() == new.remarks.is_some() {
            let old_build = findings::Build { kernel: old, findings: contents.old.findings(old) };
            let new_build = findings::Build { kernel: new, findings: contents.new.findings(new) };
            change.findings = AddedAndRemoved {
                added: findings::only_in(new_build, old_build),
                removed: findings::only_in(old_build, new_build),
            };
            change.remarks = AddedAndRemoved { added: remarks_only_in(new, old), removed: remarks_only_in(old, new) };
            change.callees = callees::compare_callees(old, new);
        }

        match change.decide_verdict() {
            Some(verdict) => self.changes.push(KernelChange { verdict, ..change }),
            None => self.unchanged_count += 1,
        }
    }
}

impl<'r> KernelChange<'r> {
    /// Creates a change that lists no differences yet.
    fn new(target: &str, kernel: &'r Kernel, builds: pairing::KernelPair<'r>, verdict: Verdict) -> Self {
        Self {
            target: target.to_owned(),
            kernel,
            builds,
            verdict,
            deltas: Vec::new(),
            callees: Vec::new(),
            mode: None,
            findings: AddedAndRemoved::none(),
            remarks: AddedAndRemoved::none(),
        }
    }

    fn has_unknown_spills(&self) -> bool {
        [self.builds.old, self.builds.new].iter().flatten().any(|kernel| matches!(kernel.spills(), Figure::AtLeast(_)))
    }

    /// Returns the verdict on a kernel that both reports have, or `None` if it counts as unchanged.
    ///
    /// The most important metric that changed decides, with two exceptions. First, a new finding always makes the
    /// kernel worse, unless the finding is about occupancy, which is a metric itself. Second, if only the code size
    /// changed and a finding went away, the kernel is better even if its code grew.
    fn decide_verdict(&self) -> Option<Verdict> {
        let is_about_occupancy =
            |finding: &Finding| matches!(finding.kind, FindingKind::OccupancyStep | FindingKind::LowOccupancy);
        if self.findings.added.iter().any(|finding| !is_about_occupancy(finding)) {
            return Some(Verdict::Worse);
        }

        let has_lost_finding = !self.findings.removed.is_empty();
        if let Some(delta) = self.deltas.first() {
            let is_outweighed = delta.metric.is_code_size() && has_lost_finding;
            return Some(if delta.is_regression() && !is_outweighed { Verdict::Worse } else { Verdict::Better });
        }
        if has_lost_finding {
            return Some(Verdict::Better);
        }

        if self.mode.is_some() || !self.callees.is_empty() || !self.remarks.is_empty() {
            return Some(Verdict::Changed);
        }
        None
    }
}

/// Returns text that identifies the function `symbol` in both builds.
fn name_in_any_build(symbol: &str) -> String {
    UnnumberedName::parse(symbol).text
}

/// What identifies a remark across builds. The source line and the message are left out, since lines move and the
/// inlining costs in a message vary.
#[derive(PartialEq, Eq, Hash)]
struct RemarkKey<'r> {
    kind: RemarkKind,
    pass: &'r str,
    name: &'r str,
    function: String,
    callee: Option<String>,
}

impl<'r> RemarkKey<'r> {
    fn new(remark: &'r Remark) -> Self {
        Self {
            kind: remark.kind,
            pass: &remark.pass,
            name: &remark.name,
            function: name_in_any_build(&remark.function),
            callee: remark.argument("Callee").map(name_in_any_build),
        }
    }
}

/// Returns the remarks of `kernel` that have no counterpart in `other`. Each remark of `other` is the counterpart of at
/// most one remark of `kernel`.
fn remarks_only_in<'r>(kernel: &'r Kernel, other: &'r Kernel) -> Vec<&'r Remark> {
    let mut unmatched_counts: HashMap<RemarkKey, usize> = HashMap::new();
    for remark in other.remarks.iter().flatten() {
        *unmatched_counts.entry(RemarkKey::new(remark)).or_default() += 1;
    }

    let mut remarks = Vec::new();
    for remark in kernel.remarks.iter().flatten() {
        match unmatched_counts.get_mut(&RemarkKey::new(remark)) {
            Some(count) if *count > 0 => *count -= 1,
            _ => remarks.push(remark),
        }
    }
    remarks
}
