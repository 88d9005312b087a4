//! The objects of a link, and which of them the host linker takes.

use super::{DeviceFiles, DeviceInput, FileKind, Need, Object, follow, read_objects};
use crate::args::host::{Flavor, HostLine};
use crate::error::{Error, Result};
use crate::formats::script;
use crate::target::Target;
use bytes::Bytes;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

/// One thing that the host linker does, in its order.
pub(super) enum Step {
    /// Takes these objects, unless it has already.
    Take(Range<usize>),
    /// Takes those of these that define a symbol that it needs.
    Offer(Range<usize>),
    GroupStart,
    GroupEnd,
}

/// Why the host linker takes an object.
#[derive(Clone, PartialEq)]
pub(super) enum Taken {
    Named,
    For { symbol: String, needed_by: Option<usize> },
}

/// One place where the command line leads to a file.
pub struct Origin {
    /// The file's path, or an option with its value.
    pub arguments: Range<usize>,
    pub objects: Range<usize>,
    pub kind: OriginKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OriginKind {
    /// The words stand for just these objects, and all of them are linked.
    Named,
    /// The words name a linker script, and all objects of this file are linked through it.
    ThroughScript,
    /// The file is an archive, whose members are linked as needed.
    Searched,
}

#[derive(Default)]
pub struct Inputs {
    pub objects: Vec<Object>,
    pub origins: Vec<Origin>,
    pub search_dirs: Vec<PathBuf>,
    /// The libraries on the line, as words for another link.
    pub libraries: Vec<OsString>,
    pub(super) taken: Vec<Option<Taken>>,
    /// The objects that the line names outright, once for each time that it does.
    pub(super) namings: Vec<usize>,
}

impl Inputs {
    /// For a device link alone. Members are taken as lld would take them. If that links no device code, all are.
    pub fn from_files(files: &[(PathBuf, Bytes)]) -> Result<Self> {
        let (mut inputs, mut steps) = (Self::default(), Vec::new());
        for (path, bytes) in files {
            let (objects, is_archive) = read_objects(path, bytes.clone(), DeviceFiles::Device)?;
            if !is_archive && objects[0].kind == FileKind::Unknown {
                let cause = "it is not an object, an archive, a container, bitcode or a .ll file";
                return Err(Error::input(path.display(), cause));
            }
            let range = inputs.objects.len()..inputs.objects.len() + objects.len();
            steps.push(if is_archive { Step::Offer(range) } else { Step::Take(range) });
            inputs.objects.extend(objects);
        }
        let line = HostLine { flavor: Flavor::Lld, ..HostLine::default() };
        inputs.taken = follow::taken_by_host(&inputs.objects, &steps, &line, &[])?;
        if inputs.linked().all(|object| object.images.is_empty()) {
            inputs.taken.fill(Some(Taken::Named));
        }
        Ok(inputs)
    }

    /// The objects that the host linker takes. An archive member without device code may be missing.
    pub fn linked(&self) -> impl Iterator<Item = &Object> + Clone {
        self.objects.iter().zip(&self.taken).filter(|(_, taken)| taken.is_some()).map(|(object, _)| object)
    }

    /// Those that it takes once more, since the line names them again.
    pub fn linked_again(&self) -> impl Iterator<Item = &Object> {
        let for_a_symbol =
            (0..self.taken.len()).filter(|&object| matches!(self.taken[object], Some(Taken::For { .. })));
        let mut met: HashSet<usize> = for_a_symbol.collect();
        self.namings.iter().filter(move |&&object| !met.insert(object)).map(|&object| &self.objects[object])
    }

    pub fn is_linked(&self, object: usize) -> bool {
        self.taken[object].is_some()
    }

    /// libtool passes a long list of objects as a linker script. If the origins from `first` on are such a script and its
    /// objects, they become one origin, so that the objects can take the script's place on the command line.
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
            let is_object = |at: usize| matches!(self.objects[at].kind, FileKind::Native | FileKind::Bitcode);
            let follows = origin.objects.start == objects.end;
            if origin.kind != OriginKind::ThroughScript || !follows || !origin.objects.clone().all(is_object) {
                return;
            }
            objects.end = origin.objects.end;
        }
        let merged = Origin { arguments: list.arguments.clone(), objects, kind: OriginKind::Named };
        self.origins.truncate(first + 1);
        self.origins.push(merged);
    }

    /// The objects in whose place the host linker cannot be given a copy: those that a linker script names, unless it
    /// is a plain list, and the members of an archive that is both searched and linked whole.
    pub fn irreplaceable(&self) -> HashSet<usize> {
        let mut irreplaceable = HashSet::new();
        let mut first_reach = HashMap::new();
        for Origin { objects, kind: reach, .. } in &self.origins {
            for object in objects.clone() {
                if *reach == OriginKind::ThroughScript || *first_reach.entry(object).or_insert(reach) != reach {
                    irreplaceable.insert(object);
                }
            }
        }
        irreplaceable
    }

    /// The objects that the host linker takes whatever their symbols are.
    pub fn named(&self) -> impl Iterator<Item = &Object> {
        self.objects
            .iter()
            .zip(&self.taken)
            .filter(|(_, taken)| **taken == Some(Taken::Named))
            .map(|(object, _)| object)
    }

    /// All the device code that could go into `target`'s image, in link order.
    pub fn device_inputs(&self, target: &Target) -> Result<Vec<DeviceInput>> {
        let mut inputs = Vec::new();
        for (object, taken) in self.objects.iter().zip(&self.taken) {
            let reason = match taken {
                None => String::new(),
                Some(Taken::Named) => "it is on the command line".to_owned(),
                Some(Taken::For { symbol, needed_by }) => {
                    let user = needed_by.map_or("the command line".to_owned(), |user| {
                        format!("the host code of {}", self.objects[user].name)
                    });
                    format!("{user} needs `{}`", crate::names::demangle(symbol))
                }
            };
            let need = if taken.is_some() { Need::Always } else { Need::IfReferenced };
            // PTX beside other code for the same GPU is that code again, for the driver to compile.
            let has_binary = object.images_for(target).any(|image| !image.is_assembly());
            let images = object.images_for(target).filter(|image| !(has_binary && image.is_assembly()));
            inputs.extend(images.map(|image| DeviceInput { need, reason: reason.clone(), ..image.clone() }));
            let of_vendor = self.vendor_code(object, need, target)?.into_iter();
            inputs.extend(of_vendor.map(|input| DeviceInput { reason: reason.clone(), ..input }));
        }
        Ok(inputs)
    }
}
