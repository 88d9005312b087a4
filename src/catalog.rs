//! Every device image in a file: those still to be linked, and the finished ones of a program.

use crate::bitcode::{self, summary, version};
use crate::error::{Error, Result};
use crate::files::read_file;
use crate::formats::container::{self, Model};
use crate::formats::host::{self, OFFLOAD_SECTION, RELOCATABLE_SECTION};
use crate::formats::{self, device_elf};
use crate::inputs::{DeviceFiles, FileKind, Object, read_objects};
use crate::machine_code;
use crate::supervisor::crash;
use crate::symbols::Summary;
use crate::target::{self, Format, Target, spirv};
use bytes::Bytes;
use object::{Object as _, ObjectSection};
use std::path::Path;

const BITCODE: Format = Format { name: "bitcode", extension: "bc" };
/// Such as NVIDIA's own IR.
const UNKNOWN: Format = Format { name: "unknown", extension: "bin" };

pub struct Image {
    /// `file` or `archive(member)`.
    pub file: String,
    pub target: Target,
    pub model: Model,
    pub format: Format,
    /// It is ready for its runtime, not an input to a link.
    pub linked: bool,
    pub bytes: Bytes,
}

pub fn images(path: &Path) -> Result<Vec<Image>> {
    let (objects, is_archive) = read_objects(path, read_file(path)?, DeviceFiles::None)?;
    let mut images = Vec::new();
    for object in &objects {
        let unlinked = object
            .images
            .iter()
            .map(|image| Image::new(object, image.target.clone(), image.model, image.image.clone(), false));
        images.extend(unlinked.chain(finished_images(object).map_err(|cause| Error::input(&object.name, cause))?));
    }
    match &objects[..] {
        [object] if images.is_empty() && !is_archive => bare_image(object).map(Vec::from_iter),
        _ => Ok(images),
    }
}

/// A file that is device code itself.
fn bare_image(object: &Object) -> Result<Option<Image>> {
    let device = Object::read(object.name.clone(), object.bytes.clone(), DeviceFiles::Device)?;
    if device.kind == FileKind::Unknown {
        return Err(Error::input(
            &object.name,
            "it is not an object, an archive, a program, a container or a fat binary",
        ));
    }
    let target =
        Target::from_gpu_elf(&object.bytes).or_else(|| device.images.first().map(|image| image.target.clone()));
    let bytes = device.images.first().map_or(&object.bytes, |image| &image.image);
    Ok(target
        .filter(|target| target.is_gpu() || target.is_portable())
        .map(|target| Image::new(object, target, Model::None, bytes.clone(), device.images.is_empty())))
}

fn finished_images(object: &Object) -> formats::Result<Vec<Image>> {
    let mut images = Vec::new();
    for section in sections_of_images(object)? {
        if container::is_container(&section) && object.kind != FileKind::Device {
            for found in container::read_all(&section)? {
                let target = Target::new(found.get("triple"), found.get("arch"));
                images.push(Image::new(object, target, found.model, found.image, true));
            }
        } else if let Some((family, members)) =
            target::families().find_map(|family| Some((family, family.packaging?.unpack(&section)?)))
        {
            let triple = family.naming.default_triple().unwrap_or_default();
            let model = family.packaging.map(|packaging| packaging.model());
            for member in members? {
                let portable = family
                    .naming
                    .gpu_names()
                    .and_then(|names| names.portable_target)
                    .filter(|portable| portable.arch == member.arch);
                let target = Target::new(portable.map_or(triple, |portable| portable.triple), &member.arch);
                images.push(Image::new(object, target, model.unwrap_or(Model::None), member.image, true));
            }
        }
    }
    Ok(images)
}

/// A file that has no sections counts as one.
fn sections_of_images(object: &Object) -> formats::Result<Vec<Bytes>> {
    if !matches!(object.kind, FileKind::Native | FileKind::SharedLibrary) {
        return Ok(vec![object.bytes.clone()]);
    }
    let file = host::parse(&object.bytes)?;
    let holds_images = |name: &str| {
        let mut known = target::packagings().flat_map(|packaging| packaging.sections()).chain([&RELOCATABLE_SECTION]);
        // A Windows program keeps only the first 8 letters of a name.
        known.any(|&known| name == known || Some(name) == known.get(..8))
    };
    let is_registered =
        |section: &object::Section| section.name() == Ok(OFFLOAD_SECTION) && host::is_allocated(section);
    let found = file.sections().filter(|section| section.name().is_ok_and(holds_images) || is_registered(section));
    let found = found.filter_map(|section| section.data().ok()).chain(host::dpcpp_images(&file));
    Ok(found.map(|data| object.bytes.slice_ref(data)).collect())
}

impl Image {
    fn new(object: &Object, target: Target, model: Model, bytes: Bytes, linked: bool) -> Self {
        let format = if device_elf::is_elf(&bytes) {
            target::family_of_elf(&bytes).images.object_format()
        } else if bitcode::is_bitcode(&bytes) {
            BITCODE
        } else if spirv::is_spirv(&bytes) {
            spirv::FORMAT
        } else {
            str::from_utf8(&bytes).ok().and_then(|_| target::format_of_assembly(&bytes)).unwrap_or(UNKNOWN)
        };
        Self { file: object.name.clone(), target, model, format, linked, bytes }
    }

    pub fn is_machine_code(&self) -> bool {
        device_elf::is_elf(&self.bytes)
    }

    /// The tool that made it, where the image says.
    pub fn producer(&self) -> Option<String> {
        if self.format == BITCODE {
            return crate::llvm::producer(&self.bytes).ok();
        }
        let file = host::parse(&self.bytes).ok()?;
        let of_family = target::family_of_elf(&self.bytes).images.producer_sections();
        let texts = [".comment"].iter().chain(of_family).filter_map(|name| file.section_by_name(name)?.data().ok());
        let mut strings =
            texts.flat_map(|text| text.split(|&byte| byte == 0)).filter_map(|text| str::from_utf8(text).ok());
        strings.find(|text| text.contains(|c: char| c.is_ascii_digit()) && text.len() > 8).map(str::to_owned)
    }

    /// `None` where the format, or the version of the bitcode, keeps its symbols from us.
    pub fn summary(&self) -> Result<Option<Summary>> {
        let damaged = |cause: &dyn std::error::Error| {
            Error::input(&self.file, format!("damaged device code for {}: {cause}", self.target))
        };
        if self.format == BITCODE && version::check_readable(&self.file, &self.bytes).is_ok() {
            let read = crash::with_message(&format!("{}: damaged device bitcode", self.file), || {
                summary::summarize(&self.bytes)
            });
            read.map(Some).map_err(|cause| damaged(&cause))
        } else if self.is_machine_code() {
            machine_code::summarize(&self.bytes).map(Some).map_err(|cause| damaged(&cause))
        } else {
            Ok((self.format == spirv::FORMAT).then(|| spirv::summarize(&self.bytes)))
        }
    }
}
