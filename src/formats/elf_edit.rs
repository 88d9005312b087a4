//! Adds, empties and renames the sections of a relocatable ELF file.
//!
//! No section ever changes its number, so symbols, groups and relocations need no rewriting.

use super::host::{OFFLOAD_SECTION, SHT_LLVM_OFFLOADING, old_style_target};
use super::{c_string_at, integer_at, pad_to, set, span};
use std::borrow::Cow;

const FILE_HEADER_SIZE: u64 = 64;
const SECTION_HEADER_SIZE: usize = 64;
const SHT_PROGBITS: u64 = 1;
const SHT_NOBITS: u64 = 8;
const SHF_ALLOC: u64 = 2;
const SHF_EXCLUDE: u64 = 0x8000_0000;
/// From this count on, the first section header holds it.
const SHN_LORESERVE: usize = 0xFF00;

// Offsets in a section header.
const TYPE: usize = 4;
const FLAGS: usize = 8;
const OFFSET: usize = 24;
const SIZE: usize = 32;
const LINK: usize = 40;
const ALIGNMENT: usize = 48;

struct Section<'a> {
    header: [u8; SECTION_HEADER_SIZE],
    name: String,
    data: Cow<'a, [u8]>,
}

impl Section<'_> {
    fn field<const N: usize>(&self, offset: usize) -> u64 {
        integer_at::<N>(&self.header, offset as u64).unwrap_or_default()
    }

    fn exclude_as(&mut self, section_type: u64) {
        set::<4>(&mut self.header, TYPE, section_type);
        set::<8>(&mut self.header, FLAGS, SHF_EXCLUDE);
    }
}

pub struct Elf<'a> {
    header: &'a [u8],
    sections: Vec<Section<'a>>,
    names: usize,
}

impl<'a> Elf<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, String> {
        if !bytes.starts_with(b"\x7FELF\x02\x01") || integer_at::<2>(bytes, 16) != Some(1) {
            return Err("only a 64-bit little-endian relocatable ELF file can be edited".into());
        }
        Self::read_sections(bytes).ok_or_else(|| "damaged object file: a section lies outside it".into())
    }

    fn read_sections(bytes: &'a [u8]) -> Option<Self> {
        let table = integer_at::<8>(bytes, 40)?;
        let first = span(bytes, table, SECTION_HEADER_SIZE as u64)?;
        let count = integer_at::<2>(bytes, 60).filter(|&count| count != 0).or(integer_at::<8>(first, SIZE as u64))?;
        let names = integer_at::<2>(bytes, 62)
            .filter(|&names| names != 0xFFFF)
            .or(integer_at::<4>(first, LINK as u64))? as usize;
        let mut sections = Vec::new();
        for header in span(bytes, table, count.checked_mul(SECTION_HEADER_SIZE as u64)?)?.chunks(SECTION_HEADER_SIZE) {
            let mut section = Section { header: header.try_into().ok()?, name: String::new(), data: Cow::default() };
            if !matches!(section.field::<4>(TYPE), 0 | SHT_NOBITS) {
                section.data = span(bytes, section.field::<8>(OFFSET), section.field::<8>(SIZE))?.into();
            }
            sections.push(section);
        }
        let table = sections.get(names)?.data.clone();
        for section in &mut sections {
            section.name = c_string_at(&table, section.field::<4>(0))?;
        }
        Some(Self { header: span(bytes, 0, FILE_HEADER_SIZE)?, sections, names })
    }

    fn set_name(&mut self, section: usize, name: &str) {
        let table = self.sections[self.names].data.to_mut();
        let offset = table.len() as u64;
        table.extend(name.bytes().chain([0]));
        set::<4>(&mut self.sections[section].header, 0, offset);
        self.sections[section].name = name.to_owned();
    }

    /// Gives each section the name that `new_name` returns for it, if any.
    pub fn rename(&mut self, new_name: impl Fn(&str) -> Option<String>) {
        for at in 0..self.sections.len() {
            if let Some(name) = new_name(&self.sections[at].name) {
                self.set_name(at, &name);
            }
        }
    }

    /// Empties the sections of unlinked device code, and tells the final link to drop them.
    pub fn strip_device_code(&mut self) {
        for at in 0..self.sections.len() {
            let section = &mut self.sections[at];
            let is_typed =
                section.field::<4>(TYPE) == u64::from(SHT_LLVM_OFFLOADING) || section.name == OFFLOAD_SECTION;
            if is_typed && section.field::<8>(FLAGS) & SHF_ALLOC == 0 || old_style_target(&section.name).is_some() {
                section.data = Cow::default();
                section.exclude_as(SHT_PROGBITS);
                self.set_name(at, ".offlink.stripped");
            }
        }
    }

    /// Adds offload containers, as `-fembed-offload-object` does.
    pub fn add_device_code(&mut self, containers: &'a [u8]) {
        let mut section = Section { header: [0; SECTION_HEADER_SIZE], name: String::new(), data: containers.into() };
        section.exclude_as(SHT_LLVM_OFFLOADING.into());
        set::<8>(&mut section.header, ALIGNMENT, 8);
        self.sections.push(section);
        self.set_name(self.sections.len() - 1, OFFLOAD_SECTION);
    }

    pub fn write(mut self) -> Vec<u8> {
        let mut out = self.header.to_vec();
        for section in &mut self.sections[1..] {
            pad_to(&mut out, section.field::<8>(ALIGNMENT).clamp(1, 4096) as usize);
            set::<8>(&mut section.header, OFFSET, out.len() as u64);
            if section.field::<4>(TYPE) != SHT_NOBITS {
                set::<8>(&mut section.header, SIZE, section.data.len() as u64);
            }
            out.extend_from_slice(&section.data);
        }
        pad_to(&mut out, 8);
        let (table, count) = (out.len() as u64, self.sections.len());
        let (in_header, in_first_section) = if count < SHN_LORESERVE { (count, 0) } else { (0, count) };
        set::<8>(&mut out, 40, table);
        set::<2>(&mut out, 60, in_header as u64);
        set::<8>(&mut self.sections[0].header, SIZE, in_first_section as u64);
        out.extend(self.sections.iter().flat_map(|section| section.header));
        out
    }
}
