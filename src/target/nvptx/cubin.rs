//! Reads what NVIDIA's tools record in a cubin, which may be an object or a linked *image*.
//!
//! A cubin is an ELF file. Its section `.nv.info` holds a list of attributes for all functions, and each kernel has
//! another list in `.nv.info.<kernel>`. An attribute is a format byte, a kind byte and a 16-bit field. That field is
//! either the attribute's value or the size of a value that follows.

use super::{Nvptx, ptx};
use crate::formats::device_elf::{self, ElfFunction, ElfSymbolFlags, LinkSymbol};
use crate::formats::host::parse;
use crate::formats::resources::{CompiledFunction, KernelResources};
use crate::formats::{Result, integer_at, span};
use crate::symbols::{Symbol, SymbolKind};
use crate::target::{Format, ImageReader, Target};
use object::{Object, ObjectSection, ObjectSymbol, Section, SectionFlags, SymbolIndex};
use std::collections::{BTreeMap, HashMap};

// The kinds of attribute in `.nv.info`. The value of each is a symbol's index and a number.
pub const FRAME_SIZE: u8 = 0x11;
const MIN_STACK_SIZE: u8 = 0x12;
pub const REGISTER_COUNT: u8 = 0x2F;

/// The value of [`MIN_STACK_SIZE`] for a kernel whose stack has no known size.
const UNKNOWN_STACK_SIZE: u32 = u32::MAX;

// The kinds of attribute in `.nv.info.<kernel>`.
pub const MAX_THREADS: u8 = 0x05;
pub const REQUIRED_THREADS: u8 = 0x10;
pub const BARRIER_COUNT: u8 = 0x4C;

/// The format of an attribute whose 16-bit field is the size of its value, not the value itself.
const SIZED: u8 = 4;

/// The mark of the list of direct calls in `.nv.callgraph`. That section holds several lists of pairs of 32-bit words.
/// Each list starts with the pair of a zero and the list's mark. In this list, each further pair is the symbol indices
/// of a caller and its callee.
pub const DIRECT_CALLS: u32 = u32::MAX;

// The field in the flags of a kernel's code section that holds the number of barriers which the kernel uses.
const BARRIERS_SHIFT: u32 = 20;
const BARRIERS_MASK: u32 = 0x1F;

/// The ELF ABI version from which the SM number, such as 80, is in the second byte of `e_flags` and not in the first.
const ELFABIVERSION_CUDA_V2: u8 = 8;

/// The bit in `st_other` that marks a kernel.
const STO_CUDA_ENTRY: u8 = 0x10;
/// The symbol types of textures, samplers and surfaces, which are defined but in no section.
const STT_CUDA_HANDLES: [u8; 3] = [10, 11, 12];

impl ImageReader for Nvptx {
    fn elf_machine(&self) -> Option<object::elf::Machine> {
        Some(object::elf::EM_CUDA)
    }

    fn object_format(&self) -> Format {
        Format { name: "cubin", extension: "cubin" }
    }

    /// Returns the note in which NVIDIA's tools record their names and versions.
    fn producer_sections(&self) -> &'static [&'static str] {
        &[".note.nv.tkinfo"]
    }

    fn read_arch(&self, image: &[u8]) -> Option<String> {
        let header = device_elf::header(image)?;
        let flags = header.e_flags.get(object::LittleEndian).0;
        let shift = if header.e_ident.abi_version < ELFABIVERSION_CUDA_V2 { 0 } else { 8 };
        Some(format!("sm_{}", (flags >> shift) & 0xFF))
    }

    fn mark_kernels(&self, symbols: Vec<(Symbol, ElfSymbolFlags)>) -> Vec<Symbol> {
        let mut marked = Vec::with_capacity(symbols.len());
        for (mut symbol, flags) in symbols {
            if symbol.kind == SymbolKind::Function && is_kernel(flags) {
                symbol.kind = SymbolKind::Kernel;
            }
            marked.push(symbol);
        }
        marked
    }

    /// Fills in the same values that `cuobjdump -res-usage` prints.
    fn read_kernel_resources(&self, image: &[u8], kernels: &mut BTreeMap<String, KernelResources>) -> Result<()> {
        let file = parse(image)?;
        let sections: HashMap<&str, Section> =
            file.sections().filter_map(|section| Some((section.name().ok()?, section))).collect();

        for Attribute { kind, value, .. } in attributes(data_or_empty(sections.get(".nv.info"))?) {
            let symbol = word(value, 0).and_then(|index| file.symbol_by_index(SymbolIndex(index as usize)).ok());
            let Some(kernel) = symbol.and_then(|symbol| kernels.get_mut(symbol.name().ok()?)) else { continue };
            match kind {
                REGISTER_COUNT => kernel.registers = word(value, 1),
                MIN_STACK_SIZE => {
                    kernel.stack_bytes = word(value, 1).filter(|&size| size != UNKNOWN_STACK_SIZE);
                    kernel.stack_unbounded = Some(kernel.stack_bytes.is_none());
                }
                _ => {}
            }
        }

        for (name, kernel) in kernels {
            read_kernel_sections(&sections, name, kernel)?;
        }
        Ok(())
    }

    /// Fills in each function's registers and frame size from `.nv.info`, and its callees from `.nv.callgraph`.
    fn describe_functions(
        &self,
        cubin: &[u8],
        elf_functions: &[ElfFunction],
        functions: &mut [CompiledFunction],
    ) -> Result<()> {
        let file = parse(cubin)?;
        let by_symbol_index: HashMap<usize, usize> =
            elf_functions.iter().map(|function| function.index).zip(0..).collect();
        // Looks up the position in `functions` of the symbol whose index is in one word of a record.
        let function_in_word = |record: &[u8], index| by_symbol_index.get(&(word(record, index)? as usize)).copied();

        for Attribute { kind, value, .. } in attributes(data_or_empty(file.section_by_name(".nv.info").as_ref())?) {
            let Some(function) = function_in_word(value, 0) else { continue };
            match kind {
                REGISTER_COUNT => functions[function].resources.registers = word(value, 1),
                FRAME_SIZE => functions[function].resources.frame_bytes = word(value, 1),
                _ => {}
            }
        }

        let mut list_mark = None;
        for pair in data_or_empty(file.section_by_name(".nv.callgraph").as_ref())?.chunks_exact(8) {
            if word(pair, 0) == Some(0) {
                list_mark = word(pair, 1);
            } else if list_mark == Some(DIRECT_CALLS)
                && let Some(caller) = function_in_word(pair, 0)
                && let Some(callee) = function_in_word(pair, 1)
            {
                functions[caller].callees.push(callee);
            }
        }
        Ok(())
    }

    /// Returns the PTX of each function, since LLVM has no disassembler for NVIDIA's machine code.
    fn listings(&self, _target: &Target, assembly: &[u8], _object: &[u8]) -> HashMap<String, String> {
        let text = String::from_utf8_lossy(assembly);
        ptx::functions(&text).into_iter().map(|(symbol, text)| (symbol.to_owned(), text.to_owned())).collect()
    }
}

