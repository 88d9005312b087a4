//! Decides which symbols have one owner. All do, but for the few kinds that are proven safe to copy.

use super::graph::{Graph, Node};
use crate::bitcode::is_trusted_with_text;
use crate::symbols::{Binding, Kind};

/// A larger table would swell the image once for each slice.
const LARGEST_COPIED_VARIABLE: u64 = 4096;
/// The same for plain data, which loses nothing by having an owner: other slices still know its value.
const LARGEST_COPIED_DATA: u64 = 256;

/// Marks what the roots reach, and what of that is observed.
pub fn mark_live(graph: &mut Graph) {
    let live = graph.closure(graph.nodes().filter(|&node| graph.facts[node].root));
    for node in graph.nodes().filter(|&node| live[node]) {
        graph.facts[node].live = true;
        let is_alias = graph.symbol(node).is_alias();
        let edges: Vec<(Node, bool)> = graph.edges(node).collect();
        let may_give_texts_away = edges.iter().any(|&(target, _)| replaces_text_reader(graph, target));
        for (target, observes) in edges {
            let is_data = graph.symbol(target).kind == Kind::Variable;
            graph.facts[target].observed |= observes || may_give_texts_away && is_data;
            graph.facts[target].aliased |= is_alias;
        }
    }
}

/// Whether `node` is the program's own `puts` or the like. Unlike the library's, that may keep its argument.
fn replaces_text_reader(graph: &Graph, node: Node) -> bool {
    is_trusted_with_text(&graph.symbol(node).name) && !graph.is_undefined(node) && !graph.in_openmp_runtime(node)
}

pub fn assign(graph: &mut Graph) {
    for node in graph.nodes() {
        graph.facts[node].owned = graph.is_bitcode_definition(node) && !follows_its_users(graph, node);
    }
}

/// Whether each slice that uses `node` holds its definition.
fn follows_its_users(graph: &Graph, node: Node) -> bool {
    let symbol = graph.symbol(node);
    match symbol.kind {
        Kind::Kernel | Kind::OtherAlias => false,
        // No call crosses a slice. A function that must exist once has a tie, which brings all its users to one slice.
        Kind::Function | Kind::FunctionAlias => true,
        // The first lives for one launch, and the second is only a value to fold.
        Kind::Variable => {
            symbol.is_group_shared() || symbol.binding == Binding::Inlinable || is_plain_value(graph, node)
        }
    }
}

/// Whether a variable is only ever read, by code that we can see, and is cheap to copy.
fn is_plain_value(graph: &Graph, node: Node) -> bool {
    let (symbol, facts) = (graph.symbol(node), graph.facts[node]);
    // The texts of OpenMP's runtime are for its own messages, and never reach the program.
    let is_runtime_text = graph.in_openmp_runtime(node) && symbol.constant && symbol.unnamed_address;
    let is_only_read = !facts.observed || is_runtime_text;
    let is_known_outside = facts.root || facts.settable || facts.tie.is_some() || symbol.section.is_some();
    let is_scarce = graph.program.target.family().slicing.scarce_address_space() == Some(symbol.address_space);
    let is_data = symbol.references.is_empty() && !is_runtime_text;
    let largest = if is_data { LARGEST_COPIED_DATA } else { LARGEST_COPIED_VARIABLE };
    is_only_read && !is_known_outside && !is_scarce && symbol.size <= largest
}
