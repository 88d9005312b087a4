//! Runs a *direct* device link, which clang starts without `clang-linker-wrapper`: one image from device objects.
//!
//! Such a link is normally done by `lld` for clang's old HIP driver, or by `clang-nvlink-wrapper`. It sees no host
//! object, so the image keeps every kernel and every visible variable for a loader to look up.

use crate::args::direct::DirectLink;
use crate::device::{Linked, TargetLink};
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::inputs::library;
use crate::session::Session;
use crate::standalone;
use crate::trace;

/// Links the image and writes it. `command` is the program that offlink stands in for, which a reproducer must name.
pub fn run(link: &DirectLink, command: &str) -> Result<()> {
    let args = &link.args;
    let read = |session: &Session| trace::step("read inputs", || read_inputs(session, link));
    let write = |linked: &Linked| write_atomically(&args.host.output, linked.image());
    standalone::run(args, command, &args.arguments, read, write)
}

fn read_inputs(session: &Session, DirectLink { args, target }: &DirectLink) -> Result<TargetLink> {
    target.check().map_err(Error::usage)?;
    let mut device = args.device_args(target, &mut Default::default())?;
    let code = library::read_all(session, target, &mut device, &[])?;
    Ok(TargetLink {
        target: target.clone(),
        options: device.options,
        all_targets: Vec::new(),
        inputs: code.for_target,
        inputs_for_other_targets: code.for_other_targets,
        // There is no host code to look names up in the image, and no host link to take libraries from.
        wanted: Default::default(),
        host: Default::default(),
    })
}
