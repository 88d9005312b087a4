//! Generates an object with AMD's backend, and reports the resource usage (registers and stack size) of each function's
//! final machine instructions.
//!
//! The module may be whole, or a piece: one of the smaller modules into which a large one is cut, to be compiled
//! separately. `pieces.rs` prepares a module to be cut.

use super::shim::{self, Buffer, Text};
use super::sys::prelude::{LLVMModuleRef, LLVMValueRef};
use super::sys::target_machine::LLVMTargetMachineRef;
use super::{CalleeUsage, Error, Machine, Module, PieceInterface, Result};
use std::collections::BTreeSet;
use std::ffi::c_void;

/// An object, with what the backend made of each of its functions.
pub struct DescribedObject {
    /// The whole ELF object file.
    pub code: Vec<u8>,
    /// The resource usage of each function in the object.
    pub functions: Vec<GeneratedFunction>,
    /// The resource usage of this piece's functions, for the later pieces that call those functions. Empty for a whole
    /// module.
    pub exports: CalleeUsage,
}

/// The resource usage of one function, without its callees.
pub struct GeneratedFunction {
    /// The function's [`identity`](super::Value::identity), since it may have no name.
    pub identity: usize,
    /// The size of the function's stack frame.
    pub frame_bytes: u64,
    /// How many bytes of the frame hold spilled registers. These are the function's own values, or callee-saved
    /// registers that it saves for its caller.
    pub spill_bytes: u64,
    /// Whether the function has a variable-length array or another dynamic `alloca`.
    pub frame_varies: bool,
    pub calls_indirectly: bool,
    /// The registers that the function uses, as the backend names them, such as `VGPR4_VGPR5`.
    pub registers: Vec<String>,
    /// The identities of the function's direct callees, including the libcalls that the backend added.
    pub callees: Vec<usize>,
    /// A hash of the sizes of the function's parameters. An indirect call is expected to reach only the functions whose
    /// signature equals that of the call.
    pub signature: u64,
    /// The signatures of the function's indirect calls.
    pub called_signatures: BTreeSet<u64>,
}

/// A [`GeneratedFunction`] in the layout of the struct of that name in `observer.cpp`.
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
        schedule: *mut c_void,
        imports: Option<&Text>,
        entries: *const Text,
        entry_count: usize,
        out: *mut c_void,
        exports: *mut c_void,
        sink: *mut c_void,
    ) -> bool;
}

impl Machine {
    /// Generates an object for `module`. `interface` is `None` for a whole module. A piece needs an `interface`, and
    /// must have been cut from a module that [`Self::lower_module`] has prepared. The interface's imports must come
    /// from machines with the same settings as this machine.
    pub fn emit_described_object(
        &self,
        module: &mut Module,
        interface: Option<&PieceInterface>,
    ) -> Result<DescribedObject> {
        let mut imports = None;
        let mut entries = Vec::new();
        if let Some(interface) = interface {
            imports = Some(serde_json::to_vec(&interface.imports).expect("the imports are plain data"));
            entries = interface.entries.iter().map(Text::new).collect();
        }
        let mut object_file = Buffer::default();
        let mut exports = Buffer::default();
        let mut functions = Vec::<GeneratedFunction>::new();
        // SAFETY: all arguments live through the call, the imports are what the same passes exported for this backend,
        // and the sink has the type that `OfflinkReceiveFunction` expects.
        let succeeded = unsafe {
            OfflinkEmitDescribedObject(
                self.inner.as_mut_ptr(),
                module.raw(),
                self.raw_schedule(),
                imports.as_ref().map(Text::new).as_ref(),
                entries.as_ptr(),
                entries.len(),
                object_file.as_sink(),
                exports.as_sink(),
                std::ptr::from_mut(&mut functions).cast(),
            )
        };
        self.retire_if_used_list(module);
        module.context.check()?;
        if !succeeded {
            return Err(Error::FileType);
        }
        let exports = serde_json::from_slice(&exports.0).expect("the passes write this form");
        Ok(DescribedObject { code: object_file.0, functions, exports })
    }
}

/// Called by the shim for each function that it has generated. Appends a copy to the vector that `sink` points at.
#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkReceiveFunction(sink: *mut c_void, function: &RawFunction) {
    // SAFETY: `sink` is the vector given to `OfflinkEmitDescribedObject`, and the shim keeps the lists alive through
    // this call.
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
