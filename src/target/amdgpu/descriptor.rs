//! Reads and patches a kernel descriptor: the 64 bytes, at the symbol `<kernel>.kd`, from which an AMD GPU sets up the
//! kernel's launch.

use super::code_object::Allocation;
use crate::formats::device_elf::SymbolContent;
use crate::formats::integer_at;
use std::collections::HashMap;

pub const SYMBOL_SUFFIX: &str = ".kd";

/// Returns the symbol of the descriptor of `kernel`.
pub fn symbol_of(kernel: &str) -> String {
    format!("{kernel}{SYMBOL_SUFFIX}")
}

const SIZE: usize = 64;

// The offsets of the descriptor's words. `RESOURCES_n` is `COMPUTE_PGM_RSRCn` in AMD's documents.
const SHARED_BYTES: usize = 0;
const STACK_BYTES: usize = 4;
const RESOURCES_3: usize = 44;
const RESOURCES_1: usize = 48;
const RESOURCES_2: usize = 52;
const PROPERTIES: usize = 56;

/// A bit field of the 32-bit word at `offset`.
#[derive(Clone, Copy)]
struct Field {
    offset: usize,
    first_bit: u32,
    bits: u32,
}

const SHARED: Field = Field { offset: SHARED_BYTES, first_bit: 0, bits: 32 };
const STACK: Field = Field { offset: STACK_BYTES, first_bit: 0, bits: 32 };
// The next three fields hold a number of blocks of registers, less one.
const ACCUMULATION_START: Field = Field { offset: RESOURCES_3, first_bit: 0, bits: 6 };
const VECTOR_BLOCKS: Field = Field { offset: RESOURCES_1, first_bit: 0, bits: 6 };
const SCALAR_BLOCKS: Field = Field { offset: RESOURCES_1, first_bit: 6, bits: 4 };
const HAS_STACK: Field = Field { offset: RESOURCES_2, first_bit: 0, bits: 1 };
const HAS_SCRATCH_BUFFER: Field = Field { offset: PROPERTIES, first_bit: 0, bits: 1 };
const WAVE_32: Field = Field { offset: PROPERTIES, first_bit: 10, bits: 1 };
const DYNAMIC_STACK: Field = Field { offset: PROPERTIES, first_bit: 11, bits: 1 };

/// The number of registers in a block of [`ACCUMULATION_START`].
const ACCUMULATION_BLOCK: u64 = 4;
/// The number of registers in a block of [`SCALAR_BLOCKS`].
const SCALAR_BLOCK: u64 = 8;

impl Field {
    fn max_value(self) -> u64 {
        (1 << self.bits) - 1
    }

    fn word(self, bytes: &[u8]) -> u64 {
        integer_at::<4>(bytes, self.offset as u64).expect("the descriptor is whole")
    }

    fn get(self, bytes: &[u8]) -> u64 {
        self.word(bytes) >> self.first_bit & self.max_value()
    }

    /// Stores `value` in the field. A value that does not fit is clamped. The kernel then has too little, which the
    /// check after the link reports.
    fn set(self, bytes: &mut [u8], value: u64) {
        let word =
            self.word(bytes) & !(self.max_value() << self.first_bit) | value.min(self.max_value()) << self.first_bit;
        bytes[self.offset..][..4].copy_from_slice(&word.to_le_bytes()[..4]);
    }

    /// Returns the number of registers that the field stands for, if it counts blocks of `block` registers.
    fn count(self, bytes: &[u8], block: u64) -> u64 {
        (self.get(bytes) + 1) * block
    }

    /// Raises the field to hold `count` registers, in blocks of `block`. The field is never lowered, since LLVM may
    /// have given the kernel more registers than it uses, to hold the occupancy down.
    fn raise_count(self, bytes: &mut [u8], count: u64, block: u64) {
        self.set(bytes, self.get(bytes).max(count.div_ceil(block).saturating_sub(1)));
    }
}

/// The resources that a kernel descriptor gives its kernel.
pub struct Descriptor {
    pub shared_bytes: u64,
    pub stack_bytes: u64,
    pub stack_unbounded: bool,
    pub vector_registers: u64,
    pub accumulation_registers: u64,
    /// The count is `None` on processors where each wave has all scalar registers.
    pub scalar_registers: Option<u64>,
    /// The most special registers that may follow the numbered scalar ones. VCC, flat scratch and XNACK's mask take two
    /// each, on the processors that have them.
    pub special_registers: u64,
    /// Whether vector and accumulation registers share one file, in which the vector registers come first. Otherwise a
    /// kernel gets the same number of each kind.
    pub has_one_register_file: bool,
    /// The most bytes of stack that the hardware can give one thread.
    pub stack_limit: u64,
    /// How far the stack pointer moves for each byte of a thread's stack. It counts for the whole wave if the stack is
    /// reached through a buffer resource, and for one thread with flat scratch.
    pub stack_pointer_scale: u64,
    /// The number of vector registers in a block.
    vector_block: u64,
}

