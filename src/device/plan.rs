//! One target's program, resolved and sliced, with the settings to compile it.

use super::parts::Parts;
use super::restrictions::Restrictions;
use super::{Compiled, TargetLink, naming};
use crate::bitcode::pieces::Cutting;
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::inputs::{DeviceInput, Need};
use crate::job::{Memo, Settings};
use crate::llvm::{self, MachineSpec};
use crate::model::sycl;
use crate::options::{Emit, PtxasMode, SliceMode};
use crate::remark::RemarkFilters;
use crate::resolve::{self, Program};
use crate::session::Session;
use crate::slice::{self, ExpectedSymbols, Slice};
use crate::supervisor::crash;
use crate::target::{Assembler, AssemblyScope};
use crate::trace;
use std::collections::BTreeSet;

/// Instructions before optimizing. Whether a larger slice is worth cutting is decided after that.
const SMALLEST_CUT_SLICE: u64 = 1024;

pub struct Plan<'j> {
    pub link: &'j TargetLink,
    pub program: Program,
    pub slices: Vec<Slice>,
    pub kind: PlanKind,
    pub(super) restrictions: Restrictions,
    pub(super) settings: Settings,
    pub(super) assembler: Option<Assembler>,
    pub(super) parts: Parts,
    pub(super) memo: Memo,
}

/// What becomes of a plan's slices.
pub enum PlanKind {
    /// The slices are compiled to objects or bitcode, which are linked into one image or file.
    LinkedImage(LinkedImagePlan),
    /// Each slice is a SYCL image of its own. The settings say how the program is split and post-processed.
    SyclImages(sycl::Settings),
}

/// The choices for an image that is linked from slices. A retry changes one of them.
pub struct LinkedImagePlan {
    /// The symbols that the image must have.
    pub(super) expected_symbols: ExpectedSymbols,
    /// The user's choice, unless an option forbids slicing or slicing has failed.
    mode: SliceMode,
    /// Nothing is known to keep the slices from having canonical names.
    may_rename: bool,
    /// What the launch bounds of a kernel leave to the functions that it may call through a pointer, once a tool has
    /// refused one of those for having more.
    register_limit: Option<u32>,
}

impl<'j> Plan<'j> {
    pub(super) fn new(session: &Session, link: &'j TargetLink, llvm_options: &[String]) -> Result<Self> {
        let TargetLink { target, options, .. } = link;
        check_target(link)?;
        let makes_objects = matches!(options.emit, Emit::Obj | Emit::Image);
        let assembler = if makes_objects { Assembler::find(session, target, options)? } else { None };
        let program = resolve_program(session, link, assembler.as_ref())?;
        let settings = Settings {
            machine: machine_spec(link, &program, assembler.as_ref()),
            pipeline: options.passes.clone().unwrap_or_else(|| usual_pipeline(link)),
            remarks: RemarkFilters::for_reports().or(&options.remarks).or(&options.record.filters()),
            llvm_options: llvm_options.to_vec(),
            plugins: llvm::loaded_plugins(),
            stop_at_bitcode: options.emit != Emit::Image,
            assembler: assembler.as_ref().map(|assembler| assembler.settings.clone()),
        };
        let restrictions = Restrictions::new(target.family(), &settings, options.slice);
        let kind = if target.is_for_sycl() {
            PlanKind::SyclImages(sycl::Settings::new(&target.triple, options).map_err(Error::usage)?)
        } else {
            // The user's own passes may print a name, or hash it into the code. A single file of code is not renamed.
            let is_plain =
                restrictions.against_caching.is_none() && options.passes.is_none() && !settings.stop_at_bitcode;
            PlanKind::LinkedImage(LinkedImagePlan {
                expected_symbols: ExpectedSymbols::default(),
                mode: options.slice,
                may_rename: is_plain && naming::may_be_canonical(&program, &settings),
                register_limit: None,
            })
        };
        let mut plan = Self {
            link,
            program,
            slices: Vec::new(),
            kind,
            restrictions,
            settings,
            assembler,
            parts: Parts::default(),
            memo: Memo::default(),
        };
        // Nothing joins modules of SPIR-V, and their backend fails on a call to what is missing.
        if target.is_for_any_gpu() {
            plan.program.report_undefined(plan.unresolved())?;
        }
        let is_one_module =
            crash::is_one_module_retry() || target.is_for_any_gpu() || plan.restrictions.against_slicing.is_some();
        plan.make_slices(session, if is_one_module { SliceMode::None } else { options.slice })?;
        plan.save_inputs()?;
        Ok(plan)
    }

