//! Targets, and the families that they belong to.
//!
//! A [`Target`] is a triple and an architecture, and an *image* is the linked device code for one target. A [`Family`],
//! such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend, one linker and one image format. All
//! that is particular to a family is in its directory. Other code calls the traits that a [`Family`] holds, and never
//! tests which family it has.

mod call_graph;
pub mod effects;
mod family;
mod join;
pub mod occupancy;
mod resource_usage;

mod amdgpu;
pub mod cpu;
mod nvptx;
pub mod spirv;

pub use family::*;
pub use join::join;
pub use resource_usage::{
    FunctionUsage, LARGEST_DYNAMIC_STACK, LARGEST_STACK, ObjectUsage, ResourceError, ResourceUsage, usage_of_kernels,
};

use crate::formats::container::Model;
use crate::formats::device_elf;
use crate::llvm::{self, Machine, MachineSpec, Value};
use std::collections::{BTreeMap, HashSet};

/// A new family is added here.
const FAMILIES: &[&Family] = &[&nvptx::FAMILY, &amdgpu::FAMILY, &cpu::FAMILY, &spirv::FAMILY];

/// Returns all families. A caller that does not yet know an input's target asks each of them.
pub fn families() -> impl DoubleEndedIterator<Item = &'static Family> + Clone {
    FAMILIES.iter().copied()
}

/// Returns the package formats of all families. A package, such as a fat binary, is a vendor's container for images.
pub fn packagings() -> impl Iterator<Item = &'static dyn Packaging> {
    families().filter_map(|family| family.packaging)
}

fn all_gpu_names() -> impl Iterator<Item = &'static GpuNames> {
    families().filter_map(|family| family.naming.gpu_names())
}

/// Returns the family of `triple`. An unknown triple gets a family whose device is [`DeviceKind::Unsupported`].
pub fn family_of(triple: &str) -> &'static Family {
    families().find(|family| family.naming.has_machine(machine_of(triple))).unwrap_or(&Family::DEFAULT)
}

/// Returns the family of the ELF file `bytes`. A file that is for no GPU counts as the CPU's.
pub fn family_of_elf(bytes: &[u8]) -> &'static Family {
    let Some(machine) = device_elf::machine(bytes) else { return &cpu::FAMILY };
    families().find(|family| family.images.elf_machine() == Some(machine)).unwrap_or(&cpu::FAMILY)
}

/// Returns the package format that the runtime of a programming `model`, such as CUDA, loads. Returns `None` if that
/// runtime has no format of its own.
pub fn packaging_for(model: Model) -> Option<&'static dyn Packaging> {
    packagings().find(|packaging| packaging.model() == model)
}

/// Returns the format of `bytes` if they are text for a family's own assembler, such as PTX.
pub fn format_of_assembly(bytes: &[u8]) -> Option<Format> {
    let assembler = families().filter_map(|family| family.assembler).find(|rules| rules.recognizes(bytes))?;
    Some(assembler.input_format())
}

/// Returns the triple that the file `name` is for, if its extension is that of a family's assembly text.
pub fn triple_of_assembly_file(name: &str) -> Option<&'static str> {
    let (_, extension) = name.rsplit_once('.')?;
    families().find(|family| family.assembly_extension() == Some(extension))?.naming.default_triple()
}

/// Returns whether `function` has the kernel calling convention of any family.
pub fn has_kernel_convention(function: Value) -> bool {
    families()
        .filter_map(|family| family.ir.kernel_convention())
        .any(|convention| function.has_calling_convention(convention))
}

/// Returns the `ARCH` of an `id` of the form `TRIPLE-ARCH`, if it names a GPU.
pub fn gpu_at_end_of(id: &str) -> Option<&str> {
    for names in all_gpu_names() {
        if let Some(dash) = id.find(&format!("-{}", names.processor_prefix)) {
            return Some(&id[dash + 1..]);
        }
    }
    None
}

/// Returns the first component of `triple`, such as `x86_64`. Tools spell the other components in too many ways to tell
/// targets apart by them. A machine that has several spellings is given in its family's usual one.
pub fn machine_of(triple: &str) -> &str {
    let machine = triple.split('-').next().unwrap_or_default();
    families().find_map(|family| family.naming.usual_spelling(machine)).unwrap_or(machine)
}

