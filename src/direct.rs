//! The whole job of `lld` for clang's old HIP driver, and of `clang-nvlink-wrapper`: one image from device objects.
//!
//! No host object is in sight, so the image keeps each kernel and each visible variable for a loader to look up.

use crate::args::direct::DirectLink;
use crate::device::{self, TargetLink};
use crate::error::{Error, Result};
use crate::inputs::library;
use crate::report;
use crate::reproduce::{self, Replay};
use crate::session::{Session, trace, write_atomically};

/// `command` is the one of offlink's that does the same.
pub fn run(link: &DirectLink, command: &str) -> Result<()> {
    let (args, output) = (&link.args, &link.args.host.output);
    let session = &Session::new(args.session_options()?);
    session.conduct(|| {
        let read = trace::step("read inputs", || target_link(session, link));
        if session.options.dry_run {
            return device::print_commands(session, &device::plan(session, &[read?])?);
        }
        // A link whose inputs are bad is still worth packing.
        if let Some(archive) = &args.reproduce {
            reproduce::write(
                session,
                archive,
                &Replay { command, words: &args.words, output, has_elf_host_link: false },
            )?;
        }
        let links = [read?];
        let linked = device::link(session, device::plan(session, &links)?)?;
        report::write_for_link(session, &linked, &args.reports, output)?;
        write_atomically(output, &linked[0].output)
    })
}

fn target_link(session: &Session, DirectLink { args, target }: &DirectLink) -> Result<TargetLink> {
    target.check().map_err(Error::usage)?;
    let mut words = args.device_words(target, &mut Default::default())?;
    let inputs = library::read_all(session, target, &mut words, &[])?;
    let (target, options) = (target.clone(), words.options);
    Ok(TargetLink { target, options, inputs, wanted: Default::default(), host: Default::default() })
}
