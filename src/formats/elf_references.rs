//! Reads which sections of a host ELF object refer to which, and which symbols a shared library shares with others.
//!
//! Where GNU ld, gold, lld and mold differ, the graph keeps what any of them keeps. No name is copied.

use super::entries::{EntrySection, Field, OffloadEntry};
use super::references::{
    Definition, EXCEPTION_TABLE_SECTION, Export, Global, KernelEntry, Label, Name, NodeIndex, Precedence,
    ReferenceGraph, Referent, Unfollowable, is_collected_section, is_named_after, without_version,
};
use super::{FormatError, integer_at};
use crate::symbols::is_c_identifier;
use object::elf::{self, SectionType};
use object::read::elf::{FileHeader as _, Rel as _, Rela as _, SectionHeader as _, Sym as _};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};
use std::collections::{HashMap, HashSet};

type FileHeader = elf::FileHeader64<LE>;
type SectionHeader = elf::SectionHeader64<LE>;
type SectionTable<'data> = object::read::elf::SectionTable<'data, FileHeader>;
type SymbolTable<'data> = object::read::elf::SymbolTable<'data, FileHeader>;
type Result<T> = std::result::Result<T, Unfollowable>;

/// The type of the section in which clang lists the libraries of `#pragma comment(lib, ...)`, which lld links.
const SHT_LLVM_DEPENDENT_LIBRARIES: SectionType = SectionType(0x6FFF_4C04);
/// The starts of the names of the sections in which GCC and LLVM put code for LTO.
const LTO_SECTION_PREFIXES: [&str; 2] = [".gnu.lto_", ".llvm.lto"];
/// The one symbol of an object that has only GCC's code for LTO.
const GCC_SLIM_LTO_SYMBOL: &[u8] = b"__gnu_lto_slim";
/// The length of an `.eh_frame` record that says that a 64-bit length follows.
const EXTENDED_LENGTH: u64 = 0xFFFF_FFFF;

/// Returns the section table of `bytes`, which must be an ELF file of the type `expected`.
fn section_table(bytes: &[u8], expected: elf::FileType) -> Result<SectionTable<'_>> {
    let header = FileHeader::parse(bytes).map_err(|_| Unfollowable::UnknownFormat)?;
    let is_known_machine =
        matches!(header.e_machine(LE), elf::EM_X86_64 | elf::EM_AARCH64 | elf::EM_PPC64 | elf::EM_RISCV);
    if !header.is_little_endian() || header.e_type(LE) != expected || !is_known_machine {
        return Err(Unfollowable::UnknownFormat);
    }
    Ok(header.sections(LE, bytes)?)
}

/// Returns the global symbols for which a linker may extract the archive member `bytes`.
pub fn defined_names(bytes: &[u8]) -> Result<Vec<Name<'_>>> {
    let symbols = section_table(bytes, elf::ET_REL)?.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    let mut names = Vec::new();
    for symbol in symbols.iter().filter(|symbol| !symbol.is_local() && !symbol.is_undefined(LE)) {
        let name = symbols.symbol_name(LE, symbol)?;
        if name == GCC_SLIM_LTO_SYMBOL {
            return Err(Unfollowable::LtoSection(LTO_SECTION_PREFIXES[0].to_owned()));
        }
        names.push(without_version(name).into());
    }
    Ok(names)
}

/// The global symbols of a shared library.
#[derive(Default)]
pub struct DynamicSymbols<'data> {
    /// The library uses the program's definition of such a symbol in place of its own, if the program exports one.
    pub defined: Vec<&'data [u8]>,
    pub undefined: Vec<&'data [u8]>,
}

pub fn dynamic_symbols(bytes: &[u8]) -> Result<DynamicSymbols<'_>> {
    let sections = section_table(bytes, elf::ET_DYN)?;
    // A library that is stripped of its section headers still has symbols, which are not read here.
    if sections.is_empty() {
        return Err(Unfollowable::UnknownFormat);
    }

    let mut found = DynamicSymbols::default();
    let symbols = sections.symbols(LE, bytes, elf::SHT_DYNSYM)?;
    for symbol in symbols.iter().filter(|symbol| !symbol.is_local()) {
        let list = if symbol.is_undefined(LE) { &mut found.undefined } else { &mut found.defined };
        list.push(symbols.symbol_name(LE, symbol)?);
    }
    Ok(found)
}

