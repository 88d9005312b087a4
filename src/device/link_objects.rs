//! Prepares the objects of one slice for the device linker.
//!
//! A *slice* is a group of kernels with all the code that they reach. It is compiled to one object, or to several if it
//! is large. The resource usage that the backend records for a kernel (registers, stack size and LDS) may leave out
//! some of its callees, such as those behind a pointer. So the recorded usage is raised here to include all callees.
//! The target's *family*, such as AMDGPU, edits the objects.

use crate::formats;
use crate::job::Object;
use crate::model;
use crate::target::{self, ObjectUsage, ResourceUsage, Target};
use bytes::Bytes;
use std::collections::BTreeMap;

/// Returns the bytes that the device linker gets for each of `objects`, which are all those of one slice.
/// `is_followed_by_code` says that the image has the code of another slice after this one's.
pub fn prepare(target: &Target, objects: &[Object], is_followed_by_code: bool) -> formats::Result<Vec<Bytes>> {
    // If the target's linker adds up the usage of callees itself, the objects list no usage, and nothing is raised.
    let usages: Vec<&ObjectUsage> = objects.iter().map(|object| &object.resource_usage).collect();
    let with_callees = target::usage_of_kernels(&usages);

    let mut prepared = Vec::new();
    for object in objects {
        let mut to_raise: BTreeMap<&str, ResourceUsage> = BTreeMap::new();
        for kernel in kernels_with_calls(&object.resource_usage) {
            let mut usage = with_callees[kernel];
            // If a stack of unknown size is likely to be large, the family declares it as a large fixed stack, because
            // HIP's runtime caps a dynamic one. OpenMP's runtime gives a dynamic stack all the bytes that the kernel
            // declares, so a likely size of zero keeps the stack dynamic.
            if model::allocates_declared_stack(kernel) {
                usage.likely_stack_bytes = 0;
            }
            to_raise.insert(kernel, usage);
        }

        if to_raise.is_empty() {
            prepared.push(object.code.clone());
        } else {
            prepared.push(target.family().linking.raise_resource_usage(target, &object.code, &to_raise)?.into());
        }
    }

    // LLVM may pad the end of an object, since the GPU prefetches past the last instruction. Only the last object with
    // code needs that padding. `pieces` has the family's rules for code in several objects.
    if let Some(rules) = target.family().pieces {
        let followed_count =
            if is_followed_by_code { objects.len() } else { objects.iter().rposition(has_code).unwrap_or(0) };
        for object in &mut prepared[..followed_count] {
            *object = rules.without_end_padding(object)?;
        }
    }
    Ok(prepared)
}

/// Returns whether the backend has reported a function of `object`, which it does only for a family that pads code.
pub fn has_code(object: &Object) -> bool {
    !object.resource_usage.functions.is_empty()
}

/// Returns the kernels of one object that make a direct or an indirect call.
fn kernels_with_calls(usage: &ObjectUsage) -> Vec<&str> {
    let mut kernels = Vec::new();
    for (name, function) in &usage.functions {
        if function.is_kernel && (function.without_callees.calls_indirectly || !function.callees.is_empty()) {
            kernels.push(name.as_str());
        }
    }
    kernels
}
