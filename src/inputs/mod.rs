//! Finds the files of a link and the device code in them, and works out which the host linker takes.

mod follow;
pub mod library;
mod list;
mod object;
mod search;
mod vendor;
mod walk;

pub use list::{Inputs, OriginKind};
pub use object::{DeviceFiles, FileKind, Object, read_objects};
pub use walk::gather;

use crate::formats::container::Model;
use crate::formats::device_elf;
use crate::target::{self, Target};
use bytes::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Always,
    /// An archive member that the host does not take. It is linked, whole, if device code needs a symbol of it.
    IfReferenced,
    /// Part of a device library: linked like such a member, but it exports nothing and yields to the user's code.
    Library,
}

/// One image of device code.
#[derive(Clone, Debug)]
pub struct DeviceInput {
    /// The user's file, as `file` or `archive(member)`.
    pub name: String,
    pub target: Target,
    pub model: Model,
    pub features: String,
    pub image: Bytes,
    pub need: Need,
    /// Ends the sentence "It is linked because ...".
    pub reason: String,
    /// For the vendor's own code: the ID under which its host code waits to be registered, if only this link can do that.
    pub module_id: Option<String>,
}

impl DeviceInput {
    pub fn is_openmp(&self) -> bool {
        self.model == Model::OpenMp
    }

    /// Whether it is text for a target's own assembler, such as PTX.
    pub fn is_assembly(&self) -> bool {
        !crate::bitcode::is_bitcode(&self.image)
            && !device_elf::is_elf(&self.image)
            && target::format_of_assembly(&self.image).is_some()
    }
}
