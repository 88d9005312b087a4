//! The PTX or assembly of each function, for the HTML report.

use crate::catalog::Image;
use crate::device::Linked;
use crate::error::Result;
use crate::names;
use crate::session::Session;
use std::collections::HashMap;

/// For each slice of one target, the text of its functions by symbol. A finished image counts as one slice.
pub type Listings = Vec<HashMap<String, String>>;

pub fn of_link(session: &Session, linked: &Linked) -> Result<Listings> {
    let target = &linked.plan.link.target;
    session.workers.map(&linked.compiled, |slice| {
        let objects = slice
            .objects()
            .iter()
            .map(|object| target.family().images.listings(target, &object.assembly, &object.code));
        Ok(objects.flatten().map(|(symbol, text)| (names::strip_origin_suffix(&symbol), text)).collect())
    })
}

pub fn of_image(image: &Image) -> Listings {
    vec![image.target.family().images.listings(&image.target, &[], &image.bytes)]
}
