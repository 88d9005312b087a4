//! Points a thin archive at other paths for its members.

use super::span;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MAGIC: &[u8] = b"!<thin>\n";
const HEADER_SIZE: usize = 60;
const NAME: std::ops::Range<usize> = 0..16;
const SIZE: std::ops::Range<usize> = 48..58;

fn number(field: &[u8]) -> Option<usize> {
    str::from_utf8(field).ok()?.trim_end_matches([' ', '/']).parse().ok()
}

/// `None` unless `archive` is a whole thin archive. New names are added to the old, which moves all members alike.
pub fn rename_members(archive: &[u8], mut new_name: impl FnMut(&Path) -> PathBuf) -> Option<Vec<u8>> {
    let mut rest = archive.strip_prefix(MAGIC)?;
    // Only the index and the table of names have their data in the archive.
    let mut take = |name: &str| {
        let header = rest.get(..HEADER_SIZE).filter(|header| header[NAME].trim_ascii_end() == name.as_bytes())?;
        let member = span(rest, 0, (HEADER_SIZE + number(&header[SIZE])?.next_multiple_of(2)) as u64)?;
        rest = &rest[member.len()..];
        Some(member.to_vec())
    };
    let (index, mut names) = (take("/"), take("//")?);
    let (old_size, mut members) = (names.len(), rest.to_vec());
    for header in members.chunks_exact_mut(HEADER_SIZE) {
        let start = HEADER_SIZE + number(header[NAME].strip_prefix(b"/")?)?;
        let old = names.get(start..old_size)?.split(|&byte| byte == b'\n').next()?.strip_suffix(b"/")?;
        let new = new_name(Path::new(OsStr::from_bytes(old)));
        header[NAME].copy_from_slice(format!("/{:<15}", names.len() - HEADER_SIZE).as_bytes());
        names.extend([new.as_os_str().as_bytes(), b"/\n"].concat());
    }
    names.resize(names.len().next_multiple_of(2), b'\n');
    let size = u32::try_from(names.len() - HEADER_SIZE).ok()?;
    names[SIZE].copy_from_slice(format!("{size:<10}").as_bytes());

    let mut index = index.unwrap_or_default();
    if let Some(([count, offsets @ ..], _)) = index.get_mut(HEADER_SIZE..).map(<[u8]>::as_chunks_mut) {
        for offset in offsets.get_mut(..u32::from_be_bytes(*count) as usize)? {
            *offset = u32::from_be_bytes(*offset).checked_add((names.len() - old_size) as u32)?.to_be_bytes();
        }
    }
    Some([MAGIC, &index, &names, &members].concat())
}
