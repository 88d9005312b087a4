//! The symbols of compiled device code, as far as ELF tells them. What a target adds is in its own folder.

use super::host::parse;
use super::{Result, integer_at};
use crate::symbols::{Binding, Symbol, SymbolKind};
use object::elf::Machine;
use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags};
use std::collections::HashMap;

pub type Header = object::elf::FileHeader64<object::LittleEndian>;

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::elf::ELFMAG)
}

/// Whether `bytes` are an ELF file that was written to its end, where linkers and ptxas put the tables of headers.
pub fn is_whole(bytes: &[u8]) -> bool {
    is_elf(bytes) && parse(bytes).is_ok()
}

pub fn header(bytes: &[u8]) -> Option<&Header> {
    object::pod::from_bytes(bytes).ok().filter(|_| is_elf(bytes)).map(|(header, _)| header)
}

/// A file that is cut short may still say this.
pub fn machine(bytes: &[u8]) -> Option<Machine> {
    let number = integer_at::<2>(bytes, std::mem::offset_of!(Header, e_machine) as u64).filter(|_| is_elf(bytes))?;
    Some(Machine(number as u16))
}

/// The bits of a symbol that each target gives its own meaning.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub st_type: u8,
    pub st_other: u8,
}

impl Marks {
    fn of(symbol: &object::Symbol) -> Option<Self> {
        let SymbolFlags::Elf { st_info, st_other } = symbol.flags() else { return None };
        Some(Self { st_type: st_info.st_type().0, st_other: st_other.0 })
    }
}

/// Each is a function or a variable. Only its target can tell a kernel.
pub fn global_symbols(bytes: &[u8]) -> Result<Vec<(Symbol, Marks)>> {
    let file = parse(bytes)?;
    let mut symbols = Vec::new();
    for symbol in symbol_table(&file).filter(|symbol| symbol.is_global()) {
        let name = String::from_utf8_lossy(symbol.name_bytes()?).into_owned();
        let kind = if symbol.kind() == object::SymbolKind::Text { SymbolKind::Function } else { SymbolKind::Variable };
        let binding = match (symbol.is_undefined(), symbol.is_weak()) {
            _ if symbol.is_common() => Binding::Common,
            (true, true) => Binding::WeakUndefined,
            (true, false) => Binding::Undefined,
            (false, true) => Binding::Weak,
            (false, false) => Binding::Strong,
        };
        let visible = symbol.scope() == object::SymbolScope::Dynamic;
        let described = Symbol { name, kind, binding, visible, size: symbol.size(), ..Symbol::default() };
        symbols.push((described, Marks::of(&symbol).unwrap_or_default()));
    }
    Ok(symbols)
}

fn symbol_table<'data, 'file>(file: &'file object::File<'data>) -> object::SymbolIterator<'data, 'file> {
    if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() }
}

/// A named symbol as a linker or a loader sees it.
pub struct LinkSymbol<'a> {
    pub name: &'a str,
    pub is_defined: bool,
    pub is_local: bool,
    pub is_weak: bool,
    pub marks: Marks,
}

/// All the symbols of an object, local ones too.
pub fn object_symbols(bytes: &[u8]) -> Result<Vec<LinkSymbol<'_>>> {
    Ok(link_symbols(parse(bytes)?.symbols()))
}

/// The symbols that the loader of a shared object sees.
pub fn dynamic_symbols(bytes: &[u8]) -> Result<Vec<LinkSymbol<'_>>> {
    Ok(link_symbols(parse(bytes)?.dynamic_symbols()))
}

fn link_symbols<'data>(symbols: object::SymbolIterator<'data, '_>) -> Vec<LinkSymbol<'data>> {
    let named =
        symbols.filter(|symbol| !matches!(symbol.kind(), object::SymbolKind::Section | object::SymbolKind::File));
    let described = named.filter_map(|symbol| {
        Some(LinkSymbol {
            name: symbol.name().ok().filter(|name| !name.is_empty())?,
            is_defined: !symbol.is_undefined(),
            is_local: symbol.is_local(),
            is_weak: symbol.is_weak(),
            marks: Marks::of(&symbol)?,
        })
    });
    described.collect()
}

pub struct Content<'a> {
    pub bytes: &'a [u8],
    pub is_code: bool,
    pub section: usize,
    /// In a relocatable file, from the start of the section.
    pub address: u64,
}

/// The bytes of each function and initialized variable.
pub fn contents(bytes: &[u8]) -> Result<HashMap<&str, Content<'_>>> {
    let file = parse(bytes)?;
    let found = symbol_table(&file).filter(|symbol| symbol.size() > 0).filter_map(|symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let bytes = section.data_range(symbol.address(), symbol.size()).ok()??;
        let is_code = symbol.kind() == object::SymbolKind::Text;
        Some((symbol.name().ok()?, Content { bytes, is_code, section: section.index().0, address: symbol.address() }))
    });
    Ok(found.collect())
}

pub struct Function<'a> {
    pub name: &'a str,
    /// In the symbol table.
    pub index: usize,
    pub address: u64,
    pub code: &'a [u8],
}

/// In the order of the symbol table, local ones too.
pub fn functions(bytes: &[u8]) -> Result<Vec<Function<'_>>> {
    let file = parse(bytes)?;
    let defined = symbol_table(&file).filter(|symbol| symbol.size() > 0 && symbol.kind() == object::SymbolKind::Text);
    let found = defined.filter_map(|symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let code = section.data_range(symbol.address(), symbol.size()).ok()??;
        Some(Function { name: symbol.name().ok()?, index: symbol.index().0, address: symbol.address(), code })
    });
    Ok(found.collect())
}
