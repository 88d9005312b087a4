//! The resource usage (registers and stack size) of callees, as it passes from one piece to another. A piece is some
//! functions of a large optimized module, which are compiled to an object of their own.
//!
//! AMD's backend compiles callees first. A caller can then keep values in the registers that its callees preserve. The
//! backend also counts the registers and the stack of callees toward each kernel that reaches them. A caller in another
//! piece needs these facts about its callees, or its code would differ from the code that it gets in the whole module.
//!
//! The C++ passes that offlink adds to that backend write (*export*) and read (*import*) the facts as JSON. Rust only
//! chooses which facts each piece is given, so that the piece's cache key holds nothing that the piece does not depend
//! on.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// What the backend recorded of some functions: those of one piece, or those that one piece may call.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CalleeUsage {
    /// The register mask of each function, in Base64: one bit for each register that a call of the function preserves.
    register_masks: BTreeMap<String, String>,
    /// The resource usage of each function including its callees, keyed by the function's name and then by the
    /// resource, such as `num_vgpr`. LLVM 20 and later only.
    resource_symbols: BTreeMap<String, BTreeMap<String, ResourceSymbol>>,
    /// The most that any function uses of each resource, keyed by the name of the assembler symbol that holds this
    /// maximum. LLVM 20 and later only.
    module_maxima: BTreeMap<String, i64>,
    /// The resource usage of each function excluding its callees, with callees before their callers. LLVM 19 only.
    stand_ins: Vec<StandIn>,
}

/// The value of an assembler symbol such as `f.num_vgpr`.
#[derive(Clone, Serialize, Deserialize)]
struct ResourceSymbol {
    value: i64,
    /// The name of a symbol in `module_maxima`, if the function may make an indirect call and so is given the most that
    /// any function uses. The symbol's true value is then the larger of `value` and that maximum.
    module_maximum: Option<String>,
}

/// The description of a callee from which a kernel's piece builds a *stand-in*: a machine function with the callee's
/// registers, frame and calls but none of its code. LLVM 19's resource usage analysis reads the stand-in in place of
/// the callee.
#[derive(Clone, Serialize, Deserialize)]
struct StandIn {
    name: String,
    /// LLVM's numbers for the highest register that the function uses in each class, and for the halves of VCC that it
    /// uses.
    registers: Vec<u32>,
    frame_bytes: u64,
    /// Whether the function has a dynamic `alloca`.
    frame_varies: bool,
    /// Whether the function is `norecurse`.
    never_recurses: bool,
    calls: Vec<Call>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Call {
    /// The name of the callee, or `None` for an indirect call.
    callee: Option<String>,
    is_tail_call: bool,
}

/// In each method, `pieces` holds what each piece of a module has exported. The pieces of callees come before the
/// pieces of their callers.
impl CalleeUsage {
    /// Returns what any direct caller of `callees` needs: the register masks and resource symbols of those callees.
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
