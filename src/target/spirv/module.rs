//! Reads the kernels, imports and exports of a SPIR-V module.
//!
//! A module is a header and a list of instructions. The first 32-bit word of an instruction holds the opcode in its low
//! half, and the instruction's length in words in its high half.

use crate::formats::{c_string_at, integer_at, span};
use crate::symbols::{Binding, Summary, Symbol, SymbolKind};
use bytes::Bytes;
use std::collections::HashSet;

const MAGIC: u64 = 0x0723_0203;
const HEADER_SIZE: usize = 20;
const OP_ENTRY_POINT: u64 = 15;
const OP_VARIABLE: u64 = 59;
const OP_DECORATE: u64 = 71;
/// The decoration that imports or exports a symbol.
const LINKAGE_ATTRIBUTES: u64 = 41;
/// The linkage type of a symbol that another module defines.
const IMPORT: u64 = 1;
/// The offset in bytes of the name in an `OpEntryPoint`, and also in an `OpDecorate` with linkage attributes.
const NAME_OFFSET: u64 = 12;

pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.len() >= HEADER_SIZE && word(bytes, 0) == Some(MAGIC)
}

/// Returns the 32-bit word of `bytes` at `index`.
fn word(bytes: &[u8], index: usize) -> Option<u64> {
    integer_at::<4>(bytes, 4 * index as u64)
}

/// Iterates over the instructions of `module`, up to its end, its padding or the next module.
fn instructions(module: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = module.get(HEADER_SIZE..).unwrap_or_default();
    std::iter::from_fn(move || {
        let first = word(rest, 0)?;
        let word_count = first >> 16;
        if first == MAGIC || word_count == 0 {
            return None;
        }

        let instruction = span(rest, 0, 4 * word_count)?;
        rest = &rest[instruction.len()..];
        Some(instruction)
    })
}

fn instructions_with_opcode(module: &[u8], opcode: u64) -> impl Iterator<Item = &[u8]> {
    instructions(module).filter(move |instruction| integer_at::<2>(instruction, 0) == Some(opcode))
}

/// Returns the modules that follow each other in `section`, without the zeros between them.
pub fn read_all(section: &Bytes) -> Vec<Bytes> {
    let mut modules = Vec::new();
    let mut rest = section.clone();
    while is_spirv(&rest) {
        let size = HEADER_SIZE + instructions(&rest).map(<[u8]>::len).sum::<usize>();
        modules.push(rest.split_to(size));

        let padding = rest.iter().take_while(|&&byte| byte == 0).count();
        rest = rest.slice(padding..);
    }
    modules
}

/// Returns the symbols of `module`: its kernels, and then what it imports and exports.
pub fn summarize(module: &[u8]) -> Summary {
    // Word 2 of an `OpVariable` is the ID that it defines.
    let variable_ids: HashSet<u64> =
        instructions_with_opcode(module, OP_VARIABLE).filter_map(|variable| word(variable, 2)).collect();

    let kernels = instructions_with_opcode(module, OP_ENTRY_POINT)
        .filter_map(|entry_point| named_symbol(entry_point, SymbolKind::Kernel, Binding::Strong));
    let linked =
        instructions_with_opcode(module, OP_DECORATE).filter_map(|decoration| linked_symbol(decoration, &variable_ids));
    Summary { symbols: kernels.chain(linked).collect(), ..Summary::default() }
}

/// Returns the symbol that an `OpDecorate` imports or exports, if that `decoration` gives linkage attributes.
fn linked_symbol(decoration: &[u8], variable_ids: &HashSet<u64>) -> Option<Symbol> {
    // Word 1 is the ID that is decorated, and word 2 the kind of decoration. The name and the linkage type follow.
    if word(decoration, 2)? != LINKAGE_ATTRIBUTES {
        return None;
    }

    let kind = if variable_ids.contains(&word(decoration, 1)?) { SymbolKind::Variable } else { SymbolKind::Function };
    let linkage_type = word(decoration, decoration.len() / 4 - 1)?;
    named_symbol(decoration, kind, if linkage_type == IMPORT { Binding::Undefined } else { Binding::Strong })
}

/// Returns a symbol with the name in `instruction`, which is an entry point or gives linkage attributes.
fn named_symbol(instruction: &[u8], kind: SymbolKind, binding: Binding) -> Option<Symbol> {
    Some(Symbol { name: c_string_at(instruction, NAME_OFFSET)?, kind, binding, visible: true, ..Symbol::default() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::fuzz::fuzz;

    #[test]
    fn damaged_modules_do_not_overlap() {
        let words: [u32; 10] = [0x0723_0203, 0x0001_0400, 0, 9, 0, 4 << 16 | 15, 6, 1, u32::from(b'k'), 1 << 16 | 56];
        fuzz(&words.map(u32::to_le_bytes).concat(), |bytes| {
            summarize(bytes);
            assert!(read_all(bytes).iter().map(Bytes::len).sum::<usize>() <= bytes.len());
        });
    }
}
