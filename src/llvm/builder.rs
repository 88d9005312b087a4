//! Replaces calls with new instructions, which an `IRBuilder` makes.

use super::c_string;
use super::module::Module;
use super::sys::LLVMCallConv::LLVMSPIRFUNCCallConv;
use super::sys::core::*;
use super::sys::prelude::{LLVMBuilderRef, LLVMValueRef};
use super::types::{Type, Types};
use super::value::Value;
use std::collections::HashSet;

/// An `IRBuilder`. It does not check types: ill-typed code is for the verifier to find.
///
/// Invariant: `raw` inserts before an instruction, which is in the module that `types` is a handle on.
pub struct Builder<'m> {
    raw: LLVMBuilderRef,
    pub types: Types<'m>,
}

impl<'ctx> Module<'ctx> {
    /// Passes each call that `find_calls` returns to `replace`, with a builder that inserts before the call. A value
    /// that `replace` returns takes over the uses of the call. Finally erases each of those calls that has no uses
    /// left.
    pub fn replace_calls<E>(
        &mut self,
        find_calls: impl for<'m> FnOnce(&'m Module<'ctx>) -> Vec<Value<'m>>,
        mut replace: impl for<'m> FnMut(&Builder<'m>, Value<'m>) -> Result<Option<Value<'m>>, E>,
    ) -> Result<(), E> {
        let mut replaced = HashSet::new();
        for call in find_calls(self) {
            assert!(call.is(LLVMIsACallInst));
            // SAFETY: the context is live, and the call is in a block.
            let builder = unsafe {
                let raw = LLVMCreateBuilderInContext(self.context.raw());
                LLVMPositionBuilderBefore(raw, call.raw());
                Builder { raw, types: self.types() }
            };
            if let Some(result) = replace(&builder, call)? {
                // SAFETY: both are values of this module, the types are checked, and no constant can use a call.
                unsafe {
                    assert_eq!(LLVMTypeOf(call.raw()), LLVMTypeOf(result.raw()));
                    LLVMReplaceAllUsesWith(call.raw(), result.raw());
                }
            }
            replaced.insert(call);
        }

        for call in replaced {
            if !call.is_used() {
                // SAFETY: nothing uses the call, the set holds it once, and neither closure can have kept a handle on
                // it.
                unsafe { LLVMInstructionEraseFromParent(call.raw()) };
            }
        }
        Ok(())
    }
}

impl<'m> Builder<'m> {
    /// Returns what the builder has just made as a [`Value`].
    fn wrap_result(value: LLVMValueRef) -> Value<'m> {
        // SAFETY: the callers pass only what the builder has just put in the module.
        unsafe { Value::new(value) }.expect("LLVM made the instruction")
    }

    /// Builds a call of the function `name` with the `spir_func` calling convention and the return type `result`.
    /// Declares the function unless the module has one of this name and type.
    pub fn call_spir(&self, name: &str, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let module = self.types.raw_module();
        let name = c_string(name);
        let count = arguments.len() as u32;
        let mut parameter_types: Vec<_> = arguments.iter().map(|&argument| self.types.type_of(argument).raw).collect();
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.raw()).collect();

        // SAFETY: both vectors have `count` elements, and the function has the type of the call.
        unsafe {
            // The last argument says that the function is not variadic.
            let function_type = LLVMFunctionType(result.raw, parameter_types.as_mut_ptr(), count, 0);
            let mut function = LLVMGetNamedFunction(module, name.as_ptr());
            if function.is_null() || LLVMGlobalGetValueType(function) != function_type {
                function = LLVMAddFunction(module, name.as_ptr(), function_type);
            }

            let call = LLVMBuildCall2(self.raw, function_type, function, arguments.as_mut_ptr(), count, c"".as_ptr());
            LLVMSetFunctionCallConv(function, LLVMSPIRFUNCCallConv as u32);
            LLVMSetInstructionCallConv(call, LLVMSPIRFUNCCallConv as u32);
            Self::wrap_result(call)
        }
    }

    /// Builds a `load` of `value_type` from `offset` bytes after the pointer `base`.
    pub fn load(&self, value_type: Type<'m>, base: Value<'m>, offset: u64) -> Value<'m> {
        let byte_type = self.types.integer_type(8);
        let mut index = self.types.integer_type(32).integer(offset).raw();
        // SAFETY: by the invariant; there is one index.
        Self::wrap_result(unsafe {
            let address = LLVMBuildGEP2(self.raw, byte_type.raw, base.raw(), &mut index, 1, c"".as_ptr());
            LLVMBuildLoad2(self.raw, value_type.raw, address, c"".as_ptr())
        })
    }

    /// Builds a `store` of `value` to `address`.
    pub fn store(&self, value: Value<'m>, address: Value<'m>) {
        // SAFETY: by the invariant.
        unsafe { LLVMBuildStore(self.raw, value.raw(), address.raw()) };
    }

    /// Builds a `trunc` of the integer `value` to `value_type`.
    pub fn truncate(&self, value: Value<'m>, value_type: Type<'m>) -> Value<'m> {
        // SAFETY: by the invariant.
        Self::wrap_result(unsafe { LLVMBuildTrunc(self.raw, value.raw(), value_type.raw, c"".as_ptr()) })
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}
