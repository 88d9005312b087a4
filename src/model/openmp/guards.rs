//! Undoes a mistake that LLVM makes with nested parallel regions. One module may have it too, but a slice more often.

use crate::graphs;
use crate::llvm::{Module, Value};
use std::collections::{HashMap, HashSet};

/// Clang marks each region `norecurse`, and LLVM infers the same of the runtime's entry, which only regions and kernels
/// call. But a nested region enters that again. AMD's backend would let it keep values in registers that nobody saves.
pub fn drop_false_norecurse(module: &mut Module) {
    let functions: Vec<Value> = module.symbols().into_iter().filter(|value| value.is_function()).collect();
    let numbers: HashMap<Value, usize> = functions.iter().copied().zip(0..).collect();
    // One more node stands for whatever a pointer leads to.
    let any_pointer = functions.len();
    let callee = |call: Value| match call.callee().filter(|callee| !callee.is_inline_assembly())? {
        _ if call.is_indirect_call() => Some(any_pointer),
        callee => numbers.get(&callee.without_casts()).copied(),
    };
    let callees = |caller: usize| match functions.get(caller) {
        Some(function) => function.instructions().into_iter().filter_map(callee).collect(),
        None => Vec::from_iter((0..any_pointer).filter(|&function| functions[function].has_address_taken())),
    };
    let cycles = graphs::sccs_bottom_up(any_pointer + 1, callees).into_iter();
    let is_recursive = |cycle: &Vec<usize>| cycle.len() > 1 || callees(cycle[0]).contains(&cycle[0]);
    let recursive: HashSet<usize> =
        cycles.filter(is_recursive).flatten().filter_map(|at| Some(functions.get(at)?.identity())).collect();
    module.edit_symbols(|symbol, _| {
        if recursive.contains(&symbol.get().identity()) {
            symbol.remove_mark("norecurse");
        }
    });
}
