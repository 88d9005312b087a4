//! Reads the command line of lld-link and link.exe, whose options take `/` or `-` and either letter case.

use super::host::{Directive, HostLine};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub(super) fn read(line: &mut HostLine, words: &[OsString]) {
    line.output = "a.exe".into();
    let (mut default_libraries, mut has_entry) = (Vec::new(), false);
    for (at, word) in words.iter().enumerate() {
        // An absolute path starts with a slash too.
        let Some(option) =
            word.to_str().and_then(|word| word.strip_prefix(['-', '/'])).filter(|_| !Path::new(word).is_file())
        else {
            line.directives.push((at, Directive::File(word.into())));
            continue;
        };
        let (name, value) = option.split_once(':').unwrap_or((option, ""));
        match name.to_lowercase().as_str() {
            "out" => (line.output, line.after_output) = (value.into(), Some(at + 1)),
            "libpath" => line.search_dirs.push(value.into()),
            "defaultlib" => default_libraries.push((at, Directive::File(with_extension(value)))),
            "wholearchive" if value.is_empty() => line.all_archives_whole = true,
            "wholearchive" => line.directives.push((at, Directive::WholeFile(value.into()))),
            "start-lib" => line.directives.push((at, Directive::LibStart)),
            "end-lib" => line.directives.push((at, Directive::LibEnd)),
            "include" => line.undefined.push(value.to_owned()),
            "export" => line
                .undefined
                .extend(value.split(',').next().and_then(|names| names.rsplit('=').next()).map(str::to_owned)),
            "entry" => {
                has_entry = true;
                line.undefined.push(value.to_owned());
            }
            "noentry" | "dll" => has_entry = true,
            "r" => line.relocatable = true,
            "-version" | "help" | "?" => line.is_probe = true,
            _ => {}
        }
    }
    if !has_entry {
        line.undefined.extend(["main", "mainCRTStartup"].map(str::to_owned));
    }
    // These are searched after all that the line names.
    line.directives.extend(default_libraries);
}

fn with_extension(library: &str) -> PathBuf {
    if Path::new(library).extension().is_some() { library.into() } else { format!("{library}.lib").into() }
}
