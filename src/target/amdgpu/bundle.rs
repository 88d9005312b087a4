//! Writes and reads clang's offload bundle, in which HIP's runtime gets its *images*: one linked code object for each
//! architecture.
//!
//! A plain bundle is a header, a table of entries and then the images. A compressed bundle is another header, and a
//! plain bundle compressed with zstd.

use super::{Amdgpu, PORTABLE_TARGET, TRIPLE};
use crate::formats::container::Model;
use crate::formats::{DecompressionLimit, FormatError, Result, after_padding, pad_to, record_at, span};
use crate::target::{Compression, PackageMember, Packaging};
use crate::versions;
use bytes::Bytes;
use std::io::Read;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

const MAGIC: [u8; 24] = *b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: [u8; 4] = *b"CCOB";
/// The value of a compressed header's `method` that stands for zstd.
const ZSTD: u16 = 1;
/// Each image starts at a multiple of this many bytes.
const PAYLOAD_ALIGNMENT: usize = 4096;
/// A bundle that claims more entries than this is taken to be damaged.
const MAX_MEMBERS: u64 = 1024;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct BundleHeader {
    magic: [u8; 24],
    count: U64,
}

/// The location of one image. The text of the image's ID follows the entry.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct BundleEntry {
    offset: U64,
    size: U64,
    id_length: U64,
}

/// The header of a compressed bundle. Version 2 has sizes of 32 bits, and version 3 of 64.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct CompressedHeader<Size: Unaligned> {
    magic: [u8; 4],
    version: U16,
    method: U16,
    /// The compressed size, with this header.
    size: Size,
    unpacked_size: Size,
    /// The first bytes of the MD5 hash of the unpacked bundle.
    hash: [u8; 8],
}

impl Packaging for Amdgpu {
    fn model(&self) -> Model {
        Model::Hip
    }

    fn sections(&self) -> &'static [&'static str] {
        &[".hip_fatbin"]
    }

    fn pack(&self, members: &[PackageMember], compression: Option<Compression>) -> Result<Vec<u8>> {
        let plain = write(members);
        match compression {
            Some(compression) => compress(&plain, compression.zstd_level()),
            None => Ok(plain),
        }
    }

    fn unpack(&self, section: &Bytes) -> Option<Result<Vec<PackageMember>>> {
        if section.starts_with(&MAGIC) || section.starts_with(&COMPRESSED_MAGIC) {
            Some(read_all(section))
        } else {
            None
        }
    }
}

/// Returns a plain bundle of `members`, after an empty entry for the host.
fn write(members: &[PackageMember]) -> Vec<u8> {
    let mut entries: Vec<(String, &[u8])> = vec![(versions::THIS.bundle_host_id.to_owned(), &[])];
    for member in members {
        entries.push((entry_id(&member.arch), &member.image));
    }

    let mut out = BundleHeader { magic: MAGIC, count: wide(entries.len()) }.as_bytes().to_vec();
    let mut offset = out.len() + entries.iter().map(|(id, _)| size_of::<BundleEntry>() + id.len()).sum::<usize>();
    for (id, image) in &entries {
        offset = offset.next_multiple_of(PAYLOAD_ALIGNMENT);
        out.extend(BundleEntry { offset: wide(offset), size: wide(image.len()), id_length: wide(id.len()) }.as_bytes());
        out.extend(id.bytes());
        offset += image.len();
    }

    for (_, image) in &entries {
        pad_to(&mut out, PAYLOAD_ALIGNMENT);
        out.extend_from_slice(image);
    }
    out
}

/// Returns the ID of the entry for `arch`: the offload kind, the triple with an empty environment, and `arch`.
fn entry_id(arch: &str) -> String {
    let triple = if arch == PORTABLE_TARGET.arch { PORTABLE_TARGET.triple } else { TRIPLE };
    format!("hip-{triple}--{arch}")
}

fn wide(number: usize) -> U64 {
    U64::new(number as u64)
}

fn narrow(number: usize) -> Option<U32> {
    Some(U32::new(number.try_into().ok()?))
}

/// Compresses a plain `bundle`. The header has version 2, which every reader knows, unless the sizes need version 3.
fn compress(bundle: &[u8], level: i32) -> Result<Vec<u8>> {
    let packed = zstd::bulk::compress(bundle, level)?;
    let header = match compressed_header(2, narrow, bundle, &packed) {
        Some(header) => header,
        None => compressed_header(3, |size| Some(wide(size)), bundle, &packed).expect("any size fits 64 bits"),
    };
    Ok([header, packed].concat())
}

