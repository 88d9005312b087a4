//! Keeps ptxas from reading the source files that line information names.
//!
//! ptxas would write each file's time and size into the cubin, whatever the PTX says of them. No cache key includes a
//! source file's time or size, so a cached cubin would hold stale values. ptxas is therefore given paths at which it
//! finds no file. It then writes zeros, which in DWARF mean "unknown". Afterwards the paths are restored in the cubin's
//! line tables.

use crate::formats::integer_at;
use object::{Object, ObjectSection};
use std::borrow::Cow;

/// The first byte of a path, and the control character that replaces it. ptxas runs in an empty directory, so it can
/// find a file only by a path that starts with `/` or `.`.
struct Substitution {
    original: u8,
    hidden: u8,
}

const SUBSTITUTIONS: [Substitution; 2] =
    [Substitution { original: b'/', hidden: 0x7F }, Substitution { original: b'.', hidden: 0x1F }];

/// The offset of `opcode_base` in the header of a DWARF 2 line table. The lengths of the opcodes follow it, and then
/// the directories.
const OPCODE_BASE_OFFSET: usize = 14;

/// Returns `ptx` with the first byte of the path replaced in each `.file` directive by which ptxas could find a file.
pub fn hide_paths(ptx: &[u8]) -> Cow<'_, [u8]> {
    let mut changed = Cow::Borrowed(ptx);
    for directive in memchr::memmem::find_iter(ptx, "\n\t.file\t") {
        let Some(quote) = memchr::memchr(b'"', &ptx[directive..]) else { continue };
        let path = directive + quote + 1;
        if let Some(substitution) = SUBSTITUTIONS.iter().find(|known| ptx.get(path) == Some(&known.original)) {
            changed.to_mut()[path] = substitution.hidden;
        }
    }
    changed
}

/// Undoes [`hide_paths`] in each line table of `cubin`.
pub fn restore_paths(cubin: &mut [u8]) {
    let Ok(file) = object::File::parse(&*cubin) else { return };
    let sections = file.sections().filter(|section| section.name().is_ok_and(|name| name.ends_with("debug_line")));
    let ranges: Vec<(u64, u64)> = sections.filter_map(|section| section.file_range()).collect();

    for (start, size) in ranges {
        let mut rest = cubin.get_mut(start as usize..(start + size) as usize).unwrap_or_default();
        // Each table starts with its length, which does not count that 32-bit field itself.
        while let Some(length) = integer_at::<4>(rest, 0)
            && let Some((table, after)) = rest.split_at_mut_checked(length as usize + size_of::<u32>())
        {
            restore_in_header(table);
            rest = after;
        }
    }
}

/// Restores the paths in the header of one line `table`. Stops with `None` where the header is cut short.
fn restore_in_header(table: &mut [u8]) -> Option<()> {
    // The field `opcode_base` and the `opcode_base - 1` lengths after it take one byte each.
    let mut offset = OPCODE_BASE_OFFSET + usize::from(*table.get(OPCODE_BASE_OFFSET)?);

    // The list of directories precedes that of files, and each ends with an empty name. A directory has no numbers
    // after its name, and a file has three.
    for numbers_after_name in [0, 3] {
        while let name_length @ 1.. = memchr::memchr(0, table.get(offset..)?)? {
            if let Some(substitution) = SUBSTITUTIONS.iter().find(|known| table[offset] == known.hidden) {
                table[offset] = substitution.original;
            }
            offset += name_length + 1;

            for _ in 0..numbers_after_name {
                // The last byte of a LEB128 number is the first whose top bit is clear.
                offset += table.get(offset..)?.iter().position(u8::is_ascii)? + 1;
            }
        }
        offset += 1;
    }
    Some(())
}
