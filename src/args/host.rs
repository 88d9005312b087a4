//! What the host linker's command line says about its inputs and its output.

use super::{coff, gnu};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    /// GNU ld or gold.
    #[default]
    Gnu,
    /// An ELF linker for which the position of an archive does not matter: lld, mold or wild.
    Lld,
    Coff,
}

impl Flavor {
    /// Goes by the linker's name, or the name behind its symbolic link.
    pub fn of(linker: &Path, host_triple: &str) -> Self {
        let real = which::which(linker).ok().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
        let names = [linker, &real].map(|path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase());
        let has = |part: &str| names.iter().any(|name| name.contains(part));
        if has("lld-link") || ["link", "link.exe"].contains(&names[0].as_str()) || host_triple.contains("windows-msvc")
        {
            Self::Coff
        } else if has("lld") || has("mold") || has("wild") {
            Self::Lld
        } else {
            Self::Gnu
        }
    }
}

/// A word whose meaning depends on where it stands.
#[derive(Clone, Debug, PartialEq)]
pub enum Directive {
    File(PathBuf),
    /// lld-link's `/wholearchive:file`.
    WholeFile(PathBuf),
    Library(String),
    Script(PathBuf),
    Whole(bool),
    StaticOnly(bool),
    /// `--format=binary`: the files that follow are not objects.
    RawData(bool),
    PushState,
    PopState,
    GroupStart,
    GroupEnd,
    LibStart,
    LibEnd,
}

#[derive(Debug, Default)]
pub struct HostLine {
    pub linker: PathBuf,
    pub flavor: Flavor,
    /// As they were given.
    pub words: Vec<OsString>,
    /// Each with the index of its first word.
    pub directives: Vec<(usize, Directive)>,
    pub output: PathBuf,
    /// The index of the word after the output option.
    pub after_output: Option<usize>,
    pub search_dirs: Vec<PathBuf>,
    pub no_built_in_folders: bool,
    pub sysroot: Option<PathBuf>,
    pub emulation: Option<OsString>,
    pub run_paths: Vec<OsString>,
    pub undefined: Vec<String>,
    /// `--defsym`: each symbol with its expression.
    pub defined: Vec<(String, String)>,
    pub wrapped: Vec<String>,
    pub allows_duplicates: bool,
    /// The words that have the linker read bitcode: `-plugin` and its options.
    pub plugin_words: Vec<OsString>,
    pub all_archives_whole: bool,
    pub relocatable: bool,
    pub gc_sections: bool,
    /// `--version` or `--help`: the linker answers and links nothing.
    pub is_probe: bool,
}

impl HostLine {
    pub fn parse(linker: &Path, flavor: Flavor, words: Vec<OsString>) -> Self {
        let mut line = Self { linker: linker.to_owned(), flavor, ..Self::default() };
        if flavor == Flavor::Coff {
            coff::read(&mut line, &words)
        } else {
            gnu::read(&mut line, &words)
        }
        Self { words, ..line }
    }

    /// Where our own objects go: before the libraries that they call.
    pub fn place_for_objects(&self) -> usize {
        let first_input = self.directives.first().map_or(self.words.len(), |&(word, _)| word);
        self.after_output.unwrap_or(first_input).min(first_input)
    }
}
