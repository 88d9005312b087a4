//! Adds a section of device code to a COFF object.

use super::host::OFFLOAD_SECTION;
use super::{integer_at, pad_to, span};
use object::pe::{self, ImageFileHeader, ImageSectionHeader};
use object::{LittleEndian as LE, U32, pod};

/// A long name stands in a section's header as a slash and at most seven digits of offset.
const LARGEST_STRING_TABLE: u64 = 9_999_999;
/// The new header pushes all that follows the table of sections down by this much.
const SHIFT: u32 = size_of::<ImageSectionHeader>() as u32;

/// `None` if `object` is not a whole COFF object of the ordinary kind, or has no room left.
pub fn add_device_code(object: &[u8], containers: &[u8]) -> Option<Vec<u8>> {
    let (&(mut header), rest) = pod::from_bytes::<ImageFileHeader>(object).ok()?;
    let count = header.number_of_sections.get(LE);
    if count >= pe::IMAGE_SYM_SECTION_MAX || header.size_of_optional_header.get(LE) != 0 {
        return None;
    }
    let (sections, rest) = pod::slice_from_bytes::<ImageSectionHeader>(rest, count.into()).ok()?;
    let body_start = (object.len() - rest.len()) as u64;
    let symbols_size = u64::from(header.number_of_symbols.get(LE)) * pe::IMAGE_SIZEOF_SYMBOL as u64;
    let strings_start = u64::from(header.pointer_to_symbol_table.get(LE)) + symbols_size;
    // The string table starts with its own size.
    let strings_size =
        integer_at::<4>(object, strings_start).filter(|size| (4..=LARGEST_STRING_TABLE).contains(size))?;
    let body = span(object, body_start, strings_start.checked_sub(body_start)?)?;
    let strings = [&span(object, strings_start, strings_size)?[4..], OFFLOAD_SECTION.as_bytes(), b"\0"].concat();
    let new_strings_size = 4 + strings.len() as u32;

    let mut sections = sections.to_vec();
    for section in &mut sections {
        shift(&mut section.pointer_to_raw_data)?;
        shift(&mut section.pointer_to_relocations)?;
        shift(&mut section.pointer_to_linenumbers)?;
    }
    let data_start = (strings_start + u64::from(SHIFT + new_strings_size)).next_multiple_of(8);
    sections.push(offload_section(strings_size, data_start.try_into().ok()?, containers.len().try_into().ok()?));
    header.number_of_sections.set(LE, count + 1);
    shift(&mut header.pointer_to_symbol_table)?;

    let headers = [pod::bytes_of(&header), pod::bytes_of_slice(&sections)].concat();
    let mut out = [&headers, body, &new_strings_size.to_le_bytes(), &strings].concat();
    pad_to(&mut out, 8);
    out.extend_from_slice(containers);
    Some(out)
}

/// An offset of 0 stands for nothing, and stays.
fn shift(offset: &mut U32<LE>) -> Option<()> {
    if offset.get(LE) != 0 {
        offset.set(LE, offset.get(LE).checked_add(SHIFT)?);
    }
    Some(())
}

fn offload_section(name_offset: u64, data_start: u32, size: u32) -> ImageSectionHeader {
    let mut section = ImageSectionHeader::default();
    let name = format!("/{name_offset}");
    section.name[..name.len()].copy_from_slice(name.as_bytes());
    section.size_of_raw_data.set(LE, size);
    section.pointer_to_raw_data.set(LE, data_start);
    let flags = pe::IMAGE_SCN_LNK_REMOVE.0 | pe::IMAGE_SCN_MEM_DISCARDABLE.0 | pe::IMAGE_SCN_ALIGN_8BYTES.0;
    section.characteristics.set(LE, pe::SectionFlags(flags));
    section
}
