//! The 64 bytes, at the symbol `<kernel>.kd`, from which an AMD GPU sets up a kernel's launch.

use crate::formats::integer_at;

const SHARED_BYTES: u64 = 0;
const STACK_BYTES: u64 = 4;
const RESOURCES_3: u64 = 44;
const RESOURCES_1: u64 = 48;
const PROPERTIES: u64 = 56;
const WAVE_32: u64 = 1 << 10;
const DYNAMIC_STACK: u64 = 1 << 11;

pub struct Descriptor {
    pub shared_bytes: u64,
    pub stack_bytes: u64,
    pub stack_unbounded: bool,
    pub vector_registers: u64,
    pub accumulation_registers: u64,
}

impl Descriptor {
    pub fn read(bytes: &[u8], processor: &str) -> Option<Self> {
        let properties = integer_at::<2>(bytes, PROPERTIES)?;
        // Both counts are in the lowest six bits, in blocks, less one.
        let blocks = |field| Some((integer_at::<1>(bytes, field)? & 0x3F) + 1);
        let has_one_file = ["gfx90a", "gfx94", "gfx95", "gfx9-4"].iter().any(|start| processor.starts_with(start));
        let block = match properties & WAVE_32 != 0 {
            true if processor.starts_with("gfx125") => 16,
            is_wave_32 if is_wave_32 || has_one_file => 8,
            _ => 4,
        };
        let all = blocks(RESOURCES_1)? * block;
        // In one file the accumulation registers follow the others. Otherwise there are as many of each kind.
        let vector_registers = if has_one_file { all.min(blocks(RESOURCES_3)? * 4) } else { all };
        Some(Self {
            shared_bytes: integer_at::<4>(bytes, SHARED_BYTES)?,
            stack_bytes: integer_at::<4>(bytes, STACK_BYTES)?,
            stack_unbounded: properties & DYNAMIC_STACK != 0,
            vector_registers,
            accumulation_registers: if has_one_file { all - vector_registers } else { all },
        })
    }
}
