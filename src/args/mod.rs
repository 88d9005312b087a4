//! Parses the command lines of a link.
//!
//! `wrapper` parses the command line of `clang-linker-wrapper`, `direct` those of `lld` and `clang-nvlink-wrapper`, and
//! `link` that of `offlink link`. Each gives a [`CommandLine`]. Only `link` uses clap. In the other command lines, the
//! position of an argument matters, and a long option may have one dash or two.

mod coff;
mod command_line;
mod compiler;
mod debug_sections;
mod declaration;
pub mod device;
pub mod direct;
mod gnu;
mod gnu_roots;
pub mod host;
pub mod link;
mod llvm_options;
mod lto;
mod options;
pub mod pass_on;
mod sycl;
mod symbols;
pub mod wrapper;

pub use command_line::CommandLine;
pub use compiler::add_rocm_paths_from_driver;

use crate::error::{Error, Result};
use crate::files::read_at_most;
use crate::formats::response;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;

const MAX_RESPONSE_FILE_DEPTH: usize = 32;
const MAX_RESPONSE_FILES: usize = 10_000;
/// The limit on the total size of a link's response files.
const MAX_RESPONSE_MEBIBYTES: u64 = 32;

/// Replaces each `@file` with the arguments in it. As in GNU tools, one that cannot be read stays an argument.
pub fn expand_response_files(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    // A stack of the arguments still to look at, each with the number of response files that it is nested in.
    let mut pending: Vec<(OsString, usize)> = arguments.iter().rev().map(|argument| (argument.clone(), 0)).collect();
    let mut files_read = 0;
    let mut bytes_left = MAX_RESPONSE_MEBIBYTES << 20;

    while let Some((argument, depth)) = pending.pop() {
        if let Some(path) = strip_prefix(&argument, "@")
            && let Ok(file) = File::open(path)
            // One byte more than is allowed shows whether the limit is exceeded.
            && let Ok(contents) = read_at_most(file, bytes_left + 1)
        {
            files_read += 1;
            let error = |cause: &str| Err(Error::input(path.display(), cause));
            if depth == MAX_RESPONSE_FILE_DEPTH || files_read > MAX_RESPONSE_FILES {
                return error("response files nest too deeply: does this one name itself?");
            }
            if contents.contains(&0) {
                return error("the response file holds NUL bytes: save it as UTF-8, not UTF-16");
            }
            if contents.len() as u64 > bytes_left {
                return error(&format!("the response files hold more than {MAX_RESPONSE_MEBIBYTES} MiB in all"));
            }

            bytes_left -= contents.len() as u64;
            pending.extend(response::split(&contents).into_iter().rev().map(|nested| (nested, depth + 1)));
        } else {
            expanded.push(argument);
        }
    }
    Ok(expanded)
}

fn strip_prefix<'a>(argument: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    argument.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

/// Splits `--name=value` or `--name`, with one dash or two, into the name and the value.
///
/// Returns `None` if `argument` is not an option. A name that is not UTF-8 is returned as empty.
fn split_option(argument: &OsStr) -> Option<(&str, Option<&OsStr>)> {
    let body = strip_prefix(argument, "--").or(strip_prefix(argument, "-"))?.as_bytes();
    let (name, value) = match body.iter().position(|&byte| byte == b'=') {
        Some(equals) => (&body[..equals], Some(OsStr::from_bytes(&body[equals + 1..]))),
        None => (body, None),
    };
    Some((str::from_utf8(name).unwrap_or_default(), value))
}

/// Converts `argument` to a string, replacing any bytes that are not UTF-8.
fn to_string(argument: &OsStr) -> String {
    argument.to_string_lossy().into_owned()
}
