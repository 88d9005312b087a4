//! Compiles one slice, or finds it in the cache.

use super::Plan;
use super::sycl::{self, SyclImage};
use crate::bitcode::calls::{self, Function, Users};
use crate::bitcode::part::Selection;
use crate::bitcode::{bind, specialize};
use crate::error::{Error, Result};
use crate::formats::ptx::Spills;
use crate::llvm::{self, Context, FileType, Machine, Module};
use crate::options::PtxasMode;
use crate::remark::Remark;
use crate::session::trace::Category;
use crate::session::{Session, cache, crash};
use crate::target::needs::{self, Needs};
use crate::target::nvptx::{self, Assembled};
use crate::target::{Family, amdgpu};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Instant;

/// A generous guess at the memory that a slice takes in LLVM and ptxas.
const MEMORY_PER_SLICE: u64 = 64 << 20;
const MEMORY_PER_INSTRUCTION: u64 = 8 << 10;

const DEFAULT_TRACE_GRANULARITY_MICROS: u32 = 500;

/// All that compiling a slice gives, so that the cache can give the same.
#[derive(Default, Serialize, Deserialize)]
pub struct Compiled {
    /// An object or cubin, or bitcode if the slices are to be joined.
    pub code: Bytes,
    /// The symbols that the optimized code needs from elsewhere.
    pub imports: Vec<String>,
    pub warnings: Vec<String>,
    pub remarks: Vec<Remark>,
    /// What ptxas printed.
    pub messages: String,
    /// What `code` was assembled from.
    pub ptx: Bytes,
    pub spills: BTreeMap<String, Spills>,
    pub functions: BTreeMap<String, Function>,
    /// For each AMDGPU kernel, what its image must give it.
    pub needs: BTreeMap<String, Needs>,
    /// For each function with a remark, the kernels that reach it.
    pub reached_by: BTreeMap<String, Vec<String>>,
    /// In place of `code`: a SYCL image, and perhaps its twin with default constants.
    pub sycl_images: Vec<SyclImage>,
    /// How long compiling it took.
    pub seconds: f64,
}

pub fn slice(session: &Session, plan: &Plan, number: usize) -> Result<Compiled> {
    let (start, slice) = (Instant::now(), &plan.slices[number]);
    let job = SliceJob { session, plan, number, what: format!("{} for {}", slice.label, plan.job.target) };
    if session.options.dry_run {
        return job.assemble(Compiled::default());
    }
    let digests =
        slice.parts.iter().map(|(&unit, selection)| plan.parts.digest(session, &plan.program.units[unit], selection));
    let key = cache::key(&(
        "slice",
        digests.collect::<Result<Vec<_>>>()?,
        &slice.bindings,
        &slice.entry_points,
        job.wants_whole_program(),
        &plan.settings,
    ));
    // Saved stages, what plugins and LLVM's debugging options do, and what is in other files, come only from a real run.
    let is_cacheable = !session.options.is_experiment() && !slice.may_read_files && !plan.options_name_files;
    let must_run = plan.job.options.save_temps.is_some() || !is_cacheable;
    if let Some(cached) = (!must_run).then(|| session.cache.get(&key)).flatten() {
        session.trace.record(Category::CachedSlice, &job.what, start);
        return Ok(cached);
    }
    let compile = || crash::while_busy(&format!("compiling {}", job.what), || job.compile());
    let compiled = session.workers.with_memory(MEMORY_PER_SLICE + slice.weight * MEMORY_PER_INSTRUCTION, compile);
    let compiled = compiled.map_err(|error| error.about(&job.what))?;
    if is_cacheable {
        session.cache.put(&key, &compiled);
    }
    session.trace.record(Category::CompiledSlice, &job.what, start);
    Ok(compiled)
}

struct SliceJob<'a> {
    session: &'a Session,
    plan: &'a Plan<'a>,
    number: usize,
    what: String,
}

