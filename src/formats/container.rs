//! LLVM's OffloadBinary: one device image with the strings that describe it.

use super::{FormatError, Result, after_padding, c_string_at, integer_at, pad_to, record_at, span};
use crate::versions::Release;
use bytes::Bytes;
use serde::Serialize;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

const MAGIC: [u8; 4] = [0x10, 0xFF, 0x10, 0xAD];
const VERSION: u32 = 1;
/// Far above the handful that compilers write; keeps a damaged count from taking all memory.
const MOST_STRINGS: u64 = 1024;
/// Strings may overlap, so a small container could name a great deal of text.
const MOST_TEXT_PER_BYTE: usize = 4;
const LONGEST_TARGET: usize = 256;

/// All offsets count from the start of this header.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    magic: [u8; 4],
    version: U32,
    size: U64,
    entry_offset: U64,
    entry_size: U64,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Entry {
    image_kind: U16,
    offload_kind: U16,
    flags: U32,
    pairs_offset: U64,
    pair_count: U64,
    image_offset: U64,
    image_size: U64,
}

/// The offsets of a key and of its value.
type Pair = [U64; 2];

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it does not start with the magic number")]
    Magic,
    #[error("it is cut short")]
    CutShort,
    #[error("its version is {0}, and only {VERSION} is known")]
    Version(u64),
    #[error("its entry lies outside it")]
    EntryOutside,
    #[error("its offload kind, {0}, is unknown")]
    OffloadKind(u16),
    #[error("its strings lie outside it, or are too many")]
    Strings,
    #[error("its image lies outside it")]
    ImageOutside,
    #[error("the name of its target is longer than {LONGEST_TARGET} bytes")]
    LongTarget,
}

/// The programming model that an image belongs to. LLVM calls it the offload kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    None,
    OpenMp,
    Cuda,
    Hip,
    Sycl,
}

impl Model {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::OpenMp => "openmp",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Sycl => "sycl",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::None, Self::OpenMp, Self::Cuda, Self::Hip, Self::Sycl].into_iter().find(|model| model.name() == name)
    }

    pub fn from_number(number: u16) -> Option<Self> {
        Some(match number {
            0 => Self::None,
            1 => Self::OpenMp,
            2 => Self::Cuda,
            3 | 4 => Self::Hip,
            8 => Self::Sycl,
            _ => return None,
        })
    }

    /// Its number in an offload entry.
    pub fn number(self) -> u16 {
        match self {
            Self::None => 0,
            Self::OpenMp => 1,
            Self::Cuda => 2,
            Self::Hip => 4,
            Self::Sycl => 8,
        }
    }

    fn number_in_container(self, release: &Release) -> u16 {
        if self == Self::Hip { release.hip_offload_kind } else { self.number() }
    }
}

/// The label on an image. Compilers call every ELF file an object, so the link goes by the content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageKind(pub u16);

impl ImageKind {
    pub const OBJECT: Self = Self(1);
    pub const BITCODE: Self = Self(2);
    pub const SPIRV: Self = Self(6);

    pub fn for_extension(extension: &str) -> Self {
        Self(
            ["o", "bc", "cubin", "fatbin", "s", "spv"]
                .iter()
                .position(|&known| known == extension)
                .map_or(0, |at| at as u16 + 1),
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub kind: ImageKind,
    pub model: Model,
    pub strings: Vec<(String, String)>,
    pub image: Bytes,
}

pub fn is_container(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC)
}

impl Container {
    pub fn new(kind: ImageKind, model: Model, triple: &str, arch: &str, image: Bytes) -> Self {
        Self { kind, model, strings: vec![("triple".into(), triple.into()), ("arch".into(), arch.into())], image }
    }

    /// The string under `key`; empty if there is none.
    pub fn get(&self, key: &str) -> &str {
        self.strings.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
    }

