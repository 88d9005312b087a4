//! A diff as text or Markdown.

use super::{Change, Diff, Metric, Move, Verdict, callees};
use crate::model::readable;
use crate::names::printable;

const MOST_CALLEES: usize = 5;

const VERDICTS: [(Verdict, &str); 5] = [
    (Verdict::Worse, "worse"),
    (Verdict::Better, "better"),
    (Verdict::Changed, "changed"),
    (Verdict::Removed, "removed"),
    (Verdict::Added, "added"),
];

pub(super) fn groups<'d>(diff: &'d Diff) -> impl Iterator<Item = (&'static str, Vec<&'d Change<'d>>)> {
    let group =
        |(verdict, word)| (word, diff.changes.iter().filter(|change| change.verdict == verdict).collect::<Vec<_>>());
    VERDICTS.into_iter().map(group).filter(|(_, changes)| !changes.is_empty())
}

pub(super) fn headline(diff: &Diff) -> String {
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

pub(super) fn figures(change: &Change) -> Vec<String> {
    let mode = change.mode.map(|(old, new)| format!("mode {old} → {new}"));
    // Without callees, the sum says nothing more.
    let own_code = change.moves.iter().find(|moved| moved.metric == Metric::Code);
    let is_repeat = |moved: &Move| {
        moved.metric == Metric::TotalCode && own_code.is_some_and(|own| (own.old, own.new) == (moved.old, moved.new))
    };
    change.moves.iter().copied().filter(|moved| !is_repeat(moved)).map(describe).chain(mode).collect()
}

/// The callees that changed, and the findings and remarks that came and went.
pub(super) fn events(change: &Change) -> Vec<String> {
    let callee = |callee: &callees::Change| match &callee.symbols {
        [None, _] => format!("new callee: {}", callee.name),
        [_, None] => format!("gone callee: {}", callee.name),
        _ => format!("in {}: {}", callee.name, Vec::from_iter(callee.moves.iter().copied().map(describe)).join(", ")),
    };
    let mut events: Vec<String> = change.callees.iter().take(MOST_CALLEES).map(callee).collect();
    if change.callees.len() > MOST_CALLEES {
        events.push(format!("and {} more callees", change.callees.len() - MOST_CALLEES));
    }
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
        text += "\n| | Kernel | Target | Figures | Callees, findings and remarks |\n|---|---|---|---|---|\n";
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
