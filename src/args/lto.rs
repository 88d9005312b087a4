//! The options of lld's and the gold plugin's LTO. offlink does that work itself, so the device linker would take each
//! of them and do nothing. Here each one takes effect, or is named as ignored.

use super::device::DeviceWords;
use crate::error::{Error, Result};
use crate::options::parse_opt_level;
use crate::session::SessionOptions;
use std::ffi::OsStr;

/// These say how to divide the work and where to cache it. Slices do both, and clang passes some of these unasked.
const DONE_BY_SLICES: [&str; 9] = [
    "cache-dir",
    "flto",
    "flto-partitions",
    "jobs",
    "partitions",
    "thinlto",
    "thinlto-cache-dir",
    "thinlto-cache-policy",
    "thinlto-jobs",
];

pub fn is_option(name: &str) -> bool {
    let starts = ["lto-", "thinlto-", "flto", "opt-remarks-", "O"];
    ["plugin-opt", "save-temps", "lto"].contains(&name) || starts.iter().any(|start| name.starts_with(start))
}

/// Whether `name` is one of LLVM's own options that only its LTO library reads.
pub fn is_read_only_by_lto(name: &str) -> bool {
    name.starts_with("lto-") || name.starts_with("thinlto-")
}

pub fn ignore(option: &str, session: &mut SessionOptions) {
    session.ignored_options.insert(option.to_owned());
}

impl DeviceWords {
    /// `word` is the option as it was given.
    pub(super) fn read_lto_option(
        &mut self,
        word: &OsStr,
        name: &str,
        value: &str,
        session: &mut SessionOptions,
    ) -> Result<()> {
        let (name, value) = match name {
            "plugin-opt" if value.starts_with('-') => return self.read_llvm_option(value, session),
            "plugin-opt" => value.split_once('=').unwrap_or((value, "")),
            _ => (name, value),
        };
        let level = |digits: &str| parse_opt_level(digits).map_err(Error::usage);
        match name.trim_start_matches("lto-") {
            "newpm-passes" => self.options.passes = Some(value.to_owned()),
            "opt-remarks-filename" => self.read_record_option("-foptimization-record-file", value)?,
            "opt-remarks-passes" => self.read_record_option("-foptimization-record-passes", value)?,
            "opt-remarks-format" if value == "yaml" => {}
            "save-temps" => self.saves_temps = true,
            name if DONE_BY_SLICES.contains(&name) => {}
            name if name.starts_with('O') => self.options.opt_level = Some(level(&name[1..])?),
            // One level holds for the optimizer and for code generation.
            name if name.strip_prefix("CGO").is_some_and(|own| level(own).ok() == Some(self.options.level())) => {}
            _ => ignore(&word.to_string_lossy(), session),
        }
        Ok(())
    }
}
