//! NVIDIA's fat binary, uncompressed, as `fatbinary` writes it.

use super::{integer_at, pad_to, put, span};
use bytes::Bytes;
use object::{Object, ObjectSection};

const MAGIC: u64 = 0xBA55_ED50;
const FILE_HEADER_SIZE: u64 = 16;
const ENTRY_HEADER_SIZE: u64 = 64;
const PTX: u64 = 1;
const CUBIN: u64 = 2;

const FLAGS_64_BIT_LINUX: u64 = 0x11;
const FLAGS_COMPRESSED: u64 = 0x2000 | 0x8000;
const FLAG_SUFFIX_A: u64 = 0x10_0000;
const FLAG_SUFFIX_F: u64 = 0x20_0000;
const FLAG_SM_100_CUBIN: u64 = 0x100_0000;

/// A cubin, or PTX text, for an arch such as `sm_90a`.
pub struct Member {
    pub arch: String,
    pub image: Bytes,
}

/// The 90 of `sm_90a`.
pub fn sm_number(arch: &str) -> Option<u32> {
    arch.strip_prefix("sm_").or(arch.strip_prefix("compute_"))?.trim_end_matches(['a', 'f']).parse().ok()
}

/// The major and minor of the `.version` line, which all PTX has.
pub fn ptx_version(text: &[u8]) -> Option<(u64, u64)> {
    let line =
        text.split(|&byte| byte == b'\n').take(1000).find_map(|line| line.trim_ascii().strip_prefix(b".version"))?;
    let (major, minor) = str::from_utf8(line).ok()?.trim().split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

pub fn write(members: &[Member]) -> Result<Vec<u8>, String> {
    let mut entries = Vec::new();
    for member in members {
        write_entry(&mut entries, member)?;
    }
    let mut out = Vec::new();
    put::<4>(&mut out, MAGIC);
    put::<2>(&mut out, 1);
    put::<2>(&mut out, FILE_HEADER_SIZE);
    put::<8>(&mut out, entries.len() as u64);
    out.extend(entries);
    Ok(out)
}

fn write_entry(out: &mut Vec<u8>, Member { arch, image }: &Member) -> Result<(), String> {
    let sm = sm_number(arch).ok_or_else(|| format!("`{arch}` is not an NVIDIA architecture"))?;
    let mut flags = FLAGS_64_BIT_LINUX
        | match arch.chars().last() {
            Some('a') => FLAG_SUFFIX_A,
            Some('f') => FLAG_SUFFIX_F,
            _ => 0,
        };
    let (mut extension, mut payload) = (Vec::new(), image.to_vec());
    let mut extend_with = |bytes: &[u8]| {
        put::<4>(&mut extension, ENTRY_HEADER_SIZE + 8);
        put::<4>(&mut extension, bytes.len() as u64);
        extension.push(0);
        extension.extend_from_slice(bytes);
        pad_to(&mut extension, 8);
    };
    let (kind, (major, minor)) = if super::device_elf::is_elf(image) {
        if let Some(compatibility) = super::host::parse(image)?.section_by_name(".nv.compat") {
            extend_with(compatibility.data().map_err(super::host::damaged)?);
        }
        flags |= if sm >= 100 { FLAG_SM_100_CUBIN } else { 0 };
        (CUBIN, (1, image[8].into()))
    } else {
        extend_with(&[]);
        payload.push(0);
        (PTX, ptx_version(image).ok_or("the image is neither a cubin nor PTX")?)
    };
    pad_to(&mut payload, 8);

    put::<2>(out, kind);
    put::<2>(out, 0x0101);
    put::<4>(out, ENTRY_HEADER_SIZE + extension.len() as u64);
    put::<8>(out, payload.len() as u64);
    put::<4>(out, 0);
    put::<4>(out, if extension.is_empty() { 0 } else { ENTRY_HEADER_SIZE });
    put::<2>(out, minor);
    put::<2>(out, major);
    put::<4>(out, sm.into());
    for field in [0, flags, 0, 0] {
        put::<8>(out, field);
    }
    out.extend(extension);
    out.extend(payload);
    Ok(())
}

pub fn is_fatbin(bytes: &[u8]) -> bool {
    integer_at::<4>(bytes, 0) == Some(MAGIC)
}

/// Reads the fat binaries that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Result<Vec<Member>, String> {
    let damaged = || "damaged fat binary".to_owned();
    let mut members = Vec::new();
    let mut rest = &section[..];
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        let size = integer_at::<8>(rest, 8).filter(|_| is_fatbin(rest));
        let mut entries = size.and_then(|size| span(rest, FILE_HEADER_SIZE, size)).ok_or_else(damaged)?;
        rest = &rest[FILE_HEADER_SIZE as usize + entries.len()..];
        while !entries.is_empty() {
            let (member, size) = read_entry(section, entries).ok_or_else(damaged)?;
            members.push(member);
            entries = &entries[size..];
        }
    }
    Ok(members)
}

fn read_entry(section: &Bytes, entry: &[u8]) -> Option<(Member, usize)> {
    let header_size = integer_at::<4>(entry, 4).filter(|&size| size >= ENTRY_HEADER_SIZE)?;
    let payload = span(entry, header_size, integer_at::<8>(entry, 8)?)?;
    let flags = integer_at::<8>(entry, 40)?;
    let suffix = if flags & FLAG_SUFFIX_A != 0 {
        "a"
    } else if flags & FLAG_SUFFIX_F != 0 {
        "f"
    } else {
        ""
    };
    // Other tools compress by methods that NVIDIA does not publish. Such an image is left as it is.
    let compressed = flags & FLAGS_COMPRESSED != 0;
    let is_text = integer_at::<2>(entry, 0)? == PTX && !compressed;
    let image = if is_text { payload.split(|&byte| byte == 0).next()? } else { payload };
    let member =
        Member { arch: format!("sm_{}{suffix}", integer_at::<4>(entry, 28)?), image: section.slice_ref(image) };
    Some((member, header_size as usize + payload.len()))
}
