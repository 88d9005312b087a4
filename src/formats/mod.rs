//! Byte formats. Nothing here knows of LLVM or of the link.

pub mod bundle;
pub mod code_object;
pub mod coff_edit;
pub mod container;
pub mod cubin;
pub mod device_elf;
pub mod elf_edit;
pub mod entries;
pub mod fatbin;
pub mod figures;
#[cfg(test)]
mod fuzz;
pub mod host;
pub mod kernel_descriptor;
pub mod properties;
pub mod ptx;
pub mod response;
pub mod script;
pub mod spirv;
pub mod thin_archive;

/// The little-endian integer of `N` bytes at `offset`, if it is all there.
fn integer_at<const N: usize>(bytes: &[u8], offset: u64) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(span(bytes, offset, N as u64)?);
    Some(u64::from_le_bytes(wide))
}

fn span(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..usize::try_from(offset.checked_add(length)?).ok()?)
}

fn c_string_at(bytes: &[u8], offset: u64) -> Option<String> {
    let text = std::ffi::CStr::from_bytes_until_nul(bytes.get(usize::try_from(offset).ok()?..)?).ok()?;
    Some(text.to_string_lossy().into_owned())
}

fn pad_to(bytes: &mut Vec<u8>, alignment: usize) {
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
}

/// Appends the low `N` bytes of `value`, little-endian.
fn put<const N: usize>(bytes: &mut Vec<u8>, value: u64) {
    bytes.extend_from_slice(&value.to_le_bytes()[..N]);
}

/// Overwrites `N` bytes at `offset`, which the caller has read before.
fn set<const N: usize>(bytes: &mut [u8], offset: usize, value: u64) {
    bytes[offset..offset + N].copy_from_slice(&value.to_le_bytes()[..N]);
}
