//! Workarounds for the SPIR-V backend, which was written to compile one module in a process.
//!
//! The backend carries state from one module to the next in five ways, each of which would make a module's code depend
//! on the modules before it:
//!
//! - Its analysis of the module is a static variable. So a lock lets one thread use the backend at a time.
//! - A target machine keeps the types and constants of its module. So each module gets a new machine.
//! - It looks up the IDs of synchronization scopes once. So [`number_sync_scopes`] gives each context the same IDs.
//! - It adds up the `opencl.used.extensions` of all modules. So [`emit`] drops that metadata.
//! - It remembers the labels of blocks by the address of their function. `block_labels.cpp` has the fix.

use crate::llvm::shim::Buffer;
use crate::llvm::sys::prelude::LLVMModuleRef;
use crate::llvm::sys::target_machine::LLVMTargetMachineRef;
use crate::llvm::{Context, Error, FileType, Machine, MachineSpec, Module, Result};
use std::ffi::c_void;
use std::sync::Mutex;

/// Held while a thread uses the backend.
static BACKEND_LOCK: Mutex<()> = Mutex::new(());

unsafe extern "C" {
    fn OfflinkEmitAtNewAddresses(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        assembly: bool,
        out: *mut c_void,
    ) -> bool;
}

/// Runs `work` with a new machine, while no other thread uses the backend.
pub fn with_machine<T>(spec: &MachineSpec, work: impl FnOnce(&Machine) -> Result<T>) -> Result<T> {
    let _lock = BACKEND_LOCK.lock().expect("no holder panics");
    work(&Machine::new(spec)?)
}

/// Registers in `context`, in a fixed order, the synchronization scopes that the backend knows. Each scope then has the
/// same ID in every context. `context` must be new.
pub fn number_sync_scopes(context: &Context) -> Result<()> {
    // A context numbers scopes in the order in which it meets them, so parsing one fence for each is enough.
    let fences = ["subgroup", "workgroup", "device"].map(|scope| format!("fence syncscope(\"{scope}\") acquire\n"));
    let function = format!("define void @f() {{\n{}ret void\n}}", fences.concat());
    context.parse("scopes", function.as_bytes())?;
    Ok(())
}

/// Generates the code of `module` with a new machine. The code does not depend on the modules that came before
/// `module`.
pub fn emit(spec: &MachineSpec, module: &mut Module, file_type: FileType) -> Result<Vec<u8>> {
    // No runtime reads this metadata.
    module.retain_named_metadata("opencl.used.extensions", |_| false);
    with_machine(spec, |machine| {
        machine.set_module_target(module);
        emit_at_new_addresses(machine, module, file_type)
    })
}

/// Generates code with the caller's `machine`, which must not have generated any code yet.
pub fn emit_with_machine(machine: &Machine, module: &mut Module, file_type: FileType) -> Result<Vec<u8>> {
    let _lock = BACKEND_LOCK.lock().expect("no holder panics");
    emit_at_new_addresses(machine, module, file_type)
}

/// Generates code as [`Machine::emit`] does, but no later machine function gets the address of a machine function of
/// this module.
fn emit_at_new_addresses(machine: &Machine, module: &mut Module, file_type: FileType) -> Result<Vec<u8>> {
    let mut code = Buffer::default();
    let is_assembly = file_type == FileType::Assembly;
    // SAFETY: the machine, the module and the buffer live through the call.
    let succeeded =
        unsafe { OfflinkEmitAtNewAddresses(machine.inner.as_mut_ptr(), module.raw(), is_assembly, code.as_sink()) };
    module.context.check()?;
    if !succeeded {
        return Err(Error::FileType);
    }
    Ok(code.0)
}
