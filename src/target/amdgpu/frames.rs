//! Reads the size of a kernel's own stack frame from its code.
//!
//! A descriptor gives one size for a kernel and its callees. If the stack is dynamic, linkers differ in which callees
//! they count, so only the kernel's own frame can be compared between two code objects. Such a kernel starts by setting
//! the stack pointer, `s32`, to the end of that frame.

use super::descriptor::Descriptor;
use crate::formats::device_elf::{self, ElfFunction};
use crate::formats::resources::CompiledFunction;
use crate::formats::{Result, integer_at};
use crate::target::LARGEST_DYNAMIC_STACK;

/// The upper half of `s_movk_i32 s32`. The lower half is the value.
const SETS_FROM_SHORT: u64 = 0xB020;
/// `s_mov_b32 s32`, without its last byte, which is the source. Its opcode depends on the generation.
const SETS_FROM_SOURCE: [u64; 2] = [0xBE_A000, 0xBE_A003];
/// The sources that stand for the integers from 0 to 64.
const INLINE_INTEGERS: std::ops::RangeInclusive<u64> = 0x80..=0xC0;
/// The source that stands for the literal in the next word.
const LITERAL: u64 = 0xFF;

/// Sets the frame size of each kernel among `functions` that has a dynamic stack, or a fixed one that offlink
/// may have given in its place. `elf_functions` has the instructions of those functions, in the same order.
pub fn add_frames(elf_file: &[u8], elf_functions: &[ElfFunction], functions: &mut [CompiledFunction]) -> Result<()> {
    let contents = device_elf::contents(elf_file)?;
    let Some(arch) = super::code_object::read_arch(elf_file) else { return Ok(()) };
    for (elf_function, function) in elf_functions.iter().zip(functions) {
        if let Some(descriptor) = Descriptor::find(&contents, &function.symbol, &arch)
            && (descriptor.stack_unbounded || descriptor.stack_bytes > LARGEST_DYNAMIC_STACK)
            && let Some(pointer) = first_stack_pointer(elf_function.code)
        {
            // The code is not decoded, so a word may only look like that instruction.
            let bytes = pointer / descriptor.stack_pointer_scale;
            if bytes <= descriptor.stack_bytes {
                function.resources.frame_bytes = bytes.try_into().ok();
            }
        }
    }
    Ok(())
}

/// Returns the first constant that `code` moves to `s32`.
fn first_stack_pointer(code: &[u8]) -> Option<u64> {
    for offset in (0..code.len() as u64).step_by(4) {
        let word = integer_at::<4>(code, offset)?;
        if word >> 16 == SETS_FROM_SHORT {
            return Some(word & 0xFFFF);
        }
        if SETS_FROM_SOURCE.contains(&(word >> 8)) {
            let source = word & 0xFF;
            if source == LITERAL {
                return integer_at::<4>(code, offset + 4);
            }
            if INLINE_INTEGERS.contains(&source) {
                return Some(source - INLINE_INTEGERS.start());
            }
        }
    }
    None
}
