//! Finds what the options of GNU ld, gold, lld and mold say about the roots of `--gc-sections`.
//!
//! A root that is missed could cost a kernel. So an option counts as unknown unless it is read here or in `gnu.rs`, or
//! is listed here as one that keeps nothing.

use super::to_string;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The options that `gnu.rs` turns into inputs, undefined symbols or other fields of the host's command line.
const READ_ELSEWHERE: &str = "( ) Bdynamic Bstatic L N T b call_shared defsym dependency-file dn dy end-group end-lib \
    format gc-sections l library library-path m n nmagic no-gc-sections no-whole-archive non_shared nostdlib o omagic \
    output pop-state push-state require-defined rpath script start-group start-lib static sysroot u undefined \
    whole-archive wrap";

/// The options that add no input, no root and no export, with or without `no-` before them.
const WITHOUT_ROOTS: &str = "Bno-symbolic Bsymbolic Bsymbolic-functions Bsymbolic-non-weak \
    Bsymbolic-non-weak-functions EL I M Map O S Tbss Tdata Ttext Ttext-segment V X add-needed allow-multiple-definition \
    allow-shlib-undefined apply-dynamic-relocs as-needed build-id call-graph-ordering-file call-graph-profile-sort \
    check-sections color-diagnostics compress-debug-sections cref demangle disable-new-dtags discard-all \
    discard-locals discard-none dynamic-linker eh-frame-hdr emit-relocs enable-new-dtags error-limit \
    error-unresolved-symbols fat-lto-objects fatal-warnings fix-cortex-a53-835769 fix-cortex-a53-843419 fork g \
    gdb-index h hash-style icf image-base keep-memory keep-unique mllvm mmap-output-file noinhibit-exec \
    pack-dyn-relocs package-metadata pic-executable pie plugin-opt print-gc-sections print-icf-sections print-map \
    print-memory-usage q reduce-memory-overheads relax reproduce rosegment s save-temps soname sort-common \
    sort-section stats strip-all strip-debug symbol-ordering-file t thread-count threads time-trace trace \
    trace-symbol undefined-version unresolved-symbols v verbose warn-backrefs warn-common warn-execstack \
    warn-mismatch warn-once warn-rwx-segments warn-shared-textrel warn-symbol-ordering warn-unresolved-symbols \
    why-extract why-live x y";
/// The starts of the names of more such options. They tune LTO and its remarks.
const PREFIXES_WITHOUT_ROOTS: [&str; 3] = ["lto-", "thinlto-", "opt-remarks-"];
/// The options that are harmless only in this negated form.
const NEGATIONS_WITHOUT_ROOTS: [&str; 3] = ["no-undefined", "no-copy-dt-needed-entries", "no-dependent-libraries"];

/// The keywords of `-z` that add no root, with or without `no` before them. `start-stop-gc` is among them because every
/// section that has a `__start_` symbol counts as a root anyway.
const KEYWORDS_WITHOUT_ROOTS: &str = "bti-report cet-report combreloc common-page-size copyreloc defs delete dlopen \
    execstack force-bti force-ibt global ibt ibtplt initfirst interpose keep-text-section-prefix lazy mark-plt \
    max-page-size muldefs now origin pac-plt pack-relative-relocs relro separate-code separate-loadable-segments \
    shstk stack-size start-stop-gc text undefs";

/// The linker plugins that only do LTO, by the starts of their file names.
const LTO_PLUGINS: [&str; 2] = ["LLVMgold", "liblto_plugin"];

/// The options that decide what `--gc-sections` keeps, apart from those that make a symbol undefined.
#[derive(Debug, Default)]
pub struct RootOptions {
    /// The value of `-e`.
    pub entry: Option<String>,
    /// The values of `-init` and `-fini`.
    pub initializers: Vec<String>,
    /// `-shared`.
    pub is_shared: bool,
    /// `--export-dynamic`.
    pub exports_all: bool,
    /// The names and glob patterns of `--export-dynamic-symbol`.
    pub exported: Vec<String>,
    /// The version scripts and the dynamic lists.
    pub symbol_lists: Vec<PathBuf>,
    /// The file names of `--exclude-libs`, or `ALL`.
    pub excluded_libraries: Vec<String>,
    /// The values of `-rpath-link`.
    pub link_paths: Vec<OsString>,
    /// The options that may add a root in a way that offlink does not know, as the user wrote them.
    pub unknown_options: Vec<String>,
}

