//! Chooses the images for a set of inputs whose targets overlap.
//!
//! An AMD target ID may set features: code for `gfx90a` runs with `xnack` on or off, and code for `gfx90a:xnack+` only
//! with it on. One image serves both, as `gfx90a:xnack+`. Code for `xnack-` as well would need a second.

use super::{Target, machine_of, setting_name};
use std::collections::{BTreeMap, BTreeSet};

/// Real targets have two features. This keeps damaged ones from taking for ever.
const MOST_NEW_CHOICES: usize = 64;

/// A value for each of some features, such as `sramecc-` and `xnack+`.
type Choice<'a> = BTreeSet<&'a str>;

/// The fewest targets that between them accept all of `wanted`, each as specific as its inputs need.
/// The result does not depend on the order of `wanted`.
pub fn join<'a>(wanted: impl IntoIterator<Item = &'a Target>) -> Vec<Target> {
    let mut by_processor: BTreeMap<(&str, &str), BTreeSet<&Target>> = BTreeMap::new();
    for target in wanted {
        by_processor.entry((machine_of(&target.triple), target.processor())).or_default().insert(target);
    }
    let mut joined = BTreeSet::new();
    for (&(machine, processor), group) in &by_processor {
        let Some(&last) = group.last() else { continue };
        if !processor.is_empty() {
            for choice in fullest_choices(group) {
                let arch: Vec<&str> = std::iter::once(processor).chain(choice).collect();
                joined.insert(Target::new(&last.triple, &arch.join(":")));
            }
        } else if !by_processor.keys().any(|&(other, processor)| other == machine && !processor.is_empty()) {
            // Generic code gets an image of its own only if no other image takes it.
            joined.insert(last.clone());
        }
    }
    // The order in which clang-linker-wrapper registers them.
    joined.into_iter().rev().collect()
}

/// The choices that inputs ask for all of, without those that are part of another.
fn fullest_choices<'a>(group: &BTreeSet<&'a Target>) -> Vec<Choice<'a>> {
    let is_asked_for = |choice: &Choice| {
        let fitting = group.iter().filter(|target| target.settings().all(|setting| choice.contains(setting)));
        fitting.flat_map(|target| target.settings()).collect::<Choice>() == *choice
    };
    let choices: Vec<Choice> = all_choices(group).into_iter().filter(is_asked_for).collect();
    let is_fullest = |choice: &&Choice| !choices.iter().any(|other| other != *choice && other.is_superset(choice));
    choices.iter().filter(is_fullest).cloned().collect()
}

/// Each way to set some of the features that `group` sets.
fn all_choices<'a>(group: &BTreeSet<&'a Target>) -> Vec<Choice<'a>> {
    let mut choices = vec![Choice::new()];
    for setting in group.iter().flat_map(|target| target.settings()).collect::<Choice>() {
        let leaves_it_open = |choice: &&Choice| choice.iter().all(|made| setting_name(made) != setting_name(setting));
        let open = choices.iter().filter(leaves_it_open).take(MOST_NEW_CHOICES);
        let extended: Vec<Choice> = open.map(|choice| choice.iter().copied().chain([setting]).collect()).collect();
        choices.extend(extended);
    }
    choices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compatible_targets_join_in_any_order() {
        let cases: [(&[&str], &[&str]); 6] = [
            (&["gfx90a", "gfx90a:xnack+"], &["gfx90a:xnack+"]),
            (&["gfx90a:xnack+", "gfx90a:sramecc+"], &["gfx90a:sramecc+:xnack+"]),
            (&["gfx90a:xnack+", "gfx90a", "gfx90a:xnack-"], &["gfx90a:xnack-", "gfx90a:xnack+"]),
            (
                &["gfx90a:sramecc+:xnack+", "gfx90a:sramecc-:xnack-"],
                &["gfx90a:sramecc-:xnack-", "gfx90a:sramecc+:xnack+"],
            ),
            (&["generic", "gfx908", "gfx90a"], &["gfx90a", "gfx908"]),
            (&["generic"], &["generic"]),
        ];
        for (given, expected) in cases {
            let mut targets: Vec<Target> = given.iter().map(|arch| Target::new("amdgcn-amd-amdhsa", arch)).collect();
            for _ in 0..targets.len() {
                targets.rotate_left(1);
                assert_eq!(join(&targets).iter().map(|target| &target.arch).collect::<Vec<_>>(), expected);
            }
        }
    }
}
