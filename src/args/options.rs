//! Declares the options of `offlink wrap`, which replaces `clang-linker-wrapper`, and of `offlink link`.
//!
//! The options are declared in the order in which the help lists them. SYCL's options are in `sycl.rs`, and
//! `declaration.rs` explains the builder. A *slice* is a group of kernels that is optimized as one module, and a
//! *piece* is a part of a large slice that is compiled separately. A *job* compiles one slice or piece.

use super::command_line::{ScopedArgument, ScopedLibrary};
use super::compiler::RECORD_OPTIONS;
use super::declaration::Affects::{Process, Program, SideOutput};
use super::declaration::{
    Declaration, link_option, link_short_option, offlink_option, own_option, shared_option, wrapper_option,
};
use super::{CommandLine, sycl, to_string};
use crate::cache::remote::Address;
use crate::error::Result;
use crate::model::Model;
use crate::options::{BadValue, ReportFile, parse_opt_level};
use crate::session::DistributorKind;
use crate::target::{self, Target};
use std::ffi::OsStr;
use std::num::{NonZeroUsize, ParseIntError};
use std::path::PathBuf;
use std::sync::LazyLock;

/// Returns the declarations of all options of both commands.
pub fn all() -> &'static [Declaration] {
    static ALL: LazyLock<Vec<Declaration>> = LazyLock::new(|| {
        let groups = [
            link_only_options(),
            compilation_options(),
            remark_options(),
            output_options(),
            execution_options(),
            ignored_options(),
            offlink_specific_options(),
            cluster_options(),
            llvm_options(),
            sycl::declarations(),
        ];
        groups.into_iter().flatten().collect()
    });
    &ALL
}

fn link_only_options() -> Vec<Declaration> {
    vec![
        link_option("emit").choice("The kind of output to write", |args, emit| args.common.options.emit = emit),
        link_option("kernel").repeatable().text(
            "PATTERN",
            "Link only the kernels whose symbol or demangled name contains or matches PATTERN",
            |args, pattern| args.common.options.kernels.push(pattern),
        ),
        link_option("feature").repeatable().allow_hyphen_values().text(
            "FEATURE",
            "Set a target feature, such as +ptx85",
            |args, feature| args.common.options.features.push(feature),
        ),
        // `offlink link` has only one target, so unlike the wrapper's option this one takes no `TRIPLE=`.
        link_option("device-lib").repeatable().path(
            "FILE",
            "Link the needed parts of a device library",
            |args, path| add_library(args, ScopedLibrary { target_id: String::new(), path }),
        ),
        link_option("allow-undefined")
            .flag("Leave undefined symbols for a later link", |args| args.common.options.allow_undefined = true),
        link_short_option('R').repeatable().fallible(
            "pass=REGEX",
            "Print optimization remarks: -Rpass=REGEX, -Rpass-missed=REGEX or -Rpass-analysis=REGEX",
            |args, rest| args.common.apply_remark_option(&format!("-R{rest}")),
        ),
        link_short_option('f')
            .repeatable()
            .fallible(
                "save-optimization-record",
                "Save optimization remarks as YAML: -fsave-optimization-record, -foptimization-record-file=FILE, \
                 -foptimization-record-passes=REGEX",
                |args, rest| args.common.apply_remark_option(&format!("-f{rest}")),
            )
            .validated_by(validate_record_option),
    ]
}

