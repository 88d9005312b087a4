//! Finds the symbols whose address escapes in live code.
//!
//! Two copies of a function or a constant differ only in their addresses, so code that never sees an address cannot
//! tell them apart. `bitcode/uses.rs` has classified each use within its own module. This file combines those results
//! for the whole program, and corrects one assumption: passing a string to `puts` or the like does not let its address
//! escape, but that holds only if the program does not define that function itself.

use super::graph::{Graph, Node, NodeSet};
use super::liveness::Liveness;
use crate::bitcode::is_known_string_reader;

pub struct Escapes {
    /// The symbols whose address escapes: live code may compare it, keep it, or write through it.
    pub address_taken: NodeSet,
    /// The definitions that a live alias points to.
    pub aliasees: NodeSet,
}

impl Escapes {
    pub fn find(graph: &Graph, liveness: &Liveness) -> Self {
        let mut address_taken = NodeSet::new(graph);
        let mut aliasees = NodeSet::new(graph);
        for user in liveness.live.iter() {
            let is_alias = graph.symbol(user).is_alias();
            // It is not recorded which variable is passed to which callee. So if `user` calls the program's own `puts`
            // or the like, every variable that `user` refers to may escape.
            let variables_escape = graph.successors(user).any(|callee| replaces_string_reader(graph, callee));
            for edge in graph.edges(user) {
                if edge.escapes || (variables_escape && graph.is_variable(edge.target)) {
                    address_taken.insert(edge.target);
                }
                if is_alias {
                    aliasees.insert(edge.target);
                }
            }
        }
        Self { address_taken, aliasees }
    }
}

/// Returns whether `node` is the program's own `puts` or the like. Unlike the library's function, the program's may
/// keep the address that it is passed.
fn replaces_string_reader(graph: &Graph, node: Node) -> bool {
    is_known_string_reader(&graph.symbol(node).name) && !graph.is_undefined(node) && !graph.is_in_openmp_runtime(node)
}
