//! Estimates how much code a kernel runs, so that a report can put the kernels and findings that matter first.
//!
//! A function's *weight* is the size of its code, times how often an average instruction of it is taken to run for one
//! thread of the kernel. `bitcode::calls` counts loops and code that only traps. A finished image shows neither, so
//! there the weight is just the size. No link can know how often a kernel is launched, or on how many threads.

use super::model::Kernel;
use crate::bitcode::calls::Function;
use crate::target::Target;
use std::collections::{BTreeMap, HashMap};

/// The most times that a callee is taken to run, so that a long chain of calls in loops does not outweigh all else.
const MAX_CALLEE_RUNS: f64 = 256.0;
/// A lower occupancy counts as this one, since the time that a kernel takes stops growing in proportion.
const MIN_COUNTED_OCCUPANCY_PERCENT: f64 = 12.5;

/// Sets the weights of `kernel` and its functions. `bodies` describes the IR of those that the link has compiled.
pub fn add_weights(target: &Target, kernel: &mut Kernel, bodies: &BTreeMap<String, Function>) {
    let pointer_targets = kernel.functions.iter().filter(|function| function.through_pointer).count();

    // A caller comes before its callees, so the calls from earlier functions have all been counted. Any other call goes
    // back in the list, as recursion does, and is not counted.
    let mut direct_runs: HashMap<&str, f64> = HashMap::new();
    let mut indirect_runs = 0.0;
    let mut runs_by_symbol: HashMap<String, f64> = HashMap::new();
    for function in &mut kernel.functions {
        let runs = match (&function.caller, direct_runs.get(function.symbol.as_str())) {
            (None, _) => 1.0,
            _ if target.family().advice.is_rarely_called(&function.symbol) => 0.0,
            (Some(_), Some(&runs)) => runs,
            (Some(_), None) if function.through_pointer => indirect_runs / pointer_targets as f64,
            // The IR has no such call, so the function is taken to run once for each run of its caller.
            (Some(caller), None) => runs_by_symbol.get(caller).copied().unwrap_or(1.0),
        };
        let runs = runs.min(MAX_CALLEE_RUNS);
        runs_by_symbol.insert(function.symbol.clone(), runs);

        let mut runs_per_instruction = 1.0;
        if let Some(body) = bodies.get(&function.symbol) {
            runs_per_instruction = f64::from(body.runs_per_instruction);
            for call in &body.calls {
                match &call.callee {
                    Some(callee) => *direct_runs.entry(callee).or_default() += runs * f64::from(call.runs),
                    None => indirect_runs += runs * f64::from(call.runs),
                }
            }
        }
        let weigh = |bytes: u32| (f64::from(bytes) * runs * runs_per_instruction).round() as u64;
        function.weight = function.resources.code_bytes.map(weigh);
    }
    kernel.weight = kernel.functions.iter().filter_map(|function| function.weight).reduce(u64::saturating_add);
}

/// Returns the weight of `kernel`, or the nearest thing to it that an earlier release has saved.
pub fn weight_or_size(kernel: &Kernel) -> u64 {
    kernel.weight.or(kernel.total_code_bytes.or(kernel.resources.code_bytes).map(u64::from)).unwrap_or(0)
}

/// Returns the key by which kernels are listed, the largest first: the weight, divided by the occupancy.
pub fn heaviness(kernel: &Kernel) -> u64 {
    let percent = kernel.occupancy.map_or(100.0, |occupancy| occupancy.percent.max(MIN_COUNTED_OCCUPANCY_PERCENT));
    (weight_or_size(kernel) as f64 * 100.0 / percent) as u64
}
