//! The functions of OpenMP's device runtime: which are called, and what they do with the addresses that they are given.

use crate::llvm::{Linkage, Value};
use crate::symbols::is_anonymous_global_name;

/// Every OpenMP kernel calls this function, and only the device runtime defines it.
pub const KERNEL_INIT_FUNCTION: &str = "__kmpc_target_init";

/// The device runtime's `printf`, which only reads its first argument as text.
pub const PRINTF: &str = "__llvm_omp_vprintf";

/// The functions that a module may call after optimization, though its inputs did not.
pub const LIBCALLS: &[&str] = &[
    // `openmp-opt` adds calls to these, and gives up an optimization if they have no body.
    "__kmpc_barrier_simple_generic",
    "__kmpc_barrier_simple_spmd",
    "__kmpc_get_hardware_num_threads_in_block",
    "__kmpc_get_hardware_thread_id_in_block",
    "__kmpc_get_warp_size",
    "__kmpc_kernel_end_parallel",
    "__kmpc_kernel_parallel",
    // `llvm/workarounds/openmp/partial_teams.ll` calls these.
    "__kmpc_is_spmd_exec_mode",
    "omp_get_num_threads",
    "omp_get_team_size",
    "omp_get_thread_limit",
    "omp_in_parallel",
];

/// Returns the indices of the callbacks among the arguments of the runtime's `function`, such as the outlined body of a
/// parallel region. The runtime only calls such an argument, and does not keep it after the kernel ends.
///
/// The indices count from 0, and follow the declarations of the functions in the runtime.
pub fn callback_arguments(function: &str) -> &'static [usize] {
    match function.strip_prefix("__kmpc_").unwrap_or_default() {
        "parallel_51" | "parallel_60" => &[5, 6],
        "fork_call" | "fork_call_if" | "fork_teams" => &[2],
        "reduce" | "reduce_nowait" | "omp_task_alloc" | "omp_target_task_alloc" => &[5],
        "nvptx_parallel_reduce_nowait_v2" => &[3, 4],
        "nvptx_teams_reduce_nowait_v2" => &[5, 6, 7, 8, 9, 10],
        "gpu_xteam_reduce_nowait" => &[2, 3, 4, 5, 6],
        "copyprivate" => &[4],
        "taskloop" => &[10],
        name if name.contains("_static_loop_") => &[1],
        _ => &[],
    }
}

/// Whether `global` is an `ident_t`, by which the compiler tells the runtime where a construct is in the source.
///
/// An `ident_t` is an unnamed constant that holds four numbers and a text such as `;file;function;line;column;;`.
pub fn is_ident(global: Value) -> bool {
    if !global.is_constant_variable() || global.linkage() != Linkage::Private {
        return false;
    }
    let name = global.name();
    if !name.is_empty() && !is_anonymous_global_name(&name) {
        return false;
    }

    let fields = global.initializer().map(Value::operands).unwrap_or_default();
    let [_, _, _, _, text] = fields[..] else { return false };
    let Some(text) = text.without_casts().initializer().and_then(Value::as_bytes) else { return false };
    text.starts_with(b";") && text.ends_with(b";;\0")
}

pub const UNDEFINED_SYMBOL_CAUSES: &[(&str, &str, &str)] = &[
    (
        "__kmpc_target_init __kmpc_target_deinit",
        "a `target` region",
        "OpenMP's device runtime has it: link with -fopenmp, and without -nogpulib",
    ),
    (
        "__kmpc_* __tgt_* omp_*",
        "an OpenMP construct or routine in device code",
        "either OpenMP's device runtime is not linked, or it lacks that feature, which is then for host code only",
    ),
];
