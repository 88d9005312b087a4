//! `offlink prefix`: the folder in which clang finds this program as its linker wrapper and its device linkers.

use super::WRAPPER_NAME;
use super::stand_in::StandIn;
use crate::cache;
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::llvm;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const CMAKE_FILE: (&str, &str) = ("offlink.cmake", include_str!("offlink.cmake"));

/// The folder holds no other program, since clang would take that from it too.
pub fn folder() -> Result<PathBuf> {
    let program = env::current_exe().map_err(Error::io(Path::new("/proc/self/exe")))?;
    let name = format!("llvm{}-{}", llvm::MAJOR, &blake3::hash(program.as_os_str().as_encoded_bytes()).to_hex()[..12]);
    // Build files keep this path, so it lives with the program where it can, not in a folder that gets cleaned.
    let beside = program.with_file_name(".offlink-prefix").join(&name);
    let fallback = cache::user_directory().map(|folder| folder.join("prefix").join(&name));
    make(&beside, &program).map(|()| beside.clone()).or_else(|error| match fallback {
        Some(folder) => make(&folder, &program).map(|()| folder),
        None => Err(error),
    })
}

/// Writes nothing that is there already, so a user who may not write there can use a folder that another has made.
fn make(folder: &Path, program: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    for name in StandIn::all().map(StandIn::name).chain([WRAPPER_NAME]) {
        make_link(&folder.join(name), program).map_err(Error::io(folder))?;
    }
    let (path, text) = (folder.join(CMAKE_FILE.0), CMAKE_FILE.1.as_bytes());
    if fs::read(&path).is_ok_and(|old| old == text) { Ok(()) } else { write_atomically(&path, text) }
}

fn make_link(link: &Path, program: &Path) -> io::Result<()> {
    let is_made = || fs::read_link(link).is_ok_and(|target| target == program);
    if is_made() {
        return Ok(());
    }
    // Another process may have made it meanwhile.
    std::os::unix::fs::symlink(program, link).or_else(|error| if is_made() { Ok(()) } else { Err(error) })
}

/// Whether `program` is this build, or is in the prefix of any.
pub fn leads_to_offlink(program: &Path) -> bool {
    program.with_file_name(CMAKE_FILE.0).exists() || program.canonicalize().ok() == env::current_exe().ok()
}
