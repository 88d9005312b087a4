//! Code generation that can run on the pieces of a module, and that says what it made of each function.

use super::shim::{self, Buffer, Text};
use super::sys::prelude::{LLVMModuleRef, LLVMValueRef};
use super::sys::target_machine::LLVMTargetMachineRef;
use super::{CalleeUsage, Error, Machine, Module, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::c_void;

/// The calls between a piece and the other pieces of its slice.
#[derive(Default, Serialize, Deserialize)]
pub struct PieceInterface {
    /// What earlier pieces said of the functions that this one may call.
    pub imports: CalleeUsage,
    /// Its own functions that later pieces call.
    pub entries: BTreeSet<String>,
}

pub struct ObservedObject {
    pub code: Vec<u8>,
    pub functions: Vec<GeneratedFunction>,
    pub exports: CalleeUsage,
}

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
    fn OfflinkLowerModule(machine: LLVMTargetMachineRef, module: LLVMModuleRef) -> bool;
    fn OfflinkMendDynamicAllocas(machine: LLVMTargetMachineRef, module: LLVMModuleRef);
    fn OfflinkMarkAddressTaken(module: LLVMModuleRef);
    fn OfflinkRetakeAddresses(module: LLVMModuleRef);
    fn OfflinkSettleCalls(module: LLVMModuleRef);
    fn OfflinkCallsOnlyDefinitions(module: LLVMModuleRef) -> bool;
    fn OfflinkEmitObserved(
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

impl Module<'_> {
    /// Marks each function whose address is taken, so that its piece still knows that.
    pub fn mark_address_taken(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkMarkAddressTaken(self.raw()) }
    }

    /// Adds an unused table of the marked functions whose address nothing in this piece takes.
    pub fn retake_addresses(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkRetakeAddresses(self.raw()) }
    }

    /// Whether each call that names a function has that function's type, and leads to a definition or an intrinsic.
    pub fn calls_only_definitions(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { OfflinkCallsOnlyDefinitions(self.raw()) }
    }
}

impl Machine {
    /// Works around the wrong address that the backend gives a dynamic `alloca`. `dynamic_alloca.cpp` says how.
    pub fn mend_dynamic_allocas(&self, module: &mut Module) {
        // SAFETY: the machine and the module live through the call.
        unsafe { OfflinkMendDynamicAllocas(self.inner.as_mut_ptr(), module.raw()) }
    }

    /// Runs the passes of code generation that need the whole module. [`Self::emit_observed`] then runs only the others.
    /// Returns `false`, with the module unchanged, if one of those others is not known to be safe for pieces.
    pub fn lower_module(&self, module: &mut Module) -> Result<bool> {
        // SAFETY: the machine and the module live through the call.
        let is_lowered = unsafe { OfflinkLowerModule(self.inner.as_mut_ptr(), module.raw()) };
        module.context.check()?;
        if is_lowered {
            // A dead function gets no code in a whole module. A piece must not count its registers either.
            module.erase_unused();
            // SAFETY: the module is live.
            unsafe { OfflinkSettleCalls(module.raw()) };
        }
        Ok(is_lowered)
    }

    /// Generates an object. A piece of a lowered module has `crossings`, from machines like this one.
    pub fn emit_observed(&self, module: &mut Module, crossings: Option<&PieceInterface>) -> Result<ObservedObject> {
        let imports = crossings.map(|crossings| serde_json::to_vec(&crossings.imports).expect("it is plain data"));
        let entries: Vec<Text> = crossings.iter().flat_map(|crossings| &crossings.entries).map(Text::new).collect();
        let mut code = Buffer::default();
        let mut exports = Buffer::default();
        let mut functions = Vec::<GeneratedFunction>::new();
        // SAFETY: all arguments live through the call, the imports are what the same passes exported for this backend,
        // and the sink has the type that its receiver expects.
        let ran = unsafe {
            OfflinkEmitObserved(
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
        Ok(ObservedObject { code: code.0, functions, exports })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkReceiveFunction(sink: *mut c_void, function: &RawFunction) {
    // SAFETY: `sink` is the vector given to `OfflinkEmitObserved`, and the shim keeps the lists alive through this call.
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
