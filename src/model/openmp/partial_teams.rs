//! Corrects the device runtime for a parallel region whose team is only part of its block.
//!
//! In SPMD mode a region gets just the threads that it asks for, and the block's other threads wait at the barrier
//! that ends the region. The runtime forgets them in two places:
//!
//! - A reduction shuffles with the mask of a whole warp. On NVIDIA that waits for idle lanes, and the kernel hangs.
//! - A barrier in the region, such as those of a reduction, waits for the whole block. The idle threads take it for the
//!   region's end and run ahead. They take the next region for a nested one, and each of them runs all of it.
//!
//! So the code that such a region reaches gets shuffles and barriers for the team alone, from `partial_teams.ll`.
//! A region that is known to fill its block is left as it is.

use super::environment_of;
use super::specialize::PARALLEL_ENTRIES;
use crate::llvm::{Context, Machine, Module, Opcode, References, Result, Value};
use crate::target::{Family, PartialTeamSupport};
use std::collections::{HashMap, HashSet};

const COMMON_CODE: &str = include_str!("partial_teams.ll");

/// The positions among the arguments of a parallel entry.
const THREAD_COUNT: usize = 3;
const REGION: usize = 5;
/// The thread count of a region that has no `num_threads` clause.
const NO_CLAUSE: i32 = -1;
/// The position of `MaxThreads` in the configuration that starts a kernel's environment.
const MAX_THREADS: usize = 4;

const RUNTIME_PREFIX: &str = "__kmpc_";
/// The runtime's functions for loops with a dynamic schedule. They have barriers of their own.
const DISPATCH_PREFIX: &str = "__kmpc_dispatch_";
/// How the names start of those that begin and end such a loop.
const DISPATCH_BOUNDARIES: [&str; 2] = ["__kmpc_dispatch_init_", "__kmpc_dispatch_deinit"];
/// Part of the name of the variable that points to the state of those loops.
const DISPATCH_STATE: &str = "ThreadDST";
const REDUCTION: &str = "__kmpc_nvptx_parallel_reduce_nowait_v2";
const BARRIERS: [&str; 2] = ["__kmpc_barrier", "__kmpc_cancel_barrier"];
const SPMD_BARRIER: &str = "__kmpc_barrier_simple_spmd";
/// Each shuffle of the runtime, and the one that takes its place.
const SHUFFLES: [(&str, &str); 2] = [
    ("__kmpc_shuffle_int32", "__offlink_team_shuffle_int32"),
    ("__kmpc_shuffle_int64", "__offlink_team_shuffle_int64"),
];

/// The instructions to change, by their identity.
#[derive(Default)]
struct Changes {
    regions: HashSet<usize>,
    program_barriers: HashSet<usize>,
    runtime_barriers: HashSet<usize>,
    /// Instructions that need a barrier before them.
    missing_barriers: HashSet<usize>,
    /// For each of [`SHUFFLES`].
    shuffles: [HashSet<usize>; 2],
}

/// The runtime's functions must still have external linkage, since the added code is linked to them by name.
pub fn mend<'c>(context: &'c Context, machine: &Machine, family: &Family, module: &mut Module<'c>) -> Result<()> {
    let Some(support) = &family.partial_teams else { return Ok(()) };
    let changes = find_changes(module, support);
    let has_barriers = !changes.program_barriers.is_empty() || !changes.runtime_barriers.is_empty();
    if !has_barriers && changes.shuffles.iter().all(HashSet::is_empty) {
        return Ok(());
    }
    let mut code = context.parse("partial_teams.ll", [COMMON_CODE, support.code].concat().as_bytes())?;
    machine.adopt(&mut code);
    module.link(code)?;
    // With larger helpers the inliner would leave one copy of this for all reductions. The next run of `openmp-opt` then
    // loses track of which kernel's variable a load in it reads, and makes that load `undef`.
    module.always_inline(REDUCTION);

    if has_barriers {
        module.insert_call_before(&changes.regions, "__offlink_prepare_team");
        module.divert_calls(&changes.program_barriers, "__offlink_partial_team", "__offlink_team_barrier");
        module.divert_calls(&changes.runtime_barriers, "__offlink_partial_outer_team", "__offlink_team_barrier");
        module.insert_call_before(&changes.missing_barriers, "__offlink_wait_if_partial");
    }
    for (calls, (_, replacement)) in changes.shuffles.iter().zip(SHUFFLES) {
        module.set_callee(calls, replacement);
    }
    Ok(())
}

fn find_changes(module: &Module, support: &PartialTeamSupport) -> Changes {
    let regions = regions_with_partial_teams(module);
    if regions.is_empty() {
        return Changes::default();
    }
    let mut changes = Changes { regions: regions.iter().map(|call| call.identity()).collect(), ..Changes::default() };
    let graph = CallGraph::of(module);
    for function in graph.reached_by(&regions) {
        let is_dispatch = function.name().starts_with(DISPATCH_PREFIX);
        if DISPATCH_BOUNDARIES.iter().any(|prefix| function.name().starts_with(prefix)) {
            changes.missing_barriers.extend(after_reading_dispatch_state(function).map(Value::identity));
        }
        for (call, callee) in named_calls(function) {
            let waits_for_block = callee.starts_with(support.block_barrier_prefix);
            if BARRIERS.contains(&callee.as_str()) {
                changes.program_barriers.insert(call.identity());
            } else if is_dispatch && (waits_for_block || callee == SPMD_BARRIER) {
                changes.runtime_barriers.insert(call.identity());
            }
        }
    }
    if let Some(warp_size) = support.shuffles_wait_for_warp {
        let fills_warps =
            |call: Value| thread_count(call).is_some_and(|count| count > 0 && count % warp_size as i32 == 0);
        let splitting_a_warp: Vec<Value> = regions.into_iter().filter(|&call| !fills_warps(call)).collect();
        for (call, callee) in graph.reached_by(&splitting_a_warp).into_iter().flat_map(named_calls) {
            if let Some(which) = SHUFFLES.iter().position(|(shuffle, _)| *shuffle == callee) {
                changes.shuffles[which].insert(call.identity());
            }
        }
    }
    changes
}

