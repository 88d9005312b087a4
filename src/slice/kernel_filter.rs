//! Implements `--offlink-kernel`, which links only some of a program's kernels.
//!
//! The option removes *GC roots*, the definitions that are kept even if no bitcode refers to them. A symbol is *live*
//! if a GC root reaches it.

use super::gc_roots::ExternalUses;
use super::graph::{Graph, Node, NodeSet};
use super::liveness::Liveness;
use crate::error::{Error, Result};
use crate::{llvm, model};
use std::collections::HashSet;

/// Narrows the liveness of the `whole` program to the kernels that match `patterns`. With no patterns, all kernels
/// stay.
///
/// Constructors, destructors and the GC roots of OpenMP's runtime stay too, and so do the variables that are still
/// used.
pub fn apply(graph: &Graph, external: &ExternalUses, whole: Liveness, patterns: &[String]) -> Result<Liveness> {
    if patterns.is_empty() {
        return Ok(whole);
    }

    let all_roots: Vec<Node> = whole.gc_roots.iter().collect();
    let mut kept = matching_kernels(graph, &all_roots, patterns)?;
    kept.extend(external.initializers.iter().map(|node| graph.prevailing(node)));
    kept.extend(all_roots.iter().filter(|&&root| graph.is_in_openmp_runtime(root)));
    let live = graph.reachable_from(kept.iter().copied());

    let mut gc_roots = NodeSet::new(graph);
    let mut omitted_code = Vec::new();
    for root in all_roots {
        if kept.contains(&root) || (graph.is_variable(root) && live.contains(root)) {
            gc_roots.insert(root);
        } else if !graph.is_variable(root) {
            omitted_code.push(root);
        }
    }
    Ok(Liveness { gc_roots, live, used_by_omitted_code: graph.reachable_from(omitted_code) })
}

/// Returns the kernels among `candidates` that match any of `patterns`. Fails if some pattern matches none.
pub fn matching_kernels(graph: &Graph, candidates: &[Node], patterns: &[String]) -> Result<HashSet<Node>> {
    let mut kernels = HashSet::new();
    for pattern in patterns {
        let select = |matches: fn(&str, &str) -> bool| -> Vec<Node> {
            let is_match = |&node: &Node| graph.is_kernel(node) && matches(pattern, &graph.symbol(node).name);
            candidates.iter().copied().filter(is_match).collect()
        };
        // A pattern that was written for names must not select more because a label is shorter.
        let mut matched = select(matches_name);
        if matched.is_empty() {
            matched = select(matches_label);
        }
        if matched.is_empty() {
            let target = &graph.program.target;
            return Err(Error::Usage(format!(
                "no kernel for {target} matches `{pattern}`: `offlink inspect` lists them"
            )));
        }
        kernels.extend(matched);
    }
    Ok(kernels)
}

/// Returns whether `pattern` matches `symbol` or its demangled name.
fn matches_name(pattern: &str, symbol: &str) -> bool {
    matches_text(pattern, symbol) || matches_text(pattern, &model::readable(symbol))
}

/// Returns whether `pattern` matches the label of `symbol`. A label that is copied from a report matches too, though
/// its note is known only after the link.
fn matches_label(pattern: &str, symbol: &str) -> bool {
    let name = model::KernelName::parse(symbol);
    matches_text(pattern, &name.label) || name.may_have_label(pattern)
}

/// Returns whether `pattern` matches `text` as a substring or as a regular expression.
fn matches_text(pattern: &str, text: &str) -> bool {
    text.contains(pattern) || llvm::regex_matches(pattern, text) == Ok(true)
}
