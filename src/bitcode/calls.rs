//! Collects what kernel reports need from a module's IR: its call graph, and the variables that take stack or LDS.

use crate::llvm::{CallOperator, Module, Opcode, Value, Variable};
use crate::remark::Location;
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The size of the smallest stack variable that a report mentions.
const MIN_REPORTED_STACK_BYTES: u64 = 64;

/// How often the body of a loop is taken to run, since its real trip count is seldom known.
const ASSUMED_TRIP_COUNT: u32 = 4;
/// Loops that are nested deeper than this do not count, so that a few instructions cannot outweigh a large kernel.
const MAX_COUNTED_LOOP_DEPTH: u8 = 3;

/// The calls and the stack variables that a function has after optimization.
#[derive(Serialize, Deserialize)]
pub struct Function {
    pub location: Option<Location>,
    /// The function's calls, with one element for each callee. Intrinsics and inline assembly are left out.
    pub calls: Vec<Call>,
    /// The function has a variable-length array, or calls `alloca`.
    pub grows_stack: bool,
    /// The variables in the function's stack frame that have at least [`MIN_REPORTED_STACK_BYTES`].
    pub arrays: Vec<Variable>,
    /// The function's address is taken, so an indirect call may reach it.
    pub is_address_taken: bool,
    /// How often an average instruction is taken to run in one call of the function. See [`runs_at_depth`].
    pub runs_per_instruction: f32,
    /// For a kernel with debug information, the lambdas and functors that it runs.
    pub call_operators: Vec<CallOperator>,
}

/// All the calls from one function to one callee.
#[derive(Serialize, Deserialize)]
pub struct Call {
    /// The callee's symbol, or `None` for indirect calls.
    pub callee: Option<String>,
    pub count: u32,
    /// How often the calls are taken to run, all together, in one call of the caller.
    pub runs: u32,
    /// The source location of the first of the calls.
    pub location: Option<Location>,
}

/// Describes each function that `module` defines, by its symbol.
pub fn describe_functions(module: &Module) -> BTreeMap<String, Function> {
    let defined = module.symbols().into_iter().filter(|value| value.is_function() && !value.is_declaration());
    defined.map(|function| (function.name(), describe_function(function))).collect()
}

/// Describes each variable of `module` that is in `__shared__` memory or LDS, by its symbol. Call this before
/// optimizing, which for some GPUs merges those variables.
pub fn describe_shared_variables(module: &Module) -> BTreeMap<String, Variable> {
    let mut variables = BTreeMap::new();
    for value in module.symbols() {
        if value.is_variable() && value.address_space() == GROUP_SHARED_ADDRESS_SPACE {
            variables.insert(value.name(), value.describe_variable());
        }
    }
    variables
}

fn describe_function(function: Value) -> Function {
    let mut calls_by_callee = BTreeMap::new();
    let mut grows_stack = false;
    let mut arrays = Vec::new();
    let loop_depths = function.loop_depths();
    let mut total_runs = 0.0;
    for (instruction, &depth) in function.instructions().into_iter().zip(&loop_depths) {
        let runs = runs_at_depth(depth);
        total_runs += f64::from(runs);
        if instruction.opcode() == Some(Opcode::LLVMAlloca) {
            // An `alloca` has a variable size if its count is not a constant.
            let element_count = instruction.operands()[0];
            grows_stack |= element_count.as_integer().is_none();

            let variable = instruction.describe_variable();
            if variable.bytes >= MIN_REPORTED_STACK_BYTES {
                arrays.push(variable);
            }
        }
        count_call(instruction, runs, &mut calls_by_callee);
    }

    Function {
        location: function.location(),
        calls: calls_by_callee.into_values().collect(),
        grows_stack,
        arrays,
        is_address_taken: function.has_address_taken(),
        runs_per_instruction: (total_runs / loop_depths.len() as f64) as f32,
        call_operators: function.call_operators(),
    }
}

/// Returns how often an instruction in `depth` loops is taken to run. One that has no depth, since it only leads to a
/// trap, is taken never to run.
fn runs_at_depth(depth: Option<u8>) -> u32 {
    depth.map_or(0, |depth| ASSUMED_TRIP_COUNT.pow(depth.min(MAX_COUNTED_LOOP_DEPTH).into()))
}

/// Adds `instruction` to `calls_by_callee` if it calls anything but an intrinsic or inline assembly.
fn count_call(instruction: Value, runs: u32, calls_by_callee: &mut BTreeMap<Option<String>, Call>) {
    let Some(called) = instruction.callee() else { return };
    if called.is_inline_assembly() {
        return;
    }

    let called = called.without_casts();
    let callee = if called.is_global() { Some(called.name()) } else { None };
    if callee.as_ref().is_some_and(|name| name.starts_with("llvm.")) {
        return;
    }

    let entry = calls_by_callee.entry(callee.clone());
    let call = entry.or_insert_with(|| Call { callee, count: 0, runs: 0, location: instruction.location() });
    call.count += 1;
    call.runs = call.runs.saturating_add(runs);
}
