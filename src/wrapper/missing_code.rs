//! Reports device code that would be missing from the program, which would otherwise show only when a launch fails.
//!
//! Host code names each kernel and device variable that it uses in an *offload entry*. The checks compare these entries
//! with the device code that was linked.

use crate::device::Plan;
use crate::error::{Error, Result};
use crate::formats::entries::OffloadEntry;
use crate::formats::host;
use crate::inputs::{Inputs, Object};
use crate::model::kernel_label;
use crate::session::Session;
use std::collections::BTreeSet;

/// The most symbols that one warning names.
const MAX_LISTED_NAMES: usize = 3;

/// Fails if a linked object has device code that only clang's old offload driver can link.
pub fn refuse_old_driver_objects(inputs: &Inputs) -> Result<()> {
    for object in inputs.linked() {
        if let Some(target) = object.old_driver_targets.first() {
            let cause = format!(
                "its device code ({target}) is bundled for clang's old offload driver: compile it with \
                 --offload-new-driver"
            );
            return Err(Error::input(&object.name, cause));
        }
    }
    Ok(())
}

/// Warns of each kernel or variable that host code uses and would not find. Either an image for the symbol's
/// programming model, such as CUDA or OpenMP, lacks the symbol, or that model has no image at all. `plans` describe the
/// images.
pub fn warn_of_missing_code(session: &Session, inputs: &Inputs, plans: &[&Plan]) -> Result<()> {
    for object in inputs.linked().filter(|object| object.may_have_entries()) {
        let entries = object.symbols()?.entries.iter().filter(|entry| entry.names_device_symbol());

        for plan in plans {
            let models = plan.link.models();
            let missing = entries.clone().filter(|entry| {
                models.contains(&entry.model) && plan.program.prevailing_definition(&entry.name).is_none()
            });
            let cause = plan.left_out.get(&object.name).map(String::as_str);
            warn(session, object, missing, &format!("the image for {} lacks", plan.link.target), cause);
        }

        let without_image = entries.filter(|entry| !has_image(entry, object, plans));
        warn(session, object, without_image, "no image holds", None);
    }
    Ok(())
}

/// Returns whether the runtime of `entry` gets any image: the image of one of `plans`, or assembly in `object`, such as
/// PTX, which the GPU's driver compiles.
fn has_image(entry: &OffloadEntry, object: &Object, plans: &[&Plan]) -> bool {
    plans.iter().any(|plan| plan.link.models().contains(&entry.model))
        || object.images.iter().any(|image| image.is_assembly())
}

/// Warns of the `missing` entries of `object`, if there are any. `problem` is the text before their names.
/// `cause` is the error for which the object's code was left out of the image, if it was.
fn warn<'e>(
    session: &Session,
    object: &Object,
    missing: impl Iterator<Item = &'e OffloadEntry>,
    problem: &str,
    cause: Option<&str>,
) {
    let names: Vec<String> = missing.map(|entry| format!("`{}`", kernel_label(&entry.name))).collect();
    if names.is_empty() {
        return;
    }

    let mut listed = names[..names.len().min(MAX_LISTED_NAMES)].join(", ");
    if names.len() > MAX_LISTED_NAMES {
        listed += &format!(" and {} more", names.len() - MAX_LISTED_NAMES);
    }
    let contents = describe_device_code(object);
    let mut warning = format!("{}: {problem} {listed}, which its host code uses; the file has {contents}", object.name);
    if let Some(cause) = cause {
        warning +=
            &format!("\n>>> that code was left out of the image, which does not link with it: {}", cause.trim_end());
    }
    session.warn(&warning);
}

/// Says for which targets `object` has device code.
fn describe_device_code(object: &Object) -> String {
    let targets: BTreeSet<String> = object.images.iter().map(|image| image.target.to_string()).collect();
    if targets.is_empty() {
        return "no device code".to_owned();
    }
    format!("device code for {}", Vec::from_iter(targets).join(", "))
}

/// Returns whether the host linker's `output` has more offload entries than the linked objects among `inputs`. The host
/// linker has then found an object that offlink did not. The entries are compared by their total size in bytes.
pub fn has_unseen_entries(output: &[u8], inputs: &Inputs) -> Result<bool> {
    let Ok(file) = host::parse(output) else { return Ok(false) };
    let bytes_in_output = host::entry_bytes(&file);
    if bytes_in_output == 0 {
        return Ok(false);
    }

    let mut bytes_in_inputs = 0;
    // An object that is named twice may be linked twice, and its entries then count twice.
    for object in inputs.linked().chain(inputs.linked_again()) {
        if object.may_have_entries() {
            bytes_in_inputs += object.symbols()?.entries.iter().map(|entry| entry.layout.record_size()).sum::<u64>();
        }
    }
    Ok(bytes_in_output > bytes_in_inputs)
}
