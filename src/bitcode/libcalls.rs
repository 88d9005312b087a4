//! Finds the operations of a GPU's code that its backend cannot compile, or not accurately, and names the *libcall* for
//! each: the function of libm or compiler-rt that a host's backend would call.

use crate::llvm::{Module, Operation, Value};
use crate::symbols::{BackendCode, Libcall};
use crate::target::MathRules;
use std::collections::BTreeSet;

/// Returns the libcall that could replace `instruction` of `module`, unless the backend's own code for it is right.
pub fn libcall_for(rules: &dyn MathRules, module: &Module, instruction: Value) -> Option<Libcall> {
    let operation = instruction.as_operation()?;
    let backend_code = rules.backend_code(&operation, module);
    if backend_code == BackendCode::Right {
        return None;
    }
    Some(Libcall { name: libcall_name(&operation), backend_code })
}

/// Returns the libcalls for the operations in `module` that the backend has no code for.
pub fn find_missing(rules: Option<&dyn MathRules>, module: &Module) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let Some(rules) = rules else { return names };
    for function in module.symbols().into_iter().filter(|symbol| symbol.is_function()) {
        for instruction in function.instructions() {
            if let Some(libcall) = libcall_for(rules, module, instruction)
                && libcall.backend_code == BackendCode::Missing
            {
                names.insert(libcall.name);
            }
        }
    }
    names
}

/// Names the function for `operation`. One on `float` serves the smaller types too. An operation that neither library
/// has a function for gets a name of offlink's own.
fn libcall_name(operation: &Operation) -> String {
    // C's suffix for the type, and GCC's name for its machine mode.
    let (suffix, mode) = match operation.float_bits {
        ..=32 => ("f", "sf"),
        64 => ("", "df"),
        _ => ("l", "tf"),
    };
    match operation.name {
        "frem" => format!("fmod{suffix}"),
        "powi" => format!("__powi{mode}2"),
        "fptosi" => format!("__fix{mode}ti"),
        "fptoui" => format!("__fixuns{mode}ti"),
        "sitofp" => format!("__floatti{mode}"),
        "uitofp" => format!("__floatunti{mode}"),
        "minimumnum" => format!("fmin{suffix}"),
        "maximumnum" => format!("fmax{suffix}"),
        "fptosi.sat" | "fptoui.sat" | "canonicalize" => format!("offlink.{}{suffix}", operation.name),
        name => format!("{name}{suffix}"),
    }
}
