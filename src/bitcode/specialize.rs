//! Cheap steps, before the pass pipeline, that fit library code to the slice that calls it.

use crate::llvm::{Module, Value};

/// OpenMP's entry to a parallel region, in LLVM 19 and 22, and the place of its count of arguments.
const PARALLEL_ENTRIES: [&str; 2] = ["__kmpc_parallel_51", "__kmpc_parallel_60"];
const ARGUMENT_COUNT: usize = 8;

/// Drops the runtime's code for counts of arguments that no region of the slice has.
///
/// The runtime calls a region through a switch with a case for each count up to 128. That is over 90% of a
/// typical slice's instructions, and OpenMP's optimizer would analyse them all before any pass folds the switch.
pub fn narrow_parallel_entry(module: &mut Module) {
    for name in PARALLEL_ENTRIES {
        let Some(entry) = module.function(name).filter(|entry| entry.is_local()) else { continue };
        let count_in =
            |call: Value| call.operands().get(ARGUMENT_COUNT).filter(|_| call.callee() == Some(entry))?.as_integer();
        if let Some(counts) = entry.users().into_iter().map(count_in).collect::<Option<Vec<u64>>>() {
            module.narrow_switches(name, ARGUMENT_COUNT as u32, &counts);
        }
    }
}