/// What a shared library says about the libraries that it needs.
#[derive(Default)]
pub struct Dependencies<'data> {
    /// The name by which other libraries need this one.
    pub soname: Option<&'data [u8]>,
    /// The values of `DT_NEEDED`.
    pub needed: Vec<&'data [u8]>,
    /// The values of `DT_RUNPATH` and `DT_RPATH`, each of which is a list of directories.
    pub run_paths: Vec<&'data [u8]>,
}

pub fn dependencies(bytes: &[u8]) -> Result<Dependencies<'_>> {
    let dynamic = section_table(bytes, elf::ET_DYN)?.dynamic_table(LE, bytes)?;
    let mut found = Dependencies::default();
    for item in dynamic.iter() {
        match item.tag {
            elf::DT_SONAME => found.soname = Some(dynamic.string(item)?),
            elf::DT_NEEDED => found.needed.push(dynamic.string(item)?),
            elf::DT_RUNPATH | elf::DT_RPATH => found.run_paths.push(dynamic.string(item)?),
            _ => {}
        }
    }
    Ok(found)
}

/// Reads the references of the relocatable object `bytes`, whose offload entries are `entries`.
pub fn read<'data>(bytes: &'data [u8], entries: &[OffloadEntry]) -> Result<ReferenceGraph<'data>> {
    let sections = section_table(bytes, elf::ET_REL)?;
    let mut reader =
        Reader { bytes, sections, roles: Vec::new(), referents: Vec::new(), graph: ReferenceGraph::default() };
    reader.add_sections()?;
    reader.add_dependencies_between_sections()?;
    reader.add_symbols(&sections.symbols(LE, bytes, elf::SHT_SYMTAB)?)?;
    reader.add_relocations(entries)?;
    Ok(reader.graph)
}

/// What the relocations of a section mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// They keep their targets if the section is kept.
    Ordinary,
    /// They only describe code, as those of debug information do, and keep nothing.
    Description,
    /// `.eh_frame`: they keep personality routines, but not the functions that the records describe.
    UnwindTable,
    /// They always keep their targets, which are types. gold keeps every such section, and not the rest of its group.
    ExceptionTable,
    OffloadEntries,
}

struct Relocation {
    offset: u64,
    target: Referent,
}

/// Builds the graph of one object. The node of each section has the section's index.
struct Reader<'data> {
    bytes: &'data [u8],
    sections: SectionTable<'data>,
    /// The role of each section.
    roles: Vec<Role>,
    /// What each symbol stands for. It is `None` for a local symbol that is in no section.
    referents: Vec<Option<Referent>>,
    graph: ReferenceGraph<'data>,
}

impl<'data> Reader<'data> {
    fn node_of(&self, section: SectionIndex) -> Result<NodeIndex> {
        if section.0 >= self.sections.len() {
            return Err(FormatError::SectionOutside.into());
        }
        Ok(NodeIndex::new(section.0))
    }

    fn add_sections(&mut self) -> Result<()> {
        for section in self.sections.iter() {
            let name = self.sections.section_name(LE, section)?;
            if section.sh_type(LE) == SHT_LLVM_DEPENDENT_LIBRARIES {
                return Err(Unfollowable::DependentLibraries);
            }
            if let Some(prefix) = LTO_SECTION_PREFIXES.iter().find(|prefix| name.starts_with(prefix.as_bytes())) {
                return Err(Unfollowable::LtoSection((*prefix).to_owned()));
            }

            let node = self.graph.add_node(Label::Section(name.into()));
            let role = role_of(section, name);
            if role == Role::OffloadEntries {
                // Code that walks the entries itself can launch any kernel.
                self.graph.define_section_bounds(&String::from_utf8_lossy(name), node);
            } else if is_root(section, name) {
                self.graph.roots.push(node);
            }
            self.roles.push(role);
        }
        Ok(())
    }

    /// Makes the sections of a group keep each other, and a section keep those that `SHF_LINK_ORDER` ties to it.
    fn add_dependencies_between_sections(&mut self) -> Result<()> {
        for (index, section) in self.sections.enumerate() {
            let node = self.node_of(index)?;
            if section.sh_flags(LE).contains(elf::SHF_LINK_ORDER) {
                self.graph.add_reference(self.node_of(section.link(LE))?, Referent::Node(node));
            }
            if let Some((_, members)) = section.group(LE, self.bytes)? {
                for member in members {
                    self.graph.add_to_group(node, self.node_of(SectionIndex(member.get(LE) as usize))?);
                }
            }
        }
        Ok(())
    }

