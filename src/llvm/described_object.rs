//! Generates an object, and describes what the finished instructions of each function use.
//!
//! The module may be whole, or one of the pieces into which a large module is cut. `pieces.rs` prepares for those.

use super::shim::{self, Buffer, Text};
use super::sys::prelude::{LLVMModuleRef, LLVMValueRef};
use super::sys::target_machine::LLVMTargetMachineRef;
use super::{CalleeUsage, Error, Machine, Module, PieceInterface, Result};
use std::collections::BTreeSet;
use std::ffi::c_void;

/// An object, with what the backend made of each of its functions.
pub struct DescribedObject {
    pub code: Vec<u8>,
    pub functions: Vec<GeneratedFunction>,
    /// What later pieces need to know of the functions of this one.
    pub exports: CalleeUsage,
}

/// What one function uses, without its callees. Functions may have no name, so they go by their [`identity`](super::Value::identity).
pub struct GeneratedFunction {
    pub identity: usize,
    pub frame_bytes: u64,
    /// The part of the frame that holds registers: its own, or its caller's.
    pub spill_bytes: u64,
    /// Whether it has an array of variable length, or calls `alloca`.
    pub frame_varies: bool,
    pub calls_indirectly: bool,
    /// The registers that it uses, as the backend names them, such as `VGPR4_VGPR5`.
    pub registers: Vec<String>,
    /// The functions that it calls by name, with those that the backend added.
    pub callees: Vec<usize>,
    /// A hash of the sizes of its parameters.
    pub signature: u64,
    /// The signatures of its calls through pointers.
    pub called_signatures: BTreeSet<u64>,
}

/// `GeneratedFunction` of `observer.cpp`.
#[repr(C)]
struct RawFunction<'a> {
    function: LLVMValueRef,
    frame_bytes: u64,
    spill_bytes: u64,
    frame_varies: bool,
    calls_indirectly: bool,
    registers: *const Text<'a>,
    register_count: usize,
    callees: *const LLVMValueRef,
    callee_count: usize,
    signature: u64,
    called_signatures: *const u64,
    called_signature_count: usize,
}

unsafe extern "C" {
    fn OfflinkEmitDescribedObject(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        imports: Option<&Text>,
        entries: *const Text,
        entry_count: usize,
        out: *mut c_void,
        exports: *mut c_void,
        sink: *mut c_void,
    ) -> bool;
}

impl Machine {
    /// Generates an object. A piece of a lowered module has an `interface`, made by machines like this one.
    pub fn emit_described_object(
        &self,
        module: &mut Module,
        interface: Option<&PieceInterface>,
    ) -> Result<DescribedObject> {
        let imports = interface.map(|interface| serde_json::to_vec(&interface.imports).expect("it is plain data"));
        let entries: Vec<Text> = interface.iter().flat_map(|interface| &interface.entries).map(Text::new).collect();
        let mut code = Buffer::default();
        let mut exports = Buffer::default();
        let mut functions = Vec::<GeneratedFunction>::new();
        // SAFETY: all arguments live through the call, the imports are what the same passes exported for this backend,
        // and the sink has the type that its receiver expects.
        let ran = unsafe {
            OfflinkEmitDescribedObject(
                self.inner.as_mut_ptr(),
                module.raw(),
                imports.as_ref().map(Text::new).as_ref(),
                entries.as_ptr(),
                entries.len(),
                code.as_sink(),
                exports.as_sink(),
                std::ptr::from_mut(&mut functions).cast(),
            )
        };
        self.remembers_a_module.update(|before| before || module.variable("llvm.used").is_some());
        module.context.check()?;
        if !ran {
            return Err(Error::FileType);
        }
        let exports = serde_json::from_slice(&exports.0).expect("the passes write this form");
        Ok(DescribedObject { code: code.0, functions, exports })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkReceiveFunction(sink: *mut c_void, function: &RawFunction) {
    // SAFETY: `sink` is the vector given to `OfflinkEmitDescribedObject`, and the shim keeps the lists alive through this call.
    unsafe {
        let registers = shim::slice(function.registers, function.register_count);
        let callees = shim::slice(function.callees, function.callee_count);
        let called_signatures = shim::slice(function.called_signatures, function.called_signature_count);
        (*sink.cast::<Vec<GeneratedFunction>>()).push(GeneratedFunction {
            identity: function.function.addr(),
            frame_bytes: function.frame_bytes,
            spill_bytes: function.spill_bytes,
            frame_varies: function.frame_varies,
            calls_indirectly: function.calls_indirectly,
            registers: registers.iter().map(|name| name.to_text()).collect(),
            callees: callees.iter().map(|callee| callee.addr()).collect(),
            signature: function.signature,
            called_signatures: called_signatures.iter().copied().collect(),
        });
    }
}
