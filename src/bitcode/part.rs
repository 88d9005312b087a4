//! Extracts some definitions from a module, as `llvm-extract` does.
//!
//! A *slice* is a few kernels with all that they reach, which are optimized as one module. A *part* is the bitcode that
//! one slice takes from one input. A part says as little as it can about the rest of its input, so that an edit
//! elsewhere in the file leaves the part's bytes, and thus the slice's cache key, as they were.
//!
//! The same code extracts a *piece*, a share of an optimized slice that becomes one object. The slice is then the
//! module, and its pieces are the parts.

use super::{INITIALIZER_LISTS, PRINTF_FORMATS, USED_LISTS, rename};
use crate::canonical::RenameMap;
use crate::llvm::{Context, Linkage, Module, Result, SymbolMut, Value, Visibility};
use crate::model;
use crate::symbols::DebugDetail;
use crate::trace::{self, RENAMING};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// What a part takes from its module. Each symbol is given by its index in [`Module::symbols`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Selection {
    /// The symbols that the part defines.
    pub defined: BTreeSet<u32>,
    /// The definitions that do not prevail, but that an alias in the part still refers to.
    pub aliased: BTreeSet<u32>,
    /// The constants that another part defines, and whose value this one sees as `available_externally`.
    pub imported_with_value: BTreeSet<u32>,
    /// The local symbols that several slices share, each with the global name that it gets.
    pub promoted: BTreeMap<u32, String>,
    /// The symbols that stay in `llvm.used` and `llvm.compiler.used`.
    pub retained: BTreeSet<u32>,
    /// The functions that stay constructors or destructors.
    pub initializers: BTreeSet<u32>,
    /// The part keeps the module-level assembly and the table of `printf` formats.
    pub module_level: bool,
    pub debug_info: DebugInfo,
}

/// How much of its module's debug information a part keeps.
///
/// The enums, `using` declarations and class definitions of a file are *common* to its parts, and only one part needs
/// to describe them. `llvm/debug_info.rs` has the details.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DebugInfo {
    /// The part keeps everything, since no other part is cut from the module, or the module describes no types.
    #[default]
    All,
    /// The part keeps only what describes its own definitions.
    Own,
    /// The part keeps what describes its own definitions, and what is common. `elsewhere` has the indices of the
    /// definitions that the module's other parts take.
    Common { elsewhere: BTreeSet<u32> },
}

impl Selection {
    /// Returns whether the part has the body or the initializer of the symbol at `index` as a definition of its own.
    fn keeps_definition(&self, index: u32) -> bool {
        self.defined.contains(&index) || self.aliased.contains(&index)
    }
}

/// Makes the part `common` keep the debug information that is common to the parts of a module, and makes the `others`
/// keep only their own.
pub fn divide_debug_info<'s>(common: &mut Selection, others: impl IntoIterator<Item = &'s mut Selection>) {
    let mut elsewhere = BTreeSet::new();
    for other in others {
        elsewhere.extend(&other.defined);
        elsewhere.extend(&other.aliased);
        other.debug_info = DebugInfo::Own;
    }
    common.debug_info = DebugInfo::Common { elsewhere };
}

/// Returns the bitcode of the part that `selection` takes from `bitcode`. With a `rename_map`, the part gets
/// [canonical names](crate::canonical), which leave out line numbers and hashes of paths.
pub fn extract(bitcode: &[u8], selection: &Selection, rename_map: Option<&RenameMap>) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load_lazily(bitcode)?;
    // A body's metadata may refer to any symbol, so the bodies are read before any symbol is changed.
    module.materialize_bodies(|index| selection.keeps_definition(index))?;

    trim_debug_info(&mut module, selection)?;
    trim_symbol_lists(&mut module, selection);
    keep_selected_definitions(&mut module, selection);
    module.describe_imported_variables();

    // When LLVM finishes reading a module with debug information, it verifies the module. So the debug information must
    // be valid at this point.
    module.materialize()?;
    module.erase_unused();
    if module.debug_detail() == DebugDetail::Full {
        // Two inputs may have different types under one identifier, which linking the parts would merge.
        module.add_sizes_to_type_identifiers();
    }

    trim_named_metadata(&mut module);
    if !selection.module_level {
        module.retain_named_metadata(PRINTF_FORMATS, |_| false);
        module.clear_assembly();
    }

    if let Some(rename_map) = rename_map {
        trace::stage(RENAMING, || rename::make_canonical(&mut module, rename_map));
    }
    // Numbered type names and the source's path may change while the part's code does not.
    module.drop_numbered_type_names();
    module.set_source_name("");
    module.renew_guids();
    Ok(module.to_bare_bitcode())
}

