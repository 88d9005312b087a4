//! The log from which `offlink run` learns what the links of its build did.
//!
//! The environment names the file. Each call of offlink within the build appends a byte for each [`LinkEvent`].

use crate::device::TargetLink;
use crate::inputs::{DeviceInput, Need};
use crate::model::Model;
use std::io::Write;
use std::{env, fs};

pub const LOG_VARIABLE: &str = "OFFLINK_RUN_LOG";

/// What happened in one call of offlink, as a byte of the log.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum LinkEvent {
    Linked,
    Failed,
    NoDeviceCode,
    /// The call was forwarded to the program that offlink stands in for.
    Forwarded,
    /// Besides being `Linked`, the link had only machine code, so offlink had nothing to optimize or cache.
    NoBitcode,
    /// Besides being `Linked`, the link had both bitcode and machine code.
    SomeMachineCode,

    // The kinds of machine code that such a link had, each of which has a remedy of its own.
    OpenMpMachineCode,
    /// OpenMP's machine code in a program that links flang's runtime.
    FortranMachineCode,
    CudaMachineCode,
    HipMachineCode,
    /// Machine code in a call of `lld` by clang's old HIP driver.
    OldDriverMachineCode,
    /// Device objects that no programming model claims, as in a call of `clang-nvlink-wrapper`.
    DirectMachineCode,
}

/// Records `event`, if this process is part of a build that `offlink run` started.
pub fn log_event(event: LinkEvent) {
    append(&[event as u8]);
}

/// Appends `events` to the log, if there is one. Errors are ignored, since a wrong count must not fail a link.
pub fn append(events: &[u8]) {
    if let Some(path) = env::var_os(LOG_VARIABLE)
        && let Ok(mut log) = fs::File::options().append(true).open(path)
    {
        let _ = log.write_all(events);
    }
}

/// Records whether the finished device `links` of one call had machine code where they could have had bitcode.
/// `kind_of` gives the event for machine code of a programming model.
pub fn log_machine_code(links: &[TargetLink], kind_of: impl Fn(Model) -> LinkEvent) {
    let mut has_bitcode = false;
    let mut kinds = Vec::new();
    for input in links.iter().flat_map(|link| &link.inputs).filter(|input| is_users_code(input)) {
        if crate::bitcode::is_bitcode(&input.image) {
            has_bitcode = true;
        } else {
            kinds.push(kind_of(input.model) as u8);
        }
    }

    if !kinds.is_empty() {
        kinds.dedup();
        kinds.push(if has_bitcode { LinkEvent::SomeMachineCode } else { LinkEvent::NoBitcode } as u8);
        append(&kinds);
    }
}

/// Returns whether `input` is code that the user compiles with clang. A runtime's bitcode does not make a link worth
/// taking, and no flag makes nvcc emit bitcode.
fn is_users_code(input: &DeviceInput) -> bool {
    input.need == Need::Always && input.module_id.is_none()
}
