//! Links the parts of a slice into one module, and gives each symbol the linkage that was chosen for it.
//!
//! A *slice* is a few kernels with all that they reach, which are optimized as one module. A *part* is the bitcode that
//! a slice takes from one input. The objects of all slices are later linked into one image, so a slice internalizes
//! every definition that is not needed outside the slice.

use crate::llvm::{Context, Linkage, Linker, Machine, Module, Result, SymbolMut, Value, Visibility};
use crate::target;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The linkage of a global symbol in one slice. A definition that is given none is internalized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SliceLinkage {
    /// The slice defines the symbol, which keeps its name in the image. If `looked_up` is set, a runtime must be able
    /// to find the symbol by that name.
    Export { looked_up: bool },
    /// The slice defines the symbol, and only other slices may refer to it.
    Share,
    /// The symbol is defined outside the slice. If the slice has the symbol's initializer too, the initializer is only
    /// for constant folding. `hidden` is set if another slice defines the symbol and no runtime looks it up.
    Import { hidden: bool },
    /// The module is a shard, and another shard of its slice defines the symbol. If the module has the symbol's body or
    /// initializer too, that is only for inlining and constant folding.
    ImportFromShard,
    /// The symbol is a weak reference that nothing defines.
    Null,
}

/// The address space, size and alignment that a variable has in the slice that defines it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct VariableLayout {
    pub address_space: u32,
    pub size: u64,
    pub alignment: u32,
}

/// What symbol resolution and slicing have decided for the global symbols of one slice, by their names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bindings {
    pub linkages: BTreeMap<String, SliceLinkage>,
    /// The layouts of imported GPU variables. A declaration may differ from its definition, since clang moves a `const`
    /// definition to constant memory.
    pub layouts: BTreeMap<String, VariableLayout>,
    /// New names for the symbols that slices share, where the target does not allow the original name.
    pub renames: BTreeMap<String, String>,
    /// The alignments of common symbols, which another input may want aligned more strictly.
    pub alignments: BTreeMap<String, u32>,
    /// The variables that the host may write, although the prevailing definition is not `externally_initialized`.
    pub externally_initialized: BTreeSet<String>,
    /// AMD's code object version for the whole image.
    pub code_object_version: Option<u64>,
}

impl Bindings {
    /// Adds what `source` has for the symbol `name`.
    pub fn copy_entries(&mut self, name: &str, source: &Self) {
        fn copy<T: Clone>(name: &str, from: &BTreeMap<String, T>, to: &mut BTreeMap<String, T>) {
            if let Some(value) = from.get(name) {
                to.insert(name.to_owned(), value.clone());
            }
        }
        let Self { linkages, layouts, renames, alignments, externally_initialized, code_object_version: _ } = source;
        copy(name, linkages, &mut self.linkages);
        copy(name, layouts, &mut self.layouts);
        copy(name, renames, &mut self.renames);
        copy(name, alignments, &mut self.alignments);
        self.externally_initialized.extend(externally_initialized.get(name).cloned());
    }

    /// Returns the final names of the symbols that the slice defines and does not internalize.
    pub fn defined_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for (name, linkage) in &self.linkages {
            if matches!(linkage, SliceLinkage::Export { .. } | SliceLinkage::Share) {
                names.insert(self.renames.get(name).unwrap_or(name).clone());
            }
        }
        names
    }
}

/// Links the bitcode of `parts` into one new module for `machine`.
pub fn join<'c>(context: &'c Context, machine: &Machine, parts: &[&[u8]]) -> Result<Module<'c>> {
    let mut joined = context.parse("offlink", b"")?;
    machine.set_module_target(&mut joined);
    let mut linker = Linker::new(&mut joined);
    for part in parts {
        let part = load_part(context, machine, linker.destination(), part)?;
        linker.add(part)?;
    }
    drop(linker);
    Ok(joined)
}

/// Links the bitcode of one more `part` into `joined`.
pub fn link_part<'c>(context: &'c Context, machine: &Machine, joined: &mut Module<'c>, part: &[u8]) -> Result<()> {
    let part = load_part(context, machine, joined, part)?;
    joined.link(part)
}

/// Reads `part`, and makes it fit to be linked into `joined`.
fn load_part<'c>(context: &'c Context, machine: &Machine, joined: &mut Module, part: &[u8]) -> Result<Module<'c>> {
    let mut module = context.load(part)?;
    // Libraries such as libdevice spell the triple and the data layout in their own way.
    machine.set_module_target(&mut module);
    target::family_of(&module.triple()).ir.reconcile_flags(joined, &mut module);
    Ok(module)
}

