//! Decides which slice holds each kernel, each owned variable and each other root.
//!
//! Those are the *heads*: the things that exist once. A slice is some heads, with copies of all the rest that they
//! reach. Not every head is free to go anywhere. One that reaches something tied must be in the anchor, and one that
//! refers to a kernel must be beside it. So the heads are first joined into *groups* that cannot be parted.
//!
//! The groups with kernels then fill slices in the order of their files. A variable goes last, to the only slice that
//! uses it, where the optimizer sees all its uses. If several use it, or the host does, it goes to the data slice.
//!
//! Nothing here looks at the count of threads or at the cache, so a program always gets the same slices.

use super::graph::{Graph, Node};
use super::ties::Tie;
use crate::model::openmp;
use crate::options::SliceMode;
use crate::symbols::Kind;
use std::collections::{BTreeMap, HashMap};

/// More kernels in a slice share its fixed cost; fewer make a relink quicker, and keep OpenMP's optimizer linear.
const SLICE_CAPACITY: u64 = 4;
/// A kernel counts once more for each of these that it reaches. Coarse, so that an edit rarely moves a boundary.
const INSTRUCTIONS_PER_KERNEL: u64 = 8192;

pub const ANCHOR: usize = 0;
/// Holds the variables that are exported, or that several slices use.
pub const DATA: usize = 1;

pub struct Placement {
    /// The nodes that each slice holds for the whole program. A slice may be empty.
    pub slices: Vec<Vec<Node>>,
    /// The nodes that force something into the anchor, by the kernel or variable that reaches them.
    pub ties: BTreeMap<Node, (Node, Tie)>,
}

pub fn place(graph: &Graph, mode: SliceMode) -> Placement {
    let heads: Vec<Head> = graph.nodes().filter(|&node| is_head(graph, node)).map(|node| survey(graph, node)).collect();
    let mut groups = form_groups(graph, &heads, mode);
    let packing = pack_kernels(graph, &heads, &mut groups, mode);

    let mut homes: HashMap<Node, usize> = HashMap::new();
    for head in &heads {
        if let Some(&slice) = packing.slice_of_group.get(&groups.find(head.node)) {
            homes.insert(head.node, slice);
        } else if graph.facts[head.node].root {
            homes.insert(head.node, DATA);
        }
    }
    settle_variables(&mut homes, &heads);

    let mut slices = vec![Vec::new(); packing.slice_count];
    for head in &heads {
        slices[homes.get(&head.node).copied().unwrap_or(DATA)].push(head.node);
    }
    Placement { slices, ties: heads.iter().filter_map(|head| Some((head.node, head.tie?))).collect() }
}

fn is_head(graph: &Graph, node: Node) -> bool {
    let facts = graph.facts[node];
    facts.live && (facts.owned || facts.root) && graph.is_bitcode_definition(node)
}

fn is_kernel(graph: &Graph, node: Node) -> bool {
    graph.symbol(node).kind == Kind::Kernel
}

/// A head, with what follows from all that it reaches.
struct Head {
    node: Node,
    /// The nearest node that forces it into the anchor, and why.
    tie: Option<(Node, Tie)>,
    /// The kernels that it must be beside.
    kernels: Vec<Node>,
    /// The other owned things that it refers to.
    uses: Vec<Node>,
    /// How much of a slice it fills.
    weight: u64,
}

fn survey(graph: &Graph, head: Node) -> Head {
    let reached = graph.reach(&[head], |node| node);
    let comes_along = |node: Node| node == head || !graph.facts[node].owned;

    // A variable's tie binds its users only if they could not refer to it from another slice.
    let tie = reached.iter().find_map(|&node| {
        let tie = graph.facts[node].tie?;
        (comes_along(node) || tie.binds_users()).then_some((node, tie))
    });

    let companion_of = openmp::kernel_of_companion(&graph.symbol(head).name).and_then(|name| graph.named(name));
    let neighbours = reached.iter().copied().chain(companion_of);
    let kernels = neighbours.filter(|&node| graph.facts[node].owned && is_kernel(graph, node)).collect();

    // OpenMP's runtime is in every slice, so it says nothing of this kernel's share.
    let is_own_code = |node: Node| graph.symbol(node).kind != Kind::Variable && !graph.in_openmp_runtime(node);
    let (copied, uses): (Vec<Node>, Vec<Node>) = reached.into_iter().partition(|&node| comes_along(node));
    let instructions: u64 =
        copied.into_iter().filter(|&node| is_own_code(node)).map(|node| graph.symbol(node).size).sum();

    Head { node: head, tie, kernels, uses, weight: 1 + instructions / INSTRUCTIONS_PER_KERNEL }
}

fn form_groups(graph: &Graph, heads: &[Head], mode: SliceMode) -> Groups {
    let mut groups = Groups::default();
    for head in heads {
        // A root with no owner is an exported function. Others copy it, and the anchor has the one with its name.
        let is_exported_function = !graph.facts[head.node].owned;
        if mode == SliceMode::None || head.tie.is_some() || is_exported_function {
            groups.join(head.node, ANCHOR_GROUP);
        }
        for &kernel in &head.kernels {
            groups.join(head.node, kernel);
        }
    }
    groups
}

struct Packing {
    slice_of_group: HashMap<Node, usize>,
    slice_count: usize,
}

/// Fills slices with the groups of each file's kernels, in order.
fn pack_kernels(graph: &Graph, heads: &[Head], groups: &mut Groups, mode: SliceMode) -> Packing {
    let kernels = || heads.iter().filter(|head| is_kernel(graph, head.node));
    let mut weight_of_group: HashMap<Node, u64> = HashMap::new();
    for kernel in kernels() {
        *weight_of_group.entry(groups.find(kernel.node)).or_default() += kernel.weight;
    }

    let capacity = if mode == SliceMode::Kernel { 0 } else { SLICE_CAPACITY };
    let mut slice_of_group = HashMap::from([(ANCHOR_GROUP, ANCHOR)]);
    let (mut slice, mut file, mut load) = (DATA, None, 0);
    for kernel in kernels() {
        let group = groups.find(kernel.node);
        if slice_of_group.contains_key(&group) {
            continue;
        }
        let (own_file, weight) = (Some(graph.id(kernel.node).unit), weight_of_group[&group]);
        if own_file != file || load + weight > capacity {
            slice += 1;
            file = own_file;
            load = 0;
        }
        load += weight;
        slice_of_group.insert(group, slice);
    }
    Packing { slice_of_group, slice_count: slice + 1 }
}

/// Gives each variable without a home to the one slice that uses it, or else to the data slice.
///
/// A variable may point at others, so when it gets a home or moves, those are looked at again.
fn settle_variables(homes: &mut HashMap<Node, usize>, heads: &[Head]) {
    let uses: HashMap<Node, &[Node]> = heads.iter().map(|head| (head.node, &head.uses[..])).collect();
    let fixed = homes.clone();
    let mut pending: Vec<Node> = homes.keys().copied().collect();
    while let Some(user) = pending.pop() {
        let home_of_user = homes[&user];
        for &variable in uses[&user].iter().filter(|variable| !fixed.contains_key(variable)) {
            let is_used_elsewhere = homes.get(&variable).is_some_and(|&home| home != home_of_user);
            let home = if is_used_elsewhere { DATA } else { home_of_user };
            if homes.insert(variable, home) != Some(home) {
                pending.push(variable);
            }
        }
    }
}

/// Groups of nodes that must share a slice, as a union-find. A group goes by its leader.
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
