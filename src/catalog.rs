//! Every device image in a file: those still to be linked, and the finished ones of a program.

use crate::bitcode::{self, summary, version};
use crate::error::{Error, Result};
use crate::formats::container::{self, Model};
use crate::formats::host::{self, OFFLOAD_SECTION, RELOCATABLE_SECTION};
use crate::formats::{bundle, device_elf, fatbin, spirv};
use crate::inputs::{Bare, Form, Object, read_objects};
use crate::session::{crash, read_file};
use crate::symbols::Summary;
use crate::target::{Family, Target};
use bytes::Bytes;
use object::{Object as _, ObjectSection};
use serde::Serialize;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Bitcode,
    Object,
    Cubin,
    Ptx,
    Spirv,
    /// Compressed by NVIDIA's tools, or of a format that offlink does not know.
    Unknown,
}

impl Format {
    pub fn name_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Bitcode => ("bitcode", "bc"),
            Self::Object => ("object", "o"),
            Self::Cubin => ("cubin", "cubin"),
            Self::Ptx => ("ptx", "ptx"),
            Self::Spirv => ("spirv", "spv"),
            Self::Unknown => ("unknown", "bin"),
        }
    }
}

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
    let (objects, is_archive) = read_objects(path, read_file(path)?, Bare::None)?;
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
    let device = Object::read(object.name.clone(), object.bytes.clone(), Bare::Device)?;
    if device.form == Form::Unknown {
        return Err(Error::input(
            &object.name,
            "it is not an object, an archive, a program, a container or a fat binary",
        ));
    }
    let compiled = device_elf::gpu_triple(&object.bytes)
        .map(|triple| Target::new(triple, &device_elf::gpu_arch(&object.bytes).unwrap_or_default()));
    let target = compiled.or_else(|| device.images.first().map(|image| image.target.clone()));
    let bytes = device.images.first().map_or(&object.bytes, |image| &image.image);
    Ok(target
        .filter(|target| target.is_gpu() || target.family() == Family::Spirv)
        .map(|target| Image::new(object, target, Model::None, bytes.clone(), device.images.is_empty())))
}

fn finished_images(object: &Object) -> Result<Vec<Image>, String> {
    let mut sections = vec![object.bytes.clone()];
    if matches!(object.form, Form::Native | Form::SharedLibrary) {
        let file = host::parse(&object.bytes)?;
        // A Windows program keeps only the first 8 letters of a name.
        let holds_images = |name: &str| {
            [".nv_fatbin", "__nv_relfatbin", ".hip_fatbin", RELOCATABLE_SECTION]
                .iter()
                .any(|known| name == *known || name == &known[..8])
        };
        let is_registered =
            |section: &object::Section| section.name() == Ok(OFFLOAD_SECTION) && host::is_allocated(section);
        let found = file.sections().filter(|section| section.name().is_ok_and(holds_images) || is_registered(section));
        let found = found.filter_map(|section| section.data().ok()).chain(host::dpcpp_images(&file));
        sections = found.map(|data| object.bytes.slice_ref(data)).collect();
    }
    let mut images = Vec::new();
    let mut add = |triple: &str, arch: &str, model, bytes| {
        images.push(Image::new(object, Target::new(triple, arch), model, bytes, true))
    };
    for section in sections {
        if fatbin::is_fatbin(&section) {
            fatbin::read_all(&section)?
                .into_iter()
                .for_each(|member| add("nvptx64-nvidia-cuda", &member.arch, Model::Cuda, member.image));
        } else if bundle::is_bundle(&section) {
            bundle::read_all(&section)?
                .into_iter()
                .for_each(|member| add("amdgcn-amd-amdhsa", &member.arch, Model::Hip, member.image));
        } else if spirv::is_spirv(&section) {
            spirv::read_all(&section)
                .into_iter()
                .for_each(|image| add("spirv64-unknown-unknown", "generic", Model::Sycl, image));
        } else if container::is_container(&section) && object.form != Form::Device {
            container::read_all(&section)?
                .iter()
                .for_each(|found| add(found.get("triple"), found.get("arch"), found.model, found.image.clone()));
        }
    }
    Ok(images)
}

impl Image {
    fn new(object: &Object, target: Target, model: Model, bytes: Bytes, linked: bool) -> Self {
        let format = match device_elf::gpu_triple(&bytes) {
            Some(triple) if triple.starts_with("nvptx") => Format::Cubin,
            _ if device_elf::is_elf(&bytes) => Format::Object,
            _ if bitcode::is_bitcode(&bytes) => Format::Bitcode,
            _ if spirv::is_spirv(&bytes) => Format::Spirv,
            _ if str::from_utf8(&bytes).is_ok() && fatbin::ptx_version(&bytes).is_some() => Format::Ptx,
            _ => Format::Unknown,
        };
        Self { file: object.name.clone(), target, model, format, linked, bytes }
    }

    pub fn is_machine_code(&self) -> bool {
        matches!(self.format, Format::Object | Format::Cubin)
    }

    /// The tool that made it, where the image says.
    pub fn producer(&self) -> Option<String> {
        if self.format == Format::Bitcode {
            return crate::llvm::producer(&self.bytes).ok();
        }
        let file = host::parse(&self.bytes).ok()?;
        let texts =
            [".comment", ".note.nv.tkinfo"].into_iter().filter_map(|name| file.section_by_name(name)?.data().ok());
        let mut strings =
            texts.flat_map(|text| text.split(|&byte| byte == 0)).filter_map(|text| str::from_utf8(text).ok());
        strings.find(|text| text.contains(|c: char| c.is_ascii_digit()) && text.len() > 8).map(str::to_owned)
    }

    /// `None` where the format, or the version of the bitcode, keeps its symbols from us.
    pub fn summary(&self) -> Result<Option<Summary>> {
        let summary = match self.format {
            Format::Bitcode if version::check_readable(&self.file, &self.bytes).is_ok() => {
                crash::during(&format!("{}: damaged device bitcode", self.file), || summary::summarize(&self.bytes))
            }
            Format::Object | Format::Cubin => device_elf::summarize(&self.bytes),
            Format::Spirv => Ok(spirv::summarize(&self.bytes)),
            _ => return Ok(None),
        };
        summary
            .map(Some)
            .map_err(|cause| Error::input(&self.file, format!("damaged device code for {}: {cause}", self.target)))
    }
}
