//! Writes one member's share of a batch's cubin as a cubin of its own.
//!
//! Code and constants are copied, since they refer to other things only through relocations. Everything else that
//! holds the index of a symbol or of a section gets the new index. Each function returns `None` at something that is
//! not known, or at a reference to something outside the share.

use super::super::cubin::{BARRIER_COUNT, DIRECT_CALLS, MAX_THREADS, REQUIRED_THREADS};
use super::elf::{self, NewSection, Relocation, Section};
use super::frames::JoinedFrames;
use super::joined::{self, EMPTY_POINTER_LISTS, FUNCTION_MASK, JoinedCubin, Role};
use super::share::Share;
use crate::formats::{pad_to, span};
use std::collections::HashMap;
use zerocopy::IntoBytes;

// The kinds of attribute in `.nv.info.<function>` that hold symbols. The names are those that `cuobjdump -elf` prints.
/// The value starts with the symbol of the section of the kernel's parameters.
const PARAM_CBANK: u8 = 0x0A;
/// The value is the undefined functions that the function calls, in the order of their symbols.
const EXTERNS: u8 = 0x0F;

/// The kinds of attribute in `.nv.info.<function>` that hold only numbers, and offsets in the function's own code.
const PLAIN_ATTRIBUTES: [u8; 21] = [
    MAX_THREADS,
    REQUIRED_THREADS,
    BARRIER_COUNT,
    0x04, // CTAIDZ_USED
    0x17, // KPARAM_INFO
    0x19, // CBANK_PARAM_SIZE
    0x1B, // MAXREG_COUNT
    0x1C, // EXIT_INSTR_OFFSETS
    0x1E, // CRS_STACK_SIZE
    0x28, // COOP_GROUP_INSTR_OFFSETS
    0x29, // COOP_GROUP_MASK_REGIDS
    0x31, // INT_WARP_WIDE_INSTR_OFFSETS
    0x34, // INDIRECT_BRANCH_TARGETS
    0x35, // SW2861232_WAR
    0x36, // SW_WAR
    0x37, // CUDA_API_VERSION
    0x44, // UNUSED_LOAD_BYTE_OFFSET
    0x50, // SPARSE_MMA_MASK
    0x55, // ANNOTATIONS
    0x5F, // MERCURY_ISA_VERSION
    0x66, // LANGUAGE
];

/// The known types of relocation. All but the last two put an address, a size or an offset into code or a frame. Those
/// two mark an instruction that nvlink may change.
const KNOWN_RELOCATIONS: [u32; 13] = [0x02, 0x37, 0x38, 0x39, 0x3A, 0x3B, 0x40, 0x42, 0x49, 0x4A, 0x4B, 0x44, 0x45];

/// The offset of the value in an attribute that has a size.
const VALUE_OFFSET: usize = 4;

pub fn write(cubin: &JoinedCubin, share: &Share) -> Option<Vec<u8>> {
    let frames = cubin.frames.join(&share.functions)?;
    // ptxas writes no empty section of relocations for the frames.
    let mut kept = share.sections.clone();
    kept.retain(|&section| {
        let section_type = cubin.elf.sections[section].header.sh_type;
        cubin.roles[section] != Role::FrameRelocations || frames.relocations.iter().any(|entry| entry.1 == section_type)
    });

    let mut writer = Writer {
        cubin,
        share,
        new_sections: kept.iter().copied().zip(0..).collect(),
        new_symbols: share.symbols.iter().copied().zip(0..).collect(),
        frames,
        variable_offsets: HashMap::new(),
        variables: Vec::new(),
        strings: vec![0],
        prototypes: Vec::new(),
        symbols: Vec::new(),
    };
    writer.lay_out_variables()?;
    writer.write_prototypes()?;
    writer.write_symbols()?;

    let mut header = cubin.elf.header;
    header.e_shstrndx = writer.new_section(header.e_shstrndx.into())? as u16;
    let sections = kept.iter().map(|&section| writer.section(section)).collect::<Option<_>>()?;
    Some(elf::write(header, sections))
}

struct Writer<'a> {
    cubin: &'a JoinedCubin<'a>,
    share: &'a Share,
    /// The new index of each section, by its old index.
    new_sections: HashMap<usize, u32>,
    /// The new index of each symbol, by its old index.
    new_symbols: HashMap<usize, u32>,
    frames: JoinedFrames,
    /// The new offset of each variable, by the old index of its symbol.
    variable_offsets: HashMap<usize, u64>,

    // The contents of the sections that depend on each other.
    variables: Vec<u8>,
    strings: Vec<u8>,
    prototypes: Vec<u8>,
    symbols: Vec<u8>,
}

