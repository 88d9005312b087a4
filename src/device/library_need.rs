//! Decides whether a target's program needs the [device library](crate::device_library).
//!
//! The optimizer may remove a call to an undefined function, or fold an operation that the backend has no code for.
//! Such a program links without the library, and must get the same code as from `clang-linker-wrapper`. So each program
//! is first compiled as it is, starting with the *slices* (groups of kernels) that may need the library. The first
//! slice that still does after optimization ends that attempt. The library is then linked before optimization, so that
//! its functions are inlined and analyzed like the program's own.
//!
//! A *unit* is the device module of one input. A *libcall* is the function that does the work of an operation.

use super::{Plan, SliceIndex, undefined};
use crate::device_library::Catalog;
use crate::options::Emit;
use crate::resolve::Program;
use crate::symbols::{BackendCode, Binding, Symbol, SymbolKind};
use std::collections::BTreeSet;

/// Whether a plan has the device library.
#[derive(Clone, Default)]
pub enum LibraryState {
    /// The program has nothing that the library could supply.
    #[default]
    Unneeded,
    /// The library is not linked yet. The program may need it for these undefined functions, or for libcalls.
    Untried { undefined: BTreeSet<String> },
    /// The library is linked. `vendor` names the file of the vendor's math library, if that was found.
    Linked { vendor: Option<String> },
}

impl LibraryState {
    /// Returns the state of a `plan` whose inputs are as the user gave them.
    pub fn before_linking(plan: &Plan) -> Self {
        let Some(rules) = plan.link.target.family().math else { return Self::Unneeded };
        let mut undefined = undefined_functions(plan, &plan.program);
        if !undefined.is_empty() {
            let catalog = Catalog::new(rules);
            undefined.retain(|name| catalog.may_have(name));
        }

        let mut symbols = plan.program.units.iter().flat_map(|unit| &unit.summary.symbols);
        let has_libcalls = generates_code(plan) && symbols.any(|symbol| !symbol.libcalls.is_empty());
        if undefined.is_empty() && !has_libcalls { Self::Unneeded } else { Self::Untried { undefined } }
    }
}

/// Returns whether the backend runs. An output that is IR may keep any operation.
pub fn generates_code(plan: &Plan) -> bool {
    !matches!(plan.link.options.emit, Emit::Bc | Emit::Ll)
}

/// Returns the functions that `program` calls and that nothing else can define. There are none if a later link, or a
/// library that offlink cannot read, may have the program's own definitions.
pub fn undefined_functions(plan: &Plan, program: &Program) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    if plan.link.options.may_define_any_symbol_later() {
        return names;
    }
    for symbol in program.units.iter().flat_map(|unit| &unit.summary.symbols) {
        if symbol.binding == Binding::Undefined
            && symbol.kind != SymbolKind::Variable
            && program.prevailing_definition(&symbol.name).is_none()
            && !plan.link.target.provides(&symbol.name)
            && !plan.link.options.symbols.defined.contains_key(&symbol.name)
        {
            names.insert(symbol.name.clone());
        }
    }
    names.retain(|name| !undefined::may_be_defined_in_assembly(program, name));
    names
}

/// Returns whether `slice` has, before optimization, an operation or a call that only the library could supply.
pub fn may_be_needed_by(plan: &Plan, slice: SliceIndex) -> bool {
    let LibraryState::Untried { undefined } = &plan.library else { return false };
    plan.definitions_in(slice).any(|(unit, symbol)| {
        let mut callees = symbol.references.iter().map(|reference| &unit.summary.symbols[reference.symbol].name);
        has_libcall(symbol, BackendCode::Missing) || callees.any(|name| undefined.contains(name))
    })
}

/// Returns whether the backend would compile some operation of `plan` wrongly. Such a program gets the library at once.
pub fn is_needed_for_right_results(plan: &Plan) -> bool {
    let mut definitions = plan.slices.indices().flat_map(|slice| plan.definitions_in(slice));
    matches!(plan.library, LibraryState::Untried { .. })
        && generates_code(plan)
        && definitions.any(|(_, symbol)| has_libcall(symbol, BackendCode::Wrong))
}

fn has_libcall(symbol: &Symbol, backend_code: BackendCode) -> bool {
    symbol.libcalls.iter().any(|libcall| libcall.backend_code == backend_code)
}
