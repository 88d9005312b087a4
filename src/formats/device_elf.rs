//! Compiled device code: cubins, AMDGPU code objects and CPU objects.

use super::figures::{ExecutionMode, Figures};
use super::host::{damaged, parse};
use crate::symbols::{Binding, Kind, Summary, Symbol};
use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags, SymbolKind};
use std::collections::{BTreeMap, HashMap, HashSet};

const EM_CUDA: u64 = 190;
const EM_AMDGPU: u64 = 224;
/// In `st_other` of a cubin's function.
const STO_CUDA_ENTRY: u8 = 0x10;
/// The types of a cubin's textures, samplers and surfaces, which are in no section.
const STT_CUDA_HANDLES: [u8; 3] = [10, 11, 12];

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7FELF")
}

/// Whether `bytes` are an ELF file that was written to its end, where linkers and ptxas put the tables of headers.
pub fn is_whole(bytes: &[u8]) -> bool {
    is_elf(bytes) && parse(bytes).is_ok()
}

/// The triple of a cubin or an AMDGPU object.
pub fn gpu_triple(bytes: &[u8]) -> Option<&'static str> {
    match super::integer_at::<2>(bytes, 18).filter(|_| is_elf(bytes))? {
        EM_CUDA => Some("nvptx64-nvidia-cuda"),
        EM_AMDGPU => Some("amdgcn-amd-amdhsa"),
        _ => None,
    }
}

/// The GPU that a cubin or an AMDGPU object is for.
pub fn gpu_arch(bytes: &[u8]) -> Option<String> {
    if gpu_triple(bytes)?.starts_with("nvptx") { super::cubin::arch(bytes) } else { super::code_object::arch(bytes) }
}

/// The global symbols of `bytes`.
pub fn summarize(bytes: &[u8]) -> Result<Summary, String> {
    let file = parse(bytes)?;
    let is_cubin = is_cubin(bytes);
    let mut symbols = Vec::new();
    for symbol in symbol_table(&file).filter(|symbol| symbol.is_global()) {
        let name = String::from_utf8_lossy(symbol.name_bytes().map_err(damaged)?).into_owned();
        let is_entry =
            is_cubin && matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & STO_CUDA_ENTRY != 0);
        let kind = match symbol.kind() {
            SymbolKind::Text if is_entry || name.starts_with(crate::names::OPENMP_KERNEL_PREFIX) => Kind::Kernel,
            SymbolKind::Text => Kind::Function,
            _ => Kind::Variable,
        };
        let binding = match (symbol.is_undefined(), symbol.is_weak()) {
            _ if symbol.is_common() => Binding::Common,
            (true, true) => Binding::WeakUndefined,
            (true, false) => Binding::Undefined,
            (false, true) => Binding::Weak,
            (false, false) => Binding::Strong,
        };
        let visible = symbol.scope() == object::SymbolScope::Dynamic;
        symbols.push(Symbol { name, kind, binding, visible, size: symbol.size(), ..Symbol::default() });
    }
    // An AMDGPU kernel is a function with a descriptor.
    let described: HashSet<String> =
        symbols.iter().filter_map(|symbol| symbol.name.strip_suffix(".kd")).map(str::to_owned).collect();
    symbols.retain(|symbol| !symbol.name.ends_with(".kd"));
    for symbol in symbols.iter_mut().filter(|symbol| described.contains(&symbol.name)) {
        symbol.kind = Kind::Kernel;
    }
    Ok(Summary { symbols, triple: gpu_triple(bytes).unwrap_or_default().to_owned(), ..Summary::default() })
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
    /// Only a cubin marks its kernels so.
    pub is_entry: bool,
}

/// All the symbols of an object, local ones too.
pub fn object_symbols(bytes: &[u8]) -> Result<Vec<LinkSymbol<'_>>, String> {
    Ok(link_symbols(parse(bytes)?.symbols(), is_cubin(bytes)))
}

/// The symbols of an image that its loader sees.
pub fn loader_symbols(bytes: &[u8]) -> Result<Vec<LinkSymbol<'_>>, String> {
    if is_cubin(bytes) { object_symbols(bytes) } else { Ok(link_symbols(parse(bytes)?.dynamic_symbols(), false)) }
}

fn link_symbols<'data>(symbols: object::SymbolIterator<'data, '_>, is_cubin: bool) -> Vec<LinkSymbol<'data>> {
    let named = symbols.filter(|symbol| !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File));
    let described = named.filter_map(|symbol| {
        let SymbolFlags::Elf { st_info, st_other } = symbol.flags() else { return None };
        let is_handle = is_cubin && STT_CUDA_HANDLES.contains(&st_info.st_type().0);
        Some(LinkSymbol {
            name: symbol.name().ok().filter(|name| !name.is_empty())?,
            is_defined: !symbol.is_undefined() || is_handle,
            is_local: symbol.is_local(),
            is_weak: symbol.is_weak(),
            is_entry: is_cubin && st_other.0 & STO_CUDA_ENTRY != 0,
        })
    });
    described.collect()
}

fn is_cubin(bytes: &[u8]) -> bool {
    super::integer_at::<2>(bytes, 18) == Some(EM_CUDA)
}

pub struct Content<'a> {
    pub bytes: &'a [u8],
    pub is_code: bool,
}

/// The bytes of each function and initialized variable.
pub fn contents(bytes: &[u8]) -> Result<HashMap<&str, Content<'_>>, String> {
    let file = parse(bytes)?;
    let found = symbol_table(&file).filter(|symbol| symbol.size() > 0).filter_map(|symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let bytes = section.data_range(symbol.address(), symbol.size()).ok()??;
        Some((symbol.name().ok()?, Content { bytes, is_code: symbol.kind() == SymbolKind::Text }))
    });
    Ok(found.collect())
}

/// The kernels of `bytes`, by symbol.
pub fn figures(bytes: &[u8]) -> Result<BTreeMap<String, Figures>, String> {
    let contents = contents(bytes)?;
    let is_kernel = |symbol: &Symbol| symbol.kind == Kind::Kernel && symbol.binding.is_global_definition();
    let kernels = summarize(bytes)?.symbols.into_iter().filter(is_kernel).map(|symbol| {
        let mode = contents
            .get(format!("{}_kernel_environment", symbol.name).as_str())
            .and_then(|environment| ExecutionMode::of(environment.bytes));
        (symbol.name, Figures { code_bytes: symbol.size.try_into().ok(), mode, ..Figures::default() })
    });
    let mut kernels = kernels.collect();
    match super::integer_at::<2>(bytes, 18) {
        Some(EM_CUDA) => super::cubin::add_figures(bytes, &mut kernels)?,
        Some(EM_AMDGPU) => super::code_object::add_figures(bytes, &mut kernels)?,
        _ => {}
    }
    Ok(kernels)
}
