//! Adds, changes, empties and renames the sections of a relocatable ELF file.
//!
//! No section ever changes its number, so symbols, groups and relocations need no rewriting.

use super::host::{OFFLOAD_SECTION, SHT_LLVM_OFFLOADING, old_style_target};
use super::{FormatError, Result, c_string_at, pad_to, span};
use object::elf::{self, SectionType};
use object::{LittleEndian as LE, pod};
use std::borrow::Cow;

type FileHeader = elf::FileHeader64<LE>;
type SectionHeader = elf::SectionHeader64<LE>;

struct Section<'a> {
    header: SectionHeader,
    name: String,
    data: Cow<'a, [u8]>,
}

impl Section<'_> {
    fn kind(&self) -> SectionType {
        self.header.sh_type.get(LE)
    }

    fn exclude_as(&mut self, kind: SectionType) {
        self.header.sh_type.set(LE, kind);
        self.header.sh_flags.set(LE, elf::SHF_EXCLUDE);
    }

    fn holds_unlinked_device_code(&self) -> bool {
        let holds_containers = self.kind() == SHT_LLVM_OFFLOADING || self.name == OFFLOAD_SECTION;
        let is_allocated = self.header.sh_flags.get(LE).contains(elf::SHF_ALLOC);
        holds_containers && !is_allocated || old_style_target(&self.name).is_some()
    }
}

pub struct Elf<'a> {
    header: FileHeader,
    sections: Vec<Section<'a>>,
    /// The section that holds the names of all.
    names: usize,
}