fn compilation_options() -> Vec<Declaration> {
    vec![
        wrapper_option("linker-path", Program)
            .path("PATH", "Run this program as the host linker", |args, linker| args.host.linker = linker),
        wrapper_option("host-triple", Program).text(
            "TRIPLE",
            "Compile the host object that registers the images for this triple",
            |args, triple| args.host_triple = Some(triple),
        ),
        shared_option("cuda-path", Process).path(
            "DIR",
            "Look in this CUDA toolkit first for ptxas and nvlink",
            |args, path| args.session.cuda_path = Some(path),
        ),
        shared_option("opt-level", Program).short('O').wrapper_value_name("O<n>").parsed(
            "LEVEL",
            "Set the optimization level of LTO, code generation and ptxas [default: 2, and 3 for ptxas]",
            |value| parse_opt_level(to_string(value).trim_start_matches('O')),
            |args, level| args.common.options.opt_level = Some(level),
        ),
        wrapper_option("device-debug", Program)
            .short('g')
            .flag("Keep line information through ptxas, or all debug information at -O0", |args| {
                args.common.options.debug = true
            }),
        shared_option("ptxas-arg", Program).repeatable().allow_hyphen_values().text(
            "ARG",
            "Pass an argument to ptxas",
            |args, argument| args.common.options.ptxas_args.push(argument),
        ),
        wrapper_option("device-compiler", Program).parsed(
            "[TRIPLE=]ARG",
            "Apply a clang option, such as -O, -g or -mllvm, to the device link",
            parse_scoped_argument,
            |args, argument| args.compiler_args.push(argument),
        ),
        wrapper_option("device-linker", Program).parsed(
            "[TRIPLE=]ARG",
            "Add a device library, or pass an argument to the device linker",
            parse_scoped_argument,
            |args, argument| args.linker_args.push(argument),
        ),
        wrapper_option("builtin-bitcode", Program).parsed(
            "[TRIPLE=]FILE",
            "Link the needed parts of a bitcode library",
            parse_library_for_triple,
            add_library,
        ),
        wrapper_option("bitcode-library", Program).parsed(
            "KIND-TRIPLE-ARCH=FILE",
            "Link the needed parts of a bitcode library, for one architecture",
            parse_library_for_arch,
            add_library,
        ),
        wrapper_option("should-extract", Program).text(
            "ARCH,...",
            "Link archive members for ARCH even if no object file has code for it",
            |args, list| args.should_extract.extend(list.split(',').map(str::to_owned)),
        ),
    ]
}

fn remark_options() -> Vec<Declaration> {
    vec![
        wrapper_option("pass-remarks", SideOutput).fallible(
            "REGEX",
            "Print remarks on the optimizations that matching passes made",
            |args, pattern| add_llvm_option(args, &format!("-pass-remarks={pattern}")),
        ),
        wrapper_option("pass-remarks-missed", SideOutput).fallible(
            "REGEX",
            "Print remarks on the optimizations that matching passes missed",
            |args, pattern| add_llvm_option(args, &format!("-pass-remarks-missed={pattern}")),
        ),
        wrapper_option("pass-remarks-analysis", SideOutput).fallible(
            "REGEX",
            "Print the analysis remarks of matching passes",
            |args, pattern| add_llvm_option(args, &format!("-pass-remarks-analysis={pattern}")),
        ),
        own_option("fsave-optimization-record", SideOutput)
            .flag("Save optimization remarks as YAML, in <output>.opt.yaml", |args| {
                add_compiler_argument(args, "-fsave-optimization-record")
            }),
        own_option("foptimization-record-file", SideOutput).text(
            "FILE",
            "Save optimization remarks as YAML, in FILE",
            |args, file| add_compiler_argument(args, &format!("-foptimization-record-file={file}")),
        ),
        own_option("foptimization-record-passes", SideOutput).text(
            "REGEX",
            "Save only the optimization remarks of matching passes",
            |args, pattern| add_compiler_argument(args, &format!("-foptimization-record-passes={pattern}")),
        ),
    ]
}

