//! Corrects OpenMP's device runtime for a *partial team*: a parallel region that runs on only some threads of its
//! block.
//!
//! In SPMD mode, all threads of a block run the kernel from its start. A region then gets just the threads that it asks
//! for, and the block's other threads wait at the barrier that ends the region. The runtime overlooks those idle
//! threads in two places:
//!
//! - A reduction shuffles with the mask of a whole warp. On NVIDIA that waits for idle lanes, and the kernel hangs.
//! - A barrier in the region, such as those of a reduction, waits for the whole block. The idle threads mistake that
//!   barrier for the region's end and run ahead. They then mistake the next region for a nested one, so each idle
//!   thread runs that whole region.
//!
//! So the code that such a region reaches gets shuffles and barriers for the team alone, from `partial_teams.ll`.
//! A region that is known to fill its block keeps the runtime's own.
//!
//! The loops with a dynamic schedule also lack a barrier, in a team of any size: see [`after_reading_dispatch_state`].
//!
//! Most of the fix changes only the program's calls of the runtime, and asks the runtime only [`TEAM_QUERIES`]. The
//! part for dynamic schedules edits the runtime's own functions. Each part is left out if the runtime is not as it
//! expects.

use crate::llvm::{Machine, Module, References, Result, Value};
use std::collections::{HashMap, HashSet};

/// The textual IR of the helper functions that all kinds of GPU share.
const COMMON_CODE: &str = include_str!("partial_teams.ll");

/// What the fix needs to know of a kind of GPU.
struct Gpu {
    /// The textual IR of this GPU's barrier and shuffles, which is appended to [`COMMON_CODE`].
    code: &'static str,
    /// The prefix of the intrinsics that wait for a whole block.
    block_barrier_prefix: &'static str,
    /// The number of threads in a warp, if a shuffle on this GPU waits for each thread that the shuffle's mask names.
    /// `None` means that shuffles never wait, and need no fix.
    blocking_shuffle_width: Option<i32>,
}

const AMDGPU: Gpu = Gpu {
    code: include_str!("partial_teams_amdgpu.ll"),
    block_barrier_prefix: "llvm.amdgcn.s.barrier",
    blocking_shuffle_width: None,
};
const NVPTX: Gpu = Gpu {
    code: include_str!("partial_teams_nvptx.ll"),
    block_barrier_prefix: "llvm.nvvm.barrier",
    blocking_shuffle_width: Some(32),
};

/// The index of the thread count among the arguments of a *parallel entry*: the runtime's function that starts a
/// region.
const THREAD_COUNT_ARGUMENT: usize = 3;
/// The index of the region's outlined function among the arguments of a parallel entry.
const REGION_ARGUMENT: usize = 5;
/// The thread count of a region that has no `num_threads` clause.
const NO_NUM_THREADS: i32 = -1;
/// The suffix of the variable that describes a kernel to the runtime.
const ENVIRONMENT_SUFFIX: &str = "_kernel_environment";
/// The index of `MaxThreads` in the configuration that starts a kernel's environment.
const MAX_THREADS_FIELD: usize = 4;

/// The runtime's functions from which the helpers learn the size of the team and of the block.
const TEAM_QUERIES: [&str; 5] =
    ["__kmpc_is_spmd_exec_mode", "omp_get_num_threads", "omp_get_team_size", "omp_get_thread_limit", "omp_in_parallel"];
/// The prefix of the runtime's functions that compiled code calls.
const RUNTIME_PREFIX: &str = "__kmpc_";
/// The prefix of the runtime's functions for loops with a dynamic schedule, which have barriers of their own.
const DISPATCH_PREFIX: &str = "__kmpc_dispatch_";
/// The prefixes of the functions that begin and end a loop with a dynamic schedule.
const DISPATCH_BOUNDARIES: [&str; 2] = ["__kmpc_dispatch_init_", "__kmpc_dispatch_deinit"];
/// Part of the name of the variable that points to the state of a loop with a dynamic schedule.
const DISPATCH_STATE: &str = "ThreadDST";
/// The runtime's function for a reduction across the threads of a team.
const REDUCTION: &str = "__kmpc_nvptx_parallel_reduce_nowait_v2";
/// The runtime's functions that the program calls for a barrier.
const BARRIERS: [&str; 2] = ["__kmpc_barrier", "__kmpc_cancel_barrier"];
/// The runtime's barrier for a whole block.
const SPMD_BARRIER: &str = "__kmpc_barrier_simple_spmd";
/// Each shuffle of the runtime, and its replacement.
const SHUFFLES: [(&str, &str); 2] = [
    ("__kmpc_shuffle_int32", "__offlink_team_shuffle_int32"),
    ("__kmpc_shuffle_int64", "__offlink_team_shuffle_int64"),
];

