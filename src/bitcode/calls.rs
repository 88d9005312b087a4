//! Who calls whom in a slice, and which variables take room, for reports.

use crate::llvm::{Module, Opcode, Value, Variable};
use crate::remark::Location;
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A smaller variable on the stack is not worth a mention.
const SMALLEST_ARRAY: u64 = 64;

/// What is left of a function after optimization.
#[derive(Serialize, Deserialize)]
pub struct Function {
    pub location: Option<Location>,
    /// One for each callee.
    pub calls: Vec<Call>,
    /// It has an array of variable length, or calls `alloca`.
    pub grows_stack: bool,
    /// The large variables of its frame.
    pub arrays: Vec<Variable>,
    pub is_pointed_at: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    /// `None` for calls through a pointer.
    pub callee: Option<String>,
    pub count: u32,
    /// Of the first such call.
    pub location: Option<Location>,
}

pub fn functions(module: &Module) -> BTreeMap<String, Function> {
    let defined = module.symbols().into_iter().filter(|value| value.is_function() && !value.is_declaration());
    defined.map(|function| (function.name(), describe(function))).collect()
}

/// By symbol. Ask before optimizing, which for some GPUs merges them.
pub fn shared_variables(module: &Module) -> BTreeMap<String, Variable> {
    let is_shared = |value: &Value| value.is_variable() && value.address_space() == GROUP_SHARED_ADDRESS_SPACE;
    module.symbols().into_iter().filter(is_shared).map(|variable| (variable.name(), variable.declaration())).collect()
}

fn describe(function: Value) -> Function {
    let (mut calls, mut grows_stack, mut arrays) = (BTreeMap::new(), false, Vec::new());
    for instruction in function.instructions() {
        if instruction.opcode() == Some(Opcode::LLVMAlloca) {
            grows_stack |= instruction.operands()[0].as_integer().is_none();
            arrays.extend(Some(instruction.declaration()).filter(|variable| variable.bytes >= SMALLEST_ARRAY));
        }
        let Some(callee) = instruction.callee().filter(|callee| !callee.is_inline_assembly()) else { continue };
        let callee = Some(callee.without_casts()).filter(|callee| callee.is_global()).map(Value::name);
        if callee.as_ref().is_none_or(|name| !name.starts_with("llvm.")) {
            calls
                .entry(callee.clone())
                .or_insert_with(|| Call { callee, count: 0, location: instruction.location() })
                .count += 1;
        }
    }
    let (location, is_pointed_at) = (function.location(), function.has_address_taken());
    Function { location, calls: calls.into_values().collect(), grows_stack, arrays, is_pointed_at }
}
