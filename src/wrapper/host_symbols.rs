//! Has the host linker's options that decide symbols act on device code too, so that both sides use one definition.

use crate::args::device::DeviceWords;
use crate::args::host::HostLine;
use crate::error::Result;
use crate::inputs::DeviceInput;
use crate::resolve;
use crate::session::Session;
use crate::target::Target;
use std::collections::HashSet;

/// `--wrap` and `--defsym` are often about host code alone, so each acts only if device code has what it leads to.
pub fn apply(
    session: &Session,
    line: &HostLine,
    target: &Target,
    inputs: &[DeviceInput],
    words: &mut DeviceWords,
) -> Result<()> {
    if line.allows_duplicates {
        words.add_symbol_option(target, "allow-multiple-definition", None);
    }
    if line.wrapped.is_empty() && line.defined.is_empty() {
        return Ok(());
    }
    let readable: Vec<&DeviceInput> = inputs.iter().filter(|input| !input.is_assembly()).collect();
    let names = session.workers.map(&readable, |input| resolve::defined_names(session, input))?;
    let defined: HashSet<String> = names.into_iter().flatten().collect();
    for symbol in line.wrapped.iter().filter(|symbol| defined.contains(&format!("__wrap_{symbol}"))) {
        words.add_symbol_option(target, "wrap", Some(symbol));
    }
    for (symbol, other) in line.defined.iter().filter(|(_, other)| defined.contains(other)) {
        if !words.options.symbols.defined.contains_key(symbol) {
            words.add_symbol_option(target, "defsym", Some(&format!("{symbol}={other}")));
        }
    }
    Ok(())
}
