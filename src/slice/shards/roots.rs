//! Chooses the *roots* of a slice: the definitions that may be in another shard than their users.
//!
//! Every other definition belongs to the one root that dominates it in the graph of references, or else to the main
//! shard, which has the kernels. So it is in the same module as all its users, and is optimized as in the whole slice.
//!
//! A definition is a root for one of two reasons:
//!
//! - It is *detached*: a function that the inliner would not put into its callers in any case.
//! - Several other roots use it. Then each of those may get a copy to inline or fold, as ThinLTO's backends do.

use super::graph::{Definition, DefinitionIndex, SliceGraph};
use crate::symbols::SymbolKind;
use index_vec::{IndexVec, index_vec};
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

/// The fewest instructions of a detached function, with what it dominates. A wrapper costs about as much to optimize.
const MIN_DETACHED_WEIGHT: u64 = 32;
/// An address-taken function of up to this many instructions is inlined once a call of it has become direct.
const MAX_INLINED_WEIGHT: u64 = 600;
/// A function that has more than one in this many of the slice's instructions below it stays in the main shard, if its
/// callees can be detached instead.
const LARGEST_DETACHED_SHARE: u64 = 8;
/// The size in bytes of the largest constant whose value each shard sees.
const MAX_COPIED_CONSTANT_SIZE: u64 = 64 << 10;
/// The size in bytes up to which it does not matter whether `globalopt` splits a variable and drops its unused fields.
const MAX_UNSPLIT_SIZE: u64 = 64;

/// Which functions to detach. Only the tests ask for more than the usual ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Detaching {
    Usual,
    /// The same, however small they are.
    AlsoSmall,
    AllNeverInlined,
}

pub struct Roots {
    /// The root that each definition belongs to. A root belongs to itself. `None` is for the main shard's definitions,
    /// and for dead ones.
    pub root_of: IndexVec<DefinitionIndex, Option<DefinitionIndex>>,
    /// Whether each root is copied, with the definitions that belong to it, into the shards that use it.
    pub is_copied: IndexVec<DefinitionIndex, bool>,
    /// Whether the slice's external symbols lead to each definition.
    pub is_live: IndexVec<DefinitionIndex, bool>,
}

impl Roots {
    /// Chooses the roots. Returns `None` if one of them cannot be separated from its users.
    pub fn choose(graph: &SliceGraph, detaching: Detaching) -> Option<Self> {
        let mut detached = choose_detached(graph, &DominatorTree::new(graph, &[]), detaching);
        if detaching == Detaching::AllNeverInlined {
            for (function, Definition { symbol, .. }) in graph.definitions.iter_enumerated() {
                if symbol.kind == SymbolKind::Function && symbol.never_inlined {
                    detached.push(function);
                }
            }
        }
        let tree = DominatorTree::new(graph, &detached);

        let count = graph.definitions.len();
        let mut roots = Self {
            root_of: index_vec![None; count],
            is_copied: index_vec![false; count],
            is_live: index_vec![false; count],
        };
        for &definition in &tree.top_down {
            roots.is_live[definition] = true;
            roots.root_of[definition] = match tree.parents[definition] {
                Parent::Kernels => None,
                Parent::Definition(parent) if roots.stays_with(graph, parent, definition) => roots.root_of[parent],
                Parent::Definition(_) | Parent::Several => {
                    if !may_be_root(graph, definition) {
                        return None;
                    }
                    roots.is_copied[definition] = is_worth_copying(graph, definition, tree.weights[definition]);
                    Some(definition)
                }
            };
        }
        Some(roots)
    }

    /// Returns whether `definition` belongs to the same root as `dominator`. Below a root that is copied, that holds
    /// only for a function which each copy will inline. Anything else would exist several times.
    fn stays_with(&self, graph: &SliceGraph, dominator: DefinitionIndex, definition: DefinitionIndex) -> bool {
        let is_in_copy = self.root_of[dominator].is_some_and(|root| self.is_copied[root]);
        !is_in_copy || (graph.has_sole_call(definition) && !graph.definitions[definition].symbol.never_inlined)
    }
}

/// Returns the functions to detach, given the `tree` in which none is.
fn choose_detached(graph: &SliceGraph, tree: &DominatorTree, detaching: Detaching) -> Vec<DefinitionIndex> {
    let min_weight = if detaching == Detaching::Usual { MIN_DETACHED_WEIGHT } else { 0 };
    let may_detach = |function, weight| weight >= min_weight && is_as_good_apart(graph, function, weight);

    // For each definition, the weight of the functions below it that could be detached.
    let mut detachable_weights: IndexVec<DefinitionIndex, u64> = index_vec![0; graph.definitions.len()];
    for &definition in tree.top_down.iter().rev() {
        if let Parent::Definition(parent) = tree.parents[definition] {
            let weight = tree.weights[definition];
            let below = if may_detach(definition, weight) { weight } else { detachable_weights[definition] };
            detachable_weights[parent] += below;
        }
    }

    let total: u64 = tree.top_down.iter().map(|&definition| graph.weight(definition)).sum();
    let mut detached = Vec::new();
    let mut is_in_detached: IndexVec<DefinitionIndex, bool> = index_vec![false; graph.definitions.len()];
    for &definition in &tree.top_down {
        if let Parent::Definition(parent) = tree.parents[definition]
            && is_in_detached[parent]
        {
            is_in_detached[definition] = true;
            continue;
        }

        let weight = tree.weights[definition];
        let is_better_divided = weight > total / LARGEST_DETACHED_SHARE && detachable_weights[definition] > weight / 2;
        if may_detach(definition, weight) && !is_better_divided {
            is_in_detached[definition] = true;
            detached.push(definition);
        }
    }
    detached
}

