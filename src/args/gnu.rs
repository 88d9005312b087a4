//! Parses the command line of GNU ld, and of the linkers that are compatible with it, such as gold and lld.

use super::host::{Directive, HostCommandLine};
use super::{debug_sections, split_option, strip_prefix, to_string};
use std::ffi::{OsStr, OsString};

/// The options that take a value. Unless the value is joined to the option, the next argument is the value, and not an
/// input.
const OPTIONS_WITH_VALUE: &str = "A F G I L O P R T Y a b c e f h l m o u y z \
    Map Tbss Tdata Tldata-segment Trodata-segment Ttext Ttext-segment architecture assert audit auxiliary \
    call-graph-ordering-file dT default-script defsym depaudit dynamic-linker dynamic-list entry \
    error-handling-script error-limit exclude-libs export-dynamic-symbol export-dynamic-symbol-list filter fini format \
    hash-style image-base init just-symbols keep-unique library library-path mllvm mri-script oformat opt-remarks-filename \
    opt-remarks-format opt-remarks-passes \
    orphan-handling out-implib output plugin plugin-opt reproduce require-defined retain-symbols-file rpath rpath-link \
    script section-ordering-file section-start soname sort-section symbol-ordering-file sysroot trace-symbol undefined \
    undefined-glob unresolved-symbols version-script wrap";

/// Prefixes of long options. With one dash they would look like `-o`, `-l`, `-u`, `-e` or `-b` with a joined value.
const LONG_OPTION_PREFIXES: &str = "\
    omagic oformat opt-remarks optimize orphan-handling out-implib lto- load-pass-plugin ld-generated \
    undefined unique unresolved use-android eh-frame emit- enable- end- error- exclude- execute- export- build-id";

/// Returns whether the option `name`, given without dashes, takes a value.
pub(super) fn takes_value(name: &str) -> bool {
    OPTIONS_WITH_VALUE.split(' ').any(|known| known == name)
        || is_dependency_file_option(name)
        || debug_sections::is_compression_option(name)
}

/// Returns whether `name` is `dependency-file`, or an abbreviation by which GNU ld can tell it from `depaudit`.
fn is_dependency_file_option(name: &str) -> bool {
    name.starts_with("depe") && "dependency-file".starts_with(name)
}

/// Records in `host` what `arguments` say about the inputs, the output and the symbols of the link.
pub(super) fn parse(host: &mut HostCommandLine, arguments: &[OsString]) {
    host.output = "a.out".into();
    let mut arguments = arguments.iter().enumerate();
    while let Some((index, argument)) = arguments.next() {
        let directive = match split_linker_option(argument) {
            None => Some(Directive::File(argument.into())),
            Some((name, value)) if !takes_value(name) => {
                host.roots.add(argument, name, value);
                parse_flag(host, name)
            }
            Some((name, Some(value))) => {
                host.roots.add(argument, name, Some(value));
                parse_option_with_value(host, name, value, index + 1)
            }
            Some((name, None)) => {
                let Some((value_index, value)) = arguments.next() else { break };
                host.roots.add(argument, name, Some(value));
                parse_option_with_value(host, name, value, value_index + 1)
            }
        };
        if let Some(directive) = directive {
            host.directives.push((index, directive));
        }
    }
}

/// Splits `--name=value`, `--name` or a short option such as `-lfoo` into its name and its joined value.
///
/// Returns `None` if `argument` is not an option.
pub(super) fn split_linker_option(argument: &OsStr) -> Option<(&str, Option<&OsStr>)> {
    let (name, value) = split_option(argument)?;
    let is_long_option =
        (name.len() > 1 && takes_value(name)) || LONG_OPTION_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix));
    if is_long_option {
        return Some((name, value));
    }

    for short in ["-L", "-l", "-o", "-u", "-e", "-T", "-b"] {
        if let Some(rest) = strip_prefix(argument, short) {
            let joined_value = if rest.is_empty() { None } else { Some(rest) };
            return Some((&short[1..], joined_value));
        }
    }
    Some((name, value))
}

