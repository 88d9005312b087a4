//! What code generation made of a function.

use super::shim::{self, Text};
use std::ffi::c_void;

pub struct GeneratedFunction {
    pub name: String,
    pub frame_bytes: u64,
    /// It has an array of variable length, or calls `alloca`.
    pub frame_varies: bool,
    pub calls_indirectly: bool,
    pub address_taken: bool,
    /// As the backend names them, such as `VGPR4_VGPR5`.
    pub registers: Vec<String>,
    /// With those that the backend added.
    pub callees: Vec<String>,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkReceiveFunction(sink: *mut c_void, function: &shim::GeneratedFunction) {
    // SAFETY: `sink` is the vector given to `OfflinkEmitObserved`, and the shim keeps both lists alive through this call.
    unsafe {
        let texts = |start: *const Text, count| shim::slice(start, count).iter().map(|text| text.to_text()).collect();
        (*sink.cast::<Vec<GeneratedFunction>>()).push(GeneratedFunction {
            name: function.name.to_text(),
            frame_bytes: function.frame_bytes,
            frame_varies: function.frame_varies,
            calls_indirectly: function.calls_indirectly,
            address_taken: function.address_taken,
            registers: texts(function.registers, function.register_count),
            callees: texts(function.callees, function.callee_count),
        });
    }
}
