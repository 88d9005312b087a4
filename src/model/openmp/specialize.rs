//! Shrinks OpenMP's device runtime to fit the module that calls it, before the two are joined.
//!
//! The runtime calls a parallel region through a switch with a case for each count of arguments up to 128. That switch
//! is over 90% of the instructions in a typical slice (a group of kernels that is compiled on its own). Every slice
//! would read them all, and `openmp-opt` would analyse them before any pass folds the switch.

use crate::llvm::{Context, Module, Result};
use std::collections::BTreeSet;

/// The runtime's function that starts a parallel region, under its names in LLVM 19 and 22.
pub const PARALLEL_ENTRIES: [&str; 2] = ["__kmpc_parallel_51", "__kmpc_parallel_60"];
/// The index of the parameter that tells that function how many arguments the region takes.
const ARGUMENT_COUNT_INDEX: usize = 8;

/// Returns the argument counts that `module` passes to the function `entry`.
///
/// Returns `None` if any use of `entry` is not a call with a constant count.
pub fn argument_counts(module: &Module, entry: &str) -> Option<BTreeSet<u64>> {
    let mut counts = BTreeSet::new();
    let Some(entry) = module.function(entry) else { return Some(counts) };
    for user in entry.users() {
        if user.callee() != Some(entry) {
            return None;
        }
        counts.insert(user.operands().get(ARGUMENT_COUNT_INDEX)?.as_integer()?);
    }
    Some(counts)
}

/// Returns the bitcode `runtime` with the unneeded cases removed from the switch in the function `entry`.
///
/// The cases that stay are those for `counts`, and those for the runtime's own calls of `entry`. If the runtime's own
/// counts are not known, all cases stay.
pub fn keep_argument_counts(runtime: &[u8], entry: &str, counts: &BTreeSet<u64>) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(runtime)?;
    if let Some(runtime_counts) = argument_counts(&module, entry) {
        let kept: Vec<u64> = runtime_counts.union(counts).copied().collect();
        module.narrow_switches(entry, ARGUMENT_COUNT_INDEX as u32, &kept);
    }
    Ok(module.to_bare_bitcode())
}
