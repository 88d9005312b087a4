//! Checks the symbols of an image that was linked from *slices*.
//!
//! A slice is a group of kernels with a private copy of all the code that they reach. A symbol whose copies the program
//! could tell apart is *non-copyable*: one slice defines it, and the others import it. So these must hold:
//!
//! - A runtime can look up each kernel and variable that it needs.
//! - No non-copyable symbol has been copied.
//! - Each import has its definition, and on a GPU no call goes from one slice to another.

use super::ImageError;
use crate::device::{Compiled, Plan};
use crate::formats::device_elf::LinkSymbol;
use crate::llvm::Module;
use crate::resolve::Program;
use crate::slice::ExpectedSymbols;
use crate::symbols::Symbol;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Checks the symbols of `image`, and those of the objects of the `compiled` slices from which it was linked.
pub fn check_image(
    plan: &Plan,
    expected: &ExpectedSymbols,
    compiled: &[Compiled],
    image: &[u8],
) -> Result<(), ImageError> {
    let slice_symbols = symbols_of_slices(plan, compiled)?;
    let image_symbols = plan.link.target.family().checks.loader_symbols(image)?;

    // If the user has the device linker hide symbols, a kernel or variable may be missing on purpose.
    if !plan.link.options.symbols.may_hide_symbols {
        check_lookups(plan, expected, &image_symbols)?;
    }
    check_non_copyable(expected, &slice_symbols)?;

    let exported_by_slices = exported_names(&slice_symbols);
    check_slice_imports(plan, &slice_symbols, &exported_by_slices)?;
    check_image_imports(plan, &image_symbols, &exported_by_slices)
}

/// Checks that `module` has a global definition of each expected kernel and variable.
pub fn check_module(expected: &ExpectedSymbols, module: &Module) -> Result<(), ImageError> {
    let exported = module.symbols().into_iter().filter(|value| !value.is_declaration() && !value.is_local());
    let exported: HashSet<String> = exported.map(|value| value.name()).collect();
    check_expected(expected, |kernel| exported.contains(kernel), |variable| exported.contains(variable))
}

/// Returns the symbols that the slices define or import, as one list.
///
/// A slice may be several objects, which may call each other. A reference from one object to another of the same slice
/// is no import, so it is left out. The target's family, such as NVPTX or AMDGPU, reads the symbol tables.
fn symbols_of_slices<'c>(plan: &Plan, compiled: &'c [Compiled]) -> Result<Vec<LinkSymbol<'c>>, ImageError> {
    let checks = plan.link.target.family().checks;
    let mut all_symbols = Vec::new();
    for slice in compiled {
        let mut symbols = Vec::new();
        for object in slice.objects() {
            symbols.extend(checks.object_symbols(&object.code)?);
        }

        let exported = exported_names(&symbols);
        symbols.retain(|symbol| symbol.is_defined || !exported.contains(symbol.name));
        all_symbols.extend(symbols);
    }
    Ok(all_symbols)
}

fn is_exported(symbol: &LinkSymbol) -> bool {
    symbol.is_defined && !symbol.is_local
}

fn exported_names<'c>(symbols: &[LinkSymbol<'c>]) -> HashSet<&'c str> {
    symbols.iter().filter(|symbol| is_exported(symbol)).map(|symbol| symbol.name).collect()
}

/// Checks that a runtime can launch each expected kernel, and find each expected variable.
fn check_lookups(plan: &Plan, expected: &ExpectedSymbols, image_symbols: &[LinkSymbol]) -> Result<(), ImageError> {
    let exported: HashMap<&str, &LinkSymbol> =
        image_symbols.iter().filter(|symbol| is_exported(symbol)).map(|symbol| (symbol.name, symbol)).collect();
    let checks = plan.link.target.family().checks;
    check_expected(expected, |kernel| checks.can_launch(kernel, &exported), |variable| exported.contains_key(variable))
}

