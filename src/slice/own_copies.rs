//! Lets a slice use its own file's copy of an inline function or constant.
//!
//! C++ compiles those into every file that uses them, and the first file's copy prevails. A slice that took that one
//! would depend on which file came first, and would miss the cache whenever that file changed. With its own file's
//! copy it is the same slice in every program.
//!
//! The language promises that all copies mean the same, but programs break that promise, and the peer would use the
//! first. So a copy stands in only if it is seen to be equal.

use super::graph::{Graph, Node};
use crate::symbols::Binding;
use std::collections::HashMap;

/// How far to follow references to local symbols, such as a function's string literals.
const DEEPEST_COMPARISON: u32 = 2;

/// Maps each prevailing definition to the equal one in `unit`, if there is one.
pub fn of(graph: &Graph, unit: usize) -> HashMap<Node, Node> {
    let is_odr = |node| graph.symbol(node).binding == Binding::Odr;
    let mut copies = HashMap::new();
    for own in graph.nodes_of(unit) {
        let winner = graph.meaning(own);
        if winner != own && is_odr(winner) && is_odr(own) && are_equal(graph, winner, own, 0) {
            copies.insert(winner, own);
        }
    }
    copies
}

fn are_equal(graph: &Graph, a: Node, b: Node, depth: u32) -> bool {
    let outline_of_a = Outline::of(graph, a);
    if depth > DEEPEST_COMPARISON || outline_of_a.is_none() || outline_of_a != Outline::of(graph, b) {
        return false;
    }
    let (a, b) = (References::of(graph, a), References::of(graph, b));
    let locals_match = |(&(a, a_observes), &(b, b_observes)): (&(Node, bool), &(Node, bool))| {
        a_observes == b_observes && are_equal(graph, a, b, depth + 1)
    };
    a.global == b.global && a.local.len() == b.local.len() && a.local.iter().zip(&b.local).all(locals_match)
}

/// A definition, apart from what it refers to.
#[derive(PartialEq)]
struct Outline {
    fingerprint: u64,
    size: u64,
    alignment: u32,
    calls_indirectly: bool,
}

impl Outline {
    /// `None` for what may not be copied at all.
    fn of(graph: &Graph, node: Node) -> Option<Self> {
        let (symbol, facts) = (graph.symbol(node), graph.facts[node]);
        // A copy that lost is dead, so it has not been searched for ties.
        let could_be_tied = symbol.bond.is_some()
            || symbol.assembly.is_some()
            || symbol.section.is_some()
            || graph.unit(node).summary.has_printf_formats;
        if facts.owned || facts.aliased || facts.tie.is_some() || could_be_tied {
            return None;
        }
        Some(Self {
            fingerprint: symbol.fingerprint?,
            size: symbol.size,
            alignment: symbol.alignment,
            calls_indirectly: symbol.calls_indirectly,
        })
    }
}

/// What a definition refers to, each with whether it observes that.
struct References<'p> {
    /// Each file has its own, so these must be compared in turn.
    local: Vec<(Node, bool)>,
    /// A name means one thing in all files. Sorted.
    global: Vec<(&'p str, bool)>,
}

impl<'p> References<'p> {
    fn of(graph: &Graph<'p>, node: Node) -> Self {
        let (mut local, mut global) = (Vec::new(), Vec::new());
        for (target, observes) in graph.edges(node) {
            match graph.symbol(target) {
                symbol if symbol.binding == Binding::Local => local.push((target, observes)),
                symbol => global.push((symbol.name.as_str(), observes)),
            }
        }
        global.sort_unstable();
        Self { local, global }
    }
}
