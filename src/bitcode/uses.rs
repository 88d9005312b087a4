//! Escape analysis for global symbols: finds the uses of a symbol, and which of them let its address escape.
//!
//! Two copies of a function or a constant differ only in their addresses. So a symbol may be copied into several
//! modules if no use lets its address escape. This file is the whole list of non-escaping uses: a direct call, a plain
//! load, and a known argument of a known function. Any other use lets the address escape, whatever LLVM's
//! `unnamed_addr` says: that attribute allows merging two symbols, and never duplicating one.

use crate::llvm::{Opcode, Value};
use crate::model;
use crate::target;
use std::collections::HashSet;

/// The index of the source among the arguments of `llvm.memcpy` and `llvm.memmove`.
const COPY_SOURCE_ARGUMENT: usize = 1;
/// The index of `isvolatile` among the arguments of `llvm.memcpy` and `llvm.memmove`.
const COPY_IS_VOLATILE_ARGUMENT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UseKind {
    NonEscaping,
    Escape,
    /// The address escapes into a constant difference of two addresses, which must then be in one object file.
    Distance,
}

/// One use of a global symbol.
pub struct SymbolUse<'m> {
    /// The global whose body, initializer or aliasee has the use.
    pub user: Value<'m>,
    pub kind: UseKind,
}

/// Returns the indices of the arguments that `function` is known to read only as strings.
fn string_arguments(function: &str) -> &'static [usize] {
    if function == "printf" || function == "puts" || model::is_runtime_printf(function) {
        return &[0];
    }
    if function == "__assert_fail" {
        // The arguments are the expression, the file, the line and the function. Only the line is no string.
        return &[0, 1, 3];
    }

    // Each target family, such as NVPTX or AMDGPU, lists such functions of its own driver or backend.
    for reader in target::families().flat_map(|family| family.ir.string_readers()) {
        if reader.function == function {
            return reader.arguments;
        }
    }
    &[]
}

/// Returns whether some argument of `function` counts as a non-escaping use, because of the function's name alone.
pub fn is_known_string_reader(function: &str) -> bool {
    !string_arguments(function).is_empty()
}

/// Returns the uses of `global`, both direct ones and those through derived pointers and constants.
pub fn find_uses(global: Value) -> Vec<SymbolUse> {
    let is_code = global.has_function_type();
    let mut uses = Vec::new();
    let mut seen = HashSet::new();

    // The worklist holds pointers that are derived from `global`, and constants into which it has escaped.
    let mut worklist = vec![(global, UseKind::NonEscaping)];
    while let Some((pointer, kind_so_far)) = worklist.pop() {
        for user in pointer.users() {
            let is_derived = is_derived_pointer(user, pointer, is_code);
            let kind = if user.opcode() == Some(Opcode::LLVMSub) && !user.is_instruction() {
                UseKind::Distance
            } else if kind_so_far == UseKind::NonEscaping && !is_derived && !is_non_escaping(user, pointer, is_code) {
                UseKind::Escape
            } else {
                kind_so_far
            };

            let enclosing = enclosing_global(user);
            if let Some(enclosing) = enclosing {
                uses.push(SymbolUse { user: enclosing, kind });
            }
            if (is_derived || enclosing.is_none()) && seen.insert((user, kind)) {
                worklist.push((user, kind));
            }
        }
    }

    // The program cannot name one of OpenMP's source locations or its text, so it cannot depend on their addresses.
    let is_source_location = model::is_source_location(global);
    for symbol_use in &mut uses {
        if is_source_location || model::is_source_location(symbol_use.user) {
            symbol_use.kind = UseKind::NonEscaping;
        }
    }
    uses
}

/// Returns whether `user` is a cast of `pointer` or an offset from `pointer`. An offset does not count if `is_code`
/// says that `pointer` points to a function.
fn is_derived_pointer(user: Value, pointer: Value, is_code: bool) -> bool {
    if user.is_pointer_cast() {
        return true;
    }
    !is_code && user.opcode() == Some(Opcode::LLVMGetElementPtr) && user.operands()[0] == pointer
}

/// Returns the function of an instruction, or `user` itself if it is a global. Returns `None` for any other constant.
fn enclosing_global(user: Value) -> Option<Value> {
    if user.is_global() { Some(user) } else { user.parent_function() }
}

/// Returns whether `user` is known not to let `pointer` escape. `is_code` says whether `pointer` points to a function.
fn is_non_escaping(user: Value, pointer: Value, is_code: bool) -> bool {
    let Some(callee) = user.callee() else {
        // An alias of a function is a symbol whose own uses are classified in turn.
        return if is_code { user.is_alias() } else { user.is_simple_load() };
    };

    let callee_name = if callee.is_function() { callee.name() } else { String::new() };
    let operands = user.operands();
    for (index, &operand) in operands.iter().enumerate() {
        if operand == pointer && !is_non_escaping_call_operand(&callee_name, &operands, index, is_code) {
            return false;
        }
    }
    true
}

/// Returns whether a call of `callee` only calls or reads the pointer at `index` among its `operands`.
fn is_non_escaping_call_operand(callee: &str, operands: &[Value], index: usize, is_code: bool) -> bool {
    if is_code {
        // The callee is a call's last operand. A callback argument is one that a runtime function only calls.
        index + 1 == operands.len() || model::callback_arguments(callee).contains(&index)
    } else if callee.starts_with("llvm.memcpy.") || callee.starts_with("llvm.memmove.") {
        let is_volatile = operands.get(COPY_IS_VOLATILE_ARGUMENT).and_then(|flag| flag.as_integer()) != Some(0);
        index == COPY_SOURCE_ARGUMENT && !is_volatile
    } else {
        string_arguments(callee).contains(&index)
    }
}
