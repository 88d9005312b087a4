//! Cuts from one input the part that a slice needs.
//!
//! A part is bitcode that says as little as it can about the rest of its input, so that an edit
//! elsewhere in the file leaves its bytes, and thus the slice's cache key, as they were.

use super::{INITIALIZER_LISTS, PRINTF_FORMATS, USED_LISTS, rename};
use crate::canonical::RenameMap;
use crate::llvm::{Context, Linkage, Module, Result, SymbolMut, Value, Visibility};
use crate::model;
use crate::symbols::DebugDetail;
use crate::trace::{self, RENAMING};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// What to take from one input. Symbols go by their number in its summary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Selection {
    pub defined: BTreeSet<u32>,
    /// Definitions that lost to another input's but that an alias here still refers to.
    pub aliased: BTreeSet<u32>,
    /// Constants that another part defines, and whose value this one sees as `available_externally`.
    pub imported_with_value: BTreeSet<u32>,
    /// Local symbols that several slices share, with the global name that each goes by.
    pub promoted: BTreeMap<u32, String>,
    /// What stays in `llvm.used` and `llvm.compiler.used`.
    pub retained: BTreeSet<u32>,
    /// The functions that stay constructors or destructors.
    pub initializers: BTreeSet<u32>,
    /// Whether to keep the module's assembly and `printf` formats.
    pub module_level: bool,
    pub debug_info: DebugInfo,
}

/// How much a part keeps of its module's debug information. `llvm/debug_info.rs` says what is common and what is own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DebugInfo {
    /// All of it, since no other part is cut from the module, or the module describes no types.
    #[default]
    All,
    /// Only what describes the part's own definitions.
    Own,
    /// Also what is common to all parts of the module. The other parts take the definitions `elsewhere`.
    Common { elsewhere: BTreeSet<u32> },
}

impl Selection {
    fn takes(&self, number: u32) -> bool {
        self.defined.contains(&number) || self.aliased.contains(&number)
    }
}

/// Lets the parts of one module describe only once what is common to them. `common` is the part that does so.
pub fn divide_debug_info<'s>(common: &mut Selection, others: impl IntoIterator<Item = &'s mut Selection>) {
    let mut elsewhere = BTreeSet::new();
    for other in others {
        elsewhere.extend(other.defined.iter().chain(&other.aliased));
        other.debug_info = DebugInfo::Own;
    }
    common.debug_info = DebugInfo::Common { elsewhere };
}

/// With a `rename_map`, the part is made canonical.
pub fn extract(bitcode: &[u8], selection: &Selection, rename_map: Option<&RenameMap>) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load_lazily(bitcode)?;
    // A body's metadata may refer to any symbol, so it is read while all are as its compiler left them.
    module.materialize_bodies(|number| selection.takes(number))?;
    trim_debug_info(&mut module, selection)?;
    trim_lists(&mut module, selection);
    keep_selected(&mut module, selection);
    module.describe_imported_variables();
    // LLVM ends its reading by verifying a module that has debug information, so that must be valid by now.
    module.materialize()?;
    module.erase_unused();
    if module.debug_detail() == DebugDetail::Full {
        module.add_sizes_to_type_identifiers();
    }
    trim_tables(&mut module, selection.module_level);
    if let Some(rename_map) = rename_map {
        trace::stage(RENAMING, || rename::make_canonical(&mut module, rename_map));
    }
    module.drop_numbered_type_names();
    module.set_source_name("");
    Ok(module.to_bare_bitcode())
}

fn trim_debug_info(module: &mut Module, selection: &Selection) -> Result<()> {
    let is_own = |number| selection.takes(number);
    match &selection.debug_info {
        DebugInfo::All => {}
        DebugInfo::Own => module.keep_own_debug_info(is_own),
        DebugInfo::Common { elsewhere } => {
            let is_elsewhere = |number| elsewhere.contains(&number);
            module.materialize_bodies(is_elsewhere)?;
            module.keep_common_debug_info(is_own, is_elsewhere);
        }
    }
    Ok(())
}

/// Turns every other definition into a declaration.
fn keep_selected(module: &mut Module, selection: &Selection) {
    let mut unwanted = HashSet::new();
    module.edit_symbols(|symbol, number| {
        symbol.leave_comdat();
        let promoted = selection.promoted.get(&number);
        if selection.aliased.contains(&number) {
            symbol.keep_for_aliases();
        } else if selection.defined.contains(&number) {
            keep_definition(symbol, promoted);
        } else if selection.imported_with_value.contains(&number) {
            symbol.set_linkage(Linkage::AvailableExternally);
        } else if !symbol.get().is_declaration() {
            unwanted.insert(symbol.get().identity());
            if symbol.get().is_local() {
                // As a declaration, its own name could match another input's symbol.
                symbol.set_name(promoted.map_or("", String::as_str));
            }
        }
    });
    module.drop_definitions(|value| unwanted.contains(&value.identity()));
}

fn keep_definition(symbol: &mut SymbolMut, promoted: Option<&String>) {
    let is_nameless_data = symbol.get().has_unnamed_address() && symbol.get().is_variable();
    match (symbol.get().linkage(), promoted) {
        (_, Some(name)) => {
            symbol.set_name(name);
            symbol.set_linkage(Linkage::External);
            symbol.set_visibility(Visibility::Hidden);
        }
        // LLVM's module linker would drop these if their users came in a later part.
        (Linkage::LinkOnceODR, _) => symbol.set_linkage(Linkage::WeakODR),
        (Linkage::LinkOnceAny, _) => symbol.set_linkage(Linkage::WeakAny),
        // Names such as `.str.7` count through the whole file.
        (Linkage::Private, _) if is_nameless_data => symbol.set_name(""),
        _ => {}
    }
}

fn trim_lists(module: &mut Module, selection: &Selection) {
    let identities = |module: &Module, numbers: &BTreeSet<u32>| -> HashSet<usize> {
        let values = module.symbols();
        numbers.iter().map(|&number| values[number as usize].identity()).collect()
    };
    let (retained, initializers) =
        (identities(module, &selection.retained), identities(module, &selection.initializers));
    for list in USED_LISTS {
        module.retain_in_list(list, |item| retained.contains(&item.without_casts().identity()));
    }
    let runs_here = |item: Value| {
        item.operands().get(1).is_some_and(|function| initializers.contains(&function.without_casts().identity()))
    };
    for list in INITIALIZER_LISTS {
        module.retain_in_list(list, runs_here);
        // The code generator skips an item whose key is a declaration, as it is when another slice owns it.
        module.clear_keys_in_list(list);
    }
    module.retain_in_list("llvm.global.annotations", |_| false);
}

fn trim_tables(module: &mut Module, module_level: bool) {
    // A row whose symbol was erased crashes LLVM 19's OpenMP optimizer.
    for table in super::annotation_tables() {
        module.retain_rows(table, |row| {
            row.first().copied().flatten().is_some_and(|subject| subject.without_casts().is_global())
        });
    }
    // These change with the rest of the file, and with its compiler.
    model::drop_front_end_metadata(module);
    module.retain_rows("llvm.ident", |_| false);
    if !module_level {
        module.retain_rows(PRINTF_FORMATS, |_| false);
        module.clear_assembly();
    }
}
