//! ELF and COFF host files: their embedded device code, symbols and offload entries.

use super::container::{self, Container, ImageKind, Model};
use super::entries::{self, Entry, Field, Layout};
use super::{Result, c_string_at, integer_at};
use bytes::Bytes;
use object::elf::SectionType;
use object::{File, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationTarget, SectionFlags};
use std::collections::HashMap;

pub const OFFLOAD_SECTION: &str = ".llvm.offloading";
/// Holds the finished images of a `-r` link.
pub const RELOCATABLE_SECTION: &str = ".llvm.offloading.relocatable";
pub const SHT_LLVM_OFFLOADING: SectionType = SectionType(0x6FFF_4C0B);
const OLD_BUNDLE_PREFIX: &str = "__CLANG_OFFLOAD_BUNDLE__";

/// The device code of one section.
pub enum Embedded {
    Containers(Bytes),
    /// LLVM 14's form: a bare image, with its target in the section's name.
    OldStyle(Container),
    /// A bundle of clang's old offload driver, for the named target. Only that driver links it.
    OldDriver(String),
}

impl Embedded {
    /// Recognizes a section by its name alone.
    pub fn named(section: &str, data: Bytes) -> Option<Self> {
        if section == OFFLOAD_SECTION {
            return Some(Self::Containers(data));
        }
        if let Some(id) = section.strip_prefix(OLD_BUNDLE_PREFIX) {
            return (!id.starts_with("host-")).then(|| Self::OldDriver(id.to_owned()));
        }
        let (triple, arch) = old_style_target(section)?;
        Some(Self::OldStyle(Container::new(ImageKind::OBJECT, Model::OpenMp, triple, arch, data)))
    }
}

/// The triple and arch in a name of the form `.llvm.offloading.<triple>.<arch>`.
pub fn old_style_target(section: &str) -> Option<(&str, &str)> {
    let target = section.strip_prefix(OFFLOAD_SECTION)?.strip_prefix('.')?;
    Some(target.split_once('.').unwrap_or((target, ""))).filter(|(triple, _)| triple.contains('-'))
}

#[derive(Default)]
pub struct HostSymbols {
    pub defined: Vec<String>,
    pub common: Vec<String>,
    /// Without the weak ones, which take no archive member.
    pub undefined: Vec<String>,
    pub entries: Vec<Entry>,
}

/// Whether `bytes` claim to be an ELF or COFF object or a shared library.
pub fn is_native(bytes: &[u8]) -> bool {
    object::FileKind::parse(bytes)
        .is_ok_and(|kind| kind != object::FileKind::Archive && kind != object::FileKind::CoffImport)
        || bytes.starts_with(b"\x7FELF")
}

pub fn parse(bytes: &[u8]) -> Result<File<'_>> {
    Ok(File::parse(bytes)?)
}

pub fn is_shared_library(file: &File) -> bool {
    file.kind() == ObjectKind::Dynamic
}

pub fn is_allocated(section: &object::Section) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(object::elf::SHF_ALLOC))
}

/// The device code that is still to be linked. `file` was parsed from `bytes`.
pub fn embedded(file: &File, bytes: &Bytes) -> Result<Vec<Embedded>> {
    let mut found = Vec::new();
    for section in file.sections() {
        let name = String::from_utf8_lossy(section.name_bytes()?);
        let typed = matches!(section.flags(), SectionFlags::Elf { sh_type, .. } if sh_type == SHT_LLVM_OFFLOADING);
        if !typed && !name.starts_with(OFFLOAD_SECTION) && !name.starts_with(OLD_BUNDLE_PREFIX) {
            continue;
        }
        let data = bytes.slice_ref(section.data()?);
        found.extend(match Embedded::named(&name, data.clone()) {
            Some(Embedded::OldStyle(_)) if container::is_container(&data) => Some(Embedded::Containers(data)),
            // An allocated section of containers holds images that are linked and registered already.
            Some(Embedded::Containers(_)) | None if is_allocated(&section) => None,
            None if typed => Some(Embedded::Containers(data)),
            known => known,
        });
    }
    Ok(found)
}