/// Returns whether `function` would be optimized as well apart from its callers as with them. `weight` counts all that
/// it dominates.
fn is_as_good_apart(graph: &SliceGraph, function: DefinitionIndex, weight: u64) -> bool {
    let definition = &graph.definitions[function];
    let symbol = definition.symbol;
    if symbol.kind != SymbolKind::Function {
        return false;
    }
    if !symbol.never_inlined {
        return !definition.is_called_directly && weight > MAX_INLINED_WEIGHT;
    }

    // `argpromotion` and function specialization need the callers and the body in one module.
    let may_be_specialized = symbol.parameters.has_deciding && definition.usage.has_differing_constant_arguments();
    let may_be_promoted = symbol.parameters.has_promotable && definition.has_known_callers();
    !may_be_specialized && !may_be_promoted
}

/// Returns whether `root` may be in another module than some of its users.
fn may_be_root(graph: &SliceGraph, root: DefinitionIndex) -> bool {
    let definition = &graph.definitions[root];
    let symbol = definition.symbol;
    match symbol.kind {
        SymbolKind::Function => !definition.users.iter().any(|&user| graph.definitions[user].symbol.is_alias()),
        SymbolKind::Variable => {
            // With all its users in one module, `globalopt` could delete the variable, fold it or split it.
            let usage = &definition.usage;
            let is_opaque =
                definition.is_external || symbol.constant || symbol.externally_initialized || usage.is_captured;
            let may_be_split = !usage.is_indexed && symbol.size > MAX_UNSPLIT_SIZE;
            is_opaque || (usage.is_loaded && usage.is_given_unknown_value && !may_be_split)
        }
        SymbolKind::Kernel | SymbolKind::FunctionAlias | SymbolKind::OtherAlias => false,
    }
}

/// Returns whether the users of `root` may gain from seeing its body or its initializer. `weight` counts all that it
/// dominates.
fn is_worth_copying(graph: &SliceGraph, root: DefinitionIndex, weight: u64) -> bool {
    let definition = &graph.definitions[root];
    let symbol = definition.symbol;
    if definition.is_interposable() {
        return false;
    }
    if symbol.kind == SymbolKind::Function {
        return !symbol.never_inlined && (definition.is_called_directly || weight <= MAX_INLINED_WEIGHT);
    }
    // The optimizer raises the alignment of a variable in shared memory only where it has the definition.
    if symbol.is_group_shared() {
        return !definition.is_external;
    }
    symbol.constant && !symbol.externally_initialized && symbol.size <= MAX_COPIED_CONSTANT_SIZE
}

/// The immediate dominator of a definition.
#[derive(Clone, Copy)]
enum Parent {
    /// The definition is a kernel or another external symbol, or several of those lead to it.
    Kernels,
    Definition(DefinitionIndex),
    /// The definition is detached, or is reached from more than one of the kernels and the detached functions.
    Several,
}

/// The dominator tree of the graph of references. The graph's entry leads to each detached function, and to one node
/// that leads to the kernels and the other external symbols.
struct DominatorTree {
    parents: IndexVec<DefinitionIndex, Parent>,
    /// The live definitions, each after its parent.
    top_down: Vec<DefinitionIndex>,
    /// The instructions of each definition and of all that it dominates.
    weights: IndexVec<DefinitionIndex, u64>,
}

impl DominatorTree {
    fn new(graph: &SliceGraph, detached: &[DefinitionIndex]) -> Self {
        let node_of = |definition: DefinitionIndex| NodeIndex::new(definition.index());
        let mut references = DiGraph::<(), ()>::new();
        for _ in &graph.definitions {
            references.add_node(());
        }
        let kernels = references.add_node(());
        let entry = references.add_node(());
        references.add_edge(entry, kernels, ());
        for &function in detached {
            references.add_edge(entry, node_of(function), ());
        }
        for (user, definition) in graph.definitions.iter_enumerated() {
            if definition.is_external {
                references.add_edge(kernels, node_of(user), ());
            }
            for &used in &definition.uses {
                references.add_edge(node_of(user), node_of(used), ());
            }
        }
        let dominators = dominators::simple_fast(&references, entry);

        let mut parents = index_vec![Parent::Kernels; graph.definitions.len()];
        let mut children: IndexVec<DefinitionIndex, Vec<DefinitionIndex>> = index_vec![Vec::new(); parents.len()];
        let mut top_down = Vec::new();
        for definition in graph.definitions.indices() {
            let Some(dominator) = dominators.immediate_dominator(node_of(definition)) else { continue };
            if dominator == entry || dominator == kernels {
                parents[definition] = if dominator == entry { Parent::Several } else { Parent::Kernels };
                top_down.push(definition);
            } else {
                let parent = DefinitionIndex::new(dominator.index());
                parents[definition] = Parent::Definition(parent);
                children[parent].push(definition);
            }
        }
        let mut next = 0;
        while let Some(&parent) = top_down.get(next) {
            top_down.extend_from_slice(&children[parent]);
            next += 1;
        }

        let mut weights: IndexVec<DefinitionIndex, u64> =
            graph.definitions.indices().map(|definition| graph.weight(definition)).collect();
        for &definition in top_down.iter().rev() {
            if let Parent::Definition(parent) = parents[definition] {
                weights[parent] += weights[definition];
            }
        }
        Self { parents, top_down, weights }
    }
}