/// The instruction after the entry block's last load of [`DISPATCH_STATE`]. Thread 0 goes on to set that variable or to
/// clear it, with no barrier between. A thread that loaded it late would skip a barrier, or follow a null pointer.
fn after_reading_dispatch_state(function: Value) -> Option<Value> {
    let instructions = function.instructions();
    let entry_length = instructions.iter().position(|instruction| instruction.opcode() == Some(Opcode::LLVMBr))?;
    let reads_state = |load: &Value| load.is_plain_load() && load.operands()[0].name().contains(DISPATCH_STATE);
    let last_load = instructions[..entry_length].iter().rposition(reads_state)?;
    Some(instructions[last_load + 1])
}

/// The calls in `function`, each with the name of its callee.
fn named_calls(function: Value) -> Vec<(Value, String)> {
    function.instructions().into_iter().filter_map(|call| Some((call, call.callee()?.name()))).collect()
}

/// The calls that start a parallel region which may leave threads of the block idle.
fn regions_with_partial_teams<'m>(module: &'m Module) -> Vec<Value<'m>> {
    let sets_default = module.function("omp_set_num_threads").is_some_and(Value::is_used);
    let mut regions = Vec::new();
    for entry in PARALLEL_ENTRIES.iter().filter_map(|name| module.function(name)) {
        // Without a body, the runtime is in compiled code or is linked later.
        if entry.is_declaration() {
            continue;
        }
        for call in entry.users().into_iter().filter(|call| call.callee() == Some(entry)) {
            let may_be_partial = match thread_count(call) {
                Some(NO_CLAUSE | 0) => sets_default,
                Some(count) => !fills_each_block(module, call, count),
                // The host fits the block to such a count only for some ways of writing the construct, which look alike here.
                None => true,
            };
            if may_be_partial {
                regions.push(call);
            }
        }
    }
    regions
}

fn thread_count(call: Value) -> Option<i32> {
    Some(call.operands().get(THREAD_COUNT)?.as_integer()? as i32)
}

/// Whether no kernel that reaches `call` can be launched with more than `count` threads to a block. Clang sets that
/// bound from the `num_threads` clause of a combined construct.
fn fills_each_block(module: &Module, call: Value, count: i32) -> bool {
    let Some(caller) = call.parent_function() else { return false };
    caller.reached_from(Value::is_function).into_iter().all(|function| match max_threads(module, function) {
        Some(bound) => 0 < bound && bound <= count,
        // Any kernel may reach a function whose address is taken, and one that nothing here calls is for other code.
        None => !function.has_address_taken() && function.is_used(),
    })
}

/// `None` for a function that is no kernel.
fn max_threads(module: &Module, function: Value) -> Option<i32> {
    let environment = module.variable(&environment_of(&function.name()))?.initializer()?;
    let configuration = *environment.operands().first()?;
    Some(configuration.operands().get(MAX_THREADS)?.as_integer()? as i32)
}

struct CallGraph<'m> {
    symbols: Vec<Value<'m>>,
    positions: HashMap<Value<'m>, usize>,
    references: References,
}

impl<'m> CallGraph<'m> {
    fn of(module: &'m Module) -> Self {
        let symbols = module.symbols();
        let positions = symbols.iter().copied().zip(0..).collect();
        Self { symbols, positions, references: References::of(module) }
    }

    /// The functions that the regions started by `calls` may run, without the runtime's, except its dispatch functions.
    /// The program's callbacks, such as the helpers of a reduction, are among them.
    fn reached_by(&self, calls: &[Value<'m>]) -> Vec<Value<'m>> {
        let mut pending = Vec::new();
        for call in calls {
            match call.operands().get(REGION).and_then(|region| self.positions.get(&region.without_casts())) {
                Some(&region) => pending.push(region),
                None => pending.extend(self.pointer_targets()),
            }
        }
        let mut seen = HashSet::new();
        let mut reached = Vec::new();
        let mut follows_pointers = false;
        while let Some(position) = pending.pop() {
            let symbol = self.symbols[position];
            let name = symbol.name();
            if !seen.insert(position) || name.starts_with(RUNTIME_PREFIX) && !name.starts_with(DISPATCH_PREFIX) {
                continue;
            }
            reached.push(symbol);
            pending.extend(&self.references.uses[position]);
            if !follows_pointers && symbol.instructions().into_iter().any(Value::is_pointer_call) {
                follows_pointers = true;
                pending.extend(self.pointer_targets());
            }
        }
        reached
    }

    fn pointer_targets(&self) -> impl Iterator<Item = usize> {
        (0..self.symbols.len()).filter(|&position| self.symbols[position].has_address_taken())
    }
}
