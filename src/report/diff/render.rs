//! Formats the difference between two reports as text or Markdown. The HTML page uses the same phrases.
//!
//! A *verdict* says what became of a kernel, such as worse or added. A *finding* is a likely cause of a slow kernel.

use super::{CalleeChange, Delta, Diff, KernelChange, Metric, Verdict};
use crate::names::printable;
use crate::report::text::{finding_body, pluralize};

/// The most callees that are named for one kernel.
const MAX_CALLEES: usize = 5;

impl Verdict {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Worse => "worse",
            Self::Better => "better",
            Self::Changed => "changed",
            Self::Removed => "removed",
            Self::Added => "added",
        }
    }
}

/// Returns the changes in groups of one verdict each. `diff.changes` is already sorted by verdict.
fn groups_by_verdict<'d>(diff: &'d Diff) -> impl Iterator<Item = &'d [KernelChange<'d>]> {
    diff.changes.chunk_by(|a, b| a.verdict == b.verdict)
}

/// Returns a line such as `Kernels: 1 worse, 2 added, 7 the same`.
pub(super) fn headline(diff: &Diff) -> String {
    let mut counts = String::new();
    for group in groups_by_verdict(diff) {
        counts += &format!("{} {}, ", group.len(), group[0].verdict.name());
    }
    format!("Kernels: {counts}{} the same", diff.unchanged_count)
}

/// Returns a line that says what the diff could not compare, if anything.
pub(super) fn describe_unknowns(diff: &Diff) -> Option<String> {
    if diff.unknown_spills_count == 0 {
        return None;
    }
    let kernels = pluralize(diff.unknown_spills_count, "kernel");
    Some(format!("not known: some spills of {kernels}, which a report lacks"))
}

/// Returns the value of a metric followed by `unit`, or `unbounded` if it is infinite.
pub(super) fn format_value(value: f64, unit: &str) -> String {
    if value.is_finite() { format!("{value}{unit}") } else { "unbounded".into() }
}

/// Returns a phrase such as `registers 35 → 24 (-31%)`.
fn describe_delta(&Delta { metric, old, new }: &Delta) -> String {
    let is_percentage = metric == Metric::Occupancy;
    let unit = if is_percentage { "%" } else { "" };
    let mut text = format!("{} {} → {}", metric.name(), format_value(old, unit), format_value(new, unit));

    let percent_change = (new - old) / old * 100.0;
    // There is no relative change if the old value is zero, or if either value is unbounded.
    if percent_change.is_finite() && !is_percentage {
        text += &format!(" ({percent_change:+.0}%)");
    }
    text
}

/// Returns a phrase for each metric of the kernel that has changed, and one for a change of its execution mode.
pub(super) fn describe_metrics(change: &KernelChange) -> Vec<String> {
    let kernel_code = change.deltas.iter().find(|delta| delta.metric == Metric::Code);

    let mut phrases = Vec::new();
    for delta in &change.deltas {
        // For a kernel without callees, the total code size only repeats the kernel's own.
        let is_repeat = delta.metric == Metric::TotalCode
            && kernel_code.is_some_and(|code| code.old == delta.old && code.new == delta.new);
        if delta.metric == Metric::Spills && change.has_unknown_spills() {
            phrases.push(describe_delta(delta) + " without callees");
        } else if !is_repeat {
            phrases.push(describe_delta(delta));
        }
    }
    if let Some(mode) = change.mode {
        phrases.push(format!("mode {} → {}", mode.old.name(), mode.new.name()));
    }
    phrases
}

/// Returns a line for each callee that has changed, and for each remark that is new or gone.
pub(super) fn describe_events(change: &KernelChange) -> Vec<String> {
    let mut lines: Vec<String> = change.callees.iter().take(MAX_CALLEES).map(describe_callee).collect();
    if change.callees.len() > MAX_CALLEES {
        lines.push(format!("and {} more callees", change.callees.len() - MAX_CALLEES));
    }
    for (prefix, remarks) in [("new", &change.remarks.added), ("gone", &change.remarks.removed)] {
        for remark in remarks {
            lines.push(format!("{prefix} remark: {}: {}", remark.location_or_function(), remark.message));
        }
    }
    lines
}

/// Returns the lines for the findings that are new, in full, and the titles of those that are gone.
fn describe_findings(change: &KernelChange) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in &change.findings.added {
        lines.push(format!("new finding: {}", finding.kind.title()));
        lines.extend(finding_body(finding));
    }
    for finding in &change.findings.removed {
        lines.push(format!("gone finding: {}", finding.kind.title()));
    }
    lines
}

fn describe_callee(callee: &CalleeChange) -> String {
    if callee.symbols.old.is_none() {
        format!("new callee: {}", callee.name)
    } else if callee.symbols.new.is_none() {
        format!("gone callee: {}", callee.name)
    } else {
        let deltas: Vec<String> = callee.deltas.iter().map(describe_delta).collect();
        format!("in {}: {}", callee.name, deltas.join(", "))
    }
}

/// Formats `diff` for a terminal, with a paragraph for each verdict.
pub fn text(diff: &Diff) -> String {
    let mut lines = vec![headline(diff)];
    lines.extend(describe_unknowns(diff));
    for group in groups_by_verdict(diff) {
        lines.push(String::new());
        for change in group {
            let location = change.kernel.location.describe_after(", ");
            lines.push(format!("{}: {} ({}{location})", change.verdict.name(), change.kernel.label, change.target));

            let metrics = describe_metrics(change);
            if !metrics.is_empty() {
                lines.push(format!("  {}", metrics.join(", ")));
            }
            for event in [describe_findings(change), describe_events(change)].concat() {
                lines.push(format!("  {event}"));
            }
        }
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

/// Formats `diff` as a Markdown table, with a row for each kernel that has changed.
pub fn markdown(diff: &Diff) -> String {
    let mut text = format!("**{}**\n", headline(diff));
    if let Some(unknowns) = describe_unknowns(diff) {
        text += &format!("\n{unknowns}\n");
    }
    if !diff.changes.is_empty() {
        text += "\n| | Kernel | Target | Figures | Findings, callees and remarks |\n|---|---|---|---|---|\n";
    }

    for change in &diff.changes {
        let mut kernel_lines = vec![change.kernel.label.clone()];
        if let Some(location) = change.kernel.location.describe() {
            kernel_lines.push(location);
        }
        text += &format!(
            "| {} | {} | {} | {} | {} |\n",
            change.verdict.name(),
            markdown_cell(&kernel_lines),
            escape_markdown(&change.target),
            markdown_cell(&describe_metrics(change)),
            markdown_cell(&[describe_findings(change), describe_events(change)].concat())
        );
    }
    text
}

fn markdown_cell(lines: &[String]) -> String {
    lines.iter().map(|line| escape_markdown(line)).collect::<Vec<_>>().join("<br>")
}

/// Escapes `text` for a cell of a Markdown table, so that nothing in it can end the cell or be taken as formatting.
fn escape_markdown(text: &str) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            // An underscore inside a word formats nothing. Leaving it unescaped keeps names easy to search for.
            '_' if is_between_alphanumerics(&chars, index) => escaped.push(c),
            '_' | '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '@' | '#' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn is_between_alphanumerics(chars: &[char], index: usize) -> bool {
    index > 0 && chars[index - 1].is_alphanumeric() && chars.get(index + 1).is_some_and(|c| c.is_alphanumeric())
}
