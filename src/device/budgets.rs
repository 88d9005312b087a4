//! Fits the objects of one slice to each other. Above all, each kernel gets what its callees need where neither the
//! backend nor the linker sees all of them.

use super::{Compiled, Plan};
use crate::formats;
use crate::job::Object;
use crate::target::{self, Needs};
use bytes::Bytes;
use std::collections::BTreeMap;

/// Empty for a family whose linker adds them up.
pub fn needs_of_kernels(slice: &Compiled) -> BTreeMap<&str, Needs> {
    target::needs_of_kernels(&Vec::from_iter(slice.objects.iter().map(|object| &object.footprints)))
}

/// The objects of `slice`, as the device linker is to have them.
pub fn covered_objects(plan: &Plan, slice: &Compiled) -> formats::Result<Vec<Bytes>> {
    let (target, needs, is_cut) = (&plan.link.target, needs_of_kernels(slice), slice.objects.len() > 1);
    let cover = |object: &Object| {
        let callers = object.footprints.functions.iter().filter_map(|(name, function)| {
            let (&kernel, &needs) = needs.get_key_value(name.as_str())?;
            (needs.calls_indirectly || !function.callees.is_empty()).then_some((kernel, needs))
        });
        match callers.collect::<BTreeMap<_, _>>() {
            kernels if kernels.is_empty() => Ok(object.code.clone()),
            kernels => target.family().cover_callees(target, &object.code, &kernels, is_cut).map(Bytes::from),
        }
    };
    let mut objects: Vec<Bytes> = slice.objects.iter().map(cover).collect::<formats::Result<_>>()?;
    let last_with_code = slice.objects.iter().rposition(|object| !object.footprints.functions.is_empty());
    if let Some((rules, last)) = target.family().piece_rules().zip(last_with_code) {
        for object in &mut objects[..last] {
            *object = rules.without_end_padding(object)?;
        }
    }
    Ok(objects)
}
