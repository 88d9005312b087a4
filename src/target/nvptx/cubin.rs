//! What NVIDIA's tools record in a cubin.

use crate::formats::device_elf::{self, LinkSymbol, Marks};
use crate::formats::figures::{CompiledFunction, KernelResources};
use crate::formats::host::parse;
use crate::formats::{Result, integer_at, span};
use object::{Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolIndex};
use std::collections::{BTreeMap, HashMap};

/// Attributes in `.nv.info`, each a symbol's index and a value.
const FRAME_SIZE: u8 = 0x11;
const MIN_STACK_SIZE: u8 = 0x12;
const REGISTER_COUNT: u8 = 0x2F;
/// Attributes in `.nv.info.<kernel>`.
const MAX_THREADS: u8 = 0x05;
const REQUIRED_THREADS: u8 = 0x10;
const BARRIER_COUNT: u8 = 0x4C;
/// The format of an attribute whose 16-bit field is the size of its value, not the value itself.
const SIZED: u8 = 4;

/// `.nv.callgraph` holds pairs of symbols' indices, in lists that each start with a mark. This one's are direct calls.
const DIRECT_CALLS: u32 = u32::MAX;

/// In `st_other` of a kernel.
const STO_CUDA_ENTRY: u8 = 0x10;
/// The types of textures, samplers and surfaces, which are in no section.
const STT_CUDA_HANDLES: [u8; 3] = [10, 11, 12];

pub fn arch(bytes: &[u8]) -> Option<String> {
    let header = device_elf::header(bytes)?;
    let flags = header.e_flags.get(object::LittleEndian).0;
    Some(format!("sm_{}", (if header.e_ident.abi_version < 8 { flags } else { flags >> 8 }) & 0xFF))
}

pub fn is_entry(marks: Marks) -> bool {
    marks.st_other & STO_CUDA_ENTRY != 0
}

/// The driver reads the same table as nvlink does.
pub fn symbols(bytes: &[u8]) -> Result<Vec<LinkSymbol<'_>>> {
    let mut symbols = device_elf::object_symbols(bytes)?;
    for symbol in &mut symbols {
        symbol.is_defined |= STT_CUDA_HANDLES.contains(&symbol.marks.st_type);
    }
    Ok(symbols)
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

fn word(value: &[u8], index: u64) -> Option<u32> {
    integer_at::<4>(value, 4 * index).map(|word| word as u32)
}

pub fn describe_functions(
    bytes: &[u8],
    found: &[device_elf::Function],
    functions: &mut [CompiledFunction],
) -> Result<()> {
    let file = parse(bytes)?;
    let data = |name: &str| file.section_by_name(name).map_or(Ok(&[][..]), |section| section.data());
    let places: HashMap<usize, usize> = found.iter().map(|function| function.index).zip(0..).collect();
    let function_at = |value: &[u8], index| places.get(&(word(value, index)? as usize)).copied();
    for (attribute, value) in attributes(data(".nv.info")?) {
        let Some(function) = function_at(value, 0).map(|place| &mut functions[place]) else { continue };
        match attribute {
            REGISTER_COUNT => function.figures.registers = word(value, 1),
            FRAME_SIZE => function.figures.frame_bytes = word(value, 1),
            _ => {}
        }
    }
    let mut list = None;
    for pair in data(".nv.callgraph")?.chunks_exact(8) {
        if word(pair, 0) == Some(0) {
            list = word(pair, 1);
        } else if list == Some(DIRECT_CALLS)
            && let Some(caller) = function_at(pair, 0)
        {
            functions[caller].callees.extend(function_at(pair, 1));
        }
    }
    Ok(())
}

/// Fills in the figures of `kernels`, as `cuobjdump -res-usage` gives them.
pub fn add_figures(bytes: &[u8], kernels: &mut BTreeMap<String, KernelResources>) -> Result<()> {
    let file = parse(bytes)?;
    let sections: HashMap<&str, _> =
        file.sections().filter_map(|section| Some((section.name().ok()?, section))).collect();
    let data = |name: &str| sections.get(name).map_or(Ok(&[][..]), |section| section.data());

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
