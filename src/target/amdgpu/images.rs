//! Reads AMDGPU objects, and the linked code objects that offlink calls *images*.

use super::{Amdgpu, calls, code_object, descriptor, frames};
use crate::formats::Result;
use crate::formats::device_elf::{self, ElfFunction, ElfSymbolFlags};
use crate::formats::resources::{CompiledFunction, KernelResources};
use crate::symbols::{Symbol, SymbolKind};
use crate::target::ImageReader;
use std::collections::{BTreeMap, HashSet};

impl ImageReader for Amdgpu {
    fn elf_machine(&self) -> Option<object::elf::Machine> {
        Some(object::elf::EM_AMDGPU)
    }

    fn read_arch(&self, image: &[u8]) -> Option<String> {
        code_object::read_arch(image)
    }

    /// A kernel is a function with a descriptor. The descriptors' own symbols are left out of the result.
    fn mark_kernels(&self, symbols: Vec<(Symbol, ElfSymbolFlags)>) -> Vec<Symbol> {
        let mut kernels = HashSet::new();
        let mut others = Vec::new();
        for (symbol, _) in symbols {
            if let Some(kernel) = symbol.name.strip_suffix(descriptor::SYMBOL_SUFFIX) {
                kernels.insert(kernel.to_owned());
            } else {
                others.push(symbol);
            }
        }

        for symbol in &mut others {
            if kernels.contains(&symbol.name) {
                symbol.kind = SymbolKind::Kernel;
            }
        }
        others
    }

    fn read_kernel_resources(&self, image: &[u8], kernels: &mut BTreeMap<String, KernelResources>) -> Result<()> {
        code_object::read_kernel_resources(image, kernels)
    }

    /// Fills in the callees and the frames of some kernels. A code object records no resource usage by function.
    fn describe_functions(
        &self,
        elf_file: &[u8],
        elf_functions: &[ElfFunction],
        functions: &mut [CompiledFunction],
    ) -> Result<()> {
        frames::add_frames(elf_file, elf_functions, functions)?;
        calls::add_callees(elf_file, elf_functions, functions)
    }
}

/// Returns the resource usage in the metadata notes of `image`, by kernel. Local kernels are left out, since they may
/// share a name.
pub fn resources_in_notes(image: &[u8]) -> Result<BTreeMap<String, KernelResources>> {
    let symbols = Amdgpu.mark_kernels(device_elf::global_symbols(image)?);
    let kernels = symbols.into_iter().filter(Symbol::is_defined_kernel);
    let mut resources = kernels.map(|kernel| (kernel.name, KernelResources::default())).collect();
    code_object::read_kernel_resources(image, &mut resources)?;
    Ok(resources)
}
