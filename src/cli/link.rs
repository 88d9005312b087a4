//! `offlink link`: the device link alone.

use crate::args::device::{DeviceWords, Library, RECORD_OPTIONS};
use crate::args::host::{Directive, Flavor, HostLine};
use crate::args::wrapper::Switch;
use crate::device::{self, Job};
use crate::error::{Error, Result};
use crate::inputs::{self, Bare, Inputs};
use crate::options::sycl::SyclOptions;
use crate::options::{DeviceOptions, Emit, PtxasMode, ReportFile, SliceMode, parse_opt_level, side_file_start};
use crate::session::{Session, SessionOptions, write_atomically};
use crate::target::cpu::HostLibraries;
use crate::target::{Family, Target, machine_of};
use crate::wrapper::jobs::read_libraries;
use crate::{llvm, report};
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
    pub fn run(&self) -> Result<()> {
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
        session.finish(self.link(&session, words))
    }

    fn device_words(&self, session: &mut SessionOptions) -> Result<DeviceWords> {
        let post_link = self.sycl_post_link_options.iter().flat_map(|words| words.split_whitespace());
        let options = DeviceOptions {
            emit: self.emit,
            opt_level: self.opt_level,
            debug: self.debug,
            slice: self.slice,
            passes: self.passes.clone(),
            features: self.feature.clone(),
            ptxas: self.ptxas,
            ptxas_args: self.ptxas_arg.clone(),
            relocatable: self.emit == Emit::Obj,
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

    fn link(&self, session: &Session, mut words: DeviceWords) -> Result<()> {
        let inputs = self.read_inputs(session)?;
        let target = self.target(&inputs)?;
        if self.emit != Emit::SyclTable {
            target.check().map_err(Error::Usage)?;
        }
        if self.emit == Emit::Ptx && target.family() != Family::Nvptx {
            return Err(Error::Usage(format!("--emit ptx needs an NVIDIA architecture; for {target} use --emit asm")));
        }
        if let Some(misfit) =
            inputs.taken().find(|object| !object.images.is_empty() && object.images_for(&target).next().is_none())
        {
            let targets: Vec<String> = misfit.images.iter().map(|image| image.target.to_string()).collect();
            return Err(Error::input(
                &misfit.name,
                format!("it has device code for {}, and none for {target}", targets.join(", ")),
            ));
        }
        if inputs.taken().all(|object| object.images.is_empty()) {
            return Err(Error::input(
                self.inputs[0].display(),
                "neither this nor any other input has device code to link",
            ));
        }
        let mut device_inputs = inputs.device_inputs(&target);
        device_inputs.extend(read_libraries(session, &target, &mut words, &[])?);
        let needs_host_linker = target.family() == Family::Cpu && self.emit == Emit::Image;
        let host = if needs_host_linker {
            HostLibraries::usual(session.tools.host_linker()?.program().to_owned())
        } else {
            HostLibraries::default()
        };
        let jobs = [Job { target, options: words.options, inputs: device_inputs, wanted: Default::default(), host }];
        let linked = device::link(session, &jobs)?;
        report::write_for_link(session, &linked, &self.report, &self.output)?;
        match linked[0].plan.sycl() {
            _ if self.dry_run => Ok(()),
            Some(_) => super::sycl_table::write(&linked[0], &self.output),
            None => write_atomically(&self.output, &linked[0].output),
        }
    }

    /// Members are taken as lld would take them. If that links no device code, all of them are.
    fn read_inputs(&self, session: &Session) -> Result<Inputs> {
        self.inputs.iter().try_for_each(|path| match path.metadata().map_err(Error::io(path))? {
            metadata if metadata.is_file() => Ok(()),
            _ => Err(Error::input(path.display(), "it is not a regular file")),
        })?;
        let directives = self.inputs.iter().cloned().map(Directive::File).enumerate().collect();
        let line = HostLine { flavor: Flavor::Lld, directives, ..HostLine::default() };
        let inputs = inputs::gather(session, &line, Bare::Device)?;
        if inputs.taken().any(|object| !object.images.is_empty()) {
            return Ok(inputs);
        }
        inputs::gather(session, &HostLine { all_archives_whole: true, ..line }, Bare::Device)
    }

    fn target(&self, inputs: &Inputs) -> Result<Target> {
        let mut stated = inputs.taken().flat_map(|object| &object.images).map(|image| &image.target);
        let arch = self.arch.as_deref().unwrap_or("generic");
        let is_meant = |target: &&Target| {
            self.triple.as_ref().is_none_or(|triple| machine_of(triple) == machine_of(&target.triple))
        };
        let spirv = stated.clone().filter(|target| target.family() == Family::Spirv).filter(is_meant);
        let named = spirv.clone().find(|target| [machine_of(&target.triple), &target.triple].contains(&arch));
        if let Some(target) = named.or(spirv.min().filter(|_| arch == "generic" || arch.starts_with("spir"))) {
            return Ok(target.clone());
        }
        if self.arch.is_none() {
            // A table of anything but SYCL is refused later, by the name of its file.
            let first = stated.next().filter(|_| self.emit == Emit::SyclTable).cloned();
            return first.ok_or_else(|| {
                Error::Usage("--arch is missing: it names the GPU, or is `generic` for the CPU".into())
            });
        }
        let implied = Target::for_gpu(arch);
        let from_inputs = match &implied {
            Some(gpu) => stated.find(|target| target.family() == gpu.family() && !target.triple.ends_with("gpulibs")),
            None => {
                stated.clone().find(|target| target.family() == Family::Cpu).or(stated.find(|target| target.is_gpu()))
            }
        };
        let triple = self.triple.clone().or(from_inputs.or(implied.as_ref()).map(|target| target.triple.clone()));
        let triple = triple.unwrap_or_else(|| llvm::host_triple(false));
        // A CPU image has no processor of its own, so the names of the machine mean the generic one.
        let is_generic = ["native", "host", "cpu", machine_of(&triple), &triple].contains(&arch);
        Ok(Target::new(&triple, if is_generic { "generic" } else { arch }))
    }
}
