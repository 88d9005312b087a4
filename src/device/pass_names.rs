//! Checks the pass names in the user's LLVM options. LLVM accepts a misspelled name, as in `-print-after=inlin`, and
//! then silently prints nothing.

use super::Plan;
use crate::error::{Error, Result};
use crate::llvm::{self, Machine};
use crate::session::SessionOptions;

/// The LLVM options whose value is a comma-separated list of passes.
const OPTIONS_THAT_LIST_PASSES: [&str; 3] = ["print-after", "print-before", "filter-passes"];

/// Fails if an LLVM option names a pass that exists for none of the targets of `plans`.
pub fn check(options: &SessionOptions, plans: &[Plan]) -> Result<()> {
    for option in &options.llvm_options {
        let Some((name, passes)) = option.trim_start_matches('-').split_once('=') else { continue };
        if !OPTIONS_THAT_LIST_PASSES.contains(&name) {
            continue;
        }

        for pass in passes.split(',') {
            if !plans.iter().any(|plan| target_has_pass(plan, pass)) {
                return Err(Error::Usage(format!("{option}: LLVM {} has no pass named `{pass}`", llvm::MAJOR)));
            }
        }
    }
    Ok(())
}

fn target_has_pass(plan: &Plan, pass: &str) -> bool {
    Machine::new(&plan.settings.machine).is_ok_and(|machine| machine.knows_pass(pass))
}
