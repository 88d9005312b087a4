//! Packs a link into a tar file, the *reproducer*, so that it can be replayed on another machine.
//!
//! Each input is stored under `root/` at the absolute path that it has on this machine, and the replay runs in the copy
//! of the working directory. So relative paths stay as they are, and absolute paths are made relative. Beside `root/`
//! are the arguments in `response.txt`, the script `replay.sh`, and `version.txt`.

mod arguments;
mod tree;

use crate::error::{Error, Result};
use crate::files::stream_atomically;
use crate::formats::response;
use crate::llvm;
use crate::session::Session;
use crate::tools::shell_quote;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use tar::EntryType;
use tree::FileTree;

/// The modification time of every entry. It is fixed so that a link always gives the same archive, and is not 0
/// because GNU tar warns about that.
const MODIFICATION_TIME: u64 = 1_000_000_000;

/// The call of offlink that the reproducer runs again.
pub struct Replay<'a> {
    /// `wrap`, `link`, or the name of a program that offlink stands in for.
    pub command: &'a str,
    /// The arguments that follow the command.
    pub arguments: &'a [OsString],
    pub output: &'a Path,
    /// Whether the call runs an ELF host linker. If so, the replay gets extra options with which that linker finds the
    /// packed libraries.
    pub has_elf_host_link: bool,
}

/// Writes a reproducer to `archive`, with the files that `session` has read so far and those that the arguments name.
pub fn write(session: &Session, archive: &Path, replay: &Replay) -> Result<()> {
    let mut tree = FileTree::new(replay.output).map_err(Error::io(Path::new(".")))?;
    let arguments = arguments::relocate(session, replay, &mut tree);
    let files = tree.read_files()?;

    // The directory is substituted last, since its name may contain anything, even `@COMMAND@`.
    let script = include_str!("replay.sh.in")
        .replace("@COMMAND@", replay.command)
        .replace("@WORKING_DIRECTORY@", &shell_quote(&tree.working_directory().to_string_lossy()));
    let version = format!("offlink {} (LLVM {})\n", env!("CARGO_PKG_VERSION"), llvm::version());

    let top = Path::new(archive.file_stem().unwrap_or("offlink".as_ref()));
    let under_root = |path: &Path| top.join("root").join(path.strip_prefix("/").unwrap_or(path));
    stream_atomically(archive, |out| {
        let mut tar = tar::Builder::new(out);
        append(&mut tar, EntryType::Regular, &top.join("replay.sh"), 0o755, script.as_bytes())?;
        append(&mut tar, EntryType::Regular, &top.join("response.txt"), 0o644, &response::join(&arguments, false))?;
        append(&mut tar, EntryType::Regular, &top.join("version.txt"), 0o644, version.as_bytes())?;
        for directory in tree.directories() {
            append(&mut tar, EntryType::Directory, &under_root(directory), 0o755, &[])?;
        }
        for (path, contents) in &files {
            append(&mut tar, EntryType::Regular, &under_root(path), 0o644, contents)?;
        }
        tar.finish()
    })
}

/// Appends an entry whose owner and time do not depend on this machine.
fn append(
    tar: &mut tar::Builder<impl Write>,
    entry_type: EntryType,
    path: &Path,
    mode: u32,
    contents: &[u8],
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(MODIFICATION_TIME);
    header.set_entry_type(entry_type);
    header.set_mode(mode);
    header.set_size(contents.len() as u64);
    tar.append_data(&mut header, path, contents)
}
