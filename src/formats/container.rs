//! Reads and writes LLVM's `OffloadBinary`, which this code calls an offload *container*.
//!
//! A container holds one device image, and key-value strings that describe it, such as `triple` and `arch`. In order,
//! it has a [`ContainerHeader`], an [`ImageRecord`], a [`StringPair`] for each key, a string table and the image.

use super::{FormatError, Result, after_padding, append_c_string, c_string_at, integer_at, pad_to, record_at, span};
use crate::versions::Release;
use bytes::Bytes;
use serde::Serialize;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

const MAGIC: [u8; 4] = [0x10, 0xFF, 0x10, 0xAD];
const VERSION: u32 = 1;
/// The image's offset and the container's size are multiples of this many bytes.
const ALIGNMENT: usize = 8;
/// This limit keeps a damaged count from using up all memory. Compilers write only a handful of strings.
const MAX_STRING_PAIRS: u64 = 1024;
/// The strings of a container may total at most this many times the container's size. Strings may overlap, so a small
/// container could otherwise name a great deal of text.
const MAX_STRING_BYTES_PER_BYTE: usize = 4;
/// The limit, in bytes, on the length of the triple and of the arch.
const MAX_TARGET_LENGTH: usize = 256;

/// LLVM's `OffloadBinary::Header`. All offsets in a container count from the start of this header.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct ContainerHeader {
    magic: [u8; 4],
    version: U32,
    size: U64,
    record_offset: U64,
    record_size: U64,
}

/// LLVM's `OffloadBinary::Entry`, which says what the image is and where its strings are.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct ImageRecord {
    image_kind: U16,
    offload_kind: U16,
    flags: U32,
    pairs_offset: U64,
    pair_count: U64,
    image_offset: U64,
    image_size: U64,
}

/// The offsets of a key and of its value.
type StringPair = [U64; 2];

/// What is wrong with a container. Each message follows "damaged offload container at byte N: ".
#[derive(Debug, thiserror::Error)]
pub enum ContainerError {
    #[error("it does not start with the magic number")]
    BadMagic,
    #[error("it is cut short")]
    Truncated,
    #[error("its version is {0}, and only {VERSION} is known")]
    UnknownVersion(u64),
    #[error("its entry lies outside it")]
    RecordOutside,
    #[error("its offload kind, {0}, is unknown")]
    UnknownOffloadKind(u16),
    #[error("its strings lie outside it, or are too many")]
    BadStrings,
    #[error("its image lies outside it")]
    ImageOutside,
    #[error("the name of its target is longer than {MAX_TARGET_LENGTH} bytes")]
    TargetTooLong,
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

    /// Returns the model whose [`Self::name`] is `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::None, Self::OpenMp, Self::Cuda, Self::Hip, Self::Sycl].into_iter().find(|model| model.name() == name)
    }

    /// Returns the model with the offload kind `number`, in the numbering of any LLVM version.
    pub fn from_number(number: u16) -> Option<Self> {
        Some(match number {
            0 => Self::None,
            1 => Self::OpenMp,
            2 => Self::Cuda,
            // HIP is 3 in the containers of LLVM 20 and earlier, and 4 from then on.
            3 | 4 => Self::Hip,
            8 => Self::Sycl,
            _ => return None,
        })
    }

    /// Returns the offload kind that stands for this model in an offload entry, the record by which a host object names
    /// a kernel or a device variable.
    pub fn number(self) -> u16 {
        match self {
            Self::None => 0,
            Self::OpenMp => 1,
            Self::Cuda => 2,
            Self::Hip => 4,
            Self::Sycl => 8,
        }
    }

    /// Returns the offload kind that stands for this model in a container. HIP's depends on the LLVM version.
    fn number_in_container(self, release: &Release) -> u16 {
        if self == Self::Hip { release.hip_offload_kind } else { self.number() }
    }
}

/// The format that a container declares for its image. Compilers call every ELF file an object, so a link goes by the
/// image's contents instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageKind(pub u16);

impl ImageKind {
    pub const OBJECT: Self = Self(1);
    pub const BITCODE: Self = Self(2);
    pub const SPIRV: Self = Self(6);

