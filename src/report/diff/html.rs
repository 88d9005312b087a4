//! Formats the difference between two reports as one self-contained HTML page.
//!
//! The list of changed kernels is plain JSON. The kernels' details and code are compressed in chunks, which the page
//! unpacks only when a kernel is opened. `viewer/diff.js` draws the page and declares the types of this data.

use super::render::{describe_events, describe_metrics, describe_unknowns, format_value, headline};
use super::{Diff, KernelChange, Metric, OldAndNew};
use crate::report::html::{assemble_page, compress_to_base64, finding_data, function_label};
use crate::report::model::{Function, Kernel};
use crate::report::{LoadedReport, listings};
use clap::ValueEnum;
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::HashMap;

const CHANGES_PER_CHUNK: usize = 16;
/// The page shows a kernel's own code, and the code of at most this many of its changed callees.
const MAX_CALLEES_WITH_CODE: usize = 8;

/// The assembly text of the functions of a program, by their target.
type CodeByTarget = HashMap<String, HashMap<String, String>>;
/// The two builds of a callee, of which one may be missing.
type CalleePair<'r> = OldAndNew<Option<&'r Function>>;

/// Returns the page for `diff`, which compares the reports of `old` and `new`.
pub fn page(diff: &Diff, [old, new]: [&LoadedReport; 2]) -> String {
    let rows: Vec<Value> = diff.changes.iter().map(list_row).collect();

    let code = OldAndNew { old: code_by_target(old), new: code_by_target(new) };
    let mut chunks = Vec::new();
    for changes in diff.changes.chunks(CHANGES_PER_CHUNK) {
        let details: Value = changes.iter().map(|change| change_details(change, &code)).collect();
        chunks.push(compress_to_base64(details.to_string().as_bytes()));
    }

    let headlines: Vec<String> = [headline(diff)].into_iter().chain(describe_unknowns(diff)).collect();
    let data = json!({
        "headline": headlines.join(" · "),
        "changes": rows,
        "chunks": chunks,
        "changesPerChunk": CHANGES_PER_CHUNK,
    });
    let scripts =
        [include_str!("../viewer/common.js"), include_str!("../viewer/listing.js"), include_str!("../viewer/diff.js")];
    assemble_page("Kernel changes", include_str!("../viewer/diff.html"), &scripts, &data)
}

/// Returns what the list shows of a changed kernel.
fn list_row(change: &KernelChange) -> Value {
    json!({
        "verdict": change.verdict.name(),
        "label": change.kernel.label,
        "name": change.kernel.name,
        "target": change.target,
        "place": change.kernel.location.describe(),
        "summary": describe_metrics(change).join(", "),
    })
}

fn code_by_target(program: &LoadedReport) -> CodeByTarget {
    let mut code = CodeByTarget::new();
    for (target, listings) in program.report.targets.iter().zip(program.listings()) {
        code.entry(target.target().to_string()).or_default().extend(listings.into_iter().flatten());
    }
    code
}

/// Returns what the page shows of a changed kernel once it is opened.
fn change_details(change: &KernelChange, code: &OldAndNew<CodeByTarget>) -> Value {
    let metrics: Vec<Value> =
        Metric::value_variants().iter().filter_map(|&metric| metric_row(change, metric)).collect();
    let callees = changed_callees(change);
    let listings = changed_code(change, &callees, code);
    let callees_without_code =
        if listings.is_empty() { 0 } else { callees.len().saturating_sub(MAX_CALLEES_WITH_CODE) };
    json!({
        "figures": metrics,
        "events": describe_events(change),
        "newFindings": change.findings.added.iter().copied().map(finding_data).collect::<Value>(),
        "goneFindings": change.findings.removed.iter().copied().map(finding_data).collect::<Value>(),
        "code": listings,
        "calleesWithoutCode": callees_without_code,
    })
}

/// Returns the old and the new value of `metric`. A build that lacks the kernel has no value. The row's `loss` is 1 if
/// the metric got worse, -1 if it got better, and otherwise 0.
fn metric_row(change: &KernelChange, metric: Metric) -> Option<Value> {
    let builds = [change.builds.old, change.builds.new];
    // Only a GPU's kernels have registers. For others, a metric that neither build has does not apply.
    if builds.iter().flatten().all(|kernel| kernel.resources.registers.is_none() && metric.value(kernel).is_none()) {
        return None;
    }

    let values = builds.map(|kernel| Some(describe_value(metric, kernel?)));
    let loss = match change.deltas.iter().find(|delta| delta.metric == metric) {
        Some(delta) => delta.regression().signum(),
        None => 0.0,
    };
    Some(json!({"name": metric.name(), "values": values, "loss": loss}))
}

