//! Formats a report as text: a summary that fits one screen, or the full report.
//!
//! Both show *findings*, the likely causes of slow kernels, and then a table of the kernels' resource usage.

use super::model::{Figure, Finding, Function, Kernel, Report, TargetReport};
use super::{unknowns, weight};
use crate::model::{kernel_label, label};
use crate::names::printable;
use console::truncate_str;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

/// The most characters in a line of the summary.
const SCREEN_WIDTH: usize = 120;
/// The most lines in the summary.
const SCREEN_HEIGHT: usize = 40;
const MAX_SUMMARY_TARGETS: usize = 3;
/// With more findings than this, the heaviest kernels would not be on the screen.
const MAX_SUMMARY_FINDINGS: usize = 5;
/// The most findings of one kind and one target that the summary shows.
const MAX_FINDINGS_PER_KIND: usize = 3;

/// The label of each kernel of a target, by its symbol.
type Labels<'r> = HashMap<&'r str, &'r str>;

/// Returns one screen of text, with the worst findings and the heaviest kernels.
pub fn summary(report: &Report) -> String {
    if report.targets.is_empty() {
        return "no device code\n".into();
    }

    let mut lines: Vec<String> = report.targets.iter().take(MAX_SUMMARY_TARGETS).map(headline).collect();
    if report.targets.len() > MAX_SUMMARY_TARGETS {
        lines.push(format!("and {} more", pluralize(report.targets.len() - MAX_SUMMARY_TARGETS, "target")));
    }
    lines.extend(unknown_lines(&report.targets));

    let findings = worst_findings(report);
    if !findings.is_empty() {
        lines.push(String::new());
    }
    for shown in &findings {
        for mut line in finding_lines(shown.target, shown.finding, &kernel_labels(shown.target)) {
            // The end of a path says more than its start, and a long line is cut at its end.
            if line.chars().count() > SCREEN_WIDTH
                && let Some(path) = &shown.finding.location.file
            {
                line = line.replace(&format!(" at {path}"), &format!(" at {}", without_directory(path)));
            }
            lines.push(line);
        }
    }

    lines.push(String::new());
    let kernels = heaviest_kernels(report);
    let layout = Layout::new(&report.targets);
    lines.push(layout.header());
    // One line is kept for the note on what is not shown.
    let free_rows = SCREEN_HEIGHT - lines.len() - 1;
    for (target, kernel) in kernels.iter().take(free_rows) {
        lines.push(summary_row(layout.figures(target, kernel), kernel));
    }

    let omitted_kernels = kernels.len().saturating_sub(free_rows);
    let omitted_findings = report.targets.iter().map(|target| target.findings.len()).sum::<usize>() - findings.len();
    let mut omitted = Vec::new();
    for (count, noun) in [(omitted_kernels, "kernel"), (omitted_findings, "finding")] {
        if count > 0 {
            omitted.push(pluralize(count, noun));
        }
    }
    if !omitted.is_empty() {
        let omitted = omitted.join(" and ");
        lines.push(format!("not shown: {omitted}. See `offlink report --format text`, or the HTML report"));
    }
    lines.iter().map(|line| format!("{}\n", truncate_str(printable(line).trim_end(), SCREEN_WIDTH, "…"))).collect()
}

/// Appends the label and the place of `kernel` to its `figures`, as far as they fit on the screen. A label loses its
/// middle, since its end tells it from similar ones. A place loses its directory, or is left out.
fn summary_row(figures: String, kernel: &Kernel) -> String {
    let room = SCREEN_WIDTH.saturating_sub(figures.chars().count());
    let mut label: Vec<char> = kernel.label.chars().collect();
    if label.len() > room && room > 0 {
        label.splice(room / 2..=room / 2 + label.len() - room, ['…']);
    }
    let row = figures + &String::from_iter(label);

    let Some(place) = kernel.location.describe() else { return row };
    for place in [&place, without_directory(&place)] {
        if row.chars().count() + "  ".len() + place.chars().count() <= SCREEN_WIDTH {
            return format!("{row}  {place}");
        }
    }
    row
}