pub fn symbols(file: &File) -> Result<HostSymbols> {
    let mut found = HostSymbols::default();
    let table = if is_shared_library(file) { file.dynamic_symbols() } else { file.symbols() };
    for symbol in table.filter(|symbol| symbol.is_global()) {
        let name = String::from_utf8_lossy(symbol.name_bytes()?).into_owned();
        if symbol.is_common() {
            found.common.push(name);
        } else if !symbol.is_undefined() || symbol.is_weak() && file.format() == object::BinaryFormat::Coff {
            // `name@@VERSION` also defines `name`; a COFF weak symbol brings its own default.
            found.defined.push(
                name.split_once("@@")
                    .filter(|_| !name.starts_with('?'))
                    .map_or(name.as_str(), |(plain, _)| plain)
                    .to_owned(),
            );
        } else if !symbol.is_weak() {
            found.undefined.push(name);
        }
    }
    if !is_shared_library(file) {
        found.entries = offload_entries(file)?;
    }
    Ok(found)
}

fn offload_entries(file: &File) -> Result<Vec<Entry>> {
    let mut found = Vec::new();
    for section in file.sections() {
        let Some(known) = section.name().ok().and_then(entries::Section::named) else { continue };
        let data = section.data()?;
        let relocations: HashMap<u64, object::Relocation> = section.relocations().collect();
        let layout = layout_of(known, data, &relocations);
        let symbols: HashMap<u64, String> = (file.symbols())
            .filter(|symbol| symbol.is_global() && symbol.section_index() == Some(section.index()))
            .filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?.to_owned())))
            .collect();
        let record_size = layout.record_size() as usize;
        for (record, start) in data.chunks_exact(record_size).zip((0..).step_by(record_size)) {
            let number = |field| layout.read(record, field).unwrap_or_default();
            let name_pointer = layout.offset(Field::Name).and_then(|offset| relocations.get(&(start + offset)));
            let name = name_pointer.and_then(|pointer| c_string_behind(file, pointer, number(Field::Name)));
            found.push(Entry {
                layout,
                model: layout.model(number(Field::Model) as u16),
                name: name.unwrap_or_default(),
                size: number(Field::Size),
                flags: number(Field::Flags) as u32,
                symbol: symbols.get(&start).cloned(),
            });
        }
    }
    Ok(found)
}

/// LLVM 20 writes wide records to each model's own section. They have a version where a narrow one has a pointer.
fn layout_of(section: entries::Section, data: &[u8], relocations: &HashMap<u64, object::Relocation>) -> Layout {
    let has_narrow_name = Layout::NARROW.offset(Field::Name).is_some_and(|offset| relocations.contains_key(&offset));
    let has_version = Layout::SHARED.read(data, Field::Version) == Some(entries::WIDE_VERSION);
    Layout { section, wide: section == entries::Section::Shared || has_version && !has_narrow_name }
}

fn c_string_behind(file: &File, relocation: &object::Relocation, stored_addend: u64) -> Option<String> {
    let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
    let symbol = file.symbol_by_index(symbol).ok()?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    let addend = if relocation.has_implicit_addend() { stored_addend } else { relocation.addend() as u64 };
    c_string_at(section.data().ok()?, symbol.address().wrapping_sub(section.address()).wrapping_add(addend))
}

/// The bytes of offload entries in `file` that a registration object has yet to claim, or has just claimed.
pub fn entry_bytes(file: &File) -> u64 {
    file.sections()
        .filter(|section| section.name().ok().and_then(entries::Section::named).is_some())
        .map(|section| section.size())
        .sum()
}

/// The images in a program that Intel's wrapper linked, which lists an address and a size for each.
pub fn dpcpp_images<'data>(file: &File<'data>) -> Vec<&'data [u8]> {
    let list = file.section_by_name(".tgtimg").and_then(|section| section.data().ok()).unwrap_or_default();
    let image = |pair| {
        let (address, size) = (integer_at::<8>(pair, 0)?, integer_at::<8>(pair, 8)?);
        file.sections().filter(is_allocated).find_map(|section| section.data_range(address, size).ok()?)
    };
    list.chunks(16).filter_map(image).collect()
}
