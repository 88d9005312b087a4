//! Names the user's files in the error of LLVM's IR linker about a module flag that two of them disagree on.

use super::Plan;
use crate::error::Error;
use crate::llvm::Context;
use std::collections::BTreeMap;

/// Returns the name of the module flag that `error` is about, if it is about one.
pub fn conflicting_flag(error: &Error) -> Option<&str> {
    let Error::Compile { cause, .. } = error else { return None };
    let (flag, _) = cause.strip_prefix("linking module flags '")?.split_once('\'')?;
    Some(flag)
}

/// Returns an error that names the inputs if `error` is about a module flag, and otherwise `error` itself.
pub fn explain(plan: &Plan, error: Error) -> Error {
    let Error::Compile { what, .. } = &error else { return error };
    let Some(flag) = conflicting_flag(&error) else { return error };

    let mut first_with_value = BTreeMap::new();
    for unit in plan.program.units.iter().filter(|unit| !unit.native) {
        let context = Context::default();
        if let Ok(mut module) = context.load_lazily(&unit.input.image)
            && module.materialize_bodies(|_| false).is_ok()
            && let Some(value) = module.flag_as_text(flag)
        {
            first_with_value.entry(value).or_insert(&unit.input.name);
        }
    }

    let mut cause = format!("its files were compiled with options that disagree on LLVM's module flag `{flag}`");
    for (value, file) in first_with_value {
        cause += &format!("\n>>> it is {value} in {file}");
    }
    Error::compile(what, cause + "\n>>> compile the device code of those files with the same options")
}