fn without_directory(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// Returns every finding and every kernel, with the calls, functions and remarks of each kernel.
pub fn full_report(report: &Report) -> String {
    let mut lines = Vec::new();
    for target in &report.targets {
        let labels = kernel_labels(target);
        lines.push(headline(target));
        lines.extend(unknown_lines(std::slice::from_ref(target)));
        lines.push(String::new());

        for finding in &target.findings {
            lines.extend(finding_lines(target, finding, &labels));
        }
        if !target.findings.is_empty() {
            lines.push(String::new());
        }

        let layout = Layout::new(std::slice::from_ref(target));
        lines.push(layout.header());
        for kernel in &target.kernels {
            lines.push(layout.figures(target, kernel) + &kernel.label + &kernel.location.describe_after("  "));
            for detail in detail_lines(kernel) {
                // The details are indented past the table's first column.
                lines.push(format!("{:9}{detail}", ""));
            }
        }
        lines.push(String::new());
    }
    lines.iter().map(|line| format!("{}\n", printable(line).trim_end())).collect()
}

/// Returns text such as `1 kernel` or `2 kernels`.
pub(super) fn pluralize(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns the line that introduces a target: its numbers of kernels and findings, and its use of registers.
fn headline(target: &TargetReport) -> String {
    let kernels = pluralize(target.kernels.len(), "kernel");
    let findings = pluralize(target.findings.len(), "finding");
    let mut line = format!("{}: {kernels}, {findings}", target.target());
    let minor = target.findings.iter().filter(|finding| finding.minor).count();
    if minor > 0 {
        line += &format!(" ({minor} minor)");
    }

    let registers: Vec<u64> =
        target.kernels.iter().filter_map(|kernel| kernel.resources.registers).map(u64::from).collect();
    if let Some(most) = registers.iter().max() {
        let average = registers.iter().sum::<u64>() as f64 / registers.len() as f64;
        line += &format!(", registers {average:.1} on average and {most} at most");
    }
    line
}

fn kernel_labels(target: &TargetReport) -> Labels<'_> {
    target.kernels.iter().map(|kernel| (kernel.symbol.as_str(), kernel.label.as_str())).collect()
}

/// Returns a line for each kind of information that any of `targets` lacks.
fn unknown_lines(targets: &[TargetReport]) -> Vec<String> {
    let unknowns: BTreeSet<&str> = targets.iter().flat_map(unknowns::describe).collect();
    unknowns.into_iter().map(|unknown| format!("not known: {unknown}")).collect()
}

/// A finding that the summary may show.
struct RankedFinding<'r> {
    target: &'r TargetReport,
    finding: &'r Finding,
    /// Whether an earlier target has a finding of this kind for the same kernel.
    is_repeat: bool,
    /// How many worse findings of the same kind the target has.
    rank: usize,
}

/// Chooses the findings for the summary, worst first. Minor ones are chosen only if there are no others.
///
/// The worst of each kind and target has a place before the second worst of any, so that one kind hides no other. A
/// finding that another target has too gets only a place that is left over.
fn worst_findings(report: &Report) -> Vec<RankedFinding<'_>> {
    let all_are_minor = report.targets.iter().flat_map(|target| &target.findings).all(|finding| finding.minor);

    let mut findings: Vec<RankedFinding> = Vec::new();
    for target in &report.targets {
        let of_earlier_targets = findings.len();
        let mut count_by_kind = HashMap::new();
        for finding in target.findings.iter().filter(|finding| all_are_minor || !finding.minor) {
            let count = count_by_kind.entry(finding.kind).or_insert(0);
            if *count < MAX_FINDINGS_PER_KIND {
                let is_repeat = findings[..of_earlier_targets].iter().any(|earlier| {
                    earlier.finding.kind == finding.kind && earlier.finding.kernels.first() == finding.kernels.first()
                });
                findings.push(RankedFinding { target, finding, is_repeat, rank: *count });
            }
            *count += 1;
        }
    }

    // An earlier release saved no scores, and ranked findings by their kinds.
    findings.sort_by_key(|ranked| (ranked.is_repeat, ranked.rank, Reverse(ranked.finding.score), ranked.finding.kind));
    findings.truncate(MAX_SUMMARY_FINDINGS);
    findings.sort_by_key(|ranked| (Reverse(ranked.finding.score), ranked.finding.kind));
    findings
}

fn finding_lines(target: &TargetReport, finding: &Finding, labels: &Labels) -> [String; 4] {
    let worst_kernel = match finding.kernels.first() {
        Some(symbol) => labels.get(symbol.as_str()).map_or_else(|| kernel_label(symbol), |&label| label.to_owned()),
        None => String::new(),
    };
    let mut title = format!("{} ({}): {worst_kernel}", finding.kind.title(), target.target());
    if finding.kernels.len() > 1 {
        title += &format!(" and {} more", finding.kernels.len() - 1);
    }

    let [cost, origin, advice] = finding_body(finding);
    [title, cost, origin, advice]
}

/// Returns the indented lines that follow the title of `finding`.
pub(super) fn finding_body(finding: &Finding) -> [String; 3] {
    [format!("  cost: {}", finding.cost), format!("  from: {}", finding.origin), format!("  try:  {}", finding.advice)]
}

/// Returns every kernel with its target, the heaviest first.
fn heaviest_kernels(report: &Report) -> Vec<(&TargetReport, &Kernel)> {
    let mut kernels = Vec::new();
    for target in &report.targets {
        for kernel in &target.kernels {
            kernels.push((target, kernel));
        }
    }
    kernels.sort_by_key(|(_, kernel)| Reverse(weight::heaviness(kernel)));
    kernels
}

