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

/// LDS lowering makes a function read this to find a variable whose address differs from kernel to kernel. It takes
/// the mark off only some callers: not those below a call through a pointer, and in LLVM 19 none for dynamic LDS.
const LDS_KERNEL_ID: (&str, &str) = ("llvm.amdgcn.lds.kernel.id", "amdgpu-no-lds-kernel-id");

/// Takes each mark off the functions that read its value, themselves or in a callee.
pub fn drop_false_marks(module: &mut Module) {
    for (intrinsic, mark) in INPUTS {
        if let Some(reader) = module.function(intrinsic) {
            let needy = identities(leading_to(reader));
            drop_mark(module, &needy, mark);
        }
    }
    let (intrinsic, mark) = LDS_KERNEL_ID;
    if let Some(reader) = module.function(intrinsic) {
        let needy = identities(leading_to_through_pointers(module, vec![reader]));
        drop_mark(module, &needy, mark);
    }
}

fn identities(values: HashSet<Value>) -> HashSet<usize> {
    values.into_iter().map(Value::identity).collect()
}

fn drop_mark(module: &mut Module, functions: &HashSet<usize>, mark: &str) {
    module.edit_symbols(|symbol, _| {
        if functions.contains(&symbol.get().identity()) {
            symbol.remove_attribute(mark);
        }
    });
}

/// The functions and aliases that lead to `used` by name. Calls through a table need no care for [`INPUTS`], since
/// OpenMP's optimizer changes only functions whose callers it knows.
fn leading_to(used: Value) -> HashSet<Value> {
    used.reached_from(|holder| !holder.is_variable())
}

/// The functions and aliases that lead to any of `used`, where a call through a pointer may reach each function whose
/// address is taken.
pub fn leading_to_through_pointers<'m>(module: &'m Module, used: Vec<Value<'m>>) -> HashSet<Value<'m>> {
    let mut found = HashSet::new();
    add_users(&mut found, used);
    if found.iter().any(|function| function.has_address_taken()) {
        let calls_indirectly = |function: &Value| function.instructions().into_iter().any(Value::is_pointer_call);
        add_users(&mut found, module.symbols().into_iter().filter(calls_indirectly).collect());
    }
    found
}

/// Adds `pending` to `found`, with the functions and aliases that lead to them by name.
fn add_users<'m>(found: &mut HashSet<Value<'m>>, mut pending: Vec<Value<'m>>) {
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(value.holders().into_iter().filter(|holder| !holder.is_variable()));
        }
    }
}
