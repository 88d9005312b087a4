//! Replaces NUL-terminated strings in a relocatable ELF file with shorter ones, in place.
//!
//! Each string keeps its offset, and each section keeps its size, except that a string table may grow at its end. So
//! whatever points at the start of a string stays valid, also in the sections that only a vendor's tools understand.

use super::elf_edit::Elf;
use super::{FormatError, Result};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, elf};
use std::ops::Range;

/// Says which strings are to be replaced, and with what.
pub struct Rewrite<'a> {
    /// A substring of every string that changes. Other strings are not looked at.
    pub mark: &'a str,
    /// Returns the replacement for a string, which must not be longer, or `None` to leave the string as it is.
    pub new_text: &'a dyn Fn(&[u8]) -> Option<Vec<u8>>,
    /// Returns the byte that pads a shortened string in the named section, or `None` if no padding is known to be safe
    /// there. This function is not called for string tables, which are padded with NULs.
    pub filler: &'a dyn Fn(&str) -> Option<u8>,
}

/// A section that has data in the file.
struct SectionExtent<'a> {
    name: &'a str,
    file_range: Range<usize>,
    is_string_table: bool,
}

impl SectionExtent<'_> {
    /// Returns the range of the string that includes `offset` in the file `object`. The string is bounded by NULs or by
    /// the ends of this section.
    fn string_containing(&self, object: &[u8], offset: usize) -> Range<usize> {
        let start = match memchr::memrchr(0, &object[..offset]) {
            Some(nul) => self.file_range.start.max(nul + 1),
            None => self.file_range.start,
        };
        let end = match memchr::memchr(0, &object[offset..self.file_range.end]) {
            Some(length) => offset + length,
            None => self.file_range.end,
        };
        start..end
    }

    /// Returns the byte that pads a shortened string in this section.
    fn padding_byte(&self, rewrite: &Rewrite) -> Result<u8> {
        if self.is_string_table {
            return Ok(0);
        }
        (rewrite.filler)(self.name).ok_or_else(|| FormatError::UnchangeableString(self.name.to_owned()))
    }
}

/// Returns `object` with its strings replaced. Fails if a string must change in a section that cannot be padded.
pub fn rewrite(object: &[u8], rewrite: &Rewrite) -> Result<Vec<u8>> {
    let file = ElfFile64::<LittleEndian>::parse(object)?;
    let sections = section_extents(&file, object.len())?;

    let mut rewritten = object.to_vec();
    let mut last_string_end = 0;
    for offset in memchr::memmem::find_iter(object, rewrite.mark) {
        // One string may have the mark several times.
        if offset < last_string_end {
            continue;
        }
        let Some(section) = sections.iter().find(|section| section.file_range.contains(&offset)) else {
            return Err(FormatError::SectionOutside);
        };
        let string = section.string_containing(object, offset);
        last_string_end = string.end;

        if let Some(mut replacement) = (rewrite.new_text)(&object[string.clone()]) {
            replacement.resize(string.len(), section.padding_byte(rewrite)?);
            rewritten[string].copy_from_slice(&replacement);
        }
    }
    fix_tail_merged_names(&file, rewritten, rewrite)
}

fn section_extents<'a>(file: &ElfFile64<'a, LittleEndian>, file_size: usize) -> Result<Vec<SectionExtent<'a>>> {
    let mut extents = Vec::new();
    for section in file.sections() {
        let Some((start, size)) = section.file_range() else { continue };
        let name = section.name()?;
        let section_type = section.elf_section_header().sh_type(LittleEndian);
        extents.push(SectionExtent {
            name,
            file_range: start as usize..file_size.min((start + size) as usize),
            is_string_table: section_type == elf::SHT_STRTAB || name == ".debug_str",
        });
    }
    Ok(extents)
}

/// Fixes the names of symbols and sections that point into the middle of a string that was replaced.
///
/// LLVM merges the tails of a string table: a name such as `.text.f` is stored only as the end of `.rela.text.f`. If
/// the longer name has changed, the shorter name needs a string of its own. That string is appended to the table, which
/// is the one case in which a section grows.
fn fix_tail_merged_names(original: &ElfFile64<LittleEndian>, rewritten: Vec<u8>, rewrite: &Rewrite) -> Result<Vec<u8>> {
    let current = ElfFile64::<LittleEndian>::parse(&rewritten[..])?;

    let mut symbol_names = Vec::new();
    for (old, new) in original.symbols().zip(current.symbols()) {
        let expected = expected_name(old.name_bytes()?, rewrite);
        if expected != new.name_bytes()? {
            symbol_names.push((old.index(), expected));
        }
    }
    let mut section_names = Vec::new();
    for (old, new) in original.sections().zip(current.sections()) {
        let expected = expected_name(old.name_bytes()?, rewrite);
        if expected != new.name_bytes()? {
            section_names.push((old.index(), expected));
        }
    }
    if symbol_names.is_empty() && section_names.is_empty() {
        return Ok(rewritten);
    }

    let mut elf = Elf::read(&rewritten)?;
    for (symbol, name) in symbol_names {
        elf.set_symbol_name(symbol, &name)?;
    }
    for (section, name) in section_names {
        elf.set_section_name(section, &String::from_utf8_lossy(&name));
    }
    Ok(elf.write())
}

/// Returns what `old_name` should be after the rewrite.
fn expected_name(old_name: &[u8], rewrite: &Rewrite) -> Vec<u8> {
    (rewrite.new_text)(old_name).unwrap_or_else(|| old_name.to_vec())
}
