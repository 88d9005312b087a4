//! Divides `.debug_frame` among the functions of a cubin, and joins some of them again.
//!
//! ptxas writes that section even without debug information. Each function has a CIE of its own and then an FDE, both
//! in the 64-bit format of DWARF. The FDE names its CIE and its function through relocations.
//!
//! For sm_90, the addend that names a CIE is not always that CIE's offset: ptxas counts some frames as 8 bytes longer
//! than they are. A joined section counts each frame as ptxas did, so that it equals what ptxas would have written.

use super::elf::{Relocation, SHT_REL, SHT_RELA, Section};
use crate::formats::{integer_at, span};
use std::collections::HashMap;

/// The first word of an entry in the 64-bit format. The length of the rest of the entry follows it.
const DWARF64_MARK: u64 = 0xFFFF_FFFF;
const LENGTH_FIELD_SIZE: u64 = 12;
/// What a CIE has in the place where an FDE points at its CIE.
const CIE_ID: u64 = u64::MAX;

/// The CIE and the FDE of one function.
struct Frame<'a> {
    bytes: &'a [u8],
    /// The relocation by which the FDE points at the CIE. Its offset is from the start of `bytes`.
    cie_pointer: Relocation,
    /// How much greater the next frame's `cie_pointer` is, or `None` for the last frame.
    counted_size: Option<u64>,
    /// The relocations for the function's address and size, each with the type of its section. Their offsets are from
    /// the start of `bytes`.
    function_relocations: Vec<(Relocation, u32)>,
}

pub struct Frames<'a> {
    /// The frame of each function, by the index of the function's symbol.
    frames: HashMap<usize, Frame<'a>>,
    /// The type of the section in which ptxas puts a relocation whose addend is zero.
    type_for_zero_addend: u32,
}

/// The contents of a new `.debug_frame`, and its relocations with the types of their sections.
#[derive(Default)]
pub struct JoinedFrames {
    pub bytes: Vec<u8>,
    pub relocations: Vec<(Relocation, u32)>,
}

impl<'a> Frames<'a> {
    /// Reads the `data` of `.debug_frame`, which has the symbol `section_symbol`.
    pub fn read(data: &'a [u8], relocation_sections: &[&Section], section_symbol: usize) -> Option<Self> {
        let mut relocations = Vec::new();
        let mut type_for_zero_addend = SHT_RELA;
        for section in relocation_sections {
            let section_type = section.header.sh_type;
            relocations.extend(section.relocations()?.into_iter().map(|relocation| (relocation, section_type)));
            if section_type == SHT_REL {
                type_for_zero_addend = SHT_REL;
            }
        }
        relocations.sort_by_key(|(relocation, _)| relocation.offset);

        let mut frames = HashMap::new();
        let mut rest = &relocations[..];
        let mut start = 0;
        while start < data.len() as u64 {
            let fde_start = entry_end(data, start, CIE_ID)?;
            let end = entry_end(data, fde_start, 0)?;
            let within = rest.split_off(..rest.partition_point(|(relocation, _)| relocation.offset < end))?;
            let mut own: Vec<(Relocation, u32)> = within.to_vec();
            for (relocation, _) in &mut own {
                relocation.offset -= start;
            }

            let cie_pointer = own.first()?.0;
            let function_relocations = own.split_off(1);
            let function = function_relocations.first()?.0.symbol;
            let is_as_expected = cie_pointer.offset == fde_start - start + LENGTH_FIELD_SIZE
                && cie_pointer.symbol as usize == section_symbol
                && function_relocations.iter().all(|(relocation, _)| relocation.symbol == function);

            // The first of the remaining relocations is the next frame's pointer at its CIE.
            let counted_size = rest.first().and_then(|(next, _)| next.addend.checked_sub(cie_pointer.addend));
            let bytes = span(data, start, end - start)?;
            let frame = Frame { bytes, cie_pointer, counted_size, function_relocations };
            if !is_as_expected || frames.insert(function as usize, frame).is_some() {
                return None;
            }
            start = end;
        }
        if rest.is_empty() { Some(Self { frames, type_for_zero_addend }) } else { None }
    }

    /// Returns the section that describes `functions`. Its relocations still have the old indices of their symbols.
    pub fn join(&self, functions: &[usize]) -> Option<JoinedFrames> {
        let mut joined = JoinedFrames::default();
        let mut counted_start = Some(0);
        for function in functions {
            let frame = self.frames.get(function)?;
            let start = joined.bytes.len() as u64;
            joined.bytes.extend_from_slice(frame.bytes);

            let addend = counted_start?;
            counted_start = frame.counted_size.map(|size| addend + size);
            let cie_pointer = Relocation { offset: start + frame.cie_pointer.offset, addend, ..frame.cie_pointer };
            joined.relocations.push((cie_pointer, if addend == 0 { self.type_for_zero_addend } else { SHT_RELA }));
            for &(relocation, section_type) in &frame.function_relocations {
                joined.relocations.push((Relocation { offset: start + relocation.offset, ..relocation }, section_type));
            }
        }
        // ptxas lists the last relocation first.
        joined.relocations.reverse();
        Some(joined)
    }
}

/// Returns the end of the entry at `start`, if the field after the entry's length holds `id`.
fn entry_end(data: &[u8], start: u64, id: u64) -> Option<u64> {
    if integer_at::<4>(data, start)? != DWARF64_MARK || integer_at::<8>(data, start + LENGTH_FIELD_SIZE)? != id {
        return None;
    }
    integer_at::<8>(data, start + 4)?.checked_add(start + LENGTH_FIELD_SIZE)
}
