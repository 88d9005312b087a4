//! Checks the user's own LLVM options where LLVM does not.

use super::Plan;
use crate::error::{Error, Result};
use crate::llvm::{self, Machine};
use crate::session::SessionOptions;

/// Options whose value lists passes. LLVM takes any name there, and then prints nothing.
const NAMING_PASSES: [&str; 3] = ["print-after", "print-before", "filter-passes"];

pub fn check(options: &SessionOptions, plans: &[Plan]) -> Result<()> {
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
