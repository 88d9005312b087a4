//! Joins the parts of a slice, and gives each symbol the linkage that resolution chose.

use crate::llvm::{Context, Linkage, Machine, Module, Result, SymbolMut, Value, Visibility};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// What becomes of a global symbol in one slice. A definition with no role becomes internal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SliceLinkage {
    /// Defined here, and keeps its name in the image. If it is `looked_up`, a runtime must find it there.
    Export { looked_up: bool },
    /// Defined here for other slices alone.
    Share,
    /// Defined elsewhere. A definition that is here too is only for folding.
    Import { hidden: bool },
    /// A weak reference that nothing defines.
    Null,
}

/// The address space, size and alignment that a variable has in the slice that defines it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct VariableLayout {
    pub address_space: u32,
    pub size: u64,
    pub alignment: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bindings {
    pub linkages: BTreeMap<String, SliceLinkage>,
    /// For imported GPU variables. A declaration may say otherwise: clang moves a `const` definition to constant memory.
    pub layouts: BTreeMap<String, VariableLayout>,
    /// New names for shared symbols whose own the target cannot spell.
    pub renames: BTreeMap<String, String>,
    /// Common symbols that another input wants aligned more strictly.
    pub alignments: BTreeMap<String, u32>,
    /// Variables that the host may set, though the prevailing definition does not say so.
    pub settable: BTreeSet<String>,
    pub code_object_version: Option<u64>,
}

/// Makes one module of `parts`, for `machine`.
pub fn join<'c>(context: &'c Context, machine: &Machine, parts: &[&[u8]]) -> Result<Module<'c>> {
    let mut joined = context.parse("offlink", b"")?;
    machine.set_module_target(&mut joined);
    parts.iter().try_for_each(|part| add(context, machine, &mut joined, part))?;
    Ok(joined)
}

pub fn add<'c>(context: &'c Context, machine: &Machine, joined: &mut Module<'c>, part: &[u8]) -> Result<()> {
    let mut module = context.load(part)?;
    // Libraries such as libdevice spell the triple and the layout in their own way.
    machine.set_module_target(&mut module);
    joined.link(module)
}

pub fn bind(module: &mut Module, bindings: &Bindings) {
    for (name, &VariableLayout { address_space, size, alignment }) in &bindings.layouts {
        let differs = |declared: Value| (declared.address_space(), module.size_of(declared)) != (address_space, size);
        if module.variable(name).is_some_and(differs) {
            module.redeclare(name, address_space, size, alignment);
        }
    }
    module.edit_symbols(|symbol, _| {
        if !symbol.get().is_local() {
            bind_symbol(symbol, bindings);
        }
    });
    set_code_object_version(module, bindings.code_object_version);
}

/// For a module whose own parts may not state it: lld joins only objects of one version.
pub fn set_code_object_version(module: &mut Module, version: Option<u64>) {
    for (flag, version) in super::version_flags().zip(version) {
        if module.flag(flag).is_none() {
            module.add_flag(flag, version);
        }
    }
}

fn bind_symbol(symbol: &mut SymbolMut, bindings: &Bindings) {
    let name = symbol.get().name();
    give_role(symbol, bindings.linkages.get(&name).copied());
    if let Some(&alignment) = bindings.alignments.get(&name) {
        symbol.set_alignment(alignment);
    }
    if bindings.settable.contains(&name) && symbol.get().is_variable() {
        symbol.mark_externally_initialized();
    }
    if let Some(new_name) = bindings.renames.get(&name) {
        symbol.set_name(new_name);
    }
}

fn give_role(symbol: &mut SymbolMut, role: Option<SliceLinkage>) {
    let is_declaration = symbol.get().is_declaration();
    match role {
        None if is_declaration || symbol.get().linkage() == Linkage::AvailableExternally => {}
        None => symbol.set_linkage(Linkage::Internal),
        Some(SliceLinkage::Export { looked_up }) => {
            if looked_up && symbol.get().visibility() == Visibility::Hidden {
                symbol.set_visibility(Visibility::Protected);
            }
        }
        Some(SliceLinkage::Share) => {
            symbol.set_linkage(Linkage::External);
            symbol.set_visibility(Visibility::Hidden);
        }
        Some(SliceLinkage::Import { hidden }) => {
            if is_declaration {
                symbol.set_linkage(Linkage::External);
            } else {
                symbol.mark_constant();
                // An equal constant of this slice would take its address, and expect its own alignment there.
                symbol.forbid_merging();
                symbol.set_linkage(Linkage::AvailableExternally);
            }
            // The linker gives a symbol the strictest visibility among its uses, so an export must not be hidden here.
            symbol.set_visibility(if hidden { Visibility::Hidden } else { Visibility::Protected });
        }
        Some(SliceLinkage::Null) => symbol.replace_uses_with_null(),
    }
}

/// Makes declarations of the variables that were here only to be folded. In PTX they would be weak copies.
pub fn drop_folded_variables(module: &mut Module) {
    module.drop_definitions(|value| value.is_variable() && value.linkage() == Linkage::AvailableExternally);
}

/// The names that `module` still needs from elsewhere.
pub fn imports(module: &Module) -> Vec<String> {
    let needed = |value: &Value| {
        let declared = value.is_declaration() || value.linkage() == Linkage::AvailableExternally;
        declared && value.is_used() && value.linkage() != Linkage::ExternalWeak
    };
    module.symbols().into_iter().filter(needed).map(Value::name).collect()
}
