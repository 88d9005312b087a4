//! Tells the uses of a symbol that could see its address from those that cannot.
//!
//! Two copies of a function or a constant differ only in their addresses. So a symbol may be copied if every use of
//! it is *blind*. This file is the whole list of blind uses: a direct call, a plain load, and a known argument of a
//! known function. Any other use lets the address escape, whatever LLVM's `unnamed_addr` says: that allows merging
//! two things, never duplicating one.

use crate::llvm::{Linkage, Opcode, Value};
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    Blind,
    Escape,
    /// An escape into a constant difference of two addresses, which only one object file can hold.
    Distance,
}

/// The arguments of OpenMP's runtime that it only calls, and forgets when the kernel ends.
fn callback_arguments(function: &str) -> &'static [usize] {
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

/// The arguments that `function` only reads as text.
fn text_arguments(function: &str) -> &'static [usize] {
    match function {
        "printf" | "puts" | "vprintf" | "__llvm_omp_vprintf" => &[0],
        "__nvvm_reflect" | "__nvvm_reflect_ocl" | "llvm.nvvm.reflect" => &[0],
        "__assertfail" | "__assert_fail" => &[0, 1, 3],
        _ => &[],
    }
}

/// The globals that use `global`, each with how.
pub fn users_of(global: Value) -> Vec<(Value, Usage)> {
    let is_code = global.has_function_type();
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    // Each item is a pointer derived from `global`, or a constant into which it has escaped.
    let mut pending = vec![(global, Usage::Blind)];
    while let Some((pointer, so_far)) = pending.pop() {
        for user in pointer.users() {
            let derives = user.is_pointer_cast()
                || !is_code && user.opcode() == Some(Opcode::LLVMGetElementPtr) && user.operands()[0] == pointer;
            let usage = match so_far {
                _ if user.opcode() == Some(Opcode::LLVMSub) && !user.is_instruction() => Usage::Distance,
                Usage::Blind if !derives && !is_blind(user, pointer, is_code) => Usage::Escape,
                unchanged => unchanged,
            };
            let holder = user.parent_function().or(user.is_global().then_some(user));
            found.extend(holder.map(|holder| (holder, usage)));
            if (derives || holder.is_none()) && seen.insert((user, usage)) {
                pending.push((user, usage));
            }
        }
    }
    let is_location = is_openmp_location(global);
    for (_, usage) in found.iter_mut().filter(|(holder, _)| is_location || is_openmp_location(*holder)) {
        *usage = Usage::Blind;
    }
    found
}

fn is_blind(user: Value, pointer: Value, is_code: bool) -> bool {
    let Some(callee) = user.callee() else { return if is_code { user.is_alias() } else { user.is_plain_load() } };
    let (name, operands) = (if callee.is_function() { callee.name() } else { String::new() }, user.operands());
    let copies_memory = name.starts_with("llvm.memcpy.") || name.starts_with("llvm.memmove.");
    let is_blind_at = |place: usize| {
        if is_code {
            // The callee is a call's last operand.
            place + 1 == operands.len() || callback_arguments(&name).contains(&place)
        } else if copies_memory {
            let is_volatile = operands.get(3).and_then(|flag| flag.as_integer()) != Some(0);
            place == 1 && !is_volatile
        } else {
            text_arguments(&name).contains(&place)
        }
    };
    (0..operands.len()).filter(|&place| operands[place] == pointer).all(is_blind_at)
}

/// Whether `global` is an `ident_t`: the nameless record of four numbers and a text by which the compiler tells
/// OpenMP's runtime where a construct stands. The program cannot name it, or its text.
fn is_openmp_location(global: Value) -> bool {
    // Bitcode for LTO has a made-up name for each global that had none.
    let is_nameless = || global.name().is_empty() || global.name().starts_with("anon.");
    if !global.is_constant_variable() || global.linkage() != Linkage::LLVMPrivateLinkage || !is_nameless() {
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
