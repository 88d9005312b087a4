//! Targets, and the families that they belong to.
//!
//! All that is particular to a family is in its folder, behind [`Family`]. Other code asks the trait, and never which
//! family it has.

mod assembler;
mod budget;
pub mod effects;
mod family;
mod join;
pub mod occupancy;
mod pieces;
mod profile;
mod recount;
mod toolchain;

mod amdgpu;
pub mod cpu;
mod nvptx;
pub mod spirv;

pub use assembler::{Assembled, Assembler, AssemblerRules, AssemblerSettings, Scope};
pub use budget::{FunctionUsage, ObjectUsage, ResourceError, ResourceUsage, needs_of_kernels};
pub use family::{Family, Generated, ImageLink, Linker, Member};
pub use join::join;
pub use pieces::PieceRules;
pub use profile::{Device, DirectLinker, Format, Profile};
pub use toolchain::Toolchain;

use crate::formats::container::Model;
use crate::formats::device_elf;
use crate::llvm::{self, Machine, MachineSpec, Value};
use std::collections::{BTreeMap, HashSet};

/// A new family is added here.
const FAMILIES: &[&dyn Family] = &[&nvptx::Nvptx, &amdgpu::Amdgpu, &cpu::Cpu, &spirv::Spirv];

pub fn families() -> impl DoubleEndedIterator<Item = &'static dyn Family> + Clone {
    FAMILIES.iter().copied()
}

/// For what must be recognized in an input whose target is not known yet.
pub fn profiles() -> impl Iterator<Item = &'static Profile> {
    families().map(|family| family.profile())
}

pub fn family_of(triple: &str) -> &'static dyn Family {
    families().find(|family| family.has_machine(machine_of(triple))).unwrap_or(&family::Unsupported)
}

/// An ELF file that is for no GPU counts as the CPU's.
pub fn family_of_elf(bytes: &[u8]) -> &'static dyn Family {
    let machine = device_elf::machine(bytes);
    families().find(|family| machine.is_some() && family.profile().elf_machine == machine).unwrap_or(&cpu::Cpu)
}

/// The family whose fat binaries the runtime of `model` loads.
pub fn family_packing(model: Model) -> Option<&'static dyn Family> {
    families().find(|family| family.profile().native_model == Some(model))
}

/// Whether `bytes` are text for a family's own assembler, such as PTX.
pub fn format_of_assembly(bytes: &[u8]) -> Option<Format> {
    families().filter_map(|family| family.assembler()).find(|rules| rules.reads(bytes)).map(|rules| rules.format())
}

/// The triple of a file of such text, by its name.
pub fn triple_of_assembly_file(name: &str) -> Option<&'static str> {
    let extension = name.rsplit_once('.')?.1;
    families().find(|family| family.assembly_extension() == Some(extension))?.profile().triple
}

pub fn has_kernel_convention(function: Value) -> bool {
    profiles().filter_map(|profile| profile.kernel_convention).any(|convention| function.has_convention(convention))
}

/// The end of `TRIPLE-ARCH`, if it names a GPU.
pub fn gpu_at_end_of(id: &str) -> Option<&str> {
    let mut prefixes = profiles().filter_map(|profile| profile.processor_prefix);
    prefixes.find_map(|prefix| Some(&id[id.find(&format!("-{prefix}"))? + 1..]))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub triple: String,
    /// A processor, with AMD's `:feature+` suffixes if any. `generic` or empty fits every processor.
    pub arch: String,
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if self.is_generic() { &self.triple } else { &self.arch })
    }
}

/// The first part of a triple. The rest is spelled in too many ways to tell targets apart.
pub fn machine_of(triple: &str) -> &str {
    triple.split('-').next().unwrap_or_default()
}

/// Whether the triple of an offload header is at odds with that of its code, and not just another spelling of it.
pub fn contradicts(header: &str, code: &str) -> bool {
    family_of(header).contradicts(&TripleParts::of(header), &TripleParts::of(code))
}

/// A part is `None` if the triple leaves it open.
pub struct TripleParts {
    vendor: Option<String>,
    system: Option<String>,
    environment: Option<String>,
}

impl TripleParts {
    fn of(triple: &str) -> Self {
        let normal = llvm::normalize_triple(triple);
        // Vendors' libraries call a part `gpulibs`.
        let is_stated = |part: &&str| !["", "unknown", "gpulibs"].contains(part);
        let part = |place| normal.split('-').nth(place).filter(is_stated).map(str::to_owned);
        Self { vendor: part(1), system: part(2), environment: part(3) }
    }
}

