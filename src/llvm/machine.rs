//! A `TargetMachine`, with which a module is optimized and compiled for one processor.

use super::module::Module;
use super::pass_schedule::PassSchedule;
use super::shim::{self, Buffer, Text};
use super::{Error, Result, process, workarounds};
use inkwell::OptimizationLevel;
pub use inkwell::targets::FileType;
use inkwell::targets::{CodeModel, RelocMode, Target, TargetMachine, TargetTriple};
use serde::{Deserialize, Serialize};
use std::cell::Cell;

/// The settings from which a [`Machine`] is made: llc's `-mtriple`, `-mcpu`, `-mattr` and `-O`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MachineSpec {
    pub triple: String,
    pub processor: String,
    pub features: String,
    pub opt_level: u8,
}

/// A range of the optimizer's pipeline. AMDGPU's pipeline ends with passes that must see all of a slice: those that lay
/// out LDS, and the attributor after them. For other targets all passes are early.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum PipelineStage {
    All = 0,
    /// The passes before the first that lays out LDS. They leave the `available_externally` definitions in the module.
    Early = 1,
    /// The rest. Number 2, which only C++ uses, leaves out those that lay out LDS.
    Late = 3,
}

/// An owned `TargetMachine` for position-independent code.
pub struct Machine {
    /// The pass manager of the last module, if the machine is meant to compile many. This field comes first, so that
    /// the passes are dropped before `inner`, which they point at.
    pub(super) schedule: Option<PassSchedule>,
    pub(super) inner: TargetMachine,
    opt_level: u8,
    /// Whether a module has left state in the machine that cannot be reset.
    is_retired: Cell<bool>,
}

impl Machine {
    /// Creates a target machine. Fails if this LLVM has no backend for the triple.
    pub fn new(spec: &MachineSpec) -> Result<Self> {
        process::initialize();
        let triple = TargetTriple::create(&spec.triple);
        let level = match spec.opt_level {
            0 => OptimizationLevel::None,
            1 => OptimizationLevel::Less,
            2 => OptimizationLevel::Default,
            _ => OptimizationLevel::Aggressive,
        };

        let no_backend = || Error::NoBackend { triple: spec.triple.clone() };
        let target = Target::from_triple(&triple).map_err(|_| no_backend())?;
        let inner = target
            .create_target_machine(&triple, &spec.processor, &spec.features, level, RelocMode::PIC, CodeModel::Default)
            .ok_or_else(no_backend)?;
        // The C API's default is `.ctors`, which lld links and nothing runs.
        // SAFETY: the machine is live.
        unsafe { shim::OfflinkUseInitArray(inner.as_mut_ptr()) };
        Ok(Self { schedule: None, inner, opt_level: spec.opt_level, is_retired: Cell::new(false) })
    }

    /// Creates a target machine that also keeps its code generator's pass manager from one module to the next. Use it
    /// only without the user's LLVM options, which may add any pass.
    pub(super) fn for_many_modules(spec: &MachineSpec) -> Result<Self> {
        Ok(Self { schedule: Some(PassSchedule::new()), ..Self::new(spec)? })
    }

    /// Keeps this machine from being reused by a later job.
    pub(super) fn retire(&self) {
        self.is_retired.set(true);
    }

    /// Retires the machine if `module`, which it has compiled, has `llvm.used`. The machine's object file lowering
    /// keeps the `GlobalValue` pointers of that list, and would mistake a later module's globals at the same addresses
    /// for members of the list.
    pub(super) fn retire_if_used_list(&self, module: &Module) {
        if module.variable("llvm.used").is_some() {
            self.retire();
        }
    }

    /// Undoes what the attributes of functions have done to the machine's `TargetOptions`. Returns whether the machine
    /// then behaves as a new one would, and so may compile another module.
    pub(super) fn reset_for_reuse(&self) -> bool {
        // SAFETY: the machine is live, and no pass is running.
        unsafe { shim::OfflinkResetOptions(self.inner.as_mut_ptr()) };
        !self.is_retired.get()
    }

