//! What the user's own LLVM options, passes and assembler options are known to do.
//!
//! Slicing, cutting and caching each assume something of the compiler that an option can make false. Nothing in LLVM
//! says which options do, so they are looked up by their exact names. The tables here are for all targets, and each
//! family has one of its own. A name that is in none of them has an [`Effect::Unknown`].

mod llvm_options;
mod passes;

use super::Family;

/// The most that a setting may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It acts in the optimizer, which sees a slice before that is cut. Or it acts in the backend on one function at a
    /// time, or through the sums of a kernel's resources.
    Local,
    /// It changes what the backend or the assembler does across the functions of a module, so a slice cannot be cut.
    ModuleWide,
    /// It assumes that the module is the whole program, so the program cannot be sliced.
    WholeProgram,
    /// It makes LLVM print or write something while it compiles, which a cached result would lack.
    Prints,
    /// It may do any of these, and may read a file.
    Unknown,
}

/// Each row has names, without their leading dashes and parted by white space, and the effect that they share.
pub type EffectTable = &'static [(Effect, &'static str)];

pub(super) fn look_up(table: EffectTable, name: &str) -> Option<Effect> {
    for (effect, names) in table {
        if names.split_whitespace().any(|listed| listed == name) {
            return Some(*effect);
        }
    }
    None
}

/// `inline-threshold` for `--inline-threshold=5`.
pub(super) fn option_name(option: &str) -> &str {
    let before_value = option.split_once('=').map_or(option, |(name, _)| name);
    before_value.trim_start_matches('-')
}

/// What an LLVM option, written as `-name` or `-name=value`, does to the code of `family`.
pub fn of_llvm_option(family: &dyn Family, option: &str) -> Effect {
    let name = option_name(option);
    for table in [llvm_options::TABLE, family.profile().llvm_options] {
        if let Some(effect) = look_up(table, name) {
            return effect;
        }
    }
    // LLVM's options hold for the whole process, but only its own backend reads those of another family.
    if super::profiles().any(|profile| look_up(profile.llvm_options, name).is_some()) {
        return Effect::Local;
    }
    Effect::Unknown
}

/// Whether any of these LLVM options is known to print, for some family.
pub fn any_prints(options: &[String]) -> bool {
    let prints = |option: &String| super::families().any(|family| of_llvm_option(family, option) == Effect::Prints);
    options.iter().any(prints)
}

/// The name and the effect of each pass and adaptor in `pipeline`, which is in the syntax of `opt -passes`.
pub fn of_pipeline(pipeline: &str) -> Vec<(&str, Effect)> {
    let mut effects = Vec::new();
    for element in pipeline.split([',', '(', ')']).filter(|element| !element.is_empty()) {
        let name = element.split_once('<').map_or(element, |(name, _parameters)| name);
        effects.push((name, look_up(passes::TABLE, name).unwrap_or(Effect::Unknown)));
    }
    effects
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::{family_of, profiles};
    use std::collections::HashSet;

    #[test]
    fn no_name_has_two_rows() {
        let mut option_tables = vec![llvm_options::TABLE];
        option_tables.extend(profiles().map(|profile| profile.llvm_options));
        for tables in [option_tables, vec![passes::TABLE]] {
            let mut seen = HashSet::new();
            for name in tables.concat().iter().flat_map(|(_, names)| names.split_whitespace()) {
                assert!(seen.insert(name), "{name}");
            }
        }
    }

    #[test]
    fn only_an_exact_name_counts() {
        let cpu = family_of("x86_64-pc-linux-gnu");
        assert_eq!(of_llvm_option(cpu, "--inline-threshold=print"), Effect::Local);
        assert_eq!(of_llvm_option(cpu, "-print-after-all"), Effect::Prints);
        for option in ["-inline", "-inline-threshold-file=x", "-cgscc-inline-replay=x", "", "-"] {
            assert_eq!(of_llvm_option(cpu, option), Effect::Unknown, "{option}");
        }
    }

    #[test]
    fn a_pipeline_is_judged_pass_by_pass() {
        let expected = [
            ("lto", Effect::Local),
            ("function", Effect::Local),
            ("sroa", Effect::Local),
            ("greet", Effect::Unknown),
            ("internalize", Effect::WholeProgram),
        ];
        assert_eq!(of_pipeline("lto<O2>,function<eager-inv>(sroa<modify-cfg>,greet),internalize"), expected);
    }
}
