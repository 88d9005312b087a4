//! Chooses the targets to link for, given inputs whose targets overlap. Each chosen target gets one *image*, which is
//! its linked device code.
//!
//! An AMD target ID may set features: code for `gfx90a` runs with `xnack` on or off, and code for `gfx90a:xnack+` only
//! with it on. One image for `gfx90a:xnack+` can hold both. An input for `gfx90a:xnack-` would need a second image.

use super::{Target, feature_name, machine_of};
use std::collections::{BTreeMap, BTreeSet};

/// The most combinations that [`all_combinations`] adds for each value of a feature. Real targets have only two
/// features and never reach this limit. It keeps a damaged target ID with many features from taking exponential time.
const MAX_NEW_COMBINATIONS: usize = 64;

/// A value for each of some features, such as `sramecc-` and `xnack+`.
type Combination<'a> = BTreeSet<&'a str>;

/// Returns targets that between them accept all of `wanted`. The result does not depend on the order of `wanted`.
///
/// Each processor gets one target for each largest set of its wanted targets that agree with each other. That target
/// has the features of the whole set: `gfx90a:xnack+` and `gfx90a:sramecc+` give `gfx90a:sramecc+:xnack+`.
pub fn join<'a>(wanted: impl IntoIterator<Item = &'a Target>) -> Vec<Target> {
    let mut by_processor: BTreeMap<(&str, &str), BTreeSet<&Target>> = BTreeMap::new();
    for target in wanted {
        by_processor.entry((machine_of(&target.triple), target.processor())).or_default().insert(target);
    }

    let mut joined = BTreeSet::new();
    for (&(machine, processor), group) in &by_processor {
        // The group's targets may spell their triple differently. Taking the one that sorts last makes the choice
        // independent of the inputs' order.
        let Some(&last) = group.last() else { continue };
        // A generic target, which fits every processor, has an empty processor.
        if !processor.is_empty() {
            for combination in maximal_combinations(group) {
                let arch: Vec<&str> = std::iter::once(processor).chain(combination).collect();
                joined.insert(Target::new(&last.triple, &arch.join(":")));
            }
        } else if !by_processor.keys().any(|&(other, its_processor)| other == machine && !its_processor.is_empty()) {
            // Generic code gets an image of its own only if its machine has no image for a particular processor.
            joined.insert(last.clone());
        }
    }

    // `clang-linker-wrapper` registers the images in descending order, so offlink does too.
    joined.into_iter().rev().collect()
}

/// Returns the combinations that the targets of `group` [ask for](is_asked_for), leaving out each that is a subset of
/// another.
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

/// Returns whether `combination` is exactly the union of the features of some targets of `group`.
///
/// A target counts with all of its features or not at all. So a group with only `gfx90a:sramecc+:xnack+` does not ask
/// for `xnack+` alone.
fn is_asked_for(combination: &Combination, group: &BTreeSet<&Target>) -> bool {
    let contained = group.iter().filter(|target| target.id_features().all(|feature| combination.contains(feature)));
    contained.flat_map(|target| target.id_features()).collect::<Combination>() == *combination
}

/// Returns each subset of the features that occur in `group`, except the subsets that have a feature both on and off.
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
