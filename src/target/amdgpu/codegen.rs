//! Drives LLVM's AMDGPU backend.

use super::{Amdgpu, TARGET_ID_FEATURES, function_usage};
use crate::llvm::workarounds::amdgpu as workarounds;
use crate::llvm::{self, DescribedObject, FileType, Machine, Module, PieceInterface};
use crate::target::{AssemblerSettings, CodeGenerator, Generated, Target, feature_name};

impl CodeGenerator for Amdgpu {
    /// This backend is slow to set up, so one target machine compiles many modules.
    fn reuses_machines(&self) -> bool {
        true
    }

    /// Takes `xnack` and `sramecc` from the target ID and not from the inputs, since LLVM 22's inputs declare no
    /// features. For example, `gfx90a:xnack+` gives `+xnack`. The features that the user chose come last, so that they
    /// win.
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
        workarounds::before_optimizing(machine, module)?;
        machine.set_options_for(module);
        Ok(())
    }

    fn after_optimizing(&self, machine: &Machine, module: &mut Module) {
        workarounds::after_optimizing(machine, module);
    }

    fn generate(&self, machine: &Machine, module: &mut Module, file_type: FileType) -> llvm::Result<Vec<u8>> {
        machine.set_options_for(module);
        workarounds::with_scheduler_lock(module, |module| machine.emit(module, file_type))
    }

    /// Also measures what each function uses, since lld does not add up a kernel's resource usage and offlink must.
    /// `interface` is given if `module` is one of several *pieces* that a module was cut into.
    fn generate_object(
        &self,
        machine: &Machine,
        module: &mut Module,
        interface: Option<&PieceInterface>,
    ) -> llvm::Result<Generated> {
        machine.set_options_for(module);
        let DescribedObject { code, functions, exports } =
            workarounds::with_scheduler_lock(module, |module| machine.emit_described_object(module, interface))?;
        Ok(Generated { code, usage: function_usage::measure(module, functions), exports })
    }
}
