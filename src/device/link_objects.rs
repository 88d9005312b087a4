//! Fits the objects of one slice to each other. Above all, each kernel gets what its callees need where the backend's
//! own sums leave that out.

use crate::formats;
use crate::job::Object;
use crate::model;
use crate::target::{self, Target};
use bytes::Bytes;
use std::collections::BTreeMap;

/// The `objects` of one slice, as the device linker is to have them.
pub fn prepare(target: &Target, objects: &[Object]) -> formats::Result<Vec<Bytes>> {
    // There are no footprints for a family whose linker makes the sums.
    let needs = target::usage_of_kernels(&Vec::from_iter(objects.iter().map(|object| &object.resource_usage)));
    let mut covered = Vec::new();
    for object in objects {
        let mut callers = BTreeMap::new();
        for (name, function) in &object.resource_usage.functions {
            if function.is_kernel && (function.without_callees.calls_indirectly || !function.callees.is_empty()) {
                let mut needs = needs[name.as_str()];
                if model::allocates_declared_stack(name) {
                    needs.likely_stack_bytes = 0;
                }
                callers.insert(name.as_str(), needs);
            }
        }
        if callers.is_empty() {
            covered.push(object.code.clone());
        } else {
            covered.push(target.family().linking.raise_resource_usage(target, &object.code, &callers)?.into());
        }
    }
    let last_with_code = objects.iter().rposition(|object| !object.resource_usage.functions.is_empty());
    if let Some((rules, last)) = target.family().pieces.zip(last_with_code) {
        for object in &mut covered[..last] {
            *object = rules.without_end_padding(object)?;
        }
    }
    Ok(covered)
}
