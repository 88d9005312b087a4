//! Every option of the wrapper and of `offlink link`, in the order of their help. SYCL's are in `sycl.rs`.

use super::declaration::{Declaration, both, letter, link, ours, wrapper};
use super::device::RECORD_OPTIONS;
use super::{CommandLine, sycl, text};
use crate::cache::remote::Address;
use crate::error::Result;
use crate::model::Model;
use crate::options::{BadValue, ReportFile, parse_opt_level};
use crate::session::DistributorKind;
use crate::target::Target;
use std::ffi::{OsStr, OsString};
use std::num::{NonZeroUsize, ParseIntError};
use std::path::PathBuf;
use std::sync::LazyLock;

pub fn all() -> &'static [Declaration] {
    static ALL: LazyLock<Vec<Declaration>> = LazyLock::new(|| {
        let groups = [
            of_link_alone(),
            of_compiling(),
            of_remarks(),
            of_outputs(),
            of_running(),
            our_own(),
            of_other_machines(),
            of_llvm(),
            sycl::declarations(),
        ];
        groups.into_iter().flatten().collect()
    });
    &ALL
}

fn of_link_alone() -> Vec<Declaration> {
    vec![
        link("emit").choice("What to make", |to, emit| to.common.options.emit = emit),
        link("kernel").repeats().text(
            "PATTERN",
            "Link only the kernels whose symbol or name holds or matches this",
            |to, pattern| to.common.options.kernels.push(pattern),
        ),
        link("feature").repeats().takes_dashes().text("FEATURE", "A target feature, such as +ptx85", |to, feature| {
            to.common.options.features.push(feature)
        }),
        // Unlike the wrapper's, this has one target, so its file cannot start with a triple.
        link("device-lib")
            .repeats()
            .path("FILE", "A device library, linked as far as needed", |to, file| add_library(to, (None, file.into()))),
        link("allow-undefined")
            .flag("Leave undefined symbols for a later link", |to| to.common.options.allow_undefined = true),
        letter('R').repeats().checked(
            "pass=REGEX",
            "Print remarks: -Rpass=REGEX, -Rpass-missed=REGEX or -Rpass-analysis=REGEX",
            |to, rest| to.common.read_compiler_words(&[format!("-R{rest}").into()], &mut to.session),
        ),
        letter('f')
            .repeats()
            .checked(
                "save-optimization-record",
                "Record remarks as YAML: -fsave-optimization-record, -foptimization-record-file=FILE, \
             -foptimization-record-passes=REGEX",
                |to, rest| to.common.read_compiler_words(&[format!("-f{rest}").into()], &mut to.session),
            )
            .only_if(is_record_option),
    ]
}

fn of_compiling() -> Vec<Declaration> {
    vec![
        wrapper("linker-path").path("PATH", "The host linker", |to, linker| to.host.linker = linker),
        wrapper("host-triple")
            .text("TRIPLE", "The target of the registration object", |to, triple| to.host_triple = Some(triple)),
        both("cuda-path").path("DIR", "The CUDA toolkit", |to, folder| to.session.cuda_path = Some(folder)),
        both("opt-level").short('O').value_in_wrapper("O<n>").parsed(
            "LEVEL",
            "The level of LTO, code generation and ptxas [default: 2, and 3 for ptxas]",
            |word| parse_opt_level(text(word).trim_start_matches('O')),
            |to, level| to.common.options.opt_level = Some(level),
        ),
        wrapper("device-debug")
            .short('g')
            .flag("Keep line or debug information through ptxas", |to| to.common.options.debug = true),
        both("ptxas-arg")
            .repeats()
            .takes_dashes()
            .text("ARG", "An argument for ptxas", |to, word| to.common.options.ptxas_args.push(word)),
        wrapper("device-compiler").parsed("[TRIPLE=]ARG", "A clang option for the device link", scoped, |to, word| {
            to.compiler_words.push(word)
        }),
        wrapper("device-linker").parsed(
            "[TRIPLE=]ARG",
            "A device library, or an argument for the device linker",
            scoped,
            |to, word| to.linker_words.push(word),
        ),
        wrapper("builtin-bitcode").parsed(
            "[TRIPLE=]FILE",
            "A bitcode library, linked as far as needed",
            scoped,
            add_library,
        ),
        wrapper("bitcode-library").parsed(
            "KIND-TRIPLE-ARCH=FILE",
            "The same, for one architecture",
            library_for_arch,
            add_library,
        ),
        wrapper("should-extract").text("ARCH", "Link archive members for ARCH though no object has it", |to, arch| {
            to.should_extract.push(arch)
        }),
    ]
}

