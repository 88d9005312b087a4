//! Narrows a program to some of its kernels, which then compile as they would in the whole.

use super::graph::{Graph, Node};
use crate::error::{Error, Result};
use crate::symbols::Kind;
use crate::{llvm, model};
use std::collections::HashSet;

/// A pattern is a part of a kernel's symbol or readable name, or a regular expression for one.
pub fn keep_only(graph: &mut Graph, patterns: &[String]) -> Result<()> {
    let roots: Vec<Node> = graph.nodes().filter(|&node| graph.facts[node].root).collect();
    let mut kept = matching(graph, &roots, patterns)?;
    let initializers = graph.nodes().filter(|&node| graph.facts[node].initializer).map(|node| graph.meaning(node));
    kept.extend(initializers.chain(roots.iter().copied().filter(|&root| graph.in_openmp_runtime(root))));

    let is_variable = |node| graph.symbol(node).kind == Kind::Variable;
    let live = graph.closure(kept.iter().copied());
    let elsewhere = graph.closure(roots.iter().copied().filter(|&root| !kept.contains(&root) && !is_variable(root)));
    let roots: HashSet<Node> =
        roots.into_iter().filter(|&root| kept.contains(&root) || live[root] && is_variable(root)).collect();
    for (node, facts) in graph.facts.iter_mut().enumerate() {
        (facts.root, facts.live, facts.used_elsewhere) = (roots.contains(&node), live[node], elsewhere[node]);
    }
    Ok(())
}

/// The kernels among `roots` that some pattern means.
pub fn matching(graph: &Graph, roots: &[Node], patterns: &[String]) -> Result<HashSet<Node>> {
    let mut kept = HashSet::new();
    for pattern in patterns {
        let fits = |name: &str| name.contains(pattern) || llvm::regex_matches(pattern, name) == Ok(true);
        let is_meant = |&node: &Node| {
            let symbol = graph.symbol(node);
            symbol.kind == Kind::Kernel && (fits(&symbol.name) || fits(&model::readable(&symbol.name)))
        };
        let meant: Vec<Node> = roots.iter().copied().filter(is_meant).collect();
        if meant.is_empty() {
            let target = &graph.program.target;
            return Err(Error::Usage(format!(
                "no kernel for {target} matches `{pattern}`: `offlink inspect` lists them"
            )));
        }
        kept.extend(meant);
    }
    Ok(kept)
}
