//! The kernels, imports and exports of a SPIR-V module.

use crate::formats::{c_string_at, integer_at, span};
use crate::symbols::{Binding, Summary, Symbol, SymbolKind};
use bytes::Bytes;
use std::collections::HashSet;

const MAGIC: u64 = 0x0723_0203;
const HEADER_SIZE: usize = 20;
const OP_ENTRY_POINT: u64 = 15;
const OP_VARIABLE: u64 = 59;
const OP_DECORATE: u64 = 71;
const LINKAGE_ATTRIBUTES: u64 = 41;
const IMPORT: u64 = 1;

pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.len() >= HEADER_SIZE && word(bytes, 0) == Some(MAGIC)
}

fn word(bytes: &[u8], index: usize) -> Option<u64> {
    integer_at::<4>(bytes, 4 * index as u64)
}

/// Up to the end, the padding or the next module.
fn instructions(module: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = module.get(HEADER_SIZE..).unwrap_or_default();
    std::iter::from_fn(move || {
        let words = word(rest, 0).filter(|&first| first != MAGIC && first >> 16 > 0)? >> 16;
        let instruction = span(rest, 0, 4 * words)?;
        rest = &rest[instruction.len()..];
        Some(instruction)
    })
}

/// The modules that follow each other in `section`.
pub fn read_all(section: &Bytes) -> Vec<Bytes> {
    let (mut modules, mut rest) = (Vec::new(), section.clone());
    while is_spirv(&rest) {
        modules.push(rest.split_to(HEADER_SIZE + instructions(&rest).map(<[u8]>::len).sum::<usize>()));
        rest = rest.slice(rest.iter().take_while(|&&byte| byte == 0).count()..);
    }
    modules
}

pub fn summarize(module: &[u8]) -> Summary {
    let with_opcode = |opcode| instructions(module).filter(move |found| integer_at::<2>(found, 0) == Some(opcode));
    let variables: HashSet<u64> = with_opcode(OP_VARIABLE).filter_map(|variable| word(variable, 2)).collect();
    let symbol = |instruction, kind, binding| {
        Some(Symbol { name: c_string_at(instruction, 12)?, kind, binding, visible: true, ..Symbol::default() })
    };
    let kernels = with_opcode(OP_ENTRY_POINT).filter_map(|entry| symbol(entry, SymbolKind::Kernel, Binding::Strong));
    let linked =
        with_opcode(OP_DECORATE).filter(|found| word(found, 2) == Some(LINKAGE_ATTRIBUTES)).filter_map(|found| {
            let kind = if variables.contains(&word(found, 1)?) { SymbolKind::Variable } else { SymbolKind::Function };
            symbol(
                found,
                kind,
                if word(found, found.len() / 4 - 1)? == IMPORT { Binding::Undefined } else { Binding::Strong },
            )
        });
    Summary { symbols: kernels.chain(linked).collect(), ..Summary::default() }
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
