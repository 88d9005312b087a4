//! Drives LLVM's NVPTX backend, which writes only PTX text.

use super::{Nvptx, ptx_version};
use crate::llvm::workarounds::nvptx as workarounds;
use crate::llvm::{self, FileType, Machine, Module};
use crate::target::{AssemblerSettings, CodeGenerator, Target};

impl CodeGenerator for Nvptx {
    /// A module leaves only the count of its calls in a target machine, and `emit_ptx` retires such a machine.
    fn reuses_machines(&self) -> bool {
        true
    }

    /// Returns the inputs' features and the user's, with a single PTX version that the installed ptxas also takes.
    fn features(
        &self,
        target: &Target,
        declared: Vec<String>,
        chosen: &[String],
        assembler: Option<&AssemblerSettings>,
    ) -> Vec<String> {
        let mut features = [&declared, chosen].concat();
        ptx_version::choose(&mut features, &target.arch, assembler.map(|ptxas| ptxas.identity.version.as_str()));
        features
    }

    fn generate(&self, machine: &Machine, module: &mut Module, _always_text: FileType) -> llvm::Result<Vec<u8>> {
        workarounds::declare_bits_as_bytes(module);
        // If `module` was cut from a larger one, ptxas must still see which functions are address-taken there.
        module.retake_addresses();
        workarounds::emit_ptx(machine, module)
    }

    /// Clears the backend's cache of the module's annotations, which a later module at the same address would get.
    fn abandon(&self, machine: &Machine, module: &mut Module) -> llvm::Result<()> {
        workarounds::clear_annotation_cache(machine, module)
    }
}
