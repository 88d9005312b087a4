//! Shortens the texts of a relocatable ELF file where they stand.
//!
//! Each text keeps its start and each section its size, so whatever points at one stays right, also in the sections
//! that only a vendor's tools understand.

use super::elf_edit::Elf;
use super::{FormatError, Result};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, elf};
use std::ops::Range;

/// What is to be changed.
pub struct Rewrite<'a> {
    /// Each text that changes holds this.
    pub mark: &'a str,
    /// The new text, which is no longer. `None` if there is no change.
    pub new_text: &'a dyn Fn(&[u8]) -> Option<Vec<u8>>,
    /// What may follow a text of this section, once it is shorter. String tables are not asked about.
    pub filler: &'a dyn Fn(&str) -> Option<u8>,
}

struct Section<'a> {
    name: &'a str,
    bytes: Range<usize>,
    is_string_table: bool,
}

/// Fails if a text that must change is where nothing is known to be safe.
pub fn rewrite(object: &[u8], rewrite: &Rewrite) -> Result<Vec<u8>> {
    let file = ElfFile64::<LittleEndian>::parse(object)?;
    let (sections, mut changed, mut done) = (sections(&file, object.len())?, object.to_vec(), 0);
    for at in memchr::memmem::find_iter(object, rewrite.mark) {
        if at < done {
            continue;
        }
        let section = sections.iter().find(|section| section.bytes.contains(&at)).ok_or(FormatError::SectionOutside)?;
        let start = memchr::memrchr(0, &object[..at]).map_or(0, |nul| nul + 1).max(section.bytes.start);
        done = memchr::memchr(0, &object[at..section.bytes.end]).map_or(section.bytes.end, |length| at + length);
        let Some(mut text) = (rewrite.new_text)(&object[start..done]) else { continue };
        let filler = if section.is_string_table { Some(0) } else { (rewrite.filler)(section.name) };
        text.resize(done - start, filler.ok_or_else(|| FormatError::FixedText(section.name.to_owned()))?);
        changed[start..done].copy_from_slice(&text);
    }
    mend_shared_ends(&file, changed, rewrite)
}

fn sections<'a>(file: &ElfFile64<'a, LittleEndian>, file_size: usize) -> Result<Vec<Section<'a>>> {
    let mut found = Vec::new();
    for section in file.sections() {
        let Some((start, size)) = section.file_range() else { continue };
        let (name, bytes) = (section.name()?, start as usize..file_size.min((start + size) as usize));
        let is_string_table =
            section.elf_section_header().sh_type(LittleEndian) == elf::SHT_STRTAB || name == ".debug_str";
        found.push(Section { name, bytes, is_string_table });
    }
    Ok(found)
}

/// LLVM keeps a name that ends another as the end of that one. If the end has moved, the name needs a place of its own.
fn mend_shared_ends(before: &ElfFile64<LittleEndian>, changed: Vec<u8>, rewrite: &Rewrite) -> Result<Vec<u8>> {
    let after = ElfFile64::<LittleEndian>::parse(&changed[..])?;
    let lacking =
        |old: &[u8], new: &[u8]| Some((rewrite.new_text)(old).unwrap_or(old.to_vec())).filter(|name| name != new);
    let (mut symbols, mut sections) = (Vec::new(), Vec::new());
    for (old, new) in before.symbols().zip(after.symbols()) {
        symbols.extend(lacking(old.name_bytes()?, new.name_bytes()?).map(|name| (old.index().0, name)));
    }
    for (old, new) in before.sections().zip(after.sections()) {
        sections.extend(lacking(old.name_bytes()?, new.name_bytes()?).map(|name| (old.index().0, name)));
    }
    if symbols.is_empty() && sections.is_empty() {
        return Ok(changed);
    }
    let mut elf = Elf::read(&changed)?;
    symbols.iter().try_for_each(|(symbol, name)| elf.set_symbol_name(*symbol, name))?;
    sections.iter().for_each(|(section, name)| elf.set_name(*section, &String::from_utf8_lossy(name)));
    Ok(elf.write())
}