/// Drops the debug information that other parts of the module keep.
fn trim_debug_info(module: &mut Module, selection: &Selection) -> Result<()> {
    let is_own = |index| selection.keeps_definition(index);
    match &selection.debug_info {
        DebugInfo::All => {}
        DebugInfo::Own => module.keep_own_debug_info(is_own),
        DebugInfo::Common { elsewhere } => {
            let is_elsewhere = |index| elsewhere.contains(&index);
            module.materialize_bodies(is_elsewhere)?;
            module.keep_common_debug_info(is_own, is_elsewhere);
        }
    }
    Ok(())
}

/// Sets the linkage of the definitions that `selection` takes, and turns every other definition into a declaration.
fn keep_selected_definitions(module: &mut Module, selection: &Selection) {
    let mut unselected = HashSet::new();
    module.edit_symbols(|symbol, index| {
        // Resolution has already chosen among the comdats, and a part may take only some members of one.
        symbol.leave_comdat();
        let promoted_name = selection.promoted.get(&index).map(String::as_str);
        if selection.aliased.contains(&index) {
            symbol.keep_for_aliases();
        } else if selection.defined.contains(&index) {
            prepare_definition_for_linking(symbol, promoted_name);
        } else if selection.imported_with_value.contains(&index) {
            symbol.set_linkage(Linkage::AvailableExternally);
        } else if !symbol.get().is_declaration() {
            unselected.insert(symbol.get().identity());
            if symbol.get().is_local() {
                // As a declaration under its local name, it could be resolved to another input's symbol.
                symbol.set_name(promoted_name.unwrap_or(""));
            }
        }
    });
    module.drop_definitions(|value| unselected.contains(&value.identity()));
}

/// Sets the name and the linkage of `symbol`, which the part defines, for linking with the other parts. `promoted_name`
/// is the global name for a local symbol that several slices share.
fn prepare_definition_for_linking(symbol: &mut SymbolMut, promoted_name: Option<&str>) {
    if let Some(name) = promoted_name {
        symbol.set_name(name);
        symbol.set_linkage(Linkage::External);
        symbol.set_visibility(Visibility::Hidden);
        return;
    }

    match symbol.get().linkage() {
        // LLVM's module linker would drop a `linkonce` definition whose users are all in a later part.
        Linkage::LinkOnceODR => symbol.set_linkage(Linkage::WeakODR),
        Linkage::LinkOnceAny => symbol.set_linkage(Linkage::WeakAny),
        // Names such as `.str.7` are numbered through the whole file, so an edit elsewhere would change them.
        Linkage::Private if symbol.get().has_unnamed_address() && symbol.get().is_variable() => symbol.set_name(""),
        _ => {}
    }
}

/// Leaves in LLVM's own arrays, such as `llvm.used` and `llvm.global_ctors`, only the symbols that `selection` lists.
fn trim_symbol_lists(module: &mut Module, selection: &Selection) {
    let retained = symbol_identities(module, &selection.retained);
    let initializers = symbol_identities(module, &selection.initializers);

    for list in USED_LISTS {
        module.retain_in_list(list, |element| is_among(element, &retained));
    }
    for list in INITIALIZER_LISTS {
        module.retain_in_list(list, |element| {
            super::initializer_function(element).is_some_and(|function| is_among(function, &initializers))
        });
        // The code generator skips an element whose key is a declaration, as it is when another slice defines the key.
        module.clear_keys_in_list(list);
    }
    module.retain_in_list("llvm.global.annotations", |_| false);
}

/// Returns the [identities](Value::identity) of the symbols at `indices`. Unlike values, they do not borrow `module`.
fn symbol_identities(module: &Module, indices: &BTreeSet<u32>) -> HashSet<usize> {
    let values = module.symbols();
    indices.iter().map(|&index| values[index as usize].identity()).collect()
}

/// Returns whether `pointer` is one of the symbols with these `identities`, or a cast of one.
fn is_among(pointer: Value, identities: &HashSet<usize>) -> bool {
    identities.contains(&pointer.without_casts().identity())
}

/// Drops the named metadata that is about erased symbols, or about the file as a whole.
fn trim_named_metadata(module: &mut Module) {
    // In LLVM 19 and 20, OpenMP's optimizer crashes on a row whose symbol was erased. See the row
    // `openmp/erased_annotations` in `src/llvm/workarounds/mod.rs`.
    for table in super::annotation_tables() {
        module.retain_named_metadata(table, |row| {
            super::annotated_symbol(row).is_some_and(|symbol| symbol.without_casts().is_global())
        });
    }

    // This metadata changes with the rest of the file, and with its compiler.
    model::drop_front_end_metadata(module);
    module.retain_named_metadata("llvm.ident", |_| false);
}
