//! The user's own plugins and LLVM options.

use super::Plan;
use crate::error::{Error, Result};
use crate::llvm::{self, Machine};
use crate::session::SessionOptions;

/// Options whose value lists passes. LLVM takes any name there, and then prints nothing.
const NAMING_PASSES: [&str; 3] = ["print-after", "print-before", "filter-passes"];

pub fn set_up_llvm(options: &SessionOptions, llvm_options: &[String]) -> Result<()> {
    // First, since a plugin may bring options.
    for plugin in &options.pass_plugins {
        let path = plugin.canonicalize().map_err(Error::io(plugin))?;
        llvm::load_plugin(&path).map_err(|cause| Error::input(plugin.display(), cause))?;
    }
    llvm::set_options(llvm_options).map_err(Error::Usage)
}

pub fn check_pass_names(options: &SessionOptions, plans: &[Plan]) -> Result<()> {
    let is_known = |pass| {
        plans.iter().any(|plan| Machine::new(&plan.settings.machine).is_ok_and(|machine| machine.knows_pass(pass)))
    };
    for option in &options.llvm_options {
        let listed = option.trim_start_matches('-').split_once('=').filter(|(name, _)| NAMING_PASSES.contains(name));
        if let Some(pass) = listed.and_then(|(_, passes)| passes.split(',').find(|&pass| !is_known(pass))) {
            return Err(Error::Usage(format!("{option}: LLVM {} has no pass named `{pass}`", llvm::MAJOR)));
        }
    }
    Ok(())
}
