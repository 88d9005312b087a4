//! Gives LDS, the memory that a workgroup shares, to constructors and destructors that use it.
//!
//! The backend makes the kernels that run them, `amdgcn.device.init` and `amdgcn.device.fini`. By then the optimizer's
//! last pass has laid out the LDS of all other kernels, so these two would get none. The fix is to make them before
//! the optimizer runs.

use super::reachability::transitive_users;
use crate::llvm::{CallingConvention, Linkage, Machine, Module, Result, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;

const KERNEL_CONVENTION: CallingConvention = CallingConvention::LLVMAMDGPUKERNELCallConv;
const LISTS: [&str; 2] = ["llvm.global_ctors", "llvm.global_dtors"];
/// The kernels go through the arrays between these, which lld defines.
const ARRAY_BOUNDS: [&str; 4] = ["__init_array_start", "__init_array_end", "__fini_array_start", "__fini_array_end"];

/// Makes the kernels that run constructors and destructors, if any of those may use LDS.
pub fn add_kernels_that_need_lds(machine: &Machine, module: &mut Module) -> Result<()> {
    // OpenMP's runtime keeps its state in LDS, and sets it up only in the kernel of a target region.
    if module.flag("openmp-device").is_some() || !initializers_use_lds(module) {
        return Ok(());
    }
    machine.optimize(module, "amdgpu-lower-ctor-dtor", false)?;
    // No input defines the bounds, so they would count as undefined symbols of the program.
    module.edit_symbols(|symbol, _| {
        if symbol.get().is_declaration() && ARRAY_BOUNDS.contains(&symbol.get().name().as_str()) {
            symbol.set_linkage(Linkage::ExternalWeak);
        }
    });
    Ok(())
}

/// Returns whether a constructor or destructor that is no kernel may use LDS, itself or in a callee.
fn initializers_use_lds(module: &Module) -> bool {
    let fields: Vec<Value> = LISTS.iter().flat_map(|list| module.list(list)).flat_map(Value::operands).collect();
    if fields.is_empty() {
        return false;
    }
    let is_lds = |value: &Value| value.is_variable() && value.address_space() == GROUP_SHARED_ADDRESS_SPACE;
    let users = transitive_users(module, module.symbols().into_iter().filter(is_lds).collect());
    // HIP's `-fgpu-allow-device-init` lists kernels, which get their LDS as any other does.
    let mut initializers = fields.into_iter().map(Value::without_casts);
    initializers.any(|function| users.contains(&function) && !function.has_convention(KERNEL_CONVENTION))
}
