//! NVIDIA's fat binary, uncompressed, as `fatbinary` writes it. Its members are cubins and PTX.

use super::{ptx, sm_number};
use crate::formats::{FormatError, Result, after_padding, device_elf, host, pad_to, record_at, span};
use crate::target::Member;
use bytes::Bytes;
use object::{Object, ObjectSection};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const PTX: u16 = 1;
const CUBIN: u16 = 2;

const FLAGS_64_BIT_LINUX: u64 = 0x11;
const FLAGS_COMPRESSED: u64 = 0x2000 | 0x8000;
const FLAG_SM_100_CUBIN: u64 = 0x100_0000;
/// The letters that may end an arch, as in `sm_90a`.
const SUFFIX_FLAGS: [(&str, u64); 2] = [("a", 0x10_0000), ("f", 0x20_0000)];

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct FileHeader {
    magic: [u8; 4],
    version: U16,
    header_size: U16,
    entries_size: U64,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct EntryHeader {
    kind: U16,
    version: U16,
    /// With the extension.
    header_size: U32,
    payload_size: U64,
    compressed_size: U32,
    extension_offset: U32,
    code_minor: U16,
    code_major: U16,
    sm: U32,
    name: U64,
    flags: U64,
    reserved: [U64; 2],
}

const ENTRY_HEADER_SIZE: u32 = size_of::<EntryHeader>() as u32;

pub fn write(members: &[Member]) -> Result<Vec<u8>> {
    let entries = members.iter().map(write_entry).collect::<Result<Vec<_>>>()?.concat();
    let header = FileHeader {
        magic: MAGIC,
        version: U16::new(1),
        header_size: U16::new(size_of::<FileHeader>() as u16),
        entries_size: U64::new(entries.len() as u64),
    };
    Ok([header.as_bytes(), &entries].concat())
}

fn write_entry(Member { arch, image }: &Member) -> Result<Vec<u8>> {
    let sm = sm_number(arch).ok_or_else(|| FormatError::UnknownArchitecture(arch.clone()))?;
    let suffix_flag = SUFFIX_FLAGS.into_iter().find(|(suffix, _)| arch.ends_with(suffix)).map_or(0, |(_, flag)| flag);
    let mut flags = FLAGS_64_BIT_LINUX | suffix_flag;
    let mut payload = image.to_vec();
    let (kind, (major, minor), extension) = if let Some(elf) = device_elf::header(image) {
        let file = host::parse(image)?;
        let compatibility = file.section_by_name(".nv.compat").map(|section| section.data()).transpose()?;
        flags |= if sm >= 100 { FLAG_SM_100_CUBIN } else { 0 };
        (CUBIN, (1, elf.e_ident.abi_version.into()), compatibility.map(extension).unwrap_or_default())
    } else {
        payload.push(0);
        (PTX, ptx::version(image).ok_or(FormatError::UnknownImage)?, extension(&[]))
    };
    pad_to(&mut payload, 8);
    let header = EntryHeader {
        kind: kind.into(),
        version: U16::new(0x0101),
        header_size: U32::new(ENTRY_HEADER_SIZE + extension.len() as u32),
        payload_size: U64::new(payload.len() as u64),
        extension_offset: U32::new(if extension.is_empty() { 0 } else { ENTRY_HEADER_SIZE }),
        code_minor: minor.into(),
        code_major: major.into(),
        sm: sm.into(),
        flags: flags.into(),
        ..EntryHeader::new_zeroed()
    };
    Ok([header.as_bytes(), &extension, &payload].concat())
}

/// An offset and a size, an empty text, and then `bytes`.
fn extension(bytes: &[u8]) -> Vec<u8> {
    let place = [U32::new(ENTRY_HEADER_SIZE + 8), U32::new(bytes.len() as u32)];
    let mut extension = [place.as_bytes(), &[0], bytes].concat();
    pad_to(&mut extension, 8);
    extension
}

pub fn is_fatbin(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC)
}

/// Reads the fat binaries that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    let mut rest = &section[..];
    while let Some(next) = after_padding(rest) {
        let mut entries = entries_of(next).ok_or(FormatError::FatBinary)?;
        rest = &next[size_of::<FileHeader>() + entries.len()..];
        while !entries.is_empty() {
            let (member, size) = read_entry(section, entries).ok_or(FormatError::FatBinary)?;
            members.push(member);
            entries = &entries[size..];
        }
    }
    Ok(members)
}

fn entries_of(fat_binary: &[u8]) -> Option<&[u8]> {
    let header = record_at::<FileHeader>(fat_binary, 0).filter(|header| header.magic == MAGIC)?;
    span(fat_binary, size_of::<FileHeader>() as u64, header.entries_size.get())
}

/// The member at the start of `entries`, and the size of its entry.
fn read_entry(section: &Bytes, entries: &[u8]) -> Option<(Member, usize)> {
    let header = record_at::<EntryHeader>(entries, 0).filter(|header| header.header_size >= ENTRY_HEADER_SIZE)?;
    let payload = span(entries, header.header_size.get().into(), header.payload_size.get())?;
    let flags = header.flags.get();
    let suffix = SUFFIX_FLAGS.into_iter().find(|(_, flag)| flags & flag != 0).map_or("", |(suffix, _)| suffix);
    // Other tools compress by methods that NVIDIA does not publish. Such an image is left as it is.
    let is_text = header.kind == PTX && flags & FLAGS_COMPRESSED == 0;
    let image = if is_text { payload.split(|&byte| byte == 0).next()? } else { payload };
    let member = Member { arch: format!("sm_{}{suffix}", header.sm), image: section.slice_ref(image) };
    Some((member, header.header_size.get() as usize + payload.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::fuzz::fuzz;

    #[test]
    fn images_of_a_damaged_fat_binary_do_not_overlap() {
        let member = || Member { arch: "sm_90a".into(), image: ".version 8.0\n".into() };
        fuzz(&write(&[member(), member()]).unwrap(), |bytes| {
            let members = read_all(bytes).unwrap_or_default();
            assert!(members.iter().map(|member| member.image.len()).sum::<usize>() <= bytes.len());
        });
    }
}
