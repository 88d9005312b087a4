//! Decides which findings of a kernel are new, and which are gone.

use super::{name_in_any_build, stack};
use crate::report::model::{Finding, FindingKind, Kernel};

/// One build of a kernel, with its findings.
#[derive(Clone, Copy)]
pub struct Build<'a, 'r> {
    pub kernel: &'r Kernel,
    pub findings: &'a [&'r Finding],
}

/// Returns the findings that `build` has and `other` does not.
pub fn only_in<'r>(build: Build<'_, 'r>, other: Build<'_, 'r>) -> Vec<&'r Finding> {
    let own = comparable_findings(build.findings, build.kernel, other.kernel);
    let baseline = comparable_findings(other.findings, other.kernel, build.kernel);
    let mut findings = surplus_findings(&own, &baseline);
    findings.retain(|finding| figures_agree(finding.kind, build.kernel, other.kernel));
    findings
}

/// Returns whether `kernel` is worse than `other` in the figure that a finding of `kind` is about. Some kinds are
/// reported only if no other kind applies, so such a finding may appear when a kernel gets better.
fn figures_agree(kind: FindingKind, kernel: &Kernel, other: &Kernel) -> bool {
    let percent = |kernel: &Kernel| kernel.occupancy.map(|occupancy| occupancy.percent);
    match kind {
        // The usual cure for spills is more registers, which costs occupancy.
        FindingKind::LowOccupancy | FindingKind::OccupancyStep => {
            percent(kernel) < percent(other) && kernel.spills().known_part() >= other.spills().known_part()
        }
        FindingKind::StackUse => stack::has_grown(other, kernel),
        FindingKind::UnboundedStack => !stack::may_have_unknown_depth(other),
        _ => true,
    }
}

/// Returns those `findings` of `kernel` that can be compared with the findings of its `other` build, sorted by kind. A
/// kind that either report could not have had is left out of both, so that it shows as neither new nor gone.
fn comparable_findings<'r>(findings: &[&'r Finding], kernel: &Kernel, other: &Kernel) -> Vec<&'r Finding> {
    let mut findings = findings.to_vec();
    findings.sort_by_key(|finding| finding.kind);
    findings.retain(|finding| could_have(kernel, finding.kind) && could_have(other, finding.kind));
    if !kernel.functions.is_empty() && !other.functions.is_empty() {
        return findings;
    }

    // The release that saved no `functions` did not follow calls, and had at most one finding of a kind for a kernel.
    findings.dedup_by_key(|finding| finding.kind);
    findings.retain(|finding| match finding.kind {
        // If the kernel itself spills nothing, the finding is about a callee.
        FindingKind::Spills => kernel.resources.spill_bytes != Some(0),
        FindingKind::StackArray | FindingKind::StackUse | FindingKind::SharedMemory => false,
        _ => true,
    });
    findings
}

/// Returns whether the report of `kernel` has looked for findings of `kind`, and knew enough to find them all.
fn could_have(kernel: &Kernel, kind: FindingKind) -> bool {
    // The releases that saved no weights did not look for low occupancy, nor in a link for unexplained stack.
    let has_weight = kernel.weight.is_some();
    match kind {
        FindingKind::LowOccupancy => kernel.occupancy.is_some() && has_weight,
        FindingKind::OccupancyStep | FindingKind::SharedMemory => kernel.occupancy.is_some(),
        FindingKind::StackUse => has_weight || kernel.slice.is_none(),
        _ => true,
    }
}

/// Returns as many `findings` of each kind as `baseline` has fewer of that kind. Lines move and numbers change, so only
/// the count says whether a finding is new. Those about a function that no finding of `baseline` is about are chosen
/// first. `findings` must be sorted by kind.
fn surplus_findings<'r>(findings: &[&'r Finding], baseline: &[&Finding]) -> Vec<&'r Finding> {
    let callee = |finding: &Finding| finding.chain.last().map(|symbol| name_in_any_build(symbol));

    let mut surplus = Vec::new();
    for of_kind in findings.chunk_by(|a, b| a.kind == b.kind) {
        let earlier: Vec<&Finding> = baseline.iter().copied().filter(|other| other.kind == of_kind[0].kind).collect();
        let mut candidates = of_kind.to_vec();
        candidates.sort_by_key(|finding| {
            let has_same_origin = earlier.iter().any(|other| other.origin == finding.origin);
            (has_same_origin, earlier.iter().any(|other| callee(other) == callee(finding)))
        });
        candidates.truncate(of_kind.len().saturating_sub(earlier.len()));
        surplus.extend(candidates);
    }
    surplus
}
