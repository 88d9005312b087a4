//! Assigns the [roots](super::roots) of a slice to shards, and finds what each shard copies from the others.

use super::graph::{DefinitionIndex, SliceGraph};
use super::roots::Roots;
use super::{MAIN_SHARD, ShardIndex};
use crate::graphs::{self, WeightedItem};
use crate::symbols::SymbolKind;
use index_vec::{IndexVec, index_vec};
use std::collections::BTreeSet;

/// A shard is optimized after the shards that call it, so the roots of one shard should be equally many calls below the
/// kernels. From this depth on they are mixed, since a long chain of calls would make a shard of each root.
const MAX_SEPARATE_DEPTH: usize = 4;

/// The definitions that one shard's module has.
#[derive(Default)]
pub struct ShardContents {
    /// The definitions that the shard has for the whole slice.
    pub owned: Vec<DefinitionIndex>,
    /// The definitions of other shards of which it has a copy.
    pub copied: BTreeSet<DefinitionIndex>,
    /// The roots of other shards that it refers to, whether or not it has a copy.
    pub imported: BTreeSet<DefinitionIndex>,
}

impl ShardContents {
    pub fn definitions(&self) -> impl Iterator<Item = DefinitionIndex> {
        self.owned.iter().chain(&self.copied).copied()
    }
}

pub struct ShardLayout {
    pub shards: IndexVec<ShardIndex, ShardContents>,
    /// The shard that owns each definition.
    pub owners: IndexVec<DefinitionIndex, ShardIndex>,
}

impl ShardLayout {
    /// Puts the roots that are functions into shards of about `shard_size` instructions. The main shard gets the roots
    /// that are variables.
    pub fn new(graph: &SliceGraph, roots: &Roots, shard_size: u64) -> Self {
        let mut members: IndexVec<DefinitionIndex, Vec<DefinitionIndex>> =
            index_vec![Vec::new(); graph.definitions.len()];
        for (definition, root) in roots.root_of.iter_enumerated() {
            if let Some(root) = *root {
                members[root].push(definition);
            }
        }

        let mut shards = index_vec![ShardContents::default()];
        let mut owners = index_vec![MAIN_SHARD; graph.definitions.len()];
        for group in group_roots(graph, roots, &members, shard_size) {
            let shard = shards.push(ShardContents::default());
            for &member in group.iter().flat_map(|&root| &members[root]) {
                owners[member] = shard;
            }
        }
        for (definition, &owner) in owners.iter_enumerated() {
            if roots.is_live[definition] {
                shards[owner].owned.push(definition);
            }
        }

        for (index, shard) in shards.iter_mut_enumerated() {
            let mut users = shard.owned.clone();
            while let Some(user) = users.pop() {
                for &used in &graph.definitions[user].uses {
                    let is_foreign_root = owners[used] != index && roots.root_of[used] == Some(used);
                    if is_foreign_root && shard.imported.insert(used) && roots.is_copied[used] {
                        shard.copied.extend(&members[used]);
                        users.extend(&members[used]);
                    }
                }
            }
        }
        Self { shards, owners }
    }
}

/// Roots that must share a shard, because each would have to be optimized before the others.
struct RootCycle {
    /// The length of the longest chain of roots that must be optimized before these.
    depth: usize,
    functions: Vec<DefinitionIndex>,
}

/// Returns the roots of each shard but the main one. No shard calls a function of an earlier one if that function's
/// callers are all known.
fn group_roots(
    graph: &SliceGraph,
    roots: &Roots,
    members: &IndexVec<DefinitionIndex, Vec<DefinitionIndex>>,
    shard_size: u64,
) -> Vec<Vec<DefinitionIndex>> {
    let mut cycles = find_cycles(graph, roots);
    cycles.sort_by_key(|cycle| (cycle.depth, cycle.functions[0]));

    let mut groups = Vec::new();
    for mergeable in cycles.chunk_by(|a, b| a.depth.min(MAX_SEPARATE_DEPTH) == b.depth.min(MAX_SEPARATE_DEPTH)) {
        let mut items = Vec::new();
        for RootCycle { functions, .. } in mergeable {
            let weight = functions.iter().flat_map(|&root| &members[root]).map(|&member| graph.weight(member)).sum();
            items.push(WeightedItem { name: graph.definitions[functions[0]].symbol.name.as_str(), weight });
        }
        for run in graphs::split_into_runs(&items, shard_size) {
            groups.push(mergeable[run].iter().flat_map(|cycle| &cycle.functions).copied().collect());
        }
    }
    groups
}

/// Returns the strongly connected components of the graph that says which roots must be optimized before which.
fn find_cycles(graph: &SliceGraph, roots: &Roots) -> Vec<RootCycle> {
    // A function with known callers waits for them. A root that is copied brings its calls into the shards of its
    // users. The last node stands for the main shard.
    let main_node = graph.definitions.len();
    let mut successors = vec![Vec::new(); main_node + 1];
    for (user, definition) in graph.definitions.iter_enumerated() {
        let user_node = roots.root_of[user].map_or(main_node, DefinitionIndex::index);
        for &used in &definition.uses {
            let is_root = roots.root_of[used] == Some(used);
            if roots.is_live[user] && is_root && (roots.is_copied[used] || graph.definitions[used].waits_for_callers())
            {
                successors[user_node].push(used.index());
            }
        }
    }

    let mut depths = vec![0; successors.len()];
    let mut cycles = Vec::new();
    for nodes in graphs::sccs_bottom_up(successors.len(), |node| successors[node].iter().copied()).into_iter().rev() {
        let depth = nodes.iter().map(|&node| depths[node]).max().unwrap_or_default();
        let mut functions = Vec::new();
        for node in nodes {
            for &successor in &successors[node] {
                depths[successor] = depths[successor].max(depth + 1);
            }
            let definition = DefinitionIndex::new(node);
            let is_root = node != main_node && roots.root_of[definition] == Some(definition);
            if is_root && graph.definitions[definition].symbol.kind == SymbolKind::Function {
                functions.push(definition);
            }
        }
        if !functions.is_empty() {
            cycles.push(RootCycle { depth, functions });
        }
    }
    cycles
}