fn of_remarks() -> Vec<Declaration> {
    vec![
        wrapper("pass-remarks").checked("REGEX", "Print remarks of passes that did something", |to, pattern| {
            set_llvm_option(to, &format!("-pass-remarks={pattern}"))
        }),
        wrapper("pass-remarks-missed").checked("REGEX", "Print remarks of passes that could not", |to, pattern| {
            set_llvm_option(to, &format!("-pass-remarks-missed={pattern}"))
        }),
        wrapper("pass-remarks-analysis").checked("REGEX", "Print remarks that explain why", |to, pattern| {
            set_llvm_option(to, &format!("-pass-remarks-analysis={pattern}"))
        }),
        wrapper("fsave-optimization-record").flag("Write the remarks as YAML, to <output>.opt.yaml", |to| {
            to.compiler_words.push((None, "-fsave-optimization-record".into()))
        }),
        wrapper("foptimization-record-file").text("FILE", "Write them to FILE", |to, file| {
            to.compiler_words.push((None, format!("-foptimization-record-file={file}").into()))
        }),
        wrapper("foptimization-record-passes").text("REGEX", "Write only those of these passes", |to, pattern| {
            to.compiler_words.push((None, format!("-foptimization-record-passes={pattern}").into()))
        }),
    ]
}

fn of_outputs() -> Vec<Declaration> {
    vec![
        wrapper("embed-bitcode").flag("Embed optimized bitcode, for OpenMP's JIT", |to| to.embed_bitcode = true),
        wrapper("emit-fatbin-only").flag("Write the fat binary and run no host linker", |to| to.fatbin_only = true),
        wrapper("override-image").parsed(
            "KIND=FILE",
            "Register FILE and link no device code",
            image_of_model,
            |to, image| to.override_images.push(image),
        ),
        wrapper("compress").flag("Compress the HIP bundle", |to| to.compress = true),
        wrapper("compression-level")
            .parsed("N", "The zstd level for that", number, |to, level| to.compression_level = Some(level)),
        both("save-temps").flag("Keep every stage, beside the output", |to| to.save_temps = true),
    ]
}

fn of_running() -> Vec<Declaration> {
    vec![
        wrapper("wrapper-verbose").link("verbose").short('v').flag("Print the steps", |to| to.session.verbose = true),
        both("dry-run").flag("Print the steps and run none", |to| to.session.dry_run = true),
        wrapper("print-wrapped-module")
            .flag("Print the IR of the registration object", |to| to.print_registration = true),
        wrapper("wrapper-jobs").link("jobs").short('j').alias("wrapper-jobs").parsed(
            "N",
            "At most N threads; the default is make's jobserver or all cores",
            thread_count,
            |to, count| to.session.jobs = count,
        ),
        wrapper("wrapper-time-trace").link("time-trace").alias("wrapper-time-trace").path(
            "FILE",
            "Write a Chrome trace",
            |to, file| to.session.time_trace = Some(file),
        ),
        wrapper("wrapper-time-trace-granularity").parsed(
            "N",
            "The shortest pass to trace, in microseconds",
            number,
            |to, micros| to.session.time_trace_granularity = Some(micros),
        ),
        wrapper("clang-backend").without_effect(),
    ]
}

fn our_own() -> Vec<Declaration> {
    vec![
        ours("slice").choice("How finely to cut the program", |to, mode| to.common.options.slice = mode),
        ours("fallback").choice("Whether to link as one module if slicing fails, or to stop", |to, switch: Switch| {
            to.common.options.no_fallback = switch == Switch::Off
        }),
        ours("report").repeats().parsed(
            "FILE",
            "Write a kernel report: .json, .html or .txt, or - for the terminal. {output} differs for each link",
            |word| ReportFile::named(word.as_ref()),
            |to, report| to.reports.push(report),
        ),
        ours("pass-plugin")
            .alias("load-pass-plugin")
            .repeats()
            .path("FILE", "Load a pass plugin", |to, file| to.session.pass_plugins.push(file)),
        ours("passes").text("PIPELINE", "Replaces lto<On>", |to, pipeline| to.common.options.passes = Some(pipeline)),
        ours("cache").choice("Whether to use the caches, local and remote", |to, switch: Switch| {
            to.session.no_cache = switch == Switch::Off
        }),
        ours("ptxas").choice("`ptxas -c`, or `-ewp` for closed slices", |to, mode| to.common.options.ptxas = mode),
        wrapper("offlink-device-lib").parsed("FILE", "A device library, linked as far as needed", scoped, add_library),
        ours("why").repeats().text("SYMBOL", "Say which input gave SYMBOL, and what pulled it in", |to, symbol| {
            to.common.options.why.push(symbol)
        }),
        ours("reproduce").path("FILE", "Pack the link into a tar file, to replay it elsewhere", |to, file| {
            to.reproduce = Some(file)
        }),
        ours("stats")
            .flag("Print the time of each step, cache hits and the slowest slices", |to| to.session.stats = true),
        ours("piece-size").hidden().parsed(
            "N",
            "Cut even small slices, into pieces of N instructions",
            number,
            |to, size| to.common.options.piece_size = Some(size),
        ),
        ours("save-jobs").hidden().path("DIR", "Write each job there, for `offlink run-job`", |to, folder| {
            to.session.job_directory = Some(folder)
        }),
    ]
}

