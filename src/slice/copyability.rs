//! Decides which definitions may be copied into every slice (separately compiled module) that uses them.
//!
//! A definition is non-copyable unless it is of one of the few kinds that are proven safe to copy. One slice defines a
//! non-copyable symbol, and the others import it.

use super::anchor::Anchoring;
use super::escapes::Escapes;
use super::gc_roots::ExternalUses;
use super::graph::{Graph, Node, NodeSet};
use super::liveness::Liveness;
use crate::symbols::{Binding, SymbolKind};

/// The size in bytes of the largest variable that is copied. A larger variable would swell the image once for each
/// slice.
const MAX_COPIED_VARIABLE_SIZE: u64 = 4096;
/// The size in bytes of the largest variable without pointers that is copied. This limit is lower because copying gains
/// less: a slice that imports such a variable is still given its value for constant folding.
const MAX_COPIED_PLAIN_DATA_SIZE: u64 = 256;

pub struct Copyability {
    non_copyable: NodeSet,
}

impl Copyability {
    pub fn decide(
        graph: &Graph,
        external: &ExternalUses,
        liveness: &Liveness,
        escapes: &Escapes,
        anchoring: &Anchoring,
    ) -> Self {
        let classifier = Classifier { graph, external, liveness, escapes, anchoring };
        let mut non_copyable = NodeSet::new(graph);
        for node in graph.nodes() {
            if graph.is_bitcode_definition(node) && !classifier.may_be_copied(node) {
                non_copyable.insert(node);
            }
        }
        Self { non_copyable }
    }

    /// Returns whether `node` is a bitcode definition that exactly one slice must hold.
    pub fn is_non_copyable(&self, node: Node) -> bool {
        self.non_copyable.contains(node)
    }

    /// Returns whether each slice that uses `node` has its own copy of it: of its definition if that is in bitcode,
    /// and otherwise of its declaration.
    pub fn is_copyable(&self, node: Node) -> bool {
        !self.is_non_copyable(node)
    }
}

struct Classifier<'a> {
    graph: &'a Graph<'a>,
    external: &'a ExternalUses,
    liveness: &'a Liveness,
    escapes: &'a Escapes,
    anchoring: &'a Anchoring,
}

impl Classifier<'_> {
    /// Returns whether each slice that uses the definition `node` may hold it.
    fn may_be_copied(&self, node: Node) -> bool {
        let symbol = self.graph.symbol(node);
        match symbol.kind {
            SymbolKind::Kernel | SymbolKind::OtherAlias => false,
            // No call may lead from one slice to another, so a function is never imported. A function that must exist
            // once is *anchored* instead: all its users go to one slice, so only one copy is made.
            SymbolKind::Function | SymbolKind::FunctionAlias => true,
            // Group-shared memory lives for one launch, so no two kernels see the same instance.
            SymbolKind::Variable if symbol.is_group_shared() => true,
            // An `available_externally` definition is only a value to fold.
            SymbolKind::Variable if symbol.binding == Binding::AvailableExternally => true,
            SymbolKind::Variable => self.is_small_read_only_value(node),
        }
    }

    /// Returns whether the variable `node` is only ever read, only by bitcode, and is cheap to copy.
    fn is_small_read_only_value(&self, node: Node) -> bool {
        let symbol = self.graph.symbol(node);
        // The strings of OpenMP's runtime are for its own messages, and never reach the program.
        let is_runtime_string = self.graph.is_in_openmp_runtime(node) && symbol.constant && symbol.unnamed_address;
        if self.escapes.address_taken.contains(node) && !is_runtime_string {
            return false;
        }

        let is_used_outside = self.liveness.gc_roots.contains(node)
            || self.external.externally_initialized.contains(node)
            || self.anchoring.reason(node).is_some()
            || symbol.section.is_some();
        // Some targets have a memory that is too small for a copy in each slice, such as NVIDIA's constant memory.
        let is_in_scarce_memory =
            self.graph.program.target.family().slicing.scarce_address_space() == Some(symbol.address_space);
        if is_used_outside || is_in_scarce_memory {
            return false;
        }

        let is_plain_data = symbol.references.is_empty() && !is_runtime_string;
        let max_size = if is_plain_data { MAX_COPIED_PLAIN_DATA_SIZE } else { MAX_COPIED_VARIABLE_SIZE };
        symbol.size <= max_size
    }
}
