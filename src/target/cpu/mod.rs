//! CPU offloading: the image is a shared library, which the host linker makes.

mod link;

pub use link::HostLibraries;

use super::{AssemblerSettings, Device, Family, ImageLink, Linker, Profile, Target, TripleParts, parts_differ};
use crate::error::Result;
use crate::tools::Tools;

const MACHINES: [&str; 9] =
    ["x86_64", "i386", "i686", "aarch64", "aarch64_be", "powerpc64", "powerpc64le", "s390x", "loongarch64"];

const PROFILE: Profile = Profile {
    device: Device::Cpu,
    libcalls: &["__stack_chk_guard", "__tls_get_addr", "_mcount", "mcount"],
    ..Profile::PLAIN
};

pub(super) struct Cpu;

impl Family for Cpu {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn has_machine(&self, machine: &str) -> bool {
        MACHINES.contains(&machine) || machine.starts_with("ppc64")
    }

    /// Each distribution is a vendor of its own.
    fn contradicts(&self, header: &TripleParts, code: &TripleParts) -> bool {
        parts_differ(&header.system, &code.system) || parts_differ(&header.environment, &code.environment)
    }

    /// Each function carries its own, and one file's must not reach the code of another.
    fn features(
        &self,
        _target: &Target,
        _stated: Vec<String>,
        chosen: &[String],
        _assembler: Option<&AssemblerSettings>,
    ) -> Vec<String> {
        chosen.to_vec()
    }

    fn linker(&self, _tools: &Tools, image: &ImageLink) -> Result<Linker> {
        Ok(link::linker(image))
    }
}
