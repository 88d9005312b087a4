//! Who calls whom in an optimized slice, for reports.

use crate::llvm::{Module, Opcode, Value};
use crate::remark::Location;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What is left of a function after optimization.
#[derive(Serialize, Deserialize)]
pub struct Function {
    pub location: Option<Location>,
    /// One for each callee.
    pub calls: Vec<Call>,
    /// It has an array of variable length, or calls `alloca`.
    pub grows_stack: bool,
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

fn describe(function: Value) -> Function {
    let (mut calls, mut grows_stack) = (BTreeMap::new(), false);
    for instruction in function.instructions() {
        grows_stack |=
            instruction.opcode() == Some(Opcode::LLVMAlloca) && instruction.operands()[0].as_integer().is_none();
        let Some(callee) = instruction.callee().filter(|callee| !callee.is_inline_assembly()) else { continue };
        let callee = Some(callee.without_casts()).filter(|callee| callee.is_global()).map(Value::name);
        if callee.as_ref().is_none_or(|name| !name.starts_with("llvm.")) {
            calls
                .entry(callee.clone())
                .or_insert_with(|| Call { callee, count: 0, location: instruction.location() })
                .count += 1;
        }
    }
    Function { location: function.location(), calls: calls.into_values().collect(), grows_stack }
}
