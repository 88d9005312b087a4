//! One target's program, resolved and sliced, with the settings to compile it.

use super::parts::Parts;
use super::{Compiled, Job};
use crate::error::{Error, Result};
use crate::inputs::{DeviceInput, Need};
use crate::llvm::MachineSpec;
use crate::options::{Emit, PtxasMode, SliceMode};
use crate::remark::RemarkFilters;
use crate::resolve::{self, Program};
use crate::session::{Session, crash, write_atomically};
use crate::slice::{self, Promises, Slice};
use crate::target::nvptx::{self, Assembler};
use crate::target::{Family, amdgpu, spirv};
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::Path;

/// All that decides the output of a slice, apart from its content.
#[derive(Serialize)]
pub struct Settings {
    pub machine: MachineSpec,
    pub pipeline: String,
    /// All that are collected, whether to print, record or report them.
    pub remarks: RemarkFilters,
    pub llvm_options: Vec<String>,
    /// Slices stop after optimization, to be joined into one module.
    pub stop_at_bitcode: bool,
    pub assembler: Option<Assembler>,
    pub ptxas: PtxasMode,
    pub sycl: Option<super::sycl::Settings>,
}

impl Settings {
    /// Whether any option, or any value within one, is the name of a file.
    fn name_files(&self) -> bool {
        let for_ptxas = self.assembler.iter().flat_map(Assembler::extra_args);
        let words = self.llvm_options.iter().chain([&self.pipeline]).chain(for_ptxas);
        words.flat_map(|word| word.split(['=', ',', '@', '<', '>', ';'])).any(|piece| Path::new(piece).is_file())
    }
}

pub struct Plan<'j> {
    pub job: &'j Job,
    pub program: Program,
    pub slices: Vec<Slice>,
    pub(super) promises: Promises,
    /// The user's choice, unless slicing has failed.
    pub(super) mode: SliceMode,
    /// An option names a file that LLVM or ptxas may read, and that no key covers.
    pub(super) options_name_files: bool,
    pub(super) settings: Settings,
    pub(super) parts: Parts,
}

impl<'j> Plan<'j> {
    pub(super) fn new(session: &Session, job: &'j Job, llvm_options: &[String]) -> Result<Self> {
        let Job { target, options, .. } = job;
        if let Err(cause) = target.check() {
            let source = job
                .inputs
                .iter()
                .find(|input| input.need == Need::Always && input.target.processor() == target.processor());
            return Err(source.map_or_else(|| Error::Usage(cause.clone()), |input| Error::input(&input.name, &cause)));
        }
        let needs_ptxas = target.family() == Family::Nvptx && matches!(options.emit, Emit::Obj | Emit::Image);
        let assembler = needs_ptxas.then(|| Assembler::new(session, target, options)).transpose()?;
        let inputs: Vec<_> = job
            .inputs
            .iter()
            .map(|input| assemble_if_ptx(session, assembler.as_ref(), input))
            .collect::<Result<_>>()?;
        let program = session.trace.step("resolve", || resolve::resolve(session, target, &inputs, &options.symbols))?;
        for symbol in &options.why {
            session.print(&program.explain(symbol));
        }
        if let Some(native) = program.units.iter().find(|unit| unit.native && options.emit != Emit::Image) {
            let cause = format!(
                "its code for {target} is already compiled, so it can only go into an image: compile it with -foffload-lto"
            );
            return Err(Error::input(&native.input.name, cause));
        }
        let sycl = (target.family() == Family::Spirv).then(|| super::sycl::Settings::new(job)).transpose()?;
        let usual_pipeline = match options.level() {
            // SYCL's runtime optimizes what it compiles.
            _ if sycl.is_some() => String::new(),
            // LLVM 19's AMDGPU backend may crash on a local function that nothing calls.
            0 => "lto<O0>,globaldce".to_owned(),
            level => format!("lto<O{level}>"),
        };
        let settings = Settings {
            machine: machine_spec(job, &program, assembler.as_ref()),
            pipeline: options.passes.clone().unwrap_or(usual_pipeline),
            remarks: RemarkFilters::for_reports().or(&options.remarks).or(&options.record.filters()),
            llvm_options: llvm_options.to_vec(),
            stop_at_bitcode: options.emit != Emit::Image,
            assembler,
            ptxas: options.ptxas,
            sycl,
        };
        let (slices, promises, parts) = Default::default();
        let (mode, options_name_files) = (options.slice, settings.name_files());
        let mut plan = Self { job, program, slices, promises, mode, options_name_files, settings, parts };
        plan.cut(session, if crash::is_second_try() { SliceMode::None } else { mode })?;
        Ok(plan)
    }

    /// Makes the slices, or makes them anew.
    pub(super) fn cut(&mut self, session: &Session, mode: SliceMode) -> Result<()> {
        let (program, Job { options, wanted, .. }) = (&self.program, self.job);
        (self.slices, self.promises) = session.trace.step("slice", || match &self.settings.sycl {
            Some(sycl) => slice::split(program, options, &sycl.post_link).map(|images| (images, Promises::default())),
            None => slice::cut(program, options, mode, wanted),
        })?;
        self.mode = mode;
        self.describe(session)
    }

    /// SYCL's images are what the user asked for, and each stands alone.
    pub(super) fn is_sliced(&self) -> bool {
        self.mode != SliceMode::None && self.settings.sycl.is_none()
    }

