//! Who calls whom in a slice: before optimization, to give remarks to kernels, and after it, for reports.

use super::uses::users_of;
use crate::llvm::{Module, Opcode, Value};
use crate::remark::Location;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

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

/// The symbols of a module, each with those that refer to it.
pub struct Users {
    numbers: HashMap<String, usize>,
    users: Vec<Vec<usize>>,
}

impl Users {
    pub fn of(module: &Module) -> Self {
        let values = module.symbols();
        let numbers: HashMap<Value, usize> = values.iter().copied().zip(0..).collect();
        let users = |&value| users_of(value).iter().filter_map(|(user, _)| numbers.get(user).copied()).collect();
        Self {
            users: values.iter().map(users).collect(),
            numbers: values.iter().map(|value| value.name()).zip(0..).collect(),
        }
    }

    /// Which of `kernels` reach `function`, which may be a copy that a pass made, such as `f.specialized.1`.
    /// All do if it is unknown.
    pub fn reaching(&self, function: &str, kernels: &[String]) -> Vec<String> {
        let mut originals = std::iter::successors(Some(function), |name| Some(name.rsplit_once('.')?.0));
        let Some(&start) = originals.find_map(|name| self.numbers.get(name).filter(|_| !name.is_empty())) else {
            return kernels.to_vec();
        };
        let (mut reached, mut pending) = (vec![false; self.users.len()], vec![start]);
        while let Some(symbol) = pending.pop() {
            if !std::mem::replace(&mut reached[symbol], true) {
                pending.extend(&self.users[symbol]);
            }
        }
        kernels.iter().filter(|&kernel| self.numbers.get(kernel).is_some_and(|&at| reached[at])).cloned().collect()
    }
}
