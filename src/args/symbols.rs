//! Parses the options of lld, GNU ld and nvlink that decide which symbols a device image defines and exports.
//!
//! The device linker is given these options too, but it sees only what LTO has kept. So LTO has to apply the options
//! first.

use super::to_string;
use crate::options::symbols::SymbolOptions;
use crate::target;
use std::ffi::OsStr;

/// Returns whether any device linker has an option `name` that takes a value.
pub fn takes_value(name: &str) -> bool {
    super::gnu::takes_value(name)
        || target::families().any(|family| family.options.linker_options_with_value.contains(&name))
}

/// Records in `options` what the linker option `name` does to symbols. `value` is empty if the option takes none.
pub fn apply_option(options: &mut SymbolOptions, name: &str, value: &OsStr) {
    let text = to_string(value);
    match (name, text.as_str()) {
        ("u" | "undefined" | "undefined-glob" | "require-defined" | "e" | "entry", _) => options.required.push(text),
        ("export-dynamic-symbol" | "init" | "fini", _) => options.exported.push(text),
        ("export-dynamic-symbol-list" | "dynamic-list", _) => options.files.push(value.into()),
        ("version-script" | "retain-symbols-file", _) => {
            options.files.push(value.into());
            options.may_hide_symbols = true;
        }
        ("T" | "script" | "dT" | "default-script", _) => {
            options.files.push(value.into());
            options.may_hide_symbols = true;
            options.may_allow_undefined = true;
        }
        ("wrap", _) => {
            options.exported.extend(["", "__real_", "__wrap_"].map(|prefix| format!("{prefix}{text}")));
            options.wrapped.insert(text);
        }
        ("defsym", _) => {
            // The device linker reports a value of any other form.
            let Some((symbol, expression)) = text.split_once('=') else { return };
            options.required.extend(crate::symbols::words(expression).map(str::to_owned));
            options.defined.insert(symbol.trim().to_owned(), expression.trim().to_owned());
        }
        ("allow-multiple-definition", _) | ("z", "muldefs") => options.allows_duplicates = true,
        ("no-allow-multiple-definition", _) => options.allows_duplicates = false,
        // With these options the linker may remove or hide symbols. An options file of nvlink may hold any of them.
        ("kernels-used" | "variables-used" | "options-file" | "optf" | "exclude-libs", _) => {
            options.may_hide_symbols = true
        }
        ("unresolved-symbols" | "warn-unresolved-symbols" | "noinhibit-exec" | "just-symbols", _) | ("z", "undefs") => {
            options.may_allow_undefined = true;
        }
        _ => {}
    }
}
