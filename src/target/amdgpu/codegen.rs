//! Drives LLVM's AMDGPU backend.

use super::{Amdgpu, SCHEDULER_HINT, TARGET_ID_FEATURES, constructors, function_usage, inputs};
use crate::llvm::{self, FileType, Machine, Module, ObservedObject, PieceInterface};
use crate::target::{AssemblerSettings, CodeGenerator, Generated, Target, feature_name};
use crate::versions;
use std::sync::Mutex;

impl CodeGenerator for Amdgpu {
    fn reuses_machines(&self) -> bool {
        true
    }

    /// The target ID overrides the inputs, since LLVM 22's inputs declare no features. `gfx90a:xnack+` gives `+xnack`.
    fn features(
        &self,
        target: &Target,
        declared: Vec<String>,
        chosen: &[String],
        _assembler: Option<&AssemblerSettings>,
    ) -> Vec<String> {
        let mut features = declared;
        features.retain(|feature| !TARGET_ID_FEATURES.iter().any(|known| feature.ends_with(feature_name(known))));

        for feature in target.id_features() {
            let sign = if feature.ends_with('+') { '+' } else { '-' };
            features.push(format!("{sign}{}", feature_name(feature)));
        }
        features.extend_from_slice(chosen);
        features
    }

    fn before_optimizing(&self, machine: &Machine, module: &mut Module) -> llvm::Result<()> {
        constructors::add_kernels_that_need_lds(machine, module)
    }

    fn after_optimizing(&self, machine: &Machine, module: &mut Module) {
        machine.mend_dynamic_allocas(module);
        inputs::drop_false_marks(module);
        if versions::THIS.fails_on_indirect_tail_calls {
            module.drop_tail_hints(|call| call.is_indirect_call());
        }
    }

    fn generate(&self, machine: &Machine, module: &mut Module, file_type: FileType) -> llvm::Result<Vec<u8>> {
        with_scheduler(module, |module| machine.emit(module, file_type))
    }

    fn generate_object(
        &self,
        machine: &Machine,
        module: &mut Module,
        interface: Option<&PieceInterface>,
    ) -> llvm::Result<Generated> {
        let ObservedObject { code, functions, exports } =
            with_scheduler(module, |module| machine.emit_observed(module, interface))?;
        Ok(Generated { code, usage: function_usage::measure(module, functions), exports })
    }
}

/// Runs `generate` on `module`. Modules that use `iglp_opt` take turns, since the scheduler behind it keeps its state
/// in variables of the whole process.
fn with_scheduler<T>(module: &mut Module, generate: impl FnOnce(&mut Module) -> T) -> T {
    static SCHEDULER: Mutex<()> = Mutex::new(());
    if module.function(SCHEDULER_HINT).is_none() {
        return generate(module);
    }

    let _turn = SCHEDULER.lock().expect("no holder panics");
    generate(module)
}
