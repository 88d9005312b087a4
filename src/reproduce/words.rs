//! The command line of a reproducer.

use super::Replay;
use super::tree::Tree;
use crate::session::Session;
use crate::target::Target;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Options whose value is a tool, or goes into the output as it stands.
const KEPT_VALUES: [&str; 17] = [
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

/// A replay packs no second archive, and reaches no other machine. The wrapper has `offlink-` before these.
const DROPPED: [&str; 5] = ["reproduce", "remote-cache", "remote-cache-mode", "distributor", "distributor-arg"];

/// Adds to `tree` all that the link needs, and returns the words that name the copies.
pub fn relocate(session: &Session, replay: &Replay, tree: &mut Tree) -> Vec<OsString> {
    let own_start = if replay.command == "link" { "" } else { "offlink-" };
    let is_dropped = |name: &str| name.strip_prefix(own_start).is_some_and(|name| DROPPED.contains(&name));
    let mut relocated = Vec::new();
    let mut words = replay.words.iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        // One option may hold another, as `--device-compiler=--cuda-path=DIR` does.
        let names =
            || text.split('=').filter(|piece| piece.starts_with('-')).map(|piece| piece.trim_start_matches('-'));
        let mut separate_value = || (!text.contains('=')).then(|| words.next().cloned()).flatten();
        if names().any(is_dropped) {
            separate_value();
        } else if names().any(|name| KEPT_VALUES.contains(&name)) {
            relocated.extend([word.clone()].into_iter().chain(separate_value()));
        } else if let Some(word) = relocate_option_file(&text, tree) {
            relocated.push(word);
        } else {
            relocated.push(relocate_path(word, tree).unwrap_or_else(|| word.clone()));
        }
    }
    let inputs = session.inputs_read();
    inputs.iter().for_each(|input| drop(tree.add(input)));
    if replay.has_elf_host_link {
        let folders: BTreeSet<&Path> =
            inputs.iter().filter(|input| is_library(input)).filter_map(|input| input.parent()).collect();
        for word in folders.into_iter().filter_map(|folder| search_word(folder, tree)) {
            relocated.extend((!relocated.contains(&word)).then_some(word));
        }
        // The libraries that shared libraries need are not packed.
        relocated.push("--allow-shlib-undefined".into());
    }
    relocated
}

/// For a word such as `-mllvm=@file`. The wrapper has already expanded a word that starts with `@`.
fn relocate_option_file(word: &str, tree: &mut Tree) -> Option<OsString> {
    let at = word.find("=@").or_else(|| word.find(",@"))?;
    let (option, path) = word.split_at(at + 2);
    let mut relocated = OsString::from(option);
    relocated.push(tree.add_option_file(path)?);
    Some(relocated)
}

/// Finds the path that is all of `word`, or its end after `-L`, `=` and the like.
fn relocate_path(word: &OsStr, tree: &mut Tree) -> Option<OsString> {
    let bytes = word.as_bytes();
    if bytes.starts_with(b"-L=") {
        // That folder is in the sysroot, and moves with it.
        return None;
    }
    let values = [0].into_iter().chain((1..bytes.len()).filter(|&at| b"=:,".contains(&bytes[at - 1])));
    let is_joined = |at: usize| [b"-L", b"-T", b"-o"].iter().any(|option| bytes[at..].starts_with(*option));
    values.map(|at| if is_joined(at) { at + 2 } else { at }).find_map(|at| {
        let path = Path::new(OsStr::from_bytes(&bytes[at..]));
        // A path that does not exist yet is an output. lld-link's options start with a slash too.
        let is_output = path.parent().is_some_and(|folder| folder.is_dir() && (folder.parent().is_some() || at > 0));
        let relocated = (path.exists() || is_output).then(|| tree.add(path))??;
        Some(OsString::from_iter([OsStr::from_bytes(&bytes[..at]), relocated.as_os_str()]))
    })
}

fn is_library(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"lib"))
}

/// The word that has `folder` searched. The host linker or LLVM may have known it with no word.
fn search_word(folder: &Path, tree: &mut Tree) -> Option<OsString> {
    let triple = folder.file_name()?.to_string_lossy();
    let is_for_gpu = Target::new(&triple, "").is_gpu();
    let mut word = OsString::from(if is_for_gpu { format!("--device-linker={triple}=-L") } else { "-L".into() });
    word.push(tree.add(folder)?);
    Some(word)
}
