//! clang's offload bundle, which holds HIP code objects, plain or compressed.

use crate::formats::{FormatError, Result, UnpackingRoom, after_padding, pad_to, record_at, span};
use crate::target::Member;
use crate::versions;
use bytes::Bytes;
use std::io::Read;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

const MAGIC: [u8; 24] = *b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: [u8; 4] = *b"CCOB";
const ZSTD: u16 = 1;
const PAYLOAD_ALIGNMENT: usize = 4096;
const MOST_MEMBERS: u64 = 1024;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    magic: [u8; 24],
    count: U64,
}

/// The text of its ID follows each.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Entry {
    offset: U64,
    size: U64,
    id_length: U64,
}

/// Version 2 has sizes of 32 bits, and version 3 of 64.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct CompressedHeader<Size: Unaligned> {
    magic: [u8; 4],
    version: U16,
    method: U16,
    /// With this header.
    size: Size,
    unpacked_size: Size,
    /// The start of the unpacked bundle's MD5.
    hash: [u8; 8],
}

pub fn write(members: &[Member]) -> Vec<u8> {
    let host = (versions::THIS.bundle_host_id.to_owned(), &[][..]);
    let devices = members.iter().map(|member| (id_for(&member.arch), &member.image[..]));
    let entries: Vec<(String, &[u8])> = std::iter::once(host).chain(devices).collect();
    let wide = |number: usize| U64::new(number as u64);
    let mut out = Header { magic: MAGIC, count: wide(entries.len()) }.as_bytes().to_vec();
    let mut offset = out.len() + entries.iter().map(|(id, _)| size_of::<Entry>() + id.len()).sum::<usize>();
    for (id, image) in &entries {
        offset = offset.next_multiple_of(PAYLOAD_ALIGNMENT);
        out.extend(Entry { offset: wide(offset), size: wide(image.len()), id_length: wide(id.len()) }.as_bytes());
        out.extend(id.bytes());
        offset += image.len();
    }
    for (_, image) in &entries {
        pad_to(&mut out, PAYLOAD_ALIGNMENT);
        out.extend_from_slice(image);
    }
    out
}

fn id_for(arch: &str) -> String {
    let (portable_triple, portable_arch) = super::PORTABLE_TARGET;
    format!("hip-{}--{arch}", if arch == portable_arch { portable_triple } else { "amdgcn-amd-amdhsa" })
}

/// Writes header version 2, which every reader knows, unless the sizes need version 3.
pub fn compress(bundle: &[u8], level: i32) -> Result<Vec<u8>> {
    let packed = zstd::bulk::compress(bundle, level)?;
    let narrow = |size: usize| Some(U32::new(size.try_into().ok()?));
    let wide = |size: usize| Some(U64::new(size as u64));
    let header = write_header(2, narrow, bundle, &packed).or_else(|| write_header(3, wide, bundle, &packed));
    Ok([header.expect("any size fits 64 bits"), packed].concat())
}

/// `None` if a size does not fit.
fn write_header<Size: IntoBytes + Immutable + Unaligned>(
    version: u16,
    fit: impl Fn(usize) -> Option<Size>,
    bundle: &[u8],
    packed: &[u8],
) -> Option<Vec<u8>> {
    let header = CompressedHeader {
        magic: COMPRESSED_MAGIC,
        version: version.into(),
        method: ZSTD.into(),
        size: fit(size_of::<CompressedHeader<Size>>() + packed.len())?,
        unpacked_size: fit(bundle.len())?,
        hash: *md5::compute(bundle).first_chunk()?,
    };
    Some(header.as_bytes().to_vec())
}

pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&COMPRESSED_MAGIC)
}

/// Reads the device images of the bundles that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Result<Vec<Member>> {
    let (mut members, mut rest, mut room) = (Vec::new(), &section[..], UnpackingRoom::for_section(section));
    while let Some(next) = after_padding(rest) {
        let size = if next.starts_with(&COMPRESSED_MAGIC) {
            let compressed = Compressed::read(next).ok_or(FormatError::Bundle)?;
            room.take(compressed.unpacked_size)?;
            compressed.unpack().and_then(|bundle| read(&bundle.into(), &mut members)).map(|_| compressed.size)
        } else {
            read(&section.slice_ref(next), &mut members)
        };
        rest = &next[size.ok_or(FormatError::Bundle)?..];
    }
    Ok(members)
}

/// Returns the bundle's size.
fn read(bundle: &Bytes, members: &mut Vec<Member>) -> Option<usize> {
    let header =
        record_at::<Header>(bundle, 0).filter(|header| header.magic == MAGIC && header.count <= MOST_MEMBERS)?;
    let mut next = size_of::<Header>() as u64;
    let mut end = next;
    for _ in 0..header.count.get() {
        let Entry { offset, size, id_length } = record_at(bundle, next)?;
        next += size_of::<Entry>() as u64;
        let id = String::from_utf8_lossy(span(bundle, next, id_length.get())?);
        next += id_length.get();
        let image = bundle.slice_ref(span(bundle, offset.get(), size.get())?);
        end = end.max(next).max(offset.get() + size.get());
        if let Some((_, arch)) = id.split_once("--").filter(|_| !id.starts_with("host-")) {
            members.push(Member { arch: arch.to_owned(), image });
        }
    }
    Some(end as usize)
}

struct Compressed<'a> {
    packed: &'a [u8],
    /// With its header.
    size: usize,
    unpacked_size: u64,
}

impl<'a> Compressed<'a> {
    fn read(bytes: &'a [u8]) -> Option<Self> {
        Self::read_version(2, |size: U32| size.get().into(), bytes).or_else(|| Self::read_version(3, U64::get, bytes))
    }

    fn read_version<Size: FromBytes + Unaligned>(version: u16, get: fn(Size) -> u64, bytes: &'a [u8]) -> Option<Self> {
        let header: CompressedHeader<Size> = record_at(bytes, 0)?;
        if header.version != version || header.method != ZSTD {
            return None;
        }
        let whole = span(bytes, 0, get(header.size))?;
        let packed = whole.get(size_of::<CompressedHeader<Size>>()..)?;
        Some(Self { packed, size: whole.len(), unpacked_size: get(header.unpacked_size) })
    }

    fn unpack(&self) -> Option<Vec<u8>> {
        let mut bundle = Vec::new();
        zstd::Decoder::new(self.packed).ok()?.take(self.unpacked_size).read_to_end(&mut bundle).ok()?;
        Some(bundle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::fuzz::fuzz;

    #[test]
    fn images_of_a_damaged_bundle_lie_within_it() {
        let plain = write(&[Member { arch: "gfx90a".into(), image: "image".into() }]);
        for sample in [compress(&plain, 1).unwrap(), plain.clone()] {
            fuzz(&sample, |bytes| {
                let members = read_all(bytes).unwrap_or_default();
                assert!(members.iter().all(|member| member.image.len() <= bytes.len().max(plain.len())));
            });
        }
    }
}
