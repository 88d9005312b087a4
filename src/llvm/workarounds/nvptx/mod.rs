//! Workarounds for the NVPTX backend, so that ptxas accepts the backend's PTX, and so that the PTX is the same in each
//! run.
//!
//! The small ones are here. `call_numbers.rs`, `variable_cycles.rs` and `variable_order.cpp` have the others.

mod call_numbers;
mod variable_cycles;

use super::is_applied;
use crate::llvm::sys::prelude::LLVMModuleRef;
use crate::llvm::{FileType, Machine, Module, Result};

/// Without this option, the backend aborts on a constructor outside OpenMP. A release that always lowers constructors
/// no longer has the option.
pub const LOWER_CONSTRUCTORS_FLAG: &str = "nvptx-lower-global-ctor-dtor";

unsafe extern "C" {
    fn OfflinkCallsFunctions(module: LLVMModuleRef) -> bool;
    fn OfflinkOrderVariables(module: LLVMModuleRef);
}

/// Generates PTX that depends on `module` alone, and not on addresses or on other modules. This matters also for a
/// cubin, the binary that ptxas makes, which holds the text of its PTX when there is line information.
pub fn emit_ptx(machine: &Machine, module: &mut Module) -> Result<Vec<u8>> {
    // ptxas may stop with "Checked Data was Invalid" if one compile unit of the DWARF has code and another has none.
    module.empty_units_without_code();
    let in_cycles = variable_cycles::add_placeholders(module);
    // SAFETY: the module is live.
    unsafe { OfflinkOrderVariables(module.raw()) };

    let ptx = variable_cycles::remove_placeholders(machine.emit(module, FileType::Assembly)?, &in_cycles);
    // From LLVM 21 on the machine counts calls, and would number those of its next module from there. The IR lacks the
    // libcalls that the backend adds, and the PTX lacks the calls that the backend deletes after numbering them.
    // SAFETY: the module is live.
    if call_numbers::has_call(&ptx) || unsafe { OfflinkCallsFunctions(module.raw()) } {
        machine.retire();
    }
    if const { is_applied("nvptx/call_numbers") } {
        return Ok(call_numbers::renumber(&ptx));
    }
    Ok(ptx)
}

/// Declares each external `i1` variable as a byte. The backend defines such a variable as a byte, but declares it as a
/// predicate, which ptxas allows only in a register.
pub fn declare_bits_as_bytes(module: &mut Module) {
    let mut declarations = Vec::new();
    for value in module.symbols() {
        if value.is_variable() && value.is_declaration() && module.has_i1_value_type(value) {
            declarations.push((value.name(), value.address_space()));
        }
    }

    let size = 1;
    let alignment = 1;
    for (name, address_space) in declarations {
        module.redeclare(&name, address_space, size, alignment);
    }
}

/// Makes the backend forget the `nvvm.annotations` of a module that gets no PTX, and leaves that module empty.
///
/// The backend caches annotations by the module's address until it has printed the module. It would give the stale
/// annotations to the next module that is allocated at that address. So this function empties the module, prints it,
/// and discards the PTX.
pub fn clear_annotation_cache(machine: &Machine, module: &mut Module) -> Result<()> {
    module.drop_definitions(|value| !value.is_declaration());
    machine.emit(module, FileType::Assembly)?;
    Ok(())
}
