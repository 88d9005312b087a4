//! Reads one input file, or the members of an archive, and finds the device code in each.
//!
//! Device code is usually *embedded*: clang wraps each image in an offload container (LLVM's `OffloadBinary`) and puts
//! that in a section of a host object or of host bitcode. A device link also accepts *bare* device code, where the
//! whole file is one image.

use super::{DeviceInput, Need};
use crate::bitcode::{self, summary, version};
use crate::error::{Error, Result};
use crate::files::read_file;
use crate::formats::FormatError;
use crate::formats::container::{self, Container, ImageKind, Model};
use crate::formats::host::{self, Embedded, HostSymbols};
use crate::formats::protections::{self, Protection};
use crate::llvm::{self, Context};
use crate::supervisor::crash;
use crate::target::{self, Target};
use bytes::Bytes;
use object::read::archive::ArchiveFile;
use object::{Object as _, ObjectSection};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// Which files count as bare device code, if they embed no device code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BareDeviceCode {
    /// No file counts, because the files are the host linker's.
    Never,
    /// Bitcode and textual IR count, and so do objects and assembly for a GPU.
    ForGpu,
    /// Objects for a CPU count as well.
    ForGpuOrCpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// An ELF or COFF file other than a shared library.
    Native,
    Bitcode,
    SharedLibrary,
    /// Offload containers or bare device code, with no host code around them.
    Device,
    /// Anything else, such as a linker script.
    Unknown,
}

/// The contents of one file on disk.
pub struct InputFile {
    /// The members of an archive. For any other file, exactly one object.
    pub objects: Vec<Object>,
    pub is_archive: bool,
}

impl InputFile {
    /// Parses `bytes`, the contents of the file at `path`. The members of a thin archive are read from disk.
    pub fn read(path: &Path, bytes: Bytes, bare_code: BareDeviceCode) -> Result<Self> {
        let is_archive = bytes.starts_with(&object::archive::MAGIC) || bytes.starts_with(&object::archive::THIN_MAGIC);
        let objects = if is_archive {
            read_members(path, &bytes, bare_code)?
        } else {
            vec![Object::read(path.display().to_string(), bytes, bare_code)?]
        };
        Ok(Self { objects, is_archive })
    }
}

fn read_members(path: &Path, archive: &Bytes, bare_code: BareDeviceCode) -> Result<Vec<Object>> {
    let damaged = |error| damaged_archive(path, error);

    let mut objects = Vec::new();
    for member in ArchiveFile::parse(&archive[..]).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let member_path = Path::new(OsStr::from_bytes(member.name()));
        let name = format!("{}({})", path.display(), member_path.display());
        let bytes = if member.is_thin() {
            read_file(&path.with_file_name("").join(member_path)).map_err(|error| Error::input(&name, error))?
        } else {
            archive.slice_ref(member.data(&archive[..]).map_err(damaged)?)
        };
        objects.push(Object::read(name, bytes, bare_code)?);
    }
    Ok(objects)
}

/// Returns the files that hold the members of the thin archive at `path`. Any other kind of file has none.
pub fn thin_archive_members(path: &Path) -> Result<Vec<PathBuf>> {
    let damaged = |error| damaged_archive(path, error);
    let bytes = read_file(path)?;

    let mut files = Vec::new();
    if bytes.starts_with(&object::archive::THIN_MAGIC) {
        for member in ArchiveFile::parse(&bytes[..]).map_err(damaged)?.members() {
            files.push(path.with_file_name("").join(OsStr::from_bytes(member.map_err(damaged)?.name())));
        }
    }
    Ok(files)
}

fn damaged_archive(path: &Path, error: object::Error) -> Error {
    Error::input(path.display(), format!("damaged archive: {error}"))
}

/// One archive member, or one input file that is not an archive.
pub struct Object {
    /// The name for messages: `file` or `archive(member)`.
    pub name: String,
    pub bytes: Bytes,
    pub kind: FileKind,
    /// The device code, for all targets.
    pub images: Vec<DeviceInput>,
    /// Whether device code is embedded as LLVM 14 did it. The host linker would copy such sections into its output.
    pub old_style: bool,
    /// Whether `bytes` differ from those of the file, so that the host linker must be given a copy.
    pub is_edited: bool,
    /// The targets of device code that only clang's old offload driver can link.
    pub old_driver_targets: Vec<String>,
    /// The fat binary that `nvcc -dc`, or clang's old driver for CUDA, has left to be linked.
    pub(super) vendor_package: Option<Bytes>,
    /// Whether this is a native object with offload entries, the records that name its kernels and device variables.
    has_entry_section: bool,
    symbols: OnceLock<HostSymbols>,
}

