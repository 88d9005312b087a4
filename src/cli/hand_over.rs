//! Hands a link over to another build of offlink.
//!
//! Each build works with one major version of LLVM. If the inputs need another, offlink runs the matching
//! `offlink-<major>` from its own directory, with the same command line.

use super::print_warning;
use crate::error::Error;
use crate::{llvm, versions};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, process};

/// The variable that lists the LLVM versions whose builds have handed this link over, so that the link is never handed
/// back to one of those builds.
const TRIED_VARIABLE: &str = "OFFLINK_HANDED_OVER";

/// Returns the LLVM major versions of the builds that have tried this link, including this one, separated by spaces.
fn tried_majors() -> String {
    format!("{} {}", env::var(TRIED_VARIABLE).unwrap_or_default(), llvm::MAJOR)
}

/// Returns an installed build that can read the inputs that `error` is about, and that has not tried this link yet.
/// Warns of each such build that cannot start.
pub fn find_build_for(error: &Error) -> Option<PathBuf> {
    let tried = tried_majors();
    for major in error.suitable_llvm_majors() {
        let was_tried = tried.split(' ').any(|earlier| earlier == major.to_string());
        if !was_tried && let Some(build) = installed_build(major) {
            match why_cannot_start(&build) {
                Some(cause) => print_warning(&format!("{} cannot start: {cause}", build.display())),
                None => return Some(build),
            }
        }
    }
    None
}

/// Returns why `build` cannot start, as when its LLVM has been uninstalled. After `exec` it would be too late to tell.
///
/// As in `ldd`, the dynamic loader only lists the libraries. That takes much less time than initializing LLVM.
fn why_cannot_start(build: &Path) -> Option<String> {
    let output = match process::Command::new(build).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").output() {
        Ok(output) => output,
        Err(cause) => return Some(cause.to_string()),
    };
    let listing = [output.stdout, output.stderr].concat();
    if let Some(missing) = String::from_utf8_lossy(&listing).lines().find(|line| line.contains("not found")) {
        return Some(missing.trim().to_owned());
    }
    if output.status.success() { None } else { Some(output.status.to_string()) }
}

/// Returns whether `program` is a build that [`find_build_for`] may return.
pub fn is_build(program: &Path) -> bool {
    versions::RELEASES.iter().any(|release| installed_build(release.major).as_deref() == Some(program))
}

/// Returns the path of `offlink-<major>` in this program's directory, if it exists.
pub fn installed_build(major: u32) -> Option<PathBuf> {
    let path = env::current_exe().ok()?.with_file_name(format!("offlink-{major}"));
    if path.is_file() { Some(path) } else { None }
}

/// Replaces this process with `build`, which gets the same `argv`. Returns only if that fails, with the reason.
pub fn exec(build: &Path, argv: &[OsString]) -> Error {
    let cause = process::Command::new(build).arg0(&argv[0]).args(&argv[1..]).env(TRIED_VARIABLE, tried_majors()).exec();
    Error::io(build)(cause)
}
