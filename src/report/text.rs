//! Formats a report as text: a summary that fits one screen, or the full report.
//!
//! Both show *findings*, the likely causes of slow kernels, and then a table of the kernels' resource usage.

use super::model::{Finding, Function, Kernel, Report, TargetReport};
use super::{labels, unknowns};
use crate::model::readable;
use crate::names::printable;
use console::truncate_str;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The most characters in a line of the summary.
const SCREEN_WIDTH: usize = 120;
/// The most lines in the summary.
const SCREEN_HEIGHT: usize = 40;
const MAX_SUMMARY_TARGETS: usize = 3;
const MAX_SUMMARY_FINDINGS: usize = 7;
/// The most findings of one kind and one target that the summary shows.
const MAX_FINDINGS_PER_KIND: usize = 3;
const LINES_PER_FINDING: usize = 4;
/// The most characters of a kernel's name that the title of a finding shows.
const MAX_NAME_WIDTH: usize = 50;

/// The shortened name of each kernel, by its symbol.
type Labels<'r> = HashMap<&'r str, String>;

/// Returns one screen of text, with the worst findings and the kernels that use the most resources.
pub fn summary(report: &Report) -> String {
    if report.targets.is_empty() {
        return "no device code\n".into();
    }
    let labels = kernel_labels(report);

    let mut lines: Vec<String> = report.targets.iter().take(MAX_SUMMARY_TARGETS).map(headline).collect();
    if report.targets.len() > MAX_SUMMARY_TARGETS {
        lines.push(format!("and {} more", pluralize(report.targets.len() - MAX_SUMMARY_TARGETS, "target")));
    }

    // The lines about what is not known replace as many findings as are needed to make room for those lines.
    let unknowns = unknown_lines(&report.targets);
    let mut findings = worst_findings(report);
    findings.truncate(MAX_SUMMARY_FINDINGS - unknowns.len().div_ceil(LINES_PER_FINDING));
    lines.extend(unknowns);
    if !findings.is_empty() {
        lines.push(String::new());
    }
    for shown in &findings {
        lines.extend(finding_lines(shown.target, shown.finding, &labels));
    }

    lines.push(String::new());
    lines.push(table_header());
    let kernels = kernels_by_resource_usage(report);
    // One line is kept for the note on what is not shown.
    let free_rows = SCREEN_HEIGHT - lines.len() - 1;
    for (target, kernel) in kernels.iter().take(free_rows) {
        lines.push(kernel_row(target, kernel, &labels[kernel.symbol.as_str()]));
    }

    let omitted_kernels = kernels.len().saturating_sub(free_rows);
    let omitted_findings = report.targets.iter().map(|target| target.findings.len()).sum::<usize>() - findings.len();
    if omitted_kernels > 0 || omitted_findings > 0 {
        lines.push(format!(
            "{} and {} are not shown: see `offlink report --format text`, or the HTML report",
            pluralize(omitted_kernels, "kernel"),
            pluralize(omitted_findings, "finding")
        ));
    }
    lines.iter().map(|line| format!("{}\n", truncate_str(printable(line).trim_end(), SCREEN_WIDTH, "…"))).collect()
}

