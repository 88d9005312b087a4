//! The reference graph of a module: which global values use which.

use super::{Module, Value};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};

impl Value<'_> {
    /// Returns the globals whose body or initializer uses this value, directly or through constants. A global may be
    /// listed more than once.
    pub fn referrers(self) -> Vec<Self> {
        let mut referrers = Vec::new();
        let mut seen_constants = HashSet::new();
        let mut worklist = vec![self];
        while let Some(value) = worklist.pop() {
            for user in value.users() {
                if let Some(function) = user.parent_function() {
                    referrers.push(function);
                } else if user.is_global() {
                    referrers.push(user);
                } else if seen_constants.insert(user) {
                    worklist.push(user);
                }
            }
        }
        referrers
    }

    /// Returns this global and all globals that refer to it, directly or through others. A global that `include`
    /// rejects is left out, and the referrers of a rejected global are not searched.
    pub fn transitive_referrers(self, include: impl Fn(Self) -> bool) -> HashSet<Self> {
        let mut found = HashSet::from([self]);
        let mut worklist = vec![self];
        while let Some(used) = worklist.pop() {
            for referrer in used.referrers() {
                if include(referrer) && found.insert(referrer) {
                    worklist.push(referrer);
                }
            }
        }
        found
    }
}

/// A module's reference graph, which can be stored without the module. A symbol is identified by its index in
/// [`Module::symbols`].
#[derive(Default, Serialize, Deserialize)]
pub struct References {
    /// The name of each symbol.
    pub names: Vec<String>,
    /// For each symbol, in the same order as `names`, the symbols that it refers to, sorted and without duplicates.
    pub uses: Vec<Vec<usize>>,
}

impl References {
    pub fn new(module: &Module) -> Self {
        let symbols = module.symbols();
        let index_of: HashMap<Value, usize> = symbols.iter().copied().zip(0..).collect();

        let mut uses = vec![Vec::new(); symbols.len()];
        for (used, symbol) in symbols.iter().enumerate() {
            for referrer in symbol.referrers() {
                if let Some(&user) = index_of.get(&referrer) {
                    uses[user].push(used);
                }
            }
        }
        // Each list was filled in increasing order, so its duplicates are adjacent.
        for used in &mut uses {
            used.dedup();
        }

        Self { names: symbols.iter().map(|symbol| symbol.name()).collect(), uses }
    }

    /// Returns the graph of several modules together. Symbols with the same name become one.
    pub fn merge(graphs: &[Self]) -> Self {
        let mut merged = Self::default();
        let mut index_by_name: HashMap<&str, usize> = HashMap::new();
        for graph in graphs {
            let mut merged_indices = Vec::new();
            for name in &graph.names {
                let next_index = merged.names.len();
                let index = if name.is_empty() { next_index } else { *index_by_name.entry(name).or_insert(next_index) };
                if index == next_index {
                    merged.names.push(name.clone());
                    merged.uses.push(Vec::new());
                }
                merged_indices.push(index);
            }
            for (&user, uses) in merged_indices.iter().zip(&graph.uses) {
                merged.uses[user].extend(uses.iter().map(|&used| merged_indices[used]));
            }
        }

        for uses in &mut merged.uses {
            uses.sort_unstable();
            uses.dedup();
        }
        merged
    }

    /// Returns, for each symbol, whether it is one of `starts` or is reachable from one.
    pub fn reachable_from(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut is_reached = vec![false; self.names.len()];
        let mut worklist = Vec::from_iter(starts);
        while let Some(symbol) = worklist.pop() {
            if !is_reached[symbol] {
                is_reached[symbol] = true;
                worklist.extend(&self.uses[symbol]);
            }
        }
        is_reached
    }
}
