//! Drops the `norecurse` attribute from the functions that a nested parallel region enters again.
//!
//! Clang marks each outlined region `norecurse`, and LLVM infers the same of the runtime's entry, which only regions and
//! kernels call. But a nested region calls that entry while it is running. The AMDGPU backend would let it keep values
//! in registers that nobody saves. A whole program may have this fault too, but a slice of a few kernels more often.

use crate::graphs;
use crate::llvm::{Module, Value};
use std::collections::{HashMap, HashSet};

/// Takes `norecurse` off each function that is in a cycle of the call graph. A call through a pointer counts as reaching
/// each function whose address is taken.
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
        if component.len() > 1 || callees[component[0]].contains(&component[0]) {
            let members = component.into_iter().filter_map(|node| functions.get(node));
            recursive.extend(members.map(|function| function.identity()));
        }
    }
    recursive
}

/// Returns the callees of each function, as indices into `functions`. One more node, the last, stands for the target of
/// a call through a pointer.
fn call_graph(functions: &[Value]) -> Vec<Vec<usize>> {
    let indices: HashMap<Value, usize> = functions.iter().copied().zip(0..).collect();
    let pointer_target = functions.len();

    let mut graph = Vec::new();
    for function in functions {
        let mut callees = Vec::new();
        for instruction in function.instructions() {
            let Some(callee) = instruction.callee() else { continue };
            if instruction.is_pointer_call() {
                callees.push(pointer_target);
            } else if let Some(&index) = indices.get(&callee.without_casts()) {
                callees.push(index);
            }
        }
        graph.push(callees);
    }
    graph.push((0..functions.len()).filter(|&index| functions[index].has_address_taken()).collect());
    graph
}