/// Applies `bindings` to the `module` of a slice, and internalizes the definitions that they give no linkage.
pub fn apply(module: &mut Module, bindings: &Bindings) {
    for (name, layout) in &bindings.layouts {
        if let Some(declared) = module.variable(name)
            && (declared.address_space() != layout.address_space || module.size_of(declared) != layout.size)
        {
            module.redeclare(name, layout.address_space, layout.size, layout.alignment);
        }
    }

    module.edit_symbols(|symbol, _| {
        if !symbol.get().is_local() {
            apply_to_symbol(symbol, bindings);
        }
    });

    set_code_object_version(module, bindings.code_object_version);
}

/// Records AMD's code object `version` in a flag of `module`, unless the module has that flag already. The flag is
/// needed because lld links only objects of one version, and the parts of a slice may all lack it.
pub fn set_code_object_version(module: &mut Module, version: Option<u64>) {
    if let Some(version) = version
        && let Some(flag) = super::version_flags().next()
        && module.flag(flag).is_none()
    {
        module.add_flag(flag, version);
    }
}

/// Gives the global `symbol` the linkage, alignment and name that `bindings` have for it.
fn apply_to_symbol(symbol: &mut SymbolMut, bindings: &Bindings) {
    let name = symbol.get().name();
    match bindings.linkages.get(&name) {
        Some(&linkage) => set_slice_linkage(symbol, linkage),
        None if is_defined_elsewhere(symbol.get()) => {}
        None => symbol.set_linkage(Linkage::Internal),
    }

    if let Some(&alignment) = bindings.alignments.get(&name) {
        symbol.set_alignment(alignment);
    }
    if bindings.externally_initialized.contains(&name) && symbol.get().is_variable() {
        symbol.mark_externally_initialized();
    }
    if let Some(new_name) = bindings.renames.get(&name) {
        symbol.set_name(new_name);
    }
}

/// Gives `symbol` the LLVM linkage and visibility that express `linkage`.
fn set_slice_linkage(symbol: &mut SymbolMut, linkage: SliceLinkage) {
    match linkage {
        SliceLinkage::Export { looked_up } => {
            if looked_up && symbol.get().visibility() == Visibility::Hidden {
                symbol.set_visibility(Visibility::Protected);
            }
        }
        SliceLinkage::Share => {
            symbol.set_linkage(Linkage::External);
            symbol.set_visibility(Visibility::Hidden);
        }
        SliceLinkage::Import { hidden } => {
            if symbol.get().is_declaration() {
                symbol.set_linkage(Linkage::External);
            } else {
                symbol.mark_constant();
                // Otherwise an equal constant of this slice could be merged into the imported one. The users of the
                // merged constant would then expect an alignment that the other slice's definition may not have.
                symbol.forbid_merging();
                symbol.set_linkage(Linkage::AvailableExternally);
            }
            // The linker gives a symbol the strictest visibility among its uses, so a symbol that another slice exports
            // must not be hidden here.
            symbol.set_visibility(if hidden { Visibility::Hidden } else { Visibility::Protected });
        }
        SliceLinkage::ImportFromShard if symbol.get().is_declaration() => symbol.set_linkage(Linkage::External),
        SliceLinkage::ImportFromShard => {
            if symbol.get().is_variable() {
                symbol.forbid_merging();
            }
            symbol.set_linkage(Linkage::AvailableExternally);
        }
        SliceLinkage::Null => symbol.replace_uses_with_null(),
    }
}

/// Turns `available_externally` variables, which were only there for constant folding, into declarations. The NVPTX
/// backend would otherwise emit them as weak definitions.
pub fn drop_folded_variables(module: &mut Module) {
    module.drop_definitions(|value| value.is_variable() && value.linkage() == Linkage::AvailableExternally);
}

/// Returns the names of the symbols that `module` uses and that another object must define.
pub fn imports(module: &Module) -> Vec<String> {
    let mut names = Vec::new();
    for value in module.symbols() {
        if is_defined_elsewhere(value) && value.is_used() && value.linkage() != Linkage::ExternalWeak {
            names.push(value.name());
        }
    }
    names
}

/// Returns whether `value` is undefined in the module's object, like LLVM's `isDeclarationForLinker`.
pub(super) fn is_defined_elsewhere(value: Value) -> bool {
    value.is_declaration() || value.linkage() == Linkage::AvailableExternally
}
