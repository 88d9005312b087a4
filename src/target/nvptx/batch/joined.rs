//! Reads the cubin of a batch, and finds the function that each section, symbol and row of a table belongs to.
//!
//! A function is identified by the index of its symbol.

use super::super::cubin::{self, DIRECT_CALLS, FRAME_SIZE, REGISTER_COUNT};
use super::elf::{self, Elf, SHT_CUDA_SHARED, SHT_REL, SHT_RELA, SHT_SYMTAB, Section};
use super::frames::Frames;
use std::collections::HashMap;

/// What a section holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The same bytes in the cubin of every member.
    Common,
    SectionNames,
    SymbolNames,
    Symbols,
    Frames,
    FrameRelocations,
    /// The registers and the stack of each function.
    Resources,
    /// The features that the cubin needs from a GPU.
    Compatibility,
    CallGraph,
    /// The calling conventions of some functions, as strings.
    Prototypes,
    /// The values of the variables in global memory.
    Variables,

    // Each section with one of these roles belongs to one function.
    Code,
    Attributes,
    Constants,
    SharedMemory,
    Relocations,
}

/// The name, the type and the role of each known section. A name that ends in a dot is followed by a function's name.
const KNOWN_SECTIONS: [(&str, u32, Role); 23] = [
    ("", 0, Role::Common),
    (".note.nv.tkinfo", 7, Role::Common),
    (".note.nv.cuinfo", 7, Role::Common),
    (".shstrtab", 3, Role::SectionNames),
    (".strtab", 3, Role::SymbolNames),
    (".symtab", SHT_SYMTAB, Role::Symbols),
    (".debug_frame", 1, Role::Frames),
    (".rel.debug_frame", SHT_REL, Role::FrameRelocations),
    (".rela.debug_frame", SHT_RELA, Role::FrameRelocations),
    (".nv.info", 0x7000_0000, Role::Resources),
    (".nv.compat", 0x7000_0086, Role::Compatibility),
    (".nv.callgraph", 0x7000_0001, Role::CallGraph),
    (".nv.prototype", 0x7000_0002, Role::Prototypes),
    (".nv.global.init", 0x7000_0008, Role::Variables),
    (".text.", 1, Role::Code),
    (".nv.info.", 0x7000_0000, Role::Attributes),
    (".nv.constant0.", 0x7000_0064, Role::Constants),
    (".nv.constant2.", 0x7000_0066, Role::Constants),
    (".nv.shared.", SHT_CUDA_SHARED, Role::SharedMemory),
    (".rel.text.", SHT_REL, Role::Relocations),
    (".rela.text.", SHT_RELA, Role::Relocations),
    (".rel.nv.constant2.", SHT_REL, Role::Relocations),
    (".rela.nv.constant2.", SHT_RELA, Role::Relocations),
];

/// The bits of a code section's `sh_info` that hold its function. The others hold a number of registers.
pub const FUNCTION_MASK: u32 = 0xFF_FFFF;

/// The end of `.nv.callgraph` if the lists that follow the direct calls are empty. They concern function pointers.
pub const EMPTY_POINTER_LISTS: [[u32; 2]; 3] = [[0, DIRECT_CALLS - 1], [0, DIRECT_CALLS - 2], [0, DIRECT_CALLS - 3]];

const MAX_STACK_SIZE: u8 = 0x23;
/// The kinds of attribute in `.nv.info`. The value of each is a function and a number.
const RESOURCE_ATTRIBUTES: [u8; 3] = [REGISTER_COUNT, MAX_STACK_SIZE, FRAME_SIZE];

/// The attributes that `.nv.compat` has for an empty kernel, as their kinds and values. Any other value may be due to
/// one member alone.
const PLAIN_COMPATIBILITY: [(u8, &[u8]); 8] = [
    (0x02, &[1, 0]),
    (0x03, &[0, 0]),
    (0x05, &[5, 0]),
    (0x06, &[1, 0]),
    (0x07, &[1, 1]),
    // This attribute tells sm_90a from sm_90.
    (0x09, &[0, 0]),
    (0x09, &[1, 0]),
    (0x0B, &[0; 8]),
];

/// What the cubin says of one function. A function that the driver provides has only a prototype.
#[derive(Default)]
pub struct Function<'a> {
    pub sections: Vec<usize>,
    /// The symbols in those sections.
    pub symbols: Vec<usize>,
    pub callees: Vec<usize>,
    /// The function's attributes in `.nv.info`.
    pub resources: Vec<&'a [u8]>,
    pub prototype: Option<&'a str>,
}

pub struct JoinedCubin<'a> {
    pub elf: Elf<'a>,
    /// The role of each section.
    pub roles: Vec<Role>,
    pub functions: HashMap<usize, Function<'a>>,
    pub frames: Frames<'a>,
    /// The index of the symbol of each function and variable, by name.
    pub symbols_by_name: HashMap<&'a str, usize>,
}