fn output_options() -> Vec<Declaration> {
    vec![
        wrapper_option("embed-bitcode", Program)
            .flag("Embed optimized bitcode in place of machine code, for OpenMP's JIT", |args| {
                args.embed_bitcode = true
            }),
        wrapper_option("emit-fatbin-only", Program)
            .flag("Write the fat binary or offload bundle, and run no host linker", |args| args.fatbin_only = true),
        wrapper_option("override-image", Program).parsed(
            "KIND=FILE",
            "Register FILE as the image, and link no device code",
            parse_override_image,
            |args, image| args.override_images.push(image),
        ),
        wrapper_option("compress", Program)
            .flag("Compress the CUDA fat binary and the HIP offload bundle", |args| args.compress = true),
        wrapper_option("compression-level", Program).parsed(
            "N",
            "Set the zstd level of --compress",
            parse_number,
            |args, level| args.compression_level = Some(level),
        ),
        shared_option("save-temps", SideOutput)
            .flag("Keep the intermediate files, beside the output", |args| args.save_temps = true),
    ]
}

fn execution_options() -> Vec<Declaration> {
    vec![
        wrapper_option("wrapper-verbose", Process)
            .long("verbose")
            .short('v')
            .flag("Print the slices and the commands", |args| args.session.verbose = true),
        shared_option("dry-run", Program)
            .flag("Print the slices and the commands, and run nothing", |args| args.session.dry_run = true),
        wrapper_option("print-wrapped-module", SideOutput)
            .flag("Print the IR of the host object that registers the images", |args| args.print_registration = true),
        wrapper_option("wrapper-jobs", Process).long("jobs").short('j').alias("wrapper-jobs").parsed(
            "N",
            "Use at most N threads [default: follow make's jobserver, or else use all cores]",
            parse_thread_count,
            |args, count| args.session.jobs = count,
        ),
        wrapper_option("wrapper-time-trace", SideOutput).long("time-trace").alias("wrapper-time-trace").path(
            "FILE",
            "Write a Chrome trace, with each slice and pass",
            |args, file| args.session.time_trace = Some(file),
        ),
        wrapper_option("wrapper-time-trace-granularity", Process).parsed(
            "N",
            "Leave passes that take less than N microseconds out of the trace",
            parse_number,
            |args, microseconds| args.session.time_trace_granularity = Some(microseconds),
        ),
    ]
}

fn ignored_options() -> Vec<Declaration> {
    // `no-canonical-prefixes` is about how the wrapper finds the tools beside itself, and offlink has none there. With
    // `no-lto`, AMD's wrapper compiles bitcode with clang and not in the linker, and offlink uses neither.
    let mut names = vec!["clang-backend", "no-canonical-prefixes", "no-lto"];
    for family in target::families() {
        names.extend(family.options.ignored_wrapper_flags);
    }
    names.into_iter().map(|name| wrapper_option(name, Process).ignored_flag()).collect()
}

