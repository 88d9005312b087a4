//! Reads the command line of GNU ld, gold, lld and their kin.

use super::host::{Directive, HostLine};
use super::{split_option, strip_prefix, text};
use std::ffi::{OsStr, OsString};

/// Options that take the next word, which is therefore no input.
const WITH_VALUE: &str = "A F G I L O P R T Y a b c e f h l m o u y z \
    Map Tbss Tdata Tldata-segment Trodata-segment Ttext Ttext-segment architecture assert audit auxiliary \
    call-graph-ordering-file dT default-script defsym depaudit dependency-file dynamic-linker dynamic-list entry \
    error-handling-script error-limit exclude-libs export-dynamic-symbol export-dynamic-symbol-list filter fini format \
    hash-style image-base init just-symbols keep-unique library library-path mllvm mri-script oformat opt-remarks-filename \
    opt-remarks-format opt-remarks-passes \
    orphan-handling out-implib output plugin plugin-opt reproduce require-defined retain-symbols-file rpath rpath-link \
    script section-ordering-file section-start soname sort-section symbol-ordering-file sysroot trace-symbol undefined \
    undefined-glob unresolved-symbols version-script wrap";

/// Single-dash long options that would otherwise read as `-o`, `-l`, `-u`, `-e` or `-b` with a joined value.
const NOT_JOINED: &str = "omagic oformat opt-remarks optimize orphan-handling out-implib lto- load-pass-plugin ld-generated \
    undefined unique unresolved use-android eh-frame emit- enable- end- error- exclude- execute- export- build-id";

pub(super) fn takes_value(name: &str) -> bool {
    WITH_VALUE.split(' ').any(|known| known == name)
}

pub(super) fn read(line: &mut HostLine, words: &[OsString]) {
    line.output = "a.out".into();
    let mut next = 0;
    while let Some(word) = words.get(next) {
        let at = next;
        next += 1;
        let Some((name, value)) = split_joined(word).or_else(|| split_option(word)) else {
            line.directives.push((at, Directive::File(word.into())));
            continue;
        };
        let directive = if takes_value(name) {
            next += usize::from(value.is_none());
            value.or(words.get(at + 1).map(OsString::as_os_str)).and_then(|value| read_option(line, name, value, next))
        } else {
            read_flag(line, name)
        };
        line.directives.extend(directive.map(|directive| (at, directive)));
    }
}

/// Splits `-lfoo` and its kin.
pub(super) fn split_joined(word: &OsStr) -> Option<(&str, Option<&OsStr>)> {
    let (name, _) = split_option(word)?;
    if takes_value(name) && name.len() > 1 || NOT_JOINED.split(' ').any(|start| name.starts_with(start)) {
        return None;
    }
    let short = ["-L", "-l", "-o", "-u", "-e", "-T", "-b"]
        .into_iter()
        .find_map(|short| Some((&short[1..], strip_prefix(word, short)?)));
    short.map(|(letter, value)| (letter, Some(value).filter(|value| !value.is_empty())))
}

fn read_option(line: &mut HostLine, name: &str, value: &OsStr, next_word: usize) -> Option<Directive> {
    match name {
        "l" | "library" => return Some(Directive::Library(text(value))),
        "T" | "script" => return Some(Directive::Script(value.into())),
        "b" | "format" => return Some(Directive::RawData(value == "binary")),
        "o" | "output" => (line.output, line.after_output) = (value.into(), Some(next_word)),
        "L" | "library-path" => line.search_dirs.push(value.into()),
        "sysroot" => line.sysroot = Some(value.into()),
        "m" => line.emulation = Some(value.into()),
        "rpath" => line.run_paths.push(value.into()),
        "u" | "undefined" | "require-defined" | "e" | "entry" => line.undefined.push(text(value)),
        "z" if value == "muldefs" => line.allows_duplicates = true,
        "plugin" | "plugin-opt" => line.plugin_words.push(OsString::from_iter([format!("-{name}=").as_ref(), value])),
        "wrap" => line.wrapped.push(text(value)),
        "defsym" => {
            let (symbol, expression) = value.to_str()?.split_once('=')?;
            line.defined.push((symbol.trim().to_owned(), expression.trim().to_owned()));
            line.undefined.extend(crate::symbols::words(expression).map(str::to_owned));
        }
        _ => {}
    }
    None
}

fn read_flag(line: &mut HostLine, name: &str) -> Option<Directive> {
    match name {
        "whole-archive" => return Some(Directive::Whole(true)),
        "no-whole-archive" => return Some(Directive::Whole(false)),
        "Bstatic" | "static" | "dn" | "non_shared" | "N" | "omagic" | "n" | "nmagic" => {
            return Some(Directive::StaticOnly(true));
        }
        "Bdynamic" | "dy" | "call_shared" => return Some(Directive::StaticOnly(false)),
        "push-state" => return Some(Directive::PushState),
        "pop-state" => return Some(Directive::PopState),
        "start-group" | "(" => return Some(Directive::GroupStart),
        "end-group" | ")" => return Some(Directive::GroupEnd),
        "start-lib" => return Some(Directive::LibStart),
        "end-lib" => return Some(Directive::LibEnd),
        "r" | "i" | "relocatable" => line.relocatable = true,
        "allow-multiple-definition" => line.allows_duplicates = true,
        "no-allow-multiple-definition" => line.allows_duplicates = false,
        "gc-sections" => line.gc_sections = true,
        "nostdlib" => line.no_built_in_folders = true,
        "version" | "help" => line.is_probe = true,
        _ => {}
    }
    None
}

#[cfg(test)]
mod tests {
    use super::super::host::Flavor;
    use super::*;

    #[test]
    fn values_and_lookalikes_are_not_inputs() {
        let words = "--exclude-libs x.a -lto-O2 -omagic -soname y.so --library=k -L=/d -l m -export-dynamic -oapp z.o";
        let line = HostLine::parse("ld".as_ref(), Flavor::Gnu, words.split(' ').map(OsString::from).collect());
        let directives: Vec<_> = line.directives.into_iter().map(|(_, directive)| directive).collect();
        let library = |name: &str| Directive::Library(name.into());
        assert_eq!(
            directives,
            [Directive::StaticOnly(true), library("k"), library("m"), Directive::File("z.o".into())]
        );
        assert_eq!((line.output.to_str(), line.search_dirs[0].to_str()), (Some("app"), Some("=/d")));
        assert!(line.undefined.is_empty());
    }
}