    /// The container's bytes, and where the image starts in them.
    pub fn write(&self, release: &Release) -> (Vec<u8>, usize) {
        let pairs_offset = size_of::<Header>() + size_of::<Entry>();
        let texts_offset = pairs_offset + size_of::<Pair>() * self.strings.len();
        let mut texts = vec![0];
        let mut add_text = |text: &String| {
            let offset = U64::new((texts_offset + texts.len()) as u64);
            texts.extend(text.bytes().chain([0]));
            offset
        };
        let pairs: Vec<Pair> = self.strings.iter().map(|(key, value)| [add_text(key), add_text(value)]).collect();
        pad_to(&mut texts, 8);
        let image_offset = texts_offset + texts.len();

        let wide = |number: usize| U64::new(number as u64);
        let header = Header {
            magic: MAGIC,
            version: VERSION.into(),
            size: wide((image_offset + self.image.len()).next_multiple_of(8)),
            entry_offset: wide(size_of::<Header>()),
            entry_size: wide(size_of::<Entry>()),
        };
        let entry = Entry {
            image_kind: self.kind.0.into(),
            offload_kind: self.model.number_in_container(release).into(),
            flags: U32::ZERO,
            pairs_offset: wide(pairs_offset),
            pair_count: wide(pairs.len()),
            image_offset: wide(image_offset),
            image_size: wide(self.image.len()),
        };
        let mut out = [header.as_bytes(), entry.as_bytes(), pairs.as_bytes(), &texts, &self.image].concat();
        pad_to(&mut out, 8);
        (out, image_offset)
    }
}

/// Reads the containers that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Result<Vec<Container>> {
    let mut containers = Vec::new();
    let mut rest = &section[..];
    while let Some(next) = after_padding(rest) {
        let offset = section.len() - next.len();
        let (container, size) = read(section, next).map_err(|fault| FormatError::Container { offset, fault })?;
        containers.push(container);
        rest = &next[size..];
    }
    Ok(containers)
}

/// The container at the start of `rest`, and its size.
fn read(section: &Bytes, rest: &[u8]) -> Result<(Container, usize), Fault> {
    if !is_container(rest) {
        return Err(Fault::Magic);
    }
    // Another version may have another header.
    let version = integer_at::<4>(rest, MAGIC.len() as u64).ok_or(Fault::CutShort)?;
    if version != u64::from(VERSION) {
        return Err(Fault::Version(version));
    }
    let header: Header = record_at(rest, 0).ok_or(Fault::CutShort)?;
    let bytes = span(rest, 0, header.size.get()).ok_or(Fault::CutShort)?;
    if bytes.len() < size_of::<Header>() {
        return Err(Fault::EntryOutside);
    }
    let entry: Entry = record_at(bytes, header.entry_offset.get()).ok_or(Fault::EntryOutside)?;
    let model = Model::from_number(entry.offload_kind.get()).ok_or(Fault::OffloadKind(entry.offload_kind.get()))?;
    let strings = read_strings(bytes, &entry).ok_or(Fault::Strings)?;
    let image = span(bytes, entry.image_offset.get(), entry.image_size.get()).ok_or(Fault::ImageOutside)?;
    let container =
        Container { kind: ImageKind(entry.image_kind.get()), model, strings, image: section.slice_ref(image) };
    if container.get("triple").len().max(container.get("arch").len()) > LONGEST_TARGET {
        return Err(Fault::LongTarget);
    }
    Ok((container, bytes.len()))
}

fn read_strings(bytes: &[u8], entry: &Entry) -> Option<Vec<(String, String)>> {
    let count = Some(entry.pair_count.get()).filter(|&count| count <= MOST_STRINGS)?;
    let pairs = span(bytes, entry.pairs_offset.get(), count * size_of::<Pair>() as u64)?;
    let mut room = MOST_TEXT_PER_BYTE * bytes.len();
    let mut read_text = |offset: U64| {
        let text = c_string_at(bytes, offset.get())?;
        room = room.checked_sub(text.len())?;
        Some(text)
    };
    let pairs = <[Pair]>::ref_from_bytes(pairs).ok()?;
    pairs.iter().map(|&[key, value]| Some((read_text(key)?, read_text(value)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::versions::{RELEASES, THIS};

    fn sample() -> Container {
        Container::new(ImageKind::BITCODE, Model::Hip, "amdgcn-amd-amdhsa", "gfx90a", Bytes::from_static(b"image"))
    }

    #[test]
    fn each_numbering_reads_back_across_padding() {
        let padded = RELEASES.iter().flat_map(|release| [sample().write(release).0, vec![0; 8]].concat());
        assert_eq!(read_all(&padded.collect()).unwrap(), vec![sample(); RELEASES.len()]);
    }

    #[test]
    fn every_truncation_is_an_error_and_no_damage_panics() {
        let whole = sample().write(THIS).0;
        for at in 1..whole.len() {
            assert!(read_all(&Bytes::copy_from_slice(&whole[..at])).is_err(), "cut at {at}");
            for byte in [0, 0x7F, 0xFF] {
                let mut damaged = whole.clone();
                damaged[at] = byte;
                drop(read_all(&damaged.into()));
            }
        }
    }
}
