//! Reads ELF and COFF host files: the device code that they embed, their symbols, and their offload entries.
//!
//! clang embeds each device image in a *container*, which is LLVM's `OffloadBinary`. An *offload entry* is a record by
//! which host code names one of its kernels or device variables. A *model* is a programming model, such as OpenMP or
//! HIP.

use super::container::{self, Container, ImageKind, Model};
use super::entries::{self, EntryPosition, Field, Layout, OffloadEntry};
use super::{Result, c_string_at, integer_at};
use bytes::Bytes;
use object::elf::SectionType;
use object::{
    BinaryFormat, File, FileKind, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationTarget,
    SectionFlags, SectionIndex,
};
use std::collections::HashMap;

/// The section in which clang embeds containers.
pub const OFFLOAD_SECTION: &str = ".llvm.offloading";
/// The section that holds the linked images in the output of a `-r` link.
pub const RELOCATABLE_SECTION: &str = ".llvm.offloading.relocatable";
/// The ELF section type that LLVM gives to a section of unlinked containers.
pub const SHT_LLVM_OFFLOADING: SectionType = SectionType(0x6FFF_4C0B);
/// clang-offload-bundler names a section with this prefix and the target that the section is for.
const OLD_BUNDLE_PREFIX: &str = "__CLANG_OFFLOAD_BUNDLE__";
/// The size in bytes of one item of `.tgtimg`, DPC++'s list of images.
const DPCPP_ITEM_SIZE: usize = 16;

/// The device code of one section.
pub enum Embedded {
    /// Any number of containers, one after the other.
    Containers(Bytes),
    /// LLVM 14's form: a bare image, with its target in the section's name.
    OldStyle(Container),
    /// A bundle of clang's old offload driver, for the named target. Only that driver can link it.
    OldDriver(String),
}

impl Embedded {
    /// Classifies the `data` of a section by the section's name alone. Returns `None` if a section of that name holds
    /// no device code.
    pub fn from_section(section: &str, data: Bytes) -> Option<Self> {
        if section == OFFLOAD_SECTION {
            return Some(Self::Containers(data));
        }
        if let Some(target) = section.strip_prefix(OLD_BUNDLE_PREFIX) {
            // The bundler makes a section for the host too, which holds no device code.
            if target.starts_with("host-") {
                return None;
            }
            return Some(Self::OldDriver(target.to_owned()));
        }
        let (triple, arch) = old_style_target(section)?;
        Some(Self::OldStyle(Container::new(ImageKind::OBJECT, Model::OpenMp, triple, arch, data)))
    }
}

/// Returns the triple and the arch, if the name `section` has LLVM 14's form `.llvm.offloading.<triple>.<arch>`.
pub fn old_style_target(section: &str) -> Option<(&str, &str)> {
    let target = section.strip_prefix(OFFLOAD_SECTION)?.strip_prefix('.')?;
    let (triple, arch) = target.split_once('.').unwrap_or((target, ""));
    // Other suffixes, such as that of `RELOCATABLE_SECTION`, are not triples.
    if !triple.contains('-') {
        return None;
    }
    Some((triple, arch))
}

/// The global symbols and the offload entries of one host file.
#[derive(Default)]
pub struct HostSymbols {
    pub defined: Vec<String>,
    pub common: Vec<String>,
    /// The undefined symbols. Weak ones are left out, because a weak reference extracts no archive member.
    pub undefined: Vec<String>,
    pub entries: Vec<OffloadEntry>,
}

/// Returns whether `bytes` claim to be an ELF or COFF object or a shared library, even if they are damaged.
pub fn is_native(bytes: &[u8]) -> bool {
    match FileKind::parse(bytes) {
        Ok(kind) => kind != FileKind::Archive && kind != FileKind::CoffImport,
        Err(_) => bytes.starts_with(&object::elf::ELFMAG),
    }
}

pub fn parse(bytes: &[u8]) -> Result<File<'_>> {
    Ok(File::parse(bytes)?)
}

pub fn is_shared_library(file: &File) -> bool {
    file.kind() == ObjectKind::Dynamic
}

/// Returns whether `section` is an ELF section that is loaded at run time.
pub fn is_allocated(section: &object::Section) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(object::elf::SHF_ALLOC))
}

/// Returns the device code in `file` that is still to be linked. `file` must have been parsed from `bytes`.
pub fn embedded(file: &File, bytes: &Bytes) -> Result<Vec<Embedded>> {
    let mut found = Vec::new();
    for section in file.sections() {
        let name = String::from_utf8_lossy(section.name_bytes()?);
        let has_offload_type =
            matches!(section.flags(), SectionFlags::Elf { sh_type, .. } if sh_type == SHT_LLVM_OFFLOADING);
        if !has_offload_type && !name.starts_with(OFFLOAD_SECTION) && !name.starts_with(OLD_BUNDLE_PREFIX) {
            continue;
        }

        let data = bytes.slice_ref(section.data()?);
        match Embedded::from_section(&name, data.clone()) {
            // The contents win over the name, if a section that is named in LLVM 14's form holds containers.
            Some(Embedded::OldStyle(_)) if container::is_container(&data) => found.push(Embedded::Containers(data)),
            // An allocated section of containers holds images that are linked and registered already.
            Some(Embedded::Containers(_)) | None if is_allocated(&section) => {}
            Some(code) => found.push(code),
            None if has_offload_type => found.push(Embedded::Containers(data)),
            None => {}
        }
    }
    Ok(found)
}

