//! Keeps LLVM from two mistakes with parallel regions. One module may make them too, but a slice shows it more.

use super::specialize::PARALLEL_ENTRIES;
use crate::graphs;
use crate::llvm::{Module, Value};
use std::collections::{HashMap, HashSet};

const REDUCTION: &str = "__kmpc_nvptx_parallel_reduce_nowait_v2";
/// The places among the arguments of a parallel entry.
const THREAD_COUNT: usize = 3;
const REGION: usize = 5;

/// In SPMD mode a region gets just the threads that it asks for. If those fill part of a warp, its reduction still
/// shuffles with the whole warp, whose other threads wait at a barrier. In generic mode the count is rounded down.
/// So each such region is put behind something that the optimizer cannot see into.
pub fn keep_partial_warps_generic(module: &mut Module, warp_size: u64) {
    let Some(reduction) = module.function(REDUCTION) else { return };
    let reducers = reduction.reached_from(Value::is_function);
    let would_hang = |call: &Value| {
        let arguments = call.operands();
        let threads = arguments.get(THREAD_COUNT).and_then(|count| count.as_integer()).map(|count| count as i32);
        threads.is_some_and(|threads| threads > 1 && !(threads as u64).is_multiple_of(warp_size))
            && arguments.get(REGION).is_some_and(|region| reducers.contains(&region.without_casts()))
    };
    let calls = PARALLEL_ENTRIES.iter().filter_map(|name| module.function(name)).flat_map(Value::users);
    let calls: HashSet<usize> = calls.filter(would_hang).map(Value::identity).collect();
    if !calls.is_empty() {
        module.add_empty_assembly_before(|instruction| calls.contains(&instruction.identity()));
    }
}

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
    let cycles = graphs::cycles_bottom_up(any_pointer + 1, callees).into_iter();
    let is_recursive = |cycle: &Vec<usize>| cycle.len() > 1 || callees(cycle[0]).contains(&cycle[0]);
    let recursive: HashSet<usize> =
        cycles.filter(is_recursive).flatten().filter_map(|at| Some(functions.get(at)?.identity())).collect();
    module.edit_symbols(|symbol, _| {
        if recursive.contains(&symbol.get().identity()) {
            symbol.remove_mark("norecurse");
        }
    });
}
