//! Lists the symbols that an image must have, however the program was cut into slices (separately compiled modules).
//!
//! The list is made from the program rather than from its slices, so that it can reveal a symbol that slicing has lost
//! or duplicated.

use super::shared_names::SharedNames;
use super::{Analysis, HostUses};
use crate::model;
use crate::symbols::SymbolKind;
use std::collections::{BTreeMap, BTreeSet, HashSet};

#[derive(Default)]
pub struct ExpectedSymbols {
    /// The kernels that a runtime looks up.
    pub kernels: BTreeSet<String>,
    /// The kernels that no host code can launch, and that the image lacks for that reason.
    pub dropped_kernels: BTreeSet<String>,
    /// The variables that a runtime looks up.
    pub variables: BTreeSet<String>,
    /// Maps the name of each symbol that must not be copied to the most definitions of that name which all slices
    /// together may have. The number is more than one if several files have a local symbol of that name.
    pub max_definitions: BTreeMap<String, usize>,
}

impl ExpectedSymbols {
    pub(super) fn collect(analysis: &Analysis, shared_names: &SharedNames, host: &HostUses) -> Self {
        let Analysis { graph, external, kept: liveness, anchoring, copyability, .. } = analysis;
        let mut expected = Self::default();
        let mut copied_names = HashSet::new();
        for node in liveness.live.iter().filter(|&node| graph.is_bitcode_definition(node)) {
            let symbol = graph.symbol(node);
            if copyability.is_non_copyable(node) || anchoring.reason(node).is_some() {
                let name = shared_names.new_name(node).unwrap_or_else(|| symbol.name.clone());
                *expected.max_definitions.entry(name).or_default() += 1;
            } else {
                copied_names.insert(symbol.name.as_str());
            }

            // The optimizer deletes the RPC client along with its last use, and the host's runtime does without it.
            let may_be_deleted = symbol.name == model::RPC_CLIENT;
            if liveness.gc_roots.contains(node) && external.looked_up.contains(node) && !may_be_deleted {
                if symbol.kind == SymbolKind::Kernel {
                    expected.kernels.insert(symbol.name.clone());
                } else if symbol.kind == SymbolKind::Variable {
                    expected.variables.insert(symbol.name.clone());
                }
            }
        }

        // The host registers each of its kernels that is not dropped, so the image must have all those.
        for name in &host.registered {
            let Some(node) = graph.lookup(name) else { continue };
            if !graph.is_kernel(node) || !graph.is_bitcode_definition(node) {
                continue;
            }
            if host.unused_kernels.contains(name) && !liveness.live.contains(node) {
                expected.dropped_kernels.insert(name.clone());
            } else {
                expected.kernels.insert(name.clone());
            }
        }

        // A name that a copyable symbol has too may be defined in any number of slices.
        expected.max_definitions.retain(|name, _| !copied_names.contains(name.as_str()) && !may_be_generated(name));
        expected
    }
}

/// Returns whether compiling may give `name` to some other symbol, so that counting the definitions of `name` proves
/// nothing.
///
/// LLVM adds a number to a name, as in `table.1`, when it splits a variable, or links two locals of one name. OpenMP's
/// helper functions are renumbered.
fn may_be_generated(name: &str) -> bool {
    let is_numbered = name.rsplit_once('.').is_some_and(|(_, suffix)| suffix.parse::<u32>().is_ok());
    name.is_empty() || is_numbered || model::unnumbered_helper_name(name).is_some()
}
