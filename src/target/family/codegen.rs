//! How a family drives its LLVM backend.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! offlink compiles a program as several independent modules, called *slices*, on many threads of one process. Each
//! slice goes through [`CodeGenerator::before_optimizing`], LLVM's optimizer and [`CodeGenerator::after_optimizing`].
//! Then the backend either compiles the whole slice, or offlink cuts the slice into *pieces* that are compiled
//! separately.

use super::AssemblerSettings;
use crate::llvm::{self, CalleeUsage, FileType, Machine, Module, PieceInterface};
use crate::options::DeviceOptions;
use crate::target::{ObjectUsage, Target};

/// The code of one slice, or of one piece of a slice.
#[derive(Default)]
pub struct Generated {
    /// An object, or text for the family's assembler.
    pub code: Vec<u8>,
    /// The resource usage of each function, from which offlink computes each kernel's total. It is empty if the
    /// family's linker computes those totals itself.
    pub usage: ObjectUsage,
    /// What pieces that are compiled later need to know of the functions in this one.
    pub exports: CalleeUsage,
}

pub trait CodeGenerator: Sync {
    /// Returns whether offlink should keep an LLVM target machine to compile further modules with. Reuse pays when
    /// modules are many and small. It is safe only if the backend carries nothing from one module to the next, or if
    /// [`Self::generate`] retires a machine that does.
    fn reuses_machines(&self) -> bool {
        false
    }

    /// Returns the triple to create the target machine with.
    fn backend_triple(&self, target: &Target, _options: &DeviceOptions) -> String {
        target.triple.clone()
    }

    /// Returns the features, such as `+avx`, to create the target machine with. `declared` are those of the inputs, and
    /// `chosen` those of the user. By default the user's come last, so that they win. `assembler` describes the
    /// external assembler that will read the backend's output, if there is one.
    fn features(
        &self,
        _target: &Target,
        declared: Vec<String>,
        chosen: &[String],
        _assembler: Option<&AssemblerSettings>,
    ) -> Vec<String> {
        [&declared, chosen].concat()
    }

    /// Prepares a slice for the optimizer.
    fn before_optimizing(&self, _machine: &Machine, _module: &mut Module) -> llvm::Result<()> {
        Ok(())
    }

    /// Fixes what the optimizer leaves that the backend would reject or miscompile.
    fn after_optimizing(&self, _machine: &Machine, _module: &mut Module) {}

    /// Generates code for `module`. The result must depend on `module` alone, whatever else this process compiles.
    fn generate(&self, machine: &Machine, module: &mut Module, file_type: FileType) -> llvm::Result<Vec<u8>> {
        machine.emit(module, file_type)
    }

    /// Generates code for an object that the device linker will read. If `module` is a piece, `interface` describes the
    /// calls between it and other pieces. The default records no resource usage and ignores `interface`, which suits a
    /// family whose calls do not cross pieces.
    fn generate_object(
        &self,
        machine: &Machine,
        module: &mut Module,
        _interface: Option<&PieceInterface>,
    ) -> llvm::Result<Generated> {
        Ok(Generated { code: self.generate(machine, module, FileType::Object)?, ..Generated::default() })
    }

    /// Makes the backend forget a module that was optimized but will not be passed to it, because the module was cut
    /// into pieces or is output as bitcode. The module may be left empty.
    fn abandon(&self, _machine: &Machine, _module: &mut Module) -> llvm::Result<()> {
        Ok(())
    }
}
