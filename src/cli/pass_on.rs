//! Passes a link that no installed build of offlink can read on to the program that offlink replaces, so that selecting
//! offlink never breaks a build.
//!
//! The child that has tried the link calls [`prepare`]. The supervisor then calls [`exec`], so that the real program
//! has the process ID to which clang or the build tool will send signals.

use super::link_call::LinkCall;
use super::real_program::{self, Producer};
use super::run::{self, LinkEvent};
use super::{prefix, print_warning};
use crate::args::pass_on::divide;
use crate::error::{Error, Result};
use crate::formats::response;
use crate::report;
use rustix::fs::{MemfdFlags, memfd_create};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};
use std::{env, process};

/// Returns the real program that is to take `call`, which has failed with `error`, and warns the user. If the link
/// cannot be passed on, returns the error to report.
pub fn prepare(call: &LinkCall, error: Error) -> Result<PathBuf> {
    let Error::Version { made_by, needed_major, .. } = &error else { return Err(error) };
    let divided = divide(call.recipient, call.arguments)?;
    if divided.held_back.common.options.no_fallback {
        return Err(error);
    }

    let name = call.program;
    if !divided.program_options.is_empty() {
        let options = divided.program_options.join(", ");
        return Err(error.with_note(&format!("{name} cannot take the link, since it would lose {options}")));
    }
    let line = call.as_linker_line();
    let producer = Producer::new(made_by, *needed_major);
    let Some(program) = real_program::find_for_inputs(call, &line, producer) else {
        return Err(error.with_note(&format!("no {name} that can read the file was found either")));
    };

    // A dry run leaves the earlier program in place, so its reports are still true.
    if !divided.passed_on.contains(&"--dry-run".into()) {
        for file in &divided.held_back.reports {
            report::remove_earlier_reports(&file.path, &line.output)?;
        }
    }
    let mut warning = format!("no build for LLVM {needed_major}: running {name}");
    if !divided.output_options.is_empty() {
        warning += &format!(", so there is no output for {}", divided.output_options.join(", "));
    }
    print_warning(&warning);
    Ok(program)
}

/// Replaces this process, which was started with `argv`, with the real `program`. Returns only if that fails.
pub fn exec(program: &Path, call: &LinkCall, argv: &[OsString]) -> Error {
    match real_command(program, call, argv) {
        Ok(mut command) => {
            run::log_event(LinkEvent::Forwarded);
            real_program::exec(&mut command)
        }
        Err(error) => error,
    }
}

fn real_command(program: &Path, call: &LinkCall, argv: &[OsString]) -> Result<process::Command> {
    let arguments = divide(call.recipient, call.arguments)?.passed_on;
    let mut command = process::Command::new(program);

    // Arguments that came in a response file may be too long for a command line.
    if argv.iter().any(|argument| argument.as_encoded_bytes().starts_with(b"@")) {
        let (leading, rest) = arguments.split_at(call.leading_args.len());
        command.args(leading).arg(inherited_response_file(rest).map_err(Error::io(program))?);
    } else {
        command.args(arguments);
    }

    // The real wrapper runs clang for each device link, and that clang must not find offlink again.
    if let Some(search_path) = env::var_os("COMPILER_PATH") {
        let is_offlinks = |directory: &PathBuf| prefix::leads_to_offlink(&directory.join(call.program));
        let others = env::split_paths(&search_path).filter(|directory| !is_offlinks(directory));
        command.env("COMPILER_PATH", env::join_paths(others).expect("the paths were split at each separator"));
    }
    Ok(command)
}

/// Writes `arguments` to a response file, and returns the argument that names the file. The file is in memory and stays
/// open across `exec`, since no process of offlink will be left to remove it.
fn inherited_response_file(arguments: &[OsString]) -> io::Result<String> {
    let mut file = File::from(memfd_create("arguments", MemfdFlags::empty())?);
    let has_windows_quoting = false;
    file.write_all(&response::join(arguments, has_windows_quoting))?;
    Ok(format!("@/proc/self/fd/{}", file.into_raw_fd()))
}
