//! Packs a link into a tar file, so that it can be replayed on another machine.
//!
//! Each input is stored under `root/` at its own absolute path, and the replay runs in the copy of the
//! working folder. So relative paths stay as they are, and absolute ones are made relative.

mod tree;
mod words;

use crate::error::{Error, Result};
use crate::files::stream_atomically;
use crate::formats::response;
use crate::llvm;
use crate::session::Session;
use crate::tools::shell_quote;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use tree::Tree;

/// Fixed, so that one link always gives one archive. GNU tar warns of a time of 0.
const MODIFIED: u64 = 1_000_000_000;

/// What to run again.
pub struct Replay<'a> {
    /// `wrap`, `link`, or the name of a program that offlink stands in for.
    pub command: &'a str,
    pub words: &'a [OsString],
    pub output: &'a Path,
    pub has_elf_host_link: bool,
}

/// Packs the files that `session` has read so far, and all others that the words name.
pub fn write(session: &Session, archive: &Path, replay: &Replay) -> Result<()> {
    let mut tree = Tree::new(replay.output).map_err(Error::io(Path::new(".")))?;
    let words = words::relocate(session, replay, &mut tree);
    let inputs = tree.contents()?;
    let top = Path::new(archive.file_stem().unwrap_or("offlink".as_ref()));
    let in_root = |path: &Path| top.join("root").join(path.strip_prefix("/").unwrap_or(path));
    // The folder goes in last, since its name may hold anything.
    let script = include_str!("replay.sh.in")
        .replace("@COMMAND@", replay.command)
        .replace("@WORKING_FOLDER@", &shell_quote(&tree.working_folder().to_string_lossy()));
    let version = format!("offlink {} (LLVM {})\n", env!("CARGO_PKG_VERSION"), llvm::version());
    stream_atomically(archive, |out| {
        let mut tar = tar::Builder::new(out);
        add(&mut tar, &top.join("replay.sh"), Some(script.as_bytes()), 0o755)?;
        add(&mut tar, &top.join("response.txt"), Some(&response::join(&words, false)), 0o644)?;
        add(&mut tar, &top.join("version.txt"), Some(version.as_bytes()), 0o644)?;
        tree.folders().try_for_each(|folder| add(&mut tar, &in_root(folder), None, 0o755))?;
        inputs.iter().try_for_each(|(path, bytes)| add(&mut tar, &in_root(path), Some(bytes), 0o644))?;
        tar.finish()
    })
}

/// Adds a file or, with no `contents`, a folder.
fn add(tar: &mut tar::Builder<impl Write>, path: &Path, contents: Option<&[u8]>, mode: u32) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(MODIFIED);
    header.set_entry_type(if contents.is_some() { tar::EntryType::Regular } else { tar::EntryType::Directory });
    header.set_mode(mode);
    header.set_size(contents.unwrap_or_default().len() as u64);
    tar.append_data(&mut header, path, contents.unwrap_or_default())
}
