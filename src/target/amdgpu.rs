//! AMDGPU: objects from LLVM, joined into a code object by lld.

use super::Target;
use crate::bitcode::AMDGPU_SCHEDULER_HINT;
use crate::error::Result;
use crate::llvm::{self, Module, Value};
use crate::session::{Session, Tool};
use std::sync::Mutex;

/// With AddressSanitizer, the backend moves group-shared variables to memory that it gets from these.
pub const LATE_CALLS: [&str; 3] = ["__asan_malloc_impl", "__asan_free_impl", "__asan_poison_region"];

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

/// Runs `generate` for a module. The scheduler behind `iglp_opt` keeps its state in variables of the whole process.
pub fn with_scheduler<T>(module: &mut Module, generate: impl FnOnce(&mut Module) -> T) -> T {
    static SCHEDULER: Mutex<()> = Mutex::new(());
    let _turn = module.function(AMDGPU_SCHEDULER_HINT).is_some().then(|| SCHEDULER.lock().expect("no holder panics"));
    generate(module)
}

pub fn linker(session: &Session) -> Result<Tool> {
    Ok(session.tools.lld()?.args(["--no-undefined", "--no-demangle", "-shared"]))
}
