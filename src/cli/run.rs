//! `offlink run`: runs a build with offlink selected, and then says how many of its links offlink took.
//!
//! Each call of offlink within the build adds one byte to a file, which the environment names.

use super::prefix;
use crate::error::{Error, Result};
use crate::supervisor::forwarding;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const LOG: &str = "OFFLINK_RUN_LOG";

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Event {
    Linked,
    Failed,
    NoDeviceCode,
    /// To the real `lld` or `clang-nvlink-wrapper`.
    PassedOn,
}

pub fn note(event: Event) {
    append(&[event as u8]);
}

/// A count that is short must not fail a link.
fn append(events: &[u8]) {
    let log = env::var_os(LOG).and_then(|path| fs::File::options().append(true).open(path).ok());
    drop(log.map(|mut log| log.write_all(events)));
}

/// Returns the status of `command`.
pub fn build(command: &[OsString]) -> Result<i32> {
    let mut search_path = prefix::folder()?.into_os_string();
    if let Some(earlier) = env::var_os("COMPILER_PATH").filter(|earlier| !earlier.is_empty()) {
        search_path.extend([":".into(), earlier]);
    }
    let log = tempfile::Builder::new().prefix("offlink-run-").tempfile().map_err(Error::io(&env::temp_dir()))?;
    let mut build = Command::new(&command[0]);
    build.args(&command[1..]).env("COMPILER_PATH", search_path).env(LOG, log.path());
    let status = forwarding::run(&mut build).map_err(Error::io(Path::new(&command[0])))?;

    let events = fs::read(log.path()).unwrap_or_default();
    drop(log);
    // This may itself be part of a build that is being counted.
    append(&events);
    drop(writeln!(std::io::stderr(), "offlink: {}", summary(&events)));
    Ok(forwarding::propagate_status(status))
}

fn summary(events: &[u8]) -> String {
    let count = |wanted: Event| events.iter().filter(|&&event| event == wanted as u8).count();
    let cause = match (count(Event::Linked) + count(Event::Failed), count(Event::Failed)) {
        (1, 0) => return "took 1 link".to_owned(),
        (all @ 2.., 0) => return format!("took {all} links"),
        (all @ 1.., failed) => {
            return format!("took {all} link{}, of which {failed} failed", if all > 1 { "s" } else { "" });
        }
        _ if count(Event::NoDeviceCode) > 0 => {
            "clang's links had no device code left to link, as with CUDA or HIP that is compiled without -fgpu-rdc"
        }
        _ if count(Event::PassedOn) > 0 => {
            "the calls of lld or clang-nvlink-wrapper asked for something other than an image"
        }
        _ => {
            "the build was up to date, failed first, has a -B of its own, has no device code, or links it without \
             clang's offload driver, as nvcc, GCC and CMake's own CUDA link do"
        }
    };
    format!("took no link: {cause}. `offlink doctor` shows which links reach offlink")
}
