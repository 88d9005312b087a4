//! The 64 bytes, at the symbol `<kernel>.kd`, from which an AMD GPU sets up a kernel's launch.

use super::code_object::Budget;
use crate::formats::integer_at;

const SIZE: usize = 64;
const SHARED_BYTES: usize = 0;
const STACK_BYTES: usize = 4;
const RESOURCES_3: usize = 44;
const RESOURCES_1: usize = 48;
const RESOURCES_2: usize = 52;
const PROPERTIES: usize = 56;

/// Some bits of the 32 at an offset.
#[derive(Clone, Copy)]
struct Field {
    offset: usize,
    first_bit: u32,
    bits: u32,
}

const SHARED: Field = Field { offset: SHARED_BYTES, first_bit: 0, bits: 32 };
const STACK: Field = Field { offset: STACK_BYTES, first_bit: 0, bits: 32 };
/// Counts of registers are in blocks, less one.
const ACCUMULATION_START: Field = Field { offset: RESOURCES_3, first_bit: 0, bits: 6 };
const VECTOR_BLOCKS: Field = Field { offset: RESOURCES_1, first_bit: 0, bits: 6 };
const SCALAR_BLOCKS: Field = Field { offset: RESOURCES_1, first_bit: 6, bits: 4 };
const HAS_STACK: Field = Field { offset: RESOURCES_2, first_bit: 0, bits: 1 };
const WAVE_32: Field = Field { offset: PROPERTIES, first_bit: 10, bits: 1 };
const DYNAMIC_STACK: Field = Field { offset: PROPERTIES, first_bit: 11, bits: 1 };

const ACCUMULATION_BLOCK: u64 = 4;
const SCALAR_BLOCK: u64 = 8;

impl Field {
    fn most(self) -> u64 {
        (1 << self.bits) - 1
    }

    fn word(self, bytes: &[u8]) -> u64 {
        integer_at::<4>(bytes, self.offset as u64).expect("the descriptor is whole")
    }

    fn get(self, bytes: &[u8]) -> u64 {
        self.word(bytes) >> self.first_bit & self.most()
    }

    /// A value that does not fit is cut down, and the image then fails its check.
    fn set(self, bytes: &mut [u8], value: u64) {
        let word = self.word(bytes) & !(self.most() << self.first_bit) | value.min(self.most()) << self.first_bit;
        bytes[self.offset..][..4].copy_from_slice(&word.to_le_bytes()[..4]);
    }

    fn count(self, bytes: &[u8], block: u64) -> u64 {
        (self.get(bytes) + 1) * block
    }

    /// LLVM may have given more than is used, to hold the occupancy down.
    fn raise_count(self, bytes: &mut [u8], count: u64, block: u64) {
        self.set(bytes, self.get(bytes).max(count.div_ceil(block).saturating_sub(1)));
    }
}

pub struct Descriptor {
    pub shared_bytes: u64,
    pub stack_bytes: u64,
    pub stack_unbounded: bool,
    pub vector_registers: u64,
    pub accumulation_registers: u64,
    /// `None` where each wave has them all.
    pub scalar_registers: Option<u64>,
    /// The most that follow the numbered scalar registers: VCC, flat scratch and XNACK's mask, as far as those exist.
    pub special_registers: u64,
    /// The accumulation registers follow the others. Otherwise there are as many of each kind.
    pub has_one_register_file: bool,
    /// The most stack that the hardware can give a lane.
    pub stack_limit: u64,
    vector_block: u64,
}

impl Descriptor {
    pub fn read(bytes: &[u8], processor: &str) -> Option<Self> {
        let bytes = bytes.get(..SIZE)?;
        let has_one_file = ["gfx90a", "gfx94", "gfx95", "gfx9-4"].iter().any(|start| processor.starts_with(start));
        let vector_block = match WAVE_32.get(bytes) == 1 {
            true if processor.starts_with("gfx125") => 16,
            is_wave_32 if is_wave_32 || has_one_file => 8,
            _ => 4,
        };
        let all = VECTOR_BLOCKS.count(bytes, vector_block);
        let vector_registers =
            if has_one_file { all.min(ACCUMULATION_START.count(bytes, ACCUMULATION_BLOCK)) } else { all };
        Some(Self {
            shared_bytes: SHARED.get(bytes),
            stack_bytes: STACK.get(bytes) * HAS_STACK.get(bytes),
            stack_unbounded: DYNAMIC_STACK.get(bytes) == 1,
            vector_registers,
            accumulation_registers: if has_one_file { all - vector_registers } else { all },
            scalar_registers: (!super::is_rdna(processor)).then(|| SCALAR_BLOCKS.count(bytes, SCALAR_BLOCK)),
            special_registers: match processor.get(..4) {
                Some("gfx6") => 2,
                Some("gfx7") => 4,
                _ => 6,
            },
            has_one_register_file: has_one_file,
            stack_limit: scratch_of_wave(processor) / if WAVE_32.get(bytes) == 1 { 32 } else { 64 },
            vector_block,
        })
    }

    /// `bytes` are those that this was read from.
    pub fn write(&self, bytes: &mut [u8], budget: &Budget, accumulation_start: u64) {
        VECTOR_BLOCKS.raise_count(bytes, budget.all_vector_registers, self.vector_block);
        if self.has_one_register_file {
            ACCUMULATION_START.raise_count(bytes, accumulation_start, ACCUMULATION_BLOCK);
        }
        if self.scalar_registers.is_some() {
            SCALAR_BLOCKS.raise_count(bytes, budget.scalar_registers, SCALAR_BLOCK);
        }
        let is_dynamic = budget.dynamic_stack == Some(true);
        STACK.set(bytes, budget.stack_bytes);
        DYNAMIC_STACK.set(bytes, is_dynamic.into());
        if is_dynamic || budget.stack_bytes > 0 {
            HAS_STACK.set(bytes, 1);
        }
    }
}

/// The most that `COMPUTE_TMPRING_SIZE.WAVESIZE` can express, in bytes.
fn scratch_of_wave(processor: &str) -> u64 {
    if processor.starts_with("gfx11") {
        256 * ((1 << 15) - 1)
    } else if super::is_rdna(processor) && !processor.starts_with("gfx10") {
        256 * ((1 << 18) - 1)
    } else {
        1024 * ((1 << 13) - 1)
    }
}
