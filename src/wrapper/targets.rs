//! Chooses the targets of a link.
//!
//! No option of the wrapper names them, so they are read off the inputs. But a library is often built for more GPUs
//! than the program that uses it, and an image for one of those would lack the program's own kernels. So the objects
//! on the command line decide. Archive members decide only where they have code for none of those targets.

use crate::inputs::{Inputs, Object};
use crate::target::{self, Target};
use std::collections::BTreeSet;

type Targets = BTreeSet<Target>;

/// `should_extract` are the architectures that the user wants of members, whatever the objects have.
pub fn choose(inputs: &Inputs, should_extract: &[String]) -> Vec<Target> {
    let offers: Vec<Targets> = inputs.linked().map(targets_of).filter(|offer| !offer.is_empty()).collect();
    let mut chosen: Targets = inputs.named().flat_map(targets_of).collect();
    chosen.extend(asked_for(&offers, should_extract));
    chosen.extend(for_those_left_out(&offers, &chosen));

    // A member that is built for `xnack+` makes the whole image need it.
    let refinements = offers.iter().flatten().filter(|target| is_covered(&chosen, target));
    target::join(chosen.iter().chain(refinements))
}

fn targets_of(object: &Object) -> Targets {
    object.images.iter().map(|image| image.target.clone()).filter(|target| !target.is_virtual()).collect()
}

fn is_covered(chosen: &Targets, target: &Target) -> bool {
    chosen.iter().any(|choice| choice.accepts(target))
}

fn asked_for(offers: &[Targets], architectures: &[String]) -> Targets {
    let mut found = Targets::new();
    for offered in offers.iter().flatten() {
        for arch in architectures.iter().filter(|arch| !arch.is_empty()) {
            if offered.accepts(&Target::new(&offered.triple, arch)) {
                found.insert(offered.clone());
            }
            if offered.is_generic() {
                found.extend(Target::for_gpu(arch).filter(|gpu| gpu.accepts(offered)));
            }
        }
    }
    found
}

/// For the objects with code for nothing that is chosen: the targets that all of them have, or else all of theirs.
fn for_those_left_out(offers: &[Targets], chosen: &Targets) -> Targets {
    let left_out: Vec<&Targets> =
        offers.iter().filter(|offer| !offer.iter().any(|target| is_covered(chosen, target))).collect();
    let all: Targets = left_out.iter().copied().flatten().cloned().collect();
    let serves_all = |target: &&Target| left_out.iter().all(|offer| offer.iter().any(|other| target.accepts(other)));
    let common: Targets = all.iter().filter(serves_all).cloned().collect();
    if common.is_empty() { all } else { common }
}
