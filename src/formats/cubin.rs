//! What NVIDIA's tools record in a cubin.

use super::figures::Figures;
use super::host::{damaged, parse};
use super::{integer_at, span};
use object::{Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolIndex};
use std::collections::{BTreeMap, HashMap};

/// Attributes in `.nv.info`, each a symbol's index and a value.
const MIN_STACK_SIZE: u8 = 0x12;
const REGISTER_COUNT: u8 = 0x2F;
/// Attributes in `.nv.info.<kernel>`.
const MAX_THREADS: u8 = 0x05;
const REQUIRED_THREADS: u8 = 0x10;
const BARRIER_COUNT: u8 = 0x4C;
/// The format of an attribute whose 16-bit field is the size of its value, not the value itself.
const SIZED: u8 = 4;

pub fn arch(bytes: &[u8]) -> Option<String> {
    let (abi_version, flags) = (*bytes.get(8)?, integer_at::<4>(bytes, 48)?);
    Some(format!("sm_{}", (if abi_version < 8 { flags } else { flags >> 8 }) & 0xFF))
}

fn attributes(mut rest: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[format, attribute, low, high], after) = rest.split_first_chunk()?;
        let size = if format == SIZED { u16::from_le_bytes([low, high]).into() } else { 0 };
        let value = if format == SIZED { span(after, 0, size)? } else { &rest[2..4] };
        rest = &after[size as usize..];
        Some((attribute, value))
    })
}

/// Fills in the figures of `kernels`, as `cuobjdump -res-usage` gives them.
pub fn add_figures(bytes: &[u8], kernels: &mut BTreeMap<String, Figures>) -> Result<(), String> {
    let file = parse(bytes)?;
    let sections: HashMap<&str, _> =
        file.sections().filter_map(|section| Some((section.name().ok()?, section))).collect();
    let data = |name: &str| sections.get(name).map_or(Ok(&[][..]), |section| section.data().map_err(damaged));
    let word = |value: &[u8], index: u64| integer_at::<4>(value, 4 * index).map(|word| word as u32);

    for (attribute, value) in attributes(data(".nv.info")?) {
        let symbol = word(value, 0).and_then(|index| file.symbol_by_index(SymbolIndex(index as usize)).ok());
        let Some(kernel) = symbol.and_then(|symbol| kernels.get_mut(symbol.name().ok()?)) else { continue };
        match attribute {
            REGISTER_COUNT => kernel.registers = word(value, 1),
            MIN_STACK_SIZE => {
                kernel.stack_bytes = word(value, 1).filter(|&size| size != u32::MAX);
                kernel.stack_unbounded = Some(kernel.stack_bytes.is_none());
            }
            _ => {}
        }
    }
    for (name, kernel) in kernels {
        let section = |kind: &str| sections.get(format!("{kind}.{name}").as_str());
        kernel.shared_bytes = section(".nv.shared").map_or(Some(0), |shared| shared.size().try_into().ok());
        if let Some(SectionFlags::Elf { sh_flags, .. }) = section(".text").map(ObjectSection::flags) {
            kernel.barriers = Some((sh_flags.0 >> 20) as u32 & 0x1F);
        }
        for (attribute, value) in attributes(data(&format!(".nv.info.{name}"))?) {
            match attribute {
                MAX_THREADS | REQUIRED_THREADS => {
                    kernel.max_threads = (0..3).try_fold(1, |threads, axis| word(value, axis)?.checked_mul(threads));
                }
                BARRIER_COUNT => kernel.barriers = value.first().copied().map(u32::from),
                _ => {}
            }
        }
    }
    Ok(())
}
