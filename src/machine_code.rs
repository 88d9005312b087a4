//! Reads the symbols, kernels and functions of compiled device code.
//!
//! Each target family, such as NVIDIA's GPUs or AMD's, knows what its own ELF files record. OpenMP adds conventions for
//! all families: how kernels are named, and which variable holds a kernel's execution mode. This module combines the
//! two.

use crate::formats::resources::{CompiledFunction, KernelResources};
use crate::formats::{Result, device_elf};
use crate::model;
use crate::symbols::{Summary, Symbol, SymbolKind};
use crate::target;
use std::collections::BTreeMap;

/// Returns the triple and the global symbols of the ELF file `bytes`, with its kernels marked.
pub fn summarize(bytes: &[u8]) -> Result<Summary> {
    let family = target::family_of_elf(bytes);
    let mut symbols = family.images.mark_kernels(device_elf::global_symbols(bytes)?);

    // A family with no calling convention for kernels is a CPU, whose kernels are known only by their names. A GPU's
    // image marks its kernels itself. There the name would mislead, since a function that was outlined from a kernel is
    // named like one and may be global too.
    if family.ir.kernel_convention().is_none() {
        for symbol in &mut symbols {
            if symbol.kind == SymbolKind::Function && model::is_kernel_name(&symbol.name) {
                symbol.kind = SymbolKind::Kernel;
            }
        }
    }

    let triple = family.naming.default_triple().unwrap_or_default().to_owned();
    Ok(Summary { symbols: symbols.into(), triple, ..Summary::default() })
}

/// Returns the resource usage of each kernel that the ELF file `bytes` defines, by symbol.
pub fn kernel_resources(bytes: &[u8]) -> Result<BTreeMap<String, KernelResources>> {
    let contents = device_elf::contents(bytes)?;
    let mut kernels = BTreeMap::new();
    for kernel in summarize(bytes)?.symbols.into_iter().filter(Symbol::is_defined_kernel) {
        let environment = contents.get(model::kernel_environment_name(&kernel.name).as_str());
        let mode = environment.and_then(|environment| model::execution_mode(environment.bytes));
        let code_bytes = kernel.size.try_into().ok();
        kernels.insert(kernel.name, KernelResources { code_bytes, mode, ..KernelResources::default() });
    }

    target::family_of_elf(bytes).images.read_kernel_resources(bytes, &mut kernels)?;
    Ok(kernels)
}

/// Returns the functions of the ELF file `bytes`, kernels too, with their resource usage and their direct callees.
pub fn functions(bytes: &[u8]) -> Result<Vec<CompiledFunction>> {
    let elf_functions = device_elf::functions(bytes)?;
    let mut functions: Vec<CompiledFunction> = elf_functions.iter().map(CompiledFunction::new).collect();
    target::family_of_elf(bytes).images.describe_functions(bytes, &elf_functions, &mut functions)?;
    Ok(functions)
}
