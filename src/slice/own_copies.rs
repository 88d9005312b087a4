//! Lets a slice use its own file's copy of an inline function or constant.
//!
//! C++ compiles those into every file that uses them, and the first file's copy prevails. A slice that took that one
//! would depend on which file came first, and would miss the cache whenever that file changed. With its own file's
//! copy it is the same slice in every program.
//!
//! The language promises that all copies mean the same, but programs break that promise, and the peer would use the
//! first. So a copy stands in only if its [digest](crate::bitcode::digest) proves it equal.

use super::graph::{Graph, Node};
use crate::symbols::Binding;
use std::collections::HashMap;

/// Maps each prevailing definition to the equal one in `unit`, if there is one.
pub fn of(graph: &Graph, unit: usize) -> HashMap<Node, Node> {
    let is_odr = |node| graph.symbol(node).binding == Binding::Odr;
    let mut copies = HashMap::new();
    for own in graph.nodes_of(unit) {
        let winner = graph.meaning(own);
        if winner != own && is_odr(winner) && is_odr(own) && are_equal(graph, winner, own) {
            copies.insert(winner, own);
        }
    }
    copies
}

fn are_equal(graph: &Graph, winner: Node, own: Node) -> bool {
    let digest = graph.symbol(winner).digest;
    digest.is_some() && digest == graph.symbol(own).digest && may_be_copied(graph, winner) && may_be_copied(graph, own)
}

/// Whether a slice may have its own copy of `node`, and of the local constants that `node` reaches.
fn may_be_copied(graph: &Graph, node: Node) -> bool {
    // A copy that lost is dead, so it has not been searched for ties.
    if graph.unit(node).summary.has_printf_formats {
        return false;
    }
    let is_local = |&target: &Node| graph.symbol(target).binding == Binding::Local;
    let reached = graph.walk(&[node], |user| graph.edges(user).map(|(target, _)| target).filter(is_local));
    reached.into_iter().all(|node| {
        let (symbol, facts) = (graph.symbol(node), graph.facts[node]);
        let could_be_tied = symbol.bond.is_some() || symbol.assembly.is_some() || symbol.section.is_some();
        !facts.owned && !facts.aliased && facts.tie.is_none() && !could_be_tied
    })
}
