//! LLVM's OffloadBinary: one device image with the strings that describe it.

use super::{c_string_at, integer_at, pad_to, put, span};
use bytes::Bytes;
use serde::Serialize;

const MAGIC: [u8; 4] = [0x10, 0xFF, 0x10, 0xAD];
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;
/// Far above the handful that compilers write; keeps a damaged count from taking all memory.
const MOST_STRINGS: u64 = 1024;
/// Strings may overlap, so a small container could name a great deal of text.
const MOST_TEXT_PER_BYTE: usize = 4;
const LONGEST_TARGET: usize = 256;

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

    /// LLVM 21 renumbered HIP without changing the container's version.
    pub fn number(self, llvm_major: u32) -> u16 {
        match self {
            Self::None => 0,
            Self::OpenMp => 1,
            Self::Cuda => 2,
            Self::Hip if llvm_major < 21 => 3,
            Self::Hip => 4,
            Self::Sycl => 8,
        }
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
    pub fn write(&self, llvm_major: u32) -> (Vec<u8>, usize) {
        let pairs_at = HEADER_SIZE + ENTRY_SIZE;
        let table_at = pairs_at + 16 * self.strings.len() as u64;
        let (mut pairs, mut table) = (Vec::new(), vec![0]);
        for text in self.strings.iter().flat_map(|(key, value)| [key, value]) {
            put::<8>(&mut pairs, table_at + table.len() as u64);
            table.extend(text.bytes().chain([0]));
        }
        pad_to(&mut table, 8);
        let (image_at, image_size) = (table_at + table.len() as u64, self.image.len() as u64);

        let mut out = MAGIC.to_vec();
        put::<4>(&mut out, 1);
        for field in [(image_at + image_size).next_multiple_of(8), HEADER_SIZE, ENTRY_SIZE] {
            put::<8>(&mut out, field);
        }
        put::<2>(&mut out, self.kind.0.into());
        put::<2>(&mut out, self.model.number(llvm_major).into());
        put::<4>(&mut out, 0);
        for field in [pairs_at, self.strings.len() as u64, image_at, image_size] {
            put::<8>(&mut out, field);
        }
        out.extend(pairs);
        out.extend(table);
        out.extend_from_slice(&self.image);
        pad_to(&mut out, 8);
        (out, image_at as usize)
    }
}

/// Reads the containers that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Result<Vec<Container>, String> {
    let mut containers = Vec::new();
    let mut rest = &section[..];
    // A linker that joins sections may put zeros between them.
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        let offset = section.len() - rest.len();
        let (container, size) =
            read(section, rest).map_err(|cause| format!("damaged offload container at byte {offset}: {cause}"))?;
        containers.push(container);
        rest = &rest[size..];
    }
    Ok(containers)
}

fn read(section: &Bytes, rest: &[u8]) -> Result<(Container, usize), String> {
    if !is_container(rest) {
        return Err("it does not start with the magic number".into());
    }
    let cut_short = "it is cut short";
    match integer_at::<4>(rest, 4).ok_or(cut_short)? {
        1 => {}
        version => return Err(format!("its version is {version}, and only 1 is known")),
    }
    let bytes = integer_at::<8>(rest, 8).and_then(|size| span(rest, 0, size)).ok_or(cut_short)?;
    let entry =
        integer_at::<8>(bytes, 16).and_then(|at| span(bytes, at, ENTRY_SIZE)).ok_or("its entry lies outside it")?;
    let field = |at| integer_at::<8>(entry, at).unwrap_or_default();
    let model = (field(0) >> 16) as u16;
    let pairs = span(bytes, field(8), field(16).saturating_mul(16)).filter(|_| field(16) <= MOST_STRINGS);
    let strings = pairs.and_then(|pairs| {
        let mut room = MOST_TEXT_PER_BYTE * bytes.len();
        let mut text = |pair, at| {
            let text = c_string_at(bytes, integer_at::<8>(pair, at)?)?;
            room = room.checked_sub(text.len())?;
            Some(text)
        };
        pairs.chunks(16).map(|pair| Some((text(pair, 0)?, text(pair, 8)?))).collect()
    });
    let container = Container {
        kind: ImageKind(field(0) as u16),
        model: Model::from_number(model).ok_or_else(|| format!("its offload kind, {model}, is unknown"))?,
        strings: strings.ok_or("its strings lie outside it, or are too many")?,
        image: section.slice_ref(span(bytes, field(24), field(32)).ok_or("its image lies outside it")?),
    };
    if container.get("triple").len().max(container.get("arch").len()) > LONGEST_TARGET {
        return Err(format!("the name of its target is longer than {LONGEST_TARGET} bytes"));
    }
    Ok((container, bytes.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Container {
        Container::new(ImageKind::BITCODE, Model::Hip, "amdgcn-amd-amdhsa", "gfx90a", Bytes::from_static(b"image"))
    }

    #[test]
    fn both_numberings_read_back_across_padding() {
        let section = [sample().write(19).0, vec![0; 8], sample().write(22).0].concat();
        assert_eq!(read_all(&section.into()).unwrap(), [sample(), sample()]);
    }

    #[test]
    fn every_truncation_is_an_error_and_no_damage_panics() {
        let whole = sample().write(22).0;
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