/// The instructions to change, each given by its [`Value::identity`].
#[derive(Default)]
struct Changes {
    /// The calls that start a region with a partial team.
    regions: HashSet<usize>,
    /// The calls of [`BARRIERS`].
    program_barriers: HashSet<usize>,
    /// The barriers inside the runtime's functions for a dynamic schedule.
    runtime_barriers: HashSet<usize>,
    /// Instructions that need a barrier before them if the team is partial.
    missing_barriers: HashSet<usize>,
    /// Instructions that need a barrier before them if the team fills its block.
    missing_block_barriers: HashSet<usize>,
    /// The calls of each of [`SHUFFLES`], at the same index as there.
    shuffles: [HashSet<usize>; 2],
}

/// Gives barriers and shuffles for the team alone to each region that may leave threads of its block idle.
/// `parallel_entries` names the runtime's functions that start a region.
///
/// The runtime's functions must still have external linkage, since the added code is linked to them by name.
pub fn fix_partial_teams(machine: &Machine, module: &mut Module, parallel_entries: &[&str]) -> Result<()> {
    let gpu = match machine.inner.get_triple().as_str().to_string_lossy().split('-').next() {
        Some("amdgcn") => &AMDGPU,
        Some("nvptx" | "nvptx64") => &NVPTX,
        _ => return Ok(()),
    };
    let changes = find_changes(module, gpu, parallel_entries);
    let has_barriers = !changes.program_barriers.is_empty() || !changes.runtime_barriers.is_empty();
    if !has_barriers && changes.missing_block_barriers.is_empty() && changes.shuffles.iter().all(HashSet::is_empty) {
        return Ok(());
    }

    let mut helpers = module.context.parse("partial_teams.ll", [COMMON_CODE, gpu.code].concat().as_bytes())?;
    machine.set_module_target(&mut helpers);
    module.link(helpers)?;

    // The added helpers make the runtime's reduction larger, so the inliner would leave a single copy of it that all
    // reductions share. The next run of `openmp-opt` then loses track of which kernel's variable a load in that copy
    // reads, and makes that load `undef`.
    module.always_inline(REDUCTION);

    if has_barriers {
        module.insert_call_before(&changes.regions, "__offlink_prepare_team");
        module.divert_calls(&changes.program_barriers, "__offlink_partial_team", "__offlink_team_barrier");
        module.divert_calls(&changes.runtime_barriers, "__offlink_partial_outer_team", "__offlink_team_barrier");
        module.insert_call_before(&changes.missing_barriers, "__offlink_wait_if_partial");
    }
    module.insert_call_before(&changes.missing_block_barriers, "__offlink_wait_if_whole_block");
    for (calls, (_, replacement)) in changes.shuffles.iter().zip(SHUFFLES) {
        module.set_callee(calls, replacement);
    }
    Ok(())
}

/// Finds the barriers and shuffles that a partial team may reach, and the barriers that any team lacks.
fn find_changes(module: &Module, gpu: &Gpu, parallel_entries: &[&str]) -> Changes {
    let is_defined = |name: &&str| module.function(name).is_some_and(|function| !function.is_declaration());
    if !TEAM_QUERIES.iter().all(is_defined) {
        return Changes::default();
    }

    let mut changes =
        Changes { missing_block_barriers: find_missing_block_barriers(module, gpu), ..Changes::default() };
    let regions = regions_with_partial_teams(module, parallel_entries);
    if regions.is_empty() {
        return changes;
    }

    changes.regions = regions.iter().map(|call| call.identity()).collect();
    let graph = ReferenceGraph::new(module);
    let reached = graph.reachable_from(&regions);
    for &function in &reached {
        find_barriers(function, gpu, &mut changes);
    }
    if !reached.iter().all(|&function| fits_dispatch_fix(function, gpu)) {
        changes.runtime_barriers.clear();
        changes.missing_barriers.clear();
    }

    if let Some(warp_size) = gpu.blocking_shuffle_width {
        let splitting_a_warp: Vec<Value> = regions.into_iter().filter(|&call| !fills_warps(call, warp_size)).collect();
        for function in graph.reachable_from(&splitting_a_warp) {
            find_shuffles(function, &mut changes);
        }
    }
    changes
}

