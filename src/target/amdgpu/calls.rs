//! Finds the direct calls in a linked code object, which has no table of its calls.
//!
//! A call reads the program counter and adds its callee's distance as a literal. This file scans the code for that pair
//! of instructions without decoding the rest. Other words may match the pair too, but seldom lead exactly to a
//! function's start.

use crate::formats::device_elf::ElfFunction;
use crate::formats::integer_at;
use crate::formats::resources::CompiledFunction;
use std::collections::HashMap;

/// The bits by which an instruction is recognized: a word matches if `word & mask == value`.
struct Encoding {
    mask: u64,
    value: u64,
}

/// Matches `s_getpc_b64`. Its opcode differs between generations, so this matches any scalar instruction of the SOP1
/// format whose source field is zero.
const READS_PROGRAM_COUNTER: Encoding = Encoding { mask: 0xFF80_00FF, value: 0xBE80_0000 };
/// `s_add_u32` of the literal in the next word.
const ADDS_LITERAL: Encoding = Encoding { mask: 0xFF80_FF00, value: 0x8000_FF00 };
/// From gfx12 on, a sign extension and a wait may stand between the two instructions.
const MAX_WORDS_BETWEEN: u64 = 3;
const WORD_BYTES: u64 = 4;

/// Adds to each of `functions` the indices of its direct callees. The two lists are parallel: `elf_functions[i]` has
/// the address and the instructions of `functions[i]`.
pub fn add_callees(elf_functions: &[ElfFunction], functions: &mut [CompiledFunction]) {
    let by_address: HashMap<u64, usize> = elf_functions.iter().map(|function| function.address).zip(0..).collect();
    for (caller, function) in elf_functions.iter().zip(functions) {
        for index in 0..caller.code.len() as u64 / WORD_BYTES {
            if let Some(address) = computed_address(caller, index)
                && let Some(&callee) = by_address.get(&address)
            {
                function.callees.push(callee);
            }
        }
    }
}

/// Returns the address that `function` computes from the program counter, if the 32-bit word at `index` is an
/// instruction that reads the program counter.
fn computed_address(function: &ElfFunction, index: u64) -> Option<u64> {
    if !has_instruction(function, index, &READS_PROGRAM_COUNTER) {
        return None;
    }
    let next = index + 1;
    let addition = (next..=next + MAX_WORDS_BETWEEN).find(|&later| has_instruction(function, later, &ADDS_LITERAL))?;
    // The literal is signed, and counts from the instruction after the one that reads the program counter.
    let distance = i64::from(word_at(function, addition + 1)? as i32);
    Some(function.address.wrapping_add(next * WORD_BYTES).wrapping_add_signed(distance))
}

fn has_instruction(function: &ElfFunction, index: u64, encoding: &Encoding) -> bool {
    word_at(function, index).is_some_and(|word| word & encoding.mask == encoding.value)
}

fn word_at(function: &ElfFunction, index: u64) -> Option<u64> {
    integer_at::<4>(function.code, index * WORD_BYTES)
}