impl<'a> JoinedCubin<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let elf = Elf::read(bytes)?;
        let roles: Vec<Role> = elf.sections.iter().map(role).collect::<Option<_>>()?;

        let mut functions = HashMap::new();
        let mut symbols_by_name = HashMap::new();
        for (index, symbol) in elf.symbols.iter().enumerate() {
            if symbol.is_function() {
                functions.insert(index, Function::default());
            }
            if symbol.is_function() || symbol.section() == 0 || roles[symbol.section()] == Role::Variables {
                symbols_by_name.insert(symbol.name, index);
            }
        }

        let frames = read_frames(&elf, &roles)?;
        let mut cubin = Self { elf, roles, functions, frames, symbols_by_name };
        cubin.assign_to_functions()?;
        for section in 0..cubin.roles.len() {
            let data = cubin.elf.sections[section].data;
            match cubin.roles[section] {
                Role::Resources => cubin.read_resources(data)?,
                Role::CallGraph => cubin.read_call_graph(data)?,
                Role::Prototypes => cubin.read_prototypes(data)?,
                Role::Compatibility if !is_plain_compatibility(data) => return None,
                _ => {}
            }
        }
        Some(cubin)
    }

    /// Returns the role of the section that `symbol` is in. An undefined symbol is in the null section.
    pub fn role_of_symbol(&self, symbol: usize) -> Role {
        self.roles[self.elf.symbols[symbol].section()]
    }

    /// Gives each function its sections, and the symbols in them.
    fn assign_to_functions(&mut self) -> Option<()> {
        let mut owners = Vec::new();
        for (section, role) in self.roles.iter().enumerate() {
            let info = |section: usize| Some(self.elf.sections.get(section)?.header.sh_info as usize);
            let code = match role {
                Role::Code => section,
                Role::Attributes | Role::Constants | Role::SharedMemory => info(section)?,
                Role::Relocations if self.roles.get(info(section)?) == Some(&Role::Constants) => info(info(section)?)?,
                Role::Relocations => info(section)?,
                _ => {
                    owners.push(None);
                    continue;
                }
            };

            let function = info(code)? & FUNCTION_MASK as usize;
            if self.roles[code] != Role::Code || self.elf.symbols.get(function)?.section() != code {
                return None;
            }
            self.functions.get_mut(&function)?.sections.push(section);
            owners.push(Some(function));
        }

        for (index, symbol) in self.elf.symbols.iter().enumerate() {
            if let Some(function) = owners[symbol.section()] {
                self.functions.get_mut(&function)?.symbols.push(index);
            }
        }
        Some(())
    }

    fn read_resources(&mut self, data: &'a [u8]) -> Option<()> {
        for attribute in all_attributes(data)? {
            if !RESOURCE_ATTRIBUTES.contains(&attribute.kind) {
                return None;
            }
            let function = cubin::word(attribute.value, 0)? as usize;
            self.functions.get_mut(&function)?.resources.push(attribute.record);
        }
        Some(())
    }

    fn read_call_graph(&mut self, data: &[u8]) -> Option<()> {
        let pairs: Vec<[u32; 2]> = elf::records(data)?;
        for &[caller, callee] in pairs.strip_prefix(&[[0, DIRECT_CALLS]])?.strip_suffix(&EMPTY_POINTER_LISTS)? {
            self.functions.get(&(callee as usize))?;
            self.functions.get_mut(&(caller as usize))?.callees.push(callee as usize);
        }
        Some(())
    }

    fn read_prototypes(&mut self, data: &[u8]) -> Option<()> {
        for [function, string] in elf::records::<[u32; 2]>(data)? {
            self.functions.get_mut(&(function as usize))?.prototype = Some(elf::string_at(self.elf.strings, string)?);
        }
        Some(())
    }
}

fn role(section: &Section) -> Option<Role> {
    for (name, section_type, role) in KNOWN_SECTIONS {
        let has_name = if name.ends_with('.') { section.name.starts_with(name) } else { section.name == name };
        if has_name && section.header.sh_type == section_type {
            return Some(role);
        }
    }
    None
}

fn read_frames<'a>(elf: &Elf<'a>, roles: &[Role]) -> Option<Frames<'a>> {
    let section = roles.iter().position(|&role| role == Role::Frames)?;
    let symbol = elf.symbols.iter().position(|symbol| symbol.section() == section)?;

    let mut relocation_sections = Vec::new();
    for (section, &role) in elf.sections.iter().zip(roles) {
        if role == Role::FrameRelocations {
            relocation_sections.push(section);
        }
    }
    Frames::read(elf.sections[section].data, &relocation_sections, symbol)
}

fn is_plain_compatibility(data: &[u8]) -> bool {
    let is_plain = |attribute: &cubin::Attribute| PLAIN_COMPATIBILITY.contains(&(attribute.kind, attribute.value));
    all_attributes(data).is_some_and(|attributes| attributes.iter().all(is_plain))
}

/// Returns the attributes that make up `data`, or `None` if the last is cut short.
pub fn all_attributes(data: &[u8]) -> Option<Vec<cubin::Attribute<'_>>> {
    let attributes: Vec<cubin::Attribute> = cubin::attributes(data).collect();
    let length: usize = attributes.iter().map(|attribute| attribute.record.len()).sum();
    if length == data.len() { Some(attributes) } else { None }
}