/// Fails on the first expected kernel or variable that is missing.
fn check_expected(
    expected: &ExpectedSymbols,
    has_kernel: impl Fn(&str) -> bool,
    has_variable: impl Fn(&str) -> bool,
) -> Result<(), ImageError> {
    for kernel in &expected.kernels {
        if !has_kernel(kernel) {
            return Err(ImageError::MissingKernel(kernel.clone()));
        }
    }
    for variable in &expected.variables {
        if !has_variable(variable) {
            return Err(ImageError::MissingVariable(variable.clone()));
        }
    }
    Ok(())
}

/// Checks that no non-copyable symbol has more definitions than the program gave it.
///
/// The definitions are counted in the objects. The image would not show an extra copy, since the device linker merges
/// weak definitions and accepts any number of local ones.
fn check_non_copyable(expected: &ExpectedSymbols, slice_symbols: &[LinkSymbol]) -> Result<(), ImageError> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for symbol in slice_symbols.iter().filter(|symbol| symbol.is_defined) {
        let Some(&allowed) = expected.max_definitions.get(symbol.name) else { continue };
        let count = counts.entry(symbol.name).or_default();
        *count += 1;
        if *count > allowed {
            return Err(ImageError::Duplicated(symbol.name.to_owned()));
        }
    }
    Ok(())
}

/// Checks each symbol that a slice imports and the program's bitcode defines: another slice must export the symbol, and
/// on a GPU the symbol must not be a function.
fn check_slice_imports(
    plan: &Plan,
    slice_symbols: &[LinkSymbol],
    exported_by_slices: &HashSet<&str>,
) -> Result<(), ImageError> {
    let imported: BTreeSet<&str> =
        slice_symbols.iter().filter(|symbol| !symbol.is_defined).map(|symbol| symbol.name).collect();

    for name in imported {
        let Some(definition) = plan.program.bitcode_definition(name) else { continue };
        if definition.is_group_shared() {
            continue;
        }
        // The device linker might not fail here: it could take a library's function of that name, or leave a weak
        // reference null.
        if !exported_by_slices.contains(name) {
            return Err(ImageError::Undefined(name.to_owned()));
        }
        if plan.link.target.is_gpu() && definition.is_function() {
            return Err(ImageError::CallAcrossSlices(name.to_owned()));
        }
    }
    Ok(())
}

/// Checks each symbol that the image leaves undefined. Such a symbol is an error if a slice exports it, or if
/// [`may_stay_undefined`] does not allow it.
fn check_image_imports(
    plan: &Plan,
    image_symbols: &[LinkSymbol],
    exported_by_slices: &HashSet<&str>,
) -> Result<(), ImageError> {
    for symbol in image_symbols.iter().filter(|symbol| !symbol.is_defined) {
        if exported_by_slices.contains(symbol.name) || !may_stay_undefined(plan, symbol) {
            return Err(ImageError::Undefined(symbol.name.to_owned()));
        }
    }
    Ok(())
}

/// Returns whether a correct image may refer to `symbol` without defining it.
fn may_stay_undefined(plan: &Plan, symbol: &LinkSymbol) -> bool {
    let target = &plan.link.target;
    // A CPU image takes its undefined symbols from the host's libraries. On a GPU, the options may leave undefined
    // symbols to the device linker or to a later link.
    if !target.is_gpu() || plan.link.options.defers_undefined() {
        return true;
    }
    if symbol.is_weak || symbol.is_local {
        return true;
    }

    let name = symbol.name;
    let is_declared = || symbols_named(&plan.program, name).next().is_some();
    if target.provides(name) || target.family().checks.leaves_to_driver(name, &is_declared) {
        return true;
    }
    // A group-shared variable (`__shared__` or LDS) gets no address if no kernel reaches it. Debug information may
    // still refer to the variable. No code can, so the reference is harmless.
    symbols_named(&plan.program, name).any(Symbol::is_group_shared)
}

/// Returns each definition and declaration of `name` in the program's units, which are its input modules.
fn symbols_named<'p>(program: &'p Program, name: &str) -> impl Iterator<Item = &'p Symbol> {
    program.units.iter().flat_map(|unit| &unit.summary.symbols).filter(move |symbol| symbol.name == name)
}
