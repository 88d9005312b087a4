//! Decides which slice (separately compiled module) defines each kernel, non-copyable variable and other GC root. A
//! *non-copyable* symbol must exist once in the image. A *GC root* is kept even if no bitcode refers to it.
//!
//! Those symbols are the *slice roots*: a slice is some slice roots, with copies of all else that they reach. The
//! slice roots are first joined into *groups*: those that must share a slice, and those that share much code.
//!
//! The groups that hold kernels then become slices. Variables are placed last. A variable goes to the only slice that
//! uses it, where the optimizer sees all its uses. If several slices use the variable, or the host does, it goes to the
//! *data slice*. Whatever has to be compiled together goes to the *anchor slice*.
//!
//! The whole program is placed, and the kernels that are dropped leave only at the end. So a kernel that stays has the
//! same slice whichever others are dropped. Nothing here looks at the number of threads or at the cache, so a program
//! always gets the same slices.

use super::costs;
use super::graph::Node;
use super::groups::{self, AnchorCause, RequiredGroups};
use super::liveness::Liveness;
use super::packing::{self, AssemblerRuns};
use super::{Analysis, libraries};
use crate::options::SliceMode;
use index_vec::IndexVec;
use std::collections::HashMap;

index_vec::define_index_type! {
    /// A slice of a [`Placement`]. Empty slices are dropped later, so this is not the number that messages show.
    pub struct PlacedSliceIndex = u32;
}

/// The slice for all that has to be compiled together, such as constructors and address-taken functions.
pub const ANCHOR_SLICE: PlacedSliceIndex = PlacedSliceIndex::from_raw_unchecked(0);
/// The slice for the variables that are exported, or that several slices use.
pub const DATA_SLICE: PlacedSliceIndex = PlacedSliceIndex::from_raw_unchecked(1);

pub struct Placement {
    /// The slice roots that each slice defines for the whole program, in link order. A slice may have none.
    pub roots: IndexVec<PlacedSliceIndex, Vec<Node>>,
    /// The cause for each node that is forced into the anchor slice.
    pub anchor_causes: HashMap<Node, AnchorCause>,
}

/// Gives each slice root of the program a slice. `opt_level` decides which functions are expected to be inlined.
pub fn place(analysis: &Analysis, mode: SliceMode, assembler_runs: AssemblerRuns, opt_level: u8) -> Placement {
    let Analysis { graph, liveness, kept, .. } = analysis;
    let slice_roots: Vec<Node> = graph.nodes().filter(|&node| is_slice_root(analysis, liveness, node)).collect();
    let costs = costs::estimate(analysis, opt_level);
    let RequiredGroups { mut groups, anchor_causes } = groups::form(analysis, &slice_roots, mode);
    if mode == SliceMode::Auto {
        groups = libraries::join_users(analysis, &costs, &slice_roots, groups);
    }

    let kernels: Vec<Node> = slice_roots.iter().copied().filter(|&root| graph.is_kernel(root)).collect();
    let mut slice_of_group = HashMap::from([(groups.anchor(), ANCHOR_SLICE)]);
    let mut last_slice = DATA_SLICE;
    for slice_groups in packing::pack(analysis, &costs, &kernels, &groups, mode, assembler_runs) {
        last_slice += 1;
        slice_of_group.extend(slice_groups.into_iter().map(|group| (group, last_slice)));
    }

    let mut placed = HashMap::new();
    for &root in &slice_roots {
        if let Some(&slice) = slice_of_group.get(&groups.find(root)) {
            placed.insert(root, slice);
        } else if liveness.gc_roots.contains(root) {
            placed.insert(root, DATA_SLICE);
        }
    }

    let using_slices = find_using_slices(analysis, &placed);
    let mut roots: IndexVec<PlacedSliceIndex, _> = index_vec::index_vec![Vec::new(); last_slice.index() + 1];
    for root in slice_roots.into_iter().filter(|&root| is_slice_root(analysis, kept, root)) {
        let slice = match placed.get(&root) {
            Some(&slice) => slice,
            None => using_slices[root].unwrap_or(DATA_SLICE),
        };
        roots[slice].push(root);
    }
    Placement { roots, anchor_causes }
}

/// Returns whether `node` is a bitcode definition that is live by `liveness`, and is non-copyable or a GC root.
fn is_slice_root(analysis: &Analysis, liveness: &Liveness, node: Node) -> bool {
    liveness.live.contains(node)
        && analysis.graph.is_bitcode_definition(node)
        && (analysis.copyability.is_non_copyable(node) || liveness.gc_roots.contains(node))
}

/// Returns, for each node that the `placed` slice roots reach, the one slice that uses it, or the data slice if several
/// do.
///
/// The walk goes on through the variables that are not placed yet. Each such variable will go to the slice that is
/// returned for it, and that slice then uses what the variable points at. The result does not depend on the order of
/// the walk.
fn find_using_slices(
    analysis: &Analysis,
    placed: &HashMap<Node, PlacedSliceIndex>,
) -> IndexVec<Node, Option<PlacedSliceIndex>> {
    let mut using_slices: IndexVec<Node, _> = index_vec::index_vec![None; analysis.graph.node_count()];
    let mut worklist: Vec<(Node, PlacedSliceIndex)> = placed.iter().map(|(&root, &slice)| (root, slice)).collect();
    while let Some((node, slice)) = worklist.pop() {
        for used in analysis.graph.successors(node) {
            // The slice only imports a non-copyable symbol that is placed, so it does not need what that symbol uses.
            if analysis.copyability.is_non_copyable(used) && placed.contains_key(&used) {
                continue;
            }
            let merged = match using_slices[used] {
                Some(other) if other != slice => DATA_SLICE,
                _ => slice,
            };
            if using_slices[used] != Some(merged) {
                using_slices[used] = Some(merged);
                worklist.push((used, merged));
            }
        }
    }
    using_slices
}
