//! Lists every device image in a file, for `offlink inspect`, reports and the like.
//!
//! An image is either *unlinked*, as a compiler embeds it in an object, or *linked*, as a runtime loads it from a
//! program. Linked images are in offload containers (LLVM's `OffloadBinary`) or in a vendor's *package*, which is a fat
//! binary or an offload bundle. Each package format belongs to a target *family*, such as all of one vendor's GPUs. A
//! *model* is a programming model, such as OpenMP or HIP.

use crate::bitcode::{self, summary, version};
use crate::error::{Error, Result};
use crate::files::read_file;
use crate::formats::container::{self, Model};
use crate::formats::host::{self, OFFLOAD_SECTION, RELOCATABLE_SECTION};
use crate::formats::{self, device_elf};
use crate::inputs::{BareDeviceCode, FileKind, InputFile, Object};
use crate::machine_code;
use crate::supervisor::crash;
use crate::symbols::Summary;
use crate::target::{self, Family, Format, Target, spirv};
use bytes::Bytes;
use object::{Object as _, ObjectSection};
use std::path::Path;

const BITCODE: Format = Format { name: "bitcode", extension: "bc" };
/// The format of anything that offlink does not recognize, such as NVIDIA's own IR.
const UNKNOWN: Format = Format { name: "unknown", extension: "bin" };
/// A shorter string in an image is not taken for the name and version of the tool that made it.
const MIN_PRODUCER_LENGTH: usize = 9;
/// A Windows program keeps only this many letters of a section's name.
const PE_SECTION_NAME_LENGTH: usize = 8;

pub struct Image {
    /// The file that holds the image: `file` or `archive(member)`.
    pub file: String,
    pub target: Target,
    pub model: Model,
    pub format: Format,
    /// Whether the image is ready for its runtime, rather than an input to a link.
    pub linked: bool,
    pub bytes: Bytes,
}

/// Returns all the device images in the file at `path`.
pub fn images(path: &Path) -> Result<Vec<Image>> {
    let file = InputFile::read(path, read_file(path)?, BareDeviceCode::Never)?;

    let mut images = Vec::new();
    for object in &file.objects {
        for input in &object.images {
            images.push(Image::unlinked(object, input.target.clone(), input.model, input.image.clone()));
        }
        images.extend(linked_images(object).map_err(|cause| Error::input(&object.name, cause))?);
    }

    if images.is_empty()
        && !file.is_archive
        && let Some(image) = bare_image(&file.objects[0])?
    {
        images.push(image);
    }
    Ok(images)
}

/// Returns the whole of `object` as one image, if it is code for a GPU or SPIR-V (a portable target). Fails if `object`
/// has no known format.
fn bare_image(object: &Object) -> Result<Option<Image>> {
    let reread = Object::read(object.name.clone(), object.bytes.clone(), BareDeviceCode::ForGpu)?;
    if reread.kind == FileKind::Unknown {
        let cause = "it is not an object, an archive, a program, a container or a fat binary";
        return Err(Error::input(&object.name, cause));
    }

    // The file is a linked image unless a device link would accept it as an input.
    let input = reread.images.first();
    let target = match (Target::from_gpu_elf(&object.bytes), input) {
        (Some(target), _) => target,
        (None, Some(input)) => input.target.clone(),
        (None, None) => return Ok(None),
    };
    if !target.is_gpu() && !target.is_portable() {
        return Ok(None);
    }
    Ok(Some(match input {
        Some(input) => Image::unlinked(object, target, Model::None, input.image.clone()),
        None => Image::linked(object, target, Model::None, object.bytes.clone()),
    }))
}

/// Returns the images in `object` that are ready for their runtime.
fn linked_images(object: &Object) -> formats::Result<Vec<Image>> {
    let mut images = Vec::new();
    for section in linked_image_sections(object)? {
        // A file of nothing but containers is an input, whose images are listed as unlinked.
        if container::is_container(&section) && object.kind != FileKind::Device {
            for container in container::read_all(&section)? {
                let target = Target::new(container.get("triple"), container.get("arch"));
                images.push(Image::linked(object, target, container.model, container.image));
            }
        } else {
            images.extend(packaged_images(object, &section)?);
        }
    }
    Ok(images)
}

/// Returns the images in the packages of `section`, as the first family that recognizes them unpacks them.
fn packaged_images(object: &Object, section: &Bytes) -> formats::Result<Vec<Image>> {
    for family in target::families() {
        let Some(packaging) = family.packaging else { continue };
        let Some(members) = packaging.unpack(section) else { continue };

        let mut images = Vec::new();
        for member in members? {
            images.push(Image::linked(object, member_target(family, &member.arch), packaging.model(), member.image));
        }
        return Ok(images);
    }
    Ok(Vec::new())
}

