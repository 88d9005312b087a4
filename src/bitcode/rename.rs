//! Gives a part its [canonical names](crate::canonical), and a saved stage its real ones again.

use super::USED_LISTS;
use crate::canonical::{MARK, Placeholders, RenameMap};
use crate::llvm::{Context, Module, Result};
use crate::model;
use crate::symbols::is_anonymous_global_name;
use std::collections::HashMap;

/// Also takes from `module` the rest of what an edit elsewhere in its file would change.
/// What the program can read, such as `__func__`, stays.
pub fn make_canonical(module: &mut Module, rename_map: &RenameMap) {
    module.drop_file_specific_metadata();
    module.rewrite_metadata_texts(&|text| rename_map.canonical_name(text));
    // These are data, so they could not be changed back. Clang's other locations name the function too.
    rewrite_locations(module, model::enclosing_function);
    // Clang writes these in an order that changes with each compile.
    USED_LISTS.iter().for_each(|list| module.sort_list(list));
    module.order_by_first_use();
    renumber_locals(module);
    module.edit_symbols(|symbol, _| {
        if let Some(name) = rename_map.canonical_name(&symbol.get().name()) {
            symbol.set_name(&name);
        }
    });
}

/// OpenMP's optimizer makes locations of its own, from the line tables.
pub fn drop_placeholders_from_locations(module: &mut Module) {
    rewrite_locations(module, |region| if region.contains(MARK) { "unknown" } else { region });
}

fn rewrite_locations(module: &mut Module, name_for: impl Fn(&str) -> &str) {
    module.rewrite_texts_of_records(model::is_source_location, &|text| model::rewrite_source_location(text, &name_for));
}

/// Passes put names into those of blocks and types too, so this goes by the module's text.
pub fn restore(bitcode: &[u8], placeholders: &Placeholders) -> Result<Option<Vec<u8>>> {
    let Some(text) = placeholders.restore_bytes(&Context::default().load(bitcode)?.to_text()) else { return Ok(None) };
    Ok(Some(Context::default().parse("offlink", &text)?.to_bitcode()))
}

/// Nothing looks these names up, and joining may number them anew in any case.
fn renumber_locals(module: &mut Module) {
    let (is_openmp, mut new_names) = (model::is_openmp_device_module(module), HashMap::new());
    // All of them first give up their names, so that LLVM adds a number only where two of this part are alike.
    module.edit_symbols(|symbol, number| {
        let (value, name) = (symbol.get(), symbol.get().name());
        let new_name = match value.is_local() {
            true if value.is_function() && is_openmp => model::unnumbered_helper_name(&name),
            true if value.is_variable() && is_anonymous_global_name(&name) => Some(String::new()),
            _ => None,
        };
        if let Some(new_name) = new_name {
            symbol.set_name("");
            new_names.insert(number, new_name);
        }
    });
    module.edit_symbols(|symbol, number| new_names.get(&number).into_iter().for_each(|name| symbol.set_name(name)));
}
