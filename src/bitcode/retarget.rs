//! Makes bitcode that was compiled for one GPU name another, which can run its code, or gives it a
//! target if it has none.

use crate::llvm::{Context, Result};

/// Returns `bitcode` with the processor `to` wherever a function names `from`, as its processor or as a feature.
pub fn apply(bitcode: &[u8], from: &str, to: &str) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    let old_feature = format!("+{from}");
    let new_feature = format!("+{to}");
    module.edit_symbols(|symbol, _| {
        if !symbol.get().is_function() {
            return;
        }
        if symbol.get().attribute("target-cpu").as_deref() == Some(from) {
            symbol.set_attribute("target-cpu", to);
        }
        if let Some(features) = symbol.get().attribute("target-features") {
            let replaced =
                features.split(',').map(|feature| if feature == old_feature { &new_feature } else { feature });
            symbol.set_attribute("target-features", &replaced.collect::<Vec<_>>().join(","));
        }
    });
    Ok(module.to_bare_bitcode())
}

/// Returns `bitcode`, which names no target, with `triple`.
pub fn set_triple(bitcode: &[u8], triple: &str) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    module.set_triple(triple);
    Ok(module.to_bare_bitcode())
}
