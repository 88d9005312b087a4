//! Finds and starts the programs that offlink replaces: `clang-linker-wrapper`, `lld` and `clang-nvlink-wrapper`.

use super::link_call::LinkCall;
use super::prefix;
use crate::args::host::HostCommandLine;
use crate::error::Error;
use crate::llvm;
use crate::tools::{driver_directory, path_directories};
use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The variable that lists the programs to which a call has been forwarded. Such a program may be a script that runs
/// offlink again, and must then not be tried a second time.
const FORWARDED_VARIABLE: &str = "OFFLINK_PASSED_TO";

/// The major version of the LLVM that made an input.
#[derive(Clone, Copy)]
pub enum Producer {
    Exactly(u32),
    /// The input does not say, and this version is the oldest that is expected to read it.
    Assumed(u32),
}

impl Producer {
    /// Interprets the fields of an [`Error::Version`].
    pub fn new(made_by: &str, needed_major: u32) -> Self {
        leading_number(made_by).map_or(Self::Assumed(needed_major), Self::Exactly)
    }
}

/// Returns the real program `name` from the calling clang's directory, `PATH` or offlink's LLVM.
pub fn find(name: &str) -> Option<PathBuf> {
    let mut directories = driver_directory().into_iter().chain(path_directories()).chain([llvm_directory()]);
    directories.find_map(|directory| real_program_at(&directory.join(name)))
}

/// Returns the real program for `call`, whose arguments are `line`, and one of whose inputs is from `producer`.
pub fn find_for_inputs(call: &LinkCall, line: &HostCommandLine, producer: Producer) -> Option<PathBuf> {
    // Without offlink, clang would run the program beside itself. So that one is right unless it is known to be too
    // old.
    if let Some(directory) = driver_directory()
        && let Some(program) = real_program_at(&directory.join(call.program))
    {
        match (major_version(&program, call), producer) {
            (Some(major), Producer::Exactly(made_by)) if major < made_by => {}
            _ => return Some(program),
        }
    }

    // Any other program must be of the inputs' release. Each release takes other options, and registers images only for
    // its own runtimes.
    let (Producer::Exactly(wanted) | Producer::Assumed(wanted)) = producer;
    let mut programs = candidates(call.program, line, wanted).into_iter().filter_map(|path| real_program_at(&path));
    programs.find(|program| major_version(program, call) == Some(wanted))
}

/// Returns the paths at which the program `name` of LLVM `major` may be, the likeliest first.
fn candidates(name: &str, line: &HostCommandLine, major: u32) -> Vec<PathBuf> {
    // The command line names LLVM's `bin` if the host linker is lld, and LLVM's `lib` for OpenMP's runtime.
    let mut paths = vec![line.linker.with_file_name(name)];
    for directory in &line.search_dirs {
        paths.push(directory.join("../bin").join(name));
    }
    for directory in path_directories().chain([llvm_directory()]) {
        paths.push(directory.join(name));
        // Distributions put the programs of each LLVM on `PATH` under names that end in its version.
        paths.push(directory.join(format!("{name}-{major}")));
    }
    // A bare name would stand for a file in the working directory.
    paths.retain(|path| path != Path::new(name));
    paths
}

fn llvm_directory() -> PathBuf {
    Path::new(llvm::PREFIX).join("bin")
}

/// Returns the absolute form of `path` if a program is there that is no build of offlink, and that has not been given
/// this call already.
fn real_program_at(path: &Path) -> Option<PathBuf> {
    let program = which::which(std::path::absolute(path).ok()?).ok()?;
    let is_other_build = program.canonicalize().ok()?.file_name()?.as_encoded_bytes().starts_with(b"offlink");
    if is_other_build || prefix::leads_to_offlink(&program) || forwarded_to().contains(&program) {
        return None;
    }
    Some(program)
}

/// Asks `program` for its LLVM version. Returns `None` if the answer has none, as that of offlink does.
fn major_version(program: &Path, call: &LinkCall) -> Option<u32> {
    let output = Command::new(program).args(call.leading_args).arg("--version").output().ok()?;
    let answer = String::from_utf8_lossy(&output.stdout);
    // The answer is like `Debian clang-linker-wrapper version 22.1.8` or `AMD LLD 22.0.0`.
    let (_, version) = answer.split_once("wrapper version ").or(answer.split_once("LLD "))?;
    leading_number(version)
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

fn forwarded_to() -> Vec<PathBuf> {
    env::split_paths(&env::var_os(FORWARDED_VARIABLE).unwrap_or_default()).collect()
}

/// Replaces this process with `command`, which runs a real program. Returns only if that fails, with the reason.
pub fn exec(command: &mut Command) -> Error {
    let program = PathBuf::from(command.get_program());
    let mut tried = forwarded_to();
    tried.push(program.clone());
    match env::join_paths(tried) {
        Ok(tried) => Error::io(&program)(command.env(FORWARDED_VARIABLE, tried).exec()),
        Err(cause) => Error::input(program.display(), cause),
    }
}
