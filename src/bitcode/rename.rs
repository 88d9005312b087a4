//! Gives a part its [canonical names](crate::canonical), and a saved stage its real ones again.

use crate::canonical::{Disguise, Placeholders};
use crate::llvm::{Context, Module, Result, Rewriter};
use crate::model::openmp;
use crate::symbols::is_made_up;
use std::collections::HashMap;

/// Also takes from `module` the rest of what an edit elsewhere in its file would change.
pub fn make_canonical(module: &mut Module, disguise: &Disguise) {
    module.forget_places();
    rewrite_names(module, &|name| disguise.of(name));
    module.order_by_first_use();
    renumber_locals(module);
}

pub fn restore(bitcode: &[u8], placeholders: &Placeholders) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    rewrite_names(&mut module, &|name| placeholders.restore(name));
    Ok(module.to_bitcode())
}

/// Wherever they stand for symbols. What the program can read, such as `__func__`, stays.
fn rewrite_names(module: &mut Module, rewrite: Rewriter) {
    module.rewrite_metadata_texts(rewrite);
    module.rewrite_texts_of_records(openmp::is_location, &|location| {
        let fields = location.split(';').map(|field| rewrite(field).unwrap_or_else(|| field.to_owned()));
        Some(Vec::from_iter(fields).join(";")).filter(|new| new != location && openmp::is_location_text(new.as_bytes()))
    });
    module.edit_symbols(|symbol, _| {
        if let Some(name) = rewrite(&symbol.get().name()) {
            symbol.set_name(&name);
        }
    });
}

/// Nothing looks these names up, and joining may number them anew in any case.
fn renumber_locals(module: &mut Module) {
    let (is_openmp, mut new_names) = (openmp::is_device_module(module), HashMap::new());
    // All of them first give up their names, so that LLVM adds a number only where two of this part are alike.
    module.edit_symbols(|symbol, number| {
        let (value, name) = (symbol.get(), symbol.get().name());
        let new_name = match value.is_local() {
            true if value.is_function() && is_openmp => openmp::helper_without_numbers(&name),
            true if value.is_variable() && is_made_up(&name) => Some(String::new()),
            _ => None,
        };
        if let Some(new_name) = new_name {
            symbol.set_name("");
            new_names.insert(number, new_name);
        }
    });
    module.edit_symbols(|symbol, number| new_names.get(&number).into_iter().for_each(|name| symbol.set_name(name)));
}
