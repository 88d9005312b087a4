//! The PTX or assembly of each function, for the HTML report.

use crate::catalog::Image;
use crate::device::Linked;
use crate::error::Result;
use crate::session::Session;
use std::collections::HashMap;

/// For each slice of one target, the text of its functions by symbol. A finished image counts as one slice.
pub type Listings = Vec<HashMap<String, String>>;

pub fn of_link(session: &Session, linked: &Linked) -> Result<Listings> {
    let target = &linked.plan.link.target;
    session.workers.map(&linked.compiled, |slice| Ok(target.family().listings(target, &slice.assembly, &slice.code)))
}

pub fn of_image(image: &Image) -> Listings {
    vec![image.target.family().listings(&image.target, &[], &image.bytes)]
}
