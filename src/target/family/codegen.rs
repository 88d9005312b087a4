//! How a family drives its LLVM backend.
//!
//! offlink compiles a program as several independent modules, called *slices*, on many threads of one process. Each
//! goes through [`CodeGenerator::before_optimizing`], LLVM's optimizer and [`CodeGenerator::after_optimizing`]. Then it
//! either gets code, or is cut into *pieces* that get code separately.

use super::AssemblerSettings;
use crate::llvm::{self, CalleeUsage, FileType, Machine, Module, PieceInterface};
use crate::options::DeviceOptions;
use crate::target::{ObjectUsage, Target};

/// The code of one slice, or of one piece of a slice.
#[derive(Default)]
pub struct Generated {
    /// An object, or text for the family's assembler.
    pub code: Vec<u8>,
    /// The resource usage of each function. It is empty if the family's linker adds that up itself.
    pub usage: ObjectUsage,
    /// What pieces that are compiled later need to know of the functions in this one.
    pub exports: CalleeUsage,
}

pub trait CodeGenerator: Sync {
    /// Returns whether one target machine should compile many modules. That pays for a backend that is slow to set
    /// up, and is safe if the backend carries no counter from one module to the next.
    fn reuses_machines(&self) -> bool {
        false
    }

    /// Returns the triple to create the target machine with.
    fn backend_triple(&self, target: &Target, _options: &DeviceOptions) -> String {
        target.triple.clone()
    }

    /// Returns the features to create the target machine with, given those that the inputs declare and those that the
    /// user chose.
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

    /// Generates code for an object that will be linked into an image. Only a piece has an `interface`.
    fn generate_object(
        &self,
        machine: &Machine,
        module: &mut Module,
        _interface: Option<&PieceInterface>,
    ) -> llvm::Result<Generated> {
        Ok(Generated { code: self.generate(machine, module, FileType::Object)?, ..Generated::default() })
    }

    /// Makes the backend forget a module that was optimized but will get no code.
    fn abandon(&self, _machine: &Machine, _module: &mut Module) -> llvm::Result<()> {
        Ok(())
    }
}