    fn add_symbols(&mut self, symbols: &SymbolTable<'data>) -> Result<()> {
        for (index, symbol) in symbols.enumerate() {
            let section = symbols.symbol_section(LE, symbol, index)?;
            let node = section.map(|section| self.node_of(section)).transpose()?;
            if let Some(node) = node {
                self.name_node_after(node, symbols, symbol)?;
            }
            if symbol.is_local() {
                self.referents.push(node.map(Referent::Node));
                continue;
            }

            let versioned_name = symbols.symbol_name(LE, symbol)?;
            let name = without_version(versioned_name);
            let has_version = name.len() < versioned_name.len();
            let global = self.graph.globals.push(Global {
                name: name.into(),
                definition: node.map(|node| self.describe_definition(symbol, node, has_version)),
                // GNU ld extracts a member to replace a common symbol.
                extracts_members: (symbol.is_undefined(LE) && !symbol.is_weak()) || symbol.is_common(LE),
            });
            self.referents.push(Some(Referent::Global(global)));
        }
        Ok(())
    }

    /// Makes messages call the section `node` by the name of `symbol`, if that symbol fills the section.
    fn name_node_after(
        &mut self,
        node: NodeIndex,
        symbols: &SymbolTable<'data>,
        symbol: &elf::Sym64<LE>,
    ) -> Result<()> {
        let size = symbol.st_size(LE);
        if size != 0 && size == self.header_of(node).sh_size(LE) {
            self.graph.nodes[node].label = Label::Symbol(symbols.symbol_name(LE, symbol)?.into());
        }
        Ok(())
    }

    fn header_of(&self, node: NodeIndex) -> &'data SectionHeader {
        &self.sections.iter().as_slice()[node.index()]
    }

    fn describe_definition(&self, symbol: &elf::Sym64<LE>, node: NodeIndex, has_version: bool) -> Definition {
        let is_in_group = self.header_of(node).sh_flags(LE).contains(elf::SHF_GROUP);
        let precedence = match symbol.st_bind() {
            _ if is_in_group || has_version => Precedence::Undecided,
            elf::STB_GLOBAL => Precedence::Strong,
            elf::STB_WEAK => Precedence::Weak,
            _ => Precedence::Undecided,
        };

        let is_hidden = matches!(symbol.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
        let export = if is_hidden || self.roles[node.index()] == Role::OffloadEntries {
            Export::Never
        } else if has_version {
            Export::Always
        } else {
            Export::ByOptions
        };
        Definition { node, precedence, export }
    }

    fn add_relocations(&mut self, entries: &[OffloadEntry]) -> Result<()> {
        let exception_handling = self.graph.add_root("the data for exception handling");
        let mut entry_relocations = HashMap::new();

        for section in self.sections.iter() {
            if !matches!(section.sh_type(LE), elf::SHT_RELA | elf::SHT_REL | elf::SHT_CREL) {
                continue;
            }
            let node = self.node_of(section.info_link(LE))?;
            let role = self.roles[node.index()];
            if role == Role::Description {
                continue;
            }

            let mut relocations = self.read_relocations(section)?;
            if role == Role::UnwindTable {
                let function_fields = function_fields(self.header_of(node).data(LE, self.bytes)?)?;
                relocations.retain(|relocation| {
                    !function_fields.contains(&relocation.offset) && !self.is_exception_table(relocation.target)
                });
            }

            let is_for_exceptions = matches!(role, Role::UnwindTable | Role::ExceptionTable);
            let from = if is_for_exceptions { exception_handling } else { node };
            for Relocation { offset, target } in relocations {
                self.graph.add_reference(from, target);
                if role == Role::OffloadEntries {
                    entry_relocations.insert((node.index(), offset), target);
                }
            }
        }

        self.add_entries(entries, &entry_relocations);
        Ok(())
    }

    fn is_exception_table(&self, target: Referent) -> bool {
        matches!(target, Referent::Node(node) if self.roles[node.index()] == Role::ExceptionTable)
    }

    /// Returns the relocations in `section` whose symbols are global or in a section.
    fn read_relocations(&self, section: &SectionHeader) -> Result<Vec<Relocation>> {
        let mut relocations = Vec::new();
        let mut add = |offset: u64, symbol: Option<SymbolIndex>| {
            let Some(symbol) = symbol else { return Ok(()) };
            let Some(&referent) = self.referents.get(symbol.0) else {
                return Err(Unfollowable::Damaged("a relocation names no symbol".to_owned()));
            };
            if let Some(target) = referent {
                relocations.push(Relocation { offset, target });
            }
            Ok(())
        };

        if let Some((list, _)) = section.rela(LE, self.bytes)? {
            for relocation in list {
                add(relocation.r_offset(LE), relocation.symbol(LE, false))?;
            }
        } else if let Some((list, _)) = section.rel(LE, self.bytes)? {
            for relocation in list {
                add(relocation.r_offset(LE), relocation.symbol(LE))?;
            }
        } else if let Some((list, _)) = section.crel(LE, self.bytes)? {
            for relocation in list {
                let relocation = relocation?;
                add(relocation.r_offset, relocation.symbol())?;
            }
        }
        Ok(relocations)
    }

    /// Lists the entries of kernels, and makes roots of what the other entries point to, since those are always
    /// registered. `relocations` has the target for each section index and offset in the sections of entries.
    fn add_entries(&mut self, entries: &[OffloadEntry], relocations: &HashMap<(usize, u64), Referent>) {
        let registered = self.graph.add_root("the offload entries of variables");
        for entry in entries {
            let target_of = |field| {
                let position = entry.position?;
                relocations.get(&(position.section, position.offset + entry.layout.offset(field)?)).copied()
            };
            if entry.is_kernel() {
                self.graph.kernels.push(KernelEntry { name: entry.name.clone(), address: target_of(Field::Address) });
                continue;
            }
            for target in [Field::Address, Field::Auxiliary].into_iter().filter_map(target_of) {
                self.graph.add_reference(registered, target);
            }
        }
    }
}

