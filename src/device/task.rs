//! Describes what the compile job of one slice must do, whether the slice goes into a linked image or is a SYCL image
//! of its own.
//!
//! A slice is a set of kernels that are compiled together, and a part is the bitcode that the slice takes from one
//! input module, or unit.

use super::naming::Naming;
use super::{Plan, PlanKind, SliceIndex};
use crate::job::{RuntimeEntry, SliceTask, SyclImageTask, Task};
use crate::model;
use crate::slice::Slice;
use blake3::Hash;

/// Returns the task that compiles the slice at `index`, whose parts have the hashes `parts`.
pub fn for_slice(plan: &Plan, index: SliceIndex, naming: &Naming, parts: Vec<Hash>) -> Task {
    let slice = &plan.slices[index];
    let bindings = naming.bindings.clone();
    match &plan.kind {
        PlanKind::LinkedImage(_) => Task::Slice(Box::new(SliceTask {
            parts,
            bindings,
            kernels: naming.kernels.clone(),
            runtime_entry: model::SPECIALIZABLE_FUNCTIONS
                .iter()
                .find_map(|name| private_runtime_entry(plan, slice, name)),
            is_whole_program: plan.is_whole_program(index),
            cutting: naming.cutting.clone(),
            register_limit: plan.callee_register_limit(index),
        })),
        PlanKind::SyclImages(settings) => Task::SyclImage(Box::new(SyclImageTask {
            parts,
            bindings,
            entry_points: slice.entry_points.clone(),
            settings: settings.for_one_image(),
        })),
    }
}

/// Finds the part of `slice` that defines the function `name`, provided that nothing outside the slice can call the
/// function.
///
/// `name` is a function of a device runtime. The job may shrink such a function to what the slice's own calls need.
fn private_runtime_entry(plan: &Plan, slice: &Slice, name: &str) -> Option<RuntimeEntry> {
    let id = plan.program.prevailing_definition(name)?;
    // A symbol has an entry here only if the slice exports it or imports it.
    if slice.bindings.linkages.contains_key(name) {
        return None;
    }

    let mut parts = slice.parts.iter();
    let part = parts.position(|(&unit, part)| unit == id.unit && part.defined.contains(&id.symbol.raw()))?;
    Some(RuntimeEntry { name: name.to_owned(), part })
}
