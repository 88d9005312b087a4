//! The floating-point operations that a backend may have no code for, and their replacement with calls to a library.

use super::shim::Text;
use super::sys::core::{LLVMCanValueUseFastMathFlags, LLVMGetFastMathFlags};
use super::sys::prelude::LLVMValueRef;
use super::{Module, Value, sys};
use std::collections::HashMap;

#[repr(C)]
#[derive(Default)]
struct RawOperation<'a> {
    name: Text<'a>,
    float_bits: u32,
    is_vector: bool,
    is_expanded_inline: bool,
    has_positive_base: bool,
}

unsafe extern "C" {
    fn OfflinkDescribeOperation(instruction: LLVMValueRef, out: *mut RawOperation) -> bool;
    fn OfflinkReplaceOperation(instruction: LLVMValueRef, callee: LLVMValueRef);
    fn OfflinkReplaceCall(instruction: LLVMValueRef, callee: LLVMValueRef);
    fn OfflinkAddThunk(declaration: LLVMValueRef, name: *const Text);
}

/// An intrinsic on floating-point numbers, an `frem`, or a conversion to or from an integer of 65 to 128 bits.
pub struct Operation<'m> {
    pub instruction: Value<'m>,
    /// The opcode, or the intrinsic's name without `llvm.` and its types: `frem`, `sin` or `fptosi.sat`.
    pub name: &'static str,
    /// The size of the floating-point type, or of its elements.
    pub float_bits: u32,
    pub is_vector: bool,
    /// The operation is a power with such a constant exponent that LLVM expands it for any target.
    pub is_expanded_inline: bool,
    /// The first operand is a constant that is not negative.
    pub has_positive_base: bool,
}

impl<'m> Value<'m> {
    /// Describes this instruction, if it is an [`Operation`] whose result is used.
    pub fn as_operation(self) -> Option<Operation<'m>> {
        let mut raw = RawOperation::default();
        // SAFETY: the shim gets a live instruction, and gives a name from one of LLVM's static tables.
        if !self.is_instruction() || !unsafe { OfflinkDescribeOperation(self.raw(), &mut raw) } {
            return None;
        }
        let RawOperation { name, float_bits, is_vector, is_expanded_inline, has_positive_base } = raw;
        let name = str::from_utf8(name.bytes()).ok()?;
        Some(Operation { instruction: self, name, float_bits, is_vector, is_expanded_inline, has_positive_base })
    }

    /// Returns whether this instruction has the fast-math flag `afn`.
    pub fn allows_approximation(self) -> bool {
        self.has_fast_math_flags(sys::LLVMFastMathApproxFunc)
    }

    /// Returns whether this instruction has the fast-math flags `nnan` and `ninf`.
    pub fn assumes_finite_numbers(self) -> bool {
        self.has_fast_math_flags(sys::LLVMFastMathNoNaNs | sys::LLVMFastMathNoInfs)
    }

    fn has_fast_math_flags(self, flags: sys::LLVMFastMathFlags) -> bool {
        // SAFETY: the value is live, and only an instruction that can have flags is asked for them.
        self.is_instruction()
            && unsafe {
                LLVMCanValueUseFastMathFlags(self.raw()) != 0 && LLVMGetFastMathFlags(self.raw()) & flags == flags
            }
    }
}

impl Module<'_> {
    /// Makes some instructions call other functions. `callees` maps the [identity](Value::identity) of an [`Operation`]
    /// or a direct call to the name of a function of this module. A call stays if it does not fit that function's type.
    ///
    /// The function for an operation must take the operation's operands, and then a pointer for each result that it
    /// does not return.
    pub fn replace_with_calls(&mut self, callees: &HashMap<usize, String>) {
        let mut replacements = Vec::new();
        for function in self.symbols().into_iter().filter(|symbol| symbol.is_function()) {
            for instruction in function.instructions() {
                if let Some(callee) = callees.get(&instruction.identity()).and_then(|name| self.function(name)) {
                    replacements.push((instruction.raw(), instruction.as_operation().is_some(), callee.raw()));
                }
            }
        }
        for (instruction, is_operation, callee) in replacements {
            // SAFETY: each step erases only its own instruction, and no function.
            unsafe {
                if is_operation {
                    OfflinkReplaceOperation(instruction, callee);
                } else {
                    OfflinkReplaceCall(instruction, callee);
                }
            }
        }
    }

    /// Makes the code that takes the address of the function `name` take that of `thunk`, a new `linkonce_odr` function
    /// that only calls it.
    pub fn add_thunk_if_address_taken(&mut self, name: &str, thunk: &str) {
        if let Some(function) = self.function(name) {
            // SAFETY: the function is live, and the module is borrowed mutably.
            unsafe { OfflinkAddThunk(function.raw(), &Text::new(thunk)) }
        }
    }
}
