//! Marks the symbols that the GC roots reach, as a linker does for `--gc-sections`. Those symbols are *live*, and all
//! other symbols are never compiled.

use super::graph::{Graph, NodeSet};

pub struct Liveness {
    /// The definitions that are kept even if no bitcode refers to them.
    pub gc_roots: NodeSet,
    /// The GC roots and all that they refer to, directly or not.
    pub live: NodeSet,
    /// What is reached from the kernels and functions that `--offlink-kernel` leaves out. Empty without that option.
    pub used_by_omitted_code: NodeSet,
}

impl Liveness {
    /// Marks all that `gc_roots` reach as live.
    pub fn mark(graph: &Graph, gc_roots: NodeSet) -> Self {
        let live = graph.reachable_from(gc_roots.iter());
        Self { gc_roots, live, used_by_omitted_code: NodeSet::new(graph) }
    }
}
