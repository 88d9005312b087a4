//! The kernels of compiled device code, as its target and its model together tell them.

use crate::formats::figures::{CompiledFunction, FunctionResources, KernelResources};
use crate::formats::{Result, device_elf};
use crate::model::openmp;
use crate::symbols::{Summary, Symbol, SymbolKind};
use crate::target;
use std::collections::BTreeMap;

/// The global symbols of the ELF file `bytes`.
pub fn summarize(bytes: &[u8]) -> Result<Summary> {
    let family = target::family_of_elf(bytes);
    let mut symbols = family.find_kernels(device_elf::global_symbols(bytes)?);
    // A GPU's image says which are kernels. There, a function that was outlined from one may be global too.
    let goes_by_name = family.profile().kernel_convention.is_none();
    for symbol in &mut symbols {
        if goes_by_name && symbol.kind == SymbolKind::Function && openmp::is_kernel_name(&symbol.name) {
            symbol.kind = SymbolKind::Kernel;
        }
    }
    Ok(Summary {
        symbols: symbols.into(),
        triple: family.profile().triple.unwrap_or_default().to_owned(),
        ..Summary::default()
    })
}

/// The kernels of `bytes`, by symbol.
pub fn figures(bytes: &[u8]) -> Result<BTreeMap<String, KernelResources>> {
    let contents = device_elf::contents(bytes)?;
    let mut kernels = BTreeMap::new();
    for kernel in summarize(bytes)?.symbols.into_iter().filter(Symbol::is_defined_kernel) {
        let environment = contents.get(openmp::environment_of(&kernel.name).as_str());
        let mode = environment.and_then(|environment| openmp::execution_mode(environment.bytes));
        kernels.insert(
            kernel.name,
            KernelResources { code_bytes: kernel.size.try_into().ok(), mode, ..KernelResources::default() },
        );
    }
    target::family_of_elf(bytes).add_figures(bytes, &mut kernels)?;
    Ok(kernels)
}

/// The functions of `bytes`, kernels too.
pub fn functions(bytes: &[u8]) -> Result<Vec<CompiledFunction>> {
    let found = device_elf::functions(bytes)?;
    let sized = |function: &device_elf::Function| CompiledFunction {
        symbol: function.name.to_owned(),
        figures: FunctionResources { code_bytes: function.code.len().try_into().ok(), ..FunctionResources::default() },
        callees: Vec::new(),
    };
    let mut functions: Vec<CompiledFunction> = found.iter().map(sized).collect();
    target::family_of_elf(bytes).describe_functions(bytes, &found, &mut functions)?;
    Ok(functions)
}
