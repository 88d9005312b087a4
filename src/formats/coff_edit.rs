//! Adds a section of device code to a COFF object.
//!
//! A COFF object has a file header, the section table, a body that ends with the symbol table, and the string table.
//! The new section's header goes at the end of the section table, which moves the body to a higher offset. The
//! section's name goes at the end of the string table, and its data after that.

use super::host::OFFLOAD_SECTION;
use super::{integer_at, pad_to, span};
use object::pe::{self, ImageFileHeader, ImageSectionHeader};
use object::{LittleEndian as LE, U32, pod};

/// A section header gives a long name as a slash and a decimal offset into the string table. The field has eight bytes,
/// so the offset has at most seven digits.
const MAX_STRING_TABLE_SIZE: u64 = 9_999_999;
/// The string table starts with its own size, in a field of this many bytes.
const SIZE_FIELD_LENGTH: usize = 4;
/// The alignment of offload containers, in bytes.
const DATA_ALIGNMENT: usize = 8;
/// The distance in bytes by which the new section header moves all that follows the section table.
const SHIFT: u32 = size_of::<ImageSectionHeader>() as u32;

/// Returns `object` with a new section that holds the offload `containers`. Returns `None` if `object` is not a
/// complete COFF object of the ordinary kind (with no optional header, and not `/bigobj`), or has no room for another
/// section.
pub fn add_device_code(object: &[u8], containers: &[u8]) -> Option<Vec<u8>> {
    let CoffObject { mut header, mut sections, body, string_table } = CoffObject::read(object)?;

    for section in &mut sections {
        shift_offset(&mut section.pointer_to_raw_data)?;
        shift_offset(&mut section.pointer_to_relocations)?;
        shift_offset(&mut section.pointer_to_linenumbers)?;
    }
    shift_offset(&mut header.pointer_to_symbol_table)?;

    let name_offset = string_table.len();
    let mut string_table = [string_table, OFFLOAD_SECTION.as_bytes(), b"\0"].concat();
    let string_table_size = string_table.len() as u32;
    string_table[..SIZE_FIELD_LENGTH].copy_from_slice(&string_table_size.to_le_bytes());

    let section_count = sections.len() + 1;
    let headers_size = size_of::<ImageFileHeader>() + section_count * size_of::<ImageSectionHeader>();
    let data_offset = (headers_size + body.len() + string_table.len()).next_multiple_of(DATA_ALIGNMENT);
    sections.push(offload_section_header(name_offset, data_offset.try_into().ok()?, containers.len().try_into().ok()?));
    header.number_of_sections.set(LE, section_count as u16);

    let mut out = [pod::bytes_of(&header), pod::bytes_of_slice(&sections), body, &string_table].concat();
    pad_to(&mut out, DATA_ALIGNMENT);
    out.extend_from_slice(containers);
    Some(out)
}

/// The parts of a COFF object, in the order of the file.
struct CoffObject<'a> {
    header: ImageFileHeader,
    sections: Vec<ImageSectionHeader>,
    body: &'a [u8],
    /// The string table, with the field that gives its size.
    string_table: &'a [u8],
}

impl<'a> CoffObject<'a> {
    /// Splits `object` into its parts, if it is complete and one more section can be numbered and named.
    fn read(object: &'a [u8]) -> Option<Self> {
        let (&header, rest) = pod::from_bytes::<ImageFileHeader>(object).ok()?;
        let section_count = header.number_of_sections.get(LE);
        if section_count >= pe::IMAGE_SYM_SECTION_MAX || header.size_of_optional_header.get(LE) != 0 {
            return None;
        }
        let (sections, rest) = pod::slice_from_bytes::<ImageSectionHeader>(rest, section_count.into()).ok()?;

        let symbol_table_size = u64::from(header.number_of_symbols.get(LE)) * pe::IMAGE_SIZEOF_SYMBOL as u64;
        let string_table_offset = u64::from(header.pointer_to_symbol_table.get(LE)) + symbol_table_size;
        let string_table_size = integer_at::<SIZE_FIELD_LENGTH>(object, string_table_offset)?;
        if !(SIZE_FIELD_LENGTH as u64..=MAX_STRING_TABLE_SIZE).contains(&string_table_size) {
            return None;
        }

        let body_offset = (object.len() - rest.len()) as u64;
        Some(Self {
            header,
            sections: sections.to_vec(),
            body: span(object, body_offset, string_table_offset.checked_sub(body_offset)?)?,
            string_table: span(object, string_table_offset, string_table_size)?,
        })
    }
}

/// Adds [`SHIFT`] to a file offset, or returns `None` on overflow. An offset of 0 points to nothing, and stays 0.
fn shift_offset(offset: &mut U32<LE>) -> Option<()> {
    if offset.get(LE) != 0 {
        offset.set(LE, offset.get(LE).checked_add(SHIFT)?);
    }
    Some(())
}

/// Returns the header of a section that the host linker leaves out of its output.
fn offload_section_header(name_offset: usize, data_offset: u32, size: u32) -> ImageSectionHeader {
    let mut section = ImageSectionHeader::default();
    let name = format!("/{name_offset}");
    section.name[..name.len()].copy_from_slice(name.as_bytes());
    section.size_of_raw_data.set(LE, size);
    section.pointer_to_raw_data.set(LE, data_offset);

    let flags = pe::IMAGE_SCN_LNK_REMOVE.0 | pe::IMAGE_SCN_MEM_DISCARDABLE.0 | pe::IMAGE_SCN_ALIGN_8BYTES.0;
    section.characteristics.set(LE, pe::SectionFlags(flags));
    section
}