/// Returns whether `header`, the triple in an input's offload header, names another target than `code`, the triple of
/// the device code in that input. Two spellings of one target do not conflict.
pub fn triples_conflict(header: &str, code: &str) -> bool {
    family_of(header).naming.triples_conflict(&TripleParts::parse(header), &TripleParts::parse(code))
}

/// What one image is compiled for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub triple: String,
    /// A processor, or an AMD target ID such as `gfx90a:xnack+`. `generic` or empty fits every processor.
    pub arch: String,
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if self.is_generic() { &self.triple } else { &self.arch })
    }
}

/// Why nothing can be compiled for a target.
#[derive(Debug, thiserror::Error)]
pub enum BadTarget {
    #[error("offlink cannot link device code for `{0}`")]
    Unsupported(String),
    #[error("its device code is for no particular GPU: link it with code built with --offload-arch")]
    Generic,
    #[error("unknown architecture `{}` for {} in LLVM {}", .0.arch, .0.triple, llvm::version())]
    UnknownArchitecture(Target),
    #[error(transparent)]
    Llvm(#[from] llvm::Error),
}

impl Target {
    pub fn new(triple: &str, arch: &str) -> Self {
        Self { triple: triple.to_owned(), arch: arch.to_owned() }
    }

    /// Returns the target that a GPU's name, such as `sm_80`, implies.
    pub fn for_gpu(arch: &str) -> Option<Self> {
        for family in families() {
            if family.naming.gpu_names().is_some_and(|names| arch.starts_with(names.processor_prefix)) {
                return Some(Self::new(family.naming.default_triple()?, arch));
            }
        }
        None
    }

    /// Appends to the architecture those of LLVM's `features` that belong in a target ID: `gfx90a` with `+xnack`
    /// becomes `gfx90a:xnack+`. The features are sorted by name. If one is given twice, its last value wins.
    pub fn with_id_features(mut self, features: &[String]) -> Self {
        let Some(names) = self.family().naming.gpu_names() else { return self };

        let mut by_name = BTreeMap::new();
        for feature in features {
            let Some((sign, name)) = feature.split_at_checked(1) else { continue };
            let spelled = format!("{name}{sign}");
            if let Some(&known) = names.target_id_features.iter().find(|&&known| known == spelled) {
                by_name.insert(feature_name(known), known);
            }
        }

        for feature in by_name.into_values() {
            self.arch.push(':');
            self.arch.push_str(feature);
        }
        self
    }

    /// Returns the target of the ELF file `bytes`, if it is for a GPU.
    pub fn from_gpu_elf(bytes: &[u8]) -> Option<Self> {
        let family = family_of_elf(bytes);
        Some(Self::new(family.naming.default_triple()?, &family.images.read_arch(bytes).unwrap_or_default()))
    }

    pub fn family(&self) -> &'static Family {
        family_of(&self.triple)
    }

    pub fn is_supported(&self) -> bool {
        self.family().device != DeviceKind::Unsupported
    }

    pub fn is_gpu(&self) -> bool {
        self.family().device == DeviceKind::Gpu
    }

    pub fn is_cpu(&self) -> bool {
        self.family().device == DeviceKind::Cpu
    }

    /// Returns whether this is a SPIR-V target, whose code a runtime compiles further.
    pub fn is_portable(&self) -> bool {
        self.family().device == DeviceKind::Portable
    }

    /// Returns whether this is SPIR-V for SYCL. All SPIR-V is, except the one target that HIP's runtime takes.
    pub fn is_for_sycl(&self) -> bool {
        let mut targets_of_gpu_runtimes = all_gpu_names().filter_map(|names| names.portable_target);
        self.is_portable() && !targets_of_gpu_runtimes.any(|portable| portable.arch == self.arch)
    }

    /// Returns whether this is SPIR-V that HIP's runtime compiles for whichever GPU it finds.
    pub(crate) fn is_for_any_gpu(&self) -> bool {
        self.is_portable() && !self.is_for_sycl()
    }

