//! Lets a slice (a few kernels that are compiled as one module) take an inline function or variable from the input
//! file, or *unit*, that defines those kernels.
//!
//! C++ compiles such a definition into every file that uses it, and the first file's copy prevails. A slice that took
//! the prevailing copy would depend on which file came first, and would miss the cache whenever that file changed.
//! With its own file's copy, the slice is the same in every program.
//!
//! The one-definition rule (ODR) says that all copies are equivalent, but programs break it, and
//! `clang-linker-wrapper` would use the first. So a copy is substituted only if its [digest](crate::bitcode::digest)
//! proves that the copy equals the prevailing definition.

use super::Analysis;
use super::graph::{Node, breadth_first};
use crate::resolve::UnitIndex;
use crate::symbols::{Binding, Symbol};
use std::collections::HashMap;

/// Maps a prevailing definition to an equal copy that a slice takes instead.
pub type Substitutes = HashMap<Node, Node>;

/// Returns the copies in the input `unit` that may replace the prevailing definitions of other inputs.
pub fn find_substitutes(analysis: &Analysis, unit: UnitIndex) -> Substitutes {
    let graph = &analysis.graph;
    let mut substitutes = Substitutes::new();
    for copy in graph.nodes_in_unit(unit) {
        let prevailing = graph.prevailing(copy);
        if prevailing != copy
            && are_equal_odr_definitions(graph.symbol(prevailing), graph.symbol(copy))
            && is_freely_copyable(analysis, prevailing)
            && is_freely_copyable(analysis, copy)
        {
            substitutes.insert(prevailing, copy);
        }
    }
    substitutes
}

fn are_equal_odr_definitions(a: &Symbol, b: &Symbol) -> bool {
    a.binding == Binding::Odr && b.binding == Binding::Odr && a.digest.is_some() && a.digest == b.digest
}

/// Returns whether any slice may have its own copy of `definition`, and of the local symbols that it reaches.
///
/// A copy that does not prevail is dead, and the earlier phases examine only live symbols. So it is not enough that
/// they found no reason against copying. This function also rejects each property that could have made a live symbol
/// *anchored*, which means confined to the one slice that holds everything inseparable: a dependency that is not a
/// reference, inline assembly, a named section, or being the target of an alias.
fn is_freely_copyable(analysis: &Analysis, definition: Node) -> bool {
    let Analysis { graph, escapes, anchoring, copyability, .. } = analysis;
    // If a file uses AMD's buffered `printf`, all of its code is anchored.
    if graph.unit(definition).summary.has_printf_formats {
        return false;
    }

    let is_local = |&node: &Node| graph.symbol(node).binding == Binding::Local;
    for node in breadth_first(&[definition], |user| graph.successors(user).filter(is_local)) {
        let symbol = graph.symbol(node);
        let may_be_anchored = anchoring.reason(node).is_some()
            || symbol.implicit_dependency.is_some()
            || symbol.assembly.is_some()
            || symbol.section.is_some();
        if may_be_anchored || copyability.is_non_copyable(node) || escapes.aliasees.contains(node) {
            return false;
        }
    }
    true
}
