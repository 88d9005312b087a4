//! The records by which host code names its kernels and device variables.

use super::container::Model;

pub const NARROW_RECORD: u64 = 32;
pub const WIDE_RECORD: u64 = 56;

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
    /// The 56-byte record of LLVM 20 and later, which states its model.
    pub wide: bool,
}

impl Layout {
    pub fn record_size(self) -> u64 {
        if self.wide { WIDE_RECORD } else { NARROW_RECORD }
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
