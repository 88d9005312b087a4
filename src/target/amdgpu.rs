//! AMDGPU: objects from LLVM, joined into a code object by lld.

use super::Target;
use crate::error::Result;
use crate::session::{Session, Tool};

/// The target features that a target ID states: `gfx90a:xnack+` gives `+xnack`.
pub fn features(target: &Target) -> Vec<String> {
    let feature =
        |setting: &str| format!("{}{}", if setting.ends_with('+') { '+' } else { '-' }, super::setting_name(setting));
    target.settings().map(feature).collect()
}

pub fn linker(session: &Session) -> Result<Tool> {
    Ok(session.tools.lld()?.args(["--no-undefined", "--no-demangle", "-shared"]))
}
