//! Opens one file, or the members of an archive, and finds the device code in each.

use super::{DeviceInput, Need};
use crate::bitcode::{self, summary, version};
use crate::error::{Error, Result};
use crate::files::read_file;
use crate::formats::FormatError;
use crate::formats::container::{self, Container, Model};
use crate::formats::host::{self, Embedded, HostSymbols};
use crate::llvm::{self, Context};
use crate::supervisor::crash;
use crate::target::{self, Target};
use bytes::Bytes;
use object::read::archive::ArchiveFile;
use object::{Object as _, ObjectSection};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

/// Which files count as device code themselves, rather than as host files that may embed some.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeviceFiles {
    /// The files are the host linker's.
    None,
    /// Bitcode, textual IR, and a GPU's objects or assembly.
    Device,
    /// Those, and objects for a CPU.
    DeviceAndCpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Native,
    Bitcode,
    SharedLibrary,
    /// Containers or device code, with no host code around them.
    Device,
    Unknown,
}

pub struct Object {
    /// `file` or `archive(member)`.
    pub name: String,
    pub bytes: Bytes,
    pub kind: FileKind,
    pub images: Vec<DeviceInput>,
    /// Embeds as LLVM 14 did, so the host linker would copy the device code into its output.
    pub old_style: bool,
    /// `bytes` are no longer those of the file, so the host linker must be given a copy.
    pub is_edited: bool,
    /// The targets of device code that only clang's old offload driver can link.
    pub old_driver_targets: Vec<String>,
    /// Device code that `nvcc -dc` has left to be linked, or clang's old driver for CUDA.
    pub(super) vendor_package: Option<Bytes>,
    has_entry_section: bool,
    symbols: OnceLock<HostSymbols>,
}

#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error("damaged bitcode: {0}")]
    Bitcode(llvm::Error),
    #[error(transparent)]
    Text(#[from] llvm::Error),
}

/// The file that has this `path` and these `bytes`, or its members, with whether it is an archive.
pub fn read_objects(path: &Path, bytes: Bytes, bare: DeviceFiles) -> Result<(Vec<Object>, bool)> {
    if !bytes.starts_with(&object::archive::MAGIC) && !bytes.starts_with(&object::archive::THIN_MAGIC) {
        return Ok((vec![Object::read(path.display().to_string(), bytes, bare)?], false));
    }
    let damaged = |error| Error::input(path.display(), format!("damaged archive: {error}"));
    let members = ArchiveFile::parse(&bytes[..]).map_err(damaged)?.members().map(|member| {
        let member = member.map_err(damaged)?;
        let member_path = Path::new(OsStr::from_bytes(member.name()));
        let name = format!("{}({})", path.display(), member_path.display());
        let data = if member.is_thin() {
            read_file(&path.with_file_name("").join(member_path)).map_err(|error| Error::input(&name, error))?
        } else {
            bytes.slice_ref(member.data(&bytes[..]).map_err(damaged)?)
        };
        Object::read(name, data, bare)
    });
    Ok((members.collect::<Result<_>>()?, true))
}

impl Object {
    pub fn read(name: String, bytes: Bytes, bare: DeviceFiles) -> Result<Self> {
        let mut object = Self {
            name,
            bytes,
            kind: FileKind::Unknown,
            images: Vec::new(),
            old_style: false,
            is_edited: false,
            old_driver_targets: Vec::new(),
            vendor_package: None,
            has_entry_section: false,
            symbols: OnceLock::new(),
        };
        if bitcode::is_bitcode(&object.bytes) && (bare != DeviceFiles::None || bitcode::host::may_embed(&object.bytes))
        {
            version::check_readable(&object.name, &object.bytes)?;
        }
        let blame = format!("{}: damaged bitcode", object.name);
        crash::with_message(&blame, || object.find_device_code(bare))
            .map_err(|cause| Error::input(&object.name, cause))?;
        Ok(object)
    }

