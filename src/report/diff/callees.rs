//! Which of a kernel's callees have changed.

use super::{Metric, Move};
use crate::formats::resources::FunctionResources;
use crate::model::{readable, stable_name};
use crate::names::{is_local, strip_origin_suffix};
use crate::report::model::{Function, Kernel};
use std::collections::BTreeMap;

pub struct Change {
    pub name: String,
    /// Its symbol in the old kernel and in the new one.
    pub symbols: [Option<String>; 2],
    /// Empty if it came or went.
    pub moves: Vec<Move>,
}

type Figure = fn(&FunctionResources) -> Option<u32>;

const FIGURES: [(Metric, Figure); 4] = [
    (Metric::Spills, |figures| figures.spill_bytes),
    (Metric::Registers, |figures| figures.registers),
    (Metric::Stack, |figures| figures.frame_bytes),
    (Metric::Code, |figures| figures.code_bytes),
];

/// Those whose code has changed most come first.
pub fn changes(old: &Kernel, new: &Kernel) -> Vec<Change> {
    if old.functions.is_empty() || new.functions.is_empty() {
        return Vec::new();
    }
    let mut namesakes: BTreeMap<String, [Vec<&Function>; 2]> = BTreeMap::new();
    for (side, kernel) in [old, new].into_iter().enumerate() {
        for callee in kernel.callees() {
            // Of the static functions of one name, those that are linked later get a number.
            let symbol = strip_origin_suffix(&callee.symbol);
            let is_added = |c: char| is_local(&symbol) && (c.is_ascii_digit() || c == '.');
            namesakes.entry(stable_name(symbol.trim_end_matches(is_added))).or_default()[side].push(callee);
        }
    }
    let mut pairs = Vec::new();
    for mut sides in namesakes.into_values() {
        for side in &mut sides {
            side.sort_by_key(|callee| (&callee.place.file, callee.figures.frame_bytes, callee.figures.code_bytes));
        }
        let count = sides[0].len().max(sides[1].len());
        pairs.extend((0..count).map(|at| sides.each_ref().map(|side| side.get(at).copied())));
    }
    let code = |side: Option<&Function>| side.and_then(|callee| callee.figures.code_bytes).unwrap_or(0);
    pairs.sort_by_key(|&[old, new]| std::cmp::Reverse(code(old).abs_diff(code(new))));
    pairs.into_iter().filter_map(change).collect()
}

fn change(pair @ [old, new]: [Option<&Function>; 2]) -> Option<Change> {
    let moved = |(metric, figure): (Metric, Figure)| {
        Some(Move { metric, old: figure(&old?.figures)?.into(), new: figure(&new?.figures)?.into() })
    };
    let moves: Vec<Move> = FIGURES.into_iter().filter_map(moved).filter(|moved| moved.old != moved.new).collect();
    if moves.is_empty() && old.is_some() == new.is_some() {
        return None;
    }
    let symbols = pair.map(|side| side.map(|callee| callee.symbol.clone()));
    Some(Change { name: readable(&strip_origin_suffix(&new.or(old)?.symbol)), symbols, moves })
}
