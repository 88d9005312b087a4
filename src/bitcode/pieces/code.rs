//! Decides which functions share a piece.

use super::Reach;
use super::outline::{Outline, Sort};
use crate::graphs;
use crate::symbols::INSTRUCTIONS_PER_FUNCTION;
use crate::target::PieceRules;
use petgraph::unionfind::UnionFind;
use std::collections::BTreeMap;

/// Each piece reads the symbols of the whole slice, so a large slice gets larger pieces rather than more than about these.
const MOST_PIECES: u64 = 64;
/// A smaller slice is soon compiled, and most links have others to keep the threads busy.
const SMALLEST_SLICE: u64 = 8192;

/// Functions that are compiled in one piece.
#[derive(Default)]
pub struct Group {
    pub functions: Vec<usize>,
    pub weight: u64,
    pub reach: Reach,
}

/// The most that a piece of a slice should weigh. `None` if a slice with functions of these sizes is not worth cutting.
pub fn piece_size(sizes: impl Iterator<Item = u64>, usual: u64) -> Option<u64> {
    let weights: Vec<u64> = sizes.map(|instructions| instructions + INSTRUCTIONS_PER_FUNCTION).collect();
    let total: u64 = weights.iter().sum();
    let is_worth_it = total >= SMALLEST_SLICE && weights.iter().all(|&weight| weight <= total / 2);
    // In steps, so that an edit seldom changes it.
    is_worth_it.then(|| (total / MOST_PIECES).next_power_of_two().max(usual))
}

/// No group calls a function of a later one.
pub fn divide(outline: &Outline, rules: &dyn PieceRules, piece_size: u64) -> Vec<Group> {
    let inseparable = if rules.calls_may_cross() { sccs_bottom_up(outline) } else { connected_functions(outline) };
    let mut groups = Vec::new();
    // A kernel's piece is compiled after those of the functions that it may call, so it must hold none of them.
    let has_kernel = |group: &Group| group.reach != Reach::DirectCallees;
    for alike in inseparable.chunk_by(|a, b| has_kernel(a) == has_kernel(b)) {
        let name = |group: &Group| &outline.references.names[group.functions[0]];
        let items: Vec<_> =
            alike.iter().map(|group| graphs::WeightedItem { name: name(group), weight: group.weight }).collect();
        groups.extend(graphs::split_into_runs(&items, piece_size).into_iter().map(|run| Group::joined(&alike[run])));
    }
    groups
}

impl Group {
    fn new(outline: &Outline, functions: Vec<usize>, reach: Reach) -> Self {
        let weight_of = |&function: &usize| outline.entries[function].instructions + INSTRUCTIONS_PER_FUNCTION;
        Self { weight: functions.iter().map(weight_of).sum(), functions, reach }
    }

    fn joined(groups: &[Self]) -> Self {
        Self {
            functions: groups.iter().flat_map(|group| &group.functions).copied().collect(),
            weight: groups.iter().map(|group| group.weight).sum(),
            reach: groups.iter().map(|group| group.reach).max().unwrap_or_default(),
        }
    }
}

/// The cycles of direct calls, most of which are one function. Callees come before their callers, and kernels last.
fn sccs_bottom_up(outline: &Outline) -> Vec<Group> {
    let entries = &outline.entries;
    // For each function, the longest chain of calls that starts there.
    let mut heights = vec![0; entries.len()];
    let mut reaches_cycle_or_pointer = vec![false; entries.len()];
    let mut cycles = Vec::new();
    for functions in graphs::sccs_bottom_up(entries.len(), |caller| entries[caller].callees.iter().copied()) {
        let mut height = 1;
        let mut is_open_ended = false;
        for &caller in &functions {
            is_open_ended |= entries[caller].calls_a_pointer;
            for &callee in &entries[caller].callees {
                height = height.max(heights[callee] + 1);
                is_open_ended |= reaches_cycle_or_pointer[callee] || functions.binary_search(&callee).is_ok();
            }
        }
        for &function in &functions {
            heights[function] = height;
            reaches_cycle_or_pointer[function] = is_open_ended;
        }
        let reach = match entries[functions[0]].sort {
            Sort::Function => Reach::DirectCallees,
            Sort::Kernel if is_open_ended => Reach::AllFunctions,
            Sort::Kernel => Reach::TransitiveCallees,
            _ => continue,
        };
        cycles.push(Group::new(outline, functions, reach));
    }
    // Functions of one height do not call each other, so their pieces need not wait for each other.
    cycles.sort_by_key(|cycle| (cycle.reach, heights[cycle.functions[0]], cycle.functions[0]));
    cycles
}

/// The sets of functions and kernels that are connected by direct calls, or by a constant that they copy from.
fn connected_functions(outline: &Outline) -> Vec<Group> {
    let mut sets = UnionFind::new(outline.entries.len());
    for (caller, entry) in outline.entries.iter().enumerate() {
        for &callee in &entry.callees {
            sets.union(caller, callee);
        }
        for variable in outline.used_by(caller, Sort::Variable) {
            if outline.entries[variable].is_copied_constant {
                sets.union(caller, variable);
            }
        }
    }
    for together in [users_of_overlapping_shared_memory(outline), callers_under_launch_bounds(outline)] {
        for pair in together.windows(2) {
            sets.union(pair[0], pair[1]);
        }
    }
    let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (symbol, entry) in outline.entries.iter().enumerate() {
        if matches!(entry.sort, Sort::Function | Sort::Kernel) {
            members.entry(sets.find_mut(symbol)).or_default().push(symbol);
        }
    }
    let mut connected: Vec<Vec<usize>> = members.into_values().collect();
    connected.sort_unstable();
    connected.into_iter().map(|functions| Group::new(outline, functions, Reach::DirectCallees)).collect()
}

/// The linker lets group-shared variables of different kernels overlap, and the gaps that it leaves depend on the order in
/// which it meets them. So all their users stay in one object, unless there is one variable or each is one kernel's own.
fn users_of_overlapping_shared_memory(outline: &Outline) -> Vec<usize> {
    let mut users_by_variable: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for user in outline.symbols_of(Sort::Function).chain(outline.symbols_of(Sort::Kernel)) {
        for variable in outline.used_by(user, Sort::Variable) {
            if outline.entries[variable].is_group_shared {
                users_by_variable.entry(variable).or_default().push(user);
            }
        }
    }
    let is_one_kernel = |users: &Vec<usize>| users.len() == 1 && outline.entries[users[0]].sort == Sort::Kernel;
    if users_by_variable.len() < 2 || users_by_variable.values().all(is_one_kernel) {
        return Vec::new();
    }
    users_by_variable.into_values().flatten().collect()
}

/// The kernels with launch bounds that call a function by name and, if there are any, each function that does so.
fn callers_under_launch_bounds(outline: &Outline) -> Vec<usize> {
    let calls_by_name = |&symbol: &usize| !outline.entries[symbol].callees.is_empty();
    let mut together: Vec<usize> = outline.kernels_that_affect_callers.iter().copied().filter(calls_by_name).collect();
    if !together.is_empty() {
        together.extend(outline.symbols_of(Sort::Function).filter(calls_by_name));
    }
    together
}