fn offlink_specific_options() -> Vec<Declaration> {
    vec![
        offlink_option("slice", Process).choice(
            "How to group the kernels into slices, which are optimized in parallel and cached",
            |args, mode| args.common.options.slice = mode,
        ),
        offlink_option("fallback", Process).choice(
            "Whether to link again as one module if a sliced link fails, and to run the replaced program on inputs \
             that no build of offlink can read; if off, both are errors",
            |args, switch: Switch| args.common.options.no_fallback = switch == Switch::Off,
        ),
        offlink_option("report", SideOutput).repeatable().parsed(
            "FILE",
            "Write a kernel report to a .json, .html or .txt file, or - for the terminal. \
             With {output} in FILE, each link gets its own",
            |value| ReportFile::from_path(value.as_ref()),
            |args, report| args.reports.push(report),
        ),
        offlink_option("pass-plugin", Program).alias("load-pass-plugin").repeatable().path(
            "FILE",
            "Load a pass plugin",
            |args, file| args.session.pass_plugins.push(file),
        ),
        offlink_option("passes", Program).text(
            "PIPELINE",
            "Run this pass pipeline in place of lto<On>",
            |args, pipeline| args.common.options.passes = Some(pipeline),
        ),
        offlink_option("cache", Process)
            .choice("Whether to use the cache, both local and remote", |args, switch: Switch| {
                args.session.no_cache = switch == Switch::Off
            }),
        offlink_option("ptxas", Process).choice(
            "Whether to assemble with `ptxas -c`, or with `ptxas -ewp` where a slice calls nothing outside itself",
            |args, mode| args.common.options.ptxas = mode,
        ),
        own_option("offlink-gc-kernels", Process).choice(
            "Whether to drop the kernels that no host code can launch [default: on if the link has --gc-sections]",
            |args, switch: Switch| args.gc_kernels = Some(switch == Switch::On),
        ),
        own_option("offlink-device-lib", Program).parsed(
            "FILE",
            "Link the needed parts of a device library",
            parse_library_for_triple,
            add_library,
        ),
        offlink_option("why", SideOutput).repeatable().text(
            "SYMBOL",
            "Print which input defines SYMBOL, and which reference pulled that input into the link",
            |args, symbol| args.common.options.why.push(symbol),
        ),
        offlink_option("reproduce", SideOutput).path(
            "FILE",
            "Pack the link into a tar file, to replay it elsewhere",
            |args, file| args.reproduce = Some(file),
        ),
        offlink_option("stats", SideOutput)
            .flag("Print the time of each step, the slowest slices, and the cache's hits and misses", |args| {
                args.session.stats = true
            }),
        offlink_option("piece-size", Process).hidden().parsed(
            "N",
            "Cut even small slices into pieces of N instructions",
            parse_number,
            |args, size| args.common.options.piece_size = Some(size),
        ),
        offlink_option("shard-size", Process).hidden().parsed(
            "N",
            "Optimize even small slices as shards of N instructions, or with 0 no slice",
            parse_number,
            |args, size| args.common.options.shard_size = Some(size),
        ),
        offlink_option("save-jobs", SideOutput).hidden().path(
            "DIR",
            "Write each job to DIR, for `offlink run-job`",
            |args, directory| args.session.job_directory = Some(directory),
        ),
    ]
}

/// Declares the options that involve other machines.
///
/// An empty URL or distributor cancels an earlier one, such as one from `OFFLINK_FLAGS`.
fn cluster_options() -> Vec<Declaration> {
    vec![
        offlink_option("remote-cache", Process).secret().fallible(
            "URL",
            "Ask a shared cache when the local one misses: file://, s3://, or http(s):// for WebDAV",
            set_remote_cache,
        ),
        offlink_option("remote-cache-mode", Process)
            .choice("Whether to upload results to the remote cache", |args, mode| {
                args.session.remote_cache_mode = mode
            }),
        offlink_option("distributor", Process).parsed(
            "slurm|PROGRAM",
            "Compile on other machines, with Slurm or through a distributor program for LLVM's DTLTO",
            parse_distributor,
            |args, distributor| args.session.distributor = distributor,
        ),
        offlink_option("distributor-arg", Process).repeatable().allow_hyphen_values().text(
            "ARG",
            "Pass an argument to srun, or to the distributor program",
            |args, argument| args.session.distributor_args.push(argument.into()),
        ),
        offlink_option("distribute-all", Process)
            .hidden()
            .flag("Give every job to Slurm, however short the link is", |args| args.session.distributes_all = true),
    ]
}

