//! What the backend learned of the functions of one piece, and needs again when it compiles their callers.
//!
//! The C++ passes write and read this as JSON, and say what each field means. Rust only chooses what each piece is given,
//! so that its cache key holds nothing that the piece does not depend on.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CalleeUsage {
    /// By function: the registers that it leaves alone.
    register_masks: BTreeMap<String, String>,
    /// From LLVM 20 on, by function and then by resource: what it uses with its callees.
    resource_symbols: BTreeMap<String, BTreeMap<String, ResourceSymbol>>,
    /// From LLVM 20 on, by symbol: the most that any function uses of a resource.
    module_maxima: BTreeMap<String, i64>,
    /// For LLVM 19: what each function itself uses, callees first.
    stand_ins: Vec<StandIn>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ResourceSymbol {
    value: i64,
    module_maximum: Option<String>,
}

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
    /// `None` for a call through a pointer.
    callee: Option<String>,
    is_tail_call: bool,
}

/// In each method, `pieces` are in the order of their slice, in which callees come before their callers.
impl CalleeUsage {
    /// What any caller of `callees` needs.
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

    /// Adds what kernels need that call `callees`, and reach no cycle and no call through a pointer.
    pub fn add_transitive_callees(&mut self, pieces: &[&Self], callees: &BTreeSet<String>) {
        let mut reached: HashSet<&String> = callees.iter().collect();
        for function in pieces.iter().flat_map(|piece| &piece.stand_ins).rev() {
            if reached.contains(&function.name) {
                reached.extend(function.calls.iter().filter_map(|call| call.callee.as_ref()));
                self.stand_ins.push(function.clone());
            }
        }
        self.stand_ins.reverse();
    }

    /// Adds what kernels need that may call any function.
    pub fn add_all_functions(&mut self, pieces: &[&Self]) {
        for piece in pieces {
            self.stand_ins.extend_from_slice(&piece.stand_ins);
            for (symbol, &value) in &piece.module_maxima {
                let most = self.module_maxima.entry(symbol.clone()).or_default();
                *most = value.max(*most);
            }
        }
    }
}
