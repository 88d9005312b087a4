//! Checks that what a runtime looks up is there, that what is owned is there once, and that nothing is lost.

use super::Fault;
use crate::device::{Compiled, Plan};
use crate::formats::device_elf::LinkSymbol;
use crate::llvm::Module;
use crate::resolve::Program;
use crate::slice::ExpectedSymbols;
use crate::symbols::{Symbol, SymbolKind};
use std::collections::{BTreeSet, HashMap, HashSet};

pub fn check(plan: &Plan, expected: &ExpectedSymbols, compiled: &[Compiled], image: &[u8]) -> Result<(), Fault> {
    let family = plan.link.target.family();
    let mut of_slices = Vec::new();
    for slice in compiled {
        let mut own = Vec::new();
        for object in slice.objects() {
            own.extend(family.checks.object_symbols(&object.code)?);
        }
        // The pieces of one slice may call each other.
        let offered: HashSet<&str> =
            own.iter().filter(|symbol| symbol.is_defined && !symbol.is_local).map(|symbol| symbol.name).collect();
        of_slices.extend(own.into_iter().filter(|symbol| symbol.is_defined || !offered.contains(symbol.name)));
    }
    let of_image = family.checks.loader_symbols(image)?;
    if !plan.link.options.symbols.may_hide_symbols {
        check_look_ups(plan, expected, &of_image)?;
    }
    check_owners(expected, &of_slices)?;
    check_references(plan, &of_slices, &of_image)
}

fn check_look_ups(plan: &Plan, expected: &ExpectedSymbols, of_image: &[LinkSymbol]) -> Result<(), Fault> {
    let offered = of_image.iter().filter(|symbol| symbol.is_defined && !symbol.is_local);
    let offered: HashMap<&str, &LinkSymbol> = offered.map(|symbol| (symbol.name, symbol)).collect();
    let can_launch = |kernel: &str| plan.link.target.family().checks.can_launch(kernel, &offered);
    check_promised(expected, can_launch, |variable| offered.contains_key(variable))
}

pub fn check_module(expected: &ExpectedSymbols, module: &Module) -> Result<(), Fault> {
    let offered = module.symbols().into_iter().filter(|value| !value.is_declaration() && !value.is_local());
    let offered: HashSet<String> = offered.map(|value| value.name()).collect();
    check_promised(expected, |kernel| offered.contains(kernel), |variable| offered.contains(variable))
}

fn check_promised(
    expected: &ExpectedSymbols,
    has_kernel: impl Fn(&str) -> bool,
    has_variable: impl Fn(&str) -> bool,
) -> Result<(), Fault> {
    let kernel = expected.kernels.iter().find(|kernel| !has_kernel(kernel)).cloned().map(Fault::MissingKernel);
    let variable = || expected.variables.iter().find(|name| !has_variable(name)).cloned().map(Fault::MissingVariable);
    kernel.or_else(variable).map_or(Ok(()), Err)
}

/// The objects show what the image cannot: its linker merges weak definitions, and minds no local ones.
fn check_owners(expected: &ExpectedSymbols, of_slices: &[LinkSymbol]) -> Result<(), Fault> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for symbol in of_slices.iter().filter(|symbol| symbol.is_defined) {
        let Some(&allowed) = expected.max_definitions.get(symbol.name) else { continue };
        let count = counts.entry(symbol.name).or_default();
        *count += 1;
        if *count > allowed {
            return Err(Fault::Duplicated(symbol.name.to_owned()));
        }
    }
    Ok(())
}

fn check_references(plan: &Plan, of_slices: &[LinkSymbol], of_image: &[LinkSymbol]) -> Result<(), Fault> {
    let (program, target) = (&plan.program, &plan.link.target);
    let shared: HashSet<&str> =
        of_slices.iter().filter(|symbol| symbol.is_defined && !symbol.is_local).map(|symbol| symbol.name).collect();
    let imported: BTreeSet<&str> =
        of_slices.iter().filter(|symbol| !symbol.is_defined).map(|symbol| symbol.name).collect();
    for &name in &imported {
        let Some(definition) = program.bitcode_definition(name).filter(|symbol| !symbol.is_group_shared()) else {
            continue;
        };
        // The linker would take a library's function of that name, or leave a weak reference null.
        if !shared.contains(name) {
            return Err(Fault::Undefined(name.to_owned()));
        }
        if target.is_gpu() && matches!(definition.kind, SymbolKind::Function | SymbolKind::FunctionAlias) {
            return Err(Fault::CrossingCall(name.to_owned()));
        }
    }

    // A CPU image takes the rest from the host's libraries.
    let must_be_closed = target.is_gpu() && !plan.link.options.defers_undefined();
    let is_declared = |name: &str| namesakes(program, name).next().is_some();
    let is_left_to_driver =
        |name: &str| target.provides(name) || target.family().checks.leaves_to_driver(name, &|| is_declared(name));
    // Such a variable gets no address if no kernel reaches it. Debug information still names it, and code cannot.
    let is_group_shared = |name: &str| namesakes(program, name).any(Symbol::is_group_shared);
    let is_lost = |symbol: &&LinkSymbol| match symbol.name {
        _ if symbol.is_defined => false,
        name if shared.contains(name) => true,
        name => {
            must_be_closed && !symbol.is_weak && !symbol.is_local && !is_left_to_driver(name) && !is_group_shared(name)
        }
    };
    of_image.iter().find(is_lost).map_or(Ok(()), |symbol| Err(Fault::Undefined(symbol.name.to_owned())))
}

fn namesakes<'p>(program: &'p Program, name: &str) -> impl Iterator<Item = &'p Symbol> {
    program.units.iter().flat_map(|unit| &unit.summary.symbols).filter(move |symbol| symbol.name == name)
}
