//! The report as text: one screen of it, or all.

use super::model::{Finding, Function, Kernel, Report, TargetReport};
use super::{labels, unknowns};
use crate::model::readable;
use crate::names::printable;
use console::truncate_str;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const SCREEN_WIDTH: usize = 120;
const SCREEN_HEIGHT: usize = 40;
const MOST_TARGETS: usize = 3;
const MOST_FINDINGS: usize = 7;
const MOST_OF_A_KIND: usize = 3;
const LONGEST_NAME: usize = 50;

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn headline(target: &TargetReport) -> String {
    let registers: Vec<u64> =
        target.kernels.iter().filter_map(|kernel| kernel.figures.registers).map(u64::from).collect();
    let spread = registers.iter().max().map(|most| {
        format!(
            ", registers {:.1} on average and {most} at most",
            registers.iter().sum::<u64>() as f64 / registers.len() as f64
        )
    });
    let (kernels, findings) = (count(target.kernels.len(), "kernel"), count(target.findings.len(), "finding"));
    format!("{}: {kernels}, {findings}{}", target.target(), spread.unwrap_or_default())
}

/// The label of each kernel, by its symbol.
type Labels<'r> = HashMap<&'r str, String>;

fn labels_of(report: &Report) -> Labels<'_> {
    let kernels = || report.targets.iter().flat_map(|target| &target.kernels);
    let names: Vec<&str> = kernels().map(|kernel| kernel.name.as_str()).collect();
    kernels().map(|kernel| kernel.symbol.as_str()).zip(labels::of(&names)).collect()
}

fn unknown_lines<'r>(targets: impl IntoIterator<Item = &'r TargetReport>) -> impl Iterator<Item = String> {
    let all: BTreeSet<&str> = targets.into_iter().flat_map(unknowns::of).collect();
    all.into_iter().map(|what| format!("not known: {what}"))
}

fn finding_lines(target: &TargetReport, finding: &Finding, labels: &Labels) -> [String; 4] {
    let label = |symbol: &String| labels.get(symbol.as_str()).cloned().unwrap_or_else(|| readable(symbol));
    let first = finding.kernels.first().map(label).unwrap_or_default();
    let more = finding.kernels.len().saturating_sub(1);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    [
        format!("{} ({}): {}{more}", finding.kind.title(), target.target(), truncate_str(&first, LONGEST_NAME, "…")),
        format!("  cost: {}", finding.cost),
        format!("  from: {}", finding.origin),
        format!("  try:  {}", finding.advice),
    ]
}

fn row([target, registers, spills, stack, shared, code, occupancy, mode, name]: [&str; 9]) -> String {
    format!(
        "{target:<8} {registers:>4} {spills:>6} {stack:>6} {shared:>6} {code:>7}  {occupancy:<19} {mode:<12} {name}"
    )
}

fn header() -> String {
    row(["target", "regs", "spills", "stack", "shared", "code", "occupancy", "mode", "kernel"])
}

fn kernel_row(target: &TargetReport, kernel: &Kernel, name: &str) -> String {
    let figures = &kernel.figures;
    let cell = |figure: Option<u32>| figure.map_or("-".to_owned(), |figure| figure.to_string());
    let stack = match (figures.stack_bytes, figures.stack_unbounded) {
        (bytes, Some(true)) => format!("{}+?", bytes.map(|bytes| bytes.to_string()).unwrap_or_default()),
        (bytes, _) => cell(bytes),
    };
    let occupancy =
        kernel.occupancy.map_or("-".to_owned(), |fit| format!("{:3.0}% {}", fit.percent, fit.limited_by.describe()));
    let place = kernel.place.describe().map(|place| format!("  {place}")).unwrap_or_default();
    row([
        if target.target().is_generic() { "cpu" } else { &target.arch },
        &cell(figures.registers),
        &cell(kernel.all_spill_bytes()),
        &stack,
        &cell(figures.shared_bytes),
        &cell(kernel.total_code_bytes.or(figures.code_bytes)),
        &occupancy,
        figures.mode.map_or("-", |mode| mode.name()),
        &format!("{name}{place}"),
    ])
}

/// The worst finding of each kind, then the second worst of each, and so on while there is room.
fn worst_findings(report: &Report) -> Vec<(&TargetReport, &Finding)> {
    let mut ranked = Vec::new();
    for (at, target) in report.targets.iter().enumerate() {
        let mut seen = HashMap::new();
        for finding in &target.findings {
            let rank: &mut usize = seen.entry(finding.kind).or_default();
            ranked.push(((*rank, at), target, finding));
            *rank += 1;
        }
    }
    ranked.retain(|&((rank, _), ..)| rank < MOST_OF_A_KIND);
    ranked.sort_by_key(|&(rank, ..)| rank);
    ranked.truncate(MOST_FINDINGS);
    ranked.sort_by_key(|(_, _, finding)| finding.kind);
    ranked.into_iter().map(|(_, target, finding)| (target, finding)).collect()
}

