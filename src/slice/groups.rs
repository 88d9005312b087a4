//! Joins the slice roots that must be in the same slice (separately compiled module) into groups.
//!
//! A *slice root* is a live definition that is *non-copyable* (it must exist once in the image) or a *GC root* (it is
//! kept even if no bitcode refers to it), such as a kernel or a mutable variable. The *anchor* is the slice for all
//! that has to be compiled together, and a symbol that must be there is *anchored*.
//!
//! A slice root that reaches anchored code must be in the anchor too. A slice root that refers to a kernel must be in
//! that kernel's slice. Both cases are found by walking backwards from the cause, so each node is visited once however
//! many slice roots reach it.

use super::Analysis;
use super::anchor::AnchorReason;
use super::graph::{Graph, Node, NodeSet};
use crate::model;
use crate::options::SliceMode;
use index_vec::IndexVec;
use petgraph::unionfind::UnionFind;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

index_vec::define_index_type! {
    /// Identifies a group until the next join. The number is arbitrary, so no output may depend on which of two indices
    /// is less.
    pub struct GroupIndex = usize;
}

/// A partition of the nodes into groups that each go to one slice.
pub struct Groups {
    /// The disjoint sets, with an element for each node and, after those, `anchor_element`.
    sets: UnionFind<usize>,
    /// Stands for the anchor slice, so that the anchor has a group even if no node is in it.
    anchor_element: usize,
}

impl Groups {
    /// Returns a partition in which each node is alone.
    fn new(graph: &Graph) -> Self {
        Self { sets: UnionFind::new(graph.node_count() + 1), anchor_element: graph.node_count() }
    }

    /// Returns the group that `node` is in.
    pub fn find(&self, node: Node) -> GroupIndex {
        GroupIndex::new(self.sets.find(node.index()))
    }

    /// Returns the group that goes to the anchor slice.
    pub fn anchor(&self) -> GroupIndex {
        GroupIndex::new(self.sets.find(self.anchor_element))
    }

    /// Merges the groups of `a` and `b`.
    pub fn join(&mut self, a: Node, b: Node) {
        self.sets.union(a.index(), b.index());
    }

    fn join_anchor(&mut self, node: Node) {
        self.sets.union(node.index(), self.anchor_element);
    }
}

/// Why a node must be in the anchor slice: the node is `origin` or reaches `origin`, and `origin` is anchored for
/// `reason`.
#[derive(Clone, Copy)]
pub struct AnchorCause {
    pub origin: Node,
    pub reason: AnchorReason,
}

/// The grouping that correctness requires.
pub struct RequiredGroups {
    pub groups: Groups,
    /// The nearest cause for each node that is forced into the anchor slice.
    pub anchor_causes: HashMap<Node, AnchorCause>,
}

/// Groups the `slice_roots`, joining only those that correctness requires to share a slice. [`SliceMode::None`] asks
/// for one module, so with it all slice roots join the anchor's group.
pub fn form(analysis: &Analysis, slice_roots: &[Node], mode: SliceMode) -> RequiredGroups {
    let Analysis { graph, external, copyability, .. } = analysis;
    let users = live_users(analysis);
    let anchor_causes = propagate_anchor_reasons(analysis, &users);

    let mut groups = Groups::new(graph);
    for &root in slice_roots {
        // A copyable slice root is an exported function. The anchor exports it, and other slices internalize a copy.
        let is_exported_function = copyability.is_copyable(root);
        if mode == SliceMode::None || anchor_causes.contains_key(&root) || is_exported_function {
            groups.join_anchor(root);
        }

        // OpenMP describes a kernel in variables that are named after the kernel. The optimizer rewrites those
        // variables together with the kernel, so they must be in one module.
        if let Some(name) = model::kernel_of_companion(&graph.symbol(root).name)
            && let Some(kernel) = graph.lookup(name)
            && copyability.is_non_copyable(kernel)
            && graph.is_kernel(kernel)
        {
            groups.join(root, kernel);
        }
    }

    // HIP's constructors are kernels, and the anchor has the lists that name them.
    for initializer in external.initializers.iter() {
        let function = graph.prevailing(initializer);
        if graph.is_kernel(function) {
            groups.join_anchor(function);
        }
    }

    join_kernels_with_users(analysis, slice_roots, &users, &mut groups);
    RequiredGroups { groups, anchor_causes }
}

/// The reversed graph: for each node, the live nodes that refer to it.
type Users = IndexVec<Node, Vec<Node>>;

fn live_users(analysis: &Analysis) -> Users {
    let mut users: Users = index_vec::index_vec![Vec::new(); analysis.graph.node_count()];
    for user in analysis.liveness.live.iter() {
        for used in analysis.graph.successors(user) {
            users[used].push(user);
        }
    }
    users
}

/// Spreads anchoring from each anchored node to its users. The walk is breadth first, so each user gets the nearest
/// anchored node as its cause.
fn propagate_anchor_reasons(analysis: &Analysis, users: &Users) -> HashMap<Node, AnchorCause> {
    let mut causes = HashMap::new();
    let mut worklist = VecDeque::new();
    for node in analysis.graph.nodes() {
        if let Some(reason) = analysis.anchoring.reason(node) {
            causes.insert(node, AnchorCause { origin: node, reason });
            worklist.push_back(node);
        }
    }

    while let Some(node) = worklist.pop_front() {
        let cause = causes[&node];
        // A non-copyable symbol anchors its users only if the users could not import the symbol from another slice.
        let cannot_be_imported = cause.origin == node && cause.reason.anchors_users();
        if analysis.copyability.is_non_copyable(node) && !cannot_be_imported {
            continue;
        }
        for &user in &users[node] {
            if let Entry::Vacant(entry) = causes.entry(user) {
                entry.insert(cause);
                worklist.push_back(user);
            }
        }
    }
    causes
}

/// Joins each kernel with all that refers to it, directly or through copyable symbols.
fn join_kernels_with_users(analysis: &Analysis, slice_roots: &[Node], users: &Users, groups: &mut Groups) {
    let mut worklist: Vec<Node> = slice_roots.iter().copied().filter(|&root| analysis.graph.is_kernel(root)).collect();
    let mut seen = NodeSet::new(&analysis.graph);
    while let Some(node) = worklist.pop() {
        for &user in &users[node] {
            groups.join(user, node);
            if analysis.copyability.is_copyable(user) && seen.insert(user) {
                worklist.push(user);
            }
        }
    }
}
