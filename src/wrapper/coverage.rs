//! Makes sure that no kernel goes missing in silence.

use crate::device::Plan;
use crate::error::{Error, Result};
use crate::formats::entries::Entry;
use crate::formats::host;
use crate::inputs::{Inputs, Object};
use crate::names::demangle;
use crate::session::Session;
use std::collections::BTreeSet;

const MOST_NAMES: usize = 3;

pub fn refuse_old_driver_objects(inputs: &Inputs) -> Result<()> {
    inputs.linked().find_map(|object| Some((object, object.old_driver_targets.first()?))).map_or(Ok(()), |(object, target)| {
        Err(Error::input(&object.name, format!("its device code ({target}) is bundled for clang's old offload driver: compile it with --offload-new-driver")))
    })
}

/// Warns of each kernel or variable that host code names and an image of its model lacks.
pub fn warn_of_missing_code(session: &Session, inputs: &Inputs, plans: &[&Plan]) -> Result<()> {
    for object in inputs.linked().filter(|object| object.may_have_entries()) {
        let entries = || Ok::<_, Error>(object.symbols()?.entries.iter().filter(|entry| entry.names_device_symbol()));
        for plan in plans {
            let (target, models) = (&plan.link.target, plan.link.models());
            let missing = entries()?.filter(|entry| {
                models.contains(&entry.model) && plan.program.prevailing_definition(&entry.name).is_none()
            });
            warn(session, object, missing, &format!("the image for {target} lacks"));
        }
        let has_image = |entry: &Entry| {
            plans.iter().any(|plan| plan.link.models().contains(&entry.model))
                || object.images.iter().any(|image| image.is_assembly())
        };
        warn(session, object, entries()?.filter(|entry| !has_image(entry)), "no image holds");
    }
    Ok(())
}

fn warn<'e>(session: &Session, object: &Object, missing: impl Iterator<Item = &'e Entry>, fault: &str) {
    let names: Vec<String> = missing.map(|entry| format!("`{}`", demangle(&entry.name))).collect();
    if names.is_empty() {
        return;
    }
    let more = if names.len() > MOST_NAMES { format!(" and {} more", names.len() - MOST_NAMES) } else { String::new() };
    let targets: BTreeSet<String> = object.images.iter().map(|image| image.target.to_string()).collect();
    let has = if targets.is_empty() {
        "no device code".to_owned()
    } else {
        format!("device code for {}", Vec::from_iter(targets).join(", "))
    };
    let names = names[..names.len().min(MOST_NAMES)].join(", ");
    session.warn(&format!("{}: {fault} {names}{more}, which its host code uses; the file has {has}", object.name));
}

/// Whether the linked `output` has more offload entries than the objects that we saw the host linker take.
pub fn has_unseen_entries(output: &[u8], inputs: &Inputs) -> Result<bool> {
    let Ok(file) = host::parse(output) else { return Ok(false) };
    let (linked, mut seen) = (host::entry_bytes(&file), 0);
    for object in inputs.linked().chain(inputs.linked_again()).filter(|object| linked > 0 && object.may_have_entries())
    {
        seen += object.symbols()?.entries.iter().map(|entry| entry.layout.record_size()).sum::<u64>();
    }
    Ok(linked > seen)
}
