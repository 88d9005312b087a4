//! Offload entries: the records by which host code names its kernels and device variables.
//!
//! clang emits one entry for each kernel or variable into a special section of the host object. At start-up, the
//! program walks that section to register the kernels and variables with the runtime of their programming *model*, such
//! as OpenMP or HIP. An entry is *narrow* before LLVM 20, and *wide* from then on.
//!
//! offlink reads entries from objects and from bitcode, and generates the code that walks and writes entries. Both the
//! readers and the generator follow the two tables of fields here.

use super::container::Model;
use super::{little_endian, span};
use crate::versions;

/// A field of an offload entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Reserved,
    Version,
    /// The programming model, which LLVM calls the offload kind.
    Model,
    Flags,
    /// The address by which host code identifies the kernel or variable.
    Address,
    /// A pointer to the name of the device symbol.
    Name,
    /// The size of a variable in bytes, or 0 for a kernel.
    Size,
    /// An integer whose meaning depends on the model and the flags.
    Data,
    /// A second pointer, whose meaning depends on the model and the flags.
    Auxiliary,
}

/// The type of a field. It is displayed as in LLVM IR.
#[derive(Clone, Copy)]
pub enum Scalar {
    Integer { bits: u64 },
    Pointer,
}

const I16: Scalar = Scalar::Integer { bits: 16 };
const I32: Scalar = Scalar::Integer { bits: 32 };
const I64: Scalar = Scalar::Integer { bits: 64 };

const NARROW_FIELDS: &[(Field, Scalar)] = &[
    (Field::Address, Scalar::Pointer),
    (Field::Name, Scalar::Pointer),
    (Field::Size, I64),
    (Field::Flags, I32),
    (Field::Data, I32),
];

const WIDE_FIELDS: &[(Field, Scalar)] = &[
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

/// The value that a wide entry has in [`Field::Version`].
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

/// The flag of an OpenMP entry that stands for a `requires` directive.
const OPENMP_REQUIRES_FLAG: u32 = 0x10;
/// The flags that give the class of a CUDA or HIP variable, such as one of the three below.
const VARIABLE_CLASS_MASK: u32 = 7;
/// The class of a `__managed__` variable.
pub const MANAGED: u32 = 1;
/// The class of a surface reference.
pub const SURFACE: u32 = 2;
/// The class of a texture reference.
pub const TEXTURE: u32 = 3;

/// A section that holds offload entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntrySection {
    /// Up to LLVM 20, each programming model has a section of its own.
    PerModel(Model),
    /// Later versions put the entries of all models in one section.
    Shared,
}

const SHARED_SECTION_NAME: &str = "llvm_offload_entries";
const SECTION_NAMES: [(EntrySection, &str); 4] = [
    (EntrySection::PerModel(Model::OpenMp), "omp_offloading_entries"),
    (EntrySection::PerModel(Model::Cuda), "cuda_offloading_entries"),
    (EntrySection::PerModel(Model::Hip), "hip_offloading_entries"),
    (EntrySection::Shared, SHARED_SECTION_NAME),
];

impl EntrySection {
    /// Returns the section called `name`, if that is one of offload entries. In COFF, the name has the suffix `$OE`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.strip_suffix("$OE").unwrap_or(name);
        let (section, _) = SECTION_NAMES.into_iter().find(|&(_, known)| known == name)?;
        Some(section)
    }

    /// Returns the section's name in ELF. A model that never had a section of its own gets the shared one.
    pub fn name(self) -> &'static str {
        match SECTION_NAMES.into_iter().find(|&(section, _)| section == self) {
            Some((_, name)) => name,
            None => SHARED_SECTION_NAME,
        }
    }
}

/// Where offload entries are, and which fields they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    pub section: EntrySection,
    /// Whether the entries are the larger ones of LLVM 20 and later, which have a field for their model.
    pub wide: bool,
}

impl Layout {
    pub const SHARED: Self = Self { section: EntrySection::Shared, wide: true };
    /// A layout for looking up the fields of a narrow entry, whatever its model is.
    pub const NARROW: Self = Self { section: EntrySection::PerModel(Model::None), wide: false };

    /// Returns the layout in which the clang of this build's LLVM version writes the entries of `model`.
    pub fn default_for(model: Model) -> Self {
        if versions::THIS.shares_entry_section {
            Self::SHARED
        } else {
            Self { section: EntrySection::PerModel(model), wide: false }
        }
    }

    /// Returns the fields in order. There is no padding between them.
    pub fn fields(self) -> &'static [(Field, Scalar)] {
        if self.wide { WIDE_FIELDS } else { NARROW_FIELDS }
    }

    /// Returns the size of one entry in bytes.
    pub fn record_size(self) -> u64 {
        self.fields().iter().map(|(_, scalar)| scalar.size()).sum()
    }

    /// Returns the position of `field` among the fields, if this layout has it.
    pub fn index(self, field: Field) -> Option<usize> {
        self.fields().iter().position(|&(known, _)| known == field)
    }

    /// Returns the byte offset of `field` in an entry, if this layout has it.
    pub fn offset(self, field: Field) -> Option<u64> {
        let earlier_fields = &self.fields()[..self.index(field)?];
        Some(earlier_fields.iter().map(|(_, scalar)| scalar.size()).sum())
    }

    /// Returns the value of `field` in the entry at the start of `record`, without any relocation applied.
    pub fn read(self, record: &[u8], field: Field) -> Option<u64> {
        let (_, scalar) = self.fields()[self.index(field)?];
        span(record, self.offset(field)?, scalar.size()).map(little_endian)
    }

    /// Returns the model of an entry. A per-model section decides that by itself. In the shared section the model comes
    /// from `kind`, which is the value of the entry's [`Field::Model`].
    pub fn model(self, kind: u16) -> Model {
        match self.section {
            EntrySection::PerModel(model) => model,
            EntrySection::Shared => Model::from_number(kind).unwrap_or(Model::None),
        }
    }
}

/// One offload entry of a host object.
#[derive(Clone, Debug)]
pub struct OffloadEntry {
    pub layout: Layout,
    pub model: Model,
    /// The name of the device symbol.
    pub name: String,
    /// The size of a variable, or 0 for a kernel.
    pub size: u64,
    pub flags: u32,
    /// The host symbol of the entry itself, if another object can refer to it.
    pub symbol: Option<String>,
    /// Where the entry is in its object, unless that is bitcode.
    pub position: Option<EntryPosition>,
}

#[derive(Clone, Copy, Debug)]
pub struct EntryPosition {
    /// The index of the section.
    pub section: usize,
    pub offset: u64,
}

impl OffloadEntry {
    /// Returns whether this is a kernel that host code can launch only through the entry's address. SYCL's runtime
    /// finds its kernels by name, and an OpenMP entry with flags is a constructor or the like.
    pub fn is_kernel(&self) -> bool {
        matches!(self.model, Model::OpenMp | Model::Cuda | Model::Hip)
            && self.size == 0
            && self.flags == 0
            && !self.name.is_empty()
    }

    /// Returns whether this is a CUDA or HIP variable of the given class, such as [`MANAGED`].
    pub fn is_variable_of_class(&self, class: u32) -> bool {
        matches!(self.model, Model::Cuda | Model::Hip) && self.size != 0 && self.flags & VARIABLE_CLASS_MASK == class
    }

    /// Returns whether the runtime will look for `name` in the device image.
    pub fn names_device_symbol(&self) -> bool {
        let is_requires_directive = self.model == Model::OpenMp && self.flags & OPENMP_REQUIRES_FLAG != 0;
        !self.name.is_empty() && !is_requires_directive
    }
}
