//! `offlink prefix`, which creates the *prefix*: the directory that selects offlink when clang is given it with `-B`.
//!
//! The prefix holds symbolic links to this program under the names that clang looks for, which are those of its linker
//! wrapper and its device linkers, and the file `offlink.cmake`. The prefix holds no other program, because clang looks
//! in a `-B` directory first for every tool that it runs.
//!
//! A package that `scripts/make-deb` builds installs a prefix with the program, so nothing is created for it.

use super::WRAPPER_NAME;
use super::stand_in::StandIn;
use crate::cache;
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::llvm;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const CMAKE_FILE_NAME: &str = "offlink.cmake";
const CMAKE_FILE_CONTENTS: &[u8] = include_bytes!("offlink.cmake");

/// Returns the prefix of this program, after creating whatever it lacks.
pub fn find_or_create() -> Result<PathBuf> {
    let program = env::current_exe().map_err(Error::io(Path::new("/proc/self/exe")))?;
    if let Some(packaged) = packaged_prefix(&program) {
        return Ok(packaged);
    }

    // Each other copy of offlink gets a prefix of its own, named by 12 hexadecimal digits of the hash of its path.
    let path_hash = blake3::hash(program.as_os_str().as_encoded_bytes()).to_hex();
    let name = format!("llvm{}-{}", llvm::MAJOR, &path_hash[..12]);

    // Generated build files store the prefix's path. So the prefix is beside the program if possible, since a cache may
    // get cleaned.
    let beside_program = program.with_file_name(".offlink-prefix").join(&name);
    let Err(error) = populate(&beside_program, &program) else { return Ok(beside_program) };

    let Some(cache_directory) = cache::user_directory() else { return Err(error) };
    let in_cache = cache_directory.join("prefix").join(&name);
    populate(&in_cache, &program)?;
    Ok(in_cache)
}

/// Returns the prefix that was installed with `program`, such as `/usr/lib/offlink/llvm-22` for `/usr/bin/offlink-22`.
/// That path is the same for all users, and the package manager keeps its contents up to date.
fn packaged_prefix(program: &Path) -> Option<PathBuf> {
    let installation = program.parent()?.parent()?;
    let directory = installation.join(format!("lib/offlink/llvm-{}", llvm::MAJOR));
    // Another copy of offlink may be beside the packaged one, and must not print a prefix that selects the latter.
    let selected = directory.join(WRAPPER_NAME).canonicalize().ok()?;
    if selected == program { Some(directory) } else { None }
}

/// Creates `directory`, with its links to `program` and the CMake file.
///
/// Nothing that is already there is written again, so a user without write access can use a prefix that another made.
fn populate(directory: &Path, program: &Path) -> Result<()> {
    fs::create_dir_all(directory).map_err(Error::io(directory))?;
    for name in StandIn::all().map(StandIn::name).chain([WRAPPER_NAME]) {
        ensure_symlink(&directory.join(name), program).map_err(Error::io(directory))?;
    }

    let cmake_file = directory.join(CMAKE_FILE_NAME);
    if fs::read(&cmake_file).is_ok_and(|contents| contents == CMAKE_FILE_CONTENTS) {
        return Ok(());
    }
    write_atomically(&cmake_file, CMAKE_FILE_CONTENTS)
}

/// Makes `link` a symbolic link to `program`, unless it already is one.
fn ensure_symlink(link: &Path, program: &Path) -> io::Result<()> {
    let exists = || fs::read_link(link).is_ok_and(|target| target == program);
    if exists() {
        return Ok(());
    }
    match std::os::unix::fs::symlink(program, link) {
        // Another process has created the link in the meantime.
        Err(_) if exists() => Ok(()),
        result => result,
    }
}

/// Returns whether `program` is this executable, or is in the prefix of any build of offlink.
pub fn leads_to_offlink(program: &Path) -> bool {
    program.with_file_name(CMAKE_FILE_NAME).exists() || program.canonicalize().ok() == env::current_exe().ok()
}
