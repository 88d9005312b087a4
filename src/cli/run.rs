//! `offlink run`, which runs a build with offlink selected and then says how many of its links went through offlink.
//!
//! offlink is selected by putting its prefix, the directory in which clang finds it, on `COMPILER_PATH`. To count the
//! links, each call of offlink within the build appends to a [log](crate::run_log).

use super::prefix;
use crate::error::{Error, Result};
use crate::run_log::{self, LOG_VARIABLE};
use crate::supervisor::forwarding;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

pub use crate::run_log::{LinkEvent, log_event};

/// What makes clang emit bitcode, for each kind of machine code.
const REMEDIES: [(LinkEvent, &str); 6] = [
    (LinkEvent::OpenMpMachineCode, "compile OpenMP with -foffload-lto"),
    (
        LinkEvent::FortranMachineCode,
        "compile C and C++ with -foffload-lto. flang lacks that flag, so Fortran for NVIDIA gains nothing",
    ),
    (LinkEvent::CudaMachineCode, "compile CUDA with -foffload-lto"),
    (LinkEvent::HipMachineCode, "compile HIP with -foffload-lto"),
    (LinkEvent::OldDriverMachineCode, "compile HIP with -foffload-lto, or compile and link it with -fgpu-rdc"),
    (LinkEvent::DirectMachineCode, "compile device objects with -flto"),
];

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
    run_log::append(&events);
    let _ = writeln!(std::io::stderr(), "offlink: {}", summarize(&events));
    Ok(forwarding::propagate_status(status))
}

/// Says how many links the log `events` holds, and how many of them lacked bitcode, with a line for each remedy. If it
/// holds no link, says what the likely cause is.
fn summarize(events: &[u8]) -> String {
    let count = |wanted: LinkEvent| events.iter().filter(|&&event| event == wanted as u8).count();
    let links = count(LinkEvent::Linked) + count(LinkEvent::Failed);
    if links == 0 {
        let cause = if count(LinkEvent::NoDeviceCode) > 0 {
            "clang's links had no device code left to link, as with CUDA or HIP that is compiled without -fgpu-rdc. \
             CUDA needs -fgpu-rdc --offload-new-driver -foffload-lto"
        } else if count(LinkEvent::Forwarded) > 0 {
            "each call went on to the real program, since it was no device link or no installed build could read it"
        } else {
            "the build was up to date, came from ccache, failed first, has a -B of its own, has no device code, or \
             links it without clang's offload driver, as nvcc, GCC, CMake's own CUDA link and clang's CUDA without \
             -fgpu-rdc do"
        };
        return format!("took no link: {cause}. `offlink doctor` shows which links reach offlink");
    }

    let mut exceptions = Vec::new();
    for (event, what) in [
        (LinkEvent::Failed, "failed"),
        (LinkEvent::NoBitcode, "had no bitcode"),
        (LinkEvent::SomeMachineCode, "had bitcode for only some files"),
    ] {
        if count(event) > 0 {
            exceptions.push(format!("{} {what}", count(event)));
        }
    }

    let mut summary = format!("took {links} link{}", if links > 1 { "s" } else { "" });
    if !exceptions.is_empty() {
        summary += &format!(", of which {}", exceptions.join(" and "));
    }
    for (event, remedy) in REMEDIES {
        if count(event) > 0 {
            summary += &format!("\nofflink: note: only bitcode can be optimized and cached: {remedy}");
        }
    }
    summary
}