/// Returns the value of `metric` for `kernel`, with a mark for what is not known.
fn describe_value(metric: Metric, kernel: &Kernel) -> String {
    match (metric, metric.value(kernel)) {
        (Metric::Spills, _) => kernel.spills().to_string(),
        (Metric::Stack, _) => kernel.stack().to_string(),
        (Metric::TotalCode, _) => kernel.code().to_string(),
        (Metric::Occupancy, Some(percent)) => format_value(percent, "%"),
        (_, Some(value)) => format_value(value, ""),
        (_, None) => "?".to_owned(),
    }
}

/// Returns the callees that have changed, those whose size has changed most first.
///
/// A callee that is gone is paired with a new one that takes its place: another instance or overload of the same
/// function, or else the only new callee if no other is gone.
fn changed_callees<'r>(change: &KernelChange<'r>) -> Vec<CalleePair<'r>> {
    let function = |kernel: Option<&'r Kernel>, symbol: &Option<String>| {
        kernel?.callees().iter().find(|callee| Some(&callee.symbol) == symbol.as_ref())
    };
    let mut pairs = Vec::new();
    let mut gone = Vec::new();
    let mut added = Vec::new();
    for callee in &change.callees {
        match (function(change.builds.old, &callee.symbols.old), function(change.builds.new, &callee.symbols.new)) {
            (Some(old), None) => gone.push(old),
            (None, Some(new)) => added.push(new),
            (old, new) => pairs.push(OldAndNew { old, new }),
        }
    }

    let is_one_replaced = gone.len() == 1 && added.len() == 1;
    for old in gone {
        let index = added.iter().position(|new| is_one_replaced || base_name(new) == base_name(old));
        pairs.push(OldAndNew { old: Some(old), new: index.map(|index| added.remove(index)) });
    }
    pairs.extend(added.into_iter().map(|new| OldAndNew { old: None, new: Some(new) }));

    pairs.sort_by_key(|pair| Reverse(size_change(pair)));
    pairs
}

/// Returns by how many bytes a callee has grown or shrunk.
fn size_change(pair: &CalleePair) -> u32 {
    let size = |callee: Option<&Function>| callee.and_then(|callee| callee.resources.code_bytes).unwrap_or(0);
    size(pair.old).abs_diff(size(pair.new))
}

/// Returns the name of `function` without template arguments, parameters or the suffix of a clone.
fn base_name(function: &Function) -> String {
    function_label(&function.symbol).split(['<', '(', '.']).next().unwrap_or_default().trim_end().to_owned()
}

/// Returns the old and the new code of the kernel and of the first of its changed `callees`, if both programs have
/// code. The kernel comes first only if its own size has changed more than that of any callee.
fn changed_code(change: &KernelChange, callees: &[CalleePair], code: &OldAndNew<CodeByTarget>) -> Vec<Value> {
    let mut code_pairs = Vec::new();
    let Some(old_code) = code.old.get(&change.target) else { return code_pairs };
    let Some(new_code) = code.new.get(&change.target) else { return code_pairs };

    let callee_side = |functions, callee: Option<&Function>| {
        let callee = callee?;
        let text = listings::find(functions, &callee.symbol, callee.resources.code_bytes)?;
        Some(json!({"label": function_label(&callee.symbol), "text": text}))
    };
    for pair in callees.iter().take(MAX_CALLEES_WITH_CODE) {
        let old = callee_side(old_code, pair.old);
        let new = callee_side(new_code, pair.new);
        // A side without text reads as a function that is not called, so a pair that lacks some text is left out.
        if old.is_some() == pair.old.is_some() && new.is_some() == pair.new.is_some() {
            code_pairs.push(json!({"old": old, "new": new}));
        }
    }

    let kernel_side = |functions, kernel: Option<&Kernel>| {
        let kernel = kernel?;
        Some(json!({"label": kernel.label, "text": listings::find(functions, &kernel.symbol, None)?}))
    };
    if let Some(old) = kernel_side(old_code, change.builds.old)
        && let Some(new) = kernel_side(new_code, change.builds.new)
    {
        let own_delta = change.deltas.iter().find(|delta| delta.metric == Metric::Code);
        let own_change = own_delta.map_or(0.0, |delta| delta.regression().abs());
        let is_largest = callees.first().is_none_or(|pair| own_change > f64::from(size_change(pair)));
        code_pairs.insert(if is_largest { 0 } else { code_pairs.len() }, json!({"old": old, "new": new}));
    }
    code_pairs
}
