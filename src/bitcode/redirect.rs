//! Applies the device linker's `--wrap` and `--defsym` to bitcode.
//!
//! Leaving the options to the linker would be wrong in two ways. The linker would miss the calls that the optimizer has
//! inlined. And a kernel's register count would include the original callee, rather than the function that replaces it.
//! The linker still gets both options, for the inputs that are compiled already.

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

/// Makes the uses of `symbol` refer to its wrapper, if `--wrap` names it, or to the symbol that `--defsym` gives for
/// it.
fn redirect_symbol(symbol: &mut SymbolMut, options: &SymbolOptions) {
    let name = symbol.get().name();
    if options.wrapped.contains(&name) {
        symbol.redirect_uses(&format!("__wrap_{name}"));
        // The definition is renamed to `__real_NAME`. The linker gets `--wrap` too, and would send any call that used
        // the original name to the wrapper.
        if !symbol.get().is_declaration() {
            symbol.rename_behind_alias(&format!("__real_{name}"));
        }
    } else if let Some(other_name) = options.defsym_target(&name) {
        symbol.redirect_uses(other_name);
    }
}
