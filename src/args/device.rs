//! Reads the words meant for a device's compiler or linker, as `--device-compiler` and `--device-linker` pass them.

use super::llvm_options::{self, OptionFiles};
use super::{gnu, lto, split_option, symbols, text};
use crate::error::{Error, Result};
use crate::llvm;
use crate::options::{DeviceOptions, parse_opt_level};
use crate::remark::RemarkFilters;
use crate::session::SessionOptions;
use crate::target::{self, Target};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// LLVM options that clang passes to tune ThinLTO, which slices replace.
const THIN_LTO_OPTIONS: [&str; 3] =
    ["force-import-all", "avail-extern-to-local", "avail-extern-gv-in-addrspace-to-local"];

pub const RECORD_OPTIONS: [&str; 4] = [
    "-fsave-optimization-record",
    "-fno-save-optimization-record",
    "-foptimization-record-file",
    "-foptimization-record-passes",
];

/// A library that the words name.
#[derive(Clone, Debug)]
pub enum Library {
    File(PathBuf),
    Named(String),
}

/// How much of a file is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Take {
    /// What is needed, after all of the user's code. Nothing of it is exported.
    #[default]
    AsLibrary,
    /// As any linker does: all of an object, and the members of an archive that are needed.
    AsInput,
    Whole,
}

/// What the words say about one target.
#[derive(Clone, Debug, Default)]
pub struct DeviceWords {
    pub options: DeviceOptions,
    pub search_dirs: Vec<PathBuf>,
    pub libraries: Vec<(Library, Take)>,
    /// For the files outside `--whole-archive`.
    pub usual_take: Take,
    pub(super) saves_temps: bool,
    option_files: OptionFiles,
}