impl Writer<'_> {
    fn new_section(&self, old: u32) -> Option<u32> {
        self.new_sections.get(&(old as usize)).copied()
    }

    fn new_symbol(&self, old: u32) -> Option<u32> {
        self.new_symbols.get(&(old as usize)).copied()
    }

    fn lay_out_variables(&mut self) -> Option<()> {
        for &(index, alignment) in &self.share.variables {
            let symbol = &self.cubin.elf.symbols[index];
            let value =
                span(self.cubin.elf.sections[symbol.section()].data, symbol.record.st_value, symbol.record.st_size)?;
            pad_to(&mut self.variables, alignment);
            self.variable_offsets.insert(index, self.variables.len() as u64);
            self.variables.extend_from_slice(value);
        }
        Some(())
    }

    fn write_prototypes(&mut self) -> Option<()> {
        let mut offsets = HashMap::new();
        for function in &self.share.prototypes {
            let prototype = self.cubin.functions[function].prototype?;
            let offset = *offsets.entry(prototype).or_insert_with(|| elf::append_string(&mut self.strings, prototype));
            self.prototypes.extend_from_slice([self.new_symbols[function], offset].as_bytes());
        }
        Some(())
    }

    fn write_symbols(&mut self) -> Option<()> {
        for (new_index, &index) in self.share.symbols.iter().enumerate() {
            let symbol = &self.cubin.elf.symbols[index];
            let mut name = self.share.without_tag(symbol.name);
            if self.cubin.role_of_symbol(index) == Role::SharedMemory && !symbol.is_section() {
                // ptxas makes the name of a shared variable unique with a number that counts through the whole text.
                let (stem, number) = name.rsplit_once("__")?;
                number.parse::<u64>().ok()?;
                name = format!("{stem}__{new_index}");
            }

            let mut record = symbol.record;
            record.st_name = if name.is_empty() { 0 } else { elf::append_string(&mut self.strings, &name) };
            record.st_shndx = self.new_section(record.st_shndx.into())? as u16;
            if let Some(&offset) = self.variable_offsets.get(&index) {
                record.st_value = offset;
            }
            self.symbols.extend_from_slice(record.as_bytes());
        }
        Some(())
    }

    fn section(&self, index: usize) -> Option<NewSection> {
        let section = &self.cubin.elf.sections[index];
        let role = self.cubin.roles[index];

        let mut header = section.header;
        header.sh_link = self.new_section(header.sh_link)?;
        let info = header.sh_info;
        header.sh_info = match role {
            Role::Code => info & !FUNCTION_MASK | self.new_symbol(info & FUNCTION_MASK)?,
            // The field is the end of one of the groups of symbols, and each symbol stays in its group.
            Role::Symbols => self.share.symbols.iter().filter(|&&symbol| symbol < info as usize).count() as u32,
            // In every other known section, the field is zero or the index of a section.
            _ => self.new_section(info)?,
        };
        if role == Role::Variables {
            header.sh_addralign = self.share.variables.iter().map(|&(_, alignment)| alignment as u64).max()?;
        }
        Some(NewSection { name: self.share.without_tag(section.name), header, data: self.contents(section, role)? })
    }

    fn contents(&self, section: &Section, role: Role) -> Option<Vec<u8>> {
        let section_type = section.header.sh_type;
        match role {
            Role::Common | Role::Compatibility | Role::Code | Role::Constants => Some(section.data.to_vec()),
            Role::SectionNames | Role::SharedMemory => Some(Vec::new()),
            Role::SymbolNames => Some(self.strings.clone()),
            Role::Symbols => Some(self.symbols.clone()),
            Role::Prototypes => Some(self.prototypes.clone()),
            Role::Variables => Some(self.variables.clone()),
            Role::Frames => Some(self.frames.bytes.clone()),
            Role::FrameRelocations => {
                let in_section = self.frames.relocations.iter().filter(|entry| entry.1 == section_type);
                self.relocations(in_section.map(|entry| entry.0).collect(), section_type)
            }
            Role::Relocations => self.relocations(section.relocations()?, section_type),
            Role::Resources => Some(self.resources()),
            Role::CallGraph => self.call_graph(),
            Role::Attributes => self.attributes(section.data),
        }
    }

    fn relocations(&self, relocations: Vec<Relocation>, section_type: u32) -> Option<Vec<u8>> {
        let mut data = Vec::new();
        for relocation in relocations {
            let symbol = self.new_symbol(relocation.symbol)?;
            // The variables move within their section, so an offset from its start would be wrong.
            let target = relocation.symbol as usize;
            let is_from_start_of_variables =
                self.cubin.role_of_symbol(target) == Role::Variables && self.cubin.elf.symbols[target].is_section();
            if is_from_start_of_variables || !KNOWN_RELOCATIONS.contains(&relocation.kind) {
                return None;
            }
            Relocation { symbol, ..relocation }.append_to(&mut data, section_type);
        }
        Some(data)
    }

    /// Returns the contents of `.nv.info`, in which ptxas lists the last function first.
    fn resources(&self) -> Vec<u8> {
        let mut data = Vec::new();
        for function in self.share.functions.iter().rev() {
            for record in &self.cubin.functions[function].resources {
                let start = data.len() + VALUE_OFFSET;
                data.extend_from_slice(record);
                data[start..start + size_of::<u32>()].copy_from_slice(self.new_symbols[function].as_bytes());
            }
        }
        data
    }

    fn call_graph(&self) -> Option<Vec<u8>> {
        let mut calls = Vec::new();
        for caller in &self.share.functions {
            for callee in &self.cubin.functions[caller].callees {
                calls.push([self.new_symbols[caller], *self.new_symbols.get(callee)?]);
            }
        }
        Some([[[0, DIRECT_CALLS]].as_bytes(), calls.as_bytes(), EMPTY_POINTER_LISTS.as_bytes()].concat())
    }

    /// Returns the new contents of one function's `.nv.info.<function>`.
    fn attributes(&self, old: &[u8]) -> Option<Vec<u8>> {
        let mut data = Vec::new();
        for attribute in joined::all_attributes(old)? {
            if PLAIN_ATTRIBUTES.contains(&attribute.kind) {
                data.extend_from_slice(attribute.record);
                continue;
            }

            let mut words: Vec<u32> = elf::records(attribute.value)?;
            match attribute.kind {
                PARAM_CBANK => *words.first_mut()? = self.new_symbol(*words.first()?)?,
                EXTERNS => {
                    words = words.iter().map(|&symbol| self.new_symbol(symbol)).collect::<Option<_>>()?;
                    words.sort_unstable();
                }
                _ => return None,
            }
            data.extend_from_slice(&attribute.record[..VALUE_OFFSET]);
            data.extend_from_slice(words.as_bytes());
        }
        Some(data)
    }
}
