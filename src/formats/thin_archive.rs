//! Changes the paths by which a thin archive refers to its members.
//!
//! After its magic string, a thin archive has an optional symbol index, a table of names, and a header for each member.
//! Only the index and the table have their data in the archive. They are stored as special members, named `/` and `//`.
//! A member's header gives its path as an offset into the table.

use super::span;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MAGIC: &[u8] = b"!<thin>\n";
/// The size of a member's header in bytes. The two ranges below are fields of that header.
const HEADER_SIZE: usize = 60;
const NAME_FIELD: Range<usize> = 0..16;
const SIZE_FIELD: Range<usize> = 48..58;

/// Returns `archive` with the path of each member replaced by what `new_name` returns for it. Returns `None` unless
/// `archive` is a complete thin archive.
///
/// The new paths are appended to the table of names, so all member headers move by the same distance.
pub fn rename_members(archive: &[u8], mut new_name: impl FnMut(&Path) -> PathBuf) -> Option<Vec<u8>> {
    let rest = archive.strip_prefix(MAGIC)?;
    let old_index = special_member(rest, "/").unwrap_or_default();
    let rest = &rest[old_index.len()..];
    let old_names = special_member(rest, "//")?;

    let mut names = old_names.to_vec();
    let mut member_headers = rest[old_names.len()..].to_vec();
    for header in member_headers.chunks_exact_mut(HEADER_SIZE) {
        let new_path = new_name(member_path(header, old_names)?);
        let name_offset = names.len() - HEADER_SIZE;
        // The field is a slash and the offset, padded with spaces to 16 bytes.
        header[NAME_FIELD].copy_from_slice(format!("/{name_offset:<15}").as_bytes());
        names.extend_from_slice(new_path.as_os_str().as_bytes());
        names.extend_from_slice(b"/\n");
    }
    // Every member of an archive starts at an even offset.
    names.resize(names.len().next_multiple_of(2), b'\n');
    let names_size = u32::try_from(names.len() - HEADER_SIZE).ok()?;
    names[SIZE_FIELD].copy_from_slice(format!("{names_size:<10}").as_bytes());

    let index = shift_symbol_index(old_index, (names.len() - old_names.len()) as u32)?;
    Some([MAGIC, &index, &names, &member_headers].concat())
}

/// Returns the member at the start of `bytes`, with its header and padding, if it is complete and is called `name`.
fn special_member<'a>(bytes: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let header = bytes.get(..HEADER_SIZE)?;
    if header[NAME_FIELD].trim_ascii_end() != name.as_bytes() {
        return None;
    }
    let padded_size = parse_decimal(&header[SIZE_FIELD])?.next_multiple_of(2);
    span(bytes, 0, (HEADER_SIZE + padded_size) as u64)
}

/// Returns the path of the member with this `header`. `names` is the table of names, with its own header.
fn member_path<'a>(header: &[u8], names: &'a [u8]) -> Option<&'a Path> {
    let offset = parse_decimal(header[NAME_FIELD].strip_prefix(b"/")?)?;
    let line = names.get(HEADER_SIZE + offset..)?.split(|&byte| byte == b'\n').next()?;
    Some(Path::new(OsStr::from_bytes(line.strip_suffix(b"/")?)))
}

/// Returns the symbol index `old_index`, which includes its header or is empty, with each member offset increased by
/// `distance`. The data of an index starts with a count and that many offsets, all of 32 bits and big-endian.
fn shift_symbol_index(old_index: &[u8], distance: u32) -> Option<Vec<u8>> {
    let mut index = old_index.to_vec();
    if let Some(data) = index.get_mut(HEADER_SIZE..)
        && let ([count, offsets @ ..], _) = data.as_chunks_mut()
    {
        for offset in offsets.get_mut(..u32::from_be_bytes(*count) as usize)? {
            *offset = u32::from_be_bytes(*offset).checked_add(distance)?.to_be_bytes();
        }
    }
    Some(index)
}

/// Returns the number in a field of a member header.
fn parse_decimal(field: &[u8]) -> Option<usize> {
    str::from_utf8(field).ok()?.trim_end_matches([' ', '/']).parse().ok()
}