    /// Returns the kind that LLVM gives to a file with this `extension`. The numbers are those of LLVM's `ImageKind`,
    /// in which 5 is PTX and 0 is an unknown format.
    pub fn for_extension(extension: &str) -> Self {
        match extension {
            "o" => Self::OBJECT,
            "bc" => Self::BITCODE,
            "cubin" => Self(3),
            "fatbin" => Self(4),
            "s" => Self(5),
            "spv" => Self::SPIRV,
            _ => Self(0),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub kind: ImageKind,
    pub model: Model,
    /// The keys and values that describe the image.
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

    /// Returns the value of `key`, or an empty string if there is none.
    pub fn get(&self, key: &str) -> &str {
        match self.strings.iter().find(|(name, _)| name == key) {
            Some((_, value)) => value,
            None => "",
        }
    }

    /// Serializes the container as LLVM's `release` would. Returns the bytes, and the offset of the image in them.
    pub fn write(&self, release: &Release) -> (Vec<u8>, usize) {
        let pairs_offset = size_of::<ContainerHeader>() + size_of::<ImageRecord>();
        let string_table_offset = pairs_offset + size_of::<StringPair>() * self.strings.len();

        // As in ELF, the table starts with the empty string.
        let mut string_table = vec![0];
        let mut pairs: Vec<StringPair> = Vec::new();
        for (key, value) in &self.strings {
            let key_offset = string_table_offset + append_c_string(&mut string_table, key.as_bytes());
            let value_offset = string_table_offset + append_c_string(&mut string_table, value.as_bytes());
            pairs.push([to_u64(key_offset), to_u64(value_offset)]);
        }
        pad_to(&mut string_table, ALIGNMENT);
        let image_offset = string_table_offset + string_table.len();

        let header = ContainerHeader {
            magic: MAGIC,
            version: VERSION.into(),
            size: to_u64((image_offset + self.image.len()).next_multiple_of(ALIGNMENT)),
            record_offset: to_u64(size_of::<ContainerHeader>()),
            record_size: to_u64(size_of::<ImageRecord>()),
        };
        let record = ImageRecord {
            image_kind: self.kind.0.into(),
            offload_kind: self.model.number_in_container(release).into(),
            flags: U32::ZERO,
            pairs_offset: to_u64(pairs_offset),
            pair_count: to_u64(pairs.len()),
            image_offset: to_u64(image_offset),
            image_size: to_u64(self.image.len()),
        };

        let mut out = [header.as_bytes(), record.as_bytes(), pairs.as_bytes(), &string_table, &self.image].concat();
        pad_to(&mut out, ALIGNMENT);
        (out, image_offset)
    }
}

fn to_u64(number: usize) -> U64 {
    U64::new(number as u64)
}

/// Reads the containers that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Result<Vec<Container>> {
    let mut containers = Vec::new();
    let mut rest = &section[..];
    while let Some(next) = after_padding(rest) {
        let offset = section.len() - next.len();
        let (container, size) = read_one(section, next).map_err(|cause| FormatError::Container { offset, cause })?;
        containers.push(container);
        rest = &next[size..];
    }
    Ok(containers)
}

/// Returns the container at the start of `rest`, and the container's size in bytes. `rest` is a suffix of `section`, so
/// that the image can share the section's buffer.
fn read_one(section: &Bytes, rest: &[u8]) -> Result<(Container, usize), ContainerError> {
    let header = read_header(rest)?;
    let bytes = span(rest, 0, header.size.get()).ok_or(ContainerError::Truncated)?;
    if bytes.len() < size_of::<ContainerHeader>() {
        return Err(ContainerError::RecordOutside);
    }

    let record: ImageRecord = record_at(bytes, header.record_offset.get()).ok_or(ContainerError::RecordOutside)?;
    let offload_kind = record.offload_kind.get();
    let model = Model::from_number(offload_kind).ok_or(ContainerError::UnknownOffloadKind(offload_kind))?;
    let strings = read_strings(bytes, &record).ok_or(ContainerError::BadStrings)?;
    let image = span(bytes, record.image_offset.get(), record.image_size.get()).ok_or(ContainerError::ImageOutside)?;

    let kind = ImageKind(record.image_kind.get());
    let container = Container { kind, model, strings, image: section.slice_ref(image) };
    if container.get("triple").len() > MAX_TARGET_LENGTH || container.get("arch").len() > MAX_TARGET_LENGTH {
        return Err(ContainerError::TargetTooLong);
    }
    Ok((container, bytes.len()))
}

fn read_header(bytes: &[u8]) -> Result<ContainerHeader, ContainerError> {
    if !is_container(bytes) {
        return Err(ContainerError::BadMagic);
    }

    // The version is checked first, because another version may have another header.
    let version = integer_at::<4>(bytes, MAGIC.len() as u64).ok_or(ContainerError::Truncated)?;
    if version != u64::from(VERSION) {
        return Err(ContainerError::UnknownVersion(version));
    }
    record_at(bytes, 0).ok_or(ContainerError::Truncated)
}

/// Returns the keys and values of the container `bytes`, unless they are out of bounds or exceed the limits.
fn read_strings(bytes: &[u8], record: &ImageRecord) -> Option<Vec<(String, String)>> {
    let count = record.pair_count.get();
    if count > MAX_STRING_PAIRS {
        return None;
    }
    let pairs = span(bytes, record.pairs_offset.get(), count * size_of::<StringPair>() as u64)?;

    let mut strings = Vec::new();
    let mut allowed_bytes = MAX_STRING_BYTES_PER_BYTE * bytes.len();
    for [key_offset, value_offset] in <[StringPair]>::ref_from_bytes(pairs).ok()? {
        let key = c_string_at(bytes, key_offset.get())?;
        let value = c_string_at(bytes, value_offset.get())?;
        allowed_bytes = allowed_bytes.checked_sub(key.len() + value.len())?;
        strings.push((key, value));
    }
    Some(strings)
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
