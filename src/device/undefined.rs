//! Finds and reports undefined device symbols.
//!
//! As in any LTO link, a reference to an undefined symbol is an error only if it survives optimization. So symbol
//! resolution accepts the reference. The error is reported once the code has been compiled or the device linker has
//! failed. An operation that the backend has no code for counts as a reference to its *libcall*, such as `exp`.
//!
//! A *unit* is the device module of one input, and its *summary* lists the symbols that it defines and uses.

use super::library_need::{self, LibraryState};
use super::{Compiled, Plan, TargetLink};
use crate::device_library::{self, Catalog};
use crate::error::Result;
use crate::inputs::DeviceInput;
use crate::options::Emit;
use crate::resolve::{self, Program};
use crate::symbols;
use std::cell::LazyCell;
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

/// Fails if the result of one job has an operation that the backend has no code for, or a call that the device library
/// could supply. The other jobs then need not run.
pub fn check_job(plan: &Plan, compiled: &Compiled) -> Result<()> {
    let mut missing = BTreeSet::new();
    if library_need::generates_code(plan) {
        missing.extend(compiled.missing_libcalls.iter().map(String::as_str));
    }
    if let LibraryState::Untried { undefined } = &plan.library {
        missing.extend(compiled.imports.iter().filter(|&name| undefined.contains(name)).map(String::as_str));
    }
    report(plan, missing)
}

/// Fails if the `compiled` code still refers to a symbol that nothing can define.
pub fn check_imports(plan: &Plan, compiled: &[Compiled]) -> Result<()> {
    if is_left_to_linker(plan.link) {
        return Ok(());
    }

    let imported: BTreeSet<&str> = compiled.iter().flat_map(|slice| &slice.imports).map(String::as_str).collect();
    let mut missing = unresolved_names(plan);
    missing.retain(|name| imported.contains(name) && !may_be_defined_in_assembly(&plan.program, name));
    report(plan, missing)
}

/// Fails if `linker_output`, which a failed device linker printed, has a line with both the word "undefined" and one of
/// the program's unresolved names. The error replaces the linker's own message, which would name temporary files and
/// mangled symbols.
pub fn check_linker_output(plan: &Plan, linker_output: &str) -> Result<()> {
    let complaints = linker_output.lines().filter(|line| line.to_lowercase().contains("undefined"));
    let mentioned: HashSet<&str> = complaints.flat_map(symbols::words).collect();

    let mut missing = unresolved_names(plan);
    missing.retain(|name| mentioned.contains(name));
    report(plan, missing)
}

/// Fails with an error for each of the undefined symbols `names`, which says what to do about it.
pub fn report(plan: &Plan, names: BTreeSet<&str>) -> Result<()> {
    // The user never sees the error of an attempt without the device library.
    if matches!(plan.library, LibraryState::Untried { .. }) {
        return plan.program.report_undefined(names, |_| None);
    }

    let for_other_targets = LazyCell::new(|| {
        let inputs = plan.link.inputs_for_other_targets.iter();
        inputs.map(|input| (input, resolve::defined_names_if_readable(input))).collect::<Vec<_>>()
    });
    plan.program.report_undefined(names, |name| {
        let definers = for_other_targets.iter().filter(|(_, defined)| defined.iter().any(|defined| defined == name));
        let definers: Vec<&DeviceInput> = definers.map(|&(input, _)| input).collect();
        advice_on_other_targets(plan, &definers).or_else(|| advice_on_symbol(plan, name))
    })
}

/// Says for which other targets the first of the `definers` of a symbol has it.
fn advice_on_other_targets(plan: &Plan, definers: &[&DeviceInput]) -> Option<String> {
    let file = &definers.first()?.name;
    let targets = definers.iter().filter(|input| input.name == *file).map(|input| input.target.to_string());
    let targets = Vec::from_iter(targets.collect::<BTreeSet<_>>()).join(", ");
    let target = &plan.link.target;
    if plan.link.inputs.iter().any(|input| input.name == *file) {
        return Some(format!(
            "{file} defines it only for {targets}: look for a condition in its source, as on `__CUDA_ARCH__`"
        ));
    }
    let option =
        if target.is_gpu() { format!("--offload-arch={target}") } else { format!("-fopenmp-targets={target}") };
    Some(format!("{file} defines it only for {targets}: compile that file with {option} too"))
}

fn advice_on_symbol(plan: &Plan, name: &str) -> Option<String> {
    let target = &plan.link.target;
    let rules = target.family().math?;
    let catalog = Catalog::new(rules);
    let library = rules.library();
    if catalog.may_have(name) {
        let needs_vendor = !catalog.vendor_functions_for(name).is_empty();
        return Some(match &plan.library {
            LibraryState::Linked { vendor: None } if needs_vendor => {
                format!("offlink takes it from {}, which was not found: {}", library.name, library.remedy)
            }
            LibraryState::Linked { vendor: Some(file) } if !catalog.has_built_in(name) => {
                format!(
                    "{file} has no such function, or has it with other parameters: link with the release of that \
                         library that the code was compiled for"
                )
            }
            LibraryState::Linked { .. } if !plan.link.options.may_define_any_symbol_later() => {
                "offlink supplies it only to code that declares it with C's own prototype, and is compiled with -foffload-lto".to_owned()
            }
            _ => "offlink supplies it only if the device linker gets no library or script that might define it".to_owned(),
        });
    }
    if name.strip_suffix('l').is_some_and(|stem| catalog.has_built_in(&format!("{stem}f"))) {
        return Some("it comes from math on `long double`; a GPU has no such type, so use `double`".to_owned());
    }
    device_library::explain_undefined(target, name).or_else(|| {
        let advice = "no input defines it for a GPU: mark its definition `__device__` or put it in `declare target`, \
                      and link that file";
        Some(advice.to_owned())
    })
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
pub fn may_be_defined_in_assembly(program: &Program, name: &str) -> bool {
    let mut all_assembly = program.units.iter().flat_map(|unit| unit.summary.all_assembly());
    all_assembly.any(|assembly| assembly.is_opaque && assembly.words.contains(name))
}
