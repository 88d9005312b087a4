//! What an image must hold however it was sliced. This is read off the program, not the slices, so it can check them.

use super::graph::{Graph, Node};
use crate::model;
use crate::symbols::Kind;
use std::collections::{BTreeMap, BTreeSet, HashSet};

#[derive(Default)]
pub struct ExpectedSymbols {
    pub kernels: BTreeSet<String>,
    /// The variables that a runtime looks up.
    pub variables: BTreeSet<String>,
    /// For the name of what has one owner, how many things of the program have it. Files may have statics of one name.
    pub owned: BTreeMap<String, usize>,
}

impl ExpectedSymbols {
    /// `new_name` says what a node is called in the image, if not by its own name.
    pub(super) fn of(graph: &Graph, new_name: impl Fn(Node) -> Option<String>) -> Self {
        let (mut promises, mut copied) = (Self::default(), HashSet::new());
        for node in graph.nodes().filter(|&node| graph.facts[node].live && graph.is_bitcode_definition(node)) {
            let (symbol, facts) = (graph.symbol(node), graph.facts[node]);
            if facts.owned || facts.tie.is_some() {
                *promises.owned.entry(new_name(node).unwrap_or_else(|| symbol.name.clone())).or_default() += 1;
            } else {
                copied.insert(symbol.name.as_str());
            }
            match symbol.kind {
                _ if !facts.root || !facts.looked_up => {}
                Kind::Kernel => drop(promises.kernels.insert(symbol.name.clone())),
                Kind::Variable => drop(promises.variables.insert(symbol.name.clone())),
                _ => {}
            }
        }
        promises.owned.retain(|name, _| !copied.contains(name.as_str()) && !may_be_made_up(name));
        promises
    }
}

/// LLVM adds a number to a name when it splits a variable, or joins two statics. OpenMP's helpers are numbered anew.
fn may_be_made_up(name: &str) -> bool {
    let is_numbered = name.rsplit_once('.').is_some_and(|(_, end)| end.parse::<u32>().is_ok());
    name.is_empty() || is_numbered || model::unnumbered_helper_name(name).is_some()
}
