//! Writes the messages about symbols: duplicate and undefined symbol errors in the style of lld, and the explanation
//! of why a symbol is linked. A *unit* is one input's device module.

use super::prevailing::Duplicates;
use super::{Program, Unit};
use crate::error::{Error, Result};
use crate::model;
use crate::names::demangle;
use crate::symbols::{Binding, Symbol};

/// The most symbols that one error describes.
const MAX_SYMBOL_ERRORS: usize = 20;
/// The most files that the message about one symbol lists.
const MAX_LISTED_FILES: usize = 3;

impl Program {
    /// Fails if there are any `duplicates`, saying which files define each.
    pub(super) fn report_duplicates(&self, duplicates: &Duplicates) -> Result<()> {
        let mut messages = Vec::new();
        for (name, definers) in duplicates {
            let units: Vec<&Unit> = definers.iter().map(|&unit| &self.units[unit]).collect();
            let mut message = format!("duplicate device symbol `{}` for {}", demangle(name), self.target);
            message += &list_files(&units, |unit| format!("defined in {}", unit.input.name));
            if model::is_file_private(name) {
                message += &format!("\n>>> {}", model::how_to_make_unique(name));
            }
            messages.push(message);
        }
        fail_if_any(messages)
    }

    /// Fails with an undefined symbol error for each of `names`, saying which files refer to it. Succeeds if `names` is
    /// empty. `advice` gives the last line of a symbol's message.
    pub fn report_undefined<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
        advice: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let mut names = names.into_iter();
        let mut messages = Vec::new();
        // Each message takes a search through all units, so none is made that would not be shown.
        for name in names.by_ref().take(MAX_SYMBOL_ERRORS) {
            let units: Vec<&Unit> = self.units.iter().filter(|unit| may_refer_to(unit, name)).collect();
            let mut message = format!("undefined device symbol `{}` for {}", demangle(name), self.target);
            message += &list_files(&units, |unit| describe_reference(unit, name));
            if let Some(advice) = advice(name) {
                message += &format!("\n>>> {advice}");
            }
            messages.push(message);
        }
        fail_with_first(messages, names.count())
    }

    /// Returns lines that say which input defines `symbol`, mangled or not, and why that input is in the link.
    pub fn explain(&self, symbol: &str) -> String {
        let target = &self.target;
        let mut names: Vec<&String> = self.prevailing.keys().filter(|name| is_spelling_of(symbol, name)).collect();
        if names.is_empty() {
            return format!("offlink: {target}: no linked input defines `{symbol}`");
        }
        names.sort();

        let mut lines = Vec::new();
        for name in names {
            let input = &self.units[self.prevailing[name].unit].input;
            lines.push(format!(
                "offlink: {target}: `{}` comes from {}, which is linked because {}",
                demangle(name),
                input.name,
                input.reason
            ));
        }
        lines.join("\n")
    }
}

/// Returns whether `spelling` is the symbol `name`, or its demangled name with or without the parameters.
fn is_spelling_of(spelling: &str, name: &str) -> bool {
    let demangled = demangle(name);
    name == spelling || demangled == spelling || demangled.split('(').next() == Some(spelling)
}

/// Returns whether `unit` has the global symbol `name`, or an operation for which `name` is the libcall.
fn may_refer_to(unit: &Unit, name: &str) -> bool {
    let is_global = |symbol: &Symbol| symbol.name == name && symbol.binding != Binding::Local;
    unit.summary.symbols.iter().any(|symbol| is_global(symbol) || needs_libcall(symbol, name))
}

fn needs_libcall(function: &Symbol, name: &str) -> bool {
    function.libcalls.iter().any(|libcall| libcall.name == name)
}

/// Says that `unit` refers to `name`, and names the first function or variable of `unit` that does so, if one is known.
fn describe_reference(unit: &Unit, name: &str) -> String {
    let symbols = &unit.summary.symbols;
    let refers_to_name = |user: &&Symbol| {
        needs_libcall(user, name) || user.references.iter().any(|used| symbols[used.symbol].name == name)
    };
    match symbols.iter().find(refers_to_name) {
        Some(user) => format!("referenced by {}, in `{}`", unit.input.name, model::kernel_label(&user.name)),
        None => format!("referenced by {}", unit.input.name),
    }
}

/// Returns a `>>>` line for each of the first few `units`, and one that counts the rest. Each starts with a newline.
fn list_files(units: &[&Unit], describe: impl Fn(&Unit) -> String) -> String {
    let mut text = String::new();
    for unit in units.iter().take(MAX_LISTED_FILES) {
        text += &format!("\n>>> {}", describe(unit));
    }
    if units.len() > MAX_LISTED_FILES {
        text += &format!("\n>>> and {} more", units.len() - MAX_LISTED_FILES);
    }
    text
}

/// Fails with `messages`, which are about one symbol each, unless there are none. A long list is cut short.
pub(super) fn fail_if_any(mut messages: Vec<String>) -> Result<()> {
    let omitted = messages.len().saturating_sub(MAX_SYMBOL_ERRORS);
    messages.truncate(MAX_SYMBOL_ERRORS);
    fail_with_first(messages, omitted)
}

/// Fails with `messages` unless there are none, and says that `omitted` more symbols have the same fault.
fn fail_with_first(mut messages: Vec<String>, omitted: usize) -> Result<()> {
    if messages.is_empty() {
        return Ok(());
    }
    if omitted > 0 {
        messages.push(format!("and {omitted} more symbols"));
    }
    Err(Error::Symbols(messages))
}
