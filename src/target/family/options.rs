//! The command-line options that belong to one family: those of its linker, and those of its LLVM backend.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! offlink parses its command line before it knows the targets, so it searches most of these tables for all families.

use crate::target::effects::EffectTable;

pub struct OptionRules {
    pub direct_linker: Option<DirectLinker>,
    /// Whether the family's linker takes `--wrap`, `--defsym` and the other options of GNU ld. offlink applies such an
    /// option to bitcode itself, and passes it on only to a linker that takes it.
    pub linker_is_like_gnu: bool,
    /// The linker's own options whose value is the next argument, without their dashes. The parser must know them to
    /// keep each value with its option.
    pub linker_options_with_value: &'static [&'static str],
    /// What the options of the family's LLVM backend are known to do.
    pub llvm_options: EffectTable,
    /// The LLVM options that clang passes to tune ThinLTO. offlink does not use ThinLTO, and drops these options.
    pub thin_lto_options: &'static [&'static str],
    /// The LLVM options that a vendor's fork of clang passes and LLVM's releases lack, and without which a program does
    /// the same. offlink drops these options.
    pub fork_llvm_options: &'static [&'static str],
    /// Each option of clang that stands for an option of the family's LLVM backend in a link, with that LLVM option.
    pub clang_options: &'static [(&'static str, &'static str)],
    /// The flags, without their dashes, that a vendor's fork of `clang-linker-wrapper` has for the family, and that ask
    /// for what offlink always does.
    pub ignored_wrapper_flags: &'static [&'static str],
}

impl OptionRules {
    pub(in crate::target) const DEFAULT: Self = Self {
        direct_linker: None,
        linker_is_like_gnu: true,
        linker_options_with_value: &[],
        llvm_options: &[],
        thin_lto_options: &[],
        fork_llvm_options: &[],
        clang_options: &[],
        ignored_wrapper_flags: &[],
    };
}

/// A program that clang runs for a device link without `clang-linker-wrapper`, and that offlink can stand in for.
pub struct DirectLinker {
    pub name: &'static str,
    /// The arguments with which each of clang's device links starts. A command line that starts otherwise is not taken
    /// for a device link.
    pub leading_args: &'static [&'static str],
    /// The options, without their dashes, that each of clang's device links has. A command line that lacks one is not
    /// taken for a device link. They ask for what offlink always does, so it ignores them otherwise.
    pub implied_options: &'static [&'static str],
}
