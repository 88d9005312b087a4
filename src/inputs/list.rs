//! The result of reading a link's inputs: all objects and archive members, which of them the host linker links, and
//! which arguments of its command line they come from.

use super::extraction::{self, LinkReason, LinkReasons, LinkStep, Referrer};
use super::{BareDeviceCode, DeviceInput, FileKind, InputFile, Need, Object, ObjectIndex, ObjectRange};
use crate::args::host::{Flavor, HostCommandLine};
use crate::error::{Error, Result};
use crate::formats::script;
use crate::names::demangle;
use crate::target::Target;
use bytes::Bytes;
use index_vec::IndexVec;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

/// One mention of a file on the host linker's command line, directly or through a linker script.
pub struct Origin {
    /// The indices of the arguments: the file's path, or an option with its value.
    pub arguments: Range<usize>,
    /// The positions of the file, or of its members, in [`Inputs::objects`].
    pub objects: Range<usize>,
    pub kind: OriginKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OriginKind {
    /// The arguments stand for just these objects, and all of them are linked.
    Named,
    /// The arguments name a linker script, and all objects of this file are linked through it.
    ThroughScript,
    /// The file is an archive, whose members are extracted as needed.
    Searched,
}

/// An archive, under the name by which it was first opened.
pub(super) struct Archive {
    pub path: PathBuf,
    pub members: ObjectRange,
}

#[derive(Default)]
pub struct Inputs {
    /// Every file and archive member, linked or not, in the order in which they were first opened.
    pub objects: IndexVec<ObjectIndex, Object>,
    pub origins: Vec<Origin>,
    /// The library search path, without the directories that are built into the host linker.
    pub search_dirs: Vec<PathBuf>,
    /// The libraries on the command line, as arguments for another link.
    pub libraries: Vec<OsString>,
    pub(super) link_reasons: LinkReasons,
    /// The objects that are linked unconditionally, once for each time that they are named.
    pub(super) named_objects: Vec<ObjectIndex>,
    pub(super) archives: Vec<Archive>,
    /// The files and libraries that the command line or a linker script names, and that were not found.
    pub(super) missing: Vec<String>,
    /// The symbols that options and linker scripts declare as undefined.
    pub(super) undefined: Vec<String>,
    /// The symbol of the last `ENTRY` in a linker script.
    pub(super) script_entry: Option<String>,
}

impl Inputs {
    /// Reads the `files` of a device link that has no host link. Archive members are extracted as lld would extract
    /// them. If that leaves the link without any device code, all members are linked.
    pub fn from_files(files: &[(PathBuf, Bytes)]) -> Result<Self> {
        let mut inputs = Self::default();
        let mut steps = Vec::new();
        for (path, bytes) in files {
            let file = InputFile::read(path, bytes.clone(), BareDeviceCode::ForGpu)?;
            if !file.is_archive && file.objects[0].kind == FileKind::Unknown {
                let cause = "it is not an object, an archive, a container, bitcode or a .ll file";
                return Err(Error::input(path.display(), cause));
            }
            let objects = inputs.add_objects(file.objects);
            steps.push(if file.is_archive { LinkStep::AddLazy(objects) } else { LinkStep::Add(objects) });
        }

        let line = HostCommandLine { flavor: Flavor::Lld, ..HostCommandLine::default() };
        inputs.link_reasons = extraction::predict(&inputs.objects, &steps, &line, &[])?;
        if inputs.linked().all(|object| object.images.is_empty()) {
            inputs.link_reasons.raw.fill(Some(LinkReason::Named));
        }
        Ok(inputs)
    }

    /// Appends the `objects` of one file, and returns their indices.
    pub(super) fn add_objects(&mut self, objects: Vec<Object>) -> ObjectRange {
        let start = self.objects.next_idx();
        self.objects.extend(objects);
        start..self.objects.next_idx()
    }

    /// Returns the objects that the host linker links. An extracted archive member without device code may be missing,
    /// because extraction is predicted only if it matters to the device link.
    pub fn linked(&self) -> impl Iterator<Item = &Object> + Clone {
        let with_reasons = self.objects.iter().zip(&self.link_reasons);
        with_reasons.filter(|(_, reason)| reason.is_some()).map(|(object, _)| object)
    }

    /// Returns the objects that the host linker links whatever their symbols are.
    pub fn linked_unconditionally(&self) -> impl Iterator<Item = &Object> {
        let with_reasons = self.objects.iter().zip(&self.link_reasons);
        with_reasons.filter(|(_, reason)| **reason == Some(LinkReason::Named)).map(|(object, _)| object)
    }

