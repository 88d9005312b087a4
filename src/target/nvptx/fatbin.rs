//! Writes and reads NVIDIA's fat binary, in the form that `fatbinary` writes. CUDA's runtime gets its code that way.
//!
//! A fat binary is a file header and a list of entries. Each entry is a header and a *member*, which is a cubin or PTX
//! for one architecture. Each member may be compressed on its own. offlink stores PTX as it was given, whereas
//! `fatbinary` removes comments and indentation.

use super::compression::Codec;
use super::ptx::{self, CodeVersion};
use super::{Nvptx, sm_number};
use crate::formats::container::Model;
use crate::formats::{
    DecompressionLimit, FormatError, Result, after_padding, device_elf, host, pad_to, record_at, span,
};
use crate::target::{Compression, PackageMember, Packaging, Target};
use bytes::Bytes;
use object::{Object, ObjectSection};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

/// The section in which nvcc puts relocatable device code.
const UNLINKED_SECTION: &str = "__nv_relfatbin";

const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();

// The kinds of entry.
const PTX: u16 = 1;
const CUBIN: u16 = 2;

// The versions in the file header and in an entry's header, as `fatbinary` writes them.
const FILE_VERSION: u16 = 1;
const ENTRY_VERSION: u16 = 0x0101;

// The bits of an entry's `flags`.
const FLAGS_64_BIT_LINUX: u64 = 0x11;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_SM_100_CUBIN: u64 = 0x100_0000;
/// The letters that may end an architecture, as in `sm_90a`, each with its flag.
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
    /// The size of this header, with the extension that follows it.
    header_size: U32,
    payload_size: U64,
    compressed_size: U32,
    extension_offset: U32,
    code_minor: U16,
    code_major: U16,
    /// The number in the architecture's name, such as 90 for `sm_90a`.
    sm: U32,
    name: U64,
    flags: U64,
    reserved: U64,
    unpacked_size: U64,
}

const ENTRY_HEADER_SIZE: u32 = size_of::<EntryHeader>() as u32;

impl Packaging for Nvptx {
    fn model(&self) -> Model {
        Model::Cuda
    }

    fn sections(&self) -> &'static [&'static str] {
        &[".nv_fatbin", UNLINKED_SECTION]
    }

    fn unlinked_section(&self) -> Option<&'static str> {
        Some(UNLINKED_SECTION)
    }

    fn pack(&self, members: &[PackageMember], compression: Option<Compression>) -> Result<Vec<u8>> {
        write(members, compression.map(|compression| Codec::choose(members, compression)))
    }

    fn unpack(&self, section: &Bytes) -> Option<Result<Vec<PackageMember>>> {
        if section.starts_with(&MAGIC) { Some(read_all(section)) } else { None }
    }

    /// Returns the member of each fat binary that serves `target` best: the newest cubin that runs there, or else the
    /// newest PTX.
    fn linkable_code(&self, target: &Target, section: &Bytes) -> Result<Vec<Bytes>> {
        let mut limit = DecompressionLimit::for_section(section);
        let mut images = Vec::new();
        for entries in parse_fat_binaries(section)? {
            let usable = entries.into_iter().filter(|entry| entry.runs_on(&target.arch));
            if let Some(best) = usable.max_by_key(FatbinEntry::preference) {
                images.push(best.unpack(&mut limit)?);
            }
        }
        Ok(images)
    }
}

fn write(members: &[PackageMember], codec: Option<Codec>) -> Result<Vec<u8>> {
    let mut entries = Vec::new();
    for member in members {
        entries.extend(write_entry(member, codec)?);
    }

    let header = FileHeader {
        magic: MAGIC,
        version: U16::new(FILE_VERSION),
        header_size: U16::new(size_of::<FileHeader>() as u16),
        entries_size: U64::new(entries.len() as u64),
    };
    Ok([header.as_bytes(), &entries].concat())
}

