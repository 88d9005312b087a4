//! NVIDIA's fat binary, as `fatbinary` writes it. Its members are cubins and PTX. offlink compresses none.

use super::{ptx, sm_number};
use crate::formats::{FormatError, Result, UnpackingRoom, after_padding, device_elf, host, pad_to, record_at, span};
use crate::target::Member;
use bytes::Bytes;
use object::{Object, ObjectSection};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const PTX: u16 = 1;
const CUBIN: u16 = 2;

const FLAGS_64_BIT_LINUX: u64 = 0x11;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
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
    reserved: U64,
    unpacked_size: U64,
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
    let (entries, mut room) = (fat_binaries(section)?.into_iter().flatten(), UnpackingRoom::for_section(section));
    entries.map(|entry| Ok(Member { image: entry.unpack(&mut room)?, arch: entry.arch() })).collect()
}

/// The member of each fat binary that serves `arch` best: the newest cubin that runs there, or else the newest PTX.
pub fn code_for(arch: &str, section: &Bytes) -> Result<Vec<Bytes>> {
    let mut room = UnpackingRoom::for_section(section);
    let best = |entries: Vec<Entry>| {
        let fitting = entries.into_iter().filter(|entry| entry.serves(arch));
        fitting.max_by_key(|entry| (entry.header.kind == CUBIN, entry.header.sm.get(), entry.suffix()))
    };
    fat_binaries(section)?.into_iter().filter_map(best).map(|entry| entry.unpack(&mut room)).collect()
}

struct Entry {
    header: EntryHeader,
    payload: Bytes,
}

fn fat_binaries(section: &Bytes) -> Result<Vec<Vec<Entry>>> {
    let (mut found, mut rest) = (Vec::new(), &section[..]);
    while let Some(next) = after_padding(rest) {
        let (mut bytes, mut entries) = (entries_of(next).ok_or(FormatError::FatBinary)?, Vec::new());
        rest = &next[size_of::<FileHeader>() + bytes.len()..];
        while !bytes.is_empty() {
            let entry = Entry::read(section, bytes).ok_or(FormatError::FatBinary)?;
            bytes = &bytes[entry.header.header_size.get() as usize + entry.payload.len()..];
            entries.push(entry);
        }
        found.push(entries);
    }
    Ok(found)
}

fn entries_of(fat_binary: &[u8]) -> Option<&[u8]> {
    let header = record_at::<FileHeader>(fat_binary, 0).filter(|header| header.magic == MAGIC)?;
    span(fat_binary, size_of::<FileHeader>() as u64, header.entries_size.get())
}

impl Entry {
    fn read(section: &Bytes, bytes: &[u8]) -> Option<Self> {
        let header = record_at::<EntryHeader>(bytes, 0).filter(|header| header.header_size >= ENTRY_HEADER_SIZE)?;
        let payload = section.slice_ref(span(bytes, header.header_size.get().into(), header.payload_size.get())?);
        Some(Self { header, payload })
    }

    fn suffix(&self) -> &'static str {
        SUFFIX_FLAGS.into_iter().find(|(_, flag)| self.header.flags.get() & flag != 0).map_or("", |(suffix, _)| suffix)
    }

    fn arch(&self) -> String {
        format!("sm_{}{}", self.header.sm, self.suffix())
    }

    /// A cubin runs on the later GPUs of its own generation, and PTX on all later ones.
    fn serves(&self, arch: &str) -> bool {
        let (own, wanted, kind) = (self.header.sm.get(), sm_number(arch).unwrap_or_default(), self.header.kind.get());
        let fits = match self.suffix() {
            "a" => self.arch() == arch,
            "" if kind == PTX => own <= wanted,
            _ => own <= wanted && own / 10 == wanted / 10,
        };
        fits && [CUBIN, PTX].contains(&kind)
    }

    /// Other kinds of member are left as they are.
    fn unpack(&self, room: &mut UnpackingRoom) -> Result<Bytes> {
        let EntryHeader { kind, flags, compressed_size, unpacked_size, .. } = self.header;
        let image = if flags.get() & (FLAG_LZ4 | FLAG_ZSTD) == 0 || ![CUBIN, PTX].contains(&kind.get()) {
            self.payload.clone()
        } else {
            let size = room.take(unpacked_size.get())?;
            let packed = span(&self.payload, 0, compressed_size.get().into()).ok_or(FormatError::FatBinary)?;
            let unpacked = match flags.get() & FLAG_LZ4 {
                0 => zstd::bulk::decompress(packed, size).ok(),
                _ => lz4_flex::block::decompress(packed, size).ok(),
            };
            unpacked.ok_or(FormatError::FatBinary)?.into()
        };
        let end_of_text = memchr::memchr(0, &image).filter(|_| kind == PTX);
        Ok(image.slice(..end_of_text.unwrap_or(image.len())))
    }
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
