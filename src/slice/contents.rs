//! Finds all the symbols that each slice (separately compiled module) needs.
//!
//! Placement has given each slice its *slice roots*: the kernels and other symbols that it defines for the whole
//! program. A walk from the slice roots finds the rest. It passes through *copyable* symbols, of which each slice has a
//! private copy. It stops at the *non-copyable* symbols of other slices, which exist once in the image and which this
//! slice imports.

use super::Analysis;
use super::graph::{Node, breadth_first};
use super::odr_copies::{self, Substitutes};
use super::placement::{ANCHOR_SLICE, DATA_SLICE, PlacedSliceIndex, Placement};
use crate::resolve::UnitIndex;
use std::collections::{HashMap, HashSet};

/// The symbols that one slice defines or refers to.
pub struct SliceContents {
    pub index: PlacedSliceIndex,
    /// The slice roots that are kernels.
    pub kernels: Vec<Node>,
    /// The slice roots, followed by their dependencies in breadth-first order.
    pub nodes: Vec<Node>,
    root_count: usize,
}

impl SliceContents {
    /// Returns the symbols that the slice defines for the whole program.
    pub fn roots(&self) -> &[Node] {
        &self.nodes[..self.root_count]
    }

    /// Returns the symbols that the slice copies or imports.
    pub fn dependencies(&self) -> &[Node] {
        &self.nodes[self.root_count..]
    }
}

/// Returns the contents of each slice of `placement`, in order.
pub fn collect(analysis: &Analysis, placement: &Placement) -> Vec<SliceContents> {
    let graph = &analysis.graph;
    let no_substitutes = Substitutes::new();
    let mut substitutes_by_unit: HashMap<UnitIndex, Substitutes> = HashMap::new();

    let mut contents = Vec::new();
    for (index, roots) in placement.roots.iter_enumerated() {
        let kernels: Vec<Node> = roots.iter().copied().filter(|&root| graph.is_kernel(root)).collect();
        // A slice of one file's kernels takes that file's copies of inline functions, so that its cache key does not
        // depend on other files. The anchor slice and the data slice serve the whole program.
        let belongs_to_one_file = index != ANCHOR_SLICE && index != DATA_SLICE;
        let substitutes = match kernels.first() {
            Some(&kernel) if belongs_to_one_file => {
                let unit = graph.id(kernel).unit;
                &*substitutes_by_unit.entry(unit).or_insert_with(|| odr_copies::find_substitutes(analysis, unit))
            }
            _ => &no_substitutes,
        };
        let nodes = reach(analysis, roots, substitutes);
        contents.push(SliceContents { index, kernels, nodes, root_count: roots.len() });
    }
    contents
}

/// Returns `roots`, the copyable symbols that they reach, and the non-copyable ones at which the walk stops. A symbol
/// that is a key of `substitutes` is replaced by the equal copy that it maps to.
fn reach(analysis: &Analysis, roots: &[Node], substitutes: &Substitutes) -> Vec<Node> {
    let root_set: HashSet<Node> = roots.iter().copied().collect();
    breadth_first(roots, |node| {
        let is_imported = analysis.copyability.is_non_copyable(node) && !root_set.contains(&node);
        if is_imported {
            return Vec::new();
        }
        analysis.graph.successors(node).map(|used| substitutes.get(&used).copied().unwrap_or(used)).collect()
    })
}
