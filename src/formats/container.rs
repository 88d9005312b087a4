//! Reads and writes LLVM's `OffloadBinary`, which this code calls an offload *container*.
//!
//! A container holds device images, and key-value strings that describe each, such as `triple` and `arch`. In order,
//! it has a [`ContainerHeader`], an [`ImageRecord`] for each image, a record for each key, a string table and the images.
//!
//! In version 1 there is one image, and each value ends with a NUL. In version 2, which LLVM 23 writes, there may be
//! several images, and each value has a size and may be binary. LLVM 23 still reads version 1, so offlink writes
//! version 2 only where it needs those features.

use super::{FormatError, Result, after_padding, append_c_string, c_string_at, integer_at, pad_to, record_at, span};
use crate::versions::Release;
use bytes::Bytes;
use serde::Serialize;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

const MAGIC: [u8; 4] = [0x10, 0xFF, 0x10, 0xAD];
const NEWEST_VERSION: u32 = 2;
/// The flag of a record that has only strings, and no image.
const METADATA_ONLY: u32 = 1;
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
    records_offset: U64,
    /// In version 1, the size of the one record in bytes. In version 2, the number of records.
    records_extent: U64,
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
/// The offsets of a key and of its value, and the size of the value. Version 2 has this in place of a [`StringPair`].
type SizedStringPair = [U64; 3];

/// What is wrong with a container. Each message follows "damaged offload container at byte N: ".
#[derive(Debug, thiserror::Error)]
pub enum ContainerError {
    #[error("it does not start with the magic number")]
    BadMagic,
    #[error("it is cut short")]
    Truncated,
    #[error("its version is {0}, and only those up to {NEWEST_VERSION} are known")]
    UnknownVersion(u64),
    #[error("its entries lie outside it")]
    RecordOutside,
    #[error("its offload kind, {0}, is unknown")]
    UnknownOffloadKind(u16),
    #[error("its strings lie outside it, or are too many")]
    BadStrings,
    #[error("its image lies outside it")]
    ImageOutside,
    #[error("the name of its target is longer than {MAX_TARGET_LENGTH} bytes")]
    TargetTooLong,
    #[error("the name of its target holds a NUL")]
    NulInTarget,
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

/// One image of a container, with what the container says about it.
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

    /// Serializes the image as a container of version 1, which LLVM's `release` can read. Returns the bytes, and the
    /// offset of the image in them.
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
            version: 1.into(),
            size: to_u64((image_offset + self.image.len()).next_multiple_of(ALIGNMENT)),
            records_offset: to_u64(size_of::<ContainerHeader>()),
            records_extent: to_u64(size_of::<ImageRecord>()),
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

/// An image for [`write_version_2`].
pub struct ImageWithValues<'a> {
    pub kind: ImageKind,
    pub model: Model,
    /// The keys and values that describe the image. A value may hold any bytes.
    pub values: Vec<(&'a str, Vec<u8>)>,
    pub code: &'a [u8],
}

/// Serializes all `images` as one container of version 2.
pub fn write_version_2(images: &[ImageWithValues]) -> Vec<u8> {
    let pairs_offset = size_of::<ContainerHeader>() + size_of::<ImageRecord>() * images.len();
    let pair_count: usize = images.iter().map(|image| image.values.len()).sum();
    let data_offset = pairs_offset + size_of::<SizedStringPair>() * pair_count;

    // Every value is aligned too, since a runtime may read a binary one in place.
    let mut data = Vec::new();
    let mut append = |bytes: &[u8]| {
        let offset = data_offset + append_c_string(&mut data, bytes);
        pad_to(&mut data, ALIGNMENT);
        to_u64(offset)
    };

    let mut records = Vec::new();
    let mut pairs: Vec<SizedStringPair> = Vec::new();
    for image in images {
        let first_pair_offset = pairs_offset + pairs.as_bytes().len();
        for (key, value) in &image.values {
            pairs.push([append(key.as_bytes()), append(value), to_u64(value.len())]);
        }
        records.push(ImageRecord {
            image_kind: image.kind.0.into(),
            offload_kind: image.model.number().into(),
            flags: U32::ZERO,
            pairs_offset: to_u64(first_pair_offset),
            pair_count: to_u64(image.values.len()),
            image_offset: append(image.code),
            image_size: to_u64(image.code.len()),
        });
    }

    let header = ContainerHeader {
        magic: MAGIC,
        version: 2.into(),
        size: to_u64(data_offset + data.len()),
        records_offset: to_u64(size_of::<ContainerHeader>()),
        records_extent: to_u64(records.len()),
    };
    [header.as_bytes(), records.as_bytes(), pairs.as_bytes(), &data].concat()
}

fn to_u64(number: usize) -> U64 {
    U64::new(number as u64)
}

/// Reads the images of the containers that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Result<Vec<Container>> {
    let mut images = Vec::new();
    let mut rest = &section[..];
    while let Some(next) = after_padding(rest) {
        let offset = section.len() - next.len();
        let size = read_one(section, next, &mut images).map_err(|cause| FormatError::Container { offset, cause })?;
        rest = &next[size..];
    }
    Ok(images)
}

