//! Decides which functions share a piece.
//!
//! Kernels never share one with other functions. For a call that leaves its object, AMD's backend assumes the needs of
//! the largest function in the object, and NVIDIA's assembler takes one limit on registers for all the functions.

use super::outline::{Outline, Sort};
use crate::graphs;
use crate::symbols::INSTRUCTIONS_PER_FUNCTION;

/// Each piece reads the symbols of the whole slice, so a large slice gets larger pieces rather than more than about these.
const MOST_PIECES: u64 = 64;
/// A smaller slice is soon compiled, and most links have others to keep the threads busy.
const SMALLEST_SLICE: u64 = 8192;

/// Functions that call one another, or one function alone.
struct Cycle {
    functions: Vec<usize>,
    weight: u64,
    /// Pieces hold only functions of one class.
    class: (Sort, Option<u32>),
    /// The longest chain of calls that starts here.
    height: usize,
}

#[derive(Default)]
pub struct Group {
    pub functions: Vec<usize>,
    pub weight: u64,
    pub register_limit: Option<u32>,
}

/// The most that a piece of a slice should weigh. `None` if a slice with functions of these sizes is not worth cutting.
pub fn piece_size(sizes: impl Iterator<Item = u64>, usual: u64) -> Option<u64> {
    let weights: Vec<u64> = sizes.map(|instructions| instructions + INSTRUCTIONS_PER_FUNCTION).collect();
    let total: u64 = weights.iter().sum();
    let is_worth_it = total >= SMALLEST_SLICE && weights.iter().all(|&weight| weight <= total / 2);
    // In steps, so that an edit seldom changes it.
    is_worth_it.then(|| (total / MOST_PIECES).next_power_of_two().max(usual))
}

/// Where callers wait for callees, no group calls a later one.
pub fn divide(outline: &Outline, piece_size: u64) -> Vec<Group> {
    let mut cycles = cycles(outline);
    // Functions of one height do not call each other, so their pieces need not wait for each other.
    cycles.sort_by_key(|cycle| (cycle.class, cycle.height, cycle.functions[0]));
    let mut groups = Vec::new();
    for of_one_class in cycles.chunk_by(|a, b| a.class == b.class) {
        let name = |cycle: &Cycle| &outline.references.names[cycle.functions[0]];
        let items: Vec<_> = of_one_class.iter().map(|cycle| (name(cycle), cycle.weight)).collect();
        groups.extend(graphs::runs(&items, piece_size).into_iter().map(|run| Group::of(&of_one_class[run])));
    }
    groups
}

impl Group {
    fn of(cycles: &[Cycle]) -> Self {
        Self {
            functions: cycles.iter().flat_map(|cycle| &cycle.functions).copied().collect(),
            weight: cycles.iter().map(|cycle| cycle.weight).sum(),
            register_limit: cycles[0].class.1,
        }
    }
}

fn cycles(outline: &Outline) -> Vec<Cycle> {
    let (mut cycles, mut heights) = (Vec::new(), vec![0; outline.entries.len()]);
    let callees = |caller: usize| {
        let is_code = matches!(outline.entries[caller].sort, Sort::Function | Sort::Kernel);
        outline.used_by(caller, Sort::Function).filter(move |_| is_code)
    };
    for functions in graphs::cycles_bottom_up(heights.len(), callees) {
        let first = &outline.entries[functions[0]];
        if !matches!(first.sort, Sort::Function | Sort::Kernel) {
            continue;
        }
        let below = functions.iter().flat_map(|&caller| callees(caller)).map(|callee| heights[callee]).max();
        let height = below.unwrap_or_default() + 1;
        functions.iter().for_each(|&function| heights[function] = height);
        let sizes =
            functions.iter().map(|&function| outline.entries[function].instructions + INSTRUCTIONS_PER_FUNCTION);
        cycles.push(Cycle { weight: sizes.sum(), class: (first.sort, first.register_limit), height, functions });
    }
    cycles
}