    /// Returns the objects that the host linker links more than once, with one item for each repetition. For example,
    /// `a.o a.o a.o` gives `a.o` twice.
    pub fn linked_again(&self) -> impl Iterator<Item = &Object> {
        let mut seen = HashSet::new();
        for (object, reason) in self.link_reasons.iter_enumerated() {
            if matches!(reason, Some(LinkReason::Extracted { .. })) {
                seen.insert(object);
            }
        }

        let mut repeated = Vec::new();
        for &object in &self.named_objects {
            if !seen.insert(object) {
                repeated.push(&self.objects[object]);
            }
        }
        repeated.into_iter()
    }

    /// Returns the members of all archives, whether or not they are linked.
    pub fn archive_members(&self) -> impl Iterator<Item = &Object> {
        self.archives.iter().flat_map(|archive| &self.objects[archive.members.clone()])
    }

    /// Returns whether the host linker links the object at position `object` of [`Self::objects`].
    pub fn is_linked(&self, object: usize) -> bool {
        self.link_reasons[object].is_some()
    }

    /// Merges the origins of a list of objects into one, so that the objects can replace the list on the command line.
    ///
    /// libtool passes a long list of objects as a linker script with one `INPUT` command. This function changes nothing
    /// unless the origin at index `first` is such a script, and all later origins are its objects.
    pub(super) fn merge_origins_of_list(&mut self, first: usize) {
        let [list, listed @ ..] = &self.origins[first..] else { return };
        if listed.is_empty() {
            return;
        }
        let text = str::from_utf8(&self.objects[list.objects.start].bytes).unwrap_or_default();
        if script::length_of_input_list(text) != Some(listed.len()) {
            return;
        }

        let mut objects = list.objects.end..list.objects.end;
        for origin in listed {
            let is_adjacent = origin.objects.start == objects.end;
            if origin.kind != OriginKind::ThroughScript || !is_adjacent || !self.has_only_object_files(origin) {
                return;
            }
            objects.end = origin.objects.end;
        }

        let merged = Origin { arguments: list.arguments.clone(), objects, kind: OriginKind::Named };
        self.origins.truncate(first + 1);
        self.origins.push(merged);
    }

    fn has_only_object_files(&self, origin: &Origin) -> bool {
        let objects = &self.objects.raw[origin.objects.clone()];
        objects.iter().all(|object| matches!(object.kind, FileKind::Native | FileKind::Bitcode))
    }

    /// Returns the positions of the objects that cannot be replaced by an edited copy on the host linker's command
    /// line.
    ///
    /// One kind is an object that a linker script names, unless [`Self::merge_origins_of_list`] has found the script to
    /// be a plain list. The other kind is a member of an archive that is named twice, once to be searched and once to
    /// be linked whole.
    pub fn irreplaceable(&self) -> HashSet<usize> {
        let mut irreplaceable = HashSet::new();
        let mut first_kinds = HashMap::new();
        for origin in &self.origins {
            for object in origin.objects.clone() {
                let first_kind = *first_kinds.entry(object).or_insert(origin.kind);
                if origin.kind == OriginKind::ThroughScript || origin.kind != first_kind {
                    irreplaceable.insert(object);
                }
            }
        }
        irreplaceable
    }

    /// Returns all the device code that could go into `target`'s image, in link order.
    pub fn device_inputs(&self, target: &Target) -> Result<Vec<DeviceInput>> {
        let mut inputs = Vec::new();
        for (object, link_reason) in self.objects.iter().zip(&self.link_reasons) {
            let (need, reason) = match link_reason {
                Some(link_reason) => (Need::Always, self.describe(link_reason)),
                None => (Need::IfReferenced, String::new()),
            };

            // If an object has both PTX and other code for the same GPU, the PTX is a second copy of that code, which
            // is there for the GPU driver's JIT. Linking both would define everything twice.
            let has_binary = object.images_for(target).any(|image| !image.is_assembly());
            for image in object.images_for(target) {
                if has_binary && image.is_assembly() {
                    continue;
                }
                inputs.push(DeviceInput { need, reason: reason.clone(), ..image.clone() });
            }

            for input in self.vendor_code(object, need, target)? {
                inputs.push(DeviceInput { reason: reason.clone(), ..input });
            }
        }
        Ok(inputs)
    }

    /// Returns the device code of all objects, linked or not, that is not for `target`.
    pub fn inputs_for_other_targets(&self, target: &Target) -> Vec<DeviceInput> {
        self.objects.iter().flat_map(|object| object.images_for_others(target)).cloned().collect()
    }

    /// Returns `reason` as the end of the sentence "It is linked because ...".
    fn describe(&self, reason: &LinkReason) -> String {
        match reason {
            LinkReason::Named => "it is on the command line".to_owned(),
            LinkReason::Extracted { symbol, referrer: Referrer::CommandLine } => {
                format!("the command line needs `{}`", demangle(symbol))
            }
            LinkReason::Extracted { symbol, referrer: Referrer::Object(object) } => {
                format!("the host code of {} needs `{}`", self.objects[*object].name, demangle(symbol))
            }
        }
    }
}
