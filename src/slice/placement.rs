//! Decides which slice holds each kernel, each owned variable and each other root.
//!
//! Those are the *heads*: the things that exist once. A slice is some heads, with copies of all the rest that they
//! reach. The heads are first joined into *groups*: those that cannot be parted, and those that share a library.
//!
//! The groups with kernels then fill slices in the order of their files. A variable goes last, to the only slice that
//! uses it, where the optimizer sees all its uses. If several use it, or the host does, it goes to the data slice.
//!
//! Nothing here looks at the count of threads or at the cache, so a program always gets the same slices.

use super::costs::{self, Cost};
use super::graph::{Graph, Node};
use super::groups::{self, ANCHOR_GROUP, Groups, Ties};
use super::libraries;
use crate::options::SliceMode;
use std::collections::HashMap;

/// More kernels in a slice share its fixed cost; fewer make a relink quicker, and keep OpenMP's optimizer linear.
const USUAL_CAPACITY: u64 = 4;
/// A kernel counts once more for each of these that it costs. Coarse, so that an edit rarely moves a boundary.
const INSTRUCTIONS_PER_KERNEL: u64 = 8192;
/// A program with very many kernels gets larger slices: of up to this cost, while it keeps so many slices.
const COST_OF_FULL_SLICE: u64 = 4096;
const SLICES_OF_LARGE_PROGRAM: u64 = 24;
/// Each slice reads the symbols of its whole file, so more would make the link quadratic in a file's kernels.
const MOST_SLICES_OF_FILE: u64 = 64;

pub const ANCHOR: usize = 0;
/// Holds the variables that are exported, or that several slices use.
pub const DATA: usize = 1;

pub struct Placement {
    /// The nodes that each slice holds for the whole program. A slice may be empty.
    pub slices: Vec<Vec<Node>>,
    pub ties: Ties,
}

pub fn place(graph: &Graph, mode: SliceMode, optimizes: bool) -> Placement {
    let heads: Vec<Node> = graph.nodes().filter(|&node| is_head(graph, node)).collect();
    let ((mut groups, ties), costs) = (groups::form(graph, &heads, mode), costs::of(graph, optimizes));
    if mode == SliceMode::Auto {
        libraries::join_users(graph, &costs, &heads, &mut groups);
    }
    let slice_of_group = pack_kernels(graph, &costs, &heads, &mut groups, mode);

    let mut homes: HashMap<Node, usize> = HashMap::new();
    for &head in &heads {
        let home = slice_of_group.get(&groups.find(head)).copied().or(graph.facts[head].root.then_some(DATA));
        homes.extend(home.map(|home| (head, home)));
    }
    let users = slices_using(graph, &homes);
    let mut slices = vec![Vec::new(); slice_of_group.values().fold(DATA, |last, &slice| last.max(slice)) + 1];
    for head in heads {
        slices[homes.get(&head).copied().or(users[head]).unwrap_or(DATA)].push(head);
    }
    Placement { slices, ties }
}

fn is_head(graph: &Graph, node: Node) -> bool {
    let facts = graph.facts[node];
    facts.live && (facts.owned || facts.root) && graph.is_bitcode_definition(node)
}

/// Fills slices with the groups of each file's kernels, in order. Returns the slice of each such group.
fn pack_kernels(
    graph: &Graph,
    costs: &[Cost],
    heads: &[Node],
    groups: &mut Groups,
    mode: SliceMode,
) -> HashMap<Node, usize> {
    let kernels: Vec<Node> = heads.iter().copied().filter(|&head| graph.is_kernel(head)).collect();
    let mut weight_of_group: HashMap<Node, u64> = HashMap::new();
    for &kernel in &kernels {
        let Cost { own, apart, .. } = costs[kernel];
        let weight = weight_of_group.entry(groups.find(kernel)).or_default();
        *weight = weight.saturating_add(1 + own.saturating_add(apart) / INSTRUCTIONS_PER_KERNEL);
    }

    let (mut slice_of_group, mut slice) = (HashMap::from([(ANCHOR_GROUP, ANCHOR)]), DATA);
    for of_one_file in kernels.chunk_by(|&a, &b| graph.id(a).unit == graph.id(b).unit) {
        let capacity = if mode == SliceMode::Kernel { 0 } else { capacity(graph, costs, of_one_file, kernels.len()) };
        let mut room = 0;
        for &kernel in of_one_file {
            let group = groups.find(kernel);
            slice_of_group.entry(group).or_insert_with(|| {
                if weight_of_group[&group] > room {
                    (slice, room) = (slice + 1, capacity);
                }
                room = room.saturating_sub(weight_of_group[&group]);
                slice
            });
        }
    }
    slice_of_group
}

/// How many of one file's `kernels` a slice holds. It grows in steps, so that an edit rarely changes it.
fn capacity(graph: &Graph, costs: &[Cost], kernels: &[Node], in_program: usize) -> u64 {
    let (count, cost) = (kernels.len() as u64, kernels.iter().map(|&kernel| costs[kernel].own).sum::<u64>());
    let when_full = (COST_OF_FULL_SLICE * count / cost.max(1)).min(in_program as u64 / SLICES_OF_LARGE_PROGRAM);
    let worthwhile = if graph.unit(kernels[0]).summary.is_openmp { 0 } else { when_full };
    1 << worthwhile.max(count / MOST_SLICES_OF_FILE).max(USUAL_CAPACITY).ilog2()
}

/// For each node that `homes` lead to, the one slice that uses it, or the data slice if several do.
///
/// A variable with no home yet will go there, and then that slice uses what the variable points at.
fn slices_using(graph: &Graph, homes: &HashMap<Node, usize>) -> Vec<Option<usize>> {
    let mut users = vec![None; graph.nodes().len()];
    let mut pending: Vec<(Node, usize)> = homes.iter().map(|(&head, &home)| (head, home)).collect();
    while let Some((node, slice)) = pending.pop() {
        let has_own_home = |target: &Node| graph.facts[*target].owned && homes.contains_key(target);
        for target in graph.edges(node).map(|(target, _)| target).filter(|target| !has_own_home(target)) {
            let user = if users[target].is_some_and(|other| other != slice) { DATA } else { slice };
            if users[target].replace(user) != Some(user) {
                pending.push((target, user));
            }
        }
    }
    users
}
