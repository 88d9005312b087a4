//! Fits OpenMP's device runtime to the slice that calls it, before the two are joined.
//!
//! The runtime calls a parallel region through a switch with a case for each count of arguments up to 128. That is
//! over 90% of a typical slice's instructions. Every slice would read them all, and OpenMP's optimizer would analyse
//! them before any pass folds the switch.

use crate::llvm::{Context, Module, Result, Value};
use std::collections::BTreeSet;

/// OpenMP's entry to a parallel region, in LLVM 19 and 22.
pub const PARALLEL_ENTRIES: [&str; 2] = ["__kmpc_parallel_51", "__kmpc_parallel_60"];
/// The place of its count of arguments.
const ARGUMENT_COUNT: usize = 8;

/// The counts with which `module` calls `entry`. `None` if it does anything else with it.
pub fn argument_counts(module: &Module, entry: &str) -> Option<BTreeSet<u64>> {
    let Some(entry) = module.function(entry) else { return Some(BTreeSet::new()) };
    let count_in =
        |call: Value| call.operands().get(ARGUMENT_COUNT).filter(|_| call.callee() == Some(entry))?.as_integer();
    entry.users().into_iter().map(count_in).collect()
}

/// `runtime` with code in `entry` only for `counts`, and for those that it uses itself.
pub fn narrow(runtime: &[u8], entry: &str, counts: &BTreeSet<u64>) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(runtime)?;
    if let Some(own) = argument_counts(&module, entry) {
        module.narrow_switches(entry, ARGUMENT_COUNT as u32, &Vec::from_iter(&own | counts));
    }
    Ok(module.to_bare_bitcode())
}
