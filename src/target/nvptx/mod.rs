//! The target family of NVIDIA's GPUs. LLVM writes PTX, ptxas assembles the PTX into cubins, and nvlink links the
//! cubins into one *image*.

mod batch;
mod check;
mod codegen;
mod compression;
mod cubin;
mod fatbin;
mod ir;
mod linking;
mod llvm_options;
mod math;
mod occupancy;
mod overflow;
mod pieces;
mod ptx;
mod ptx_version;
mod ptxas;
mod ptxas_options;
mod source_files;
mod strip;
mod toolkit;

use super::{DeviceKind, DirectLinker, Family, GpuNames, Naming, OptionRules, SlicingRules, TripleParts, parts_differ};
use crate::symbols;
use std::num::NonZeroU32;

pub(super) const FAMILY: Family = Family {
    device: DeviceKind::Gpu,
    naming: &Nvptx,
    options: OptionRules {
        direct_linker: Some(DirectLinker { name: "clang-nvlink-wrapper", leading_args: &[], implied_options: &[] }),
        linker_is_like_gnu: false,
        linker_options_with_value: linking::OPTIONS_WITH_VALUE,
        llvm_options: llvm_options::TABLE,
        ignored_wrapper_flags: &["no-nvptx-whole-archive"],
        ..OptionRules::DEFAULT
    },
    ir: &Nvptx,
    math: Some(&Nvptx),
    slicing: &Nvptx,
    codegen: &Nvptx,
    pieces: Some(&Nvptx),
    assembler: Some(&ptxas::Ptxas),
    renaming: &Nvptx,
    linking: &Nvptx,
    checks: &Nvptx,
    packaging: Some(&Nvptx),
    images: &Nvptx,
    advice: &Nvptx,
    toolchain: Some(&Nvptx),
};

/// `__constant__` memory, of which an image has 64 KiB.
const CONSTANT_ADDRESS_SPACE: u32 = 4;
const WARP_SIZE: u32 = 32;
/// Code for an earlier GPU may assume that the threads of a warp run in step, which from this one on they need not.
const FIRST_SM_WITH_INDEPENDENT_THREADS: u32 = 70;

/// Implements the traits that a [`Family`] holds. The larger implementations are in the other files of this directory.
struct Nvptx;

impl Naming for Nvptx {
    fn has_machine(&self, machine: &str) -> bool {
        matches!(machine, "nvptx" | "nvptx64")
    }

    fn triples_conflict(&self, header: &TripleParts, code: &TripleParts) -> bool {
        parts_differ(&header.vendor, &code.vendor) || parts_differ(&header.system, &code.system)
    }

    fn default_triple(&self) -> Option<&'static str> {
        Some("nvptx64-nvidia-cuda")
    }

    fn distance_to_older(&self, processor: &str, older: &str, is_bitcode: bool) -> Option<NonZeroU32> {
        let (number, older_number) = (sm_number(processor)?, sm_number(older)?);
        let is_same_major = number / 10 == older_number / 10;
        let can_run = if !older.starts_with("sm_") || older.ends_with('a') {
            // Code for `sm_90a` may use features that no other GPU has.
            false
        } else if older.ends_with('f') {
            // Code for `sm_100f` may use those of its family, which only a target with a suffix allows.
            is_bitcode && is_same_major && processor.ends_with(['a', 'f'])
        } else if is_bitcode {
            (number >= FIRST_SM_WITH_INDEPENDENT_THREADS) == (older_number >= FIRST_SM_WITH_INDEPENDENT_THREADS)
        } else {
            is_same_major
        };
        if !can_run {
            return None;
        }
        // Of two codes with one number, that for the family is nearer.
        let within_number = if older.ends_with('f') { 1 } else { 2 };
        NonZeroU32::new(number.checked_sub(older_number)? * 2 + within_number)
    }

    fn gpu_names(&self) -> Option<&'static GpuNames> {
        Some(&GpuNames {
            processor_prefix: "sm_",
            virtual_processor_prefix: Some("compute_"),
            portable_target: None,
            target_id_features: &[],
        })
    }
}

/// These rules guide how a program is divided into *slices*, which are modules that are compiled independently.
impl SlicingRules for Nvptx {
    /// Constant memory is too small for each slice to have its own copy of a variable.
    fn scarce_address_space(&self) -> Option<u32> {
        Some(CONSTANT_ADDRESS_SPACE)
    }

    /// nvlink discards each function that no kernel reaches, so compiling such a function is wasted.
    fn linker_drops_unreached_functions(&self) -> bool {
        true
    }

    /// nvlink gives a kernel with an indirect call the resources of every address-taken function in the image.
    fn linker_follows_pointers(&self) -> bool {
        true
    }

    /// A name in PTX is a C identifier that may also contain `$`.
    fn is_valid_global_name(&self, name: &str) -> bool {
        symbols::is_c_identifier(&name.replace('$', "_"))
    }
}

/// Returns the number in an architecture's name: 90 for `sm_90a` or `compute_90`.
fn sm_number(arch: &str) -> Option<u32> {
    let version = arch.strip_prefix("sm_").or(arch.strip_prefix("compute_"))?;
    version.trim_end_matches(['a', 'f']).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_takes_the_nearest_code_that_it_can_run() {
        let all = "sm_52 sm_60 sm_70 sm_80 sm_86 sm_90 sm_90a sm_100 sm_100f sm_100a sm_103f compute_80";
        for (processor, is_bitcode, expected) in [
            ("sm_61", true, "sm_60 sm_52"),
            ("sm_89", true, "sm_86 sm_80 sm_70"),
            ("sm_89", false, "sm_86 sm_80"),
            ("sm_90a", false, "sm_90"),
            ("sm_103", true, "sm_100 sm_90 sm_86 sm_80 sm_70"),
            ("sm_103a", true, "sm_103f sm_100f sm_100 sm_90 sm_86 sm_80 sm_70"),
            ("sm_120a", true, "sm_100 sm_90 sm_86 sm_80 sm_70"),
        ] {
            let distance = |older: &&str| Nvptx.distance_to_older(processor, older, is_bitcode);
            let mut usable: Vec<&str> = all.split(' ').filter(|older| distance(older).is_some()).collect();
            usable.sort_by_key(distance);
            assert_eq!(usable.join(" "), expected, "{processor}");
        }
    }
}
