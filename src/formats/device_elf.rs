//! Compiled device code: cubins, AMDGPU code objects and CPU objects.

use super::host::{damaged, parse};
use crate::symbols::{Binding, Kind, Summary, Symbol};
use object::{Object, ObjectSymbol, SymbolFlags, SymbolKind};
use std::collections::HashSet;

const EM_CUDA: u64 = 190;
const EM_AMDGPU: u64 = 224;
/// In `st_other` of a cubin's function.
const STO_CUDA_ENTRY: u8 = 0x10;

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7FELF")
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
    let is_cubin = super::integer_at::<2>(bytes, 18) == Some(EM_CUDA);
    let table = if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() };
    let mut symbols = Vec::new();
    for symbol in table.filter(|symbol| symbol.is_global()) {
        let name = String::from_utf8_lossy(symbol.name_bytes().map_err(damaged)?).into_owned();
        let is_entry =
            is_cubin && matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & STO_CUDA_ENTRY != 0);
        let kind = match symbol.kind() {
            SymbolKind::Text if is_entry || name.starts_with("__omp_offloading_") => Kind::Kernel,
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