/// Returns every finding and every kernel, with the calls, functions and remarks of each kernel.
pub fn full_report(report: &Report) -> String {
    let labels = kernel_labels(report);
    let mut lines = Vec::new();
    for target in &report.targets {
        lines.push(headline(target));
        lines.extend(unknown_lines(std::slice::from_ref(target)));
        lines.push(String::new());

        for finding in &target.findings {
            lines.extend(finding_lines(target, finding, &labels));
        }
        if !target.findings.is_empty() {
            lines.push(String::new());
        }

        lines.push(table_header());
        for kernel in &target.kernels {
            lines.push(kernel_row(target, kernel, &kernel.name));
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
fn pluralize(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns the line that introduces a target: its numbers of kernels and findings, and its use of registers.
fn headline(target: &TargetReport) -> String {
    let kernels = pluralize(target.kernels.len(), "kernel");
    let findings = pluralize(target.findings.len(), "finding");
    let mut line = format!("{}: {kernels}, {findings}", target.target());

    let registers: Vec<u64> =
        target.kernels.iter().filter_map(|kernel| kernel.resources.registers).map(u64::from).collect();
    if let Some(most) = registers.iter().max() {
        let average = registers.iter().sum::<u64>() as f64 / registers.len() as f64;
        line += &format!(", registers {average:.1} on average and {most} at most");
    }
    line
}

fn kernel_labels(report: &Report) -> Labels<'_> {
    let names: Vec<&str> = report.kernels().map(|kernel| kernel.name.as_str()).collect();
    report.kernels().map(|kernel| kernel.symbol.as_str()).zip(labels::make_labels(&names)).collect()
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
    /// How many worse findings of the same kind the target has.
    rank: usize,
}

/// Chooses the findings for the summary: the worst of each kind and target, then the second worst of each, and so on
/// while there is room. Returns them sorted by kind.
fn worst_findings(report: &Report) -> Vec<RankedFinding<'_>> {
    let mut findings = Vec::new();
    for target in &report.targets {
        let mut count_by_kind = HashMap::new();
        for finding in &target.findings {
            let count = count_by_kind.entry(finding.kind).or_insert(0);
            if *count < MAX_FINDINGS_PER_KIND {
                findings.push(RankedFinding { target, finding, rank: *count });
            }
            *count += 1;
        }
    }

    // The sort is stable, so findings of one rank stay in the order of their targets.
    findings.sort_by_key(|ranked| ranked.rank);
    findings.truncate(MAX_SUMMARY_FINDINGS);
    findings.sort_by_key(|ranked| ranked.finding.kind);
    findings
}

fn finding_lines(target: &TargetReport, finding: &Finding, labels: &Labels) -> [String; LINES_PER_FINDING] {
    let worst_kernel = match finding.kernels.first() {
        Some(symbol) => labels.get(symbol.as_str()).cloned().unwrap_or_else(|| readable(symbol)),
        None => String::new(),
    };
    let worst_kernel = truncate_str(&worst_kernel, MAX_NAME_WIDTH, "…");
    let mut title = format!("{} ({}): {worst_kernel}", finding.kind.title(), target.target());
    if finding.kernels.len() > 1 {
        title += &format!(" and {} more", finding.kernels.len() - 1);
    }

    [
        title,
        format!("  cost: {}", finding.cost),
        format!("  from: {}", finding.origin),
        format!("  try:  {}", finding.advice),
    ]
}

/// Returns every kernel with its target, sorted by spills, then by registers, then by code size, the largest first.
fn kernels_by_resource_usage(report: &Report) -> Vec<(&TargetReport, &Kernel)> {
    let mut kernels = Vec::new();
    for target in &report.targets {
        for kernel in &target.kernels {
            kernels.push((target, kernel));
        }
    }
    kernels.sort_by_key(|(_, kernel)| {
        Reverse((kernel.spills().known_part(), kernel.resources.registers, kernel.resources.code_bytes))
    });
    kernels
}

/// Lays out one row of the table of kernels.
fn table_row([target, registers, spills, stack, shared, code, occupancy, mode, name]: [&str; 9]) -> String {
    format!(
        "{target:<8} {registers:>4} {spills:>6} {stack:>6} {shared:>6} {code:>7}  {occupancy:<19} {mode:<12} {name}"
    )
}

fn table_header() -> String {
    table_row(["target", "regs", "spills", "stack", "shared", "code", "occupancy", "mode", "kernel"])
}

fn number_or_dash(value: Option<u32>) -> String {
    match value {
        Some(value) => value.to_string(),
        None => "-".to_owned(),
    }
}

/// Returns the table row of `kernel`, under the given `name`. Spills and code size include callees where known.
fn kernel_row(target: &TargetReport, kernel: &Kernel, name: &str) -> String {
    let resources = &kernel.resources;
    // `+?` marks a stack that may grow beyond its known size.
    let stack = match (resources.stack_bytes, resources.stack_unbounded) {
        (Some(bytes), Some(true)) => format!("{bytes}+?"),
        (None, Some(true)) => "+?".to_owned(),
        (bytes, _) => number_or_dash(bytes),
    };
    let occupancy = match kernel.occupancy {
        Some(occupancy) => format!("{:3.0}% {}", occupancy.percent, occupancy.limited_by.describe()),
        None => "-".to_owned(),
    };
    let mode = match resources.mode {
        Some(mode) => mode.name(),
        None => "-",
    };

    table_row([
        // A generic target names no processor, so its `arch` would say nothing.
        if target.target().is_generic() { "cpu" } else { &target.arch },
        &number_or_dash(resources.registers),
        &kernel.spills().to_string(),
        &stack,
        &number_or_dash(resources.shared_bytes),
        &number_or_dash(kernel.total_code_bytes.or(resources.code_bytes)),
        &occupancy,
        mode,
        &format!("{name}{}", kernel.location.describe_after("  ")),
    ])
}

/// Returns the lines that follow a kernel's row in the full report: its *slice* (the group of kernels that it was
/// compiled with), its calls, its functions and its remarks.
fn detail_lines(kernel: &Kernel) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(slice) = &kernel.slice {
        lines.push(format!("slice {}: {}, {:.2} s", slice.number, pluralize(slice.kernels, "kernel"), slice.seconds));
    }

    let mut call_sites: BTreeMap<&str, u64> = BTreeMap::new();
    for call in kernel.calls.iter().flatten() {
        *call_sites.entry(call.name.as_deref().unwrap_or("through a pointer")).or_default() += u64::from(call.count);
    }
    for (callee, count) in call_sites {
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

/// Returns a line with the resource usage of one of the functions of `kernel`, as far as it is known.
fn function_line(kernel: &Kernel, function: &Function) -> String {
    let resources = &function.resources;
    let mut items = Vec::new();
    for (name, value) in [
        ("registers", resources.registers),
        ("spills", resources.spill_bytes),
        ("frame", resources.frame_bytes),
        ("code", resources.code_bytes),
    ] {
        if let Some(value) = value {
            items.push(format!("{name} {value}"));
        }
    }
    if kernel.registers_set_by.as_ref() == Some(&function.symbol) {
        items.push("sets the kernel's registers".to_owned());
    }
    format!("in {}: {}", readable(&function.symbol), items.join(", "))
}
