//! The whole job of `lld` for clang's old HIP driver, and of `clang-nvlink-wrapper`: one image from device objects.
//!
//! No host object is in sight, so the image keeps each kernel and each visible variable for a loader to look up.

use crate::args::direct::DirectLink;
use crate::device::TargetLink;
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::inputs::library;
use crate::session::Session;
use crate::standalone;
use crate::trace;

/// `command` is the one of offlink's that does the same.
pub fn run(link: &DirectLink, command: &str) -> Result<()> {
    let args = &link.args;
    let read = |session: &Session| trace::step("read inputs", || target_link(session, link));
    standalone::run(args, (command, &args.words), read, |linked| write_atomically(&args.host.output, linked.image()))
}

fn target_link(session: &Session, DirectLink { args, target }: &DirectLink) -> Result<TargetLink> {
    target.check().map_err(Error::usage)?;
    let mut words = args.device_words(target, &mut Default::default())?;
    let inputs = library::read_all(session, target, &mut words, &[])?;
    let (target, options) = (target.clone(), words.options);
    Ok(TargetLink { target, options, inputs, wanted: Default::default(), host: Default::default() })
}
