//! Lets variables point at each other, or at themselves, in PTX.
//!
//! An initializer may name only a variable that is declared above it. The backend declares no variable that it defines,
//! and so stops at a cycle. The reference that closes a cycle is therefore given a *placeholder*, an external variable
//! that the backend does declare. In the PTX, that becomes a declaration of the real variable.

use crate::llvm::Module;
use crate::llvm::shim::{Buffer, Text};
use crate::llvm::sys::prelude::LLVMModuleRef;
use std::ffi::c_void;

/// Follows a variable's name in that of its placeholder.
const PLACEHOLDER_SUFFIX: &str = "$offlink_placeholder";

unsafe extern "C" {
    fn OfflinkBreakVariableCycles(module: LLVMModuleRef, placeholder_suffix: *const Text, out: *mut c_void);
}

/// Adds the placeholders to `module`, and returns the names of the variables that have one.
pub fn add_placeholders(module: &mut Module) -> Vec<String> {
    let mut names = Buffer::default();
    // SAFETY: the module, the text and the buffer live through the call.
    unsafe { OfflinkBreakVariableCycles(module.raw(), &Text::new(PLACEHOLDER_SUFFIX), names.as_sink()) };
    names.into_text().split_terminator('\0').map(str::to_owned).collect()
}

/// Replaces in `ptx` the placeholders of the variables `names`. ptxas wants a declaration to repeat the type of the
/// definition, which the backend chooses by the initializer. So each declaration is made from its definition.
pub fn remove_placeholders(ptx: Vec<u8>, names: &[String]) -> Vec<u8> {
    if names.is_empty() {
        return ptx;
    }
    let text = String::from_utf8_lossy(&ptx);
    let mut definitions = std::collections::HashMap::new();
    for line in text.lines() {
        if let Some(rest) = line.strip_prefix(".visible ").or(line.strip_prefix(".weak "))
            && let Some((declarator, _)) = rest.split_once(" = ")
        {
            definitions.insert(declared_name(declarator), declarator);
        }
    }

    let mut edited = String::new();
    for line in text.lines() {
        let variable = declared_name(line.trim_end_matches(';')).strip_suffix(PLACEHOLDER_SUFFIX);
        match variable.and_then(|name| definitions.get(name)) {
            Some(declarator) if line.starts_with(".extern ") => edited += &format!(".extern {declarator};"),
            _ => edited += &line.replace(PLACEHOLDER_SUFFIX, ""),
        }
        edited.push('\n');
    }
    edited.into_bytes()
}

/// Returns `ring` for `.global .align 8 .u64 ring[2]`.
fn declared_name(declarator: &str) -> &str {
    let last_word = declarator.rsplit(' ').next().unwrap_or_default();
    last_word.split('[').next().unwrap_or_default()
}