impl RootOptions {
    /// Records the option `argument`, which has the given `name` and `value`.
    pub(super) fn add(&mut self, argument: &OsStr, name: &str, value: Option<&OsStr>) {
        let text = to_string(value.unwrap_or_default());
        match name {
            "e" | "entry" => self.entry = Some(text),
            "init" | "fini" => self.initializers.push(text),
            "shared" | "Bshareable" => self.is_shared = true,
            "E" | "export-dynamic" => self.exports_all = true,
            "no-export-dynamic" => self.exports_all = false,
            "export-dynamic-symbol" => self.exported.push(text),
            "version-script" | "dynamic-list" | "export-dynamic-symbol-list" => {
                self.symbol_lists.push(value.unwrap_or_default().into());
            }
            "exclude-libs" => self.excluded_libraries.extend(text.split([',', ':']).map(str::to_owned)),
            "rpath-link" => self.link_paths.push(value.unwrap_or_default().into()),
            "z" if is_keyword_without_roots(&text) => {}
            "z" => self.unknown_options.push(format!("-z {text}")),
            "plugin" if is_lto_plugin(&text) => {}
            _ if is_listed(READ_ELSEWHERE, name) || is_option_without_roots(name) => {}
            _ => self.unknown_options.push(to_string(argument)),
        }
    }
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

fn is_option_without_roots(name: &str) -> bool {
    let positive = name.strip_prefix("no-").unwrap_or(name);
    // The last two are short options with a joined value, as in `-O2` and `-znow`.
    is_listed(WITHOUT_ROOTS, positive)
        || NEGATIONS_WITHOUT_ROOTS.contains(&name)
        || PREFIXES_WITHOUT_ROOTS.iter().any(|prefix| positive.starts_with(prefix))
        || name.strip_prefix('O').is_some_and(|level| level.parse::<u8>().is_ok())
        || name.strip_prefix('z').is_some_and(is_keyword_without_roots)
}

fn is_keyword_without_roots(keyword: &str) -> bool {
    let name = keyword.split('=').next().unwrap_or_default();
    is_listed(KEYWORDS_WITHOUT_ROOTS, name)
        || name.strip_prefix("no").is_some_and(|positive| is_listed(KEYWORDS_WITHOUT_ROOTS, positive))
}

fn is_lto_plugin(path: &str) -> bool {
    let file_name = to_string(Path::new(path).file_name().unwrap_or_default());
    LTO_PLUGINS.iter().any(|plugin| file_name.starts_with(plugin))
}

#[cfg(test)]
mod tests {
    use crate::args::host::{Flavor, HostCommandLine};

    fn parse(text: &str) -> HostCommandLine {
        HostCommandLine::parse("ld".as_ref(), Flavor::Gnu, text.split(' ').map(Into::into).collect())
    }

    #[test]
    fn an_option_is_unknown_unless_it_is_listed() {
        let known = "--hash-style=gnu --build-id -m elf_x86_64 -pie -z relro -znow -z max-page-size=4096 -O1 -lm \
                     --no-as-needed --no-undefined -plugin /usr/lib/LLVMgold.so --lto-O2 -export-dynamic a.o";
        assert_eq!(parse(known).roots.unknown_options, [""; 0]);

        for option in ["--gc-keep-exported", "--export-dyn", "--undefined-glob=k*", "-z new", "-plugin=own.so", "-dT=x"]
        {
            assert_eq!(parse(option).roots.unknown_options, [option]);
        }
    }

    #[test]
    fn the_last_of_two_opposite_options_wins() {
        assert!(!parse("--gc-sections --no-gc-sections").gc_sections);
        assert!(parse("--no-gc-sections --gc-sections").gc_sections);
        assert!(!parse("-E --no-export-dynamic").roots.exports_all);
    }
}
