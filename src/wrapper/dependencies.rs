//! Corrects the file that the host linker writes for `--dependency-file`.
//!
//! The host linker names offlink's temporary files, such as the registration object. A build tool finds those missing,
//! and links again each time. And the host linker does not know the files that only the device link reads, so an edit
//! to one of those would be missed.

use crate::args::CommandLine;
use crate::device::TargetLink;
use crate::error::Result;
use crate::files::{read_file, write_atomically};
use crate::formats::{dependency_file, response};
use crate::inputs;
use crate::session::Session;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

/// The files that the options of the device links name, each with the time of its last change before those links.
///
/// Most of these options are only passed on to LLVM or to a tool, so offlink cannot tell from an option whether its
/// file is read or written. A file counts as an input if the link leaves it unchanged.
#[derive(Default)]
pub struct OptionValues(BTreeMap<PathBuf, SystemTime>);

impl OptionValues {
    /// Finds the files, if the link is to write a dependency file. Call this before the device `links` run.
    pub fn find(session: &Session, args: &CommandLine, links: &[TargetLink]) -> Self {
        let mut files = Self::default();
        if args.host.dependency_file.is_none() {
            return files;
        }

        for link in links {
            for argument in &link.options.linker_args {
                files.add_argument(argument);
            }
            for path in &link.options.symbols.files {
                files.add(path);
            }
        }
        for option in &session.options.llvm_options {
            files.add_argument(option.as_ref());
        }
        for path in &session.options.pass_plugins {
            files.add(path);
        }
        for (_, path) in &args.override_images {
            files.add(path);
        }
        // The parsed options no longer show which `-mllvm=@FILE` they came from.
        for argument in &args.arguments {
            let mut fields = argument.as_bytes().split(|byte| b"=,".contains(byte));
            if let Some(option_file) = fields.find(|field| field.starts_with(b"@")) {
                files.add_argument(OsStr::from_bytes(option_file));
            }
        }
        files
    }

    /// Adds the file in an argument of the form `FILE`, `-OPTION=FILE` or `@FILE`. For the last form, also adds the
    /// files that the arguments in it name.
    fn add_argument(&mut self, argument: &OsStr) {
        let mut value = argument.as_bytes();
        if value.starts_with(b"-") {
            value = value.splitn(2, |&byte| byte == b'=').nth(1).unwrap_or_default();
        }

        let path = Path::new(OsStr::from_bytes(value.strip_prefix(b"@").unwrap_or(value)));
        let is_new = self.add(path);
        if is_new && value.starts_with(b"@") {
            for nested in response::split(&fs::read(path).unwrap_or_default()) {
                self.add_argument(&nested);
            }
        }
    }

    /// Adds `path` if it is a regular file. Returns whether it was added, and was not there before.
    fn add(&mut self, path: &Path) -> bool {
        let Some(time) = modification_time(path) else { return false };
        self.0.insert(path.to_owned(), time).is_none()
    }

    fn unchanged(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter(|(path, time)| modification_time(path) == Some(**time)).map(|(path, _)| path.clone())
    }
}

/// Returns when the regular file at `path` was last changed, or `None` if there is no such file.
fn modification_time(path: &Path) -> Option<SystemTime> {
    let metadata = fs::metadata(path).ok()?;
    if metadata.is_file() { metadata.modified().ok() } else { None }
}

/// Rewrites the host linker's dependency file, if it has written one, to name every input of the link and nothing else.
pub fn correct(session: &Session, args: &CommandLine, option_values: &OptionValues) -> Result<()> {
    let Some(file) = &args.host.dependency_file else { return Ok(()) };
    // A pipe or a terminal cannot be read back.
    if !file.is_file() {
        return Ok(());
    }

    let mut candidates = Vec::new();
    for name in dependency_file::inputs(&read_file(file)?) {
        // Some linkers escape names and some do not.
        candidates.push(if name.is_file() { name.to_owned() } else { dependency_file::unescape(name) });
    }
    for input in session.inputs_read() {
        if input.is_file() {
            candidates.extend(inputs::thin_archive_members(&input)?);
            candidates.push(input);
        }
    }
    candidates.extend(option_values.unchanged());

    let mut seen = HashSet::new();
    let mut lasting = Vec::new();
    for path in candidates {
        // The temporary files of the host linker's own LTO are already gone.
        if path.is_file() && !session.runner.scratch.holds(&path) {
            let path = resolve_parent_components(path);
            if seen.insert(path.clone()) {
                lasting.push(path);
            }
        }
    }
    write_atomically(file, &dependency_file::write(&args.host.output, &lasting))
}

/// Returns an absolute `path` without its `..`, which ninja would remove with no regard for symbolic links. A relative
/// path stays as it is, since a build tool knows its own files by that spelling.
fn resolve_parent_components(path: PathBuf) -> PathBuf {
    if path.is_absolute()
        && path.components().any(|component| component == Component::ParentDir)
        && let Some(name) = path.file_name()
        && let Ok(directory) = path.with_file_name("").canonicalize()
    {
        return directory.join(name);
    }
    path
}