    /// Returns whether this target stands for all GPUs from some generation on, as `compute_80` does. offlink does not
    /// link code for such a target, but carries it along for the GPU's driver to compile.
    pub fn is_virtual(&self) -> bool {
        all_gpu_names().filter_map(|names| names.virtual_processor_prefix).any(|prefix| self.arch.starts_with(prefix))
    }

    /// Returns whether this target names no processor.
    pub fn is_generic(&self) -> bool {
        matches!(self.arch.as_str(), "" | "generic")
    }

    /// Returns the architecture without the features of a target ID. A generic target's processor is empty.
    pub fn processor(&self) -> &str {
        if self.is_generic() { "" } else { self.arch.split(':').next().unwrap_or_default() }
    }

    /// Returns the features of the target ID, such as `xnack+`.
    fn id_features(&self) -> impl Iterator<Item = &str> {
        self.arch.split(':').skip(1)
    }

    /// Returns whether the target ID has the opposite value of `feature`.
    fn rules_out(&self, feature: &str) -> bool {
        self.id_features().any(|ours| ours != feature && feature_name(ours) == feature_name(feature))
    }

    /// Returns whether code for `other` can be part of this target's image.
    pub fn accepts(&self, other: &Self) -> bool {
        if machine_of(&self.triple) != machine_of(&other.triple) {
            return false;
        }
        if other.is_generic() {
            return true;
        }
        self.processor() == other.processor() && !other.id_features().any(|feature| self.rules_out(feature))
    }

    /// Returns 0 if this target [accepts](Self::accepts) code for `other`. Returns a larger number if `other` is an
    /// older or a generic GPU whose code can still be linked for this target, and `None` if it cannot.
    pub fn distance_to(&self, other: &Self, is_bitcode: bool) -> Option<u32> {
        if self.accepts(other) {
            return Some(0);
        }
        if machine_of(&self.triple) != machine_of(&other.triple)
            || other.id_features().any(|feature| self.rules_out(feature))
        {
            return None;
        }
        Some(self.family().naming.distance_to_older(self.processor(), other.processor(), is_bitcode)?.get())
    }

    /// Checks that offlink, and the LLVM that it is built with, can compile for this target.
    pub fn check(&self) -> Result<(), BadTarget> {
        match self.family().device {
            DeviceKind::Unsupported => return Err(BadTarget::Unsupported(self.triple.clone())),
            // What can be done with portable code depends on the output that is asked for.
            DeviceKind::Portable => return Ok(()),
            DeviceKind::Gpu if self.is_generic() => return Err(BadTarget::Generic),
            DeviceKind::Cpu if self.is_generic() => return Ok(()),
            DeviceKind::Gpu | DeviceKind::Cpu => {}
        }

        let machine = Machine::new(&MachineSpec { triple: self.triple.clone(), ..MachineSpec::default() })?;
        if machine.knows_processor(self.processor()) && self.id_features().all(is_target_id_feature) {
            return Ok(());
        }
        Err(BadTarget::UnknownArchitecture(self.clone()))
    }

    /// Returns the functions that compiling may add calls to, though no bitcode calls them.
    pub fn libcalls(&self) -> HashSet<String> {
        if !self.is_gpu() && !self.is_cpu() {
            return HashSet::new();
        }

        // The second argument adds the C library's functions. The optimizer assumes no C library on a GPU.
        let known_to_llvm = llvm::library_functions(&self.triple, self.is_cpu());
        let known_to_family = self.family().slicing.libcalls().iter().map(|&name| name.to_owned());
        known_to_llvm.into_iter().chain(known_to_family).collect()
    }

    /// Returns whether the driver or the device linker defines `symbol`.
    pub fn provides(&self, symbol: &str) -> bool {
        self.family().linking.provides(symbol)
    }
}

fn is_target_id_feature(feature: &str) -> bool {
    all_gpu_names().any(|names| names.target_id_features.contains(&feature))
}

/// Returns `xnack` for the target ID feature `xnack+` or `xnack-`.
fn feature_name(feature: &str) -> &str {
    feature.trim_end_matches(['+', '-'])
}