/// Returns the header for `bundle` compressed to `packed`. Returns `None` if a size is too large for `encode_size`.
fn compressed_header<Size: IntoBytes + Immutable + Unaligned>(
    version: u16,
    encode_size: impl Fn(usize) -> Option<Size>,
    bundle: &[u8],
    packed: &[u8],
) -> Option<Vec<u8>> {
    let header = CompressedHeader {
        magic: COMPRESSED_MAGIC,
        version: version.into(),
        method: ZSTD.into(),
        size: encode_size(size_of::<CompressedHeader<Size>>() + packed.len())?,
        unpacked_size: encode_size(bundle.len())?,
        hash: *md5::compute(bundle).first_chunk()?,
    };
    Some(header.as_bytes().to_vec())
}

/// Reads the device images of the bundles that follow each other in `section`.
fn read_all(section: &Bytes) -> Result<Vec<PackageMember>> {
    let mut members = Vec::new();
    let mut limit = DecompressionLimit::for_section(section);
    let mut rest = &section[..];
    while let Some(next) = after_padding(rest) {
        let size = if next.starts_with(&COMPRESSED_MAGIC) {
            let compressed = CompressedBundle::read(next).ok_or(FormatError::Bundle)?;
            limit.reserve(compressed.unpacked_size)?;
            let plain = compressed.decompress().ok_or(FormatError::Bundle)?;
            read_plain(&plain.into(), &mut members).ok_or(FormatError::Bundle)?;
            compressed.size
        } else {
            read_plain(&section.slice_ref(next), &mut members).ok_or(FormatError::Bundle)?
        };
        rest = &next[size..];
    }
    Ok(members)
}

/// Appends the device images of the plain bundle that starts `bundle` to `members`. Returns the bundle's size, or
/// `None` if it is damaged.
fn read_plain(bundle: &Bytes, members: &mut Vec<PackageMember>) -> Option<usize> {
    let header: BundleHeader = record_at(bundle, 0)?;
    if header.magic != MAGIC || header.count > MAX_MEMBERS {
        return None;
    }

    let mut next = size_of::<BundleHeader>() as u64;
    let mut end = next;
    for _ in 0..header.count.get() {
        let BundleEntry { offset, size, id_length } = record_at(bundle, next)?;
        next += size_of::<BundleEntry>() as u64;
        let id = String::from_utf8_lossy(span(bundle, next, id_length.get())?);
        next += id_length.get();

        let image = bundle.slice_ref(span(bundle, offset.get(), size.get())?);
        end = end.max(next).max(offset.get() + size.get());
        if !id.starts_with("host-")
            && let Some((_, arch)) = id.split_once("--")
        {
            members.push(PackageMember { arch: arch.to_owned(), image });
        }
    }
    Some(end as usize)
}

struct CompressedBundle<'a> {
    packed: &'a [u8],
    /// The size of `packed` and the header together.
    size: usize,
    unpacked_size: u64,
}

impl<'a> CompressedBundle<'a> {
    /// Reads the compressed bundle that starts `bytes`, if it is complete and of a known version and method.
    fn read(bytes: &'a [u8]) -> Option<Self> {
        Self::read_version(2, |size: U32| size.get().into(), bytes).or_else(|| Self::read_version(3, U64::get, bytes))
    }

    /// Reads the compressed bundle that starts `bytes`, if its header has `version`. `decode_size` reads a size field
    /// of that version.
    fn read_version<Size: FromBytes + Unaligned>(
        version: u16,
        decode_size: fn(Size) -> u64,
        bytes: &'a [u8],
    ) -> Option<Self> {
        let header: CompressedHeader<Size> = record_at(bytes, 0)?;
        if header.version != version || header.method != ZSTD {
            return None;
        }

        let whole = span(bytes, 0, decode_size(header.size))?;
        let packed = whole.get(size_of::<CompressedHeader<Size>>()..)?;
        Some(Self { packed, size: whole.len(), unpacked_size: decode_size(header.unpacked_size) })
    }

    fn decompress(&self) -> Option<Vec<u8>> {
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
        let plain = write(&[PackageMember { arch: "gfx90a".into(), image: "image".into() }]);
        for sample in [compress(&plain, 1).unwrap(), plain.clone()] {
            fuzz(&sample, |bytes| {
                let members = read_all(bytes).unwrap_or_default();
                assert!(members.iter().all(|member| member.image.len() <= bytes.len().max(plain.len())));
            });
        }
    }
}
