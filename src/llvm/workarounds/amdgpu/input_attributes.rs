//! Drops the `amdgpu-no-*` attributes that are no longer true.
//!
//! The hardware passes a kernel some inputs, such as the thread's ID, and callers pass them down in registers. A
//! function with the attribute `amdgpu-no-workitem-id-x` is not passed that ID. Clang may infer such attributes for one
//! file, and LLVM does not check them again. Two passes that run later can make a function read an input that it is not
//! passed, from a register that nobody has set:
//!
//! - `openmp-opt` may turn a kernel into SPMD form, in which all threads run the kernel from its start. The pass then
//!   makes the kernel's callees ask for the thread's ID.
//! - LDS lowering lays out the memory that a workgroup shares (LDS). The pass makes a function read the kernel's ID, to
//!   find a variable whose address differs from kernel to kernel. It removes the attribute from only some of that
//!   function's callers. It misses the callers that are reached by way of an indirect call, and in LLVM 19 all
//!   callers if the variable is dynamic LDS.

use super::reachability::transitive_users;
use crate::llvm::{Module, Value};
use std::collections::HashSet;

/// Pairs of the intrinsic that reads an input, and the attribute of a function that is not passed that input.
const INPUTS: [(&str, &str); 10] = [
    ("llvm.amdgcn.workitem.id.x", "amdgpu-no-workitem-id-x"),
    ("llvm.amdgcn.workitem.id.y", "amdgpu-no-workitem-id-y"),
    ("llvm.amdgcn.workitem.id.z", "amdgpu-no-workitem-id-z"),
    ("llvm.amdgcn.workgroup.id.x", "amdgpu-no-workgroup-id-x"),
    ("llvm.amdgcn.workgroup.id.y", "amdgpu-no-workgroup-id-y"),
    ("llvm.amdgcn.workgroup.id.z", "amdgpu-no-workgroup-id-z"),
    ("llvm.amdgcn.dispatch.id", "amdgpu-no-dispatch-id"),
    ("llvm.amdgcn.dispatch.ptr", "amdgpu-no-dispatch-ptr"),
    ("llvm.amdgcn.queue.ptr", "amdgpu-no-queue-ptr"),
    ("llvm.amdgcn.implicitarg.ptr", "amdgpu-no-implicitarg-ptr"),
];

/// The intrinsic and the attribute for the kernel's ID.
const LDS_KERNEL_ID: (&str, &str) = ("llvm.amdgcn.lds.kernel.id", "amdgpu-no-lds-kernel-id");

/// Removes each attribute of [`INPUTS`] and [`LDS_KERNEL_ID`] from the functions that read the matching input,
/// themselves or in a callee.
pub fn drop_false_attributes(module: &mut Module) {
    for (intrinsic, attribute) in INPUTS {
        if let Some(intrinsic) = module.function(intrinsic) {
            // Calls through pointers need no care here, since `openmp-opt` changes only functions whose callers are all
            // known.
            let readers = identities(intrinsic.transitive_referrers(|referrer| !referrer.is_variable()));
            drop_attribute(module, &readers, attribute);
        }
    }

    let (intrinsic, attribute) = LDS_KERNEL_ID;
    if let Some(intrinsic) = module.function(intrinsic) {
        let readers = identities(transitive_users(module, vec![intrinsic]));
        drop_attribute(module, &readers, attribute);
    }
}

/// Returns the identities of `values`, which unlike the values do not borrow the module.
fn identities(values: HashSet<Value>) -> HashSet<usize> {
    values.into_iter().map(Value::identity).collect()
}

/// Removes `attribute` from each function whose identity is in `functions`.
fn drop_attribute(module: &mut Module, functions: &HashSet<usize>, attribute: &str) {
    module.edit_symbols(|symbol, _| {
        if functions.contains(&symbol.get().identity()) {
            symbol.remove_attribute(attribute);
        }
    });
}
