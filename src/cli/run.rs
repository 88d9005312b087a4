//! `offlink run`, which runs a build with offlink selected and then says how many of its links went through offlink.
//!
//! offlink is selected by putting its prefix, the directory in which clang finds it, on `COMPILER_PATH`. To count the
//! links, each call of offlink within the build appends one byte to a log file that the environment names.

use super::prefix;
use crate::error::{Error, Result};
use crate::supervisor::forwarding;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const LOG_VARIABLE: &str = "OFFLINK_RUN_LOG";

/// How one call of offlink ended, as a byte of the log.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum LinkEvent {
    Linked,
    Failed,
    NoDeviceCode,
    /// The call was forwarded to the real `lld` or `clang-nvlink-wrapper`.
    Forwarded,
}

/// Records `event`, if this process is part of a build that `offlink run` started.
pub fn log_event(event: LinkEvent) {
    append_to_log(&[event as u8]);
}

/// Appends `events` to the log, if there is one. Errors are ignored, since a wrong count must not fail a link.
fn append_to_log(events: &[u8]) {
    if let Some(path) = env::var_os(LOG_VARIABLE)
        && let Ok(mut log) = fs::File::options().append(true).open(path)
    {
        let _ = log.write_all(events);
    }
}

/// Runs the build `command` with offlink selected, and prints how many links went through offlink. Returns the build's
/// exit status.
pub fn run_build(command: &[OsString]) -> Result<i32> {
    let mut compiler_path = prefix::find_or_create()?.into_os_string();
    let inherited = env::var_os("COMPILER_PATH").unwrap_or_default();
    if !inherited.is_empty() {
        compiler_path.push(":");
        compiler_path.push(inherited);
    }

    let log = tempfile::Builder::new().prefix("offlink-run-").tempfile().map_err(Error::io(&env::temp_dir()))?;
    let mut build = Command::new(&command[0]);
    build.args(&command[1..]).env("COMPILER_PATH", compiler_path).env(LOG_VARIABLE, log.path());
    let status = forwarding::run(&mut build).map_err(Error::io(Path::new(&command[0])))?;

    let events = fs::read(log.path()).unwrap_or_default();
    drop(log);
    // This process may itself be part of a build that an outer `offlink run` counts.
    append_to_log(&events);
    let _ = writeln!(std::io::stderr(), "offlink: {}", summarize(&events));
    Ok(forwarding::propagate_status(status))
}

/// Says how many links the log `events` holds or, if it holds none, what the likely cause is.
fn summarize(events: &[u8]) -> String {
    let count = |wanted: LinkEvent| events.iter().filter(|&&event| event == wanted as u8).count();
    let failed = count(LinkEvent::Failed);
    let links = count(LinkEvent::Linked) + failed;
    if links > 0 {
        let mut summary = format!("took {links} link{}", if links > 1 { "s" } else { "" });
        if failed > 0 {
            summary += &format!(", of which {failed} failed");
        }
        return summary;
    }

    let cause = if count(LinkEvent::NoDeviceCode) > 0 {
        "clang's links had no device code left to link, as with CUDA or HIP that is compiled without -fgpu-rdc"
    } else if count(LinkEvent::Forwarded) > 0 {
        "the calls of lld or clang-nvlink-wrapper asked for something other than an image"
    } else {
        "the build was up to date, failed first, has a -B of its own, has no device code, or links it without \
         clang's offload driver, as nvcc, GCC and CMake's own CUDA link do"
    };
    format!("took no link: {cause}. `offlink doctor` shows which links reach offlink")
}
