//! Optimization and code generation for one processor.

use super::module::Module;
use super::shim::{self, Buffer, Text};
use super::{Error, Result, process, workarounds};
use inkwell::OptimizationLevel;
pub use inkwell::targets::FileType;
use inkwell::targets::{CodeModel, RelocMode, Target, TargetMachine, TargetTriple};
use serde::{Deserialize, Serialize};
use std::cell::Cell;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MachineSpec {
    pub triple: String,
    pub processor: String,
    pub features: String,
    pub opt_level: u8,
}

pub struct Machine {
    pub(super) inner: TargetMachine,
    opt_level: u8,
    /// The writer of objects keeps the addresses of what `llvm.used` names, and would take them for a later module's.
    pub(super) remembers_a_module: Cell<bool>,
}

impl Machine {
    pub fn new(spec: &MachineSpec) -> Result<Self> {
        process::initialize();
        let triple = TargetTriple::create(&spec.triple);
        let level = match spec.opt_level {
            0 => OptimizationLevel::None,
            1 => OptimizationLevel::Less,
            2 => OptimizationLevel::Default,
            _ => OptimizationLevel::Aggressive,
        };
        let inner = Target::from_triple(&triple)
            .ok()
            .and_then(|target| {
                target.create_target_machine(
                    &triple,
                    &spec.processor,
                    &spec.features,
                    level,
                    RelocMode::PIC,
                    CodeModel::Default,
                )
            })
            .ok_or_else(|| Error::NoBackend { triple: spec.triple.clone() })?;
        // The C API's default is `.ctors`, which lld links and nothing runs.
        // SAFETY: the machine is live.
        unsafe { shim::OfflinkUseInitArray(inner.as_mut_ptr()) };
        Ok(Self { inner, opt_level: spec.opt_level, remembers_a_module: Cell::new(false) })
    }

    /// Undoes what the attributes of functions have done to its options. `false` if that does not make it as new.
    pub(super) fn forget_modules(&self) -> bool {
        // SAFETY: the machine is live, and no pass is running.
        unsafe { shim::OfflinkResetOptions(self.inner.as_mut_ptr()) };
        !self.remembers_a_module.get()
    }

    /// Asked of a machine for the default processor, since making one for an unknown name prints a warning.
    pub fn knows_processor(&self, name: &str) -> bool {
        // SAFETY: the machine and the text live through the call.
        unsafe { shim::OfflinkKnowsProcessor(self.inner.as_mut_ptr(), &Text::new(name)) }
    }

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

    /// Runs the passes of `pipeline`, with the hooks of `workarounds/pass_hooks.h`. `is_openmp` asks for the hook before
    /// `openmp-opt`.
    pub fn optimize(&self, module: &mut Module, pipeline: &str, is_openmp: bool) -> Result<()> {
        let vectorize = self.opt_level > 1;
        let plugins = Some(process::PLUGINS.lock().expect("no holder panics")).filter(|plugins| !plugins.is_empty());
        let mut message = Buffer::default();
        // SAFETY: all arguments live through the call, and the plugins' lock is held if they are used.
        let ran = unsafe {
            shim::OfflinkRunPasses(
                module.raw(),
                &Text::new(pipeline),
                self.inner.as_mut_ptr(),
                vectorize,
                is_openmp,
                workarounds::HOOKS_LDS_LOWERING,
                plugins.is_some(),
                message.as_sink(),
            )
        };
        if !ran {
            return Err(Error::Pipeline { pipeline: pipeline.to_owned(), cause: message.into_text() });
        }
        module.context.check()
    }

    pub fn emit(&self, module: &mut Module, file_type: FileType) -> Result<Vec<u8>> {
        let code = self.inner.write_to_memory_buffer(&module.inner, file_type);
        let code = code.map_err(|message| Error::Reported(vec![message.to_string_lossy().trim_end().to_owned()]))?;
        module.context.check().map(|()| super::contents(&code))
    }
}
