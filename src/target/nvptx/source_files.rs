//! Keeps ptxas from reading the source files that line information names.
//!
//! It would write each one's time and size into the cubin, whatever the PTX says of them. No key covers those, so a
//! cached cubin would hold old ones. ptxas is given paths at which it finds nothing, and then writes zeros, which in
//! DWARF mean "unknown". Afterwards the paths are mended.

use crate::formats::integer_at;
use object::{Object, ObjectSection};
use std::borrow::Cow;

/// What may start a path that leads out of ptxas's empty folder, each with what stands for it.
const HIDDEN_STARTS: [(u8, u8); 2] = [(b'/', 0x7F), (b'.', 0x1F)];
/// In the header of a DWARF 2 line table: the count of opcodes, which the directories follow.
const OPCODE_BASE: usize = 14;

pub fn hide(ptx: &[u8]) -> Cow<'_, [u8]> {
    let mut hidden = Cow::Borrowed(ptx);
    for directive in memchr::memmem::find_iter(ptx, "\n\t.file\t") {
        let quote = memchr::memchr(b'"', &ptx[directive..]).map(|length| directive + length);
        let Some(path) = quote.map(|quote| quote + 1) else { continue };
        if let Some((_, stand_in)) = HIDDEN_STARTS.into_iter().find(|(start, _)| ptx.get(path) == Some(start)) {
            hidden.to_mut()[path] = stand_in;
        }
    }
    hidden
}

pub fn reveal(cubin: &mut [u8]) {
    let Ok(file) = object::File::parse(&*cubin) else { return };
    let tables = file.sections().filter(|section| section.name().is_ok_and(|name| name.ends_with("debug_line")));
    for (start, size) in tables.filter_map(|section| section.file_range()).collect::<Vec<_>>() {
        let mut rest = cubin.get_mut(start as usize..(start + size) as usize).unwrap_or_default();
        while let Some((table, after)) =
            integer_at::<4>(rest, 0).and_then(|length| rest.split_at_mut_checked(length as usize + size_of::<u32>()))
        {
            reveal_in_header(table);
            rest = after;
        }
    }
}

fn reveal_in_header(table: &mut [u8]) -> Option<()> {
    let mut at = OPCODE_BASE + usize::from(*table.get(OPCODE_BASE)?);
    // Each list ends with an empty name. A directory has no numbers after its name, and a file has three.
    for numbers in [0, 3] {
        while let length @ 1.. = memchr::memchr(0, table.get(at..)?)? {
            if let Some((start, _)) = HIDDEN_STARTS.into_iter().find(|&(_, stand_in)| table[at] == stand_in) {
                table[at] = start;
            }
            at += length + 1;
            for _ in 0..numbers {
                at += table.get(at..)?.iter().position(u8::is_ascii)? + 1;
            }
        }
        at += 1;
    }
    Some(())
}
