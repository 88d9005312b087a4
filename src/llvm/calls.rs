//! Changes to single calls. Each takes the calls by their [`Value::identity`], and new callees by name.

use super::module::Module;
use super::sys::core::*;
use super::sys::prelude::LLVMValueRef;
use super::value::Value;
use std::collections::HashSet;

unsafe extern "C" {
    fn OfflinkDivertCall(call: LLVMValueRef, condition: LLVMValueRef, replacement: LLVMValueRef);
    fn OfflinkAlwaysInline(function: LLVMValueRef);
    fn OfflinkInsertCallBefore(instruction: LLVMValueRef, callee: LLVMValueRef);
}

impl Value<'_> {
    /// Whether this is a call through a pointer, as opposed to one of a named function or of inline assembly.
    pub fn is_pointer_call(self) -> bool {
        self.is_indirect_call() && !self.callee().is_some_and(Value::is_inline_assembly)
    }
}

impl Module<'_> {
    /// Turns each of `calls` into `if (auto value = condition()) replacement(value); else call;`.
    /// In the first case its result is zero.
    pub fn divert_calls(&mut self, calls: &HashSet<usize>, condition: &str, replacement: &str) {
        for call in self.find_calls(calls) {
            // SAFETY: this is a call, and the others are functions. The verifier checks their types.
            unsafe { OfflinkDivertCall(call, self.new_callee(condition), self.new_callee(replacement)) }
        }
    }

    /// Calls `callee`, which takes no arguments, before each of `instructions`.
    pub fn insert_call_before(&mut self, instructions: &HashSet<usize>, callee: &str) {
        for instruction in self.find_instructions(instructions) {
            // SAFETY: this is an instruction, and the callee is a function. The verifier checks its type.
            unsafe { OfflinkInsertCallBefore(instruction.raw(), self.new_callee(callee)) }
        }
    }

    /// Makes each of `calls` go to `callee`, with the same arguments.
    pub fn set_callee(&mut self, calls: &HashSet<usize>, callee: &str) {
        for call in self.find_calls(calls) {
            // SAFETY: the last operand of a call is its callee, which may be any function.
            unsafe { LLVMSetOperand(call, LLVMGetNumOperands(call) as u32 - 1, self.new_callee(callee)) }
        }
    }

    /// Has each call of the function `name` inlined, if the module defines it and does not forbid that.
    pub fn always_inline(&mut self, name: &str) {
        if let Some(function) = self.function(name).filter(|function| !function.is_declaration()) {
            // SAFETY: this is a function.
            unsafe { OfflinkAlwaysInline(function.raw()) }
        }
    }

    /// In the order of the module, so that the result does not depend on addresses.
    fn find_instructions(&self, identities: &HashSet<usize>) -> Vec<Value<'_>> {
        let instructions = self.symbols().into_iter().flat_map(Value::instructions);
        instructions.filter(|instruction| identities.contains(&instruction.identity())).collect()
    }

    fn find_calls(&self, identities: &HashSet<usize>) -> Vec<LLVMValueRef> {
        let instructions = self.find_instructions(identities).into_iter();
        instructions.filter(|call| call.is(LLVMIsACallInst)).map(Value::raw).collect()
    }

    fn new_callee(&self, name: &str) -> LLVMValueRef {
        self.function(name).expect("the caller has added the function to the module").raw()
    }
}