/// Adds to `images` those of the container at the start of `rest`, and returns the container's size in bytes. `rest` is
/// a suffix of `section`, so that the images can share the section's buffer.
fn read_one(section: &Bytes, rest: &[u8], images: &mut Vec<Container>) -> Result<usize, ContainerError> {
    let header = read_header(rest)?;
    let bytes = span(rest, 0, header.size.get()).ok_or(ContainerError::Truncated)?;
    if bytes.len() < size_of::<ContainerHeader>() {
        return Err(ContainerError::RecordOutside);
    }

    let version = header.version.get();
    let record_count = if version == 1 { 1 } else { header.records_extent.get() };
    let records: &[ImageRecord] =
        array_at(bytes, header.records_offset.get(), record_count).ok_or(ContainerError::RecordOutside)?;
    let mut strings = StringReader { bytes, version, allowed_bytes: MAX_STRING_BYTES_PER_BYTE * bytes.len() };
    for record in records {
        if version > 1 && record.flags.get() & METADATA_ONLY != 0 {
            continue;
        }

        let offload_kind = record.offload_kind.get();
        let image = span(bytes, record.image_offset.get(), record.image_size.get());
        let container = Container {
            kind: ImageKind(record.image_kind.get()),
            model: Model::from_number(offload_kind).ok_or(ContainerError::UnknownOffloadKind(offload_kind))?,
            strings: strings.read(record).ok_or(ContainerError::BadStrings)?,
            image: section.slice_ref(image.ok_or(ContainerError::ImageOutside)?),
        };
        for name in [container.get("triple"), container.get("arch")] {
            if name.len() > MAX_TARGET_LENGTH {
                return Err(ContainerError::TargetTooLong);
            }
            if name.contains('\0') {
                return Err(ContainerError::NulInTarget);
            }
        }
        images.push(container);
    }
    Ok(bytes.len())
}

fn read_header(bytes: &[u8]) -> Result<ContainerHeader, ContainerError> {
    if !is_container(bytes) {
        return Err(ContainerError::BadMagic);
    }

    // The version is checked first, because another version may have another header.
    let version = integer_at::<4>(bytes, MAGIC.len() as u64).ok_or(ContainerError::Truncated)?;
    if !(1..=u64::from(NEWEST_VERSION)).contains(&version) {
        return Err(ContainerError::UnknownVersion(version));
    }
    record_at(bytes, 0).ok_or(ContainerError::Truncated)
}

/// Returns the `count` records at `offset`, if they are in bounds.
fn array_at<T: FromBytes + Immutable>(bytes: &[u8], offset: u64, count: u64) -> Option<&[T]> {
    <[T]>::ref_from_bytes(span(bytes, offset, count.checked_mul(size_of::<T>() as u64)?)?).ok()
}

/// Reads the keys and values of the images of one container.
struct StringReader<'a> {
    bytes: &'a [u8],
    version: u32,
    /// What is left of the limit that [`MAX_STRING_BYTES_PER_BYTE`] sets for the whole container.
    allowed_bytes: usize,
}

impl StringReader<'_> {
    /// Returns the keys and values of `record`, unless they are out of bounds or exceed the limits.
    fn read(&mut self, record: &ImageRecord) -> Option<Vec<(String, String)>> {
        let offset = record.pairs_offset.get();
        let count = record.pair_count.get();
        if count > MAX_STRING_PAIRS {
            return None;
        }

        let mut strings = Vec::new();
        if self.version == 1 {
            for [key_offset, value_offset] in array_at::<StringPair>(self.bytes, offset, count)? {
                strings.push(self.with_key(*key_offset, c_string_at(self.bytes, value_offset.get())?)?);
            }
        } else {
            for [key_offset, value_offset, value_size] in array_at::<SizedStringPair>(self.bytes, offset, count)? {
                let value = span(self.bytes, value_offset.get(), value_size.get())?;
                strings.push(self.with_key(*key_offset, String::from_utf8_lossy(value).into_owned())?);
            }
        }
        Some(strings)
    }

    /// Returns the key at `key_offset` with `value`, and counts both against the limit. Each counts with its NUL, so
    /// that many records that share empty strings are limited too.
    fn with_key(&mut self, key_offset: U64, value: String) -> Option<(String, String)> {
        let key = c_string_at(self.bytes, key_offset.get())?;
        self.allowed_bytes = self.allowed_bytes.checked_sub(key.len() + 1 + value.len() + 1)?;
        Some((key, value))
    }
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

    /// Returns a container of version 2 with the sample for each of `archs`.
    fn version_2(archs: &[&str]) -> Vec<u8> {
        let mut images = Vec::new();
        for &arch in archs {
            let values = vec![("triple", "amdgcn-amd-amdhsa".into()), ("arch", arch.into())];
            images.push(ImageWithValues { kind: ImageKind::BITCODE, model: Model::Hip, values, code: b"image" });
        }
        write_version_2(&images)
    }

    #[test]
    fn version_2_gives_each_image_and_skips_records_without_one() {
        let mut bytes = [version_2(&["gfx908", "gfx90a", "gfx942"]), sample().write(THIS).0].concat();
        let flags_of_first_record = size_of::<ContainerHeader>() + std::mem::offset_of!(ImageRecord, flags);
        bytes[flags_of_first_record] = METADATA_ONLY as u8;

        let images = read_all(&bytes.into()).unwrap();
        assert_eq!(images.iter().map(|image| image.get("arch")).collect::<Vec<_>>(), ["gfx90a", "gfx942", "gfx90a"]);
        assert_eq!(images[0], sample());
    }

    #[test]
    fn a_target_with_a_nul_is_an_error() {
        assert!(read_all(&version_2(&["gfx\090a"]).into()).unwrap_err().to_string().contains("holds a NUL"));
    }

    #[test]
    fn every_truncation_is_an_error_and_no_damage_panics() {
        assert_damage_is_handled(sample().write(THIS).0);
        assert_damage_is_handled(version_2(&["gfx90a", "gfx942"]));
    }

    fn assert_damage_is_handled(whole: Vec<u8>) {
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
