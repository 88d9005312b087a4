//! Applies the device linker's `--wrap` and `--defsym` to bitcode.
//!
//! The linker would act only on the calls that the optimizer left, and a kernel's registers would be counted for the
//! function that it no longer calls. The linker still gets both options, for the inputs that are compiled already.

use crate::llvm::{Context, Result, SymbolMut};
use crate::options::symbols::SymbolOptions;

/// Returns `bitcode` with the uses of its global symbols redirected as `options` say, and without the definitions that
/// `--defsym` replaces.
pub fn apply(bitcode: &[u8], options: &SymbolOptions) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;

    module.edit_symbols(|symbol, _| {
        if !symbol.get().is_local() {
            redirect_symbol(symbol, options);
        }
    });

    module.drop_definitions(|value| !value.is_local() && options.defined.contains_key(&value.name()));
    module.erase_unused();
    Ok(module.to_bare_bitcode())
}

/// Makes the uses of `symbol` refer to its wrapper, or to the symbol that its name stands for, if `options` name it.
fn redirect_symbol(symbol: &mut SymbolMut, options: &SymbolOptions) {
    let name = symbol.get().name();
    if options.wrapped.contains(&name) {
        symbol.redirect_uses(&format!("__wrap_{name}"));
        // The linker would send to the wrapper any call that went by the original name.
        if !symbol.get().is_declaration() {
            symbol.rename_behind_alias(&format!("__real_{name}"));
        }
    } else if let Some(other_name) = options.defsym_target(&name) {
        symbol.redirect_uses(other_name);
    }
}
