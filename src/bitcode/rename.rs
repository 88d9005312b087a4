//! Gives a module its [canonical names](crate::canonical), and puts the original names back into saved bitcode.
//!
//! Some symbol names hold a line number, an inode or a hash of a path, which change without any change to the code. A
//! *canonical name* has a *placeholder* instead, so that the module's cache key stays the same.

use super::USED_LISTS;
use crate::canonical::{MARK, Placeholders, RenameMap};
use crate::llvm::{Context, Linkage, Module, Result, Value};
use crate::model;
use crate::symbols::is_anonymous_global_name;
use std::collections::HashMap;

/// Renames the symbols of `module` by `rename_map`, and removes the other details that an edit elsewhere in the source
/// file would change, such as the order and the numbering of symbols. Text that the program can read, such as
/// `__func__`, stays.
pub fn make_canonical(module: &mut Module, rename_map: &RenameMap) {
    module.drop_file_specific_metadata();
    module.rewrite_metadata_strings(&|text| rename_map.canonical_name(text));

    // OpenMP's source locations are data, so a placeholder in a location could not be changed back. Instead of a
    // kernel's name, a location gets the name of the function around the target region, which is what clang's other
    // locations have.
    rewrite_source_locations(module, model::enclosing_function);

    // Clang writes these lists in an order that changes with each compile.
    for list in USED_LISTS {
        module.sort_list(list);
    }
    module.order_by_first_use();

    // Another file may have an equal copy of a template, and which of its types are numbered, as in `class.anon.7`,
    // depends on the file. OpenMP's optimizer finds its runtime's types by name.
    let has_template = module.symbols().into_iter().any(|symbol| symbol.linkage() == Linkage::WeakODR);
    if has_template && !model::is_openmp_device_module(module) {
        module.drop_type_names();
    }

    renumber_local_symbols(module);
    module.edit_symbols(|symbol, _| {
        if let Some(name) = rename_map.canonical_name(&symbol.get().name()) {
            symbol.set_name(&name);
        }
    });
}

/// Replaces canonical names in OpenMP's source locations with `unknown`. OpenMP's optimizer makes such locations from
/// the line tables, which hold canonical names. A location is data, so its placeholder could not be changed back.
pub fn drop_placeholders_from_locations(module: &mut Module) {
    rewrite_source_locations(module, |function| if function.contains(MARK) { "unknown" } else { function });
}

/// Replaces the function's name in each of OpenMP's source locations with what `new_name` gives for it.
fn rewrite_source_locations(module: &mut Module, new_name: impl Fn(&str) -> &str) {
    module.rewrite_string_fields(model::is_source_location, &|text| model::rewrite_source_location(text, &new_name));
}

/// Returns `bitcode` with the original names, or `None` if it holds no placeholder.
pub fn restore(bitcode: &[u8], placeholders: &Placeholders) -> Result<Option<Vec<u8>>> {
    // Passes put the names of symbols into the names of blocks and types too, so this edits the module's text.
    let canonical_text = Context::default().load(bitcode)?.to_text();
    let Some(original_text) = placeholders.restore_bytes(&canonical_text) else { return Ok(None) };
    Ok(Some(Context::default().parse("offlink", &original_text)?.to_bitcode()))
}

/// Drops from the names of local symbols the numbers that count through the whole source file. The numbers are never
/// put back: nothing looks these names up, and linking modules may number them anew in any case.
fn renumber_local_symbols(module: &mut Module) {
    let is_openmp = model::is_openmp_device_module(module);

    // All the numbered symbols first give up their names, so that LLVM adds a number only where two new names are
    // equal.
    let mut new_names = HashMap::new();
    module.edit_symbols(|symbol, index| {
        if let Some(new_name) = unnumbered_name(symbol.get(), is_openmp) {
            symbol.set_name("");
            new_names.insert(index, new_name);
        }
    });

    module.edit_symbols(|symbol, index| {
        if let Some(new_name) = new_names.get(&index) {
            symbol.set_name(new_name);
        }
    });
}

/// Returns the name, perhaps empty, that a numbered local symbol has without its number. Returns `None` for any other
/// symbol.
fn unnumbered_name(value: Value, is_openmp: bool) -> Option<String> {
    if !value.is_local() {
        None
    } else if value.is_function() && is_openmp {
        model::unnumbered_helper_name(&value.name())
    } else if value.is_variable() && is_anonymous_global_name(&value.name()) {
        Some(String::new())
    } else {
        None
    }
}
