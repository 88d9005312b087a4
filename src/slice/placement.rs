//! Decides which slice holds each kernel, each owned variable and each other root.
//!
//! Those are the *heads*: the things that exist once. A slice is some heads, with copies of all the rest that they
//! reach. The heads are first joined into *groups*: those that cannot be parted, and those that share a library.
//!
//! The groups with each file's kernels are then parted into slices, at places that an edit seldom moves. A variable goes
//! last, to the only slice that uses it, where the optimizer sees all its uses. If several use it, or the host does, it
//! goes to the data slice.
//!
//! Nothing here looks at the count of threads or at the cache, so a program always gets the same slices.

use super::costs::{self, Cost};
use super::graph::{Graph, Node};
use super::groups::{self, ANCHOR_GROUP, Groups, Ties};
use super::libraries;
use crate::options::SliceMode;
use crate::{graphs, model};
use std::collections::{HashMap, HashSet};

/// More kernels in a slice share its fixed cost; fewer make a relink quicker, and keep OpenMP's optimizer linear.
const USUAL_KERNELS: u64 = 4;
/// A kernel counts once more for each of these that it costs. Coarse, so that an edit rarely moves a boundary.
const INSTRUCTIONS_PER_KERNEL: u64 = 8192;
/// A program with very many kernels gets larger slices: of up to this cost, while it keeps so many slices.
const COST_OF_FULL_SLICE: u64 = 4096;
const SLICES_OF_LARGE_PROGRAM: u64 = 16;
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

/// Parts the groups of each file's kernels into slices. Returns the slice of each such group.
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
    let mut met = HashSet::from([ANCHOR_GROUP]);
    for of_one_file in kernels.chunk_by(|&a, &b| graph.id(a).unit == graph.id(b).unit) {
        let capacity = if mode == SliceMode::Kernel { 0 } else { capacity(graph, costs, of_one_file, kernels.len()) };
        // A group goes with the first of its kernels.
        let firsts: Vec<Node> = of_one_file.iter().copied().filter(|&kernel| met.insert(groups.find(kernel))).collect();
        let weights = firsts.iter().map(|&kernel| weight_of_group[&groups.find(kernel)]);
        let items: Vec<(String, u64)> = lasting_names(graph, costs, &firsts).into_iter().zip(weights).collect();
        for run in graphs::runs(&items, capacity) {
            slice += 1;
            slice_of_group.extend(firsts[run].iter().map(|&kernel| (groups.find(kernel), slice)));
        }
    }
    slice_of_group
}

/// Names that an edit elsewhere in the file does not change. The regions of one OpenMP function go by their code.
fn lasting_names(graph: &Graph, costs: &[Cost], kernels: &[Node]) -> Vec<String> {
    let names: Vec<String> = kernels.iter().map(|&kernel| model::stable_name(&graph.symbol(kernel).name)).collect();
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    names.iter().for_each(|name| *namesakes.entry(name).or_default() += 1);
    let mut earlier_twins: HashMap<(&str, u64), usize> = HashMap::new();
    let tell_apart = |(name, &kernel): (&String, &Node)| {
        let (&name, &count) = namesakes.get_key_value(name.as_str()).expect("it has been counted");
        let code = if count > 1 { structural_hash(graph, kernel).wrapping_add(costs[kernel].own) } else { 0 };
        let twins = earlier_twins.entry((name, code)).and_modify(|twins| *twins += 1).or_default();
        format!("{name} {code} {twins}")
    };
    names.iter().zip(kernels).map(tell_apart).collect()
}

/// Of a region, with the functions that were outlined from it.
fn structural_hash(graph: &Graph, region: Node) -> u64 {
    let is_outlined = |&node: &Node| graph.symbol(node).structural_hash != 0;
    let parts = graph.walk(&[region], |node| graph.edges(node).map(|(target, _)| target).filter(is_outlined));
    parts.into_iter().fold(0, |sum, part| sum.wrapping_add(graph.symbol(part).structural_hash))
}

/// The most of one file's `kernels` that a slice holds. It grows in steps, so that an edit rarely changes it.
fn capacity(graph: &Graph, costs: &[Cost], kernels: &[Node], in_program: usize) -> u64 {
    let (count, cost) = (kernels.len() as u64, kernels.iter().map(|&kernel| costs[kernel].own).sum::<u64>());
    let when_full = (COST_OF_FULL_SLICE * count / cost.max(1)).min(in_program as u64 / SLICES_OF_LARGE_PROGRAM);
    let worthwhile = if graph.unit(kernels[0]).summary.is_openmp { 0 } else { when_full };
    let on_average = 1 << worthwhile.max(count / MOST_SLICES_OF_FILE).max(USUAL_KERNELS).ilog2();
    on_average * 4 / 3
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
