//! clang's offload bundle, which holds HIP code objects, plain or compressed.

use super::{integer_at, pad_to, put, span};
use bytes::Bytes;
use std::io::Read;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const ZSTD: u64 = 1;
pub const PAYLOAD_ALIGNMENT: usize = 4096;
/// A small file must not take all memory: a section may unpack to this much, and this much more for each of its bytes.
const UNPACKED_ALLOWANCE: u64 = 256 << 20;
const UNPACKED_PER_BYTE: u64 = 200;
const MOST_MEMBERS: u64 = 1024;
const HIP_PREFIX: &str = "hip-amdgcn-amd-amdhsa--";

pub struct Member {
    /// A target ID, such as `gfx90a:xnack+`.
    pub arch: String,
    pub image: Bytes,
}

pub fn write(members: &[Member], llvm_major: u32) -> Vec<u8> {
    // Each bundler lists the host only under its own spelling.
    let host = if llvm_major < 21 { "host-x86_64-unknown-linux--" } else { "host-x86_64-unknown-linux-gnu-" };
    let devices = members.iter().map(|member| (format!("{HIP_PREFIX}{}", member.arch), &member.image[..]));
    let entries: Vec<(String, &[u8])> = std::iter::once((host.to_owned(), &[][..])).chain(devices).collect();
    let mut out = MAGIC.to_vec();
    put::<8>(&mut out, entries.len() as u64);
    let mut offset = out.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, image) in &entries {
        offset = offset.next_multiple_of(PAYLOAD_ALIGNMENT);
        for field in [offset, image.len(), id.len()] {
            put::<8>(&mut out, field as u64);
        }
        out.extend(id.bytes());
        offset += image.len();
    }
    for (_, image) in &entries {
        pad_to(&mut out, PAYLOAD_ALIGNMENT);
        out.extend_from_slice(image);
    }
    out
}

/// Writes header version 2, which every reader knows, unless the sizes need version 3's 64 bits.
pub fn compress(bundle: &[u8], level: i32) -> std::io::Result<Vec<u8>> {
    let packed = zstd::bulk::compress(bundle, level)?;
    let wide = u32::try_from(bundle.len().max(packed.len() + 24)).is_err();
    let (version, header_size, put_size): (_, _, fn(&mut Vec<u8>, u64)) =
        if wide { (3, 32, put::<8>) } else { (2, 24, put::<4>) };
    let mut out = COMPRESSED_MAGIC.to_vec();
    put::<2>(&mut out, version);
    put::<2>(&mut out, ZSTD);
    put_size(&mut out, header_size + packed.len() as u64);
    put_size(&mut out, bundle.len() as u64);
    out.extend_from_slice(&md5::compute(bundle).0[..8]);
    out.extend(packed);
    Ok(out)
}

pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// Reads the device images of the bundles that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Result<Vec<Member>, String> {
    let damaged = "damaged offload bundle, or one that is not compressed with zstd";
    let limit = UNPACKED_ALLOWANCE + UNPACKED_PER_BYTE * section.len() as u64;
    let (mut members, mut rest, mut unpacked) = (Vec::new(), section.clone(), 0_u64);
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = rest.slice(start..);
        let size = if rest.starts_with(COMPRESSED_MAGIC) {
            let compressed = Compressed::read(&rest).ok_or(damaged)?;
            unpacked = unpacked.saturating_add(compressed.unpacked_size);
            if unpacked > limit {
                return Err(format!(
                    "its offload bundles would unpack to more than {} MiB, the limit for their size",
                    limit >> 20
                ));
            }
            compressed.unpack().and_then(|bundle| read(&bundle.into(), &mut members)).map(|_| compressed.size)
        } else {
            read(&rest, &mut members)
        };
        rest = rest.slice(size.ok_or(damaged)?..);
    }
    Ok(members)
}

/// Returns the bundle's size.
fn read(bundle: &Bytes, members: &mut Vec<Member>) -> Option<usize> {
    let count = integer_at::<8>(bundle, 24).filter(|&count| count <= MOST_MEMBERS && bundle.starts_with(MAGIC))?;
    let (mut at, mut end) = (32, 32);
    for _ in 0..count {
        let [offset, size, id_length] = [0, 8, 16].map(|field| integer_at::<8>(bundle, at + field));
        let id = String::from_utf8_lossy(span(bundle, at + 24, id_length?)?);
        let image = bundle.slice_ref(span(bundle, offset?, size?)?);
        at += 24 + id_length?;
        end = end.max(at).max(offset? + size?);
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
        let (header_size, size, unpacked_size) = match (integer_at::<2>(bytes, 4)?, integer_at::<2>(bytes, 6)?) {
            (2, ZSTD) => (24, integer_at::<4>(bytes, 8)?, integer_at::<4>(bytes, 12)?),
            (3, ZSTD) => (32, integer_at::<8>(bytes, 8)?, integer_at::<8>(bytes, 16)?),
            _ => return None,
        };
        Some(Self {
            packed: span(bytes, header_size, size.checked_sub(header_size)?)?,
            size: size as usize,
            unpacked_size,
        })
    }

    fn unpack(&self) -> Option<Vec<u8>> {
        let mut bundle = Vec::new();
        zstd::Decoder::new(self.packed).ok()?.take(self.unpacked_size).read_to_end(&mut bundle).ok()?;
        Some(bundle)
    }
}
