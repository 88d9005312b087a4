//! The target family of AMD's GPUs. LLVM writes their objects, and lld links those objects into a code object.

mod bundle;
mod calls;
mod check;
mod code_object;
mod codegen;
mod descriptor;
mod frames;
mod function_usage;
mod images;
mod linking;
mod llvm_options;
mod math;
mod occupancy;
mod pieces;
mod raise_usage;
mod remarks;
mod toolkit;

use super::{
    DeviceKind, DirectLinker, Family, GpuNames, IrConventions, Naming, OptionRules, PortableTarget, SlicingRules,
    TripleParts, parts_differ,
};
use crate::llvm::CallingConvention;
use crate::llvm::workarounds::amdgpu::SCHEDULER_HINT;
use std::num::NonZeroU32;

pub(super) const FAMILY: Family = Family {
    device: DeviceKind::Gpu,
    naming: &Amdgpu,
    options: OptionRules {
        direct_linker: Some(DirectLinker {
            name: "lld",
            leading_args: &["-flavor", "gnu", "-m", "elf64_amdgpu"],
            implied_options: &["shared", "no-undefined"],
        }),
        llvm_options: llvm_options::TABLE,
        thin_lto_options: &["amdgpu-internalize-symbols"],
        // With this option, AMD's backend saves more registers so that a debugger can unwind the stack.
        fork_llvm_options: &["amdgpu-spill-cfi-saved-regs"],
        clang_options: &[("--hipstdpar", "-amdgpu-enable-hipstdpar")],
        ignored_wrapper_flags: &["no-amdgpu-whole-archive"],
        ..OptionRules::DEFAULT
    },
    ir: &Amdgpu,
    math: Some(&Amdgpu),
    slicing: &Amdgpu,
    codegen: &Amdgpu,
    pieces: Some(&Amdgpu),
    assembler: None,
    renaming: &Amdgpu,
    linking: &Amdgpu,
    checks: &Amdgpu,
    packaging: Some(&Amdgpu),
    images: &Amdgpu,
    advice: &Amdgpu,
    toolchain: Some(&Amdgpu),
};

const MACHINE: &str = "amdgcn";
const TRIPLE: &str = "amdgcn-amd-amdhsa";
const PORTABLE_TARGET: PortableTarget = PortableTarget { triple: "spirv64-amd-amdhsa", arch: "amdgcnspirv" };
const TARGET_ID_FEATURES: &[&str] = &["xnack+", "xnack-", "sramecc+", "sramecc-"];
/// The generic processors of LLVM's AMDGPU user guide, each with the processors that run its code.
const GENERIC_PROCESSORS: [(&str, &str); 7] = [
    ("gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
    ("gfx9-4-generic", "gfx940 gfx941 gfx942 gfx950"),
    ("gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"),
    ("gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"),
    ("gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"),
    ("gfx12-generic", "gfx1200 gfx1201"),
    ("gfx12-5-generic", "gfx1250 gfx1251"),
];
const KERNEL_CONVENTION: CallingConvention = CallingConvention::LLVMAMDGPUKERNELCallConv;

/// Implements the traits that a [`Family`] holds. The larger implementations are in the other files of this directory.
struct Amdgpu;

impl Naming for Amdgpu {
    fn has_machine(&self, machine: &str) -> bool {
        machine == MACHINE
    }

    /// From LLVM 23 on, a triple may start with `amdgpu`, or with that and the version of a processor: `amdgpu9.42`.
    fn usual_spelling(&self, machine: &str) -> Option<&'static str> {
        if machine.starts_with("amdgpu") { Some(MACHINE) } else { None }
    }

    /// Also finds a conflict if the code names an operating system and the header does not, since the system decides
    /// the format of a code object.
    fn triples_conflict(&self, header: &TripleParts, code: &TripleParts) -> bool {
        parts_differ(&header.vendor, &code.vendor) || code.system.is_some() && code.system != header.system
    }

    fn default_triple(&self) -> Option<&'static str> {
        Some(TRIPLE)
    }

    /// lld links no objects of different processors, so only bitcode for a generic processor serves another.
    fn distance_to_older(&self, processor: &str, older: &str, is_bitcode: bool) -> Option<NonZeroU32> {
        let (_, members) = GENERIC_PROCESSORS.iter().find(|(generic, _)| *generic == older)?;
        let is_member = members.split(' ').any(|member| member == processor);
        if is_bitcode && is_member { NonZeroU32::new(1) } else { None }
    }

    fn gpu_names(&self) -> Option<&'static GpuNames> {
        Some(&GpuNames {
            processor_prefix: "gfx",
            virtual_processor_prefix: None,
            portable_target: Some(PORTABLE_TARGET),
            target_id_features: TARGET_ID_FEATURES,
        })
    }
}

impl IrConventions for Amdgpu {
    fn kernel_convention(&self) -> Option<CallingConvention> {
        Some(KERNEL_CONVENTION)
    }

    fn version_flag(&self) -> Option<&'static str> {
        Some("amdhsa_code_object_version")
    }

    /// Returns `iglp_opt`'s intrinsic, whose scheduler keeps its state in static variables.
    fn scheduler_hint(&self) -> Option<&'static str> {
        Some(SCHEDULER_HINT)
    }

    /// The backend compiles each kernel for its own `target-cpu` attribute, whatever the target of the link.
    fn kernels_keep_their_processor(&self) -> bool {
        true
    }
}

impl SlicingRules for Amdgpu {
    /// With AddressSanitizer, the backend moves LDS variables to global memory, which it manages with these functions.
    fn libcalls(&self) -> &'static [&'static str] {
        &["__asan_malloc_impl", "__asan_free_impl", "__asan_poison_region"]
    }
}

/// Returns whether `processor` is of the tenth generation or a later one, such as `gfx1030`.
fn is_rdna(processor: &str) -> bool {
    processor.starts_with("gfx1")
}