/// Returns the target of the member for `arch` in a package of `family`. A GPU vendor's package may also hold SPIR-V,
/// under a special `arch`. That member gets a SPIR-V triple, and all others get the family's triple.
fn member_target(family: &Family, arch: &str) -> Target {
    if let Some(names) = family.naming.gpu_names()
        && let Some(portable) = names.portable_target
        && portable.arch == arch
    {
        return Target::new(portable.triple, arch);
    }
    Target::new(family.naming.default_triple().unwrap_or_default(), arch)
}

/// Returns the contents of the sections that may hold linked images. A file without sections counts as one section.
fn linked_image_sections(object: &Object) -> formats::Result<Vec<Bytes>> {
    if !matches!(object.kind, FileKind::Native | FileKind::SharedLibrary) {
        return Ok(vec![object.bytes.clone()]);
    }

    let file = host::parse(&object.bytes)?;
    let mut sections = Vec::new();
    for section in file.sections() {
        if holds_linked_images(&section)
            && let Ok(data) = section.data()
        {
            sections.push(object.bytes.slice_ref(data));
        }
    }
    for image in host::dpcpp_images(&file) {
        sections.push(object.bytes.slice_ref(image));
    }
    Ok(sections)
}

fn holds_linked_images(section: &object::Section) -> bool {
    let Ok(name) = section.name() else { return false };
    // Unlinked images have a section of this name too, but their section is not loaded at run time.
    if name == OFFLOAD_SECTION && host::is_allocated(section) {
        return true;
    }

    let mut known_names = target::packagings().flat_map(|packaging| packaging.sections()).chain([&RELOCATABLE_SECTION]);
    known_names.any(|&known| name == known || Some(name) == known.get(..PE_SECTION_NAME_LENGTH))
}

/// Identifies the format of an image by its contents.
fn detect_format(bytes: &[u8]) -> Format {
    if device_elf::is_elf(bytes) {
        target::family_of_elf(bytes).images.object_format()
    } else if bitcode::is_bitcode(bytes) {
        BITCODE
    } else if spirv::is_spirv(bytes) {
        spirv::FORMAT
    } else if str::from_utf8(bytes).is_ok() {
        target::format_of_assembly(bytes).unwrap_or(UNKNOWN)
    } else {
        UNKNOWN
    }
}

/// Returns whether `text` could be the name of a tool with its version.
fn looks_like_producer(text: &str) -> bool {
    text.len() >= MIN_PRODUCER_LENGTH && text.contains(|c: char| c.is_ascii_digit())
}

impl Image {
    fn unlinked(object: &Object, target: Target, model: Model, bytes: Bytes) -> Self {
        Self { file: object.name.clone(), target, model, format: detect_format(&bytes), linked: false, bytes }
    }

    fn linked(object: &Object, target: Target, model: Model, bytes: Bytes) -> Self {
        Self { linked: true, ..Self::unlinked(object, target, model, bytes) }
    }

    pub fn is_machine_code(&self) -> bool {
        device_elf::is_elf(&self.bytes)
    }

    /// Returns the name and version of the tool that made the image, if the image records them.
    pub fn producer(&self) -> Option<String> {
        if self.format == BITCODE {
            return crate::llvm::producer(&self.bytes).ok();
        }

        let file = host::parse(&self.bytes).ok()?;
        // Most tools sign in `.comment`. A family names any other section that its vendor's tools sign in.
        let family_sections = target::family_of_elf(&self.bytes).images.producer_sections();
        for name in [".comment"].iter().chain(family_sections) {
            let Some(section) = file.section_by_name(name) else { continue };
            let Ok(data) = section.data() else { continue };
            for string in data.split(|&byte| byte == 0) {
                if let Ok(text) = str::from_utf8(string)
                    && looks_like_producer(text)
                {
                    return Some(text.to_owned());
                }
            }
        }
        None
    }

    /// Returns the symbols that the image defines and uses. Returns `None` if offlink cannot read the image's format,
    /// or its version of bitcode.
    pub fn summary(&self) -> Result<Option<Summary>> {
        let summary = if self.format == BITCODE && version::check_readable(&self.file, &self.bytes).is_ok() {
            let crash_message = format!("{}: damaged device bitcode", self.file);
            let result = crash::with_message(&crash_message, || summary::summarize(&self.bytes));
            result.map_err(|cause| self.damage_error(&cause))?
        } else if self.is_machine_code() {
            machine_code::summarize(&self.bytes).map_err(|cause| self.damage_error(&cause))?
        } else if self.format == spirv::FORMAT {
            spirv::summarize(&self.bytes)
        } else {
            return Ok(None);
        };
        Ok(Some(summary))
    }

    fn damage_error(&self, cause: &dyn std::error::Error) -> Error {
        Error::input(&self.file, format!("damaged device code for {}: {cause}", self.target))
    }
}
