//! `offlink link`: the device link alone.

use crate::args::device::{DeviceWords, Library, RECORD_OPTIONS};
use crate::args::wrapper::Switch;
use crate::error::Result;
use crate::options::sycl::SyclOptions;
use crate::options::{DeviceOptions, Emit, PtxasMode, ReportFile, SliceMode, parse_opt_level, side_file_start};
use crate::reproduce::{self, Replay};
use crate::session::{Session, SessionOptions};
use crate::standalone::{self, Request};
use crate::{device, report};
use bytes::Bytes;
use std::collections::HashSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Link {
    /// Host objects, archives, containers, device objects, .bc or .ll files
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// A GPU such as sm_90 or gfx90a:xnack+, or for the CPU target `generic` or a processor. SYCL needs none
    #[arg(long)]
    arch: Option<String>,
    /// The target triple, where --arch and the inputs do not tell it
    #[arg(long)]
    triple: Option<String>,
    /// A library to link only as far as needed
    #[arg(long, value_name = "FILE")]
    device_lib: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// The output, or - for standard output
    #[arg(short, long)]
    output: PathBuf,
    /// The level of LTO, code generation and ptxas [default: 2, and 3 for ptxas]
    #[arg(short = 'O', long, value_name = "LEVEL", value_parser = |level: &str| parse_opt_level(level.trim_start_matches('O')))]
    opt_level: Option<u8>,
    /// Keep line information through ptxas
    #[arg(short = 'g')]
    debug: bool,
    #[arg(long, value_enum, default_value_t)]
    slice: SliceMode,
    /// Whether to link as one module if slicing fails, or to stop
    #[arg(long, value_enum, default_value = "on")]
    fallback: Switch,
    /// Replaces lto<On>
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
    #[arg(long, value_enum, default_value = "on")]
    cache: Switch,
    #[arg(long, value_enum, default_value_t)]
    ptxas: PtxasMode,
    /// An argument for ptxas
    #[arg(long, allow_hyphen_values = true, value_name = "ARG")]
    ptxas_arg: Vec<String>,
    /// A target feature, such as +ptx85
    #[arg(long, allow_hyphen_values = true)]
    feature: Vec<String>,
    /// An LLVM option
    #[arg(long, visible_alias = "offload-opt", allow_hyphen_values = true, value_name = "OPTION")]
    mllvm: Vec<String>,
    /// Print remarks: -Rpass=REGEX, -Rpass-missed=REGEX or -Rpass-analysis=REGEX
    #[arg(short = 'R', value_name = "pass=REGEX")]
    remarks: Vec<String>,
    /// Record remarks as YAML: -fsave-optimization-record, -foptimization-record-file=FILE, -foptimization-record-passes=REGEX
    #[arg(short = 'f', value_name = "save-optimization-record", value_parser = record_option)]
    record: Vec<String>,
    /// Write a kernel report: .json, .html or .txt, or - for the terminal
    #[arg(long, value_name = "FILE", value_parser = |path: &str| ReportFile::named(path.as_ref()))]
    report: Vec<ReportFile>,
    /// The options of SYCL's post-link step, as for sycl-post-link
    #[arg(long, visible_alias = "post-link-options", allow_hyphen_values = true, value_name = "WORDS")]
    sycl_post_link_options: Vec<String>,
    /// Link only the kernels whose symbol or name holds or matches this
    #[arg(long, value_name = "PATTERN")]
    kernel: Vec<String>,
    /// Load a pass plugin
    #[arg(long, visible_alias = "load-pass-plugin", value_name = "FILE")]
    pass_plugin: Vec<PathBuf>,
    /// Leave undefined symbols for a later link
    #[arg(long)]
    allow_undefined: bool,
    /// Say which input gave a symbol, and what pulled it in
    #[arg(long, value_name = "SYMBOL")]
    why: Vec<String>,
    #[arg(long, value_name = "DIR")]
    cuda_path: Option<PathBuf>,
    /// At most this many threads
    #[arg(short, long, visible_alias = "wrapper-jobs", value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Keep every stage, beside the output
    #[arg(long)]
    save_temps: bool,
    /// Pack the link into a tar file, to replay it elsewhere
    #[arg(long, value_name = "FILE")]
    reproduce: Option<PathBuf>,
    /// Print the time of each step, cache hits and the slowest slices
    #[arg(long)]
    stats: bool,
    /// Write a Chrome trace
    #[arg(long, visible_alias = "wrapper-time-trace", value_name = "FILE")]
    time_trace: Option<PathBuf>,
    /// Print the steps
    #[arg(short, long)]
    verbose: bool,
    /// Print the steps and run none
    #[arg(long)]
    dry_run: bool,
}