impl SliceJob<'_> {
    fn compile(&self) -> Result<Compiled> {
        let (Self { session, plan, .. }, start) = (self, Instant::now());
        if llvm::options_print(&plan.settings.llvm_options) {
            session.print(&format!("; offlink: {}", self.what));
        }
        let selections = plan.slices[self.number].parts.iter();
        let parts =
            selections.map(|(&unit, selection)| plan.parts.bitcode(session, &plan.program.units[unit], selection));
        let parts: Vec<Bytes> = parts.collect::<Result<_>>()?;
        let run_llvm = || self.run_llvm(&parts);
        let compiled = if session.options.time_trace.is_some() {
            let (start, granularity) = (Instant::now(), session.options.time_trace_granularity);
            let (compiled, passes) =
                llvm::trace_passes(granularity.unwrap_or(DEFAULT_TRACE_GRANULARITY_MICROS), run_llvm);
            session.trace.add_passes(start, &passes);
            compiled
        } else {
            run_llvm()
        };
        self.assemble(compiled?).map(|compiled| Compiled { seconds: start.elapsed().as_secs_f64(), ..compiled })
    }

    fn run_llvm(&self, parts: &[Bytes]) -> Result<Compiled> {
        let (settings, trace) = (&self.plan.settings, &self.session.trace);
        let failed = |cause| Error::Compile { what: self.what.clone(), cause };
        if let Some(sycl) = &settings.sycl {
            let compiled = sycl::compile(self.session, self.plan, sycl, self.number, parts).map_err(failed)?;
            for (image, stage) in compiled.sycl_images.iter().zip(["", "default."]) {
                self.save(&format!("{stage}{}", sycl.extension()), || image.code.to_vec())?;
                self.save(&format!("{stage}prop"), || crate::formats::properties::to_text(&image.properties).into())?;
            }
            return Ok(compiled);
        }
        let context = Context::with_remarks(&settings.remarks);
        let machine = Machine::new(&settings.machine).map_err(failed)?;
        let mut module = trace.stage("join parts", || self.join(&context, &machine, parts)).map_err(failed)?;
        bind::bind(&mut module, &self.plan.slices[self.number].bindings);
        // A fault in slicing must be an error, not a wrong kernel.
        module.verify().map_err(failed)?;
        self.save("preopt.bc", || module.to_bitcode())?;
        let users = Users::of(&module);
        trace.stage("optimize", || machine.optimize(&mut module, &settings.pipeline)).map_err(failed)?;
        if self.plan.job.target.family() == Family::Amdgpu {
            amdgpu::avoid_indirect_tail_calls(&module);
        }
        bind::drop_folded_variables(&mut module);
        self.save("postopt.bc", || module.to_bitcode())?;
        let (imports, functions) = (bind::imports(&module), calls::functions(&module));
        let (code, needs) = trace.stage("generate code", || self.emit(&machine, &mut module)).map_err(failed)?;
        let (warnings, remarks) = (context.take_warnings(), context.take_remarks());
        let (kernels, mut reached_by) = (&self.plan.slices[self.number].kernels, BTreeMap::new());
        for Remark { function, .. } in &remarks {
            reached_by.entry(function.clone()).or_insert_with(|| users.reaching(function, kernels));
        }
        Ok(Compiled {
            code: code.into(),
            imports,
            warnings,
            remarks,
            functions,
            needs,
            reached_by,
            ..Compiled::default()
        })
    }

    /// OpenMP's runtime comes last, when it is known what the rest needs of it.
    fn join<'c>(&self, context: &'c Context, machine: &Machine, parts: &[Bytes]) -> Result<Module<'c>, String> {
        let mut parts: Vec<&[u8]> = parts.iter().map(|part| &part[..]).collect();
        let runtime = self.private_parallel_entry().map(|(at, entry)| (parts.remove(at), entry));
        let mut module = bind::join(context, machine, &parts)?;
        if let Some((runtime, entry)) = runtime {
            let counts = specialize::argument_counts(&module, entry);
            let narrowed = counts.map(|counts| self.plan.parts.narrowed(runtime, entry, &counts)).transpose()?;
            bind::add(context, machine, &mut module, narrowed.as_deref().unwrap_or(runtime))?;
        }
        Ok(module)
    }

    /// The part that defines OpenMP's entry to parallel regions, and its name, if only this slice can call it.
    fn private_parallel_entry(&self) -> Option<(usize, &'static str)> {
        let slice = &self.plan.slices[self.number];
        specialize::PARALLEL_ENTRIES.into_iter().filter(|&entry| !slice.bindings.roles.contains_key(entry)).find_map(
            |entry| {
                let id = self.plan.program.definition(entry)?;
                let defines =
                    |(&unit, part): (&usize, &Selection)| unit == id.unit && part.defined.contains(&(id.symbol as u32));
                Some((slice.parts.iter().position(defines)?, entry))
            },
        )
    }

    fn emit(&self, machine: &Machine, module: &mut Module) -> Result<(Vec<u8>, BTreeMap<String, Needs>), String> {
        let family = self.plan.job.target.family();
        let code = match family {
            _ if self.plan.settings.stop_at_bitcode => {
                let bitcode = module.to_bare_bitcode();
                if family == Family::Nvptx {
                    nvptx::forget_annotations(machine, module)?;
                }
                bitcode
            }
            Family::Nvptx => nvptx::emit_ptx(machine, module)?,
            Family::Amdgpu => {
                let (object, functions) = amdgpu::with_scheduler(module, |module| machine.emit_observed(module))?;
                return Ok((object, needs::of_kernels(module, &functions)));
            }
            _ => machine.emit(module, FileType::Object)?,
        };
        Ok((code, BTreeMap::new()))
    }

    /// Turns PTX into a cubin. Other targets' code is finished already.
    fn assemble(&self, compiled: Compiled) -> Result<Compiled> {
        let settings = &self.plan.settings;
        if settings.stop_at_bitcode || settings.sycl.is_some() {
            return Ok(compiled);
        }
        let Some(assembler) = &settings.assembler else {
            return self.save("o", || compiled.code.to_vec()).map(|()| compiled);
        };
        self.save("ptx", || compiled.code.to_vec())?;
        let run = |whole| assembler.assemble(self.session, &self.what, &compiled.code, whole);
        let whole_program = self.wants_whole_program().then(|| run(true).ok()).flatten();
        let assembled = whole_program.map_or_else(|| run(false), Ok)?;
        self.save("cubin", || assembled.cubin.clone())?;
        let Assembled { cubin, messages, spills } = assembled;
        Ok(Compiled { ptx: compiled.code.clone(), code: cubin.into(), messages, spills, ..compiled })
    }

    fn wants_whole_program(&self) -> bool {
        self.plan.settings.ptxas == PtxasMode::Whole && self.plan.slices[self.number].closed
    }

    fn save(&self, stage: &str, bytes: impl FnOnce() -> Vec<u8>) -> Result<()> {
        self.plan.save(self.session, &format!("slice{}.{stage}", self.number), bytes)
    }
}
