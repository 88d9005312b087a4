//! Workarounds for the AMDGPU backend, grouped by when they run. The small ones are here, and the other workarounds
//! have a file each.
//!
//! Two workarounds have no Rust side: `lds_behind_pointers.cpp` hooks into the optimizer, and `call_masks.cpp` into the
//! code generator.

mod constructor_lds;
mod input_attributes;
mod reachability;

use super::is_applied;
use crate::llvm::sys::prelude::LLVMModuleRef;
use crate::llvm::sys::target_machine::LLVMTargetMachineRef;
use crate::llvm::{Machine, Module, Result};
use std::sync::Mutex;

/// The intrinsic that selects one of the backend's experimental scheduling strategies.
pub const SCHEDULER_HINT: &str = "llvm.amdgcn.iglp.opt";

unsafe extern "C" {
    fn OfflinkFixDynamicAllocas(machine: LLVMTargetMachineRef, module: LLVMModuleRef);
}

/// Applies the workarounds that must precede the optimizer.
pub fn before_optimizing(machine: &Machine, module: &mut Module) -> Result<()> {
    constructor_lds::add_kernels_that_need_lds(machine, module)
}

/// Rewrites what the optimizer has left and the backend would compile wrongly, or not at all.
pub fn after_optimizing(machine: &Machine, module: &mut Module) {
    // SAFETY: the machine and the module live through the call. `dynamic_alloca.cpp` says what it does.
    unsafe { OfflinkFixDynamicAllocas(machine.inner.as_mut_ptr(), module.raw()) };

    input_attributes::drop_false_attributes(module);

    // The target of a tail call must be in scalar registers, and the backend does not move a pointer there from vector
    // registers, even if the pointer is the same in all threads of a wave. `tail` is only a hint, so calls through
    // pointers can do without it.
    if const { is_applied("amdgpu/indirect_tail_calls") } {
        module.drop_tail_hints(|call| call.is_indirect_call());
    }
}

/// Runs `generate` on `module`, under a process-wide lock if the module uses [`SCHEDULER_HINT`]. The scheduler behind
/// that intrinsic keeps its state in static variables.
pub fn with_scheduler_lock<T>(module: &mut Module, generate: impl FnOnce(&mut Module) -> T) -> T {
    static SCHEDULER: Mutex<()> = Mutex::new(());

    if module.function(SCHEDULER_HINT).is_none() {
        return generate(module);
    }
    let _lock = SCHEDULER.lock().expect("no holder panics");
    generate(module)
}