    /// Sets the floating-point `TargetOptions` from the functions of `module`, in such a way that they are the same on
    /// a new machine and on a reused one. AMDGPU needs this before each run of passes, and `codegen.cpp` says why.
    pub fn set_options_for(&self, module: &mut Module) {
        // SAFETY: the machine and the module live through the call, and no pass is running.
        unsafe { shim::OfflinkSetOptionsForModule(self.inner.as_mut_ptr(), module.raw()) };
    }

    /// Returns whether `name` is a valid `-mcpu` for this backend. Call this on a machine that was created for the
    /// default processor, since creating a machine for an unknown processor prints a warning.
    pub fn knows_processor(&self, name: &str) -> bool {
        // SAFETY: the machine and the text live through the call.
        unsafe { shim::OfflinkKnowsProcessor(self.inner.as_mut_ptr(), &Text::new(name)) }
    }

    /// Returns whether the optimizer, a loaded plugin or the code generator has a pass called `name`.
    pub fn knows_pass(&self, name: &str) -> bool {
        let _plugins = process::PLUGINS.lock().expect("no holder panics");
        // SAFETY: the machine and the text live through the call, and the plugins' lock is held.
        unsafe { shim::OfflinkKnowsPass(self.inner.as_mut_ptr(), &Text::new(name)) }
    }

    /// Gives `module` this machine's triple and data layout.
    pub fn set_module_target(&self, module: &mut Module) {
        module.inner.set_triple(&self.inner.get_triple());
        module.inner.set_data_layout(&self.inner.get_target_data().get_data_layout());
    }

    /// Runs `pipeline`, which has the syntax of `opt -passes`, with the loaded plugins and the hooks of
    /// `workarounds/pass_hooks.h`. `is_openmp` adds the hook that keeps the `openmp-opt` pass from deleting calls that
    /// write to a global.
    pub fn optimize(&self, module: &mut Module, pipeline: &str, is_openmp: bool) -> Result<()> {
        self.run_passes(module, pipeline, PipelineStage::All, is_openmp)
    }

    /// Runs one `stage` of `pipeline` on a module that is not OpenMP's, as [`Self::optimize`] would.
    pub fn optimize_stage(&self, module: &mut Module, pipeline: &str, stage: PipelineStage) -> Result<()> {
        self.run_passes(module, pipeline, stage, false)
    }

    /// Runs `pipeline` on a library's functions, without the plugins. Those see the functions once they are in a slice.
    pub fn optimize_library(&self, module: &mut Module, pipeline: &str) -> Result<()> {
        let options = inkwell::passes::PassBuilderOptions::create();
        let result = module.inner.run_passes(pipeline, &self.inner, options);
        result.map_err(|cause| Error::Pipeline { pipeline: pipeline.to_owned(), cause: cause.to_string() })?;
        module.context.check()
    }

    fn run_passes(&self, module: &mut Module, pipeline: &str, stage: PipelineStage, is_openmp: bool) -> Result<()> {
        // As in lld's LTO, the loop and SLP vectorizers run from `-O2` on.
        let vectorize = self.opt_level > 1;
        let plugins = process::lock_plugins_if_any();
        let mut message = Buffer::default();
        // SAFETY: all arguments live through the call, and the plugins' lock is held if any plugin is used.
        let is_parsed = unsafe {
            shim::OfflinkRunPasses(
                module.raw(),
                &Text::new(pipeline),
                stage,
                self.inner.as_mut_ptr(),
                vectorize,
                is_openmp,
                workarounds::HOOKS_LDS_LOWERING,
                plugins.is_some(),
                message.as_sink(),
            )
        };
        if !is_parsed {
            return Err(Error::Pipeline { pipeline: pipeline.to_owned(), cause: message.into_text() });
        }
        // LLVM reports the errors of passes to the context's diagnostic handler.
        module.context.check()
    }

    /// Runs the code generator on `module`, and returns the object or the assembly.
    pub fn emit(&self, module: &mut Module, file_type: FileType) -> Result<Vec<u8>> {
        let output = if self.schedule.is_some() {
            self.emit_with_schedule(module, file_type)?
        } else {
            match self.inner.write_to_memory_buffer(&module.inner, file_type) {
                Ok(output) => super::copy_buffer(&output),
                Err(message) => return Err(Error::Reported(vec![message.to_string_lossy().trim_end().to_owned()])),
            }
        };
        self.retire_if_used_list(module);
        module.context.check()?;
        Ok(output)
    }
}
