//! Decides which functions share a piece.
//!
//! A *slice* is a module that has been optimized as a whole, and a *piece* is a share of it whose code is generated
//! separately. The functions that cannot be separated form groups first. Neighbouring groups are then merged up to the
//! size of a piece. A function's *weight* estimates its compile time, in instructions.

use super::graph::{NodeIndex, NodeKind, SymbolGraph};
use super::{Reach, shared_memory};
use crate::graphs::{self, WeightedItem};
use crate::llvm::Module;
use crate::symbols::INSTRUCTIONS_PER_FUNCTION;
use crate::target::PieceRules;
use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;
use std::collections::BTreeMap;

/// Each piece reads the symbols of the whole slice. So a slice with many symbols gets about this many pieces, of
/// whatever size that takes, unless pieces of [`WEIGHT_PER_SYMBOL`] are smaller.
const MAX_PIECES: u64 = 64;
/// A piece that weighs this much for each symbol of its slice spends little of its time on reading those symbols.
const WEIGHT_PER_SYMBOL: u64 = 2;
/// The weight of the smallest slice that is cut. A smaller slice is soon compiled, and most links have other slices to
/// keep the threads busy.
const MIN_SLICE_WEIGHT: u64 = 8192;

/// Functions that are compiled in one piece.
pub struct Group {
    pub functions: Vec<NodeIndex>,
    pub weight: u64,
    pub reach: Reach,
}

impl Group {
    fn new(graph: &SymbolGraph, functions: Vec<NodeIndex>, reach: Reach) -> Self {
        let weight = functions.iter().map(|&function| function_weight(graph.nodes[function].instructions)).sum();
        Self { functions, weight, reach }
    }

    fn merge(groups: &[Self]) -> Self {
        Self {
            functions: groups.iter().flat_map(|group| &group.functions).copied().collect(),
            weight: groups.iter().map(|group| group.weight).sum(),
            reach: groups.iter().map(|group| group.reach).max().unwrap_or_default(),
        }
    }

    /// Returns whether the group has a kernel that needs the resource usage of functions in other pieces.
    fn has_dependent_kernel(&self) -> bool {
        self.reach != Reach::DirectCallees
    }
}

fn function_weight(instructions: u64) -> u64 {
    instructions + INSTRUCTIONS_PER_FUNCTION
}

/// Returns the most that a piece of `module` should weigh, which is at least `usual_size`. Returns `None` if the module
/// is not worth cutting, because it is small or one function has over half of its weight.
pub fn choose_piece_size(module: &Module, usual_size: u64) -> Option<u64> {
    let mut total = 0;
    let mut heaviest = 0;
    let symbols = module.symbols();
    for &value in &symbols {
        if value.is_function() && !value.is_declaration() {
            let weight = function_weight(value.real_instruction_count());
            total += weight;
            heaviest = heaviest.max(weight);
        }
    }
    if total < MIN_SLICE_WEIGHT || heaviest > total / 2 {
        return None;
    }

    // The size grows in steps, so that an edit seldom changes it.
    let size_for_symbols = (total / MAX_PIECES).min(symbols.len() as u64 * WEIGHT_PER_SYMBOL);
    Some(size_for_symbols.next_power_of_two().max(usual_size))
}

/// Divides the functions and kernels of `graph` into one group for each piece. No group calls a function of a later
/// one. A group weighs more than `piece_size` only if its functions cannot be separated.
pub fn group_functions(graph: &SymbolGraph, rules: &dyn PieceRules, piece_size: u64) -> Vec<Group> {
    let inseparable = if rules.calls_may_cross() { call_graph_sccs(graph) } else { connected_components(graph) };

    let mut groups = Vec::new();
    // A kernel's piece is compiled after the pieces of all functions that the kernel may call. So such kernels are
    // never merged with functions: the piece might have to wait for itself.
    for mergeable in inseparable.chunk_by(|a, b| a.has_dependent_kernel() == b.has_dependent_kernel()) {
        // The boundaries between pieces are chosen by hashes of these names, so that an edit seldom moves them.
        let mut items = Vec::new();
        for group in mergeable {
            items.push(WeightedItem { name: graph.name(group.functions[0]), weight: group.weight });
        }
        for run in graphs::split_into_runs(&items, piece_size) {
            groups.push(Group::merge(&mergeable[run]));
        }
    }
    groups
}