/// Why the device code of an object cannot be read. The caller adds the object's name.
#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error("damaged bitcode: {0}")]
    Bitcode(llvm::Error),
    #[error(transparent)]
    TextualIr(#[from] llvm::Error),
}

impl Object {
    /// Identifies the kind of `bytes`, and finds the device code in them.
    pub fn read(name: String, bytes: Bytes, bare_code: BareDeviceCode) -> Result<Self> {
        // Host bitcode that embeds no device code is not opened here, so any version of LLVM may have written it.
        if bitcode::is_bitcode(&bytes) && (bare_code != BareDeviceCode::Never || bitcode::host::may_embed(&bytes)) {
            version::check_readable(&name, &bytes)?;
        }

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
        let result = crash::with_message(&object.crash_message(), || object.find_device_code(bare_code));
        match result {
            Ok(()) => Ok(object),
            Err(ReadError::Format(cause)) => Err(version::format_error(&object.name, cause)),
            Err(cause) => Err(Error::input(&object.name, cause)),
        }
    }

    /// Returns a copy of this host object with the edited contents `bytes`.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Result<Self> {
        let edited = Self::read(self.name.clone(), bytes.into(), BareDeviceCode::Never)?;
        Ok(Self { is_edited: true, ..edited })
    }

    /// Returns whether the host linker must not read the object's own file. Either offlink has edited the object, or
    /// the object is `old_style`: it comes from LLVM 14, whose sections of device code lack the flag that makes a
    /// linker drop them.
    pub fn needs_copy(&self) -> bool {
        self.old_style || self.is_edited
    }

    /// Returns what to tell the user if LLVM crashes while it reads this object.
    pub(super) fn crash_message(&self) -> String {
        format!("{}: damaged bitcode", self.name)
    }

    /// Sets `kind`, and all the fields that describe device code.
    fn find_device_code(&mut self, bare_code: BareDeviceCode) -> Result<(), ReadError> {
        let sections = self.identify()?;
        if sections.is_empty() && bare_code != BareDeviceCode::Never {
            return self.add_bare_device_code(bare_code);
        }

        for section in sections {
            match section {
                Embedded::Containers(data) => {
                    for container in container::read_all(&data)? {
                        self.add_image(container);
                    }
                }
                Embedded::OldStyle(container) => {
                    self.old_style = true;
                    self.add_image(container);
                }
                Embedded::OldDriver(target) => self.old_driver_targets.push(target),
            }
        }
        Ok(())
    }

    /// Sets `kind` by the file's contents, and returns the sections that embed device code.
    fn identify(&mut self) -> Result<Vec<Embedded>, ReadError> {
        if container::is_container(&self.bytes) {
            self.kind = FileKind::Device;
            return Ok(vec![Embedded::Containers(self.bytes.clone())]);
        }
        if bitcode::is_bitcode(&self.bytes) {
            self.kind = FileKind::Bitcode;
            if !bitcode::host::may_embed(&self.bytes) {
                return Ok(Vec::new());
            }
            return bitcode::host::embedded(&self.bytes).map_err(ReadError::Bitcode);
        }
        if !host::is_native(&self.bytes) {
            return Ok(Vec::new());
        }

        let file = host::parse(&self.bytes)?;
        if host::is_shared_library(&file) {
            self.kind = FileKind::SharedLibrary;
            return Ok(Vec::new());
        }
        self.kind = FileKind::Native;
        self.has_entry_section = host::entry_bytes(&file) > 0;
        if let Some(section) = find_vendor_section(&file) {
            self.vendor_package = Some(self.bytes.slice_ref(section.data().map_err(FormatError::from)?));
        }
        Ok(host::embedded(&file, &self.bytes)?)
    }

    /// Adds the whole file as one image, if `bare_code` allows that for a file of its kind.
    fn add_bare_device_code(&mut self, bare_code: BareDeviceCode) -> Result<(), ReadError> {
        let mut image = self.bytes.clone();
        let triple = match self.kind {
            FileKind::Bitcode => summary::triple(&self.bytes).map_err(ReadError::Bitcode)?,
            FileKind::Native => match target::family_of_elf(&self.bytes).naming.default_triple() {
                Some(gpu_triple) => gpu_triple.to_owned(),
                // `images_for` lets an image without a triple fit any target.
                None if bare_code == BareDeviceCode::ForGpuOrCpu => String::new(),
                None => return Ok(()),
            },
            FileKind::Unknown => match target::triple_of_assembly_file(&self.name) {
                Some(triple) => triple.to_owned(),
                None if self.name.ends_with(".ll") => {
                    let context = Context::default();
                    let text = self.bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.bytes);
                    let module = context.parse(&self.name, text)?;
                    module.verify()?;
                    image = module.to_bare_bitcode().into();
                    module.triple()
                }
                None => return Ok(()),
            },
            FileKind::SharedLibrary | FileKind::Device => return Ok(()),
        };

        self.kind = FileKind::Device;
        // No container says what the image is for, so it gets no programming model and no particular processor.
        self.add_image(Container::new(ImageKind::OBJECT, Model::None, &triple, "generic", image));
        Ok(())
    }

    fn add_image(&mut self, container: Container) {
        self.images.push(DeviceInput {
            name: self.name.clone(),
            target: Target::new(container.get("triple"), container.get("arch")),
            model: container.model,
            features: valid_features(container.get("feature")).to_owned(),
            image: container.image,
            need: Need::IfReferenced,
            reason: String::new(),
            module_id: None,
        });
    }

    /// Returns the symbols and offload entries of the host code, which are read on the first call. Host bitcode that
    /// this LLVM cannot read is treated as having no symbols and no entries. The host linker decides whether such
    /// bitcode is an error.
    pub fn symbols(&self) -> Result<&HostSymbols> {
        if let Some(symbols) = self.symbols.get() {
            return Ok(symbols);
        }

        let symbols = match self.kind {
            FileKind::Native | FileKind::SharedLibrary => {
                let result = host::parse(&self.bytes).and_then(|file| host::symbols(&file));
                result.map_err(|cause| Error::input(&self.name, cause))?
            }
            FileKind::Bitcode if version::check_readable(&self.name, &self.bytes).is_ok() => {
                let result = crash::with_message(&self.crash_message(), || bitcode::host::symbols(&self.bytes));
                result.map_err(|cause| Error::input(&self.name, cause))?
            }
            _ => HostSymbols::default(),
        };
        Ok(self.symbols.get_or_init(|| symbols))
    }

    /// Returns the control-flow protections that the host code was compiled with.
    pub fn protections(&self) -> Result<Vec<&'static Protection>> {
        match self.kind {
            FileKind::Native => {
                let result = host::parse(&self.bytes).and_then(|file| protections::of_object(&file));
                result.map_err(|cause| Error::input(&self.name, cause))
            }
            FileKind::Bitcode if version::check_readable(&self.name, &self.bytes).is_ok() => {
                let result = crash::with_message(&self.crash_message(), || bitcode::host::protections(&self.bytes));
                result.map_err(|cause| Error::input(&self.name, cause))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Returns whether the object has device code of any kind, or may have offload entries.
    pub fn has_offloading_code(&self) -> bool {
        !self.images.is_empty()
            || !self.old_driver_targets.is_empty()
            || self.vendor_package.is_some()
            || self.may_have_entries()
    }

    /// Returns whether the object may have offload entries. This is much cheaper than reading its symbols.
    pub fn may_have_entries(&self) -> bool {
        if self.kind == FileKind::Bitcode {
            // clang puts this text in the name of each entry's variable, and bitcode stores names as plain bytes.
            return memchr::memmem::find(&self.bytes, b"offloading.entry").is_some();
        }
        self.has_entry_section
    }

    /// Returns the images that [`Self::images_for`] does not.
    pub fn images_for_others(&self, target: &Target) -> impl Iterator<Item = &DeviceInput> {
        let taken: Vec<&Target> = self.images_for(target).map(|image| &image.target).collect();
        self.images.iter().filter(move |image| !taken.contains(&&image.target))
    }

    /// Returns the images for `target`, or else those for the nearest older or generic GPU whose code it can run.
    pub fn images_for(&self, target: &Target) -> impl Iterator<Item = &DeviceInput> {
        let nearest = self.images.iter().filter_map(|image| image.fit_for(target)).min();
        self.images.iter().filter(move |image| nearest.is_some() && image.fit_for(target) == nearest)
    }
}

/// Returns `list` if it is a list of target features such as `+xnack,-sramecc`, and else an empty list.
///
/// LLVM 23's packager may write freed memory in place of a list. AMD's features are also in the target ID. See the row
/// `amdgpu/packaged_features` in `src/llvm/workarounds/mod.rs`.
fn valid_features(list: &str) -> &str {
    let is_name_character = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    let is_feature = |feature: &str| {
        feature.strip_prefix(['+', '-']).is_some_and(|name| !name.is_empty() && name.chars().all(is_name_character))
    };
    if list.split(',').filter(|feature| !feature.is_empty()).all(is_feature) { list } else { "" }
}

/// Returns the section in which a GPU vendor's compiler has left device code to be linked, as `nvcc -dc` does.
fn find_vendor_section<'data, 'file>(file: &'file object::File<'data>) -> Option<object::Section<'data, 'file>> {
    let names = target::packagings().filter_map(|packaging| packaging.unlinked_section());
    names.filter_map(|name| file.section_by_name(name)).last()
}
