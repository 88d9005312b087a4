//! Finds the direct calls in a linked code object, which records none.

use crate::formats::device_elf;
use crate::formats::figures::CompiledFunction;
use crate::formats::integer_at;
use std::collections::HashMap;

/// A mask and a value: a scalar instruction of one operand that reads none, as `s_getpc_b64` is in each generation.
const READS_PROGRAM_COUNTER: (u64, u64) = (0xFF80_00FF, 0xBE80_0000);
/// `s_add_u32` of the next word.
const ADDS_LITERAL: (u64, u64) = (0xFF80_FF00, 0x8000_FF00);
/// From gfx12 on, an extension of the sign and a wait may stand between the two.
const MOST_WORDS_BETWEEN: u64 = 3;
const WORD: u64 = 4;

/// A call adds its callee's distance to the program counter. Other words seldom lead exactly to a function's start.
pub fn add_callees(found: &[device_elf::Function], functions: &mut [CompiledFunction]) {
    let starts: HashMap<u64, usize> = found.iter().map(|function| function.address).zip(0..).collect();
    for (caller, function) in found.iter().zip(functions) {
        let word = |index: u64| integer_at::<4>(caller.code, index * WORD);
        let is = |index: u64, (mask, value): (u64, u64)| word(index).is_some_and(|word| word & mask == value);
        let callee = |at: u64| {
            let addition = (at + 1..=at + 1 + MOST_WORDS_BETWEEN).find(|&next| is(next, ADDS_LITERAL))?;
            let distance = i64::from(word(addition + 1)? as i32);
            starts.get(&caller.address.wrapping_add((at + 1) * WORD).wrapping_add_signed(distance))
        };
        let readers = (0..caller.code.len() as u64 / WORD).filter(|&at| is(at, READS_PROGRAM_COUNTER));
        function.callees.extend(readers.filter_map(callee));
    }
}
