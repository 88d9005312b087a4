//! SPIR-V, from LLVM's own backend. SYCL and HIP are linked for it, and their runtimes compile it further.
//!
//! A machine is good for one module here, so SYCL's job, which may make two, calls the backend itself.

mod backend;
mod llvm_options;
mod module;

pub use crate::llvm::workarounds::spirv::{emit, number_sync_scopes, with_machine};
pub use backend::extension_option;
pub use module::{is_spirv, summarize};

use super::{Device, Family, Format, Member, Profile, Target, machine_of};
use crate::formats::container::Model;
use crate::llvm::{self, CallingConvention, FileType, Machine, Module};
use crate::options::DeviceOptions;
use crate::{formats, names};
use bytes::Bytes;

pub const FORMAT: Format = Format { name: "spirv", extension: "spv" };

const PROFILE: Profile = Profile {
    device: Device::Portable,
    triple: Some("spirv64-unknown-unknown"),
    kernel_convention: Some(CallingConvention::LLVMSPIRKERNELCallConv),
    llvm_options: llvm_options::TABLE,
    native_model: Some(Model::Sycl),
    ..Profile::PLAIN
};

/// Whether `target` is one whose code a vendor's compiler would finish at the link.
pub fn is_ahead_of_time(target: &Target) -> bool {
    machine_of(&target.triple).contains('_') || !target.is_generic()
}

pub(super) struct Spirv;

impl Family for Spirv {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn has_machine(&self, machine: &str) -> bool {
        machine.starts_with("spir64") || machine.starts_with("spirv64")
    }

    /// Reserved names are those of the runtime's fallback libraries, and of the driver.
    fn supplies(&self, symbol: &str) -> bool {
        names::is_reserved(symbol)
    }

    fn backend_triple(&self, target: &Target, options: &DeviceOptions) -> String {
        backend::triple(target, &options.sycl)
    }

    fn generate(&self, machine: &Machine, module: &mut Module, file_type: FileType) -> llvm::Result<Vec<u8>> {
        llvm::workarounds::spirv::emit_with_machine(machine, module, file_type)
    }

    fn unpack(&self, section: &Bytes) -> Option<formats::Result<Vec<Member>>> {
        let member = |image| Member { arch: "generic".into(), image };
        is_spirv(section).then(|| Ok(module::read_all(section).into_iter().map(member).collect()))
    }
}
