//! Leaves code for an older GPU out of an image if the two do not link together.
//!
//! A file that has no code for a target gives it the code for an older GPU, so that the image has that file's kernels.
//! But a program may have a file for each GPU, and launch only the kernels of the one that fits. Such files need not
//! link together. They are recognized by the older GPU's having an image of its own.

use super::TargetLink;
use crate::error::Error;
use crate::inputs::{DeviceInput, Need};
use crate::session::Session;

fn is_optional(link: &TargetLink, input: &DeviceInput) -> bool {
    input.need == Need::Always
        && input.distance_from(&link.target) > 0
        && link.all_targets.iter().any(|target| target.accepts(&input.target))
}

/// Returns whether `inputs` link code for an older GPU that has its own image.
pub fn is_linked(link: &TargetLink, inputs: &[DeviceInput]) -> bool {
    inputs.iter().any(|input| is_optional(link, input))
}

/// Makes all such `inputs` lazy, after `error` has ended a link with them. The wrapper later warns of each kernel that
/// the image lacks for that reason.
pub fn leave_out(session: &Session, link: &TargetLink, inputs: &mut [DeviceInput], error: &Error) {
    session.runner.explain(|| format!("offlink: {}: trying without the code for older GPUs: {error}", link.target));
    for input in inputs {
        if is_optional(link, input) {
            input.need = Need::IfReferenced;
        }
    }
}