fn parts_differ(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_some() && b.is_some() && a != b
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

    /// The target that a GPU's name implies.
    pub fn for_gpu(arch: &str) -> Option<Self> {
        let names_it = |profile: &&Profile| profile.processor_prefix.is_some_and(|prefix| arch.starts_with(prefix));
        Some(Self::new(profiles().find(names_it)?.triple?, arch))
    }

    /// With those of `features`, such as `+xnack`, that are part of a target ID.
    pub fn with_settings(mut self, features: &[String]) -> Self {
        let mut settings = BTreeMap::new();
        for setting in features.iter().filter_map(|feature| Some(format!("{}{}", feature.get(1..)?, feature.get(..1)?)))
        {
            let known = self.profile().settings.iter().find(|&&known| known == setting);
            settings.extend(known.map(|&setting| (setting_name(setting), setting)));
        }
        self.arch.extend(settings.into_values().flat_map(|setting| [":", setting]));
        self
    }

    /// The target of an ELF file for a GPU.
    pub fn of_gpu_code(bytes: &[u8]) -> Option<Self> {
        let family = family_of_elf(bytes);
        Some(Self::new(family.profile().triple?, &family.arch_of(bytes).unwrap_or_default()))
    }

    pub fn family(&self) -> &'static dyn Family {
        family_of(&self.triple)
    }

    pub fn profile(&self) -> &'static Profile {
        self.family().profile()
    }

    pub fn is_supported(&self) -> bool {
        self.profile().device != Device::Unsupported
    }

    pub fn is_gpu(&self) -> bool {
        self.profile().device == Device::Gpu
    }

    pub fn is_cpu(&self) -> bool {
        self.profile().device == Device::Cpu
    }

    pub fn is_portable(&self) -> bool {
        self.profile().device == Device::Portable
    }

    /// SPIR-V is for SYCL, but for the one target that HIP's runtime takes.
    pub fn is_for_sycl(&self) -> bool {
        let is_named = |(_, arch): (&str, &str)| arch == self.arch;
        self.is_portable() && !profiles().filter_map(|profile| profile.portable_target).any(is_named)
    }

    /// SPIR-V that HIP's runtime compiles further, for whichever GPU it finds.
    pub(crate) fn is_for_any_gpu(&self) -> bool {
        self.is_portable() && !self.is_for_sycl()
    }

    /// Whether it stands for all GPUs from some generation on. Such code is carried along for the driver, not linked.
    pub fn is_virtual(&self) -> bool {
        profiles().filter_map(|profile| profile.virtual_processor_prefix).any(|prefix| self.arch.starts_with(prefix))
    }

    pub fn is_generic(&self) -> bool {
        matches!(self.arch.as_str(), "" | "generic")
    }

    /// Empty for a generic target.
    pub fn processor(&self) -> &str {
        if self.is_generic() { "" } else { self.arch.split(':').next().unwrap_or_default() }
    }

    /// The settings of a target ID, such as `xnack+`.
    fn settings(&self) -> impl Iterator<Item = &str> {
        self.arch.split(':').skip(1)
    }

    /// Whether code for `other` can be part of this target's image.
    pub fn accepts(&self, other: &Self) -> bool {
        let clashes =
            |setting: &str| self.settings().any(|own| own != setting && setting_name(own) == setting_name(setting));
        machine_of(&self.triple) == machine_of(&other.triple)
            && (other.is_generic() || self.processor() == other.processor() && !other.settings().any(clashes))
    }

    pub fn check(&self) -> Result<(), BadTarget> {
        match self.profile().device {
            Device::Unsupported => return Err(BadTarget::Unsupported(self.triple.clone())),
            // What can be done with such code depends on what is asked for.
            Device::Portable => return Ok(()),
            Device::Gpu if self.is_generic() => return Err(BadTarget::Generic),
            Device::Cpu if self.is_generic() => return Ok(()),
            Device::Gpu | Device::Cpu => {}
        }
        let machine = Machine::new(&MachineSpec { triple: self.triple.clone(), ..MachineSpec::default() })?;
        let is_known = |setting: &str| profiles().any(|profile| profile.settings.contains(&setting));
        if machine.knows_processor(self.processor()) && self.settings().all(is_known) {
            return Ok(());
        }
        Err(BadTarget::UnknownArchitecture(self.clone()))
    }

    /// The functions that compiling may add calls to, though no bitcode calls them.
    pub fn libcalls(&self) -> HashSet<String> {
        if !self.is_gpu() && !self.is_cpu() {
            return HashSet::new();
        }
        // The optimizer assumes no C library on a GPU.
        let known_to_llvm = llvm::library_functions(&self.triple, self.is_cpu());
        known_to_llvm.into_iter().chain(self.profile().libcalls.iter().map(|&name| name.to_owned())).collect()
    }

    /// Whether the driver or the device linker defines `symbol`.
    pub fn supplies(&self, symbol: &str) -> bool {
        self.family().supplies(symbol)
    }
}

fn setting_name(setting: &str) -> &str {
    setting.trim_end_matches(['+', '-'])
}