    /// Whether it is worth linking as one module if the slices fail.
    pub(super) fn may_fall_back(&self) -> bool {
        self.is_sliced() && self.slices.len() > 1 && !self.job.options.no_fallback
    }

    /// How a SYCL target is post-processed.
    pub fn sycl(&self) -> Option<&super::sycl::Settings> {
        self.settings.sycl.as_ref()
    }

    fn describe(&self, session: &Session) -> Result<()> {
        let (target, machine) = (&self.job.target, &self.settings.machine);
        for (number, unit) in self.program.units.iter().enumerate() {
            session.explain(|| format!("offlink: {target}: takes {}, because {}", unit.input.name, unit.input.reason));
            self.save(session, &format!("input{number}.{}", if unit.native { "o" } else { "bc" }), || {
                unit.input.image.to_vec()
            })?;
        }
        session.explain(|| {
            let (count, pipeline) = (self.slices.len(), &self.settings.pipeline);
            format!(
                "offlink: {target}: {count} slices for {}, pipeline {pipeline}, features [{}]",
                machine.triple, machine.features
            )
        });
        for (number, slice) in self.slices.iter().enumerate() {
            let tie =
                slice.ties.values().next().map(|reason| format!(" (together, since {reason})")).unwrap_or_default();
            session.explain(|| format!("offlink: {target}: slice {number}: {}{tie}", slice.label));
        }
        Ok(())
    }

    /// With `--save-temps`, keeps a stage as `<output>.<triple>.<arch>.<stage>`.
    pub(super) fn save(&self, session: &Session, stage: &str, bytes: impl FnOnce() -> Vec<u8>) -> Result<()> {
        let Some(start) = self.job.options.save_temps.as_ref().filter(|_| !session.options.dry_run) else {
            return Ok(());
        };
        let target = &self.job.target;
        let mut path = start.clone().into_os_string();
        path.push(
            format!(".{}.{}.{stage}", target.triple, if target.is_generic() { "generic" } else { &target.arch })
                .replace('/', "_"),
        );
        write_atomically(path.as_ref(), &bytes())
    }

    /// Fails on a symbol that optimized code still needs, and that nothing can supply.
    pub(super) fn check_imports(&self, compiled: &[Compiled]) -> Result<()> {
        let Job { target, options, .. } = self.job;
        // Only the linker knows what the host's libraries hold, or all that NVIDIA's driver supplies.
        let linker_decides =
            target.family() == Family::Cpu || target.family() == Family::Nvptx && options.emit == Emit::Image;
        if linker_decides || options.defers_undefined() {
            return Ok(());
        }
        let needed: BTreeSet<&str> = compiled.iter().flat_map(|slice| &slice.imports).map(String::as_str).collect();
        let in_assembly = |name: &str| {
            let mut assembly = self.program.units.iter().flat_map(|unit| unit.summary.all_assembly());
            assembly.any(|text| text.is_opaque && text.words.contains(name))
        };
        let missing = self.unresolved().into_iter().filter(|name| needed.contains(name) && !in_assembly(name));
        self.program.report_undefined(missing)
    }

    /// The names that some input refers to and none defines.
    pub(super) fn unresolved(&self) -> BTreeSet<&str> {
        let symbols = self.program.units.iter().flat_map(|unit| &unit.summary.symbols);
        // Group-shared memory that is declared and not defined is sized at launch.
        let wanted = symbols.filter(|symbol| symbol.binding.needs_definition() && !symbol.is_group_shared());
        wanted
            .map(|symbol| symbol.name.as_str())
            .filter(|name| self.program.definition(name).is_none() && !self.job.target.supplies(name))
            .collect()
    }
}

fn assemble_if_ptx(session: &Session, assembler: Option<&Assembler>, input: &DeviceInput) -> Result<DeviceInput> {
    let Some(assembler) = assembler.filter(|_| input.is_ptx() && !session.options.dry_run) else {
        return Ok(input.clone());
    };
    let assembled = assembler.assemble(session, &input.name, &input.image, false)?;
    session.print(&assembled.messages);
    Ok(DeviceInput { image: assembled.cubin.into(), ..input.clone() })
}

fn machine_spec(job: &Job, program: &Program, assembler: Option<&Assembler>) -> MachineSpec {
    let target = &job.target;
    let stated =
        program.units.iter().flat_map(|unit| unit.input.features.split(',')).filter(|feature| !feature.is_empty());
    let mut features: Vec<String> = stated.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect();
    match target.family() {
        // The target ID is the authority: LLVM 22's inputs state no features.
        Family::Amdgpu => {
            features.retain(|feature| !feature.ends_with("xnack") && !feature.ends_with("sramecc"));
            features.extend(amdgpu::features(target));
        }
        // Each function carries its own, and one file's must not reach the code of another.
        Family::Cpu => features.clear(),
        _ => {}
    }
    features.extend(job.options.features.iter().cloned());
    if target.family() == Family::Nvptx {
        nvptx::choose_ptx_version(&mut features, target, assembler);
    }
    MachineSpec {
        triple: if target.family() == Family::Spirv {
            spirv::backend_triple(target, &job.options.sycl)
        } else {
            target.triple.clone()
        },
        processor: target.processor().to_owned(),
        features: features.join(","),
        opt_level: job.options.level(),
    }
}
