//! Decides which slice (separately compiled module) defines each kernel, non-copyable variable and other GC root. A
//! *non-copyable* symbol must exist once in the image. A *GC root* is kept even if no bitcode refers to it.
//!
//! Those symbols are the *slice roots*: a slice is some slice roots, with copies of all else that they reach. The
//! slice roots are first joined into *groups*: those that must share a slice, and those that share much code.
//!
//! The groups that hold each file's kernels are then packed into slices, with boundaries that an edit seldom moves.
//! Variables are placed last. A variable goes to the only slice that uses it, where the optimizer sees all its uses.
//! If several slices use the variable, or the host does, it goes to the *data slice*. Whatever has to be compiled
//! together goes to the *anchor slice*.
//!
//! Nothing here looks at the number of threads or at the cache, so a program always gets the same slices.

use super::costs::{self, Costs};
use super::graph::{Graph, Node, breadth_first};
use super::groups::{self, AnchorCause, GroupIndex, Groups, RequiredGroups};
use super::{Analysis, libraries};
use crate::graphs::{self, WeightedItem};
use crate::model;
use crate::options::SliceMode;
use index_vec::IndexVec;
use std::collections::{HashMap, HashSet};

/// The average number of kernels in a slice, unless the program is large. More kernels would spread the fixed cost of a
/// slice better. Fewer make a relink quicker, and suit OpenMP's optimizer, whose time grows with the square of a
/// module's kernels.
const USUAL_KERNELS_PER_SLICE: u64 = 4;
/// Makes a large kernel count as several when slices are filled: its weight is
/// `1 + instructions / INSTRUCTIONS_PER_EXTRA_WEIGHT`. So a kernel of 20,000 instructions takes the room of three small
/// ones. The step is coarse, so that an edit rarely changes a weight and moves a boundary between slices.
const INSTRUCTIONS_PER_EXTRA_WEIGHT: u64 = 8192;
/// A program with very many small kernels gets more kernels in each slice, until a slice has about this many
/// instructions.
const COST_OF_FULL_SLICE: u64 = 4096;
/// Slices grow towards [`COST_OF_FULL_SLICE`] only as long as the program still has at least this many slices.
const MIN_SLICES_OF_LARGE_PROGRAM: u64 = 16;
/// The number of slices of one file beyond which the slices grow instead. Rounding lets a file have up to about twice
/// as many. Each slice reads the symbols of its whole file, so without a limit the link would be quadratic in a file's
/// kernels.
const MAX_SLICES_PER_FILE: u64 = 64;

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
pub fn place(analysis: &Analysis, mode: SliceMode, opt_level: u8) -> Placement {
    let slice_roots = find_slice_roots(analysis);
    let costs = costs::estimate(analysis, opt_level);
    let RequiredGroups { mut groups, anchor_causes } = groups::form(analysis, &slice_roots, mode);
    if mode == SliceMode::Auto {
        groups = libraries::join_users(analysis, &costs, &slice_roots, groups);
    }
    let Packing { slice_of_group, last_slice } = pack_kernels(&analysis.graph, &costs, &slice_roots, &groups, mode);

    let mut placed = HashMap::new();
    for &root in &slice_roots {
        if let Some(&slice) = slice_of_group.get(&groups.find(root)) {
            placed.insert(root, slice);
        } else if analysis.liveness.gc_roots.contains(root) {
            placed.insert(root, DATA_SLICE);
        }
    }

    let using_slices = find_using_slices(analysis, &placed);
    let mut roots: IndexVec<PlacedSliceIndex, _> = index_vec::index_vec![Vec::new(); last_slice.index() + 1];
    for root in slice_roots {
        let slice = match placed.get(&root) {
            Some(&slice) => slice,
            None => using_slices[root].unwrap_or(DATA_SLICE),
        };
        roots[slice].push(root);
    }
    Placement { roots, anchor_causes }
}

/// Returns the live bitcode definitions that are non-copyable or GC roots, in link order.
fn find_slice_roots(analysis: &Analysis) -> Vec<Node> {
    let Analysis { graph, liveness, copyability, .. } = analysis;
    let definitions = liveness.live.iter().filter(|&node| graph.is_bitcode_definition(node));
    definitions.filter(|&node| copyability.is_non_copyable(node) || liveness.gc_roots.contains(node)).collect()
}

/// The slices that [`pack_kernels`] has made.
struct Packing {
    /// The slice of the anchor's group, and of each group that has a kernel.
    slice_of_group: HashMap<GroupIndex, PlacedSliceIndex>,
    /// The highest index that is in use. It is the data slice's if no other slice was made.
    last_slice: PlacedSliceIndex,
}

