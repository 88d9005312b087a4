//! The command-line options that belong to one family: those of its linker, and those of its LLVM backend.
//!
//! offlink parses its command line before it knows the targets, so most of these tables are searched for all families.

use crate::target::effects::EffectTable;

pub struct OptionRules {
    pub direct_linker: Option<DirectLinker>,
    /// Whether the family's linker takes `--wrap`, `--defsym` and the other options of GNU ld.
    pub linker_is_like_gnu: bool,
    /// The linker's own options whose value is the next argument.
    pub linker_options_with_value: &'static [&'static str],
    /// What the options of the family's LLVM backend are known to do.
    pub llvm_options: EffectTable,
    /// The LLVM options that clang passes to tune ThinLTO, which offlink replaces.
    pub thin_lto_options: &'static [&'static str],
}

impl OptionRules {
    pub(in crate::target) const DEFAULT: Self = Self {
        direct_linker: None,
        linker_is_like_gnu: true,
        linker_options_with_value: &[],
        llvm_options: &[],
        thin_lto_options: &[],
    };
}

/// A program that clang runs for a device link without `clang-linker-wrapper`, and that offlink can stand in for.
pub struct DirectLinker {
    pub name: &'static str,
    /// The arguments with which each of clang's device links starts.
    pub leading_args: &'static [&'static str],
    /// The options that each such link has, and that ask for what offlink always does.
    pub implied_options: &'static [&'static str],
}
