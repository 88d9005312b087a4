//! Finds the input files of a link and the device code in them, and works out which of them the host linker links.
//!
//! Device code is linked before the host linker runs. The device image must hold the kernels of every host object that
//! ends up in the program, so offlink has to predict the host link: [`walk`] opens the files that the command line
//! names, [`search`] finds libraries on the search path, and [`extraction`] decides which members are extracted.
//! [`gc`] finds the kernels that the linked host code cannot launch.

mod extraction;
pub mod gc;
pub mod library;
mod list;
mod object;
mod search;
mod vendor;
mod walk;

pub use list::{Inputs, OriginKind};
pub use object::{BareDeviceCode, FileKind, InputFile, Object, thin_archive_members};
pub use walk::gather;

use crate::formats::container::Model;
use crate::formats::device_elf;
use crate::target::{self, Target};
use bytes::Bytes;
use std::ops::Range;

index_vec::define_index_type! {
    /// The position of an object file or an archive member in [`Inputs::objects`].
    pub struct ObjectIndex = u32;
}

/// Consecutive objects: one file, or all the members of one archive.
type ObjectRange = Range<ObjectIndex>;

/// Returns each index in `range`. A `Range` of a newtype is not an iterator itself.
fn indices_in(range: &ObjectRange) -> impl Iterator<Item = ObjectIndex> + use<> {
    (range.start.index()..range.end.index()).map(ObjectIndex::new)
}

/// The condition under which a [`DeviceInput`] is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Always,
    /// The input is lazy, as is an archive member that the host linker does not extract. It is linked, whole, if device
    /// code refers to a symbol that it defines.
    IfReferenced,
    /// The input is part of a device library. It is lazy too, but exports nothing. The user's definitions prevail over
    /// the library's.
    Library,
}

/// One image of device code that may go into a device link.
#[derive(Clone, Debug)]
pub struct DeviceInput {
    /// The user's file, as `file` or `archive(member)`.
    pub name: String,
    pub target: Target,
    /// The programming model, such as OpenMP or HIP, or `None` for bare device code.
    pub model: Model,
    /// The target features, from the `feature` string of the image's offload container.
    pub features: String,
    pub image: Bytes,
    pub need: Need,
    /// The end of the sentence "It is linked because ...".
    pub reason: String,
    /// The module ID of an object that `nvcc -dc` has made. The host code of such an object calls a registration
    /// function whose name ends in this ID, and the device link must define that function. The field is `None` for
    /// other inputs, and if another device link has already defined the function.
    pub module_id: Option<String>,
}

impl DeviceInput {
    pub fn is_openmp(&self) -> bool {
        self.model == Model::OpenMp
    }

    /// Returns whether the image can be linked for `target`, and if so [how near](Target::distance_to) its own target
    /// is.
    pub fn fit_for(&self, target: &Target) -> Option<u32> {
        let fits_any_target = self.target.triple.is_empty() && self.model == Model::None;
        if fits_any_target {
            Some(0)
        } else {
            target.distance_to(&self.target, crate::bitcode::is_bitcode(&self.image))
        }
    }

    /// Returns 0 for an input of the link for `target`, unless its code is for an older or a generic GPU.
    pub fn distance_from(&self, target: &Target) -> u32 {
        self.fit_for(target).unwrap_or(0)
    }

    /// Returns whether the image is text for a target's own assembler, such as PTX.
    pub fn is_assembly(&self) -> bool {
        !crate::bitcode::is_bitcode(&self.image)
            && !device_elf::is_elf(&self.image)
            && target::format_of_assembly(&self.image).is_some()
    }
}
