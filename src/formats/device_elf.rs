//! Reads the symbols of compiled device code, as far as plain ELF describes them. What a target family, such as one
//! vendor's GPUs, adds to ELF is read in that family's directory under `target/`.

use super::host::parse;
use super::{Result, integer_at};
use crate::symbols::{Binding, Symbol, SymbolKind};
use object::elf::Machine;
use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags};
use std::collections::HashMap;

pub type ElfHeader = object::elf::FileHeader64<object::LittleEndian>;

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::elf::ELFMAG)
}

/// Returns whether `bytes` are an ELF file that has not been cut short, as by a full disk. Linkers and ptxas put the
/// section and program header tables at the end of the file, so a file that is cut short fails to parse.
pub fn is_complete(bytes: &[u8]) -> bool {
    is_elf(bytes) && parse(bytes).is_ok()
}

/// Returns the file header of `bytes`, if they are an ELF file.
pub fn header(bytes: &[u8]) -> Option<&ElfHeader> {
    if !is_elf(bytes) {
        return None;
    }
    let (header, _rest) = object::pod::from_bytes(bytes).ok()?;
    Some(header)
}

/// Returns the `e_machine` of an ELF file, even if the file is cut short within its header.
pub fn machine(bytes: &[u8]) -> Option<Machine> {
    if !is_elf(bytes) {
        return None;
    }
    let number = integer_at::<2>(bytes, std::mem::offset_of!(ElfHeader, e_machine) as u64)?;
    Some(Machine(number as u16))
}

/// The fields of an ELF symbol in which a target may define values of its own, for example to mark a kernel.
#[derive(Clone, Copy, Default)]
pub struct ElfSymbolFlags {
    pub st_type: u8,
    pub st_other: u8,
}

impl ElfSymbolFlags {
    fn read(symbol: &object::Symbol) -> Option<Self> {
        let SymbolFlags::Elf { st_info, st_other } = symbol.flags() else { return None };
        Some(Self { st_type: st_info.st_type().0, st_other: st_other.0 })
    }
}

/// Returns the global symbols of `bytes`, each as a function or a variable. Only the target family can tell which of
/// the functions are kernels.
pub fn global_symbols(bytes: &[u8]) -> Result<Vec<(Symbol, ElfSymbolFlags)>> {
    let file = parse(bytes)?;
    let mut symbols = Vec::new();
    for symbol in symbol_table(&file).filter(|symbol| symbol.is_global()) {
        let described = Symbol {
            name: String::from_utf8_lossy(symbol.name_bytes()?).into_owned(),
            kind: if symbol.kind() == object::SymbolKind::Text { SymbolKind::Function } else { SymbolKind::Variable },
            binding: binding_of(&symbol),
            visible: symbol.scope() == object::SymbolScope::Dynamic,
            size: symbol.size(),
            ..Symbol::default()
        };
        symbols.push((described, ElfSymbolFlags::read(&symbol).unwrap_or_default()));
    }
    Ok(symbols)
}

fn binding_of(symbol: &object::Symbol) -> Binding {
    if symbol.is_common() {
        Binding::Common
    } else if symbol.is_undefined() {
        if symbol.is_weak() { Binding::WeakUndefined } else { Binding::Undefined }
    } else if symbol.is_weak() {
        Binding::Weak
    } else {
        Binding::Strong
    }
}

/// Returns the full symbol table, or the dynamic one if the file is stripped.
fn symbol_table<'data, 'file>(file: &'file object::File<'data>) -> object::SymbolIterator<'data, 'file> {
    if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() }
}

/// A named symbol as a linker or a loader sees it.
pub struct LinkSymbol<'a> {
    pub name: &'a str,
    pub is_defined: bool,
    pub is_local: bool,
    pub is_weak: bool,
    pub flags: ElfSymbolFlags,
}

/// Returns all the symbols of an object, local ones too.
pub fn object_symbols(bytes: &[u8]) -> Result<Vec<LinkSymbol<'_>>> {
    Ok(parse(bytes)?.symbols().filter_map(link_symbol).collect())
}

/// Returns the symbols that the loader of a shared object sees.
pub fn dynamic_symbols(bytes: &[u8]) -> Result<Vec<LinkSymbol<'_>>> {
    Ok(parse(bytes)?.dynamic_symbols().filter_map(link_symbol).collect())
}

/// Converts `symbol`, unless it has no name or stands for a section or a file.
fn link_symbol<'data>(symbol: object::Symbol<'data, '_>) -> Option<LinkSymbol<'data>> {
    let name = symbol.name().ok()?;
    if name.is_empty() || matches!(symbol.kind(), object::SymbolKind::Section | object::SymbolKind::File) {
        return None;
    }
    Some(LinkSymbol {
        name,
        is_defined: !symbol.is_undefined(),
        is_local: symbol.is_local(),
        is_weak: symbol.is_weak(),
        flags: ElfSymbolFlags::read(&symbol)?,
    })
}

/// The bytes that a symbol defines, and where they are.
pub struct SymbolContent<'a> {
    pub bytes: &'a [u8],
    pub is_code: bool,
    /// The index of the symbol's section.
    pub section: usize,
    /// In a relocatable file, the address is an offset from the start of the section.
    pub address: u64,
}

/// Returns the content of each function and each initialized variable, by name.
pub fn contents(bytes: &[u8]) -> Result<HashMap<&str, SymbolContent<'_>>> {
    let file = parse(bytes)?;
    let mut contents = HashMap::new();
    for symbol in symbol_table(&file) {
        if let Some(content) = content_of(&file, &symbol)
            && let Ok(name) = symbol.name()
        {
            contents.insert(name, content);
        }
    }
    Ok(contents)
}

/// Returns the content of `symbol`, if it has a size and the file holds its bytes.
fn content_of<'data>(file: &object::File<'data>, symbol: &object::Symbol<'data, '_>) -> Option<SymbolContent<'data>> {
    if symbol.size() == 0 {
        return None;
    }
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    Some(SymbolContent {
        bytes: section.data_range(symbol.address(), symbol.size()).ok()??,
        is_code: symbol.kind() == object::SymbolKind::Text,
        section: section.index().0,
        address: symbol.address(),
    })
}

/// A function that an ELF file defines.
pub struct ElfFunction<'a> {
    pub name: &'a str,
    /// The function's index in the symbol table.
    pub index: usize,
    pub address: u64,
    pub code: &'a [u8],
}

/// Returns the defined functions, local ones too, in the order of the symbol table.
pub fn functions(bytes: &[u8]) -> Result<Vec<ElfFunction<'_>>> {
    let file = parse(bytes)?;
    let mut functions = Vec::new();
    for symbol in symbol_table(&file) {
        if symbol.kind() == object::SymbolKind::Text
            && let Some(content) = content_of(&file, &symbol)
            && let Ok(name) = symbol.name()
        {
            functions.push(ElfFunction {
                name,
                index: symbol.index().0,
                address: content.address,
                code: content.bytes,
            });
        }
    }
    Ok(functions)
}
