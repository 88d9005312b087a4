//! CPU offloading. The *image*, which is the linked device code, is a shared library that the host linker makes.

mod link;

pub use link::HostLibraries;

use super::{
    AssemblerSettings, CodeGenerator, DeviceKind, Family, Naming, SlicingRules, Target, TripleParts, parts_differ,
};

pub(super) const FAMILY: Family =
    Family { device: DeviceKind::Cpu, naming: &Cpu, slicing: &Cpu, codegen: &Cpu, linking: &Cpu, ..Family::DEFAULT };

const MACHINES: [&str; 9] =
    ["x86_64", "i386", "i686", "aarch64", "aarch64_be", "powerpc64", "powerpc64le", "s390x", "loongarch64"];

struct Cpu;

impl Naming for Cpu {
    fn has_machine(&self, machine: &str) -> bool {
        MACHINES.contains(&machine) || machine.starts_with("ppc64")
    }

    /// Ignores the vendors, since each Linux distribution is a vendor of its own.
    fn triples_conflict(&self, header: &TripleParts, code: &TripleParts) -> bool {
        parts_differ(&header.system, &code.system) || parts_differ(&header.environment, &code.environment)
    }
}

impl SlicingRules for Cpu {
    /// Returns the symbols that code generation uses for the stack protector, thread-local variables and `-pg`.
    fn libcalls(&self) -> &'static [&'static str] {
        &["__stack_chk_guard", "__tls_get_addr", "_mcount", "mcount"]
    }
}

impl CodeGenerator for Cpu {
    /// Returns only the features that the user chose, and ignores those that the inputs declare. Each function carries
    /// its own features as an attribute, and one file's features must not reach another file's code.
    fn features(
        &self,
        _target: &Target,
        _declared: Vec<String>,
        chosen: &[String],
        _assembler: Option<&AssemblerSettings>,
    ) -> Vec<String> {
        chosen.to_vec()
    }
}
