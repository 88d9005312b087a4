//! Chooses the targets of a link, each of which gets an image.
//!
//! No option of the wrapper names the targets, so they are read off the inputs. But a library is often built for more
//! GPUs than the program that uses it, and an image for one of those would lack the program's own kernels. So the
//! objects on the command line decide. Archive members decide only if they have code for none of those targets.

use crate::inputs::{Inputs, Object};
use crate::target::{self, Target};
use std::collections::BTreeSet;

type Targets = BTreeSet<Target>;

/// Returns the targets to link for, in the order in which their images are registered.
///
/// `should_extract` are the architectures that the user wants from archive members, whatever the objects have.
pub fn choose(inputs: &Inputs, should_extract: &[String]) -> Vec<Target> {
    // An object with only functions for an older GPU is a library too, and an image for that GPU would be of no use.
    let of_kernels: Targets =
        inputs.linked_unconditionally().filter(|object| object.may_have_entries()).flat_map(linkable_targets).collect();
    let deciding = inputs
        .linked_unconditionally()
        .filter(|object| object.may_have_entries() || !serves_as_older(object, &of_kernels));
    let named: Targets = deciding.flat_map(linkable_targets).collect();

    let mut linked = Vec::new();
    let mut older = Vec::new();
    for object in inputs.linked() {
        let targets = linkable_targets(object);
        if serves_as_older(object, &named) {
            older.push(targets);
        } else if !targets.is_empty() {
            linked.push(targets);
        }
    }
    choose_among(named, &linked, &older, should_extract)
}

/// Returns whether `object` has code for none of `targets`, but for an older or generic GPU whose code one of them
/// runs.
fn serves_as_older(object: &Object, targets: &Targets) -> bool {
    let distances = targets.iter().flat_map(|target| object.images.iter().filter_map(|image| image.fit_for(target)));
    distances.min().is_some_and(|distance| distance > 0)
}

/// Returns the targets for which `object` has code to link. Code for a virtual architecture, such as `compute_80`, is
/// not linked: the GPU driver compiles it.
fn linkable_targets(object: &Object) -> Targets {
    object.images.iter().map(|image| image.target.clone()).filter(|target| !target.is_virtual()).collect()
}

/// Chooses the targets. `named` has the targets of all the objects on the command line. `linked` has a set of targets
/// for each linked object or archive member that has device code, except those in `older`, whose code goes into the
/// image of a newer GPU.
fn choose_among(named: Targets, linked: &[Targets], older: &[Targets], should_extract: &[String]) -> Vec<Target> {
    let mut chosen = named;
    chosen.extend(requested_targets(linked, should_extract));
    chosen.extend(requested_targets(older, should_extract));
    chosen.extend(targets_for_left_out_objects(linked, &chosen));

    // Linked code may narrow a chosen target. For example, a member for `gfx90a:xnack+` turns the image for `gfx90a`
    // into one for `gfx90a:xnack+`.
    let refinements = linked.iter().flatten().filter(|target| fits_any(&chosen, target));
    target::join(chosen.iter().chain(refinements))
}

/// Returns whether code for `target` can go into the image of one of the `chosen` targets.
fn fits_any(chosen: &Targets, target: &Target) -> bool {
    chosen.iter().any(|choice| choice.accepts(target))
}

/// Returns the targets that the user's `architectures` stand for, as far as a `linked` object has code for them.
fn requested_targets(linked: &[Targets], architectures: &[String]) -> Targets {
    let mut requested = Targets::new();
    for available in linked.iter().flatten() {
        for arch in architectures.iter().filter(|arch| !arch.is_empty()) {
            if available.accepts(&Target::new(&available.triple, arch)) {
                requested.insert(available.clone());
            }
            // Generic code can be compiled for any GPU of its vendor.
            if available.is_generic()
                && let Some(gpu) = Target::for_gpu(arch)
                && gpu.accepts(available)
            {
                requested.insert(gpu);
            }
        }
    }
    requested
}