    /// Makes the slices, or makes them anew.
    pub(super) fn make_slices(&mut self, session: &Session, mode: SliceMode) -> Result<()> {
        let (program, TargetLink { options, wanted, .. }) = (&self.program, self.link);
        match &mut self.kind {
            PlanKind::LinkedImage(image) => {
                (self.slices, image.expected_symbols) =
                    trace::step("slice", || slice::cut(program, options, mode, wanted))?;
                image.mode = mode;
            }
            PlanKind::SyclImages(sycl) => {
                self.slices = trace::step("slice", || slice::split_sycl(program, options, &sycl.post_link))?;
            }
        }
        self.describe(session);
        Ok(())
    }

    /// Makes the next build compile the slices under their original names.
    pub(super) fn keep_original_names(&mut self) {
        if let PlanKind::LinkedImage(image) = &mut self.kind {
            image.may_rename = false;
        }
    }

    /// Makes the next build use the `limit` that [`Self::tighter_register_limit`] gave.
    pub(super) fn limit_callee_registers(&mut self, limit: u32) {
        if let PlanKind::LinkedImage(image) = &mut self.kind {
            image.register_limit = Some(limit);
        }
    }

    /// Whether offlink has chosen to divide the program. SYCL's images do not count: the user asked for them.
    pub(super) fn is_sliced(&self) -> bool {
        matches!(&self.kind, PlanKind::LinkedImage(image) if image.mode != SliceMode::None)
    }

    pub(super) fn has_canonical_names(&self) -> bool {
        self.is_sliced() && matches!(&self.kind, PlanKind::LinkedImage(image) if image.may_rename)
    }

    /// Whether it is worth linking as one module if the slices fail.
    pub(super) fn may_fall_back(&self) -> bool {
        let is_divided = self.slices.len() > 1 || (0..self.slices.len()).any(|slice| self.cutting(slice).is_some());
        self.is_sliced() && is_divided && !self.link.options.no_fallback
    }

    /// Whether the assembler is asked to take this slice as a complete program.
    pub(super) fn is_whole_program(&self, slice: usize) -> bool {
        self.link.options.ptxas == PtxasMode::Whole && self.slices[slice].is_closed
    }

    /// `None` for a slice whose code is generated in one go, however large it is.
    pub(super) fn cutting(&self, slice: usize) -> Option<Cutting> {
        if self.restrictions.against_cutting.is_some() {
            return None;
        }
        let makes_free_objects = self.is_sliced() && !self.settings.stop_at_bitcode && !self.is_whole_program(slice);
        let (Slice { piece_tag, weight, .. }, piece_size) = (&self.slices[slice], self.link.options.piece_size);
        let may_be_large = piece_size.is_some() || *weight >= SMALLEST_CUT_SLICE;
        Some(Cutting { tag: piece_tag.clone().filter(|_| makes_free_objects && may_be_large)?, piece_size })
    }

    /// The limit on the registers of callees that would mend `error`, if that is below the limit in force.
    ///
    /// The limit is set only on demand, because ptxas takes it as a target and gives lean functions more registers.
    pub(super) fn tighter_register_limit(&self, error: &Error) -> Option<u32> {
        let PlanKind::LinkedImage(image) = &self.kind else { return None };
        let Error::Tool { output, .. } = error else { return None };
        let limit = self.link.target.family().linking.exceeded_register_limit(output)?;
        if image.register_limit.is_some_and(|in_force| in_force <= limit) {
            return None;
        }
        Some(limit)
    }

    /// Only a slice that has tied kernels holds functions that a pointer, or compiled code, may call.
    pub(super) fn callee_register_limit(&self, slice: usize) -> Option<u32> {
        let PlanKind::LinkedImage(image) = &self.kind else { return None };
        if self.is_sliced() && self.slices[slice].anchor_reasons.is_empty() {
            return None;
        }
        image.register_limit
    }

    /// The inputs that go straight to the device linker.
    pub(super) fn compiled_inputs(&self) -> impl Iterator<Item = &DeviceInput> {
        self.program.units.iter().filter(|unit| unit.native).map(|unit| &unit.input)
    }

    fn describe(&self, session: &Session) {
        let (target, machine) = (&self.link.target, &self.settings.machine);
        for unit in &self.program.units {
            session
                .runner
                .explain(|| format!("offlink: {target}: takes {}, because {}", unit.input.name, unit.input.reason));
        }
        session.runner.explain(|| {
            let (count, pipeline) = (self.slices.len(), &self.settings.pipeline);
            format!(
                "offlink: {target}: {count} slices for {}, pipeline {pipeline}, features [{}]",
                machine.triple, machine.features
            )
        });
        if self.is_sliced() {
            if let Some(reason) = &self.restrictions.against_cutting {
                session.runner.explain(|| format!("offlink: {target}: no slice is cut into pieces, since {reason}"));
            }
        } else if let PlanKind::LinkedImage(_) = self.kind
            && let Some(reason) = &self.restrictions.against_slicing
        {
            session.runner.explain(|| format!("offlink: {target}: the program is not sliced, since {reason}"));
        }
        for (number, slice) in self.slices.iter().enumerate() {
            let tie = slice
                .anchor_reasons
                .values()
                .next()
                .map(|reason| format!(" (together, since {reason})"))
                .unwrap_or_default();
            session.runner.explain(|| format!("offlink: {target}: slice {number}: {}{tie}", slice.label));
        }
    }

