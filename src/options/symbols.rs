//! What the device linker's options say about symbols. They hold for bitcode as they do for compiled code.

use crate::symbols::words;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct SymbolOptions {
    /// Names and glob patterns, as of `-u`, that take archive members and stay in the image.
    pub required: Vec<String>,
    /// Names and glob patterns that stay in the image if a linked input defines them.
    pub exported: Vec<String>,
    /// Scripts and lists. Any word of these is such a name or pattern.
    pub files: Vec<PathBuf>,
    /// `--wrap`.
    pub wrapped: BTreeSet<String>,
    /// `--defsym`: each symbol with its expression.
    pub defined: BTreeMap<String, String>,
    /// The first of several strong definitions prevails.
    pub allows_duplicates: bool,
    /// The user has the linker remove or hide symbols, so the image need not offer them all.
    pub may_hide_symbols: bool,
    /// The linker may define symbols that no input does, or do without them.
    pub may_allow_undefined: bool,
}

impl SymbolOptions {
    /// The symbol that `--defsym` makes `name` stand for, unless its expression is more than a symbol.
    pub fn other_name_for(&self, name: &str) -> Option<&str> {
        let expression = self.defined.get(name)?.as_str();
        let is_symbol = words(expression).eq([expression]) && !expression.starts_with(|c: char| c.is_ascii_digit());
        is_symbol.then_some(expression)
    }

    /// Whether bitcode that has the symbol `name` must be rewritten.
    pub fn redirects(&self, name: &str) -> bool {
        self.wrapped.contains(name) || self.defined.contains_key(name)
    }

    /// The symbol whose definition a reference to `name` needs.
    pub fn needed_for<'a>(&self, name: &'a str) -> &'a str {
        name.strip_prefix("__real_").filter(|&wrapped| self.wrapped.contains(wrapped)).unwrap_or(name)
    }
}