/// Returns the global symbols of `file` as a linker sees them and, unless it is a shared library, its offload entries.
pub fn symbols(file: &File) -> Result<HostSymbols> {
    let mut found = HostSymbols::default();
    let table = if is_shared_library(file) { file.dynamic_symbols() } else { file.symbols() };
    for symbol in table.filter(|symbol| symbol.is_global()) {
        let name = String::from_utf8_lossy(symbol.name_bytes()?);
        // A weak external of COFF brings its own default definition.
        let has_default = symbol.is_weak() && file.format() == BinaryFormat::Coff;
        if symbol.is_common() {
            found.common.push(name.into_owned());
        } else if !symbol.is_undefined() || has_default {
            found.defined.push(without_default_version(&name).to_owned());
        } else if !symbol.is_weak() {
            found.undefined.push(name.into_owned());
        }
    }

    if !is_shared_library(file) {
        found.entries = offload_entries(file)?;
    }
    Ok(found)
}

/// Returns `name` for `name@@VERSION`, because the default version of a symbol also defines the plain name. In a name
/// that MSVC has mangled, which starts with `?`, `@@` does not mark a version.
fn without_default_version(symbol: &str) -> &str {
    match symbol.split_once("@@") {
        Some((name, _version)) if !symbol.starts_with('?') => name,
        _ => symbol,
    }
}

/// Returns which section of offload entries `section` is, if it is one.
fn as_entry_section(section: &object::Section) -> Option<entries::EntrySection> {
    entries::EntrySection::from_name(section.name().ok()?)
}

fn offload_entries(file: &File) -> Result<Vec<OffloadEntry>> {
    let mut found = Vec::new();
    for section in file.sections() {
        let Some(entry_section) = as_entry_section(&section) else { continue };
        let data = section.data()?;
        let relocations: HashMap<u64, Relocation> = section.relocations().collect();
        let layout = detect_layout(entry_section, data, &relocations);
        let symbols = global_symbols_by_address(file, section.index());

        let record_size = layout.record_size();
        for (index, record) in data.chunks_exact(record_size as usize).enumerate() {
            let record_offset = index as u64 * record_size;
            let read = |field| layout.read(record, field).unwrap_or_default();

            let mut name = String::new();
            if let Some(field_offset) = layout.offset(Field::Name)
                && let Some(relocation) = relocations.get(&(record_offset + field_offset))
            {
                name = relocated_string(file, relocation, read(Field::Name)).unwrap_or_default();
            }

            found.push(OffloadEntry {
                layout,
                model: layout.model(read(Field::Model) as u16),
                name,
                size: read(Field::Size),
                flags: read(Field::Flags) as u32,
                symbol: symbols.get(&record_offset).cloned(),
                position: Some(EntryPosition { section: section.index().0, offset: record_offset }),
            });
        }
    }
    Ok(found)
}

/// Returns the names of the global symbols that are defined in `section`.
fn global_symbols_by_address(file: &File, section: SectionIndex) -> HashMap<u64, String> {
    let mut names = HashMap::new();
    for symbol in file.symbols() {
        if symbol.is_global()
            && symbol.section_index() == Some(section)
            && let Ok(name) = symbol.name()
        {
            names.insert(symbol.address(), name.to_owned());
        }
    }
    names
}

/// Returns the layout of the offload entries in `data`. `relocations` maps each relocated offset in `data` to its
/// relocation.
///
/// Entries are *narrow* before LLVM 20, and *wide*, with more fields, from then on. The section's name does not always
/// tell which, because LLVM 20 writes wide entries to each model's own section. So the first entry is examined: a wide
/// entry has its version number at the offset where a narrow entry has the relocated pointer to its name.
fn detect_layout(section: entries::EntrySection, data: &[u8], relocations: &HashMap<u64, Relocation>) -> Layout {
    let has_narrow_name = Layout::NARROW.offset(Field::Name).is_some_and(|offset| relocations.contains_key(&offset));
    let has_version = Layout::SHARED.read(data, Field::Version) == Some(entries::WIDE_VERSION);
    Layout { section, wide: section == entries::EntrySection::Shared || (has_version && !has_narrow_name) }
}

/// Returns the C string that `relocation` points to. `stored_addend` is the value in the relocated field, which is the
/// addend in formats such as COFF whose relocations hold none.
fn relocated_string(file: &File, relocation: &Relocation, stored_addend: u64) -> Option<String> {
    let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
    let symbol = file.symbol_by_index(symbol).ok()?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;

    let addend = if relocation.has_implicit_addend() { stored_addend } else { relocation.addend() as u64 };
    let offset = symbol.address().wrapping_sub(section.address()).wrapping_add(addend);
    c_string_at(section.data().ok()?, offset)
}

/// Returns the total size, in bytes, of the sections of offload entries in `file`. The entries that an earlier `-r`
/// link has registered do not count, because that link renamed their sections.
pub fn entry_bytes(file: &File) -> u64 {
    file.sections().filter(|section| as_entry_section(section).is_some()).map(|section| section.size()).sum()
}

/// Returns the images in a program that Intel's DPC++ linked. The program's section `.tgtimg` lists the images.
pub fn dpcpp_images<'data>(file: &File<'data>) -> Vec<&'data [u8]> {
    let Some(section) = file.section_by_name(".tgtimg") else { return Vec::new() };
    let Ok(list) = section.data() else { return Vec::new() };
    list.chunks(DPCPP_ITEM_SIZE).filter_map(|item| dpcpp_image(file, item)).collect()
}

/// Returns the image that one `item` of `.tgtimg` points to. An item is an address and a size, of 8 bytes each.
fn dpcpp_image<'data>(file: &File<'data>, item: &[u8]) -> Option<&'data [u8]> {
    let address = integer_at::<8>(item, 0)?;
    let size = integer_at::<8>(item, 8)?;
    for section in file.sections().filter(is_allocated) {
        if let Ok(Some(image)) = section.data_range(address, size) {
            return Some(image);
        }
    }
    None
}