/// Returns the position of the barrier that each function lacks which begins or ends a loop with a dynamic schedule.
fn find_missing_block_barriers(module: &Module, gpu: &Gpu) -> HashSet<usize> {
    let mut positions = HashSet::new();
    for function in module.symbols() {
        if is_dispatch_boundary(function)
            && function.is_used()
            && fits_dispatch_fix(function, gpu)
            && let Some(instruction) = after_reading_dispatch_state(function)
        {
            positions.insert(instruction.identity());
        }
    }
    positions
}

/// Adds to `changes` the barriers in `function`. If `function` begins or ends a loop with a dynamic schedule, also adds
/// the position of the barrier that it lacks.
fn find_barriers(function: Value, gpu: &Gpu, changes: &mut Changes) {
    if is_dispatch_boundary(function)
        && let Some(instruction) = after_reading_dispatch_state(function)
    {
        changes.missing_barriers.insert(instruction.identity());
    }

    let is_dispatch = function.name().starts_with(DISPATCH_PREFIX);
    for (call, callee) in calls_with_callee_names(function) {
        let waits_for_block = callee.starts_with(gpu.block_barrier_prefix) || callee == SPMD_BARRIER;
        if BARRIERS.contains(&callee.as_str()) {
            changes.program_barriers.insert(call.identity());
        } else if is_dispatch && waits_for_block {
            changes.runtime_barriers.insert(call.identity());
        }
    }
}

/// Returns whether `function` begins or ends a loop with a dynamic schedule.
fn is_dispatch_boundary(function: Value) -> bool {
    let name = function.name();
    DISPATCH_BOUNDARIES.iter().any(|prefix| name.starts_with(prefix))
}

/// Returns whether the fix for dynamic schedules can rely on `function`. One that begins or ends such a loop must first
/// load [`DISPATCH_STATE`], and must wait for the block in its own body, since the fix does not edit its callees.
fn fits_dispatch_fix(function: Value, gpu: &Gpu) -> bool {
    if !is_dispatch_boundary(function) {
        return true;
    }
    let calls = calls_with_callee_names(function);
    let waits_for_block = calls.iter().any(|(_, callee)| callee.starts_with(gpu.block_barrier_prefix));
    waits_for_block && after_reading_dispatch_state(function).is_some()
}

/// Adds to `changes` the calls of [`SHUFFLES`] in `function`.
fn find_shuffles(function: Value, changes: &mut Changes) {
    for (call, callee) in calls_with_callee_names(function) {
        if let Some(index) = SHUFFLES.iter().position(|(shuffle, _)| *shuffle == callee) {
            changes.shuffles[index].insert(call.identity());
        }
    }
}

/// Returns whether the region that `call` starts is known to run on a whole number of warps.
fn fills_warps(call: Value, warp_size: i32) -> bool {
    match thread_count(call) {
        Some(count) => count > 0 && count % warp_size == 0,
        None => false,
    }
}

/// Returns the instruction after the entry block's last load of [`DISPATCH_STATE`]. Thread 0 goes on to set that
/// variable or to clear it, with no barrier between the load and that store. A thread that loaded the variable late
/// would skip a barrier, or follow a null pointer. So a barrier must go before the returned instruction.
fn after_reading_dispatch_state(function: Value) -> Option<Value> {
    let instructions = function.instructions();
    let entry_length = instructions.iter().position(|instruction| instruction.is_terminator())?;
    let reads_state = |load: &Value| load.is_simple_load() && load.operands()[0].name().contains(DISPATCH_STATE);
    let last_load = instructions[..entry_length].iter().rposition(reads_state)?;
    Some(instructions[last_load + 1])
}

/// Returns the calls in `function`, each with the name of its callee.
fn calls_with_callee_names(function: Value) -> Vec<(Value, String)> {
    let mut calls = Vec::new();
    for instruction in function.instructions() {
        if let Some(callee) = instruction.callee() {
            calls.push((instruction, callee.name()));
        }
    }
    calls
}

