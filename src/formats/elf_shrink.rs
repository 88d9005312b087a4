//! Empties sections of a linked ELF file, and closes the gaps that they leave.
//!
//! A vendor's ELF file may hold the indices of sections and symbols in records that only the vendor can read. So
//! nothing is renumbered here: an emptied section keeps its header and its symbol, with a size of zero. All that
//! remains keeps its bytes, its order and its alignment, and only the file offsets in the headers change.

use super::device_elf::ElfHeader;
use super::{FormatError, Result, span};
use object::read::elf::{FileHeader as _, SectionHeader as _};
use object::{LittleEndian as LE, elf, pod};
use std::ops::Range;

/// The alignment of the header tables and of relocations, in bytes.
const RECORD_ALIGNMENT: u64 = 8;

/// Returns `file` without the contents of each section whose name satisfies `should_empty`. A section that is loaded
/// into memory stays whatever its name.
pub fn empty_sections(file: &[u8], should_empty: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
    let mut header = *ElfHeader::parse(file)?;
    let section_table = header.sections(LE, file)?;
    let mut sections: Vec<elf::SectionHeader64<LE>> = section_table.iter().copied().collect();
    let mut segments = header.program_headers(LE, file)?.to_vec();

    let mut layout = Layout::new(file);
    layout.keep(0, size_of::<ElfHeader>() as u64, RECORD_ALIGNMENT)?;
    layout.keep(header.e_shoff.get(LE), size_of_val(&sections[..]) as u64, RECORD_ALIGNMENT)?;
    layout.keep(header.e_phoff.get(LE), size_of_val(&segments[..]) as u64, RECORD_ALIGNMENT)?;
    for segment in &segments {
        layout.keep(segment.p_offset.get(LE), segment.p_filesz.get(LE), segment.p_align.get(LE))?;
    }

    let mut emptied = Vec::new();
    // Section 0 has no contents. Its size may be the number of sections.
    for (index, section) in sections.iter_mut().enumerate().skip(1) {
        let Some((offset, size)) = section.file_range(LE) else { continue };
        let is_loaded = section.sh_flags.get(LE).contains(elf::SHF_ALLOC);
        if is_loaded {
            // A vendor's own type of section may, like SHT_NOBITS, have a size in memory and no bytes in the file.
            let size_in_file = size.min((file.len() as u64).saturating_sub(offset));
            layout.keep(offset, size_in_file, section.sh_addralign.get(LE))?;
        } else if should_empty(section_table.section_name(LE, section)?) {
            layout.discarded_offsets.push(offset);
            section.sh_size.set(LE, 0);
            emptied.push(index);
        } else {
            layout.keep(offset, size, section.sh_addralign.get(LE))?;
        }
    }

    let mut shrunk = layout.close_gaps();
    for section in &mut sections {
        section.sh_offset.set(LE, shrunk.new_offset(section.sh_offset.get(LE)));
    }
    for index in emptied {
        // LLVM refuses a misaligned table of relocations, even an empty one.
        let offset = &mut sections[index].sh_offset;
        offset.set(LE, offset.get(LE) / RECORD_ALIGNMENT * RECORD_ALIGNMENT);
    }
    for segment in &mut segments {
        segment.p_offset.set(LE, shrunk.new_offset(segment.p_offset.get(LE)));
    }
    header.e_shoff.set(LE, shrunk.new_offset(header.e_shoff.get(LE)));
    header.e_phoff.set(LE, shrunk.new_offset(header.e_phoff.get(LE)));

    shrunk.overwrite(0, pod::bytes_of(&header));
    shrunk.overwrite(header.e_shoff.get(LE), pod::bytes_of_slice(&sections));
    shrunk.overwrite(header.e_phoff.get(LE), pod::bytes_of_slice(&segments));
    Ok(shrunk.bytes)
}

/// Which bytes of a file must stay.
struct Layout<'a> {
    file: &'a [u8],
    /// The ranges may overlap: a segment covers its sections, and two sections may share their bytes.
    kept: Vec<Range<u64>>,
    /// Where the emptied sections started.
    discarded_offsets: Vec<u64>,
    /// The largest alignment of anything that stays. Bytes move only by multiples of it.
    alignment: u64,
}

impl<'a> Layout<'a> {
    fn new(file: &'a [u8]) -> Self {
        Self { file, kept: Vec::new(), discarded_offsets: Vec::new(), alignment: 1 }
    }

    fn keep(&mut self, offset: u64, size: u64, alignment: u64) -> Result<()> {
        if size > 0 {
            span(self.file, offset, size).ok_or(FormatError::SectionOutside)?;
            self.kept.push(offset..offset + size);
            self.alignment = self.alignment.max(alignment);
        }
        Ok(())
    }

    /// Copies the file, and shrinks each gap between the kept ranges in which an emptied section started. What
    /// alignment leaves of such a gap is filled with zeros.
    fn close_gaps(mut self) -> ShrunkFile {
        let file_size = self.file.len() as u64;
        self.kept.push(file_size..file_size);
        self.kept.sort_unstable_by_key(|range| range.start);
        self.discarded_offsets.sort_unstable();

        let mut shrunk = ShrunkFile::default();
        // The offset in the old file up to which bytes have been copied or dropped.
        let mut position = 0;
        for range in &self.kept {
            if self.has_discarded_section(position..range.start) {
                let padding = (range.start - position) % self.alignment;
                shrunk.bytes.resize(shrunk.bytes.len() + padding as usize, 0);
                shrunk.cuts.push(Cut { old: position + padding..range.start, new_offset: shrunk.bytes.len() as u64 });
                position = range.start;
            }
            if position < range.end {
                shrunk.bytes.extend_from_slice(&self.file[position as usize..range.end as usize]);
                position = range.end;
            }
        }
        shrunk
    }

    fn has_discarded_section(&self, gap: Range<u64>) -> bool {
        let first = self.discarded_offsets.partition_point(|&offset| offset < gap.start);
        self.discarded_offsets.get(first).is_some_and(|offset| gap.contains(offset))
    }
}

/// A range of the old file that the new one lacks.
struct Cut {
    old: Range<u64>,
    /// Where the bytes that followed the range are in the new file.
    new_offset: u64,
}

#[derive(Default)]
struct ShrunkFile {
    bytes: Vec<u8>,
    /// The cuts, in the order of the file.
    cuts: Vec<Cut>,
}

impl ShrunkFile {
    /// Returns where the byte at `old_offset` is now. For a byte that was cut, that is the place of the cut.
    fn new_offset(&self, old_offset: u64) -> u64 {
        let earlier_cuts = self.cuts.partition_point(|cut| cut.old.start <= old_offset);
        match self.cuts[..earlier_cuts].last() {
            Some(cut) => cut.new_offset + old_offset.saturating_sub(cut.old.end),
            None => old_offset,
        }
    }

    /// Replaces the bytes at `offset`, which must be the new place of a kept range of the same size.
    fn overwrite(&mut self, offset: u64, bytes: &[u8]) {
        // An empty table may have any offset.
        if !bytes.is_empty() {
            self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
    }
}
