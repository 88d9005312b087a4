//! The resource usage of callees, as it passes from one piece to another. A piece is some functions of a large
//! optimized module, which are compiled to an object of their own.
//!
//! AMD's backend compiles callees first. It then uses their register masks in their callers, and adds their registers
//! and stack to those of each kernel. A caller in another piece needs the same facts to get the same code.
//!
//! The backend's passes in C++ write and read them as JSON, and say what each field means. Rust only chooses what each
//! piece is given, so that its cache key holds nothing that the piece does not depend on.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// What the backend recorded of some functions: those of one piece, or those that one piece may call.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CalleeUsage {
    /// The register mask of each function: the registers that a call of it preserves.
    register_masks: BTreeMap<String, String>,
    /// What each function uses with its callees, by function and then by resource. LLVM 20 and later only.
    resource_symbols: BTreeMap<String, BTreeMap<String, ResourceSymbol>>,
    /// The most that any function uses of each resource, by the assembler symbol for that. LLVM 20 and later only.
    module_maxima: BTreeMap<String, i64>,
    /// What each function uses without its callees, with callees before their callers. LLVM 19 only.
    stand_ins: Vec<StandIn>,
}

/// The value of an assembler symbol such as `f.num_vgpr`.
#[derive(Clone, Serialize, Deserialize)]
struct ResourceSymbol {
    value: i64,
    /// The symbol of the module's maximum, if an indirect call makes the value depend on it. `value` is then a lower
    /// bound.
    module_maximum: Option<String>,
}

/// The description from which a kernel's piece builds a machine function with a callee's registers, frame and calls.
#[derive(Clone, Serialize, Deserialize)]
struct StandIn {
    name: String,
    registers: Vec<u32>,
    frame_bytes: u64,
    frame_varies: bool,
    never_recurses: bool,
    calls: Vec<Call>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Call {
    /// The name of the callee, or `None` for an indirect call.
    callee: Option<String>,
    is_tail_call: bool,
}

/// In each method, `pieces` holds the exports of a module's pieces, with callees before their callers.
impl CalleeUsage {
    /// Returns what any direct caller of `callees` needs: their register masks and resource symbols.
    pub fn for_direct_callees(pieces: &[&Self], callees: &BTreeSet<String>) -> Self {
        let mut usage = Self::default();
        for piece in pieces {
            for (name, mask) in &piece.register_masks {
                if callees.contains(name) {
                    usage.register_masks.insert(name.clone(), mask.clone());
                }
            }
            for (name, symbols) in &piece.resource_symbols {
                if callees.contains(name) {
                    usage.resource_symbols.insert(name.clone(), symbols.clone());
                }
            }
        }
        usage
    }

    /// Adds the stand-ins of `callees` and of all that they call. That is enough for kernels that reach no recursion
    /// and no indirect call.
    pub fn add_transitive_callees(&mut self, pieces: &[&Self], callees: &BTreeSet<String>) {
        let mut reached: HashSet<&String> = callees.iter().collect();
        // Going backwards meets each caller before its callees.
        for function in pieces.iter().flat_map(|piece| &piece.stand_ins).rev() {
            if reached.contains(&function.name) {
                reached.extend(function.calls.iter().filter_map(|call| call.callee.as_ref()));
                self.stand_ins.push(function.clone());
            }
        }
        self.stand_ins.reverse();
    }

    /// Adds all stand-ins and the maxima of the whole module, for kernels that may call any function.
    pub fn add_all_functions(&mut self, pieces: &[&Self]) {
        for piece in pieces {
            self.stand_ins.extend_from_slice(&piece.stand_ins);
            for (symbol, &value) in &piece.module_maxima {
                let maximum = self.module_maxima.entry(symbol.clone()).or_default();
                *maximum = value.max(*maximum);
            }
        }
    }
}
