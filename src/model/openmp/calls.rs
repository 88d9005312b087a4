//! What OpenMP's runtime does with the addresses that it is given.

use crate::llvm::{Linkage, Value};
use crate::symbols::is_anonymous_global_name;

/// The device runtime's `printf`, whose first argument is only read as text.
pub const PRINTF: &str = "__llvm_omp_vprintf";

/// The arguments of OpenMP's runtime that it only calls, and forgets when the kernel ends.
pub fn callback_arguments(function: &str) -> &'static [usize] {
    match function.strip_prefix("__kmpc_").unwrap_or_default() {
        "parallel_51" | "parallel_60" => &[5, 6],
        "fork_call" | "fork_call_if" | "fork_teams" => &[2],
        "reduce" | "reduce_nowait" | "omp_task_alloc" | "omp_target_task_alloc" => &[5],
        "nvptx_parallel_reduce_nowait_v2" => &[3, 4],
        "nvptx_teams_reduce_nowait_v2" => &[5, 6, 7, 8, 9, 10],
        "copyprivate" => &[4],
        "taskloop" => &[10],
        name if name.contains("_static_loop_") => &[1],
        _ => &[],
    }
}

/// Whether `global` is an `ident_t`: the nameless record of four numbers and a text by which the compiler tells
/// OpenMP's runtime where a construct stands. The program cannot name it, or its text.
pub fn is_location(global: Value) -> bool {
    let is_nameless = || global.name().is_empty() || is_anonymous_global_name(&global.name());
    if !global.is_constant_variable() || global.linkage() != Linkage::Private || !is_nameless() {
        return false;
    }
    let fields = global.initializer().map(Value::operands).unwrap_or_default();
    let [_, _, _, _, text] = fields[..] else { return false };
    let text = text.without_casts().initializer().and_then(Value::as_bytes);
    text.is_some_and(|text| text.starts_with(b";") && text.ends_with(b";;\0"))
}

/// Whether `call` has OpenMP's runtime call a pointer that could be any function.
pub fn hands_over_unknown_callback(call: Value, callee: &str) -> bool {
    callback_arguments(callee).iter().any(|&place| {
        let callback = call.operands().get(place).map(|callback| callback.without_casts());
        callback.is_some_and(|callback| !callback.is_constant())
    })
}