impl Descriptor {
    /// Reads the descriptor of `kernel` from the symbol `contents` of a file for `processor`.
    pub fn find(contents: &HashMap<&str, SymbolContent>, kernel: &str, processor: &str) -> Option<Self> {
        Self::read(contents.get(symbol_of(kernel).as_str())?.bytes, processor)
    }

    /// Decodes the descriptor in `bytes` as `processor` does. Returns `None` if `bytes` is too short.
    pub fn read(bytes: &[u8], processor: &str) -> Option<Self> {
        let bytes = bytes.get(..SIZE)?;
        let is_wave_32 = WAVE_32.get(bytes) == 1;
        let has_one_register_file =
            ["gfx90a", "gfx94", "gfx95", "gfx9-4"].iter().any(|prefix| processor.starts_with(prefix));

        let has_1024_registers = ["gfx125", "gfx12-5"].iter().any(|prefix| processor.starts_with(prefix));
        let vector_block = if is_wave_32 && has_1024_registers {
            16
        } else if is_wave_32 || has_one_register_file {
            8
        } else {
            4
        };
        let allocated = VECTOR_BLOCKS.count(bytes, vector_block);
        let mut vector_registers = allocated;
        let mut accumulation_registers = allocated;
        if has_one_register_file {
            vector_registers = allocated.min(ACCUMULATION_START.count(bytes, ACCUMULATION_BLOCK));
            accumulation_registers = allocated - vector_registers;
        }

        let scalar_registers =
            if super::is_rdna(processor) { None } else { Some(SCALAR_BLOCKS.count(bytes, SCALAR_BLOCK)) };
        // gfx6 has only VCC, gfx7 adds flat scratch, and later generations add XNACK's mask.
        let special_registers = match processor.get(..4) {
            Some("gfx6") => 2,
            Some("gfx7") => 4,
            _ => 6,
        };

        let lanes = if is_wave_32 { 32 } else { 64 };
        Some(Self {
            shared_bytes: SHARED.get(bytes),
            // The size counts only if the one-bit field that enables the stack is set.
            stack_bytes: STACK.get(bytes) * HAS_STACK.get(bytes),
            stack_unbounded: DYNAMIC_STACK.get(bytes) == 1,
            vector_registers,
            accumulation_registers,
            scalar_registers,
            special_registers,
            has_one_register_file,
            stack_limit: max_scratch_of_wave(processor) / lanes,
            stack_pointer_scale: if HAS_SCRATCH_BUFFER.get(bytes) == 1 { lanes } else { 1 },
            vector_block,
        })
    }

    /// Writes `allocation` into `bytes`, which must be the bytes that this descriptor was read from.
    /// `accumulation_start` is the number of the first accumulation register, and matters only if there is one register
    /// file.
    pub fn write(&self, bytes: &mut [u8], allocation: &Allocation, accumulation_start: u64) {
        VECTOR_BLOCKS.raise_count(bytes, allocation.all_vector_registers, self.vector_block);
        if self.has_one_register_file {
            ACCUMULATION_START.raise_count(bytes, accumulation_start, ACCUMULATION_BLOCK);
        }
        if self.scalar_registers.is_some() {
            SCALAR_BLOCKS.raise_count(bytes, allocation.scalar_registers, SCALAR_BLOCK);
        }

        let is_dynamic = allocation.dynamic_stack == Some(true);
        STACK.set(bytes, allocation.stack_bytes);
        DYNAMIC_STACK.set(bytes, is_dynamic.into());
        if is_dynamic || allocation.stack_bytes > 0 {
            HAS_STACK.set(bytes, 1);
        }
    }
}

/// Returns the most bytes of scratch for one wave that `COMPUTE_TMPRING_SIZE.WAVESIZE` can express. Each result is the
/// field's unit in bytes, times the largest number that the field's bits can hold.
fn max_scratch_of_wave(processor: &str) -> u64 {
    if processor.starts_with("gfx11") {
        256 * ((1 << 15) - 1)
    } else if super::is_rdna(processor) && !processor.starts_with("gfx10") {
        256 * ((1 << 18) - 1)
    } else {
        1024 * ((1 << 13) - 1)
    }
}
