//! Puts new instructions in the place of calls.

use super::c_string;
use super::module::Module;
use super::sys::LLVMCallConv::LLVMSPIRFUNCCallConv;
use super::sys::core::*;
use super::sys::prelude::{LLVMBuilderRef, LLVMValueRef};
use super::types::{Type, Types};
use super::value::Value;

/// Invariant: `raw` inserts before an instruction of the module of `types`. Ill-typed code is for the verifier to find.
pub struct Builder<'m> {
    raw: LLVMBuilderRef,
    pub types: Types<'m>,
}

impl<'ctx> Module<'ctx> {
    /// Hands each call to `replace`, with a builder that inserts before it, and then erases the call.
    /// What `replace` returns takes the place of the call's result.
    pub fn replace_calls<E>(
        &mut self,
        calls: impl for<'m> FnOnce(&'m Module<'ctx>) -> Vec<Value<'m>>,
        mut replace: impl for<'m> FnMut(&Builder<'m>, Value<'m>) -> Result<Option<Value<'m>>, E>,
    ) -> Result<(), E> {
        let mut replaced = std::collections::HashSet::new();
        for call in calls(self) {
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
        for call in replaced.into_iter().filter(|call| !call.is_used()) {
            // SAFETY: nothing uses the call, the set holds it once, and neither closure can have kept it.
            unsafe { LLVMInstructionEraseFromParent(call.raw()) };
        }
        Ok(())
    }
}

impl<'m> Builder<'m> {
    fn made(value: LLVMValueRef) -> Value<'m> {
        // SAFETY: only given what the builder has just put in the module.
        unsafe { Value::new(value) }.expect("LLVM made the instruction")
    }

    /// Calls a SPIR function, declaring it if no declaration of this name has the right type.
    pub fn call_spir(&self, name: &str, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let (module, name) = (self.types.0, c_string(name));
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.raw()).collect();
        // SAFETY: the pointers and counts are those of vectors, and the function has the type of the call.
        unsafe {
            let mut types: Vec<_> = arguments.iter().map(|&argument| LLVMTypeOf(argument)).collect();
            let kind = LLVMFunctionType(result.raw, types.as_mut_ptr(), types.len() as u32, 0);
            let declared = Some(LLVMGetNamedFunction(module, name.as_ptr()))
                .filter(|&old| !old.is_null() && LLVMGlobalGetValueType(old) == kind);
            let function = declared.unwrap_or_else(|| LLVMAddFunction(module, name.as_ptr(), kind));
            let call =
                LLVMBuildCall2(self.raw, kind, function, arguments.as_mut_ptr(), arguments.len() as u32, c"".as_ptr());
            LLVMSetFunctionCallConv(function, LLVMSPIRFUNCCallConv as u32);
            LLVMSetInstructionCallConv(call, LLVMSPIRFUNCCallConv as u32);
            Self::made(call)
        }
    }

    pub fn load(&self, kind: Type<'m>, base: Value<'m>, offset: u64) -> Value<'m> {
        let (byte, mut index) = (self.types.integer_type(8), self.types.integer_type(32).integer(offset).raw());
        // SAFETY: by the invariant; there is one index.
        Self::made(unsafe {
            let address = LLVMBuildGEP2(self.raw, byte.raw, base.raw(), &mut index, 1, c"".as_ptr());
            LLVMBuildLoad2(self.raw, kind.raw, address, c"".as_ptr())
        })
    }

    pub fn store(&self, value: Value<'m>, address: Value<'m>) {
        // SAFETY: by the invariant.
        unsafe { LLVMBuildStore(self.raw, value.raw(), address.raw()) };
    }

    pub fn truncate(&self, value: Value<'m>, kind: Type<'m>) -> Value<'m> {
        // SAFETY: by the invariant.
        Self::made(unsafe { LLVMBuildTrunc(self.raw, value.raw(), kind.raw, c"".as_ptr()) })
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}
