//! Chooses the images for a set of inputs whose targets overlap.
//!
//! An AMD target ID may set features: code for `gfx90a` runs with `xnack` on or off, and code for `gfx90a:xnack+` only
//! with it on. One image serves both, as `gfx90a:xnack+`. Code for `xnack-` as well would need a second.

use super::{Target, feature_name, machine_of};
use std::collections::{BTreeMap, BTreeSet};

/// The most combinations that one more feature adds. Real targets have two features, so this only keeps damaged target
/// IDs from taking for ever.
const MAX_NEW_COMBINATIONS: usize = 64;

/// A value for each of some features, such as `sramecc-` and `xnack+`.
type Combination<'a> = BTreeSet<&'a str>;

/// Returns the fewest targets that between them accept all of `wanted`, each as specific as its inputs need. The result
/// does not depend on the order of `wanted`.
pub fn join<'a>(wanted: impl IntoIterator<Item = &'a Target>) -> Vec<Target> {
    let mut by_processor: BTreeMap<(&str, &str), BTreeSet<&Target>> = BTreeMap::new();
    for target in wanted {
        by_processor.entry((machine_of(&target.triple), target.processor())).or_default().insert(target);
    }

    let mut joined = BTreeSet::new();
    for (&(machine, processor), group) in &by_processor {
        let Some(&last) = group.last() else { continue };
        if !processor.is_empty() {
            for combination in maximal_combinations(group) {
                let arch: Vec<&str> = std::iter::once(processor).chain(combination).collect();
                joined.insert(Target::new(&last.triple, &arch.join(":")));
            }
        } else if !by_processor.keys().any(|&(other, processor)| other == machine && !processor.is_empty()) {
            // Generic code gets an image of its own only if no other image takes it.
            joined.insert(last.clone());
        }
    }

    // `clang-linker-wrapper` registers the images in this order.
    joined.into_iter().rev().collect()
}

/// Returns the combinations that the targets of `group` ask for, without those that are part of another.
fn maximal_combinations<'a>(group: &BTreeSet<&'a Target>) -> Vec<Combination<'a>> {
    let mut asked_for = all_combinations(group);
    asked_for.retain(|combination| is_asked_for(combination, group));

    let mut maximal = Vec::new();
    for combination in &asked_for {
        if !asked_for.iter().any(|other| other != combination && other.is_superset(combination)) {
            maximal.push(combination.clone());
        }
    }
    maximal
}

/// Returns whether each feature of `combination` comes from a target of `group` whose features are all in it.
fn is_asked_for(combination: &Combination, group: &BTreeSet<&Target>) -> bool {
    let contained = group.iter().filter(|target| target.id_features().all(|feature| combination.contains(feature)));
    contained.flat_map(|target| target.id_features()).collect::<Combination>() == *combination
}

/// Returns each way to set some of the features that the targets of `group` set.
fn all_combinations<'a>(group: &BTreeSet<&'a Target>) -> Vec<Combination<'a>> {
    let features: BTreeSet<&str> = group.iter().flat_map(|target| target.id_features()).collect();
    let mut combinations = vec![Combination::new()];
    for feature in features {
        let open = combinations.iter().filter(|combination| leaves_open(combination, feature));
        let mut extended: Vec<Combination> = open.take(MAX_NEW_COMBINATIONS).cloned().collect();
        for combination in &mut extended {
            combination.insert(feature);
        }
        combinations.extend(extended);
    }
    combinations
}

/// Returns whether `combination` has neither `feature` nor its opposite.
fn leaves_open(combination: &Combination, feature: &str) -> bool {
    combination.iter().all(|chosen| feature_name(chosen) != feature_name(feature))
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
