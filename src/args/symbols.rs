//! Reads the options of lld, GNU ld and nvlink that choose a device image's symbols.

use super::text;
use crate::options::symbols::SymbolOptions;
use crate::symbols::words;
use crate::target;
use std::ffi::OsStr;

pub fn takes_value(name: &str) -> bool {
    super::gnu::takes_value(name)
        || target::families().any(|family| family.options.linker_options_with_value.contains(&name))
}

/// `value` is empty for an option that takes none.
pub fn read_option(options: &mut SymbolOptions, name: &str, value: &OsStr) {
    let word = text(value);
    match (name, word.as_str()) {
        ("u" | "undefined" | "undefined-glob" | "require-defined" | "e" | "entry", _) => options.required.push(word),
        ("export-dynamic-symbol" | "init" | "fini", _) => options.exported.push(word),
        ("export-dynamic-symbol-list" | "dynamic-list", _) => options.files.push(value.into()),
        ("version-script" | "retain-symbols-file", _) => {
            options.files.push(value.into());
            options.may_hide_symbols = true;
        }
        ("T" | "script" | "dT" | "default-script", _) => {
            options.files.push(value.into());
            (options.may_hide_symbols, options.may_allow_undefined) = (true, true);
        }
        ("wrap", _) => {
            options.exported.extend(["", "__real_", "__wrap_"].map(|start| format!("{start}{word}")));
            options.wrapped.insert(word);
            options.may_allow_undefined = true;
        }
        ("defsym", _) => {
            // The linker says what is wrong with any other form.
            let Some((symbol, expression)) = word.split_once('=') else { return };
            options.required.extend(words(expression).map(str::to_owned));
            options.defined.insert(symbol.trim().to_owned(), expression.trim().to_owned());
            options.may_allow_undefined = true;
        }
        ("allow-multiple-definition", _) | ("z", "muldefs") => options.allows_duplicates = true,
        ("no-allow-multiple-definition", _) => options.allows_duplicates = false,
        ("kernels-used" | "variables-used" | "options-file" | "optf" | "exclude-libs", _) => {
            options.may_hide_symbols = true
        }
        ("unresolved-symbols" | "warn-unresolved-symbols" | "noinhibit-exec" | "just-symbols", _) | ("z", "undefs") => {
            options.may_allow_undefined = true;
        }
        _ => {}
    }
}