pub fn is_kernel(flags: ElfSymbolFlags) -> bool {
    flags.st_other & STO_CUDA_ENTRY != 0
}

/// Returns all the symbols of `cubin`, with textures, samplers and surfaces counted as defined.
pub fn symbols(cubin: &[u8]) -> Result<Vec<LinkSymbol<'_>>> {
    let mut symbols = device_elf::object_symbols(cubin)?;
    for symbol in &mut symbols {
        symbol.is_defined |= STT_CUDA_HANDLES.contains(&symbol.flags.st_type);
    }
    Ok(symbols)
}

/// Fills in the shared memory, the barriers and the launch bound of `kernel`, from the sections whose names end in the
/// kernel's `name`.
fn read_kernel_sections(sections: &HashMap<&str, Section>, name: &str, kernel: &mut KernelResources) -> Result<()> {
    let section = |prefix: &str| sections.get(format!("{prefix}.{name}").as_str());

    kernel.shared_bytes = match section(".nv.shared") {
        Some(shared) => shared.size().try_into().ok(),
        None => Some(0),
    };
    // Some processors have the number of barriers in the section's flags, and others in an attribute, which wins.
    if let Some(SectionFlags::Elf { sh_flags, .. }) = section(".text").map(ObjectSection::flags) {
        kernel.barriers = Some((sh_flags.0 >> BARRIERS_SHIFT) as u32 & BARRIERS_MASK);
    }

    for Attribute { kind, value, .. } in attributes(data_or_empty(section(".nv.info"))?) {
        match kind {
            MAX_THREADS | REQUIRED_THREADS => kernel.max_threads = thread_count(value),
            BARRIER_COUNT => kernel.barriers = value.first().copied().map(u32::from),
            _ => {}
        }
    }
    Ok(())
}

/// Returns the product of the three dimensions of a block that `value` holds.
fn thread_count(value: &[u8]) -> Option<u32> {
    word(value, 0)?.checked_mul(word(value, 1)?)?.checked_mul(word(value, 2)?)
}

fn data_or_empty<'data>(section: Option<&Section<'data, '_>>) -> Result<&'data [u8]> {
    match section {
        Some(section) => Ok(section.data()?),
        None => Ok(&[]),
    }
}

pub struct Attribute<'a> {
    pub kind: u8,
    pub value: &'a [u8],
    /// All the bytes of the attribute, which end with its value.
    pub record: &'a [u8],
}

/// Iterates over the attributes in a section's data, up to the first that is cut short.
pub fn attributes(mut rest: &[u8]) -> impl Iterator<Item = Attribute<'_>> {
    std::iter::from_fn(move || {
        let (&[format, kind, low, high], after_header) = rest.split_first_chunk()?;
        let start = rest;
        let value;
        if format == SIZED {
            value = span(after_header, 0, u16::from_le_bytes([low, high]).into())?;
            rest = &after_header[value.len()..];
        } else {
            value = &rest[2..4];
            rest = after_header;
        }
        Some(Attribute { kind, value, record: &start[..start.len() - rest.len()] })
    })
}

/// Returns the 32-bit word of `bytes` at `index`.
pub fn word(bytes: &[u8], index: u64) -> Option<u32> {
    integer_at::<4>(bytes, 4 * index).map(|word| word as u32)
}
