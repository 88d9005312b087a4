//! Changes to single calls.
//!
//! A `Value` cannot be held while its module changes, so the methods take instructions by their [`Value::identity`].
//! The methods take new callees by name, and the module must already declare or define those callees.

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
    /// Returns whether this is a call through a pointer, as opposed to a call of a symbol or of inline assembly.
    pub fn is_pointer_call(self) -> bool {
        self.is_indirect_call() && !self.callee().is_some_and(Value::is_inline_assembly)
    }

    /// Returns the calls whose callee is this value.
    pub fn direct_calls(self) -> impl Iterator<Item = Self> {
        self.users().into_iter().filter(move |user| user.callee() == Some(self))
    }

    /// Returns a number that identifies the function type of this call among the types of its context.
    pub fn called_type(self) -> Option<usize> {
        self.callee()?;
        // SAFETY: this is a call.
        Some(unsafe { LLVMGetCalledFunctionType(self.raw()) }.addr())
    }
}

impl Module<'_> {
    /// Turns each of `calls` into `if (auto value = condition()) replacement(value); else call;`. Where the replacement
    /// runs, the users of the call's result get zero.
    pub fn divert_calls(&mut self, calls: &HashSet<usize>, condition: &str, replacement: &str) {
        for call in self.find_calls(calls) {
            // SAFETY: this is a call, and the other two arguments are functions. The verifier checks their types.
            unsafe { OfflinkDivertCall(call, self.expect_function(condition), self.expect_function(replacement)) }
        }
    }

    /// Inserts a call of `callee`, which takes no arguments, before each of `instructions`.
    pub fn insert_call_before(&mut self, instructions: &HashSet<usize>, callee: &str) {
        for instruction in self.find_instructions(instructions) {
            // SAFETY: this is an instruction, and the callee is a function. The verifier checks its type.
            unsafe { OfflinkInsertCallBefore(instruction.raw(), self.expect_function(callee)) }
        }
    }

    /// Makes each of `calls` go to `callee`, with the same arguments.
    pub fn set_callee(&mut self, calls: &HashSet<usize>, callee: &str) {
        for call in self.find_calls(calls) {
            // SAFETY: the last operand of a call is its callee, which may be any function.
            unsafe { LLVMSetOperand(call, LLVMGetNumOperands(call) as u32 - 1, self.expect_function(callee)) }
        }
    }

    /// Adds `alwaysinline` to the function `name`, if the module defines it and the function is not `noinline`.
    pub fn always_inline(&mut self, name: &str) {
        let Some(function) = self.function(name) else { return };
        if !function.is_declaration() {
            // SAFETY: this is a function.
            unsafe { OfflinkAlwaysInline(function.raw()) }
        }
    }

    /// Returns the instructions with these identities, in the module's order. An identity is an address, so the order
    /// of the set would differ from run to run.
    fn find_instructions(&self, identities: &HashSet<usize>) -> Vec<Value<'_>> {
        let instructions = self.symbols().into_iter().flat_map(Value::instructions);
        instructions.filter(|instruction| identities.contains(&instruction.identity())).collect()
    }

    /// Returns the `call` instructions with these identities, in the module's order.
    fn find_calls(&self, identities: &HashSet<usize>) -> Vec<LLVMValueRef> {
        let instructions = self.find_instructions(identities).into_iter();
        instructions.filter(|call| call.is(LLVMIsACallInst)).map(Value::raw).collect()
    }

    fn expect_function(&self, name: &str) -> LLVMValueRef {
        self.function(name).expect("the caller has added the function to the module").raw()
    }
}
