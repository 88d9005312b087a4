//! Adds, changes, empties and renames the sections of a relocatable ELF file.
//!
//! No section ever changes its index, so symbols, groups and relocations need no rewriting. A new name is appended to
//! the string table, so the offsets of the old names stay valid too.

use super::host::{OFFLOAD_SECTION, SHT_LLVM_OFFLOADING, old_style_target};
use super::{FormatError, Result, append_c_string, c_string_at, pad_to, span};
use object::elf::{self, SectionType};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, pod};
use std::borrow::Cow;

type FileHeader = elf::FileHeader64<LE>;
type SectionHeader = elf::SectionHeader64<LE>;

/// The largest alignment, in bytes, that a section's data gets within the file. `sh_addralign` may ask for more.
const MAX_FILE_ALIGNMENT: u64 = 4096;
/// The alignment of offload containers (LLVM's `OffloadBinary`), in bytes.
const CONTAINER_ALIGNMENT: u64 = 8;
/// The alignment of the section header table, in bytes.
const HEADER_TABLE_ALIGNMENT: usize = 8;

/// The alignment in the file of each section that follows the section header table.
pub const APPENDED_SECTION_ALIGNMENT: u64 = MAX_FILE_ALIGNMENT;
/// `SHF_X86_64_LARGE`, with which most linkers keep a section from lying between code and data.
const X86_64_LARGE_FLAG: u64 = 0x1000_0000;

struct EditableSection<'a> {
    header: SectionHeader,
    name: String,
    data: Cow<'a, [u8]>,
}

impl EditableSection<'_> {
    fn section_type(&self) -> SectionType {
        self.header.sh_type.get(LE)
    }

    /// Sets the section's type, and replaces its flags with `SHF_EXCLUDE`, which makes a final link drop the section.
    fn exclude_as(&mut self, section_type: SectionType) {
        self.header.sh_type.set(LE, section_type);
        self.header.sh_flags.set(LE, elf::SHF_EXCLUDE);
    }

    /// Returns whether the section holds inputs of a device link. An allocated section holds linked images instead.
    fn holds_unlinked_device_code(&self) -> bool {
        let holds_containers = self.section_type() == SHT_LLVM_OFFLOADING || self.name == OFFLOAD_SECTION;
        let is_allocated = self.header.sh_flags.get(LE).contains(elf::SHF_ALLOC);
        (holds_containers && !is_allocated) || old_style_target(&self.name).is_some()
    }
}

/// A 64-bit little-endian relocatable ELF file that is being edited. A section borrows its data from the input until
/// the data is first changed.
pub struct Elf<'a> {
    header: FileHeader,
    sections: Vec<EditableSection<'a>>,
    /// The index of the string table that holds the names of the sections.
    name_table_index: usize,
}

