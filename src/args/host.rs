//! The host linker's command line, parsed as far as is needed to tell which inputs it will link, and into what.

use super::gnu_roots::RootOptions;
use super::{coff, gnu};
use crate::options::debug_sections::DebugSections;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The kind of host linker, which decides its option syntax and how it searches archives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    /// GNU ld or gold.
    #[default]
    Gnu,
    /// An ELF linker for which the position of an archive does not matter: lld, mold or wild.
    Lld,
    /// lld-link or link.exe.
    Coff,
}

impl Flavor {
    /// Guesses the flavor from the linker's name, the name of the file that it is a symbolic link to, and the host
    /// triple.
    pub fn detect(linker: &Path, host_triple: &str) -> Self {
        let [name, real_name] = linker_names(linker);
        let name_contains = |text: &str| name.contains(text) || real_name.contains(text);

        if name_contains("lld-link") || name == "link" || name == "link.exe" || host_triple.contains("windows-msvc") {
            Self::Coff
        } else if name_contains("lld") || name_contains("mold") || name_contains("wild") {
            Self::Lld
        } else {
            Self::Gnu
        }
    }
}

/// Returns the name of `linker`, and that of the file that it is a symbolic link to, in lower case.
fn linker_names(linker: &Path) -> [String; 2] {
    let real_path = which::which(linker).ok().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    [lowercase_file_name(linker), lowercase_file_name(&real_path)]
}

fn lowercase_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// An input, or an option whose effect depends on its position among the inputs.
#[derive(Clone, Debug, PartialEq)]
pub enum Directive {
    File(PathBuf),
    /// lld-link's `/wholearchive:FILE`.
    WholeFile(PathBuf),
    /// `-lNAME`.
    Library(String),
    /// `-T FILE`.
    Script(PathBuf),
    /// `--whole-archive` if true, or else `--no-whole-archive`.
    Whole(bool),
    /// `-Bstatic` if true, or else `-Bdynamic`.
    StaticOnly(bool),
    /// `--format=binary` if true: the files that follow are not objects.
    RawData(bool),
    PushState,
    PopState,
    GroupStart,
    GroupEnd,
    /// `--start-lib`: the objects up to `--end-lib` are treated as members of an archive.
    LibStart,
    LibEnd,
}

#[derive(Debug, Default)]
pub struct HostCommandLine {
    pub linker: PathBuf,
    pub flavor: Flavor,
    /// The linker's arguments, as they were given.
    pub arguments: Vec<OsString>,
    /// The directives in the order that the linker handles them, each with the index of its first argument.
    pub directives: Vec<(usize, Directive)>,
    pub output: PathBuf,
    /// The index of the argument that follows the output option and its value.
    pub after_output: Option<usize>,
    /// The value of `--dependency-file`.
    pub dependency_file: Option<PathBuf>,
    pub search_dirs: Vec<PathBuf>,
    /// `-nostdlib`: the linker does not search its built-in library directories.
    pub no_default_search_dirs: bool,
    pub sysroot: Option<PathBuf>,
    pub debug_sections: DebugSections,
    /// The value of `-m`.
    pub emulation: Option<OsString>,
    /// The values of `-rpath`.
    pub run_paths: Vec<OsString>,
    /// The symbols that options such as `-u` and `--entry` refer to, and that can extract archive members.
    pub undefined: Vec<String>,
    /// Each symbol of `--defsym`, with its expression.
    pub defined: Vec<(String, String)>,
    /// The symbols of `--wrap`.
    pub wrapped: Vec<String>,
    /// `--allow-multiple-definition` or `-z muldefs`.
    pub allows_duplicates: bool,
    /// The arguments that let the linker read bitcode: `-plugin` and `-plugin-opt`.
    pub plugin_args: Vec<OsString>,
    /// lld-link's `/wholearchive` without a file.
    pub all_archives_whole: bool,
    /// `-r`: the output is an object for a later link.
    pub relocatable: bool,
    /// `--gc-sections`: the linker may drop sections that nothing refers to, including offload entries.
    pub gc_sections: bool,
    pub roots: RootOptions,
    /// `--version` or `--help`: the linker prints its answer and links nothing.
    pub is_probe: bool,
}

impl HostCommandLine {
    /// Returns whether the linker is GNU ld, and lays out a program or a shared library by its default script.
    pub fn is_gnu_ld_with_default_layout(&self) -> bool {
        let is_gold = linker_names(&self.linker).iter().any(|name| name.contains("gold"));
        let has_script = self.directives.iter().any(|(_, directive)| matches!(directive, Directive::Script(_)));
        self.flavor == Flavor::Gnu && !is_gold && !self.relocatable && !has_script
    }
    pub fn parse(linker: &Path, flavor: Flavor, arguments: Vec<OsString>) -> Self {
        let mut host = Self { linker: linker.to_owned(), flavor, ..Self::default() };
        match flavor {
            Flavor::Coff => coff::parse(&mut host, &arguments),
            Flavor::Gnu | Flavor::Lld => gnu::parse(&mut host, &arguments),
        }
        host.arguments = arguments;
        host
    }

    /// Returns the index in `arguments` at which offlink inserts its own objects. Those objects must precede the
    /// libraries that they call, so the index is that of the first input, or just after the output option if that comes
    /// earlier.
    pub fn object_insertion_index(&self) -> usize {
        let first_input = match self.directives.first() {
            Some(&(index, _)) => index,
            None => self.arguments.len(),
        };
        self.after_output.unwrap_or(first_input).min(first_input)
    }
}
