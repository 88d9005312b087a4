//! How to read a family's compiled code, whether an object or an *image*, which is linked device code.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! ELF gives the symbols and their bytes. But each vendor has its own way to record which functions are kernels, what
//! resources they use and what they call. offlink's report and its `images` command are built from these answers. The
//! default methods read only what plain ELF holds.

use crate::formats::device_elf::{self, ElfFunction, ElfSymbolFlags};
use crate::formats::resources::{CompiledFunction, KernelResources};
use crate::symbols::Symbol;
use crate::target::Target;
use crate::{formats, llvm};
use std::collections::{BTreeMap, HashMap};

/// A kind of file that holds device code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub name: &'static str,
    pub extension: &'static str,
}

impl Format {
    pub const OBJECT: Self = Self { name: "object", extension: "o" };
}

pub trait ImageReader: Sync {
    /// Returns the `e_machine` by which the ELF files of a GPU family are recognized.
    fn elf_machine(&self) -> Option<object::elf::Machine> {
        None
    }

    /// Returns the name and the file extension of the family's objects.
    fn object_format(&self) -> Format {
        Format::OBJECT
    }

    /// Returns the sections that name the tool which made an image. To tell the user an image's producer, offlink
    /// searches `.comment` and then these sections for such a name.
    fn producer_sections(&self) -> &'static [&'static str] {
        &[]
    }

    /// Returns the architecture that `image` was compiled for, if it records one.
    fn read_arch(&self, _image: &[u8]) -> Option<String> {
        None
    }

    /// Returns an image's global `symbols`, with the kind of each kernel changed from function to kernel. Each symbol
    /// comes with the ELF fields in which a vendor may mark it. The default marks none, since plain ELF has no kernels.
    fn mark_kernels(&self, symbols: Vec<(Symbol, ElfSymbolFlags)>) -> Vec<Symbol> {
        symbols.into_iter().map(|(symbol, _)| symbol).collect()
    }

    /// Fills in the resource usage that `image` records for each of `kernels`, which are keyed by symbol.
    fn read_kernel_resources(
        &self,
        _image: &[u8],
        _kernels: &mut BTreeMap<String, KernelResources>,
    ) -> formats::Result<()> {
        Ok(())
    }

    /// Fills in the resource usage and the callees that `elf_file` records for each of `functions`. The two lists are
    /// parallel: `elf_functions[i]` has the ELF symbol and the instructions of `functions[i]`.
    fn describe_functions(
        &self,
        _elf_file: &[u8],
        _elf_functions: &[ElfFunction],
        _functions: &mut [CompiledFunction],
    ) -> formats::Result<()> {
        Ok(())
    }

    /// Returns the assembly text of each function in `object`, by symbol. `assembly` is the text that an external
    /// assembler made `object` from, and is empty if LLVM wrote the object itself. The default uses LLVM's
    /// disassembler.
    fn listings(&self, target: &Target, _assembly: &[u8], object: &[u8]) -> HashMap<String, String> {
        disassemble(target, object)
    }
}

fn disassemble(target: &Target, object: &[u8]) -> HashMap<String, String> {
    let mut listings = HashMap::new();
    // LLVM ends the process if it is asked for the disassembler of an unknown GPU.
    if target.check().is_err() {
        return listings;
    }

    for (symbol, content) in device_elf::contents(object).unwrap_or_default() {
        if content.is_code
            && let Some(listing) = llvm::disassemble(&target.triple, target.processor(), content.bytes)
        {
            listings.insert(symbol.to_owned(), listing);
        }
    }
    listings
}
