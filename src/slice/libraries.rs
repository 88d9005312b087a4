//! Joins the kernels that share a library: much code that will not be inlined.
//!
//! Each slice would compile such code again, and the image would hold each copy. So the groups that reach any start
//! as one slice. That is halved, by files and then by kernels, for as long as the code that both halves would compile
//! is small beside the rest. At worst that leaves the peer's one module, whose code is then generated in pieces.

use super::costs::Cost;
use super::graph::{Graph, Node};
use super::groups::{ANCHOR_GROUP, Groups};
use crate::{graphs, model};
use std::collections::{BTreeMap, HashSet};

/// To compile less than this again costs no more than a slice does anyway.
const SMALLEST_LIBRARY: u64 = 512;
/// A slice is halved if it has this many times as much code as the halves share. About a tenth is then compiled again.
const CODE_PER_SHARED: u64 = 16;
/// OpenMP's optimizer spends about as long on each pair of a module's kernels as on this many instructions.
const INSTRUCTIONS_PER_OPENMP_PAIR: u64 = 24;

/// The heads of one group.
struct Group {
    heads: Vec<Node>,
    /// That of its first head. The anchor belongs to none.
    file: Option<usize>,
    name: String,
}

pub fn join_users(graph: &Graph, costs: &[Cost], heads: &[Node], groups: &mut Groups) {
    let mut members: BTreeMap<Node, Vec<Node>> = BTreeMap::new();
    heads.iter().for_each(|&head| members.entry(groups.find(head)).or_default().push(head));
    let has_library =
        |heads: &[Node]| heads.iter().map(|&head| costs[head].apart).fold(0, u64::saturating_add) >= SMALLEST_LIBRARY;
    let describe = |(leader, heads): (Node, Vec<Node>)| Group {
        file: (leader != ANCHOR_GROUP).then(|| graph.id(heads[0]).unit),
        name: model::stable_name(&graph.symbol(heads[0]).name),
        heads,
    };
    let mut users: Vec<Group> = members.into_iter().filter(|(_, heads)| has_library(heads)).map(describe).collect();
    users.sort_by_key(|group| (group.file, group.heads[0]));
    halve(graph, costs, &users, groups);
}

fn halve(graph: &Graph, costs: &[Cost], users: &[Group], groups: &mut Groups) {
    if users.len() < 2 {
        return;
    }
    let files: Vec<&[Group]> = users.chunk_by(|a, b| a.file == b.file).collect();
    let (first, second) = match files.len() {
        1 => graphs::halves(users, |group| group.name.clone()),
        _ => {
            let file_name = |file: &&[Group]| graph.unit(file[0].heads[0]).summary.source_without_folders();
            users.split_at(graphs::halves(&files, file_name).0.iter().map(|file| file.len()).sum())
        }
    };
    if is_worth_parting(&Code::of(graph, costs, first), &Code::of(graph, costs, second), costs) {
        [first, second].into_iter().for_each(|half| halve(graph, costs, half, groups));
    } else {
        users.iter().for_each(|group| groups.join(group.heads[0], users[0].heads[0]));
    }
}

/// What a slice of some groups would compile.
struct Code {
    /// Its kernels and the functions that stay apart.
    functions: HashSet<Node>,
    openmp_kernels: u64,
}

impl Code {
    fn of(graph: &Graph, costs: &[Cost], users: &[Group]) -> Self {
        let heads: Vec<Node> = users.iter().flat_map(|group| &group.heads).copied().collect();
        let leads_to_code = |&node: &Node| costs[node].apart > 0 && !graph.facts[node].owned;
        let reached = graph.walk(&heads, |node| graph.edges(node).map(|(target, _)| target).filter(leads_to_code));
        let is_openmp_kernel = |&&head: &&Node| graph.is_kernel(head) && graph.unit(head).summary.is_openmp;
        Self {
            functions: reached.into_iter().filter(|&node| costs[node].stays_apart || graph.is_kernel(node)).collect(),
            openmp_kernels: heads.iter().filter(is_openmp_kernel).count() as u64,
        }
    }
}

fn is_worth_parting(first: &Code, second: &Code, costs: &[Cost]) -> bool {
    let cost = |function: &Node| costs[*function].own;
    let shared: u64 = first.functions.intersection(&second.functions).map(cost).sum();
    let all: u64 = first.functions.union(&second.functions).map(cost).sum();
    let spared_by_openmp = first.openmp_kernels * second.openmp_kernels * INSTRUCTIONS_PER_OPENMP_PAIR;
    shared < SMALLEST_LIBRARY || shared <= all / CODE_PER_SHARED + spared_by_openmp
}
