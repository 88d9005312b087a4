//! The byte formats that all targets share. Nothing here knows of LLVM or of the link.

pub mod coff_edit;
pub mod container;
pub mod device_elf;
pub mod elf_edit;
pub mod elf_texts;
pub mod entries;
mod error;
#[cfg(test)]
pub mod fuzz;
pub mod host;
pub mod resources;
pub mod response;
pub mod script;
pub mod thin_archive;

pub use error::FormatError;

use zerocopy::FromBytes;

pub type Result<T, E = FormatError> = std::result::Result<T, E>;

/// How much one section may still unpack to. A small file must not take all memory.
pub struct UnpackingRoom {
    limit: u64,
    taken: u64,
}

impl UnpackingRoom {
    const ALLOWANCE: u64 = 256 << 20;
    const PER_BYTE: u64 = 200;

    pub fn for_section(section: &[u8]) -> Self {
        Self { limit: Self::ALLOWANCE + Self::PER_BYTE * section.len() as u64, taken: 0 }
    }

    pub fn take(&mut self, size: u64) -> Result<usize> {
        self.taken = self.taken.saturating_add(size);
        let fitting = usize::try_from(size).ok().filter(|_| self.taken <= self.limit);
        fitting.ok_or(FormatError::UnpacksTooLarge { mebibytes: self.limit >> 20 })
    }
}

/// The little-endian integer of `N` bytes at `offset`, if it is all there.
pub fn integer_at<const N: usize>(bytes: &[u8], offset: u64) -> Option<u64> {
    span(bytes, offset, N as u64).map(little_endian)
}

/// `bytes` are at most eight.
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The record at `offset`, if it is all there.
pub fn record_at<T: FromBytes>(bytes: &[u8], offset: u64) -> Option<T> {
    T::read_from_bytes(span(bytes, offset, size_of::<T>() as u64)?).ok()
}

pub fn span(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..usize::try_from(offset.checked_add(length)?).ok()?)
}

pub fn c_string_at(bytes: &[u8], offset: u64) -> Option<String> {
    let text = std::ffi::CStr::from_bytes_until_nul(bytes.get(usize::try_from(offset).ok()?..)?).ok()?;
    Some(text.to_string_lossy().into_owned())
}

pub fn pad_to(bytes: &mut Vec<u8>, alignment: usize) {
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
}

/// A linker that joins sections may put zeros between them. `None` if nothing else is left.
pub fn after_padding(bytes: &[u8]) -> Option<&[u8]> {
    Some(&bytes[bytes.iter().position(|&byte| byte != 0)?..])
}
