//! Finds and reports undefined device symbols.
//!
//! As in any LTO link, a reference to an undefined symbol is an error only if it survives optimization. So symbol
//! resolution accepts the reference. The error is reported once the code has been compiled or the device linker has
//! failed.
//!
//! A *unit* is the device module of one input, and its *summary* lists the symbols that it defines and uses.

use super::{Compiled, Plan, TargetLink};
use crate::error::Result;
use crate::options::Emit;
use crate::resolve::Program;
use crate::symbols;
use std::collections::{BTreeSet, HashSet};

/// Returns the names that some input refers to, and that neither an input nor the driver or device linker defines.
pub fn unresolved_names<'p>(plan: &'p Plan) -> BTreeSet<&'p str> {
    let mut unresolved = BTreeSet::new();
    for symbol in plan.program.units.iter().flat_map(|unit| &unit.summary.symbols) {
        // Group-shared memory (`__shared__` or LDS) needs no definition: without one, it gets its size at launch.
        if !symbol.binding.needs_definition() || symbol.is_group_shared() {
            continue;
        }
        let name = symbol.name.as_str();
        if plan.program.prevailing_definition(name).is_none() && !plan.link.target.provides(name) {
            unresolved.insert(name);
        }
    }
    unresolved
}

/// Fails if the `compiled` code still refers to a symbol that nothing can define.
pub fn check_imports(plan: &Plan, compiled: &[Compiled]) -> Result<()> {
    if is_left_to_linker(plan.link) {
        return Ok(());
    }

    let imported: BTreeSet<&str> = compiled.iter().flat_map(|slice| &slice.imports).map(String::as_str).collect();
    let mut missing = unresolved_names(plan);
    missing.retain(|name| imported.contains(name) && !may_be_defined_in_assembly(&plan.program, name));
    plan.program.report_undefined(missing)
}

/// Fails if `linker_output`, which a failed device linker printed, has a line with both the word "undefined" and one of
/// the program's unresolved names. The error replaces the linker's own message, which would name temporary files and
/// mangled symbols.
pub fn check_linker_output(plan: &Plan, linker_output: &str) -> Result<()> {
    let complaints = linker_output.lines().filter(|line| line.to_lowercase().contains("undefined"));
    let mentioned: HashSet<&str> = complaints.flat_map(symbols::words).collect();

    let mut missing = unresolved_names(plan);
    missing.retain(|name| mentioned.contains(name));
    plan.program.report_undefined(missing)
}

/// Returns whether only the device linker, or a later link, can tell that a symbol is undefined.
fn is_left_to_linker(link: &TargetLink) -> bool {
    let TargetLink { target, options, .. } = link;
    // Only the linker knows what the host's libraries define.
    if target.is_cpu() {
        return true;
    }
    // For some target families, such as NVPTX, only the linker knows all the symbols that the GPU's driver provides.
    if target.family().linking.linker_reports_undefined() && options.emit == Emit::Image {
        return true;
    }
    options.defers_undefined()
}

/// Returns whether `name` occurs in *opaque* assembly, which has more than instructions and so may define symbols.
fn may_be_defined_in_assembly(program: &Program, name: &str) -> bool {
    let mut all_assembly = program.units.iter().flat_map(|unit| unit.summary.all_assembly());
    all_assembly.any(|assembly| assembly.is_opaque && assembly.words.contains(name))
}