/// Returns the header, the extension and the payload of one member, which is a cubin or PTX.
fn write_entry(PackageMember { arch, image }: &PackageMember, codec: Option<Codec>) -> Result<Vec<u8>> {
    let sm = sm_number(arch).ok_or_else(|| FormatError::UnknownArchitecture(arch.clone()))?;
    let mut flags = FLAGS_64_BIT_LINUX;
    if let Some((_, flag)) = SUFFIX_FLAGS.into_iter().find(|(suffix, _)| arch.ends_with(suffix)) {
        flags |= flag;
    }

    let mut payload = image.to_vec();
    let kind;
    let version;
    let extension;
    if let Some(elf) = device_elf::header(image) {
        kind = CUBIN;
        version = CodeVersion { major: 1, minor: elf.e_ident.abi_version.into() };
        extension = match host::parse(image)?.section_by_name(".nv.compat") {
            Some(compatibility) if sm >= 100 => write_extension(compatibility.data()?),
            // CUDA 13 gives a cubin for sm_90 that section too, but `fatbinary` does not copy it.
            _ => Vec::new(),
        };
        if sm >= 100 {
            flags |= FLAG_SM_100_CUBIN;
        }
    } else {
        kind = PTX;
        version = ptx::version(image).ok_or(FormatError::UnknownImage)?;
        extension = write_extension(&[]);
        // PTX is stored as a C string.
        payload.push(0);
    }

    // Both sizes stay zero for a member that is not compressed.
    let mut compressed_size = 0;
    let mut unpacked_size = 0;
    if let Some(codec) = codec
        && let Some(packed) = codec.compress(&payload)?
    {
        flags |= if codec == Codec::Lz4 { FLAG_LZ4 } else { FLAG_ZSTD };
        compressed_size = packed.len();
        unpacked_size = payload.len();
        payload = packed;
    }
    pad_to(&mut payload, 8);

    let header = EntryHeader {
        kind: kind.into(),
        version: U16::new(ENTRY_VERSION),
        header_size: U32::new(ENTRY_HEADER_SIZE + extension.len() as u32),
        payload_size: U64::new(payload.len() as u64),
        compressed_size: U32::new(compressed_size as u32),
        extension_offset: U32::new(if extension.is_empty() { 0 } else { ENTRY_HEADER_SIZE }),
        code_minor: version.minor.into(),
        code_major: version.major.into(),
        sm: sm.into(),
        flags: flags.into(),
        unpacked_size: U64::new(unpacked_size as u64),
        ..EntryHeader::new_zeroed()
    };
    Ok([header.as_bytes(), &extension, &payload].concat())
}

/// Returns the extension of an entry's header that holds `bytes`: an offset and a size, an empty string, and the bytes.
fn write_extension(bytes: &[u8]) -> Vec<u8> {
    // The offset counts from the start of the entry, and points just past these two 4-byte fields.
    let offset_and_size = [U32::new(ENTRY_HEADER_SIZE + 8), U32::new(bytes.len() as u32)];
    let mut extension = [offset_and_size.as_bytes(), &[0], bytes].concat();
    pad_to(&mut extension, 8);
    extension
}

/// Reads the members of the fat binaries that follow each other in `section`.
fn read_all(section: &Bytes) -> Result<Vec<PackageMember>> {
    let mut limit = DecompressionLimit::for_section(section);
    let mut members = Vec::new();
    for entry in parse_fat_binaries(section)?.into_iter().flatten() {
        members.push(PackageMember { image: entry.unpack(&mut limit)?, arch: entry.arch() });
    }
    Ok(members)
}

/// Returns the entries of each of the fat binaries that follow each other in `section`.
fn parse_fat_binaries(section: &Bytes) -> Result<Vec<Vec<FatbinEntry>>> {
    let mut fat_binaries = Vec::new();
    let mut rest = &section[..];
    while let Some(next) = after_padding(rest) {
        let mut unread = bytes_of_entries(next).ok_or(FormatError::FatBinary)?;
        rest = &next[size_of::<FileHeader>() + unread.len()..];

        let mut entries = Vec::new();
        while !unread.is_empty() {
            let entry = FatbinEntry::read(section, unread).ok_or(FormatError::FatBinary)?;
            unread = &unread[entry.header.header_size.get() as usize + entry.payload.len()..];
            entries.push(entry);
        }
        fat_binaries.push(entries);
    }
    Ok(fat_binaries)
}