/// An empty URL or distributor takes back an earlier one, such as that of `OFFLINK_FLAGS`.
fn of_other_machines() -> Vec<Declaration> {
    vec![
        ours("remote-cache").secret().checked(
            "URL",
            "A cache behind the local one: file://, s3://, or http(s):// for WebDAV",
            |to, url| {
                to.session.remote_cache = (!url.is_empty()).then(|| Address::parse(url)).transpose()?;
                Ok(())
            },
        ),
        ours("remote-cache-mode").choice("Whether to add to it", |to, mode| to.session.remote_cache_mode = mode),
        ours("distributor").parsed(
            "slurm|PROGRAM",
            "Compile on Slurm, or through a distributor of LLVM's DTLTO",
            engine,
            |to, engine| to.session.distributor = engine,
        ),
        ours("distributor-arg").repeats().takes_dashes().text(
            "ARG",
            "An argument for srun, or for that program",
            |to, word| to.session.distributor_args.push(word.into()),
        ),
        ours("distribute-all")
            .hidden()
            .flag("Give Slurm every job, however short the link", |to| to.session.distributes_all = true),
    ]
}

/// These come late, since `offlink link` applies options in this order, and LLVM's win over our own.
fn of_llvm() -> Vec<Declaration> {
    vec![
        both("mllvm").alias("offload-opt").repeats().takes_dashes().checked(
            "OPTION",
            "An LLVM option; the wrapper also takes `-mllvm OPTION`",
            set_llvm_option,
        ),
        wrapper("offload-opt").checked("OPTION", "An LLVM option", set_llvm_option),
    ]
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Switch {
    #[default]
    On,
    Off,
}

fn set_llvm_option(to: &mut CommandLine, option: &str) -> Result<()> {
    to.common.read_llvm_option(option, &mut to.session)
}

fn add_library(to: &mut CommandLine, (id, path): (Option<String>, OsString)) {
    to.libraries_by_arch.push((id.unwrap_or_default(), path.into()));
}

/// Splits `TRIPLE=WORD`. Any other `=` is part of the word.
fn scoped(value: &OsStr) -> Result<(Option<String>, OsString), BadValue> {
    let is_triple = |start: &str| Target::new(start, "").is_supported() || start.starts_with("spir");
    Ok(match value.to_str().and_then(|value| value.split_once('=')).filter(|(start, _)| is_triple(start)) {
        Some((triple, word)) => (Some(triple.to_owned()), word.into()),
        None => (None, value.to_owned()),
    })
}

fn library_for_arch(value: &OsStr) -> Result<(Option<String>, OsString), BadValue> {
    let value = text(value);
    let parts = value.split_once('=').and_then(|(id, path)| Some((id.split_once('-')?.1, path)));
    let (triple_and_arch, path) = parts.ok_or_else(|| BadValue::Expected("KIND-TRIPLE-ARCH=FILE".into()))?;
    Ok((Some(triple_and_arch.to_owned()), path.into()))
}

fn image_of_model(value: &OsStr) -> Result<(Model, PathBuf), BadValue> {
    match text(value).split_once('=').map(|(kind, path)| (Model::named(kind), path)) {
        Some((Some(model), path)) if model != Model::None => Ok((model, path.into())),
        _ => Err(BadValue::Expected("openmp=FILE, cuda=FILE or hip=FILE".into())),
    }
}

fn is_record_option(rest: &OsStr) -> Result<(), BadValue> {
    let word = format!("-f{}", text(rest));
    let is_known = RECORD_OPTIONS.contains(&word.split('=').next().unwrap_or_default());
    if is_known { Ok(()) } else { Err(BadValue::Expected(format!("one of {}", RECORD_OPTIONS.join(", ")))) }
}

fn number<T: std::str::FromStr<Err = ParseIntError>>(word: &OsStr) -> Result<T, BadValue> {
    Ok(text(word).parse()?)
}

fn engine(word: &OsStr) -> Result<Option<DistributorKind>, BadValue> {
    Ok((!word.is_empty())
        .then(|| if word == "slurm" { DistributorKind::Slurm } else { DistributorKind::Program(word.into()) }))
}

fn thread_count(word: &OsStr) -> Result<Option<usize>, BadValue> {
    if word == "jobserver" { Ok(None) } else { Ok(Some(number::<NonZeroUsize>(word)?.get())) }
}
