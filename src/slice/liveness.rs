//! Marks the symbols that the GC roots reach, as a linker does for `--gc-sections`. Those symbols are *live*, and all
//! other symbols are never compiled.

use super::gc_roots::names_used_outside_bitcode;
use super::graph::{Graph, Node, NodeSet};
use crate::model;

#[derive(Clone)]
pub struct Liveness {
    /// The definitions that are kept even if no bitcode refers to them.
    pub gc_roots: NodeSet,
    /// The GC roots and all that they refer to, directly or not.
    pub live: NodeSet,
    /// What is reached from the kernels and functions that are dropped as unused, or that `--offlink-kernel` leaves
    /// out.
    pub used_by_omitted_code: NodeSet,
}

impl Liveness {
    /// Marks all that `candidates`, the GC roots, reach as live.
    pub fn mark(graph: &Graph, candidates: NodeSet) -> Self {
        let live = graph.reachable_from(candidates.iter().filter(|&root| !is_kept_only_if_used(graph, root)));
        let mut gc_roots = NodeSet::new(graph);
        for root in candidates.iter().filter(|&root| live.contains(root)) {
            gc_roots.insert(root);
        }
        Self { gc_roots, live, used_by_omitted_code: NodeSet::new(graph) }
    }
}

/// Returns whether `root` is a GC root only if other live code refers to it. OpenMP's runtime always defines the RPC
/// client, which would make the host run a server thread for a program that never calls the host. Only the bitcode's
/// uses can be followed, so the client stays if machine code, assembly or an option names it.
fn is_kept_only_if_used(graph: &Graph, root: Node) -> bool {
    graph.is_in_openmp_runtime(root)
        && graph.symbol(root).name == model::RPC_CLIENT
        && !graph.program.is_named_by_options(model::RPC_CLIENT)
        && !names_used_outside_bitcode(graph).contains(model::RPC_CLIENT)
}
