//! Joins the heads that cannot be parted.
//!
//! A head that reaches something tied must be in the anchor, and one that refers to a kernel must be beside it. Both
//! are found by walking back from the cause, so each node is met once however many heads reach it.

use super::graph::{Graph, Node};
use super::ties::AnchorReason;
use crate::model;
use crate::options::SliceMode;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

pub const ANCHOR_GROUP: Node = Node::MAX;

/// Groups of nodes that share a slice, as a union-find. A group goes by its leader.
#[derive(Default)]
pub struct Groups(HashMap<Node, Node>);

/// For each head that is forced into the anchor, the nearest node that does so, and why.
pub type Ties = BTreeMap<Node, (Node, AnchorReason)>;

pub fn form(graph: &Graph, heads: &[Node], mode: SliceMode) -> (Groups, Ties) {
    let (mut groups, users) = (Groups::default(), users(graph));
    let nearest = nearest_ties(graph, &users);
    let ties: Ties = heads.iter().filter_map(|head| Some((*head, *nearest.get(head)?))).collect();
    for &head in heads {
        // A root with no owner is an exported function. Others copy it, and the anchor has the one with its name.
        let is_exported_function = !graph.facts[head].owned;
        if mode == SliceMode::None || ties.contains_key(&head) || is_exported_function {
            groups.join(head, ANCHOR_GROUP);
        }
        let companion_of = model::kernel_of_companion(&graph.symbol(head).name).and_then(|name| graph.named(name));
        if let Some(kernel) = companion_of.filter(|&kernel| graph.facts[kernel].owned && graph.is_kernel(kernel)) {
            groups.join(head, kernel);
        }
    }
    // HIP's constructors are kernels, and the anchor has the lists that name them.
    let initializers = graph.nodes().filter(|&node| graph.facts[node].initializer).map(|node| graph.meaning(node));
    initializers.filter(|&node| graph.is_kernel(node)).for_each(|kernel| groups.join(kernel, ANCHOR_GROUP));
    join_users_of_kernels(graph, heads, &users, &mut groups);
    (groups, ties)
}

/// For each node, the live ones that refer to it.
fn users(graph: &Graph) -> Vec<Vec<Node>> {
    let mut users = vec![Vec::new(); graph.nodes().len()];
    for user in graph.nodes().filter(|&node| graph.facts[node].live) {
        graph.edges(user).for_each(|(used, _)| users[used].push(user));
    }
    users
}

fn nearest_ties(graph: &Graph, users: &[Vec<Node>]) -> HashMap<Node, (Node, AnchorReason)> {
    let tied = graph.nodes().filter_map(|node| Some((node, (node, graph.facts[node].tie?))));
    let mut pending: VecDeque<_> = tied.collect();
    let mut nearest: HashMap<_, _> = pending.iter().copied().collect();
    while let Some((node, cause @ (culprit, tie))) = pending.pop_front() {
        // What has an owner binds its users only if they could not refer to it from another slice.
        if graph.facts[node].owned && !(culprit == node && tie.binds_users()) {
            continue;
        }
        for &user in &users[node] {
            nearest.entry(user).or_insert_with(|| {
                pending.push_back((user, cause));
                cause
            });
        }
    }
    nearest
}

fn join_users_of_kernels(graph: &Graph, heads: &[Node], users: &[Vec<Node>], groups: &mut Groups) {
    let mut pending: Vec<Node> = heads.iter().copied().filter(|&head| graph.is_kernel(head)).collect();
    let mut seen = HashSet::new();
    while let Some(node) = pending.pop() {
        for &user in &users[node] {
            groups.join(user, node);
            pending.extend((!graph.facts[user].owned && seen.insert(user)).then_some(user));
        }
    }
}

impl Groups {
    pub fn find(&mut self, node: Node) -> Node {
        let path: Vec<Node> = std::iter::successors(Some(node), |member| self.0.get(member).copied()).collect();
        let (&leader, members) = path.split_last().expect("it starts with the node");
        self.0.extend(members.iter().map(|&member| (member, leader)));
        leader
    }

    pub fn join(&mut self, a: Node, b: Node) {
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            self.0.insert(a.min(b), a.max(b));
        }
    }
}