    /// The same host object after an edit.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Result<Self> {
        Ok(Self { is_edited: true, ..Self::read(self.name.clone(), bytes.into(), DeviceFiles::None)? })
    }

    fn find_device_code(&mut self, bare: DeviceFiles) -> Result<(), Unreadable> {
        let bytes = self.bytes.clone();
        let sections = if container::is_container(&bytes) {
            self.kind = FileKind::Device;
            vec![Embedded::Containers(bytes.clone())]
        } else if bitcode::is_bitcode(&bytes) {
            self.kind = FileKind::Bitcode;
            if bitcode::host::may_embed(&bytes) {
                bitcode::host::embedded(&bytes).map_err(Unreadable::Bitcode)?
            } else {
                Vec::new()
            }
        } else if host::is_native(&bytes) {
            let file = host::parse(&bytes)?;
            self.kind = if host::is_shared_library(&file) { FileKind::SharedLibrary } else { FileKind::Native };
            self.has_entry_section = self.kind == FileKind::Native && host::entry_bytes(&file) > 0;
            let sections =
                target::packagings().filter_map(|packaging| file.section_by_name(packaging.unlinked_section()?));
            if let Some(section) = sections.last().filter(|_| self.kind == FileKind::Native) {
                self.vendor_package = Some(bytes.slice_ref(section.data().map_err(FormatError::from)?));
            }
            if self.kind == FileKind::Native { host::embedded(&file, &bytes)? } else { Vec::new() }
        } else {
            Vec::new()
        };
        if sections.is_empty() && bare != DeviceFiles::None {
            return self.take_as_device_code(bare);
        }
        for section in sections {
            match section {
                Embedded::Containers(data) => container::read_all(&data)?.into_iter().for_each(|found| self.add(found)),
                Embedded::OldStyle(found) => {
                    self.old_style = true;
                    self.add(found);
                }
                Embedded::OldDriver(target) => self.old_driver_targets.push(target),
            }
        }
        Ok(())
    }

    fn take_as_device_code(&mut self, bare: DeviceFiles) -> Result<(), Unreadable> {
        let gpu_triple = target::family_of_elf(&self.bytes).naming.default_triple();
        let assembly_triple = target::triple_of_assembly_file(&self.name);
        let (triple, image) = match self.kind {
            FileKind::Bitcode => (summary::triple(&self.bytes).map_err(Unreadable::Bitcode)?, self.bytes.clone()),
            FileKind::Native if gpu_triple.is_some() || bare == DeviceFiles::DeviceAndCpu => {
                (gpu_triple.unwrap_or_default().to_owned(), self.bytes.clone())
            }
            FileKind::Unknown if assembly_triple.is_some() => {
                (assembly_triple.unwrap_or_default().to_owned(), self.bytes.clone())
            }
            FileKind::Unknown if self.name.ends_with(".ll") => {
                let context = Context::default();
                let module =
                    context.parse(&self.name, self.bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&self.bytes))?;
                module.verify()?;
                (module.triple(), module.to_bare_bitcode().into())
            }
            _ => return Ok(()),
        };
        self.kind = FileKind::Device;
        self.add(Container::new(container::ImageKind::OBJECT, Model::None, &triple, "generic", image));
        Ok(())
    }

    fn add(&mut self, container: Container) {
        self.images.push(DeviceInput {
            name: self.name.clone(),
            target: Target::new(container.get("triple"), container.get("arch")),
            model: container.model,
            features: container.get("feature").to_owned(),
            image: container.image,
            need: Need::IfReferenced,
            reason: String::new(),
            module_id: None,
        });
    }

    /// Read when first asked for. Host bitcode that this LLVM cannot read has none: it is the host linker's to judge.
    pub fn symbols(&self) -> Result<&HostSymbols> {
        if let Some(symbols) = self.symbols.get() {
            return Ok(symbols);
        }
        let symbols = match self.kind {
            FileKind::Native | FileKind::SharedLibrary => {
                let read = host::parse(&self.bytes).and_then(|file| host::symbols(&file));
                read.map_err(|cause| Error::input(&self.name, cause))?
            }
            FileKind::Bitcode if version::check_readable(&self.name, &self.bytes).is_ok() => {
                let read = crash::with_message(&format!("{}: damaged bitcode", self.name), || {
                    bitcode::host::symbols(&self.bytes)
                });
                read.map_err(|cause| Error::input(&self.name, cause))?
            }
            _ => HostSymbols::default(),
        };
        Ok(self.symbols.get_or_init(|| symbols))
    }

    pub fn offloads(&self) -> bool {
        let has_other_code = !self.old_driver_targets.is_empty() || self.vendor_package.is_some();
        !self.images.is_empty() || has_other_code || self.may_have_entries()
    }

    /// Whether it is worth reading for offload entries.
    pub fn may_have_entries(&self) -> bool {
        self.has_entry_section
            || self.kind == FileKind::Bitcode && memchr::memmem::find(&self.bytes, b"offloading.entry").is_some()
    }

    /// Its images that can be part of `target`'s.
    pub fn images_for(&self, target: &Target) -> impl Iterator<Item = &DeviceInput> {
        self.images.iter().filter(|image| {
            image.target.triple.is_empty() && image.model == Model::None || target.accepts(&image.target)
        })
    }
}
