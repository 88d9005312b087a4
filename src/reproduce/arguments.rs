//! Rewrites the arguments of a link for its reproducer, the tar file with which the link is replayed elsewhere.
//!
//! To *relocate* a path is to add its file to the reproducer, and to replace the path with that of the copy.

use super::Replay;
use super::tree::FileTree;
use crate::session::Session;
use crate::target::Target;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Options whose value is not relocated. Either the value names a tool, or the linker copies the value into its output,
/// as with `-rpath`.
const VERBATIM_OPTIONS: [&str; 17] = [
    "ptxas-path",
    "pxtas-path",
    "linker-path",
    "cuda-path",
    "rocm-path",
    "plugin",
    "plugin-opt",
    "load-pass-plugin",
    "pass-plugin",
    "offlink-pass-plugin",
    "fpass-plugin",
    "rpath",
    "R",
    "dynamic-linker",
    "I",
    "soname",
    "h",
];

/// Options that are left out, so that a replay packs no second archive and contacts no other machine.
///
/// Outside `offlink link`, their names start with `offlink-`.
const DROPPED_OPTIONS: [&str; 5] = ["reproduce", "remote-cache", "remote-cache-mode", "distributor", "distributor-arg"];

/// Adds to `tree` every file that the link needs, and returns arguments that name the copies.
pub fn relocate(session: &Session, replay: &Replay, tree: &mut FileTree) -> Vec<OsString> {
    let mut relocated = relocate_arguments(replay, tree);

    let inputs = session.inputs_read();
    for input in &inputs {
        tree.add(input);
    }

    if replay.has_elf_host_link {
        let library_directories: BTreeSet<&Path> =
            inputs.iter().filter(|input| is_library(input)).filter_map(|input| input.parent()).collect();
        for directory in library_directories {
            if let Some(option) = add_search_directory(directory, tree)
                && !relocated.contains(&option)
            {
                relocated.push(option);
            }
        }
        // The libraries that shared libraries depend on are not packed.
        relocated.push("--allow-shlib-undefined".into());
    }
    relocated
}

/// Returns the link's own arguments, with their paths relocated and without the [`DROPPED_OPTIONS`].
fn relocate_arguments(replay: &Replay, tree: &mut FileTree) -> Vec<OsString> {
    let prefix = if replay.command == "link" { "" } else { "offlink-" };
    let is_dropped = |name: &str| name.strip_prefix(prefix).is_some_and(|name| DROPPED_OPTIONS.contains(&name));

    let mut relocated = Vec::new();
    let mut arguments = replay.arguments.iter();
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        let is_value_separate = !text.contains('=');
        if option_names(&text).any(is_dropped) {
            if is_value_separate {
                arguments.next();
            }
        } else if option_names(&text).any(|name| VERBATIM_OPTIONS.contains(&name)) {
            relocated.push(argument.clone());
            if is_value_separate && let Some(value) = arguments.next() {
                relocated.push(value.clone());
            }
        } else if let Some(option) = relocate_option_file(&text, tree) {
            relocated.push(option);
        } else {
            relocated.push(relocate_path(argument, tree).unwrap_or_else(|| argument.clone()));
        }
    }
    relocated
}

/// Returns the names of the options in `argument`. One option may hold another, as `--device-compiler=--cuda-path=DIR`
/// does.
fn option_names(argument: &str) -> impl Iterator<Item = &str> {
    argument.split('=').filter(|field| field.starts_with('-')).map(|field| field.trim_start_matches('-'))
}

/// Relocates the file in an argument such as `-mllvm=@file`. An argument that starts with `@` never gets here, because
/// response files have already been expanded.
fn relocate_option_file(argument: &str, tree: &mut FileTree) -> Option<OsString> {
    let separator = argument.find("=@").or_else(|| argument.find(",@"))?;
    let (option, path) = argument.split_at(separator + "=@".len());
    let mut relocated = OsString::from(option);
    relocated.push(tree.add_option_file(path)?);
    Some(relocated)
}

/// Relocates the path in `argument`, which is either the whole argument or a suffix, as in `--script=PATH`. Returns
/// `None` if the argument has no path to relocate.
fn relocate_path(argument: &OsStr, tree: &mut FileTree) -> Option<OsString> {
    let bytes = argument.as_bytes();
    if bytes.starts_with(b"-L=") {
        // The directory is in the sysroot, and moves with it.
        return None;
    }

    for offset in possible_path_offsets(bytes) {
        let (option, path) = bytes.split_at(offset);
        let path = Path::new(OsStr::from_bytes(path));
        if (path.exists() || may_be_output(path, offset == 0))
            && let Some(relocated) = tree.add(path)
        {
            return Some(OsString::from_iter([OsStr::from_bytes(option), relocated.as_os_str()]));
        }
    }
    None
}

/// Returns where a path may start in `argument`: at its start or after `=`, `:` or `,`, skipping `-L`, `-T` or `-o`.
fn possible_path_offsets(argument: &[u8]) -> Vec<usize> {
    let mut field_offsets = vec![0];
    field_offsets.extend((1..argument.len()).filter(|&offset| b"=:,".contains(&argument[offset - 1])));

    let skip_short_option = |offset: usize| match argument[offset..] {
        [b'-', b'L' | b'T' | b'o', ..] => offset + 2,
        _ => offset,
    };
    field_offsets.into_iter().map(skip_short_option).collect()
}

/// Returns whether `path`, which does not exist, may be a file that the link will write. `is_whole_argument` says that
/// no option precedes the path in its argument.
fn may_be_output(path: &Path, is_whole_argument: bool) -> bool {
    let Some(directory) = path.parent() else { return false };
    // An option of lld-link, such as `/dll`, looks like a file in the root directory.
    let may_be_option = is_whole_argument && directory.parent().is_none();
    directory.is_dir() && !may_be_option
}

fn is_library(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"lib"))
}

/// Adds `directory` to `tree`, and returns the `-L` option with which the replay searches its copy.
///
/// The original link may have had no such option, since the host linker and LLVM search some directories by default.
/// A directory that is named after a GPU triple is searched by that triple's device link.
fn add_search_directory(directory: &Path, tree: &mut FileTree) -> Option<OsString> {
    let triple = directory.file_name()?.to_string_lossy();
    let is_for_gpu = Target::new(&triple, "").is_gpu();
    let mut option = OsString::from(if is_for_gpu { format!("--device-linker={triple}=-L") } else { "-L".into() });
    option.push(tree.add(directory)?);
    Some(option)
}