/// Declares the options that pass an option to LLVM.
///
/// These options are declared late because `offlink link` applies options in the order of their declarations, and an
/// LLVM option such as `-passes` must win over offlink's own.
fn llvm_options() -> Vec<Declaration> {
    vec![
        shared_option("mllvm", Program).alias("offload-opt").repeatable().allow_hyphen_values().fallible(
            "OPTION",
            "Set an LLVM option. `offlink wrap` also takes `-mllvm OPTION`",
            add_llvm_option,
        ),
        wrapper_option("offload-opt", Program).fallible("OPTION", "Set an LLVM option", add_llvm_option),
    ]
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Switch {
    #[default]
    On,
    Off,
}

fn add_llvm_option(args: &mut CommandLine, option: &str) -> Result<()> {
    args.common.apply_llvm_option(option, &mut args.session)
}

fn add_compiler_argument(args: &mut CommandLine, argument: &str) {
    args.compiler_args.push(ScopedArgument::for_all_targets(argument));
}

fn add_library(args: &mut CommandLine, library: ScopedLibrary) {
    args.device_libraries.push(library);
}

fn set_remote_cache(args: &mut CommandLine, url: &str) -> Result<()> {
    args.session.remote_cache = if url.is_empty() { None } else { Some(Address::parse(url)?) };
    Ok(())
}

/// Parses `[TRIPLE=]ARG`. The text before the first `=` counts as a triple only if it is a supported one, or starts
/// with `spir`. Otherwise all of `value` is the argument, as in `--cuda-path=DIR`.
pub(super) fn parse_scoped_argument(value: &OsStr) -> Result<ScopedArgument, BadValue> {
    if let Some((triple, argument)) = value.to_str().and_then(|value| value.split_once('='))
        && (Target::new(triple, "").is_supported() || triple.starts_with("spir"))
    {
        return Ok(ScopedArgument { triple: Some(triple.to_owned()), argument: argument.into() });
    }
    Ok(ScopedArgument::for_all_targets(value))
}

/// Parses `[TRIPLE=]FILE`.
fn parse_library_for_triple(value: &OsStr) -> Result<ScopedLibrary, BadValue> {
    let ScopedArgument { triple, argument } = parse_scoped_argument(value)?;
    Ok(ScopedLibrary { target_id: triple.unwrap_or_default(), path: argument.into() })
}

/// Parses `KIND-TRIPLE-ARCH=FILE`, and ignores the kind.
fn parse_library_for_arch(value: &OsStr) -> Result<ScopedLibrary, BadValue> {
    if let Some((id, path)) = to_string(value).split_once('=')
        && let Some((_kind, triple_and_arch)) = id.split_once('-')
    {
        return Ok(ScopedLibrary { target_id: triple_and_arch.to_owned(), path: path.into() });
    }
    Err(BadValue::Expected("KIND-TRIPLE-ARCH=FILE".into()))
}

/// Parses `KIND=FILE`, where the kind is a programming model, such as `openmp` or `hip`.
fn parse_override_image(value: &OsStr) -> Result<(Model, PathBuf), BadValue> {
    if let Some((kind, path)) = to_string(value).split_once('=')
        && let Some(model) = Model::from_name(kind)
        && model != Model::None
    {
        return Ok((model, path.into()));
    }
    Err(BadValue::Expected("openmp=FILE, cuda=FILE or hip=FILE".into()))
}

/// Checks that `-f` followed by `rest` is one of clang's options for optimization records.
fn validate_record_option(rest: &OsStr) -> Result<(), BadValue> {
    let option = format!("-f{}", to_string(rest));
    let name = option.split('=').next().unwrap_or_default();
    if !RECORD_OPTIONS.contains(&name) {
        return Err(BadValue::Expected(format!("one of {}", RECORD_OPTIONS.join(", "))));
    }
    Ok(())
}

fn parse_number<T: std::str::FromStr<Err = ParseIntError>>(value: &OsStr) -> Result<T, BadValue> {
    Ok(to_string(value).parse()?)
}

/// Parses `slurm` or the path of a program. An empty value means no distributor.
fn parse_distributor(value: &OsStr) -> Result<Option<DistributorKind>, BadValue> {
    Ok(match value.to_str() {
        Some("") => None,
        Some("slurm") => Some(DistributorKind::Slurm),
        _ => Some(DistributorKind::Program(value.into())),
    })
}

/// Parses a positive number, or `jobserver`, which asks for the default.
fn parse_thread_count(value: &OsStr) -> Result<Option<usize>, BadValue> {
    if value == "jobserver" {
        return Ok(None);
    }
    Ok(Some(parse_number::<NonZeroUsize>(value)?.get()))
}