/// Returns the directive for an option whose position matters, or else records the option in `host`.
///
/// `next_index` is the index of the argument that follows the option and its value.
fn parse_option_with_value(
    host: &mut HostCommandLine,
    name: &str,
    value: &OsStr,
    next_index: usize,
) -> Option<Directive> {
    match name {
        "l" | "library" => return Some(Directive::Library(to_string(value))),
        "T" | "script" => return Some(Directive::Script(value.into())),
        "b" | "format" => return Some(Directive::RawData(value == "binary")),
        "o" | "output" => {
            host.output = value.into();
            host.after_output = Some(next_index);
        }
        "L" | "library-path" => host.search_dirs.push(value.into()),
        _ if is_dependency_file_option(name) => host.dependency_file = Some(value.into()),
        _ if debug_sections::is_compression_option(name) => {
            // The host linker reports a format that it does not know.
            host.debug_sections.compression = debug_sections::parse_compression(&to_string(value)).ok();
        }
        "sysroot" => host.sysroot = Some(value.into()),
        "m" => host.emulation = Some(value.into()),
        "rpath" => host.run_paths.push(value.into()),
        "u" | "undefined" | "require-defined" | "e" | "entry" => host.undefined.push(to_string(value)),
        "z" if value == "muldefs" => host.allows_duplicates = true,
        "plugin" | "plugin-opt" => host.plugin_args.push(OsString::from_iter([format!("-{name}=").as_ref(), value])),
        "wrap" => host.wrapped.push(to_string(value)),
        "defsym" => {
            let (symbol, expression) = value.to_str()?.split_once('=')?;
            host.defined.push((symbol.trim().to_owned(), expression.trim().to_owned()));
            // A symbol that the expression names can extract an archive member.
            host.undefined.extend(crate::symbols::words(expression).map(str::to_owned));
        }
        _ => {}
    }
    None
}

/// Returns the directive for a flag whose position matters, or else records the flag in `host`.
fn parse_flag(host: &mut HostCommandLine, name: &str) -> Option<Directive> {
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
        "r" | "i" | "relocatable" => host.relocatable = true,
        "allow-multiple-definition" => host.allows_duplicates = true,
        "no-allow-multiple-definition" => host.allows_duplicates = false,
        "gc-sections" => host.gc_sections = true,
        "no-gc-sections" => host.gc_sections = false,
        "nostdlib" => host.no_default_search_dirs = true,
        "version" | "help" => host.is_probe = true,
        _ if debug_sections::is_strip_option(name) => host.debug_sections.strip = true,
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
        let text = "--exclude-libs x.a -lto-O2 -omagic -soname y.so --library=k -L=/d -l m -export-dynamic -oapp z.o";
        let host = HostCommandLine::parse("ld".as_ref(), Flavor::Gnu, text.split(' ').map(OsString::from).collect());
        let directives: Vec<_> = host.directives.into_iter().map(|(_, directive)| directive).collect();
        let library = |name: &str| Directive::Library(name.into());
        assert_eq!(
            directives,
            [Directive::StaticOnly(true), library("k"), library("m"), Directive::File("z.o".into())]
        );
        assert_eq!((host.output.to_str(), host.search_dirs[0].to_str()), (Some("app"), Some("=/d")));
        assert!(host.undefined.is_empty());
    }

    #[test]
    fn dependency_file_has_several_spellings() {
        for text in ["--dependency-file=d", "-dependency-file d", "--depend d", "--dependency-file=x --depe=d"] {
            let arguments = text.split(' ').chain(["--dependent-libraries"]).map(OsString::from).collect();
            let host = HostCommandLine::parse("ld".as_ref(), Flavor::Gnu, arguments);
            assert_eq!(host.dependency_file, Some("d".into()), "{text}");
            assert_eq!(host.directives, [], "{text}");
        }
    }
}