/// Returns the bytes of all entries of the fat binary that starts `bytes`. Returns `None` if the file header is
/// damaged, or the entries are cut short.
fn bytes_of_entries(bytes: &[u8]) -> Option<&[u8]> {
    let header = record_at::<FileHeader>(bytes, 0).filter(|header| header.magic == MAGIC)?;
    span(bytes, size_of::<FileHeader>() as u64, header.entries_size.get())
}

/// One member as it is stored, which may be compressed.
struct FatbinEntry {
    header: EntryHeader,
    payload: Bytes,
}

/// How well an entry serves a GPU that it runs on. Greater is better, and earlier fields count first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Preference {
    is_cubin: bool,
    sm: u32,
    suffix: &'static str,
}

impl FatbinEntry {
    /// Reads the entry that starts `bytes`, which lie within `section`.
    fn read(section: &Bytes, bytes: &[u8]) -> Option<Self> {
        let header = record_at::<EntryHeader>(bytes, 0).filter(|header| header.header_size >= ENTRY_HEADER_SIZE)?;
        let payload = section.slice_ref(span(bytes, header.header_size.get().into(), header.payload_size.get())?);
        Some(Self { header, payload })
    }

    /// Returns the letter that ends the entry's architecture, or an empty string.
    fn suffix(&self) -> &'static str {
        for (suffix, flag) in SUFFIX_FLAGS {
            if self.header.flags.get() & flag != 0 {
                return suffix;
            }
        }
        ""
    }

    fn arch(&self) -> String {
        format!("sm_{}{}", self.header.sm, self.suffix())
    }

    fn is_cubin_or_ptx(&self) -> bool {
        [CUBIN, PTX].contains(&self.header.kind.get())
    }

    fn preference(&self) -> Preference {
        Preference { is_cubin: self.header.kind == CUBIN, sm: self.header.sm.get(), suffix: self.suffix() }
    }

    /// Returns whether the entry's code can run on `arch`.
    ///
    /// A cubin runs on its own GPU and the later ones of the same generation, and PTX on all later GPUs. With the
    /// suffix `f`, PTX too runs only within its generation. With the suffix `a`, any code runs only on its own GPU.
    fn runs_on(&self, arch: &str) -> bool {
        if !self.is_cubin_or_ptx() {
            return false;
        }

        let built_for = self.header.sm.get();
        let wanted = sm_number(arch).unwrap_or_default();
        match self.suffix() {
            "a" => self.arch() == arch,
            "" if self.header.kind == PTX => built_for <= wanted,
            // The generation is the number without its last digit: `sm_80` and `sm_86` are both of generation 8.
            _ => built_for <= wanted && built_for / 10 == wanted / 10,
        }
    }

    /// Returns the entry's cubin or PTX, decompressed if `limit` allows its size. Other kinds of member are returned as
    /// they are.
    fn unpack(&self, limit: &mut DecompressionLimit) -> Result<Bytes> {
        let is_compressed = self.header.flags.get() & (FLAG_LZ4 | FLAG_ZSTD) != 0;
        let mut image =
            if is_compressed && self.is_cubin_or_ptx() { self.decompress(limit)? } else { self.payload.clone() };

        if self.header.kind == PTX
            && let Some(end_of_text) = memchr::memchr(0, &image)
        {
            image.truncate(end_of_text);
        }
        Ok(image)
    }

    fn decompress(&self, limit: &mut DecompressionLimit) -> Result<Bytes> {
        let size = limit.reserve(self.header.unpacked_size.get())?;
        let packed = span(&self.payload, 0, self.header.compressed_size.get().into()).ok_or(FormatError::FatBinary)?;
        let unpacked = if self.header.flags.get() & FLAG_LZ4 != 0 {
            lz4_flex::block::decompress(packed, size).ok()
        } else {
            zstd::bulk::decompress(packed, size).ok()
        };
        Ok(unpacked.ok_or(FormatError::FatBinary)?.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::fuzz::fuzz;

    #[test]
    fn images_of_a_damaged_fat_binary_do_not_overlap() {
        let member = || PackageMember { arch: "sm_90a".into(), image: ".version 8.0\n".into() };
        fuzz(&write(&[member(), member()], None).unwrap(), |bytes| {
            let members = read_all(bytes).unwrap_or_default();
            assert!(members.iter().map(|member| member.image.len()).sum::<usize>() <= bytes.len());
        });
    }
}