    fn save_inputs(&self) -> Result<()> {
        self.program.units.iter().enumerate().try_for_each(|(number, unit)| {
            self.save(&format!("input{number}.{}", if unit.native { "o" } else { "bc" }), &unit.input.image)
        })
    }

    /// With `--save-temps`, keeps a stage as `<output>.<triple>.<arch>.<stage>`.
    pub(super) fn save(&self, stage: &str, bytes: &[u8]) -> Result<()> {
        let Some(start) = &self.link.options.save_temps else { return Ok(()) };
        let target = &self.link.target;
        let mut path = start.clone().into_os_string();
        path.push(
            format!(".{}.{}.{stage}", target.triple, if target.is_generic() { "generic" } else { &target.arch })
                .replace('/', "_"),
        );
        write_atomically(path.as_ref(), bytes)
    }

    /// Fails on a symbol that optimized code still needs, and that nothing can supply.
    pub(super) fn check_imports(&self, compiled: &[Compiled]) -> Result<()> {
        let TargetLink { target, options, .. } = self.link;
        // Only the linker knows what the host's libraries hold, and some linkers alone know all that the driver supplies.
        let linker_decides =
            target.is_cpu() || target.family().linking.linker_reports_undefined() && options.emit == Emit::Image;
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
            .filter(|name| self.program.prevailing_definition(name).is_none() && !self.link.target.provides(name))
            .collect()
    }
}

/// Blames the input that asked for a bad target, if one did.
fn check_target(TargetLink { target, inputs, .. }: &TargetLink) -> Result<()> {
    let asks_for_it =
        |input: &&DeviceInput| input.need == Need::Always && input.target.processor() == target.processor();
    target.check().map_err(|cause| match inputs.iter().find(asks_for_it) {
        Some(input) => Error::input(&input.name, cause),
        None => Error::usage(cause),
    })
}

fn resolve_program(session: &Session, link: &TargetLink, assembler: Option<&Assembler>) -> Result<Program> {
    let TargetLink { target, options, .. } = link;
    let inputs = link.inputs.iter().map(|input| assemble_if_text(session, assembler, input));
    let inputs: Vec<DeviceInput> = inputs.collect::<Result<_>>()?;
    let program = trace::step("resolve", || resolve::resolve(session, target, &inputs, &options.symbols))?;
    for symbol in &options.why {
        session.print(&program.explain(symbol));
    }
    if let Some(native) = program.units.iter().find(|unit| unit.native && options.emit != Emit::Image) {
        let cause = format!(
            "its code for {target} is already compiled, so it can only go into an image: compile it with -foffload-lto"
        );
        return Err(Error::input(&native.input.name, cause));
    }
    Ok(program)
}

fn assemble_if_text(session: &Session, assembler: Option<&Assembler>, input: &DeviceInput) -> Result<DeviceInput> {
    let Some(assembler) = assembler.filter(|_| input.is_assembly() && !session.options.dry_run) else {
        return Ok(input.clone());
    };
    let assembled = assembler.assemble(&session.runner, &input.name, &input.image, AssemblyScope::default())?;
    session.print(&assembled.messages);
    Ok(DeviceInput { image: assembled.object.into(), ..input.clone() })
}

fn usual_pipeline(TargetLink { target, options, .. }: &TargetLink) -> String {
    match options.level() {
        // The runtime optimizes what it compiles.
        _ if target.is_portable() => String::new(),
        0 => crate::llvm::workarounds::O0_PIPELINE.to_owned(),
        level => format!("lto<O{level}>"),
    }
}

fn machine_spec(link: &TargetLink, program: &Program, assembler: Option<&Assembler>) -> MachineSpec {
    let (TargetLink { target, options, .. }, family) = (link, link.target.family());
    let stated: BTreeSet<&str> = program.units.iter().flat_map(|unit| unit.input.features.split(',')).collect();
    let stated = stated.into_iter().filter(|feature| !feature.is_empty()).map(str::to_owned).collect();
    let features =
        family.codegen.features(target, stated, &options.features, assembler.map(|assembler| &assembler.settings));
    // Code that a runtime compiles further names GPUs and features that this backend does not know.
    if target.is_for_any_gpu() {
        return MachineSpec { triple: target.triple.clone(), ..MachineSpec::default() };
    }
    MachineSpec {
        triple: family.codegen.backend_triple(target, options),
        processor: target.processor().to_owned(),
        features: features.join(","),
        opt_level: options.level(),
    }
}
