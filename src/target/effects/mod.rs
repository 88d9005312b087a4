//! What the user's own LLVM options, passes and assembler options are known to do.
//!
//! offlink divides a program into *slices*, which are optimized independently. It may cut an optimized slice into
//! *pieces*, whose code is generated independently, and it caches the results of both. Slicing, cutting and caching
//! each assume something of the compiler that an option can make false. Nothing in LLVM says which options do so.
//! offlink therefore looks options up by their exact names.
//!
//! The tables in this directory are for all targets. Each target family, such as NVIDIA's GPUs or AMD's, has one more
//! for its own backend. A name that is in no table has an [`Effect::Unknown`].

mod llvm_options;
mod passes;

use super::Family;

/// The most that an option or a pass may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The option restricts nothing. It acts in the optimizer, which runs on a slice before the slice is cut. Or it
    /// acts in the backend on one function at a time, or only on how a kernel's resource usage is added up.
    Local,
    /// The option changes what the backend or the assembler does across functions, so a slice cannot be cut.
    ModuleWide,
    /// The option assumes that the module is the whole program, so the program cannot be sliced.
    WholeProgram,
    /// The option makes LLVM print or write something while it compiles, which a cached result would lack.
    Prints,
    /// The option may do any of the above, and may read a file.
    Unknown,
}

/// A table whose rows each have an effect and the names that share it. The names lack their leading dashes, and are
/// separated by white space.
pub type EffectTable = &'static [(Effect, &'static str)];

/// Returns the effect that `table` lists for exactly `name`.
pub(super) fn look_up(table: EffectTable, name: &str) -> Option<Effect> {
    for (effect, names) in table {
        if names.split_whitespace().any(|listed| listed == name) {
            return Some(*effect);
        }
    }
    None
}

/// Returns `inline-threshold` for `--inline-threshold=5`.
pub(super) fn option_name(option: &str) -> &str {
    text_before(option, '=').trim_start_matches('-')
}

/// Returns `text` up to its first `separator`, or all of it if it has none.
fn text_before(text: &str, separator: char) -> &str {
    text.split(separator).next().unwrap_or_default()
}

/// Returns what an LLVM option, written as `-name` or `-name=value`, does to the code of `family`.
pub fn llvm_option_effect(family: &Family, option: &str) -> Effect {
    let name = option_name(option);
    for table in [llvm_options::TABLE, family.options.llvm_options] {
        if let Some(effect) = look_up(table, name) {
            return effect;
        }
    }
    // The option may belong to another family's backend. LLVM's options hold for the whole process, but no other
    // backend reads such an option, so it is harmless for `family`.
    if super::families().any(|other| look_up(other.options.llvm_options, name).is_some()) {
        return Effect::Local;
    }
    Effect::Unknown
}

/// Returns whether any of the LLVM `options` is known to print, for some family.
pub fn any_prints(options: &[String]) -> bool {
    let prints = |option: &String| super::families().any(|family| llvm_option_effect(family, option) == Effect::Prints);
    options.iter().any(prints)
}

/// Returns the name and the effect of each pass and adaptor in `pipeline`, which is in the syntax of `opt -passes`.
pub fn pipeline_effects(pipeline: &str) -> Vec<(&str, Effect)> {
    let mut effects = Vec::new();
    for element in pipeline.split([',', '(', ')']).filter(|element| !element.is_empty()) {
        let name = text_before(element, '<');
        effects.push((name, look_up(passes::TABLE, name).unwrap_or(Effect::Unknown)));
    }
    effects
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::{families, family_of};
    use std::collections::HashSet;

    #[test]
    fn no_name_has_two_rows() {
        let mut option_tables = vec![llvm_options::TABLE];
        option_tables.extend(families().map(|family| family.options.llvm_options));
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
        assert_eq!(llvm_option_effect(cpu, "--inline-threshold=print"), Effect::Local);
        assert_eq!(llvm_option_effect(cpu, "-print-after-all"), Effect::Prints);
        for option in ["-inline", "-inline-threshold-file=x", "-cgscc-inline-replay=x", "", "-"] {
            assert_eq!(llvm_option_effect(cpu, option), Effect::Unknown, "{option}");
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
        assert_eq!(pipeline_effects("lto<O2>,function<eager-inv>(sroa<modify-cfg>,greet),internalize"), expected);
    }
}
