//! Drops the `norecurse` attribute from the functions that a nested parallel region enters again.
//!
//! Clang outlines each parallel region into a function, and marks that function `norecurse`. LLVM then infers
//! `norecurse` for the runtime's function that starts a region, which only regions and kernels call. But a nested
//! region calls that runtime function while an outer call of it is still running. The AMDGPU backend would let the
//! runtime function keep values in registers that nobody saves. A whole program may hit this fault too, but offlink
//! hits it more often, since it optimizes a program as modules of a few kernels each.

use crate::graphs;
use crate::llvm::{Module, Value};
use std::collections::{HashMap, HashSet};

/// Removes `norecurse` from each function that is in a cycle of the call graph. An indirect call counts as reaching
/// each address-taken function.
pub fn drop_false_norecurse(module: &mut Module) {
    let recursive = recursive_functions(module);
    module.edit_symbols(|symbol, _| {
        if recursive.contains(&symbol.get().identity()) {
            symbol.remove_enum_attribute("norecurse");
        }
    });
}

/// Returns the identities of the functions that may call themselves, directly or not.
fn recursive_functions(module: &Module) -> HashSet<usize> {
    let functions: Vec<Value> = module.symbols().into_iter().filter(|value| value.is_function()).collect();
    let callees = call_graph(&functions);

    let mut recursive = HashSet::new();
    for component in graphs::sccs_bottom_up(callees.len(), |caller| callees[caller].iter().copied()) {
        let is_cycle = component.len() > 1 || callees[component[0]].contains(&component[0]);
        if !is_cycle {
            continue;
        }
        for node in component {
            // The node for indirect calls has no function.
            if let Some(function) = functions.get(node) {
                recursive.insert(function.identity());
            }
        }
    }
    recursive
}

/// Returns the callees of each function, as indices into `functions`. One more node, the last, stands for the target of
/// an indirect call, and calls each address-taken function.
fn call_graph(functions: &[Value]) -> Vec<Vec<usize>> {
    let indices: HashMap<Value, usize> = functions.iter().copied().zip(0..).collect();
    let indirect_node = functions.len();

    let mut graph = Vec::new();
    for function in functions {
        let mut callees = Vec::new();
        for instruction in function.instructions() {
            let Some(callee) = instruction.callee() else { continue };
            if instruction.is_pointer_call() {
                callees.push(indirect_node);
            } else if let Some(&index) = indices.get(&callee.without_casts()) {
                callees.push(index);
            }
        }
        graph.push(callees);
    }

    let address_taken = (0..functions.len()).filter(|&index| functions[index].has_address_taken()).collect();
    graph.push(address_taken);
    graph
}
