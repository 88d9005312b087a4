//! Separates the wrapper's own options, in the spellings of clang 19 and 22, from the host linker's words.

use super::device::{DeviceWords, Library, RECORD_OPTIONS};
use super::host::{Flavor, HostLine};
use super::sycl::{self, SyclArgs};
use super::{expand_response_files, split_option, text};
use crate::error::{Error, Result};
use crate::formats::container::Model;
use crate::options::{ReportFile, parse_opt_level, side_file_start};
use crate::session::SessionOptions;
use crate::target::{Family, Target, machine_of};
use clap::ValueEnum;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// Each option as `--help` shows it. One with `=` takes a value.
const OPTIONS: &[(&str, &str)] = &[
    ("linker-path=PATH", "The host linker"),
    ("host-triple=TRIPLE", "The target of the registration object"),
    ("cuda-path=DIR", "The CUDA toolkit"),
    ("opt-level=O<n>", "The level of LTO, code generation and ptxas"),
    ("device-debug", "Keep line or debug information through ptxas"),
    ("ptxas-arg=ARG", "An argument for ptxas"),
    ("device-compiler=[TRIPLE=]ARG", "A clang option for the device link"),
    ("device-linker=[TRIPLE=]ARG", "A device library, or an argument for the device linker"),
    ("builtin-bitcode=[TRIPLE=]FILE", "A bitcode library, linked as far as needed"),
    ("bitcode-library=KIND-TRIPLE-ARCH=FILE", "The same, for one architecture"),
    ("should-extract=ARCH", "Link archive members for ARCH though no object has it"),
    ("mllvm=OPTION", "An LLVM option; also `-mllvm OPTION`"),
    ("offload-opt=OPTION", "An LLVM option"),
    ("pass-remarks=REGEX", "Print remarks of passes that did something"),
    ("pass-remarks-missed=REGEX", "Print remarks of passes that could not"),
    ("pass-remarks-analysis=REGEX", "Print remarks that explain why"),
    ("embed-bitcode", "Embed optimized bitcode, for OpenMP's JIT"),
    ("emit-fatbin-only", "Write the fat binary and run no host linker"),
    ("override-image=KIND=FILE", "Register FILE and link no device code"),
    ("compress", "Compress the HIP bundle"),
    ("compression-level=N", "The zstd level for that"),
    ("save-temps", "Keep every stage, beside the output"),
    ("wrapper-verbose", "Print the steps"),
    ("dry-run", "Print the steps and run none"),
    ("print-wrapped-module", "Print the IR of the registration object"),
    ("wrapper-jobs=N", "At most N threads; the default is make's jobserver or all cores"),
    ("wrapper-time-trace=FILE", "Write a Chrome trace"),
    ("wrapper-time-trace-granularity=N", "The shortest pass to trace, in microseconds"),
    ("fsave-optimization-record", "Write the remarks as YAML, to <output>.opt.yaml"),
    ("foptimization-record-file=FILE", "Write them to FILE"),
    ("foptimization-record-passes=REGEX", "Write only those of these passes"),
    ("clang-backend", "Accepted, with no effect"),
    ("offlink-slice=auto|kernel|none", "How finely to cut the program"),
    ("offlink-fallback=on|off", "Whether to link as one module if slicing fails, or to stop"),
    ("offlink-report=FILE", "Write a kernel report: .json, .html or .txt, or - for the terminal"),
    ("offlink-pass-plugin=FILE", "Load a pass plugin"),
    ("offlink-passes=PIPELINE", "Replaces lto<On>"),
    ("offlink-cache=on|off", "Whether to use the slice cache"),
    ("offlink-ptxas=relocatable|whole", "`ptxas -c`, or `-ewp` for closed slices"),
    ("offlink-device-lib=FILE", "A device library, linked as far as needed"),
    ("offlink-why=SYMBOL", "Say which input gave SYMBOL, and what pulled it in"),
    ("offlink-reproduce=FILE", "Pack the link into a tar file, to replay it elsewhere"),
    ("offlink-stats", "Print the time of each step, cache hits and the slowest slices"),
];