/// Returns the targets to add for the *left-out* objects: those of `linked` that have code for no `chosen` target.
///
/// The result is the targets that every left-out object has code for. If there is no such target, the result is every
/// target of every left-out object.
fn targets_for_left_out_objects(linked: &[Targets], chosen: &Targets) -> Targets {
    let left_out: Vec<&Targets> =
        linked.iter().filter(|targets| !targets.iter().any(|target| fits_any(chosen, target))).collect();
    let candidates: Targets = left_out.iter().copied().flatten().cloned().collect();

    let mut common = Targets::new();
    for candidate in &candidates {
        if left_out.iter().all(|targets| targets.iter().any(|target| candidate.accepts(target))) {
            common.insert(candidate.clone());
        }
    }
    if common.is_empty() { candidates } else { common }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses a list of GPUs. `generic` stands for code that fits any AMD GPU, and `cpu` for the CPU target.
    fn parse_targets(list: &str) -> Targets {
        let parse = |arch| match arch {
            "generic" => Target::new("amdgcn-amd-amdhsa", arch),
            "cpu" => Target::new("x86_64-pc-linux-gnu", ""),
            _ => Target::for_gpu(arch).expect("the name is that of a GPU"),
        };
        list.split_whitespace().map(parse).collect()
    }

    /// Checks the choice for `objects` on the command line and extracted archive `members`. Each is a list of targets.
    #[track_caller]
    fn assert_chooses(objects: &[&str], members: &[&str], should_extract: &[&str], expected: &str) {
        let named = objects.iter().copied().flat_map(parse_targets).collect();
        let linked: Vec<Targets> = objects.iter().chain(members).copied().map(parse_targets).collect();
        let should_extract: Vec<String> = should_extract.iter().map(ToString::to_string).collect();

        let chosen = choose_among(named, &linked, &[], &should_extract);
        assert_eq!(Targets::from_iter(chosen), parse_targets(expected));
    }

    #[test]
    fn the_objects_on_the_command_line_decide() {
        assert_chooses(&[], &[], &[], "");
        assert_chooses(&["sm_80", "sm_90 gfx90a", "cpu"], &[], &[], "sm_80 sm_90 gfx90a cpu");
        assert_chooses(&["sm_80"], &["sm_70 sm_80 sm_90 gfx90a"], &[], "sm_80");
        assert_chooses(&["gfx90a"], &["generic"], &[], "gfx90a");
        assert_chooses(&["gfx90a", "generic"], &[], &[], "gfx90a");
    }

    #[test]
    fn members_with_code_for_no_chosen_target_add_those_that_they_share() {
        assert_chooses(&[], &["sm_70 sm_80", "sm_80 sm_90"], &[], "sm_80");
        assert_chooses(&[], &["gfx908 gfx90a", "generic"], &[], "gfx908 gfx90a");
        assert_chooses(&["gfx90a"], &["sm_70 sm_80", "sm_80", "gfx90a sm_90"], &[], "gfx90a sm_80");
    }

    #[test]
    fn members_that_share_no_target_add_all_of_theirs() {
        assert_chooses(&[], &["sm_70 sm_75", "sm_80"], &[], "sm_70 sm_75 sm_80");
    }

    #[test]
    fn a_member_adds_its_target_id_features() {
        assert_chooses(&["gfx90a"], &["gfx90a:xnack+"], &[], "gfx90a:xnack+");
        assert_chooses(&["gfx90a"], &["gfx90a:xnack+ gfx90a:xnack-"], &[], "gfx90a:xnack+ gfx90a:xnack-");
        assert_chooses(&["gfx90a:xnack-"], &["gfx90a:xnack+ gfx90a:xnack-"], &[], "gfx90a:xnack-");
    }

    #[test]
    fn should_extract_adds_an_architecture_that_a_member_has_code_for() {
        assert_chooses(&["sm_80"], &["sm_70 sm_80 sm_90"], &["sm_90"], "sm_80 sm_90");
        assert_chooses(&["sm_80"], &["sm_70 sm_80"], &["sm_90", ""], "sm_80");
        assert_chooses(&[], &["sm_70 sm_80"], &["sm_70"], "sm_70");
        assert_chooses(&[], &["generic"], &["gfx90a", "sm_80"], "gfx90a");
    }
}
