//! Adds a section of device code to a COFF object.

use super::host::OFFLOAD_SECTION;
use super::{integer_at, pad_to, put, set, span};

const FILE_HEADER_SIZE: u64 = 20;
const SECTION_HEADER_SIZE: u64 = 40;
const SYMBOL_SIZE: u64 = 18;
/// Removed by the linker, discardable, aligned to 8.
const CHARACTERISTICS: u64 = 0x0240_0800;
/// Where a section header holds the file offsets of its data, relocations and line numbers.
const OFFSET_FIELDS: [u64; 3] = [20, 24, 28];

/// `None` if `object` is not a whole COFF object of the ordinary kind, or has no room left.
pub fn add_device_code(object: &[u8], containers: &[u8]) -> Option<Vec<u8>> {
    let count = integer_at::<2>(object, 2).filter(|&count| count < 0xFEFF && integer_at::<2>(object, 16) == Some(0))?;
    let table_end = FILE_HEADER_SIZE + count * SECTION_HEADER_SIZE;
    let symbols_at = integer_at::<4>(object, 8)?;
    let strings_at = symbols_at + integer_at::<4>(object, 12)? * SYMBOL_SIZE;
    let strings_size = integer_at::<4>(object, strings_at).filter(|&size| (4..10_000_000).contains(&size))?;
    let body = span(object, table_end, (strings_at + strings_size).checked_sub(table_end)?)?;

    // The new header pushes all that follows the table down by its size.
    let mut out = span(object, 0, table_end)?.to_vec();
    set::<2>(&mut out, 2, count + 1);
    set::<4>(&mut out, 8, symbols_at + SECTION_HEADER_SIZE);
    for header in (FILE_HEADER_SIZE..table_end).step_by(SECTION_HEADER_SIZE as usize) {
        for field in OFFSET_FIELDS.map(|field| header + field) {
            if let offset @ 1.. = integer_at::<4>(object, field)? {
                set::<4>(&mut out, field as usize, offset + SECTION_HEADER_SIZE);
            }
        }
    }
    let name_size = OFFLOAD_SECTION.len() as u64 + 1;
    let data_at = (table_end + SECTION_HEADER_SIZE + body.len() as u64 + name_size).next_multiple_of(8);
    out.extend(format!("/{strings_size}").bytes());
    out.resize(table_end as usize + 16, 0);
    for field in [u32::try_from(containers.len()).ok()?.into(), data_at, 0, 0, 0, CHARACTERISTICS] {
        put::<4>(&mut out, field);
    }
    out.extend_from_slice(body);
    out.extend(OFFLOAD_SECTION.bytes().chain([0]));
    set::<4>(&mut out, (strings_at + SECTION_HEADER_SIZE) as usize, strings_size + name_size);
    pad_to(&mut out, 8);
    out.extend_from_slice(containers);
    Some(out)
}