/// The usage and the meaning of each option.
pub fn options() -> impl Iterator<Item = (&'static str, &'static str)> {
    OPTIONS.iter().chain(sycl::OPTIONS).copied()
}

pub fn help() -> String {
    let rows: String = options().map(|(usage, meaning)| format!("  --{usage:<40}{meaning}\n")).collect();
    format!(
        "Links device code, registers it and runs the host linker.\n\nUsage: offlink wrap --linker-path=PATH [OPTIONS] HOST-LINKER-WORDS...\n\n{rows}"
    )
}

/// The options in `OFFLINK_FLAGS`. They go before the command line, which therefore wins.
pub fn words_of_environment() -> Result<Vec<OsString>> {
    let refuse = |cause: String| Error::Usage(format!("OFFLINK_FLAGS: {cause}"));
    let flags = std::env::var_os("OFFLINK_FLAGS").unwrap_or_default();
    let words = shlex::bytes::split(flags.as_bytes()).ok_or_else(|| refuse("a quote is not closed".into()))?;
    let words: Vec<OsString> = words.into_iter().map(OsString::from_vec).collect();
    let parsed = WrapperArgs::parse(&words).map_err(|error| refuse(error.to_string()))?;
    match parsed.host.words.first() {
        Some(stray) => Err(refuse(format!("{} is not an option of `offlink wrap`", stray.display()))),
        None => Ok(words),
    }
}

/// Words for the targets of one triple, or for all.
type Scoped = Vec<(Option<String>, OsString)>;

#[derive(Debug, Default)]
pub struct WrapperArgs {
    pub host: HostLine,
    pub host_triple: Option<String>,
    pub session: SessionOptions,
    pub should_extract: Vec<String>,
    pub embed_bitcode: bool,
    pub fatbin_only: bool,
    pub save_temps: bool,
    pub print_registration: bool,
    pub override_images: Vec<(Model, PathBuf)>,
    pub reports: Vec<ReportFile>,
    pub compress: bool,
    pub compression_level: Option<i32>,
    pub sycl: SyclArgs,
    pub reproduce: Option<PathBuf>,
    /// All the words, with response files expanded.
    pub words: Vec<OsString>,
    common: DeviceWords,
    compiler_words: Scoped,
    linker_words: Scoped,
    /// Libraries for the target that a `KIND-TRIPLE-ARCH` names.
    libraries_by_arch: Vec<(String, PathBuf)>,
}

