//! The values that the hardware hands a kernel, such as the thread's number, and that callers pass down.
//!
//! A function marked `amdgpu-no-workitem-id-x` is not passed that number. Clang may set such marks for one file, and
//! LLVM never takes one back. Yet at link time OpenMP's optimizer may turn a kernel into SPMD form, and then makes its
//! callees ask for the thread's number. They would read a register that nobody has set.

use crate::llvm::{Module, Value};
use std::collections::HashSet;

/// The intrinsic that reads each value, and the mark of a function that does without it.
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

/// Takes each mark off the functions that read its value, themselves or in a callee.
pub fn drop_false_marks(module: &mut Module) {
    for (intrinsic, mark) in INPUTS {
        let Some(reader) = module.function(intrinsic) else { continue };
        let needy = leading_to(reader);
        module.edit_symbols(|symbol, _| {
            if needy.contains(&symbol.get().identity()) {
                symbol.remove_attribute(mark);
            }
        });
    }
}

/// The identities of the functions and aliases through which `callee` is reached. Calls through a table need no care,
/// since a function that makes one gets no mark.
fn leading_to(callee: Value) -> HashSet<usize> {
    callee.reached_from(|holder| !holder.is_variable()).into_iter().map(Value::identity).collect()
}
