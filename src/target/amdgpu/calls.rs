//! Finds the direct calls in a linked code object, which has no table of its calls.
//!
//! A call or a tail call reads the program counter and adds a distance as a literal. That leads to the callee, or to
//! its entry in the GOT if the callee is preemptible. This file scans the code for that pair of instructions without
//! decoding the rest. Other words may match the pair too, but seldom lead exactly to a function's start.

use crate::formats::device_elf::ElfFunction;
use crate::formats::host::parse;
use crate::formats::resources::CompiledFunction;
use crate::formats::{Result, integer_at};
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use std::collections::HashMap;

/// The bits by which an instruction is recognized: a word matches if `word & mask == value`.
struct Encoding {
    mask: u64,
    value: u64,
}

impl Encoding {
    fn matches(&self, word: u64) -> bool {
        word & self.mask == self.value
    }
}

/// Matches `s_getpc_b64`. Its opcode differs between generations, so this matches any scalar instruction of the SOP1
/// format whose source field is zero.
const READS_PROGRAM_COUNTER: Encoding = Encoding { mask: 0xFF80_00FF, value: 0xBE80_0000 };
/// `s_add_u32` of the literal in the next word.
const ADDS_LITERAL: Encoding = Encoding { mask: 0xFF80_FF00, value: 0x8000_FF00 };
/// `s_add_nc_u64` of the literal in the next two words, which gfx1250 and later use instead.
const ADDS_LONG_LITERAL: Encoding = Encoding { mask: 0xFF80_FF00, value: 0xA980_FE00 };
/// On gfx12, a sign extension and a wait may stand between the two instructions.
const MAX_WORDS_BETWEEN: u64 = 3;
const WORD_BYTES: u64 = 4;

/// Adds to each of `functions` the indices of its direct callees. The two lists are parallel: `elf_functions[i]` has
/// the address and the instructions of `functions[i]`. Both are of `elf_file`.
pub fn add_callees(elf_file: &[u8], elf_functions: &[ElfFunction], functions: &mut [CompiledFunction]) -> Result<()> {
    let by_address: HashMap<u64, usize> = elf_functions.iter().map(|function| function.address).zip(0..).collect();
    let got = got_entries(elf_file)?;
    for (caller, function) in elf_functions.iter().zip(functions) {
        for index in 0..caller.code.len() as u64 / WORD_BYTES {
            if let Some(address) = computed_address(caller, index)
                && let Some(&callee) = by_address.get(got.get(&address).unwrap_or(&address))
            {
                function.callees.push(callee);
            }
        }
    }
    Ok(())
}

/// Returns the address that the loader puts into each entry of the GOT, by the entry's own address.
fn got_entries(elf_file: &[u8]) -> Result<HashMap<u64, u64>> {
    let file = parse(elf_file)?;
    let mut entries = HashMap::new();
    let Some(got) = file.section_by_name(".got") else { return Ok(entries) };
    for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
        // A relocation elsewhere is for a variable that holds a pointer, which the program may change.
        if address.wrapping_sub(got.address()) >= got.size() {
            continue;
        }
        let base = match (relocation.target(), file.dynamic_symbol_table()) {
            (RelocationTarget::Symbol(index), Some(symbols)) => symbols.symbol_by_index(index)?.address(),
            _ => 0,
        };
        entries.insert(address, base.wrapping_add_signed(relocation.addend()));
    }
    Ok(entries)
}

/// Returns the address that `function` computes from the program counter, if the 32-bit word at `index` is an
/// instruction that reads the program counter.
fn computed_address(function: &ElfFunction, index: u64) -> Option<u64> {
    let first = word_at(function, index)?;
    if !READS_PROGRAM_COUNTER.matches(first) {
        return None;
    }
    let destination = first >> 16 & 0x7F;

    let next = index + 1;
    for later in next..=next + MAX_WORDS_BETWEEN {
        let word = word_at(function, later)?;
        // A move from `s0` just before a call matches too, and would lead to a neighbor of the callee's GOT entry.
        let first_source = word & 0xFF;
        if first_source != destination {
            continue;
        }
        let distance = if ADDS_LITERAL.matches(word) {
            i64::from(word_at(function, later + 1)? as i32)
        } else if ADDS_LONG_LITERAL.matches(word) {
            integer_at::<8>(function.code, (later + 1) * WORD_BYTES)? as i64
        } else {
            continue;
        };
        // The distance counts from the instruction after the one that reads the program counter.
        return Some(function.address.wrapping_add(next * WORD_BYTES).wrapping_add_signed(distance));
    }
    None
}

fn word_at(function: &ElfFunction, index: u64) -> Option<u64> {
    integer_at::<4>(function.code, index * WORD_BYTES)
}