impl WrapperArgs {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut args = Self { words: expand_response_files(words)?, ..Self::default() };
        let mut host_words = Vec::new();
        let mut words = args.words.clone().into_iter();
        while let Some(word) = words.next() {
            let Some((name, value)) = own_option(&word)? else {
                host_words.push(word);
                continue;
            };
            let separate = (name == "mllvm" && value.is_none()).then(|| words.next()).flatten();
            // The driver's own come before the linker's path. Later ones are from -Wl, and lld has them too.
            if matches!(name, "mllvm" | "save-temps") && Flavor::of(&args.host.linker, "") == Flavor::Lld {
                host_words.extend([word.clone()].into_iter().chain(separate.clone()));
            }
            let read = args.read_option(name, value.or(separate.as_deref()).unwrap_or_default());
            read.map_err(|cause| Error::Usage(format!("{}: {cause}", word.display())))?;
        }
        // With -v the driver adds this for the peer's bundler, not for the host linker.
        if args.session.verbose && host_words.last().is_some_and(|word| word == "-verbose" || word == "--verbose") {
            host_words.pop();
        }
        let flavor = Flavor::of(&args.host.linker, args.host_triple.as_deref().unwrap_or_default());
        args.host = HostLine::parse(&args.host.linker, flavor, host_words);
        Ok(args)
    }

    /// clang 19 never hands the options for optimization records to the wrapper, and 22 not in every link.
    pub fn read_driver_words(&mut self, driver_words: &[OsString]) {
        let is_for_records =
            |word: &OsString| RECORD_OPTIONS.contains(&text(word).split('=').next().unwrap_or_default());
        let words = expand_response_files(driver_words).unwrap_or_default().into_iter().filter(is_for_records);
        self.compiler_words.splice(0..0, words.map(|word| (None, word)));
    }

    fn read_option(&mut self, name: &str, value: &OsStr) -> Result<(), String> {
        let word = text(value);
        let options = &mut self.common.options;
        match name {
            "linker-path" => self.host.linker = value.into(),
            "host-triple" => self.host_triple = Some(word),
            "cuda-path" => self.session.cuda_path = Some(value.into()),
            "opt-level" => options.opt_level = Some(parse_opt_level(word.strip_prefix('O').unwrap_or(&word))?),
            "device-debug" => options.debug = true,
            "ptxas-arg" => options.ptxas_args.push(word),
            "device-compiler" => self.compiler_words.push(scoped(value)),
            "device-linker" => self.linker_words.push(scoped(value)),
            "builtin-bitcode" | "offlink-device-lib" => {
                let (triple, path) = scoped(value);
                self.libraries_by_arch.push((triple.unwrap_or_default(), path.into()));
            }
            "bitcode-library" => {
                let (target, path) = word
                    .split_once('=')
                    .and_then(|(id, path)| Some((id.split_once('-')?.1, path)))
                    .ok_or("expected KIND-TRIPLE-ARCH=FILE")?;
                self.libraries_by_arch.push((target.to_owned(), path.into()));
            }
            "should-extract" => self.should_extract.push(word),
            "mllvm" | "offload-opt" => {
                self.common.read_llvm_option(&word, &mut self.session).map_err(|error| error.to_string())?
            }
            "pass-remarks" | "pass-remarks-missed" | "pass-remarks-analysis" => {
                self.read_option("mllvm", format!("-{name}={word}").as_ref())?
            }
            "embed-bitcode" => self.embed_bitcode = true,
            "emit-fatbin-only" => self.fatbin_only = true,
            "override-image" => {
                let parsed = word.split_once('=').and_then(|(kind, path)| {
                    Some((Model::named(kind).filter(|&model| model != Model::None)?, path.into()))
                });
                self.override_images.push(parsed.ok_or("expected openmp=FILE, cuda=FILE or hip=FILE")?);
            }
            "compress" => self.compress = true,
            "compression-level" => self.compression_level = Some(number(&word)?),
            "save-temps" => self.save_temps = true,
            "wrapper-verbose" => self.session.verbose = true,
            "dry-run" => self.session.dry_run = true,
            "print-wrapped-module" => self.print_registration = true,
            "wrapper-jobs" if word == "jobserver" => self.session.jobs = None,
            "wrapper-jobs" => self.session.jobs = Some(number::<std::num::NonZeroUsize>(&word)?.get()),
            "wrapper-time-trace" => self.session.time_trace = Some(value.into()),
            "wrapper-time-trace-granularity" => self.session.time_trace_granularity = Some(number(&word)?),
            "offlink-slice" => options.slice = choice(&word)?,
            "offlink-fallback" => options.no_fallback = choice::<Switch>(&word)? == Switch::Off,
            "offlink-report" => self.reports.push(ReportFile::named(value.as_ref())?),
            "offlink-pass-plugin" => self.session.pass_plugins.push(value.into()),
            "fsave-optimization-record" | "foptimization-record-file" | "foptimization-record-passes" => {
                self.compiler_words.push((None, format!("-{name}={word}").into()));
            }
            "offlink-passes" => options.passes = Some(word),
            "offlink-cache" => self.session.no_cache = choice::<Switch>(&word)? == Switch::Off,
            "offlink-ptxas" => options.ptxas = choice(&word)?,
            "offlink-why" => options.why.push(word),
            "offlink-reproduce" => self.reproduce = Some(value.into()),
            "offlink-stats" => self.session.stats = true,
            _ => self.sycl.read_option(name, &word)?,
        }
        Ok(())
    }

    /// The process-wide settings, with those that only one triple's words give.
    pub fn session_options(&self) -> Result<SessionOptions> {
        let mut session = self.session.clone();
        let triples = self
            .compiler_words
            .iter()
            .chain(&self.linker_words)
            .map(|(triple, _)| triple.as_deref().unwrap_or_default());
        for triple in triples.collect::<std::collections::BTreeSet<_>>() {
            self.device_words(&Target::new(triple, ""), &mut session)?;
        }
        Ok(session)
    }

    pub fn save_temps_start(&self) -> Option<PathBuf> {
        self.save_temps.then(|| side_file_start(&self.host.output))
    }

    /// All that the command line says about `target`. Process-wide settings among it go to `session`.
    pub fn device_words(&self, target: &Target, session: &mut SessionOptions) -> Result<DeviceWords> {
        let applies = |triple: &str| machine_of(triple) == machine_of(&target.triple);
        let select = |words: &Scoped| -> Vec<OsString> {
            words
                .iter()
                .filter(|(triple, _)| triple.as_deref().is_none_or(applies))
                .map(|(_, word)| word.clone())
                .collect()
        };
        let mut words = self.common.clone();
        words.read_compiler_words(&select(&self.compiler_words), session)?;
        words.read_linker_words(&select(&self.linker_words), session)?;
        if target.family() == Family::Spirv {
            words.options.sycl = self.sycl.options.clone();
            words.libraries.extend(self.sycl.libraries().map(|path| (Library::File(path), false)));
        }
        let fits = |id: &str| {
            let arch = ["-sm_", "-gfx"].iter().find_map(|start| Some(&id[id.find(start)? + 1..]));
            id.is_empty() || target.accepts(&Target::new(id, arch.unwrap_or_default()))
        };
        words.libraries.extend(
            self.libraries_by_arch
                .iter()
                .filter(|(id, _)| fits(id))
                .map(|(_, path)| (Library::File(path.clone()), false)),
        );
        Ok(words)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Switch {
    On,
    Off,
}

/// The name and value of `word`, if it is an option of ours.
fn own_option(word: &OsStr) -> Result<Option<(&str, Option<&OsStr>)>> {
    let Some((name, value)) = split_option(word) else { return Ok(None) };
    let usage = options().map(|(usage, _)| usage).find(|usage| usage.split('=').next() == Some(name));
    match usage {
        Some(usage) if usage.contains('=') == value.is_some() || name == "mllvm" => Ok(Some((name, value))),
        // lld's `--save-temps=STAGE`.
        Some("save-temps") => Ok(None),
        Some(usage) => Err(Error::Usage(format!("{}: expected --{usage}", word.display()))),
        None if name.starts_with("offlink-") => {
            Err(Error::Usage(format!("unknown option {}: see `offlink wrap --help`", word.display())))
        }
        None => Ok(None),
    }
}

/// Splits `TRIPLE=WORD`. Any other `=` is part of the word.
fn scoped(value: &OsStr) -> (Option<String>, OsString) {
    let is_triple = |start: &str| Target::new(start, "").family() != Family::Unsupported || start.starts_with("spir");
    match value.to_str().and_then(|value| value.split_once('=')).filter(|(start, _)| is_triple(start)) {
        Some((triple, word)) => (Some(triple.to_owned()), word.into()),
        None => (None, value.to_owned()),
    }
}

fn number<T: std::str::FromStr<Err: ToString>>(word: &str) -> Result<T, String> {
    word.parse().map_err(|error: T::Err| error.to_string())
}

fn choice<T: ValueEnum>(word: &str) -> Result<T, String> {
    T::from_str(word, false).map_err(|_| {
        let names: Vec<_> = T::value_variants()
            .iter()
            .filter_map(|variant| Some(variant.to_possible_value()?.get_name().to_owned()))
            .collect();
        format!("expected one of {}", names.join(", "))
    })
}
