//! Applies the host linker's `--wrap`, `--defsym` and `--allow-multiple-definition` to device code too, so that host
//! and device resolve a symbol to the same definition.

use crate::args::device::DeviceArgs;
use crate::args::host::HostCommandLine;
use crate::error::Result;
use crate::inputs::DeviceInput;
use crate::resolve;
use crate::session::Session;
use crate::target::Target;
use std::collections::HashSet;

/// Adds the symbol options of `host` to `device_args`, the arguments of the device link for `target`.
///
/// `--wrap` and `--defsym` are often about host code alone. So each is added only if one of the device `inputs` defines
/// the symbol to which the option redirects.
pub fn forward_symbol_options(
    session: &Session,
    host: &HostCommandLine,
    target: &Target,
    inputs: &[DeviceInput],
    device_args: &mut DeviceArgs,
) -> Result<()> {
    if host.allows_duplicates {
        device_args.add_symbol_option(target, "allow-multiple-definition", None);
    }
    if host.wrapped.is_empty() && host.defined.is_empty() {
        return Ok(());
    }

    let defined = defined_on_device(session, inputs)?;
    for symbol in &host.wrapped {
        if defined.contains(&format!("__wrap_{symbol}")) {
            device_args.add_symbol_option(target, "wrap", Some(symbol));
        }
    }
    for (symbol, value) in &host.defined {
        // A `--defsym` that the device linker already has for this symbol wins.
        if defined.contains(value) && !device_args.options.symbols.defined.contains_key(symbol) {
            device_args.add_symbol_option(target, "defsym", Some(&format!("{symbol}={value}")));
        }
    }
    Ok(())
}

/// Returns the global symbols that `inputs` define. Assembly text is skipped, since its symbols cannot be read.
fn defined_on_device(session: &Session, inputs: &[DeviceInput]) -> Result<HashSet<String>> {
    let readable: Vec<&DeviceInput> = inputs.iter().filter(|input| !input.is_assembly()).collect();
    let names = session.workers.map(&readable, |input| resolve::defined_names(session, input))?;
    Ok(names.into_iter().flatten().collect())
}