impl<'a> Elf<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let (header, _) = pod::from_bytes::<FileHeader>(bytes).map_err(|_| FormatError::NotEditable)?;
        let elf::Ident { magic, class, data, .. } = header.e_ident;
        let is_ours = (magic, class, data) == (elf::ELFMAG, elf::ELFCLASS64, elf::ELFDATA2LSB);
        if !is_ours || header.e_type.get(LE) != elf::ET_REL {
            return Err(FormatError::NotEditable);
        }
        Self::read_sections(*header, bytes).ok_or(FormatError::SectionOutside)
    }

    fn read_sections(header: FileHeader, bytes: &'a [u8]) -> Option<Self> {
        let table = bytes.get(usize::try_from(header.e_shoff.get(LE)).ok()?..)?;
        // The first section's header holds the numbers that are too large for the file's.
        let (first, _) = pod::from_bytes::<SectionHeader>(table).ok()?;
        let count = match header.e_shnum.get(LE) {
            0 => usize::try_from(first.sh_size.get(LE)).ok()?,
            count => count.into(),
        };
        let names = match header.e_shstrndx.get(LE) {
            elf::SHN_XINDEX => first.sh_link.get(LE) as usize,
            index => index.0.into(),
        };
        let mut sections = Vec::new();
        for &header in pod::slice_from_bytes::<SectionHeader>(table, count).ok()?.0 {
            let data = match header.sh_type.get(LE) {
                elf::SHT_NULL | elf::SHT_NOBITS => &[],
                _ => span(bytes, header.sh_offset.get(LE), header.sh_size.get(LE))?,
            };
            sections.push(Section { header, name: String::new(), data: data.into() });
        }
        let texts = sections.get(names)?.data.clone();
        for section in &mut sections {
            section.name = c_string_at(&texts, section.header.sh_name.get(LE).into())?;
        }
        Some(Self { header, sections, names })
    }

    pub(super) fn set_symbol_name(&mut self, symbol: usize, name: &[u8]) -> Result<()> {
        let table = self.sections.iter().position(|section| section.kind() == elf::SHT_SYMTAB);
        let table = table.ok_or(FormatError::SectionOutside)?;
        let texts = self.sections[table].header.sh_link.get(LE) as usize;
        let texts = self.sections.get_mut(texts).ok_or(FormatError::SectionOutside)?.data.to_mut();
        let offset = (texts.len() as u32).to_le_bytes();
        texts.extend(name.iter().chain(&[0]));
        // A symbol starts with the offset of its name.
        let field = self.bytes_mut(table, (symbol * size_of::<elf::Sym64<LE>>()) as u64, offset.len());
        field.map(|field| field.copy_from_slice(&offset)).ok_or(FormatError::SectionOutside)
    }

    pub(super) fn set_name(&mut self, section: usize, name: &str) {
        let texts = self.sections[self.names].data.to_mut();
        let offset = texts.len() as u32;
        texts.extend(name.bytes().chain([0]));
        self.sections[section].header.sh_name.set(LE, offset);
        self.sections[section].name = name.to_owned();
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.name == name)
    }

    /// Gives each section the name that `new_name` returns for it, if any.
    pub fn rename(&mut self, new_name: impl Fn(&str) -> Option<String>) {
        for at in 0..self.sections.len() {
            if let Some(name) = new_name(&self.sections[at].name) {
                self.set_name(at, &name);
            }
        }
    }

    pub fn bytes_mut(&mut self, section: usize, offset: u64, length: usize) -> Option<&mut [u8]> {
        self.sections.get_mut(section)?.data.to_mut().get_mut(usize::try_from(offset).ok()?..)?.get_mut(..length)
    }

    /// For a section that no symbol or relocation points into.
    pub fn replace_contents(&mut self, name: &str, contents: Vec<u8>) {
        if let Some(section) = self.sections.iter_mut().find(|section| section.name == name) {
            section.data = contents.into();
        }
    }

    /// Takes the last words off a section, for as long as they are padding.
    pub fn trim_end(&mut self, name: &str, is_padding: impl Fn(u32) -> bool) {
        for data in self.sections.iter_mut().filter(|section| section.name == name).map(|section| section.data.to_mut())
        {
            while data.last_chunk().is_some_and(|&word| is_padding(u32::from_le_bytes(word))) {
                data.truncate(data.len() - size_of::<u32>());
            }
        }
    }

    /// Empties the sections of unlinked device code, and tells the final link to drop them.
    pub fn strip_device_code(&mut self) {
        for at in 0..self.sections.len() {
            let section = &mut self.sections[at];
            if section.holds_unlinked_device_code() {
                section.data = Cow::default();
                section.exclude_as(elf::SHT_PROGBITS);
                self.set_name(at, ".offlink.stripped");
            }
        }
    }

    /// Adds offload containers, as `-fembed-offload-object` does.
    pub fn add_device_code(&mut self, containers: &'a [u8]) {
        let (&header, _) = pod::from_bytes(&[0; size_of::<SectionHeader>()]).expect("there are bytes enough");
        let mut section = Section { header, name: String::new(), data: containers.into() };
        section.exclude_as(SHT_LLVM_OFFLOADING);
        section.header.sh_addralign.set(LE, 8);
        self.sections.push(section);
        self.set_name(self.sections.len() - 1, OFFLOAD_SECTION);
    }

    pub fn write(mut self) -> Vec<u8> {
        let mut out = vec![0; size_of::<FileHeader>()];
        for section in &mut self.sections[1..] {
            pad_to(&mut out, section.header.sh_addralign.get(LE).clamp(1, 4096) as usize);
            section.header.sh_offset.set(LE, out.len() as u64);
            if section.kind() != elf::SHT_NOBITS {
                section.header.sh_size.set(LE, section.data.len() as u64);
            }
            out.extend_from_slice(&section.data);
        }
        pad_to(&mut out, 8);
        let count = self.sections.len();
        let (in_header, in_first_section) =
            if count < usize::from(elf::SHN_LORESERVE) { (count, 0) } else { (0, count) };
        self.header.e_shoff.set(LE, out.len() as u64);
        self.header.e_shnum.set(LE, in_header as u16);
        self.sections[0].header.sh_size.set(LE, in_first_section as u64);
        out[..size_of::<FileHeader>()].copy_from_slice(pod::bytes_of(&self.header));
        out.extend(self.sections.iter().flat_map(|section| pod::bytes_of(&section.header)));
        out
    }
}
