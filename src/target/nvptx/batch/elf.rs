//! Reads and writes the ELF structure of a relocatable cubin, with no regard to what its sections mean.
//!
//! The records are in the host's byte order, since ptxas runs only on little-endian hosts.

use crate::formats::{pad_to, record_at, span};
use std::ffi::CStr;
use zerocopy::{FromBytes, Immutable, IntoBytes};

const ET_REL: u16 = 1;

pub const SHT_SYMTAB: u32 = 2;
pub const SHT_RELA: u32 = 4;
pub const SHT_REL: u32 = 9;
/// The type of a section of shared variables, which has a size but no bytes in the file.
pub const SHT_CUDA_SHARED: u32 = 0x7000_000A;

const STB_LOCAL: u8 = 0;
const STT_FUNC: u8 = 2;
const STT_SECTION: u8 = 3;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct FileHeader {
    e_ident: [u8; 16],
    e_type: u16,
    e_machine: u16,
    e_version: u32,
    e_entry: u64,
    e_phoff: u64,
    e_shoff: u64,
    e_flags: u32,
    e_ehsize: u16,
    e_phentsize: u16,
    e_phnum: u16,
    e_shentsize: u16,
    e_shnum: u16,
    pub e_shstrndx: u16,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct SectionHeader {
    sh_name: u32,
    pub sh_type: u32,
    sh_flags: u64,
    sh_addr: u64,
    sh_offset: u64,
    sh_size: u64,
    pub sh_link: u32,
    pub sh_info: u32,
    pub sh_addralign: u64,
    sh_entsize: u64,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct SymbolRecord {
    pub st_name: u32,
    st_info: u8,
    st_other: u8,
    pub st_shndx: u16,
    pub st_value: u64,
    pub st_size: u64,
}

/// A relocation. In a section of the type [`SHT_REL`], the record ends before the addend.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: u32,
    pub addend: u64,
}

impl Relocation {
    /// Appends the relocation to the `data` of a section of the type `section_type`.
    pub fn append_to(&self, data: &mut Vec<u8>, section_type: u32) {
        data.extend_from_slice(&self.as_bytes()[..Self::size_in(section_type)]);
    }

    fn size_in(section_type: u32) -> usize {
        if section_type == SHT_RELA { size_of::<Self>() } else { std::mem::offset_of!(Self, addend) }
    }
}

pub struct Section<'a> {
    pub name: &'a str,
    pub header: SectionHeader,
    pub data: &'a [u8],
}

/// A section for [`write`], which sets the name, the offset and the size in its header.
pub struct NewSection {
    pub name: String,
    pub header: SectionHeader,
    pub data: Vec<u8>,
}

impl Section<'_> {
    /// Reads a section of the type [`SHT_REL`] or [`SHT_RELA`].
    pub fn relocations(&self) -> Option<Vec<Relocation>> {
        let size = Relocation::size_in(self.header.sh_type);
        let mut relocations = Vec::new();
        for record in self.data.chunks(size) {
            let mut relocation = Relocation::default();
            relocation.as_mut_bytes()[..size].copy_from_slice(record.get(..size)?);
            relocations.push(relocation);
        }
        Some(relocations)
    }
}

pub struct Symbol<'a> {
    pub name: &'a str,
    pub record: SymbolRecord,
}

impl Symbol<'_> {
    /// Returns the index of the symbol's section, which is 0 if the symbol is undefined.
    pub fn section(&self) -> usize {
        self.record.st_shndx.into()
    }

    pub fn is_local(&self) -> bool {
        self.record.st_info >> 4 == STB_LOCAL
    }

    pub fn is_function(&self) -> bool {
        self.record.st_info & 0xF == STT_FUNC
    }

    pub fn is_section(&self) -> bool {
        self.record.st_info & 0xF == STT_SECTION
    }
}

pub struct Elf<'a> {
    pub header: FileHeader,
    pub sections: Vec<Section<'a>>,
    /// The symbols. Each is undefined or in one of the `sections`.
    pub symbols: Vec<Symbol<'a>>,
    /// The string table of the symbols.
    pub strings: &'a [u8],
}

impl<'a> Elf<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let header: FileHeader = record_at(bytes, 0)?;
        if header.e_type != ET_REL || header.e_phnum != 0 {
            return None;
        }
        let table = span(bytes, header.e_shoff, u64::from(header.e_shnum) * size_of::<SectionHeader>() as u64)?;
        let section_headers: Vec<SectionHeader> = records(table)?;
        let data = |section: &SectionHeader| match section.sh_type {
            SHT_CUDA_SHARED => Some(&[][..]),
            _ => span(bytes, section.sh_offset, section.sh_size),
        };

        let section_names = data(section_headers.get(usize::from(header.e_shstrndx))?)?;
        let mut sections = Vec::new();
        for &header in &section_headers {
            let name = string_at(section_names, header.sh_name)?;
            sections.push(Section { name, header, data: data(&header)? });
        }

        let symbol_table = section_headers.iter().find(|section| section.sh_type == SHT_SYMTAB)?;
        let strings = data(section_headers.get(symbol_table.sh_link as usize)?)?;
        let mut symbols = Vec::new();
        for record in records::<SymbolRecord>(data(symbol_table)?)? {
            sections.get(usize::from(record.st_shndx))?;
            symbols.push(Symbol { name: string_at(strings, record.st_name)?, record });
        }
        Some(Self { header, sections, symbols, strings })
    }
}

/// Returns the file that holds `sections`. The section `e_shstrndx` is filled with their names.
pub fn write(mut header: FileHeader, mut sections: Vec<NewSection>) -> Vec<u8> {
    let mut names = vec![0];
    for section in &mut sections[1..] {
        section.header.sh_name = append_string(&mut names, &section.name);
    }
    sections[usize::from(header.e_shstrndx)].data = names;

    let mut file = vec![0; size_of::<FileHeader>()];
    for section in &mut sections[1..] {
        pad_to(&mut file, section.header.sh_addralign.max(1) as usize);
        section.header.sh_offset = file.len() as u64;
        if section.header.sh_type != SHT_CUDA_SHARED {
            section.header.sh_size = section.data.len() as u64;
        }
        file.extend_from_slice(&section.data);
    }

    pad_to(&mut file, align_of::<SectionHeader>());
    header.e_shoff = file.len() as u64;
    header.e_shnum = sections.len() as u16;
    file[..size_of::<FileHeader>()].copy_from_slice(header.as_bytes());
    for section in &sections {
        file.extend_from_slice(section.header.as_bytes());
    }
    file
}

/// Returns the records that make up `data`, or `None` if the last is cut short.
pub fn records<T: FromBytes>(data: &[u8]) -> Option<Vec<T>> {
    data.chunks(size_of::<T>()).map(|record| T::read_from_bytes(record).ok()).collect()
}

pub fn string_at(table: &[u8], offset: u32) -> Option<&str> {
    CStr::from_bytes_until_nul(table.get(offset as usize..)?).ok()?.to_str().ok()
}

/// Appends `string` to a string table, and returns its offset.
pub fn append_string(table: &mut Vec<u8>, string: &str) -> u32 {
    let offset = table.len();
    table.extend_from_slice(string.as_bytes());
    table.push(0);
    offset as u32
}
