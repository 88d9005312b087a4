//! AMDGPU: objects from LLVM, joined into a code object by lld.

use super::Target;
use crate::error::Result;
use crate::llvm::{self, Module, Value};
use crate::session::{Session, Tool};

/// The target features that a target ID states: `gfx90a:xnack+` gives `+xnack`.
pub fn features(target: &Target) -> Vec<String> {
    let feature =
        |setting: &str| format!("{}{}", if setting.ends_with('+') { '+' } else { '-' }, super::setting_name(setting));
    target.settings().map(feature).collect()
}

/// LLVM 19 cannot compile a tail call through a pointer that is uniform but lies in vector registers.
pub fn avoid_indirect_tail_calls(module: &Module) {
    if llvm::MAJOR == 19 {
        let instructions = module.symbols().into_iter().flat_map(Value::instructions);
        instructions.filter(|call| call.is_indirect_call()).for_each(Value::drop_tail_hint);
    }
}

pub fn linker(session: &Session) -> Result<Tool> {
    Ok(session.tools.lld()?.args(["--no-undefined", "--no-demangle", "-shared"]))
}
