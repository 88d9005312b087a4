//! The records by which host code names its kernels and device variables.
//!
//! They are read from objects and from bitcode, and the registration object walks and writes them. All of that goes by
//! the two tables here.

use super::container::Model;
use super::{little_endian, span};
use crate::versions;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Reserved,
    Version,
    Model,
    Flags,
    Address,
    Name,
    Size,
    Data,
    Auxiliary,
}

/// The type of a field. It displays as in IR.
#[derive(Clone, Copy)]
pub enum Scalar {
    Integer { bits: u64 },
    Pointer,
}

const I16: Scalar = Scalar::Integer { bits: 16 };
const I32: Scalar = Scalar::Integer { bits: 32 };
const I64: Scalar = Scalar::Integer { bits: 64 };

const NARROW: &[(Field, Scalar)] = &[
    (Field::Address, Scalar::Pointer),
    (Field::Name, Scalar::Pointer),
    (Field::Size, I64),
    (Field::Flags, I32),
    (Field::Data, I32),
];

const WIDE: &[(Field, Scalar)] = &[
    (Field::Reserved, I64),
    (Field::Version, I16),
    (Field::Model, I16),
    (Field::Flags, I32),
    (Field::Address, Scalar::Pointer),
    (Field::Name, Scalar::Pointer),
    (Field::Size, I64),
    (Field::Data, I64),
    (Field::Auxiliary, Scalar::Pointer),
];

/// What a wide record has in [`Field::Version`].
pub const WIDE_VERSION: u64 = 1;

impl Scalar {
    fn size(self) -> u64 {
        match self {
            Self::Integer { bits } => bits / 8,
            Self::Pointer => 8,
        }
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Integer { bits } => write!(out, "i{bits}"),
            Self::Pointer => out.write_str("ptr"),
        }
    }
}

/// Values of `flags & 7` in a CUDA or HIP record that has a size.
pub const MANAGED: u32 = 1;
pub const SURFACE: u32 = 2;
pub const TEXTURE: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    /// Up to LLVM 20, each model has its own.
    Own(Model),
    Shared,
}

const SECTIONS: [(Section, &str); 4] = [
    (Section::Own(Model::OpenMp), "omp_offloading_entries"),
    (Section::Own(Model::Cuda), "cuda_offloading_entries"),
    (Section::Own(Model::Hip), "hip_offloading_entries"),
    (Section::Shared, "llvm_offload_entries"),
];

impl Section {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.strip_suffix("$OE").unwrap_or(name);
        SECTIONS.into_iter().find(|&(_, known)| known == name).map(|(section, _)| section)
    }

    pub fn name(self) -> &'static str {
        SECTIONS.into_iter().find(|&(section, _)| section == self).map_or(SECTIONS[3].1, |(_, name)| name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    pub section: Section,
    /// The larger record of LLVM 20 and later, which states its model.
    pub wide: bool,
}

impl Layout {
    pub const SHARED: Self = Self { section: Section::Shared, wide: true };
    /// Gives the fields of any narrow record.
    pub const NARROW: Self = Self { section: Section::Own(Model::None), wide: false };

    /// The layout in which this build's own clang writes `model`'s records.
    pub fn usual(model: Model) -> Self {
        if versions::THIS.shares_entry_section {
            Self::SHARED
        } else {
            Self { section: Section::Own(model), wide: false }
        }
    }

    /// In order, with no padding between them.
    pub fn fields(self) -> &'static [(Field, Scalar)] {
        if self.wide { WIDE } else { NARROW }
    }

    pub fn record_size(self) -> u64 {
        self.fields().iter().map(|(_, scalar)| scalar.size()).sum()
    }

    pub fn index(self, field: Field) -> Option<usize> {
        self.fields().iter().position(|&(known, _)| known == field)
    }

    pub fn offset(self, field: Field) -> Option<u64> {
        Some(self.fields()[..self.index(field)?].iter().map(|(_, scalar)| scalar.size()).sum())
    }

    pub fn read(self, record: &[u8], field: Field) -> Option<u64> {
        let (_, scalar) = self.fields()[self.index(field)?];
        span(record, self.offset(field)?, scalar.size()).map(little_endian)
    }

    /// The model of a record whose kind field, if it has one, holds `kind`.
    pub fn model(self, kind: u16) -> Model {
        match self.section {
            Section::Own(model) => model,
            Section::Shared => Model::from_number(kind).unwrap_or(Model::None),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub layout: Layout,
    pub model: Model,
    /// The device symbol.
    pub name: String,
    /// 0 for a kernel.
    pub size: u64,
    pub flags: u32,
    /// The record's own host symbol, if another object can refer to it.
    pub symbol: Option<String>,
}

impl Entry {
    /// Whether this is a CUDA or HIP variable of the given class, such as [`MANAGED`].
    pub fn is(&self, class: u32) -> bool {
        matches!(self.model, Model::Cuda | Model::Hip) && self.size != 0 && self.flags & 7 == class
    }

    /// Whether the runtime will look for `name` in the image. A record for OpenMP's `requires` names nothing.
    pub fn names_device_symbol(&self) -> bool {
        !self.name.is_empty() && (self.model != Model::OpenMp || self.flags & 0x10 == 0)
    }
}
