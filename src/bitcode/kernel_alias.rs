//! Turns each alias of a kernel into a kernel.
//!
//! A GPU's runtime launches a kernel by a record that the backend writes only for a function: AMD's descriptor, or a
//! PTX `.entry`. An alias gets no such record, so the alias is replaced by a copy of its kernel. Zig exports its
//! kernels through aliases.

use crate::llvm::{Context, Result};
use crate::symbols::{Summary, Symbol, SymbolKind};

/// Returns the indices of the aliases that lead to a kernel, directly or through other aliases. `summary` lists the
/// symbols of a module.
pub fn find(summary: &Summary) -> Vec<u32> {
    let mut aliases = Vec::new();
    for (index, symbol) in summary.symbols.iter_enumerated() {
        if symbol.is_alias() && final_aliasee(summary, symbol).kind == SymbolKind::Kernel {
            aliases.push(index.raw());
        }
    }
    aliases
}

/// Follows a chain of aliases from `alias`, as long as each refers to exactly one symbol.
fn final_aliasee<'s>(summary: &'s Summary, alias: &'s Symbol) -> &'s Symbol {
    // The verifier has refused any cycle of aliases.
    let mut aliasee = alias;
    while aliasee.is_alias()
        && let [reference] = &aliasee.references[..]
    {
        aliasee = &summary.symbols[reference.symbol];
    }
    aliasee
}

/// Returns `bitcode` with each of the `aliases` that [`find`] gave replaced by a copy of the kernel that the alias
/// leads to.
pub fn replace(bitcode: &[u8], aliases: &[u32]) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    module.replace_aliases_with_copies(aliases);
    Ok(module.to_bare_bitcode())
}
