//! A diff as text or Markdown.

use super::{Change, Diff, Metric, Move, Verdict};
use crate::model::readable;
use crate::names::printable;

const VERDICTS: [(Verdict, &str); 5] = [
    (Verdict::Worse, "worse"),
    (Verdict::Better, "better"),
    (Verdict::Changed, "changed"),
    (Verdict::Removed, "removed"),
    (Verdict::Added, "added"),
];

fn groups<'d>(diff: &'d Diff) -> impl Iterator<Item = (&'static str, Vec<&'d Change<'d>>)> {
    let group =
        |(verdict, word)| (word, diff.changes.iter().filter(|change| change.verdict == verdict).collect::<Vec<_>>());
    VERDICTS.into_iter().map(group).filter(|(_, changes)| !changes.is_empty())
}

fn headline(diff: &Diff) -> String {
    let counts: String = groups(diff).map(|(word, changes)| format!("{} {word}, ", changes.len())).collect();
    format!("Kernels: {counts}{} the same", diff.unchanged)
}

fn describe(Move { metric, old, new }: Move) -> String {
    let unit = if metric == Metric::Occupancy { "%" } else { "" };
    let [from, to] =
        [old, new].map(|value| if value.is_finite() { format!("{value}{unit}") } else { "unbounded".into() });
    let ratio = (new - old) / old * 100.0;
    let ratio = if ratio.is_finite() && unit.is_empty() { format!(" ({ratio:+.0}%)") } else { String::new() };
    format!("{} {from} → {to}{ratio}", metric.name())
}

fn figures(change: &Change) -> Vec<String> {
    let mode = change.mode.map(|(old, new)| format!("mode {old} → {new}"));
    change.moves.iter().copied().map(describe).chain(mode).collect()
}

/// The findings and remarks that came and went.
fn events(change: &Change) -> Vec<String> {
    let mut events = Vec::new();
    for (side, word) in ["new", "gone"].into_iter().enumerate() {
        events.extend(change.findings[side].iter().map(|kind| format!("{word} finding: {}", kind.title())));
        events.extend(change.remarks[side].iter().map(|remark| {
            format!(
                "{word} remark: {}: {}",
                remark.place.describe().unwrap_or_else(|| readable(&remark.function)),
                remark.message
            )
        }));
    }
    events
}

pub fn text(diff: &Diff) -> String {
    let mut lines = vec![headline(diff)];
    for (word, changes) in groups(diff) {
        lines.push(String::new());
        for change in changes {
            let place = change.kernel.place.describe().map(|place| format!(", {place}")).unwrap_or_default();
            lines.push(format!("{word}: {} ({}{place})", change.kernel.name, change.target));
            let figures = Some(figures(change).join(", ")).filter(|figures| !figures.is_empty());
            lines.extend(figures.into_iter().chain(events(change)).map(|line| format!("  {line}")));
        }
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

/// Text for a cell of a table, which nothing in it can leave or format.
fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '@' | '#' => format!("\\{c}"),
        _ => c.to_string(),
    };
    // An underscore between letters or digits formats nothing, and names are easier to search for with it bare.
    let letters: Vec<char> = printable(text).chars().collect();
    let is_word = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|c| c.is_alphanumeric());
    let pieces = letters.iter().enumerate().map(|(at, &c)| match c {
        '_' if !is_word(at.checked_sub(1)) || !is_word(Some(at + 1)) => "\\_".to_owned(),
        _ => escape(c),
    });
    pieces.collect()
}

pub fn markdown(diff: &Diff) -> String {
    let mut text = format!("**{}**\n", headline(diff));
    if !diff.changes.is_empty() {
        text += "\n| | Kernel | Target | Figures | Findings and remarks |\n|---|---|---|---|---|\n";
    }
    let cell = |lines: Vec<String>| lines.iter().map(|line| escape(line)).collect::<Vec<_>>().join("<br>");
    for (word, changes) in groups(diff) {
        for change in changes {
            let kernel = cell([change.kernel.name.clone()].into_iter().chain(change.kernel.place.describe()).collect());
            text += &format!(
                "| {word} | {kernel} | {} | {} | {} |\n",
                escape(&change.target),
                cell(figures(change)),
                cell(events(change))
            );
        }
    }
    text
}
