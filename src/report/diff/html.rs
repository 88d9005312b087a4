//! A diff as one page. The list is plain JSON; the code is compressed until a kernel is opened.

use super::render::{events, figures, groups, headline};
use super::{Change, Diff, Metric};
use crate::report::html::{assemble, pack};
use crate::report::{Opened, labels};
use clap::ValueEnum;
use serde_json::{Value, json};
use std::collections::HashMap;

const CHANGES_PER_CHUNK: usize = 16;
/// A kernel's own code is shown, and that of so many of its callees.
const MOST_CALLEES_WITH_CODE: usize = 8;

/// The text of each function, by its target and its symbol.
type Code = HashMap<String, HashMap<String, String>>;

/// `sides` are what `diff` was made of: the old, and the new.
pub fn page(diff: &Diff, sides: [&Opened; 2]) -> String {
    let changes: Vec<(&str, &Change)> =
        groups(diff).flat_map(|(verdict, changes)| changes.into_iter().map(move |change| (verdict, change))).collect();
    let labels = labels::of(&changes.iter().map(|(_, change)| change.kernel.name.as_str()).collect::<Vec<_>>());
    let row = |((verdict, change), label): (&(&str, &Change), String)| {
        let (name, place) = (&change.kernel.name, change.kernel.place.describe());
        json!({"verdict": verdict, "label": label, "name": name, "target": change.target, "place": place, "summary": figures(change).join(", ")})
    };
    let code = sides.map(code_of);
    let chunk = |changes: &[(&str, &Change)]| {
        pack(Value::from_iter(changes.iter().map(|(_, change)| details(change, &code))).to_string().as_bytes())
    };
    let data = json!({
        "headline": headline(diff),
        "changes": changes.iter().zip(labels).map(row).collect::<Vec<_>>(),
        "chunks": changes.chunks(CHANGES_PER_CHUNK).map(chunk).collect::<Vec<_>>(),
        "changesPerChunk": CHANGES_PER_CHUNK,
    });
    let scripts = [include_str!("../viewer/common.js"), include_str!("../viewer/diff.js")];
    assemble("Kernel changes", include_str!("../viewer/diff.html"), &scripts, &data)
}

fn code_of(opened: &Opened) -> Code {
    let mut code = Code::new();
    for (target, listings) in opened.report.targets.iter().zip(opened.listings()) {
        code.entry(target.target().to_string()).or_default().extend(listings.into_iter().flatten());
    }
    code
}

fn details(change: &Change, code: &[Code; 2]) -> Value {
    let figure = |&metric: &Metric| {
        let moved = change.moves.iter().find(|moved| moved.metric == metric);
        let values = match moved {
            Some(moved) => [Some(moved.old), Some(moved.new)],
            None => change.sides.map(|side| metric.of(side?)),
        };
        let shown = values
            .map(|value| value.map(|value| if value.is_finite() { value.to_string() } else { "unbounded".into() }));
        let loss = moved.map_or(0.0, |moved| moved.loss().signum());
        values.iter().any(Option::is_some).then(|| json!({"name": metric.name(), "values": shown, "loss": loss}))
    };
    let side_by_side = |name: &str, symbols: [Option<&String>; 2]| {
        let text = |side: usize| code[side].get(&change.target)?.get(symbols[side]?);
        Some(json!({"name": name, "old": text(0)?, "new": text(1)?}))
    };
    let own = side_by_side(&change.kernel.name, change.sides.map(|side| side.map(|kernel| &kernel.symbol)));
    let callees = change
        .callees
        .iter()
        .filter_map(|callee| side_by_side(&callee.name, callee.symbols.each_ref().map(Option::as_ref)));
    json!({
        "figures": Metric::value_variants().iter().filter_map(figure).collect::<Vec<_>>(),
        "events": events(change),
        "code": own.into_iter().chain(callees.take(MOST_CALLEES_WITH_CODE)).collect::<Vec<_>>(),
    })
}