fn record_option(rest: &str) -> Result<String, String> {
    let word = format!("-f{rest}");
    let is_known = RECORD_OPTIONS.contains(&word.split('=').next().unwrap_or_default());
    if is_known { Ok(word) } else { Err(format!("expected one of {}", RECORD_OPTIONS.join(", "))) }
}

impl Link {
    /// `given` are the words that were parsed into `self`.
    pub fn run(&self, given: &[OsString]) -> Result<()> {
        let mut options = SessionOptions {
            jobs: self.jobs.map(NonZeroUsize::get),
            verbose: self.verbose,
            dry_run: self.dry_run,
            no_cache: self.cache == Switch::Off,
            stats: self.stats,
            time_trace: self.time_trace.clone(),
            cuda_path: self.cuda_path.clone(),
            pass_plugins: self.pass_plugin.clone(),
            ..SessionOptions::default()
        };
        let words = self.device_words(&mut options)?;
        let session = Session::new(options);
        session.finish(self.link(&session, words, given))
    }

    fn device_words(&self, session: &mut SessionOptions) -> Result<DeviceWords> {
        let post_link = self.sycl_post_link_options.iter().flat_map(|words| words.split_whitespace());
        let options = DeviceOptions {
            emit: self.emit,
            opt_level: self.opt_level,
            debug: self.debug,
            slice: self.slice,
            no_fallback: self.fallback == Switch::Off,
            passes: self.passes.clone(),
            features: self.feature.clone(),
            ptxas: self.ptxas,
            ptxas_args: self.ptxas_arg.clone(),
            allow_undefined: self.allow_undefined,
            why: self.why.clone(),
            save_temps: self.save_temps.then(|| side_file_start(&self.output)),
            kernels: self.kernel.clone(),
            sycl: SyclOptions { post_link: post_link.map(str::to_owned).collect(), ..SyclOptions::default() },
            ..DeviceOptions::default()
        };
        let libraries = self.device_lib.iter().map(|path| (Library::File(path.clone()), false)).collect();
        let mut words = DeviceWords { options, libraries, search_dirs: Vec::new() };
        let as_for_clang = self.remarks.iter().map(|remark| format!("-R{remark}")).chain(self.record.iter().cloned());
        words.read_compiler_words(&as_for_clang.map(Into::into).collect::<Vec<_>>(), session)?;
        self.mllvm.iter().try_for_each(|option| words.read_llvm_option(option, session))?;
        Ok(words)
    }

    fn link(&self, session: &Session, words: DeviceWords, given: &[OsString]) -> Result<()> {
        let request = Request { arch: self.arch.as_deref(), triple: self.triple.as_deref(), words };
        let job = self.read_inputs(session).and_then(|files| standalone::job(session, &files, request));
        if let Some(archive) = &self.reproduce {
            let replay = Replay { command: "link", words: given, output: &self.output, has_elf_host_link: false };
            reproduce::write(session, archive, &replay)?;
        }
        let jobs = [job?];
        let linked = device::link(session, &jobs)?;
        report::write_for_link(session, &linked, &self.report, &self.output)?;
        if self.dry_run { Ok(()) } else { super::link_output::write(&linked[0], &self.output) }
    }

    /// A file that is named twice is linked once.
    fn read_inputs(&self, session: &Session) -> Result<Vec<(PathBuf, Bytes)>> {
        let mut seen = HashSet::new();
        let inputs = self.inputs.iter().filter(|path| path.canonicalize().map_or(true, |real| seen.insert(real)));
        inputs.map(|path| Ok((path.clone(), session.read_input(path)?))).collect()
    }
}
