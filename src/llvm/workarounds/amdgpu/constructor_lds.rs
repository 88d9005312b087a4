//! Gives LDS, the memory that a workgroup shares, to constructors and destructors that use it.
//!
//! The backend makes the kernels that run constructors and destructors, `amdgcn.device.init` and `amdgcn.device.fini`.
//! By then the optimizer's last pass has laid out the LDS of all other kernels, so these two kernels would get no LDS.
//! The fix is to make the two kernels before the optimizer runs.

use super::reachability::transitive_users;
use crate::llvm::{CallingConvention, Linkage, Machine, Module, Result, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;

const KERNEL_CONVENTION: CallingConvention = CallingConvention::LLVMAMDGPUKERNELCallConv;
/// The variables that list a module's constructors and destructors.
const INITIALIZER_LISTS: [&str; 2] = ["llvm.global_ctors", "llvm.global_dtors"];
/// The symbols that lld defines around the arrays of constructors and destructors, over which the two kernels loop.
const ARRAY_BOUNDS: [&str; 4] = ["__init_array_start", "__init_array_end", "__fini_array_start", "__fini_array_end"];

/// Makes the kernels that run constructors and destructors, if a constructor or destructor may use LDS.
pub fn add_kernels_that_need_lds(machine: &Machine, module: &mut Module) -> Result<()> {
    // An OpenMP module is left alone. OpenMP's runtime keeps its state in LDS, and sets that state up only in the
    // kernel of a target region.
    if module.flag("openmp-device").is_some() || !initializers_use_lds(module) {
        return Ok(());
    }

    let is_openmp = false;
    machine.optimize(module, "amdgpu-lower-ctor-dtor", is_openmp)?;

    // Only lld defines the bounds, and no input does. Unless they are weak, they would count as undefined symbols of
    // the program.
    module.edit_symbols(|symbol, _| {
        if symbol.get().is_declaration() && ARRAY_BOUNDS.contains(&symbol.get().name().as_str()) {
            symbol.set_linkage(Linkage::ExternalWeak);
        }
    });
    Ok(())
}

/// Returns whether a constructor or destructor that is not a kernel may use LDS, itself or in a callee.
fn initializers_use_lds(module: &Module) -> bool {
    // Each entry is a struct of a priority, a function and associated data.
    let mut entry_fields = Vec::new();
    for list in INITIALIZER_LISTS {
        for entry in module.list(list) {
            entry_fields.extend(entry.operands());
        }
    }
    if entry_fields.is_empty() {
        return false;
    }

    let lds_variables = module.symbols().into_iter().filter(is_lds_variable).collect();
    let lds_users = transitive_users(module, lds_variables);
    for field in entry_fields {
        let function = field.without_casts();
        // HIP's `-fgpu-allow-device-init` lists kernels, which get their LDS as any other kernel does.
        if lds_users.contains(&function) && !function.has_calling_convention(KERNEL_CONVENTION) {
            return true;
        }
    }
    false
}

fn is_lds_variable(value: &Value) -> bool {
    value.is_variable() && value.address_space() == GROUP_SHARED_ADDRESS_SPACE
}
