//! Finds the functions that must stay in one object so that each kernel gets the same amount of `__shared__` memory.
//!
//! This is for a target whose linker lays that memory out. The linker lets the variables of different kernels overlap.
//! The gaps between the variables, and so a kernel's total, may depend on the order in which the linker meets them.

use super::graph::{Extent, NodeIndex, NodeKind, SymbolGraph};
use std::collections::{BTreeMap, BTreeSet};

/// Returns the functions and kernels that use shared variables, unless the order of those variables cannot matter.
pub fn inseparable_users(graph: &SymbolGraph) -> Vec<NodeIndex> {
    let mut users_by_variable: BTreeMap<NodeIndex, Vec<NodeIndex>> = BTreeMap::new();
    for user in graph.nodes_of_kind(NodeKind::Function).chain(graph.nodes_of_kind(NodeKind::Kernel)) {
        for variable in shared_variables_of(graph, user) {
            users_by_variable.entry(variable).or_default().push(user);
        }
    }

    let is_one_kernel = |users: &Vec<NodeIndex>| users.len() == 1 && graph.nodes[users[0]].kind == NodeKind::Kernel;
    let extents: Vec<Extent> =
        users_by_variable.keys().filter_map(|&variable| graph.nodes[variable].group_shared).collect();
    if users_by_variable.len() < 2
        || users_by_variable.values().all(is_one_kernel)
        || (need_no_padding(&extents) && kernels_reach_the_same_variables(graph))
    {
        return Vec::new();
    }
    users_by_variable.into_values().flatten().collect()
}

fn shared_variables_of(graph: &SymbolGraph, user: NodeIndex) -> impl Iterator<Item = NodeIndex> {
    graph.used_nodes(user).filter(|&used| graph.nodes[used].group_shared.is_some())
}

/// Returns whether variables with these `extents` leave no gap in any order. An alignment of 0 is one that the backend
/// chooses.
fn need_no_padding(extents: &[Extent]) -> bool {
    let strictest = extents.iter().map(|extent| extent.alignment).max().unwrap_or_default();
    extents.iter().all(|extent| extent.alignment > 0 && extent.size % strictest == 0)
}

/// What a kernel reaches by direct calls. The linker finds the rest from the types of the indirect calls.
#[derive(Default, PartialEq)]
struct DirectReach {
    variables: BTreeSet<NodeIndex>,
    indirect_call_types: BTreeSet<usize>,
}

/// Returns whether each kernel that may reach a shared variable reaches the same ones, so that none can overlap
/// another.
fn kernels_reach_the_same_variables(graph: &SymbolGraph) -> bool {
    let reaches = graph.nodes_of_kind(NodeKind::Kernel).map(|kernel| direct_reach(graph, kernel));
    let mut reaches = reaches.filter(|reach| *reach != DirectReach::default());
    let Some(first) = reaches.next() else { return false };
    reaches.all(|reach| reach == first)
}

fn direct_reach(graph: &SymbolGraph, kernel: NodeIndex) -> DirectReach {
    let mut reach = DirectReach::default();
    let mut seen = BTreeSet::from([kernel]);
    let mut pending = vec![kernel];
    while let Some(function) = pending.pop() {
        let node = &graph.nodes[function];
        reach.variables.extend(shared_variables_of(graph, function));
        reach.indirect_call_types.extend(&node.indirect_call_types);
        for &callee in &node.callees {
            if seen.insert(callee) {
                pending.push(callee);
            }
        }
    }
    reach
}
