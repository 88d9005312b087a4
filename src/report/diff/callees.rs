//! Finds the callees that differ between two builds of a kernel.

use super::{Delta, Metric, OldAndNew, name_in_any_build};
use crate::formats::resources::FunctionResources;
use crate::model::label;
use crate::names::{is_local, strip_origin_suffix};
use crate::report::model::{Function, Kernel};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A callee that was added or removed, or whose resource usage has changed.
pub struct CalleeChange {
    pub name: String,
    /// The callee's symbol in each build that has it.
    pub symbols: OldAndNew<Option<String>>,
    /// The metrics that have changed. Empty if the callee was added or removed.
    pub deltas: Vec<Delta>,
}

/// The two builds of a callee, of which one may be missing.
type CalleePair<'r> = OldAndNew<Option<&'r Function>>;

/// Returns the callees that differ between `old` and `new`. Those whose code size has changed most come first.
pub fn compare_callees(old: &Kernel, new: &Kernel) -> Vec<CalleeChange> {
    // Where calls were followed, the list has at least the kernel itself. An empty list says nothing about callees.
    if old.functions.is_empty() || new.functions.is_empty() {
        return Vec::new();
    }

    let mut pairs = pair_callees(old, new);
    pairs.sort_by_key(|pair| Reverse(code_bytes(pair.old).abs_diff(code_bytes(pair.new))));
    pairs.into_iter().filter_map(compare_pair).collect()
}

/// Pairs the callees of two builds by name. If several callees have one name, those of each build are sorted by file,
/// frame size and code size, and paired in that order.
fn pair_callees<'r>(old: &'r Kernel, new: &'r Kernel) -> Vec<CalleePair<'r>> {
    let mut by_name: BTreeMap<String, OldAndNew<Vec<&Function>>> = BTreeMap::new();
    for callee in old.callees() {
        by_name.entry(pairing_name(callee)).or_default().old.push(callee);
    }
    for callee in new.callees() {
        by_name.entry(pairing_name(callee)).or_default().new.push(callee);
    }

    let mut pairs = Vec::new();
    for OldAndNew { mut old, mut new } in by_name.into_values() {
        for callees in [&mut old, &mut new] {
            callees.sort_by_key(|callee| {
                (&callee.location.file, callee.resources.frame_bytes, callee.resources.code_bytes)
            });
        }
        for index in 0..old.len().max(new.len()) {
            pairs.push(OldAndNew { old: old.get(index).copied(), new: new.get(index).copied() });
        }
    }
    pairs
}

/// Returns the symbol of `callee` without the parts that may differ between two builds.
fn pairing_name(callee: &Function) -> String {
    let symbol = strip_origin_suffix(&callee.symbol);
    if is_local(&symbol) {
        // Of several static functions with one name, those that are linked later get a suffix such as `.1`.
        name_in_any_build(symbol.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    } else {
        name_in_any_build(&symbol)
    }
}

/// Returns the code size of `callee`, or zero if the callee is missing or its size is not known.
fn code_bytes(callee: Option<&Function>) -> u32 {
    callee.and_then(|callee| callee.resources.code_bytes).unwrap_or(0)
}

/// Returns how the two builds of a callee differ, or `None` if they do not.
fn compare_pair(pair: CalleePair) -> Option<CalleeChange> {
    let mut deltas = Vec::new();
    if let Some(old) = pair.old
        && let Some(new) = pair.new
    {
        deltas = changed_metrics(&old.resources, &new.resources);
        if deltas.is_empty() {
            return None;
        }
    }

    let name = label(&strip_origin_suffix(&pair.new.or(pair.old)?.symbol));
    let symbols = OldAndNew {
        old: pair.old.map(|callee| callee.symbol.clone()),
        new: pair.new.map(|callee| callee.symbol.clone()),
    };
    Some(CalleeChange { name, symbols, deltas })
}

/// Returns the metrics whose values are known for both builds of a function and differ between them.
fn changed_metrics(old: &FunctionResources, new: &FunctionResources) -> Vec<Delta> {
    let mut deltas = Vec::new();
    for (metric, old, new) in [
        (Metric::Spills, old.spill_bytes, new.spill_bytes),
        (Metric::Registers, old.registers, new.registers),
        (Metric::Stack, old.frame_bytes, new.frame_bytes),
        (Metric::Code, old.code_bytes, new.code_bytes),
    ] {
        if let (Some(old), Some(new)) = (old, new)
            && old != new
        {
            deltas.push(Delta { metric, old: old.into(), new: new.into() });
        }
    }
    deltas
}
