//! Tells the uses of a symbol that could see its address from those that cannot.
//!
//! Two copies of a function or a constant differ only in their addresses. So a symbol may be copied if every use of
//! it is *blind*. This file is the whole list of blind uses: a direct call, a plain load, and a known argument of a
//! known function. Any other use lets the address escape, whatever LLVM's `unnamed_addr` says: that allows merging
//! two things, never duplicating one.

use crate::llvm::{Opcode, Value};
use crate::model;
use crate::target;
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    NonEscaping,
    Escape,
    /// An escape into a constant difference of two addresses, which only one object file can hold.
    Distance,
}

/// The arguments that `function` only reads as text.
fn text_arguments(function: &str) -> &'static [usize] {
    match function {
        "printf" | "puts" => &[0],
        _ if model::is_runtime_printf(function) => &[0],
        "__assert_fail" => &[0, 1, 3],
        _ => {
            let mut of_targets = target::families().flat_map(|family| family.ir.string_readers());
            of_targets.find(|reader| reader.function == function).map_or(&[], |reader| reader.arguments)
        }
    }
}

/// Whether some argument of `function` counts as blind, on the word of its name alone.
pub fn is_trusted_with_text(function: &str) -> bool {
    !text_arguments(function).is_empty()
}

/// The globals that use `global`, each with how.
pub fn users_of(global: Value) -> Vec<(Value, Usage)> {
    let is_code = global.has_function_type();
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    // Each item is a pointer derived from `global`, or a constant into which it has escaped.
    let mut pending = vec![(global, Usage::NonEscaping)];
    while let Some((pointer, so_far)) = pending.pop() {
        for user in pointer.users() {
            let derives = user.is_pointer_cast()
                || !is_code && user.opcode() == Some(Opcode::LLVMGetElementPtr) && user.operands()[0] == pointer;
            let usage = match so_far {
                _ if user.opcode() == Some(Opcode::LLVMSub) && !user.is_instruction() => Usage::Distance,
                Usage::NonEscaping if !derives && !is_blind(user, pointer, is_code) => Usage::Escape,
                unchanged => unchanged,
            };
            let holder = user.parent_function().or(user.is_global().then_some(user));
            found.extend(holder.map(|holder| (holder, usage)));
            if (derives || holder.is_none()) && seen.insert((user, usage)) {
                pending.push((user, usage));
            }
        }
    }
    let is_location = model::is_source_location(global);
    for (_, usage) in found.iter_mut().filter(|(holder, _)| is_location || model::is_source_location(*holder)) {
        *usage = Usage::NonEscaping;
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
            place + 1 == operands.len() || model::callback_arguments(&name).contains(&place)
        } else if copies_memory {
            let is_volatile = operands.get(3).and_then(|flag| flag.as_integer()) != Some(0);
            place == 1 && !is_volatile
        } else {
            text_arguments(&name).contains(&place)
        }
    };
    (0..operands.len()).filter(|&place| operands[place] == pointer).all(is_blind_at)
}