impl<'a> Elf<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let (header, _) = pod::from_bytes::<FileHeader>(bytes).map_err(|_| FormatError::NotEditable)?;
        let ident = &header.e_ident;
        let is_editable = ident.magic == elf::ELFMAG
            && ident.class == elf::ELFCLASS64
            && ident.data == elf::ELFDATA2LSB
            && header.e_type.get(LE) == elf::ET_REL;
        if !is_editable {
            return Err(FormatError::NotEditable);
        }
        Self::read_sections(*header, bytes).ok_or(FormatError::SectionOutside)
    }

    /// Reads the sections of the file `bytes`, or returns `None` if any part of one is out of bounds.
    fn read_sections(header: FileHeader, bytes: &'a [u8]) -> Option<Self> {
        let table = bytes.get(usize::try_from(header.e_shoff.get(LE)).ok()?..)?;

        // The first section header holds the numbers that are too large for the file header.
        let (first, _) = pod::from_bytes::<SectionHeader>(table).ok()?;
        let count = match header.e_shnum.get(LE) {
            0 => usize::try_from(first.sh_size.get(LE)).ok()?,
            count => count.into(),
        };
        let name_table_index = match header.e_shstrndx.get(LE) {
            elf::SHN_XINDEX => first.sh_link.get(LE) as usize,
            index => index.0.into(),
        };

        let (section_headers, _) = pod::slice_from_bytes::<SectionHeader>(table, count).ok()?;
        let mut sections = Vec::new();
        for &header in section_headers {
            let data = match header.sh_type.get(LE) {
                elf::SHT_NULL | elf::SHT_NOBITS => &[],
                _ => span(bytes, header.sh_offset.get(LE), header.sh_size.get(LE))?,
            };
            sections.push(EditableSection { header, name: String::new(), data: data.into() });
        }

        let name_table = sections.get(name_table_index)?.data.clone();
        for section in &mut sections {
            section.name = c_string_at(&name_table, section.header.sh_name.get(LE).into())?;
        }
        Some(Self { header, sections, name_table_index })
    }

    pub(super) fn set_symbol_name(&mut self, symbol: SymbolIndex, name: &[u8]) -> Result<()> {
        let Some(symbol_table) = self.sections.iter().position(|section| section.section_type() == elf::SHT_SYMTAB)
        else {
            return Err(FormatError::SectionOutside);
        };
        let string_table_index = self.sections[symbol_table].header.sh_link.get(LE) as usize;
        let string_table = self.sections.get_mut(string_table_index).ok_or(FormatError::SectionOutside)?;
        let name_offset = append_c_string(string_table.data.to_mut(), name) as u32;

        // `st_name` is the first field of a symbol.
        let symbol_offset = (symbol.0 * size_of::<elf::Sym64<LE>>()) as u64;
        let st_name =
            self.bytes_mut(symbol_table, symbol_offset, size_of::<u32>()).ok_or(FormatError::SectionOutside)?;
        st_name.copy_from_slice(&name_offset.to_le_bytes());
        Ok(())
    }

    pub(super) fn set_section_name(&mut self, section: SectionIndex, name: &str) {
        let name_offset = append_c_string(self.sections[self.name_table_index].data.to_mut(), name.as_bytes());

        let section = &mut self.sections[section.0];
        section.header.sh_name.set(LE, name_offset as u32);
        section.name = name.to_owned();
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.name == name)
    }

    /// Gives each section the name that `new_name` returns for it, if any.
    pub fn rename(&mut self, new_name: impl Fn(&str) -> Option<String>) {
        for index in 0..self.sections.len() {
            if let Some(name) = new_name(&self.sections[index].name) {
                self.set_section_name(SectionIndex(index), &name);
            }
        }
    }

    /// Returns the `length` bytes at `offset` in the section with the index `section`, if they are in bounds.
    pub fn bytes_mut(&mut self, section: usize, offset: u64, length: usize) -> Option<&mut [u8]> {
        let data = self.sections.get_mut(section)?.data.to_mut();
        let start = usize::try_from(offset).ok()?;
        data.get_mut(start..)?.get_mut(..length)
    }

    /// Replaces the contents of the first section called `name`. No symbol or relocation may point into that section.
    pub fn replace_contents(&mut self, name: &str, contents: Vec<u8>) {
        if let Some(section) = self.sections.iter_mut().find(|section| section.name == name) {
            section.data = contents.into();
        }
    }

    /// Removes 32-bit words from the end of each section called `name`, for as long as `is_padding` holds for the last
    /// word.
    pub fn trim_end(&mut self, name: &str, is_padding: impl Fn(u32) -> bool) {
        for section in self.sections.iter_mut().filter(|section| section.name == name) {
            let data = section.data.to_mut();
            while let Some(&word) = data.last_chunk()
                && is_padding(u32::from_le_bytes(word))
            {
                data.truncate(data.len() - size_of::<u32>());
            }
        }
    }

    /// Empties the sections of unlinked device code, and tells the final link to drop them.
    pub fn strip_device_code(&mut self) {
        for index in 0..self.sections.len() {
            let section = &mut self.sections[index];
            if section.holds_unlinked_device_code() {
                section.data = Cow::default();
                section.exclude_as(elf::SHT_PROGBITS);
                self.set_section_name(SectionIndex(index), ".offlink.stripped");
            }
        }
    }

    /// Adds a section that holds the offload `containers`, as clang's `-fembed-offload-object` does.
    pub fn add_device_code(&mut self, containers: &'a [u8]) {
        let (&header, _) = pod::from_bytes(&[0; size_of::<SectionHeader>()]).expect("the array has a header's size");
        let mut section = EditableSection { header, name: String::new(), data: containers.into() };
        section.exclude_as(SHT_LLVM_OFFLOADING);
        section.header.sh_addralign.set(LE, CONTAINER_ALIGNMENT);

        let index = SectionIndex(self.sections.len());
        self.sections.push(section);
        self.set_section_name(index, OFFLOAD_SECTION);
    }

    /// Returns the edited file: the file header, the data of the sections in order, and the section header table.
    pub fn write(mut self) -> Vec<u8> {
        let mut out = vec![0; size_of::<FileHeader>()];
        // Section 0 is ELF's null section, which has no data.
        for section in &mut self.sections[1..] {
            pad_to(&mut out, section.header.sh_addralign.get(LE).clamp(1, MAX_FILE_ALIGNMENT) as usize);
            section.header.sh_offset.set(LE, out.len() as u64);
            if section.section_type() != elf::SHT_NOBITS {
                section.header.sh_size.set(LE, section.data.len() as u64);
            }
            out.extend_from_slice(&section.data);
        }
        pad_to(&mut out, HEADER_TABLE_ALIGNMENT);

        self.header.e_shoff.set(LE, out.len() as u64);
        self.store_section_count();
        out[..size_of::<FileHeader>()].copy_from_slice(pod::bytes_of(&self.header));
        for section in &self.sections {
            out.extend_from_slice(pod::bytes_of(&section.header));
        }
        out
    }

    /// Returns the start of a file in which each of the `large` sections has the given size. The caller appends their
    /// contents in that order, each at a multiple of [`APPENDED_SECTION_ALIGNMENT`].
    pub fn write_before_large_sections(self, large: &[(&str, u64)]) -> Vec<u8> {
        let is_x86_64 = self.header.e_machine.get(LE) == elf::EM_X86_64;
        let names: Vec<String> = self.sections.iter().map(|section| section.name.clone()).collect();
        let mut out = self.write();

        let mut end = out.len() as u64;
        let table_start = out.len() - names.len() * size_of::<SectionHeader>();
        let headers: &mut [SectionHeader] =
            pod::slice_from_all_bytes_mut(&mut out[table_start..]).expect("the file ends with its section headers");
        for &(name, size) in large {
            let start = end.next_multiple_of(APPENDED_SECTION_ALIGNMENT);
            end = start + size;
            let Some(index) = names.iter().position(|other| other == name) else { continue };
            let header = &mut headers[index];
            header.sh_offset.set(LE, start);
            header.sh_size.set(LE, size);
            if is_x86_64 {
                header.sh_flags.set(LE, elf::SectionFlags(header.sh_flags.get(LE).0 | X86_64_LARGE_FLAG));
            }
        }
        out
    }

    /// Stores the number of sections in the file header or, if it is too large for that, in the first section header.
    fn store_section_count(&mut self) {
        let count = self.sections.len();
        if count < usize::from(elf::SHN_LORESERVE) {
            self.header.e_shnum.set(LE, count as u16);
            self.sections[0].header.sh_size.set(LE, 0);
        } else {
            self.header.e_shnum.set(LE, 0);
            self.sections[0].header.sh_size.set(LE, count as u64);
        }
    }
}
