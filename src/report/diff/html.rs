//! Formats the difference between two reports as one self-contained HTML page.
//!
//! The list of changed kernels is plain JSON. The kernels' details and code are compressed in chunks, which the page
//! unpacks only when a kernel is opened. `viewer/diff.js` draws the page and declares the types of this data.

use super::render::{describe_events, describe_metrics, format_value, headline};
use super::{Diff, KernelChange, Metric, OldAndNew};
use crate::report::html::{assemble_page, compress_to_base64};
use crate::report::{LoadedReport, labels};
use clap::ValueEnum;
use serde_json::{Value, json};
use std::collections::HashMap;

const CHANGES_PER_CHUNK: usize = 16;
/// The page shows a kernel's own code, and the code of at most this many of its changed callees.
const MAX_CALLEES_WITH_CODE: usize = 8;

/// The assembly text of each function of a program, by its target and then by its symbol.
type CodeByTarget = HashMap<String, HashMap<String, String>>;

/// Returns the page for `diff`, which compares the reports of `old` and `new`.
pub fn page(diff: &Diff, [old, new]: [&LoadedReport; 2]) -> String {
    let names: Vec<&str> = diff.changes.iter().map(|change| change.kernel.name.as_str()).collect();
    let labels = labels::make_labels(&names);
    let rows: Vec<Value> = diff.changes.iter().zip(&labels).map(|(change, label)| list_row(change, label)).collect();

    let code = OldAndNew { old: code_by_target(old), new: code_by_target(new) };
    let mut chunks = Vec::new();
    for changes in diff.changes.chunks(CHANGES_PER_CHUNK) {
        let details: Value = changes.iter().map(|change| change_details(change, &code)).collect();
        chunks.push(compress_to_base64(details.to_string().as_bytes()));
    }

    let data = json!({
        "headline": headline(diff),
        "changes": rows,
        "chunks": chunks,
        "changesPerChunk": CHANGES_PER_CHUNK,
    });
    let scripts = [include_str!("../viewer/common.js"), include_str!("../viewer/diff.js")];
    assemble_page("Kernel changes", include_str!("../viewer/diff.html"), &scripts, &data)
}

/// Returns what the list shows of a changed kernel, whose shortened name is `label`.
fn list_row(change: &KernelChange, label: &str) -> Value {
    json!({
        "verdict": change.verdict.name(),
        "label": label,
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
    json!({
        "figures": metrics,
        "events": describe_events(change),
        "code": changed_code(change, code),
    })
}

/// Returns the old and the new value of `metric`, unless neither is known. The row's `loss` is 1 if the metric got
/// worse, -1 if it got better, and otherwise 0.
fn metric_row(change: &KernelChange, metric: Metric) -> Option<Value> {
    let mut values = [change.builds.old, change.builds.new].map(|kernel| metric.value(kernel?));
    let mut loss = 0.0;
    if let Some(delta) = change.deltas.iter().find(|delta| delta.metric == metric) {
        // The delta has the values that were compared, which for spills may include those of the callees.
        values = [Some(delta.old), Some(delta.new)];
        loss = delta.regression().signum();
    }
    if values == [None, None] {
        return None;
    }

    let values = values.map(|value| Some(format_value(value?, "")));
    Some(json!({"name": metric.name(), "values": values, "loss": loss}))
}

/// Returns the old and the new code of the kernel and of its changed callees, leaving out any function whose code is
/// missing from either program.
fn changed_code(change: &KernelChange, code: &OldAndNew<CodeByTarget>) -> Vec<Value> {
    let mut listings = Vec::new();
    let Some(old_code) = code.old.get(&change.target) else { return listings };
    let Some(new_code) = code.new.get(&change.target) else { return listings };
    let side_by_side = |name: &str, old_symbol: &str, new_symbol: &str| {
        Some(json!({"name": name, "old": old_code.get(old_symbol)?, "new": new_code.get(new_symbol)?}))
    };

    if let Some(old) = change.builds.old
        && let Some(new) = change.builds.new
        && let Some(listing) = side_by_side(&change.kernel.name, &old.symbol, &new.symbol)
    {
        listings.push(listing);
    }

    let callee_listings = change
        .callees
        .iter()
        .filter_map(|callee| side_by_side(&callee.name, callee.symbols.old.as_ref()?, callee.symbols.new.as_ref()?));
    listings.extend(callee_listings.take(MAX_CALLEES_WITH_CODE));
    listings
}
