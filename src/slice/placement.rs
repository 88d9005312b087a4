//! Decides which slice holds each kernel, each owned variable and each other root.

use super::graph::{Graph, Node};
use super::ties::Tie;
use crate::options::SliceMode;
use crate::symbols::Kind;
use std::collections::{BTreeMap, HashMap};

/// More kernels in a slice share its fixed cost; fewer make a relink quicker, and keep OpenMP's optimizer linear.
const SLICE_CAPACITY: u64 = 4;
/// A kernel counts once more for each of these that it reaches. Coarse, so that an edit rarely moves a boundary.
const INSTRUCTIONS_PER_KERNEL: u64 = 8192;

/// OpenMP's optimizer rewrites these variables of a kernel, so they must be beside it.
const KERNEL_COMPANIONS: [&str; 2] = ["_kernel_environment", "_dynamic_environment"];

pub const ANCHOR: usize = 0;
/// Holds the variables that are exported, or that several slices use.
pub const DATA: usize = 1;

pub struct Placement {
    /// The nodes that each slice holds for the whole program. A slice may be empty.
    pub slices: Vec<Vec<Node>>,
    /// The nodes that force something into the anchor, by the kernel or variable that reaches them.
    pub ties: BTreeMap<Node, (Node, Tie)>,
}

/// Groups of nodes that must share a slice.
#[derive(Default)]
struct Groups(HashMap<Node, Node>);

const ANCHOR_GROUP: Node = Node::MAX;

impl Groups {
    fn find(&mut self, node: Node) -> Node {
        let mut leader = node;
        while let Some(&parent) = self.0.get(&leader) {
            leader = parent;
        }
        if leader != node {
            self.0.insert(node, leader);
        }
        leader
    }

    fn join(&mut self, a: Node, b: Node) {
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            self.0.insert(a.min(b), a.max(b));
        }
    }
}

pub fn place(graph: &Graph, mode: SliceMode) -> Placement {
    let is_head = |&node: &Node| {
        graph.facts[node].live
            && (graph.facts[node].owned || graph.facts[node].root)
            && graph.is_bitcode_definition(node)
    };
    let heads: Vec<Node> = graph.nodes().filter(is_head).collect();
    let is_kernel = |node| graph.symbol(node).kind == Kind::Kernel;
    let (mut groups, mut ties) = (Groups::default(), BTreeMap::new());
    let mut uses: HashMap<Node, Vec<Node>> = HashMap::new();
    let mut weights = HashMap::new();
    for &head in &heads {
        let reached = graph.reach(&[head], |node| node);
        let is_copied = |node: Node| node == head || !graph.facts[node].owned;
        // A variable's tie binds its users only if they could not refer to it from another slice.
        let binding_tie = |&node: &Node| {
            graph.facts[node].tie.filter(|&tie| is_copied(node) || tie.binds_users()).map(|tie| (node, tie))
        };
        ties.extend(reached.iter().find_map(binding_tie).map(|tie| (head, tie)));
        if mode == SliceMode::None || ties.contains_key(&head) || !graph.facts[head].owned {
            groups.join(head, ANCHOR_GROUP);
        }
        let companion_of =
            KERNEL_COMPANIONS.iter().find_map(|suffix| graph.named(graph.symbol(head).name.strip_suffix(suffix)?));
        for kernel in
            reached.iter().copied().chain(companion_of).filter(|&node| graph.facts[node].owned && is_kernel(node))
        {
            groups.join(head, kernel);
        }
        let code = reached.iter().filter(|&&node| {
            is_copied(node) && graph.symbol(node).kind != Kind::Variable && !graph.in_openmp_runtime(node)
        });
        weights.insert(head, 1 + code.map(|&node| graph.symbol(node).size).sum::<u64>() / INSTRUCTIONS_PER_KERNEL);
        uses.insert(head, reached.into_iter().filter(|&node| !is_copied(node)).collect());
    }

    let kernels: Vec<Node> = heads.iter().copied().filter(|&head| is_kernel(head)).collect();
    let (slice_of_group, count) = pack(graph, &kernels, &mut groups, &weights, mode);
    let mut homes: HashMap<Node, usize> = HashMap::new();
    for &head in &heads {
        let fixed = slice_of_group.get(&groups.find(head)).copied();
        homes.extend(fixed.or(graph.facts[head].root.then_some(DATA)).map(|slice| (head, slice)));
    }
    settle_variables(&mut homes, &uses);
    let mut slices = vec![Vec::new(); count];
    for head in heads {
        slices[homes.get(&head).copied().unwrap_or(DATA)].push(head);
    }
    Placement { slices, ties }
}

/// Fills slices with the groups of each file's kernels, in order. Returns each group's slice, and the count.
fn pack(
    graph: &Graph,
    kernels: &[Node],
    groups: &mut Groups,
    weights: &HashMap<Node, u64>,
    mode: SliceMode,
) -> (HashMap<Node, usize>, usize) {
    let mut group_weights: HashMap<Node, u64> = HashMap::new();
    for &kernel in kernels {
        *group_weights.entry(groups.find(kernel)).or_default() += weights[&kernel];
    }
    let capacity = if mode == SliceMode::Kernel { 0 } else { SLICE_CAPACITY };
    let mut slice_of_group = HashMap::from([(ANCHOR_GROUP, ANCHOR)]);
    let (mut slice, mut file, mut load) = (DATA, None, 0);
    for &kernel in kernels {
        let group = groups.find(kernel);
        slice_of_group.entry(group).or_insert_with(|| {
            if file != Some(graph.id(kernel).unit) || load + group_weights[&group] > capacity {
                (slice, file, load) = (slice + 1, Some(graph.id(kernel).unit), 0);
            }
            load += group_weights[&group];
            slice
        });
    }
    (slice_of_group, slice + 1)
}

/// Gives each variable without a home to the one slice that uses it, where the optimizer can see all its uses,
/// or else to the data slice.
fn settle_variables(homes: &mut HashMap<Node, usize>, uses: &HashMap<Node, Vec<Node>>) {
    let fixed = homes.clone();
    let mut pending: Vec<Node> = homes.keys().copied().collect();
    while let Some(user) = pending.pop() {
        let from = homes[&user];
        for &variable in uses[&user].iter().filter(|variable| !fixed.contains_key(variable)) {
            let home = if homes.get(&variable).is_none_or(|&home| home == from) { from } else { DATA };
            if homes.insert(variable, home) != Some(home) {
                pending.push(variable);
            }
        }
    }
}
