//! Guesses, from the summaries alone, what each function costs to compile. The unit is one instruction.
//!
//! A function that is inlined costs as much again for each caller, however the program is sliced. One that *stays
//! apart* costs once for each slice that reaches it, so only such functions make slicing dear.

use super::graph::{Graph, Node};
use crate::graphs;
use crate::symbols::{INSTRUCTIONS_PER_FUNCTION, Kind};

/// About where the inliner gives up. On GPUs it goes eleven times as far as on a CPU.
const LARGEST_INLINED: u64 = 600;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub stays_apart: bool,
    /// With all that is inlined into it.
    pub own: u64,
    /// Of the functions that stay apart among it and all that it calls. One that is reached in two ways counts twice.
    pub apart: u64,
}

/// One for each node. Without `optimizes` nothing is inlined.
pub fn of(graph: &Graph, optimizes: bool) -> Vec<Cost> {
    // OpenMP's runtime melts into each kernel, so it says nothing of that kernel's share.
    let counts = |node: Node| {
        let is_code = !matches!(graph.symbol(node).kind, Kind::Variable | Kind::OtherAlias);
        is_code
            && graph.facts[node].live
            && graph.is_bitcode_definition(node)
            && !(optimizes && graph.in_openmp_runtime(node))
    };
    let callees = |caller: Node| {
        let targets = counts(caller).then(|| graph.edges(caller)).into_iter().flatten();
        let mut callees: Vec<Node> =
            targets.map(|(target, _)| target).filter(|&target| !graph.facts[target].owned).collect();
        callees.dedup();
        callees
    };
    let mut costs = vec![Cost::default(); graph.nodes().len()];
    for cycle in graphs::cycles_bottom_up(costs.len(), callees) {
        for &node in cycle.iter().filter(|&&node| counts(node)) {
            let (symbol, callees) = (graph.symbol(node), callees(node));
            let inlined = callees.iter().map(|&callee| costs[callee]).filter(|callee| !callee.stays_apart);
            let size = inlined.fold(symbol.size, |size, callee| size.saturating_add(callee.own));
            let is_recursive = cycle.len() > 1 || callees.contains(&node);
            let is_kernel = graph.is_kernel(node);
            let stays_apart =
                !is_kernel && (!optimizes || symbol.never_inlined || is_recursive || size > LARGEST_INLINED);
            let own = size + if stays_apart || is_kernel { INSTRUCTIONS_PER_FUNCTION } else { 0 };
            let below = callees.iter().map(|&callee| costs[callee].apart);
            costs[node] =
                Cost { stays_apart, own, apart: below.fold(if stays_apart { own } else { 0 }, u64::saturating_add) };
        }
    }
    costs
}
