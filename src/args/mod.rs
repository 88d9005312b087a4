//! The command lines of a link. The wrapper's words depend on position and take one dash or two, so clap reads only
//! those of `offlink link`.

mod coff;
mod command_line;
mod declaration;
pub mod device;
pub mod direct;
mod gnu;
pub mod host;
pub mod link;
mod llvm_options;
mod lto;
mod options;
mod sycl;
mod symbols;
pub mod wrapper;

pub use command_line::CommandLine;

use crate::error::{Error, Result};
use crate::files::read_at_most;
use crate::formats::response;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;

const DEEPEST_RESPONSE_FILE: usize = 32;
const MOST_RESPONSE_FILES: usize = 10_000;
/// For all the response files of a link together.
const MOST_RESPONSE_MEBIBYTES: u64 = 32;

/// Replaces each `@file` by the words in it. One that cannot be read stays a word, as for GNU tools.
pub fn expand_response_files(words: &[OsString]) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    let mut pending: Vec<(OsString, usize)> = words.iter().rev().map(|word| (word.clone(), 0)).collect();
    let (mut files_read, mut room) = (0, MOST_RESPONSE_MEBIBYTES << 20);
    while let Some((word, depth)) = pending.pop() {
        let read = |path| Some((path, read_at_most(File::open(path).ok()?, room + 1).ok()?));
        let Some((path, text)) = strip_prefix(&word, "@").and_then(read) else {
            expanded.push(word);
            continue;
        };
        files_read += 1;
        let refuse = |cause: &str| Err(Error::input(path.display(), cause));
        if depth == DEEPEST_RESPONSE_FILE || files_read > MOST_RESPONSE_FILES {
            return refuse("response files nest too deeply: does this one name itself?");
        }
        if text.contains(&0) {
            return refuse("the response file holds NUL bytes: save it as UTF-8, not UTF-16");
        }
        if text.len() as u64 > room {
            return refuse(&format!("the response files hold more than {MOST_RESPONSE_MEBIBYTES} MiB in all"));
        }
        room -= text.len() as u64;
        pending.extend(response::split(&text).into_iter().rev().map(|word| (word, depth + 1)));
    }
    Ok(expanded)
}

fn strip_prefix<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

/// Splits `--name=value`, `-name=value` or `--name` into the name and the value. `None` if `word` is no option.
fn split_option(word: &OsStr) -> Option<(&str, Option<&OsStr>)> {
    let body = strip_prefix(word, "--").or(strip_prefix(word, "-"))?.as_bytes();
    let (name, value) = match body.iter().position(|&byte| byte == b'=') {
        Some(at) => (&body[..at], Some(OsStr::from_bytes(&body[at + 1..]))),
        None => (body, None),
    };
    Some((str::from_utf8(name).unwrap_or_default(), value))
}

fn text(word: &OsStr) -> String {
    word.to_string_lossy().into_owned()
}