pub fn summary(report: &Report) -> String {
    let mut lines: Vec<String> = report.targets.iter().take(MOST_TARGETS).map(headline).collect();
    match report.targets.len() {
        0 => return "no device code\n".into(),
        1..=MOST_TARGETS => {}
        all => lines.push(format!("and {} more", count(all - MOST_TARGETS, "target"))),
    }
    let shown_before = lines.len();
    lines.extend(unknown_lines(&report.targets));
    let (mut findings, labels) = (worst_findings(report), labels_of(report));
    // Each finding takes four lines of the screen.
    findings.truncate(MOST_FINDINGS - (lines.len() - shown_before).div_ceil(4));
    lines.extend(findings.first().map(|_| String::new()));
    lines.extend(findings.iter().flat_map(|(target, finding)| finding_lines(target, finding, &labels)));
    lines.extend([String::new(), header()]);

    let mut kernels: Vec<_> =
        report.targets.iter().flat_map(|target| target.kernels.iter().map(move |kernel| (target, kernel))).collect();
    kernels.sort_by_key(|(_, kernel)| {
        Reverse((kernel.all_spill_bytes().unwrap_or(0), kernel.figures.registers, kernel.figures.code_bytes))
    });
    let room = SCREEN_HEIGHT - lines.len() - 1;
    lines.extend(
        kernels.iter().take(room).map(|(target, kernel)| kernel_row(target, kernel, &labels[kernel.symbol.as_str()])),
    );
    let hidden_findings = report.targets.iter().map(|target| target.findings.len()).sum::<usize>() - findings.len();
    if kernels.len() > room || hidden_findings > 0 {
        let (kernels, findings) =
            (count(kernels.len().saturating_sub(room), "kernel"), count(hidden_findings, "finding"));
        lines.push(format!(
            "{kernels} and {findings} are not shown: see `offlink report --format text`, or the HTML report"
        ));
    }
    lines.iter().map(|line| format!("{}\n", truncate_str(printable(line).trim_end(), SCREEN_WIDTH, "…"))).collect()
}

pub fn whole(report: &Report) -> String {
    let (mut lines, labels) = (Vec::new(), labels_of(report));
    for target in &report.targets {
        lines.extend([headline(target)].into_iter().chain(unknown_lines([target])).chain([String::new()]));
        lines.extend(target.findings.iter().flat_map(|finding| finding_lines(target, finding, &labels)));
        lines.extend(target.findings.first().map(|_| String::new()));
        lines.push(header());
        for kernel in &target.kernels {
            lines.push(kernel_row(target, kernel, &kernel.name));
            lines.extend(details(kernel).map(|detail| format!("{:9}{detail}", "")));
        }
        lines.push(String::new());
    }
    lines.iter().map(|line| format!("{}\n", printable(line).trim_end())).collect()
}

fn details(kernel: &Kernel) -> impl Iterator<Item = String> {
    let slice = kernel
        .slice
        .iter()
        .map(|slice| format!("slice {}: {}, {:.2} s", slice.number, count(slice.kernels, "kernel"), slice.seconds));
    let mut callees: BTreeMap<&str, u64> = BTreeMap::new();
    for call in kernel.calls.iter().flatten() {
        *callees.entry(call.name.as_deref().unwrap_or("through a pointer")).or_default() += u64::from(call.count);
    }
    let calls = callees.into_iter().map(|(name, times)| format!("calls {name} ({})", count(times as usize, "place")));
    let functions =
        kernel.functions.iter().filter(|_| kernel.functions.len() > 1).map(|function| function_line(kernel, function));
    let remarks = kernel.remarks.iter().flatten().map(|remark| {
        format!(
            "{}: {} [{}]",
            remark.place.describe().unwrap_or_else(|| readable(&remark.function)),
            remark.message,
            remark.pass
        )
    });
    slice.chain(calls).chain(functions).chain(remarks)
}

fn function_line(kernel: &Kernel, Function { symbol, figures, .. }: &Function) -> String {
    let known = [
        ("registers", figures.registers),
        ("spills", figures.spill_bytes),
        ("frame", figures.frame_bytes),
        ("code", figures.code_bytes),
    ];
    let known = known.into_iter().filter_map(|(name, figure)| Some(format!("{name} {}", figure?)));
    let role = (kernel.registers_set_by.as_ref() == Some(symbol)).then(|| "sets the kernel's registers".to_owned());
    format!("in {}: {}", readable(symbol), known.chain(role).collect::<Vec<_>>().join(", "))
}
