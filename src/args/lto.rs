//! Applies the LTO options of lld and of the gold plugin.
//!
//! offlink does LTO itself, so the device linker would accept each of these options and do nothing. Here each one
//! either takes effect, or is recorded so that a warning can say that it is ignored.

use super::device::DeviceArgs;
use crate::error::{Error, Result};
use crate::options::parse_opt_level;
use crate::session::SessionOptions;
use std::ffi::OsStr;

/// Options that say how to divide the work of LTO and where to cache it.
///
/// They are ignored without a warning: offlink divides and caches the work in its own way, and clang passes some of
/// these options by default.
const PARALLELISM_AND_CACHE_OPTIONS: [&str; 9] = [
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

/// Returns whether the linker option `name`, given without dashes, concerns LTO.
pub fn is_lto_option(name: &str) -> bool {
    let prefixes = ["lto-", "thinlto-", "flto", "opt-remarks-", "O"];
    matches!(name, "plugin-opt" | "save-temps" | "lto") || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Returns whether `name` is an `-mllvm` option that only LLVM's LTO library reads.
pub fn is_lto_library_option(name: &str) -> bool {
    name.starts_with("lto-") || name.starts_with("thinlto-")
}

/// Records `option` for the warning about options that have no effect.
pub fn record_as_ignored(option: &str, session: &mut SessionOptions) {
    session.ignored_options.insert(option.to_owned());
}

impl DeviceArgs {
    /// Applies the linker's LTO option `name` with its `value`. `argument` is the option as the user wrote it.
    pub(super) fn apply_lto_option(
        &mut self,
        argument: &OsStr,
        name: &str,
        value: &str,
        session: &mut SessionOptions,
    ) -> Result<()> {
        let (name, value) = match name {
            "plugin-opt" if value.starts_with('-') => return self.apply_llvm_option(value, session),
            "plugin-opt" => value.split_once('=').unwrap_or((value, "")),
            _ => (name, value),
        };

        match name.trim_start_matches("lto-") {
            "newpm-passes" => match level_of_post_link_pipeline(value) {
                Some(level) => self.options.opt_level = Some(level),
                None => self.options.passes = Some(value.to_owned()),
            },
            "opt-remarks-filename" => self.apply_record_option("-foptimization-record-file", value)?,
            "opt-remarks-passes" => self.apply_record_option("-foptimization-record-passes", value)?,
            "opt-remarks-format" if value == "yaml" => {}
            "save-temps" => self.saves_temps = true,
            name if PARALLELISM_AND_CACHE_OPTIONS.contains(&name) => {}
            name if name.starts_with('O') => {
                self.options.opt_level = Some(parse_opt_level(&name[1..]).map_err(Error::usage)?);
            }
            // The optimizer and code generation share one level, so `CGO<n>` can be honored only if `n` is that level.
            name if codegen_level(name) == Some(self.options.level()) => {}
            _ => record_as_ignored(&argument.to_string_lossy(), session),
        }
        Ok(())
    }
}

/// Returns the level of `pipeline`, if that is `default-post-link<On>`.
///
/// The driver of AMD's fork of clang passes that name for the fork's usual LTO pipeline. So the pipeline is not the
/// user's own, and `lto<On>` is its counterpart in LLVM's releases.
fn level_of_post_link_pipeline(pipeline: &str) -> Option<u8> {
    parse_opt_level(pipeline.strip_prefix("default-post-link<O")?.strip_suffix('>')?).ok()
}

/// Returns the level of an option named `CGO<n>`.
fn codegen_level(name: &str) -> Option<u8> {
    parse_opt_level(name.strip_prefix("CGO")?).ok()
}
