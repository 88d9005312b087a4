//! Collects the PTX or assembly text of each function, for the HTML pages.

use crate::catalog::Image;
use crate::device::Linked;
use crate::error::Result;
use crate::names;
use crate::session::Session;
use std::collections::HashMap;

/// The text of the functions of one target, by symbol. There is a map for each *slice*, a group of kernels that is
/// compiled as one module, since each slice has its own copy of a callee, and the copies may differ. A finished image
/// counts as one slice.
pub type Listings = Vec<HashMap<String, String>>;

/// Returns the text of the functions that a link compiled for one target.
pub fn from_link(session: &Session, linked: &Linked) -> Result<Listings> {
    let target = &linked.plan.link.target;
    session.workers.map(&linked.compiled, |slice| {
        let mut functions = HashMap::new();
        for object in slice.objects() {
            for (symbol, text) in target.family().images.listings(target, &object.assembly, &object.code) {
                // A large slice is cut into several objects, which adds a suffix to the names of its local functions.
                functions.insert(names::strip_origin_suffix(&symbol), text);
            }
        }
        Ok(functions)
    })
}

/// Returns the text of the functions in a finished image.
pub fn from_image(image: &Image) -> Listings {
    vec![image.target.family().images.listings(&image.target, &[], &image.bytes)]
}
