//! How the targets of a family are named.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! A target is a triple and an architecture, such as `sm_80` or `gfx90a:xnack+`. Tools spell the same triple in many
//! ways, so only its first part, the *machine*, selects the family. Users often give only the architecture, so a GPU
//! family also says how the names of its architectures start.

use crate::llvm;
use std::num::NonZeroU32;

pub trait Naming: Sync {
    /// Returns whether triples whose first part is `machine` belong to this family.
    fn has_machine(&self, machine: &str) -> bool;

    /// Returns the usual spelling of `machine`, if it is another spelling of one of this family's machines.
    fn usual_spelling(&self, _machine: &str) -> Option<&'static str> {
        None
    }

    /// Returns whether `header`, the triple in an input's offload header, names another target than `code`, the triple
    /// of the device code in that input. offlink refuses such an input. Two spellings of one target do not conflict.
    fn triples_conflict(&self, _header: &TripleParts, _code: &TripleParts) -> bool {
        false
    }

    /// Returns the triple to assume when only a GPU's name or an ELF file of the family is at hand.
    fn default_triple(&self) -> Option<&'static str> {
        None
    }

    /// Returns how far `processor` is from `older`, another processor, if code for `older` can be linked for it. Of
    /// several such codes the nearest is taken. `is_bitcode` is false for machine code.
    fn distance_to_older(&self, _processor: &str, _older: &str, _is_bitcode: bool) -> Option<NonZeroU32> {
        None
    }

    /// Returns how the family's GPUs are named, if it is a family of GPUs.
    fn gpu_names(&self) -> Option<&'static GpuNames> {
        None
    }
}

/// The form of the architectures of a GPU family.
pub struct GpuNames {
    /// How the name of each processor starts, such as `sm_`.
    pub processor_prefix: &'static str,
    /// How the name of a virtual processor starts, such as `compute_`. A virtual processor stands for all GPUs from
    /// some generation on.
    pub virtual_processor_prefix: Option<&'static str>,
    pub portable_target: Option<PortableTarget>,
    /// The features that may follow a processor's name in a target ID, each after a colon, such as `xnack+`.
    pub target_id_features: &'static [&'static str],
}

/// A SPIR-V target whose code a GPU family's runtime compiles for whichever GPU it finds.
#[derive(Clone, Copy)]
pub struct PortableTarget {
    pub triple: &'static str,
    pub arch: &'static str,
}

/// The parts of a normalized triple after the machine. A part that the triple leaves open is `None`.
pub struct TripleParts {
    pub vendor: Option<String>,
    pub system: Option<String>,
    pub environment: Option<String>,
}

impl TripleParts {
    pub fn parse(triple: &str) -> Self {
        let normalized = llvm::normalize_triple(triple);
        Self {
            vendor: specified_part(&normalized, 1),
            system: specified_part(&normalized, 2),
            environment: specified_part(&normalized, 3),
        }
    }
}

/// Returns the part of `triple` at `index`, unless it is missing or only a placeholder.
fn specified_part(triple: &str, index: usize) -> Option<String> {
    match triple.split('-').nth(index)? {
        // The triples of vendors' bitcode libraries have `gpulibs` as a placeholder.
        "" | "unknown" | "gpulibs" => None,
        part => Some(part.to_owned()),
    }
}

/// Returns whether two triples both specify a part, and specify it differently.
pub fn parts_differ(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_some() && b.is_some() && a != b
}
