//! Drives LLVM's NVPTX backend, which writes only PTX text.

use super::{Nvptx, generate, ptx_version};
use crate::llvm::{self, FileType, Machine, Module};
use crate::target::{AssemblerSettings, CodeGenerator, Target};

impl CodeGenerator for Nvptx {
    fn forced_llvm_flags(&self) -> &'static [&'static str] {
        // Without this, LLVM 19 aborts on a constructor outside OpenMP.
        &["nvptx-lower-global-ctor-dtor"]
    }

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
        generate::emit_ptx(machine, module)
    }

    fn abandon(&self, machine: &Machine, module: &mut Module) -> llvm::Result<()> {
        generate::forget_annotations(machine, module)
    }
}