/// Packs the groups that have kernels into slices, file by file. A group with kernels of several files counts as
/// belonging to the file of its first kernel.
fn pack_kernels(graph: &Graph, costs: &Costs, slice_roots: &[Node], groups: &Groups, mode: SliceMode) -> Packing {
    let kernels: Vec<Node> = slice_roots.iter().copied().filter(|&root| graph.is_kernel(root)).collect();
    let weights = group_weights(costs, &kernels, groups);

    let mut slice_of_group = HashMap::from([(groups.anchor(), ANCHOR_SLICE)]);
    let mut last_slice = DATA_SLICE;
    let mut seen_groups = HashSet::from([groups.anchor()]);
    for file_kernels in kernels.chunk_by(|&a, &b| graph.id(a).unit == graph.id(b).unit) {
        // Each group that has no slice yet is represented by its first kernel.
        let mut first_kernels = Vec::new();
        for &kernel in file_kernels {
            if seen_groups.insert(groups.find(kernel)) {
                first_kernels.push(kernel);
            }
        }

        // The boundaries between slices are chosen by hashes of these names, so that an edit seldom moves them.
        let mut items = Vec::new();
        for (name, &kernel) in stable_names(graph, costs, &first_kernels).into_iter().zip(&first_kernels) {
            items.push(WeightedItem { name, weight: weights[&groups.find(kernel)] });
        }

        let capacity = match mode {
            // No two groups fit into a capacity of zero, so each group gets a slice of its own.
            SliceMode::Kernel => 0,
            // With `SliceMode::None`, every kernel is in the anchor's group already, so there is nothing to pack.
            SliceMode::Auto | SliceMode::None => slice_capacity(graph, costs, file_kernels, kernels.len()),
        };
        for run in graphs::split_into_runs(&items, capacity) {
            last_slice += 1;
            for &kernel in &first_kernels[run] {
                slice_of_group.insert(groups.find(kernel), last_slice);
            }
        }
    }
    Packing { slice_of_group, last_slice }
}

/// Returns the weight of each group of `kernels`: its number of kernels, where a large kernel counts as several.
fn group_weights(costs: &Costs, kernels: &[Node], groups: &Groups) -> HashMap<GroupIndex, u64> {
    let mut weights: HashMap<GroupIndex, u64> = HashMap::new();
    for &kernel in kernels {
        let cost = costs[kernel].body.saturating_add(costs[kernel].out_of_line_total);
        let weight = weights.entry(groups.find(kernel)).or_default();
        *weight = weight.saturating_add(1 + cost / INSTRUCTIONS_PER_EXTRA_WEIGHT);
    }
    weights
}

/// Returns a distinct name for each of `kernels` that an edit elsewhere in their file seldom changes.
///
/// The target regions of one OpenMP function differ only in their line numbers, which the names must leave out. So such
/// regions are told apart by a hash of their code, and regions with equal hashes by their order in the file.
fn stable_names(graph: &Graph, costs: &Costs, kernels: &[Node]) -> Vec<String> {
    let names: Vec<String> = kernels.iter().map(|&kernel| model::stable_name(&graph.symbol(kernel).name)).collect();
    let mut name_counts: HashMap<&str, usize> = HashMap::new();
    for name in &names {
        *name_counts.entry(name).or_default() += 1;
    }

    let mut distinct_names = Vec::new();
    let mut earlier_counts: HashMap<(&str, u64), usize> = HashMap::new();
    for (name, &kernel) in names.iter().zip(kernels) {
        let is_ambiguous = name_counts[name.as_str()] > 1;
        // The hash does not cover the ordinary functions that a region calls. Adding the cost, which includes the
        // inlined ones, tells apart most regions that differ only in those.
        let hash = if is_ambiguous { region_hash(graph, kernel).wrapping_add(costs[kernel].body) } else { 0 };
        let earlier = earlier_counts.entry((name, hash)).or_default();
        distinct_names.push(format!("{name} {hash} {earlier}"));
        *earlier += 1;
    }
    distinct_names
}

/// Returns a hash of the opcodes and integer constants of an OpenMP target `region`, and of the functions that were
/// outlined from it.
fn region_hash(graph: &Graph, region: Node) -> u64 {
    // Only target regions and the functions outlined from them have a structural hash. It is zero for other symbols.
    let is_outlined = |&node: &Node| graph.symbol(node).structural_hash != 0;
    let functions = breadth_first(&[region], |node| graph.successors(node).filter(is_outlined));
    functions.into_iter().map(|function| graph.symbol(function).structural_hash).fold(0, u64::wrapping_add)
}

/// Returns the greatest total weight of `file_kernels`, the kernels of one file, that a slice may hold. A small kernel
/// weighs 1. The average slice is rounded down to a power of two, so an edit rarely changes the result.
fn slice_capacity(graph: &Graph, costs: &Costs, file_kernels: &[Node], program_kernel_count: usize) -> u64 {
    let count = file_kernels.len() as u64;
    let mut average = USUAL_KERNELS_PER_SLICE.max(count / MAX_SLICES_PER_FILE);

    // OpenMP's slices do not grow to share their fixed cost, since the time of OpenMP's optimizer grows with the square
    // of a slice's kernels.
    if !graph.unit(file_kernels[0]).summary.is_openmp {
        let cost: u64 = file_kernels.iter().map(|&kernel| costs[kernel].body).sum();
        let kernels_in_full_slice = COST_OF_FULL_SLICE * count / cost.max(1);
        average = average.max(kernels_in_full_slice.min(program_kernel_count as u64 / MIN_SLICES_OF_LARGE_PROGRAM));
    }

    // `split_into_runs` fills three quarters of the capacity on average.
    let rounded_average: u64 = 1 << average.ilog2();
    rounded_average * 4 / 3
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
