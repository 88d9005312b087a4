//! The family of SPIR-V targets, whose code comes from LLVM's own backend. offlink links SYCL and HIP for SPIR-V, and
//! their runtimes compile the result further.
//!
//! An LLVM target machine for SPIR-V can compile only one module, and compiling one SYCL image may make two modules. So
//! the code for SYCL calls the backend through the functions that this file exports, and not through [`CodeGenerator`],
//! which is given a single target machine.

mod backend;
mod llvm_options;
mod module;

pub use crate::llvm::workarounds::spirv::{emit, number_sync_scopes, with_machine};
pub use backend::extension_option;
pub use module::{is_spirv, summarize};

use super::{
    CodeGenerator, DeviceKind, Family, Format, IrConventions, Linking, Naming, OptionRules, PackageMember, Packaging,
    Target, machine_of,
};
use crate::formats::container::Model;
use crate::llvm::{self, CallingConvention, FileType, Machine, Module};
use crate::options::DeviceOptions;
use crate::{formats, names};
use bytes::Bytes;

pub const FORMAT: Format = Format { name: "spirv", extension: "spv" };

pub(super) const FAMILY: Family = Family {
    device: DeviceKind::Portable,
    naming: &Spirv,
    options: OptionRules { llvm_options: llvm_options::TABLE, ..OptionRules::DEFAULT },
    ir: &Spirv,
    codegen: &Spirv,
    linking: &Spirv,
    packaging: Some(&Spirv),
    ..Family::DEFAULT
};

/// Returns whether `target` names a device, so that a vendor's compiler would finish its code at link time. The device
/// is either a suffix of the triple's first component, as in `spir64_gen`, or the architecture.
pub fn is_ahead_of_time(target: &Target) -> bool {
    machine_of(&target.triple).contains('_') || !target.is_generic()
}

struct Spirv;

impl Naming for Spirv {
    fn has_machine(&self, machine: &str) -> bool {
        machine.starts_with("spir64") || machine.starts_with("spirv64")
    }

    fn default_triple(&self) -> Option<&'static str> {
        Some("spirv64-unknown-unknown")
    }
}

impl IrConventions for Spirv {
    fn kernel_convention(&self) -> Option<CallingConvention> {
        Some(CallingConvention::LLVMSPIRKERNELCallConv)
    }
}

impl CodeGenerator for Spirv {
    fn backend_triple(&self, target: &Target, options: &DeviceOptions) -> String {
        backend::triple(target, &options.sycl)
    }

    fn generate(&self, machine: &Machine, module: &mut Module, file_type: FileType) -> llvm::Result<Vec<u8>> {
        llvm::workarounds::spirv::emit_with_machine(machine, module, file_type)
    }
}

impl Linking for Spirv {
    /// Accepts any reserved name, since the runtime's fallback libraries and the driver define such names.
    fn provides(&self, symbol: &str) -> bool {
        names::is_reserved(symbol)
    }
}

/// SYCL has no container format. Its SPIR-V modules simply follow each other in a section.
impl Packaging for Spirv {
    fn model(&self) -> Model {
        Model::Sycl
    }

    fn unpack(&self, section: &Bytes) -> Option<formats::Result<Vec<PackageMember>>> {
        if !is_spirv(section) {
            return None;
        }
        let modules = module::read_all(section).into_iter();
        Some(Ok(modules.map(|image| PackageMember { arch: "generic".into(), image }).collect()))
    }
}