fn role_of(section: &SectionHeader, name: &[u8]) -> Role {
    // lld follows the relocations of every section in a group.
    let is_debug_information = name.starts_with(b".debug_") && !section.sh_flags(LE).contains(elf::SHF_GROUP);
    if is_debug_information || name == b".sframe" {
        Role::Description
    } else if name == b".eh_frame" {
        Role::UnwindTable
    } else if is_named_after(name, EXCEPTION_TABLE_SECTION) {
        Role::ExceptionTable
    } else if !name.starts_with(b".") && str::from_utf8(name).ok().and_then(EntrySection::from_name).is_some() {
        Role::OffloadEntries
    } else {
        Role::Ordinary
    }
}

/// Returns whether some linker may keep `section`, and follow its relocations, though nothing refers to it.
fn is_root(section: &SectionHeader, name: &[u8]) -> bool {
    let flags = section.sh_flags(LE);
    let section_type = section.sh_type(LE);
    if flags.contains(elf::SHF_GNU_RETAIN) || section_type == elf::SHT_NOTE {
        return true;
    }
    if !flags.contains(elf::SHF_ALLOC) {
        return false;
    }
    if !matches!(section_type, elf::SHT_PROGBITS | elf::SHT_NOBITS) {
        return true;
    }
    // Code can reach a section through its `__start_` symbol if its name is a C identifier, and mold always keeps it.
    if flags.contains(elf::SHF_LINK_ORDER) {
        return str::from_utf8(name).is_ok_and(is_c_identifier);
    }
    !is_collected_section(name)
}

/// Returns the offsets in `.eh_frame` of the fields by which its FDEs (frame description entries) name their functions.
fn function_fields(eh_frame: &[u8]) -> Result<HashSet<u64>> {
    let mut fields = HashSet::new();
    let mut record = 0;
    // A record starts with its length, and then has an ID that is zero unless the record is an FDE. Each takes 4 bytes.
    while let Some(length) = integer_at::<4>(eh_frame, record) {
        if length == EXTENDED_LENGTH {
            return Err(Unfollowable::UnknownFormat);
        }
        if length != 0 && integer_at::<4>(eh_frame, record + 4).is_some_and(|id| id != 0) {
            fields.insert(record + 8);
        }
        record += 4 + length;
    }
    Ok(fields)
}