/// The widths of those columns of a table of kernels that are as narrow as they can be, to leave room for the labels.
struct Layout {
    target: usize,
    occupancy: usize,
    /// The table has no such column if no kernel has an execution mode.
    mode: Option<usize>,
}

impl Layout {
    fn new(targets: &[TargetReport]) -> Self {
        const USUAL_TARGET_WIDTH: usize = 8;
        let target = targets.iter().map(|target| processor(target).len()).fold(USUAL_TARGET_WIDTH, usize::max);
        let mut layout = Self { target, occupancy: "occupancy".len(), mode: None };
        for kernel in targets.iter().flat_map(|target| &target.kernels) {
            layout.occupancy = layout.occupancy.max(describe_occupancy(kernel).unwrap_or_default().len());
            layout.mode = layout.mode.max(kernel.resources.mode.map(|mode| mode.name().len()));
        }
        layout
    }

    fn row(&self, [target, registers, spills, stack, shared, code, occupancy, mode]: [&str; 8]) -> String {
        let mut row =
            format!("{target:<0$} {registers:>4} {spills:>6} {stack:>6} {shared:>6} {code:>7}  ", self.target);
        row += &format!("{occupancy:<0$}  ", self.occupancy);
        if let Some(width) = self.mode {
            row += &format!("{mode:<width$}  ");
        }
        row
    }

    fn header(&self) -> String {
        self.row(["target", "regs", "spills", "stack", "shared", "code", "occupancy", "mode"]) + "kernel"
    }

    /// Returns the row of `kernel`, without its label. Spills and code size include callees.
    fn figures(&self, target: &TargetReport, kernel: &Kernel) -> String {
        // A CPU's kernel has none of a GPU's figures, which is not the same as their being unknown.
        let absent = if target.target().is_gpu() { "?" } else { "-" };
        let show = |figure: Figure| if figure == Figure::AtLeast(0) { absent.to_owned() } else { figure.to_string() };
        let resources = &kernel.resources;
        self.row([
            processor(target),
            &show(resources.registers.into()),
            &show(kernel.spills()),
            &show(kernel.stack()),
            &show(resources.shared_bytes.into()),
            &show(if target.target().is_gpu() {
                kernel.code()
            } else {
                kernel.total_code_bytes.or(resources.code_bytes).into()
            }),
            describe_occupancy(kernel).as_deref().unwrap_or(absent),
            resources.mode.map_or("-", |mode| mode.name()),
        ])
    }
}

fn processor(target: &TargetReport) -> &str {
    // A generic target names no processor, so its `arch` would say nothing.
    if target.target().is_generic() { "cpu" } else { &target.arch }
}

fn describe_occupancy(kernel: &Kernel) -> Option<String> {
    kernel.occupancy.map(|occupancy| format!("{:3.0}% {}", occupancy.percent, occupancy.limited_by.describe()))
}

/// Returns the lines that follow a kernel's row in the full report: its whole name, its *slice* (the group of kernels
/// that it was compiled with), its calls, its functions and its remarks.
fn detail_lines(kernel: &Kernel) -> Vec<String> {
    let mut lines = Vec::new();
    if kernel.name != kernel.label {
        lines.push(format!("name: {}", kernel.name));
    }
    if let Some(slice) = &kernel.slice {
        lines.push(format!("slice {}: {}, {:.2} s", slice.number, pluralize(slice.kernels, "kernel"), slice.seconds));
    }

    let mut call_sites: BTreeMap<Option<&str>, u64> = BTreeMap::new();
    for call in kernel.calls.iter().flatten() {
        *call_sites.entry(call.callee.as_deref()).or_default() += u64::from(call.count);
    }
    for (callee, count) in call_sites {
        let callee = callee.map_or("through a pointer".to_owned(), label);
        lines.push(format!("calls {callee} ({})", pluralize(count as usize, "place")));
    }

    if !kernel.callees().is_empty() {
        for function in &kernel.functions {
            lines.push(function_line(kernel, function));
        }
    }

    for remark in kernel.remarks.iter().flatten() {
        lines.push(format!("{}: {} [{}]", remark.location_or_function(), remark.message, remark.pass));
    }
    lines
}

/// Returns a line with the resource usage of one of the functions of `kernel`.
fn function_line(kernel: &Kernel, function: &Function) -> String {
    let resources = &function.resources;
    let mut items = Vec::new();
    for (name, value) in [
        ("registers", resources.registers),
        ("spills", resources.spill_bytes),
        ("frame", resources.frame_bytes),
        ("code", resources.code_bytes),
    ] {
        items.push(format!("{name} {}", Figure::from(value)));
    }
    if kernel.registers_set_by.as_ref() == Some(&function.symbol) {
        items.push("sets the kernel's registers".to_owned());
    }
    let name = if function.symbol == kernel.symbol { kernel.label.clone() } else { label(&function.symbol) };
    format!("in {name}: {}", items.join(", "))
}
