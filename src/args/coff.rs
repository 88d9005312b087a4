//! Parses the command line of lld-link and link.exe, whose options start with `/` or `-` and ignore letter case.

use super::host::{Directive, HostCommandLine};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Records in `host` what `arguments` say about the inputs, the output and the symbols of the link.
pub(super) fn parse(host: &mut HostCommandLine, arguments: &[OsString]) {
    host.output = "a.exe".into();
    let mut default_libraries = Vec::new();
    let mut uses_default_entry = true;

    for (index, argument) in arguments.iter().enumerate() {
        let Some(option) = strip_option_prefix(argument) else {
            host.directives.push((index, Directive::File(argument.into())));
            continue;
        };
        let (name, value) = option.split_once(':').unwrap_or((option, ""));
        match name.to_lowercase().as_str() {
            "out" => {
                host.output = value.into();
                host.after_output = Some(index + 1);
            }
            "libpath" => host.search_dirs.push(value.into()),
            "defaultlib" => default_libraries.push((index, Directive::File(with_lib_extension(value)))),
            "wholearchive" if value.is_empty() => host.all_archives_whole = true,
            "wholearchive" => host.directives.push((index, Directive::WholeFile(value.into()))),
            "start-lib" => host.directives.push((index, Directive::LibStart)),
            "end-lib" => host.directives.push((index, Directive::LibEnd)),
            "include" => host.undefined.push(value.to_owned()),
            "export" => host.undefined.push(exported_symbol(value).to_owned()),
            "entry" => {
                uses_default_entry = false;
                host.undefined.push(value.to_owned());
            }
            "noentry" | "dll" => uses_default_entry = false,
            "r" => host.relocatable = true,
            // Only one dash has been stripped, so `-version` here is `--version`.
            "-version" | "help" | "?" => host.is_probe = true,
            _ => {}
        }
    }

    if uses_default_entry {
        // The default entry point is the C runtime's `mainCRTStartup`, which calls `main`.
        host.undefined.extend(["main", "mainCRTStartup"].map(str::to_owned));
    }
    // The linker searches default libraries after all other inputs.
    host.directives.extend(default_libraries);
}

/// Returns `argument` without its leading `/` or `-`, or `None` if the argument is an input file.
fn strip_option_prefix(argument: &OsStr) -> Option<&str> {
    let option = argument.to_str()?.strip_prefix(['-', '/'])?;
    // An absolute path starts with a slash too.
    if Path::new(argument).is_file() { None } else { Some(option) }
}

/// Returns the symbol that `/export:NAME[=SYMBOL][,ATTRIBUTES]` refers to, given the text after the colon.
fn exported_symbol(value: &str) -> &str {
    let names = value.split(',').next().unwrap_or_default();
    names.rsplit('=').next().unwrap_or_default()
}

/// Appends `.lib` to a library name that has no extension.
fn with_lib_extension(library: &str) -> PathBuf {
    if Path::new(library).extension().is_some() { library.into() } else { format!("{library}.lib").into() }
}
