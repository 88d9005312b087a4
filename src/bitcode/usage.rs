//! Finds what the optimizer's interprocedural passes could make of a symbol, for the module's summary.
//!
//! A large slice is optimized as several modules, its *shards*. These facts tell which functions and variables would
//! lose an optimization if their users were in other shards.

use crate::llvm::{Opcode, Value};
use crate::symbols::{Parameters, Usage};
use std::hash::{DefaultHasher, Hash, Hasher};

/// `argpromotion` replaces a pointer parameter with at most two values. One more allows for loads that other passes
/// merge.
const MAX_PROMOTED_ACCESSES: usize = 3;

/// Returns how the module of `symbol` uses it.
pub fn find_usage(symbol: Value) -> Usage {
    let mut usage = Usage::default();
    if symbol.is_function() {
        for call in symbol.direct_calls() {
            usage.calls += 1;
            usage.add_constant_arguments(hash_constant_arguments(call));
        }
    } else if symbol.is_variable() && !symbol.is_constant_variable() {
        for (pointer, user) in accesses_through(symbol) {
            record_access(pointer, user, &mut usage);
        }
    }
    usage
}

/// Hashes the positions and the values of the arguments of `call` that are integers or the addresses of symbols.
fn hash_constant_arguments(call: Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (position, argument) in call.arguments().into_iter().enumerate() {
        if let Some(integer) = argument.as_integer() {
            (position, integer).hash(&mut hasher);
        } else if argument.without_casts().is_global() {
            (position, argument.without_casts().name()).hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// Returns the users of `base` and of the pointers that casts and offsets derive from it, each with the pointer that it
/// uses. The casts and offsets are among those users.
fn accesses_through(base: Value) -> Vec<(Value, Value)> {
    let mut accesses = Vec::new();
    let mut pointers = vec![base];
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            accesses.push((pointer, user));
            if derives_pointer(user) {
                pointers.push(user);
            }
        }
    }
    accesses
}

/// Returns whether `user` is a cast of a pointer or an offset from one.
pub(super) fn derives_pointer(user: Value) -> bool {
    user.is_pointer_cast() || user.opcode() == Some(Opcode::LLVMGetElementPtr)
}

fn has_variable_index(user: Value) -> bool {
    user.opcode() == Some(Opcode::LLVMGetElementPtr) && !user.operands()[1..].iter().all(|index| index.is_constant())
}

/// Records in `usage` what `user` does with `pointer`, which points into a variable.
fn record_access(pointer: Value, user: Value, usage: &mut Usage) {
    if derives_pointer(user) {
        usage.is_indexed |= has_variable_index(user);
    } else if user.opcode() == Some(Opcode::LLVMLoad) {
        usage.is_loaded = true;
    } else if user.opcode() == Some(Opcode::LLVMStore) && user.operands()[0] != pointer {
        usage.is_given_unknown_value |= !user.operands()[0].is_constant();
    } else {
        usage.is_captured = true;
    }
}

/// Returns what the optimizer could do with the parameters of `function`, if it saw the function's callers.
pub fn describe_parameters(function: Value) -> Parameters {
    let parameters = function.parameters();
    Parameters {
        has_promotable: parameters.iter().any(|&parameter| is_promotable(parameter)),
        has_deciding: parameters.iter().any(|&parameter| decides_control_flow(parameter)),
    }
}

/// Returns whether `parameter` is a pointer that is only read, a few times and at constant offsets.
fn is_promotable(parameter: Value) -> bool {
    let mut loads = 0;
    let mut pointers = vec![parameter];
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            if user.is_simple_load() {
                loads += 1;
            } else if derives_pointer(user) && !has_variable_index(user) && user.operands()[0] == pointer {
                pointers.push(user);
            } else {
                return false;
            }
        }
    }
    (1..=MAX_PROMOTED_ACCESSES).contains(&loads)
}

/// Returns whether a constant for `parameter` would decide a branch, or the target of a call.
fn decides_control_flow(parameter: Value) -> bool {
    parameter.users().into_iter().any(|user| match user.opcode() {
        Some(Opcode::LLVMICmp) => user.operands().iter().any(|operand| operand.is_constant()),
        Some(Opcode::LLVMRet) => false,
        _ => user.is_terminator() || user.callee() == Some(parameter),
    })
}
