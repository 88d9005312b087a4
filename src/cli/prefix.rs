//! `offlink prefix` and `offlink run`: the folder in which clang finds this program as its linker wrapper.

use super::WRAPPER_NAME;
use crate::error::{Error, Result};
use crate::llvm;
use crate::session::cache;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The folder holds nothing else, since clang would take other tools from it too.
pub fn folder() -> Result<PathBuf> {
    let program = env::current_exe().map_err(Error::io(Path::new("/proc/self/exe")))?;
    let name = format!("llvm{}-{}", llvm::MAJOR, &blake3::hash(program.as_os_str().as_encoded_bytes()).to_hex()[..12]);
    // Build files keep this path, so it lives with the program where it can, not in a folder that gets cleaned.
    let beside = program.with_file_name(".offlink-prefix").join(&name);
    let fallback = cache::user_folder().map(|folder| folder.join("prefix").join(&name));
    make(&beside, &program).map(|()| beside.clone()).or_else(|error| match fallback {
        Some(folder) => make(&folder, &program).map_err(Error::io(&folder)).map(|()| folder),
        None => Err(Error::io(&beside)(error)),
    })
}

fn make(folder: &Path, program: &Path) -> io::Result<()> {
    let link = folder.join(WRAPPER_NAME);
    let is_made = || fs::read_link(&link).is_ok_and(|target| target == program);
    if is_made() {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    // Another process may have made it meanwhile.
    std::os::unix::fs::symlink(program, &link).or_else(|error| if is_made() { Ok(()) } else { Err(error) })
}

/// Becomes `command`, or returns why it could not.
pub fn run(command: &[OsString]) -> Result<()> {
    let mut search_path = folder()?.into_os_string();
    if let Some(earlier) = env::var_os("COMPILER_PATH").filter(|earlier| !earlier.is_empty()) {
        search_path.extend([":".into(), earlier]);
    }
    let error = std::process::Command::new(&command[0]).args(&command[1..]).env("COMPILER_PATH", search_path).exec();
    Err(Error::io(Path::new(&command[0]))(error))
}
