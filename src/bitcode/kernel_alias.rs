//! Turns each alias of a kernel into a kernel.
//!
//! A GPU's runtime launches a kernel by a record that the backend writes only for a function: AMD's descriptor, or a
//! PTX `.entry`. An alias gets none, so it becomes a copy of its kernel. Zig exports its kernels through aliases.

use crate::llvm::{Context, Result};
use crate::symbols::{Summary, SymbolKind};

/// The places of the aliases in `summary` that lead to a kernel, directly or through other aliases.
pub fn find(summary: &Summary) -> Vec<u32> {
    let symbols = &summary.symbols;
    let mut found = Vec::new();
    for (alias, place) in symbols.iter().zip(0..) {
        if !alias.is_alias() {
            continue;
        }
        // The verifier has refused any cycle of aliases.
        let mut aliasee = alias;
        while let (true, [reference]) = (aliasee.is_alias(), &aliasee.references[..]) {
            aliasee = &symbols[reference.symbol];
        }
        if aliasee.kind == SymbolKind::Kernel {
            found.push(place);
        }
    }
    found
}

/// `bitcode` with a kernel in the place of each of the `aliases` that [`find`] gave.
pub fn replace(bitcode: &[u8], aliases: &[u32]) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    module.replace_aliases_with_copies(aliases);
    Ok(module.to_bare_bitcode())
}
