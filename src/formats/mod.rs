//! Readers and writers for the file formats that all targets share, and the bounds-checked helpers that they use.
//! Nothing here depends on LLVM or on the state of a link.

pub mod coff_edit;
pub mod container;
pub mod dependency_file;
pub mod device_elf;
pub mod elf_edit;
pub mod elf_references;
pub mod elf_shrink;
pub mod elf_strings;
pub mod entries;
mod error;
#[cfg(test)]
pub mod fuzz;
pub mod host;
pub mod protections;
pub mod references;
pub mod resources;
pub mod response;
pub mod script;
pub mod thin_archive;
pub mod version_script;

pub use error::FormatError;

use std::ffi::CStr;
use zerocopy::FromBytes;

pub type Result<T, E = FormatError> = std::result::Result<T, E>;

/// Limits the total size that the contents of one section may decompress to, so that a small file cannot use up all
/// memory.
pub struct DecompressionLimit {
    limit: u64,
    used: u64,
}

impl DecompressionLimit {
    /// The bytes that any section may decompress to, however small it is.
    const BASE_LIMIT: u64 = 256 << 20;
    /// The further bytes that are allowed for each byte of the section.
    const LIMIT_PER_BYTE: u64 = 200;

    pub fn for_section(section: &[u8]) -> Self {
        Self { limit: Self::BASE_LIMIT + Self::LIMIT_PER_BYTE * section.len() as u64, used: 0 }
    }

    /// Counts `size` more bytes against the limit, and returns `size` as a length that is safe to allocate.
    pub fn reserve(&mut self, size: u64) -> Result<usize> {
        self.used = self.used.saturating_add(size);
        match usize::try_from(size) {
            Ok(length) if self.used <= self.limit => Ok(length),
            _ => Err(FormatError::UnpacksTooLarge { mebibytes: self.limit >> 20 }),
        }
    }
}

/// Returns the little-endian integer of `N` bytes at `offset`, if it is in bounds.
pub fn integer_at<const N: usize>(bytes: &[u8], offset: u64) -> Option<u64> {
    span(bytes, offset, N as u64).map(little_endian)
}

/// Returns the value of a little-endian integer of at most eight bytes.
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Returns a copy of the `T` at `offset`, if it is in bounds.
pub fn record_at<T: FromBytes>(bytes: &[u8], offset: u64) -> Option<T> {
    T::read_from_bytes(span(bytes, offset, size_of::<T>() as u64)?).ok()
}

/// Returns the `length` bytes at `offset`, if they are in bounds.
pub fn span(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    let start = usize::try_from(offset).ok()?;
    let end = usize::try_from(offset.checked_add(length)?).ok()?;
    bytes.get(start..end)
}

/// Returns the NUL-terminated string at `offset`, if it is in bounds. Invalid UTF-8 is replaced.
pub fn c_string_at(bytes: &[u8], offset: u64) -> Option<String> {
    let start = usize::try_from(offset).ok()?;
    let string = CStr::from_bytes_until_nul(bytes.get(start..)?).ok()?;
    Some(string.to_string_lossy().into_owned())
}

/// Appends `string` and a NUL to a string table, and returns the offset of the string.
fn append_c_string(table: &mut Vec<u8>, string: &[u8]) -> usize {
    let offset = table.len();
    table.extend_from_slice(string);
    table.push(0);
    offset
}

/// Appends zeros until the length of `bytes` is a multiple of `alignment`.
pub fn pad_to(bytes: &mut Vec<u8>, alignment: usize) {
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
}

/// Returns `bytes` without their leading zeros, or `None` if all are zeros. A linker may put such padding between the
/// sections that it joins.
pub fn after_padding(bytes: &[u8]) -> Option<&[u8]> {
    let start = bytes.iter().position(|&byte| byte != 0)?;
    Some(&bytes[start..])
}
