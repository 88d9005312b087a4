//! What the registration of device images must know about the host link.
//!
//! Clang gives each kernel and device variable an *offload entry* in the host object: a record that pairs its host
//! address with its device name. The layout of the record depends on the version of clang.

use super::Model;
use crate::formats::entries::{Layout, OffloadEntry};
use crate::formats::protections::Protection;
use std::collections::BTreeSet;

/// An offload entry, with the host object that holds it.
pub struct HostEntry<'a> {
    pub entry: &'a OffloadEntry,
    /// The name of the object, for messages.
    pub file: &'a str,
    /// The global symbols that the object defines.
    pub defined: &'a [String],
    /// The entry's kernel has been dropped as unused, and must not be registered.
    pub is_dropped: bool,
}

/// The host link that the registration object becomes part of.
pub struct Host<'a> {
    pub triple: &'a str,
    /// The offload entries of the objects that the host linker links.
    pub entries: &'a [HostEntry<'a>],
    /// With `-r`, the suffix on the names of this link's entry sections. A later link does not recognize the renamed
    /// sections, and so does not register their entries again.
    pub section_suffix: Option<&'a str>,
    /// Whether a linker may drop the sections that nothing refers to.
    pub gc_sections: bool,
    /// The control-flow protections that the registration object must have, lest the output lose them.
    pub protections: &'a [&'static Protection],
}

impl Host<'_> {
    pub fn is_coff(&self) -> bool {
        self.triple.contains("windows")
    }

    /// Returns the offload entries that belong to the programming `model`, such as CUDA or OpenMP.
    pub(super) fn entries_of(&self, model: Model) -> impl Iterator<Item = &HostEntry<'_>> {
        self.entries.iter().filter(move |host_entry| host_entry.entry.model == model)
    }

    /// Returns the layouts that the entries of `model` have. The set is never empty: if `model` has no entries, it
    /// holds the model's default layout.
    pub(super) fn layouts(&self, model: Model) -> BTreeSet<Layout> {
        let found: BTreeSet<Layout> = self.entries_of(model).map(|host_entry| host_entry.entry.layout).collect();
        if found.is_empty() { BTreeSet::from([Layout::default_for(model)]) } else { found }
    }
}
