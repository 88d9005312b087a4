//! What the device linker's options say about symbols. offlink applies them to bitcode, as that linker does to objects.

use crate::symbols::words;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct SymbolOptions {
    /// Names and glob patterns, as from `-u`, whose symbols extract archive members and are kept in the image.
    pub required: Vec<String>,
    /// Names and glob patterns whose symbols are kept in the image if a linked input defines them.
    pub exported: Vec<String>,
    /// Linker scripts, version scripts and symbol lists. Every word in them counts as a name or pattern to keep.
    pub files: Vec<PathBuf>,
    /// The symbols of `--wrap`.
    pub wrapped: BTreeSet<String>,
    /// Each symbol of `--defsym`, with its expression.
    pub defined: BTreeMap<String, String>,
    /// Whether a symbol may have several strong definitions, of which the first prevails.
    pub allows_duplicates: bool,
    /// Whether the user has the linker remove or hide symbols. If so, the check of the linked image does not require
    /// that every expected kernel and variable is exported.
    pub may_hide_symbols: bool,
    /// Whether the linker may define symbols that no input and no option names, or leave them undefined. If so, offlink
    /// leaves the reporting of undefined symbols to that linker.
    pub may_allow_undefined: bool,
}

impl SymbolOptions {
    /// Returns the symbol for which `--defsym` makes `name` an alias, if the expression is just one symbol.
    pub fn defsym_target(&self, name: &str) -> Option<&str> {
        let expression = self.defined.get(name)?.as_str();
        let is_symbol = words(expression).eq([expression]) && !expression.starts_with(|c: char| c.is_ascii_digit());
        if is_symbol { Some(expression) } else { None }
    }

    /// Returns whether `--wrap` or `--defsym` applies to `name`, so that bitcode with that symbol must be rewritten to
    /// refer to another.
    pub fn redirects(&self, name: &str) -> bool {
        self.wrapped.contains(name) || self.defined.contains_key(name)
    }

    /// Returns the symbol that a reference to `name` resolves to: `X` for `__real_X` under `--wrap=X`, or else `name`.
    pub fn strip_real_prefix<'a>(&self, name: &'a str) -> &'a str {
        match name.strip_prefix("__real_") {
            Some(wrapped) if self.wrapped.contains(wrapped) => wrapped,
            _ => name,
        }
    }
}
