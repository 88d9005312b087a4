//! What a kernel report asks about a function's body: how deep in loops each instruction is, and which lambdas and
//! functors were inlined into it.

use super::Value;
use super::shim::{Buffer, Text};
use super::sys::prelude::LLVMValueRef;
use crate::remark::Location;
use serde::{Deserialize, Serialize};
use std::ffi::c_void;

unsafe extern "C" {
    fn OfflinkLoopDepths(function: LLVMValueRef, out: *mut c_void);
    fn OfflinkFindCallOperators(function: LLVMValueRef, operators: *mut c_void);
}

/// The `operator()` of a lambda or a functor that a kernel runs, as debug information describes it.
#[derive(Clone, Serialize, Deserialize)]
pub struct CallOperator {
    /// The index in the same list of the nearest call operator among this one's callers.
    pub parent: Option<usize>,
    pub location: Location,
    /// The name of its class, which is empty for a lambda. Line tables do not give it.
    pub class: Option<String>,
    /// The number of instructions in it and in what it calls.
    pub instructions: u32,
    pub writes_memory: bool,
}

impl Value<'_> {
    /// Returns, for each instruction of this function definition, the number of loops that it is in. An instruction
    /// from which the function can only go on to a trap gets `None`.
    pub fn loop_depths(self) -> Vec<Option<u8>> {
        assert!(self.is_function() && !self.is_declaration());
        let mut out = Buffer::default();
        // SAFETY: the value is a live function with a body, and the buffer is live through the call.
        unsafe { OfflinkLoopDepths(self.raw(), out.as_sink()) };
        out.0.into_iter().map(|byte| byte.checked_sub(1)).collect()
    }

    /// Returns the call operators that this function runs, inlined or not, each after its parent. Only a kernel needs
    /// them, so the list is empty for a function that has a caller. It is also empty without debug information.
    pub fn call_operators(self) -> Vec<CallOperator> {
        assert!(self.is_function());
        let mut operators: Vec<CallOperator> = Vec::new();
        // SAFETY: the value is a live function, and the shim passes `operators` only to `OfflinkAddCallOperator`.
        unsafe { OfflinkFindCallOperators(self.raw(), std::ptr::from_mut(&mut operators).cast()) };
        operators
    }
}

/// A [`CallOperator`], as in `body.cpp`.
#[repr(C)]
struct RawCallOperator<'a> {
    parent: i32,
    instructions: u32,
    writes_memory: bool,
    has_class: bool,
    class: Text<'a>,
    file: Text<'a>,
    directory: Text<'a>,
    line: u32,
}

/// Called by the shim to append to the `operators` of [`Value::call_operators`].
#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkAddCallOperator(operators: *mut c_void, raw: &RawCallOperator) {
    // SAFETY: the shim passes back the vector during the call that received it.
    let operators = unsafe { &mut *operators.cast::<Vec<CallOperator>>() };
    operators.push(CallOperator {
        parent: raw.parent.try_into().ok(),
        location: Location { file: raw.file.to_text(), line: raw.line, column: 0, directory: raw.directory.to_text() },
        class: if raw.has_class { Some(raw.class.to_text()) } else { None },
        instructions: raw.instructions,
        writes_memory: raw.writes_memory,
    });
}