/// Returns a group for each strongly connected component of the graph of direct calls. A component is one function, or
/// several that are mutually recursive. Callees come before their callers, and kernels last.
fn call_graph_sccs(graph: &SymbolGraph) -> Vec<Group> {
    let nodes = &graph.nodes;
    // A function's height is the length of the longest chain of calls that starts there.
    let mut heights: IndexVec<NodeIndex, usize> = index_vec![0; nodes.len()];
    let mut reaches_cycle_or_indirect_call: IndexVec<NodeIndex, bool> = index_vec![false; nodes.len()];

    let mut groups = Vec::new();
    let callees_of = |caller: usize| nodes[NodeIndex::new(caller)].callees.iter().map(|callee| callee.index());
    for scc in graphs::sccs_bottom_up(nodes.len(), callees_of) {
        let functions: Vec<NodeIndex> = scc.into_iter().map(NodeIndex::new).collect();

        let mut height = 1;
        // The component is recursive or calls indirectly, or reaches a function that does either.
        let mut is_open_ended = false;
        for &caller in &functions {
            is_open_ended |= !nodes[caller].indirect_call_types.is_empty();
            for &callee in &nodes[caller].callees {
                height = height.max(heights[callee] + 1);
                let is_in_same_scc = functions.binary_search(&callee).is_ok();
                is_open_ended |= is_in_same_scc || reaches_cycle_or_indirect_call[callee];
            }
        }
        for &function in &functions {
            heights[function] = height;
            reaches_cycle_or_indirect_call[function] = is_open_ended;
        }

        let reach = match nodes[functions[0]].kind {
            NodeKind::Function => Reach::DirectCallees,
            NodeKind::Kernel if is_open_ended => Reach::AllFunctions,
            NodeKind::Kernel => Reach::TransitiveCallees,
            NodeKind::Variable | NodeKind::AddressOnlyVariable | NodeKind::Declaration => continue,
        };
        groups.push(Group::new(graph, functions, reach));
    }

    // Functions of one height do not call each other, so their pieces need not wait for each other.
    groups.sort_by_key(|group| {
        let first_function = group.functions[0];
        CompileOrder { reach: group.reach, height: heights[first_function], first_function }
    });
    groups
}

/// The sort key of a group. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CompileOrder {
    reach: Reach,
    height: usize,
    first_function: NodeIndex,
}

/// Returns the groups for a target on which no direct call may cross pieces. Functions and kernels are in one group if
/// one calls the other, if the backend may put the bytes of the same constant into the code of both, or if their shared
/// memory or launch bounds require it.
fn connected_components(graph: &SymbolGraph) -> Vec<Group> {
    let mut sets = UnionFind::new(graph.nodes.len());
    for (user, node) in graph.nodes.iter_enumerated() {
        for callee in &node.callees {
            sets.union(user.index(), callee.index());
        }
        for variable in graph.used_nodes_of_kind(user, NodeKind::Variable) {
            if graph.nodes[variable].is_copied_constant {
                sets.union(user.index(), variable.index());
            }
        }
    }
    for inseparable in [shared_memory::inseparable_users(graph), callers_under_launch_bounds(graph)] {
        for pair in inseparable.windows(2) {
            sets.union(pair[0].index(), pair[1].index());
        }
    }

    let mut functions_by_set: BTreeMap<usize, Vec<NodeIndex>> = BTreeMap::new();
    for (function, node) in graph.nodes.iter_enumerated() {
        if matches!(node.kind, NodeKind::Function | NodeKind::Kernel) {
            functions_by_set.entry(sets.find_mut(function.index())).or_default().push(function);
        }
    }

    let mut components: Vec<Vec<NodeIndex>> = functions_by_set.into_values().collect();
    components.sort_unstable();
    components.into_iter().map(|functions| Group::new(graph, functions, Reach::DirectCallees)).collect()
}

/// Returns the kernels and functions that must stay in one object because of launch bounds.
///
/// If a kernel with launch bounds makes a direct call, its bounds may change the code of every function in the same
/// object that makes a call. The result is then all such kernels, and all functions that make a direct call. If there
/// is no such kernel, the result is empty.
fn callers_under_launch_bounds(graph: &SymbolGraph) -> Vec<NodeIndex> {
    let makes_direct_call = |&node: &NodeIndex| !graph.nodes[node].callees.is_empty();
    let mut callers: Vec<NodeIndex> =
        graph.kernels_that_affect_callers.iter().copied().filter(makes_direct_call).collect();
    if !callers.is_empty() {
        callers.extend(graph.nodes_of_kind(NodeKind::Function).filter(makes_direct_call));
    }
    callers
}