/// Returns the calls that start a parallel region which may leave threads of the block idle.
fn regions_with_partial_teams<'m>(module: &'m Module, parallel_entries: &[&str]) -> Vec<Value<'m>> {
    let sets_num_threads = module.function("omp_set_num_threads").is_some_and(Value::is_used);
    let mut regions = Vec::new();
    for name in parallel_entries {
        let Some(entry) = module.function(name) else { continue };
        // If the parallel entry has no body, the runtime is in compiled code or is linked later.
        if entry.is_declaration() {
            continue;
        }
        for call in entry.direct_calls() {
            let may_be_partial = match thread_count(call) {
                // The call sets no limit, so the region fills its block unless `omp_set_num_threads` has set one.
                Some(NO_NUM_THREADS | 0) => sets_num_threads,
                Some(count) => !fills_each_block(module, call, count),
                // The count is known only at run time. For some ways of writing the construct the host launches a block
                // of just that size, but the device code does not show which way was used.
                None => true,
            };
            if may_be_partial {
                regions.push(call);
            }
        }
    }
    regions
}

/// Returns how many threads a call of a parallel entry asks for, if that is a constant.
fn thread_count(call: Value) -> Option<i32> {
    Some(call.operands().get(THREAD_COUNT_ARGUMENT)?.as_integer()? as i32)
}

/// Returns whether no kernel that reaches `call` can be launched with more than `count` threads per block. Clang sets
/// that bound from the `num_threads` clause of a combined construct.
fn fills_each_block(module: &Module, call: Value, count: i32) -> bool {
    let Some(caller) = call.parent_function() else { return false };
    for function in caller.transitive_referrers(Value::is_function) {
        let is_bounded = match max_threads(module, function) {
            // A bound that is not positive means that the kernel has no bound.
            Some(bound) => 0 < bound && bound <= count,
            // The function is not a kernel, and the loop checks its callers. But those callers are not all known if its
            // address is taken, or if it is unused here and so may be called from another module.
            None => !function.has_address_taken() && function.is_used(),
        };
        if !is_bounded {
            return false;
        }
    }
    true
}

/// Returns the most threads that a block of the kernel `function` may have, or `None` if the function is not a kernel.
fn max_threads(module: &Module, function: Value) -> Option<i32> {
    let environment = module.variable(&format!("{}{ENVIRONMENT_SUFFIX}", function.name()))?.initializer()?;
    let configuration = *environment.operands().first()?;
    Some(configuration.operands().get(MAX_THREADS_FIELD)?.as_integer()? as i32)
}

/// The references between the symbols of a module. A symbol is identified by its index in `symbols`.
struct ReferenceGraph<'m> {
    symbols: Vec<Value<'m>>,
    indices: HashMap<Value<'m>, usize>,
    references: References,
}

impl<'m> ReferenceGraph<'m> {
    fn new(module: &'m Module) -> Self {
        let symbols = module.symbols();
        let indices = symbols.iter().copied().zip(0..).collect();
        Self { symbols, indices, references: References::new(module) }
    }

    /// Returns the symbols that the regions started by `calls` may reach. Of the runtime's functions, only those for a
    /// dynamic schedule are included and followed. The program's callbacks, such as the helpers of a reduction, are
    /// included, since the region refers to them.
    fn reachable_from(&self, calls: &[Value<'m>]) -> Vec<Value<'m>> {
        let mut pending = Vec::new();
        for &call in calls {
            match self.outlined_function(call) {
                Some(index) => pending.push(index),
                None => pending.extend(self.address_taken()),
            }
        }

        let mut seen = HashSet::new();
        let mut reached = Vec::new();
        let mut has_indirect_call = false;
        while let Some(index) = pending.pop() {
            if !seen.insert(index) {
                continue;
            }
            let symbol = self.symbols[index];
            let name = symbol.name();
            if name.starts_with(RUNTIME_PREFIX) && !name.starts_with(DISPATCH_PREFIX) {
                continue;
            }

            reached.push(symbol);
            pending.extend(&self.references.uses[index]);
            if !has_indirect_call && symbol.instructions().into_iter().any(Value::is_pointer_call) {
                has_indirect_call = true;
                pending.extend(self.address_taken());
            }
        }
        reached
    }

    /// Returns the index of the function that a call of a parallel entry runs, if the call names that function.
    fn outlined_function(&self, call: Value<'m>) -> Option<usize> {
        let region = call.operands().get(REGION_ARGUMENT)?.without_casts();
        self.indices.get(&region).copied()
    }

    /// Returns the indices of the address-taken functions, which an indirect call may reach.
    fn address_taken(&self) -> impl Iterator<Item = usize> {
        (0..self.symbols.len()).filter(|&index| self.symbols[index].has_address_taken())
    }
}
