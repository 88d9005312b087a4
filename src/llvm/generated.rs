//! What code generation made of a function.

use super::shim;
use std::ffi::c_void;

/// The registers that a function and its callees leave alone, as one bit for each of the backend's.
pub type RegisterMask = Vec<u32>;

/// Functions may have no name, so they go by their [`identity`](super::Value::identity).
pub struct GeneratedFunction {
    pub identity: usize,
    pub frame_bytes: u64,
    /// The part of the frame that holds registers: its own, or its caller's.
    pub spill_bytes: u64,
    /// It has an array of variable length, or calls `alloca`.
    pub frame_varies: bool,
    pub calls_indirectly: bool,
    /// As the backend names them, such as `VGPR4_VGPR5`.
    pub registers: Vec<String>,
    /// With those that the backend added.
    pub callees: Vec<usize>,
    /// Empty if its callers may rely on nothing but the calling convention.
    pub preserved: RegisterMask,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkReceiveFunction(sink: *mut c_void, function: &shim::GeneratedFunction) {
    // SAFETY: `sink` is the vector given to `OfflinkEmitObserved`, and the shim keeps the lists alive through this call.
    unsafe {
        let registers = shim::slice(function.registers, function.register_count);
        let callees = shim::slice(function.callees, function.callee_count);
        (*sink.cast::<Vec<GeneratedFunction>>()).push(GeneratedFunction {
            identity: function.function.addr(),
            frame_bytes: function.frame_bytes,
            spill_bytes: function.spill_bytes,
            frame_varies: function.frame_varies,
            calls_indirectly: function.calls_indirectly,
            registers: registers.iter().map(|name| name.to_text()).collect(),
            callees: callees.iter().map(|callee| callee.addr()).collect(),
            preserved: shim::slice(function.preserved, function.preserved_words).to_vec(),
        });
    }
}