impl DeviceWords {
    /// Words that only matter before the link, such as warnings and language options, have no effect.
    pub fn read_compiler_words(&mut self, words: &[OsString], session: &mut SessionOptions) -> Result<()> {
        let mut words = words.iter().map(|word| text(word));
        while let Some(word) = words.next() {
            let (name, value) = word.split_once('=').unwrap_or((&word, ""));
            match name {
                "-Xcuda-ptxas" => self.options.ptxas_args.extend(words.next()),
                "-mllvm" => words.next().map_or(Ok(()), |option| self.read_llvm_option(&option, session))?,
                "-Rpass" => self.read_llvm_option(&format!("-pass-remarks={value}"), session)?,
                "-Rpass-missed" | "-Rpass-analysis" => {
                    self.read_llvm_option(&format!("-pass-remarks{}={value}", &name[6..]), session)?
                }
                _ if RECORD_OPTIONS.contains(&name) => self.read_record_option(name, value)?,
                "-fpass-plugin" => session.pass_plugins.push(value.into()),
                "--cuda-feature" => self.options.features.push(value.to_owned()),
                "--cuda-path" => drop(session.cuda_path.get_or_insert(value.into())),
                "--rocm-path" => drop(session.rocm_path.get_or_insert(value.into())),
                "-g0" => self.options.debug = false,
                "-g" | "-g1" | "-g2" | "-g3" | "-gline-tables-only" => self.options.debug = true,
                _ if name.starts_with("-gdwarf") => self.options.debug = true,
                _ if name.starts_with("-O") => {
                    self.options.opt_level = Some(parse_opt_level(&name[2..]).map_err(Error::usage)?)
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn read_record_option(&mut self, name: &str, value: &str) -> Result<()> {
        let record = &mut self.options.record;
        record.wanted = !name.starts_with("-fno-");
        match name {
            "-foptimization-record-file" => record.file = Some(value.into()),
            "-foptimization-record-passes" => record.passes = Some(remark_pattern(value)?),
            // Compilers take other formats. The link's record is YAML all the same, as its name says.
            _ => {}
        }
        Ok(())
    }

    /// What we do not act on ourselves goes to the device linker.
    pub fn read_linker_words(&mut self, words: &[OsString], session: &mut SessionOptions) -> Result<()> {
        // clang 19's wrapper gives these words to a compiler driver, so its users wrap them as for one.
        let unwrap = |word: &OsString| match word.to_str().and_then(|word| word.strip_prefix("-Wl,")) {
            Some(list) => list.split(',').map(OsString::from).collect(),
            None => vec![word.clone()],
        };
        let mut words = words.iter().filter(|&word| word != "-Xlinker").flat_map(unwrap);
        let mut take = self.usual_take;
        while let Some(word) = words.next() {
            match split_option(&word).map(|(name, value)| (name, value.map(text).unwrap_or_default())) {
                None if Path::new(&word).is_file() || is_library_name(&word) => {
                    self.libraries.push((Library::File(word.into()), take))
                }
                Some(("whole-archive", _)) => take = Take::Whole,
                Some(("no-whole-archive", _)) => take = self.usual_take,
                Some(("mllvm", joined)) => {
                    let option = if joined.is_empty() { words.next().as_deref().map(text) } else { Some(joined) };
                    option.map_or(Ok(()), |option| self.read_llvm_option(&option, session))?;
                }
                Some(("load-pass-plugin", path)) => session.pass_plugins.push(path.into()),
                Some((name, value)) if lto::is_option(name) => {
                    let separate = (value.is_empty() && gnu::takes_value(name)).then(|| words.next()).flatten();
                    self.read_lto_option(&word, name, &separate.as_deref().map_or(value, text), session)?
                }
                _ => self.read_other_word(&word, &mut words, take),
            }
        }
        Ok(())
    }

    /// Takes an option's value from `rest`, so that it is not mistaken for an input.
    fn read_other_word(&mut self, word: &OsStr, rest: &mut impl Iterator<Item = OsString>, take: Take) {
        let (name, joined) = gnu::split_joined(word).or_else(|| split_option(word)).unwrap_or_default();
        let separate = (joined.is_none() && symbols::takes_value(name)).then(|| rest.next()).flatten();
        match (name, joined.or(separate.as_deref())) {
            ("L" | "library-path", Some(folder)) => self.search_dirs.push(folder.into()),
            ("l" | "library", Some(library)) => self.libraries.push((Library::Named(text(library)), take)),
            (_, value) => {
                symbols::read_option(&mut self.options.symbols, name, value.unwrap_or_default());
                self.options.linker_args.extend([word.to_owned()].into_iter().chain(separate));
            }
        }
    }

    /// For an option of GNU ld that offlink applies to bitcode. A linker of that kind applies it to compiled code.
    pub fn add_symbol_option(&mut self, target: &Target, name: &str, value: Option<&str>) {
        symbols::read_option(&mut self.options.symbols, name, value.unwrap_or_default().as_ref());
        let word = value.map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}"));
        self.options.linker_args.extend(target.family().options.linker_is_like_gnu.then(|| word.into()));
    }

    /// Remark filters, features and pipelines are kept for the target. Other options are process-wide.
    pub fn read_llvm_option(&mut self, option: &str, session: &mut SessionOptions) -> Result<()> {
        if let Some(path) = option.strip_prefix('@') {
            for option in self.option_files.options_in(path)? {
                self.read_llvm_option(&option, session)?;
            }
            return Ok(());
        }
        let (name, value) = split_option(OsStr::new(option))
            .map_or(("", String::new()), |(name, value)| (name, value.map(text).unwrap_or_default()));
        let RemarkFilters { passed, missed, analysis } = &mut self.options.remarks;
        let filter = match name {
            "pass-remarks" => passed,
            "pass-remarks-missed" => missed,
            "pass-remarks-analysis" => analysis,
            _ => {
                match name {
                    "mattr" => self.options.features.extend(value.split(',').map(str::to_owned)),
                    "passes" => self.options.passes = Some(value),
                    "load-pass-plugin" => session.pass_plugins.push(value.into()),
                    "pass-remarks-output" => self.read_record_option("-foptimization-record-file", &value)?,
                    "pass-remarks-filter" => self.read_record_option("-foptimization-record-passes", &value)?,
                    // Clang passes these unasked. lld heeds neither of the first two, and the last is the default.
                    "function-sections" | "data-sections" => {}
                    "debugger-tune" if value == "gdb" => {}
                    _ if lto::is_read_only_by_lto(name) || llvm::is_option_of_tools(name) => {
                        lto::ignore(option, session)
                    }
                    _ if tunes_thin_lto(name) => {}
                    _ => llvm_options::add(&mut session.llvm_options, option),
                }
                return Ok(());
            }
        };
        *filter = remark_pattern(&value)?;
        Ok(())
    }
}

fn tunes_thin_lto(option: &str) -> bool {
    THIN_LTO_OPTIONS.contains(&option)
        || target::families().any(|family| family.options.thin_lto_options.contains(&option))
}

fn remark_pattern(given: &str) -> Result<String> {
    let pattern = if given.is_empty() { ".*" } else { given };
    llvm::regex_matches(pattern, "").map_err(Error::usage)?;
    Ok(pattern.to_owned())
}

fn is_library_name(word: &OsStr) -> bool {
    Path::new(word)
        .extension()
        .is_some_and(|extension| ["a", "bc", "o", "cubin"].iter().any(|known| extension == *known))
}
