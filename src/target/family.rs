//! What a link asks of a family of targets, in the order in which it asks.
//!
//! The defaults are those of a processor whose objects LLVM writes, and an ordinary ELF linker joins.

use super::assembler::AssemblerRules;
use super::budget::{ObjectUsage, ResourceError, ResourceUsage};
use super::cpu::HostLibraries;
use super::occupancy::Occupancy;
use super::{AssemblerSettings, BadTarget, PieceRules, Profile, Target, Toolchain, TripleParts};
use crate::error::{Error, Result};
use crate::formats::device_elf::{self, LinkSymbol, Marks};
use crate::formats::figures::{CompiledFunction, KernelResources};
use crate::formats::{self, FormatError};
use crate::llvm::{self, CalleeUsage, FileType, Machine, Module, PieceInterface, Rewriter};
use crate::options::DeviceOptions;
use crate::remark::Remark;
use crate::symbols::{Symbol, words};
use crate::tools::{Tool, Tools};
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;

/// The code of one slice, or of one piece of it.
#[derive(Default)]
pub struct Generated {
    /// An object, or text for the family's assembler.
    pub code: Vec<u8>,
    pub footprints: ObjectUsage,
    /// What later pieces need to know of its functions.
    pub exports: CalleeUsage,
}

/// What decides the command that joins an image.
pub struct ImageLink<'a> {
    pub target: &'a Target,
    pub options: &'a DeviceOptions,
    pub host: &'a HostLibraries,
    /// For a CPU image: what the inputs refer to and do not define.
    pub undefined: BTreeSet<&'a str>,
    /// What each slice was assembled from.
    pub assembly: Vec<&'a [u8]>,
}

pub struct Linker {
    /// The command up to the objects.
    pub tool: Tool,
    /// What follows the objects and the user's own words.
    pub last_words: Vec<OsString>,
}

/// One image in a package.
pub struct Member {
    pub arch: String,
    pub image: Bytes,
}

pub trait Family: Sync {
    fn profile(&self) -> &'static Profile;

    // Names

    /// `machine` is the first part of a triple.
    fn has_machine(&self, machine: &str) -> bool;

    /// Whether an offload header and its code cannot mean one target.
    fn contradicts(&self, _header: &TripleParts, _code: &TripleParts) -> bool {
        false
    }

    // Slicing

    /// Whether the driver or the linker defines `symbol`.
    fn supplies(&self, symbol: &str) -> bool {
        ["__start_", "__stop_", "__init_array_", "__fini_array_"].iter().any(|start| symbol.starts_with(start))
    }

    /// Whether a global symbol may have this name. LLVM mends only the names of local ones.
    fn can_spell(&self, _name: &str) -> bool {
        true
    }

    /// Whether the text of an `asm` statement defines nothing that outlives its function, so that it may be copied.
    fn is_harmless_assembly(&self, text: &str) -> bool {
        is_only_instructions(text)
    }

    /// The names that such a text declares for itself. They hide symbols.
    fn names_private_to<'t>(&self, _text: &'t str) -> Vec<&'t str> {
        Vec::new()
    }

    // Generating code

    fn backend_triple(&self, target: &Target, _options: &DeviceOptions) -> String {
        target.triple.clone()
    }

    /// From those that the inputs state and those that the user chose.
    fn features(
        &self,
        _target: &Target,
        stated: Vec<String>,
        chosen: &[String],
        _assembler: Option<&AssemblerSettings>,
    ) -> Vec<String> {
        [&stated, chosen].concat()
    }

    /// Prepares a slice for the optimizer.
    fn before_optimizing(&self, _machine: &Machine, _module: &mut Module) -> llvm::Result<()> {
        Ok(())
    }

    /// Mends what the optimizer leaves that the backend cannot take, or would get wrong.
    fn after_optimizing(&self, _machine: &Machine, _module: &mut Module) {}

    /// The result must depend on `module` alone, whatever else this process compiles.
    fn generate(&self, machine: &Machine, module: &mut Module, file_type: FileType) -> llvm::Result<Vec<u8>> {
        machine.emit(module, file_type)
    }

    /// The same, for an object of an image. Only a piece of a slice has `crossings`.
    fn generate_object(
        &self,
        machine: &Machine,
        module: &mut Module,
        _crossings: Option<&PieceInterface>,
    ) -> llvm::Result<Generated> {
        Ok(Generated { code: self.generate(machine, module, FileType::Object)?, ..Generated::default() })
    }

    /// `None` if each slice stays one object.
    fn piece_rules(&self) -> Option<&'static dyn PieceRules> {
        None
    }

    /// `object`, with its `kernels` given what they need. Only a family that reports [`ObjectUsage`] is asked.
    fn cover_callees(
        &self,
        _target: &Target,
        object: &[u8],
        _kernels: &BTreeMap<&str, ResourceUsage>,
    ) -> formats::Result<Vec<u8>> {
        Ok(object.to_vec())
    }

    /// `object` with other names in those of its records that state their lengths. `None` if it has no such records.
    fn rename_in_records(&self, _object: &[u8], _rename: Rewriter) -> formats::Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// What may fill up a text of `section` that has become shorter, if it is one of the family's own.
    fn filler_in(&self, _section: &str) -> Option<u8> {
        None
    }

    /// For a module that was optimized, and gets no code.
    fn abandon(&self, _machine: &Machine, _module: &mut Module) -> llvm::Result<()> {
        Ok(())
    }

    /// The program that makes objects, if LLVM writes only text.
    fn assembler(&self) -> Option<&'static dyn AssemblerRules> {
        None
    }

    fn assembly_extension(&self) -> Option<&'static str> {
        Some(self.assembler()?.format().extension)
    }

    // Linking and checking an image

    fn linker(&self, _tools: &Tools, link: &ImageLink) -> Result<Linker> {
        Err(Error::usage(BadTarget::Unsupported(link.target.triple.clone())))
    }

    fn tidy_linker_messages(&self, messages: &str) -> String {
        messages.to_owned()
    }

    /// All the symbols of an object, local ones too.
    fn object_symbols<'a>(&self, object: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        device_elf::object_symbols(object)
    }

    /// The symbols of an image that its loader sees.
    fn loader_symbols<'a>(&self, image: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        device_elf::dynamic_symbols(image)
    }

    /// `offered` are the global definitions among those.
    fn can_launch(&self, kernel: &str, offered: &HashMap<&str, &LinkSymbol>) -> bool {
        offered.contains_key(kernel)
    }

    /// Whether the linker had reason to leave `name` undefined, beyond [`Self::supplies`].
    fn leaves_to_driver(&self, _name: &str, _program_declares_it: &dyn Fn() -> bool) -> bool {
        false
    }

    /// Checks that `image` gives each kernel what it needs with its callees. `slices` has the footprints of each slice's
    /// objects. Each of the `promised` kernels must have figures.
    fn check_budgets(
        &self,
        _target: &Target,
        _image: &[u8],
        _slices: &[Vec<&ObjectUsage>],
        _promised: &BTreeSet<String>,
    ) -> Result<(), ResourceError> {
        Ok(())
    }

    /// Gives the remarks about the resources of kernels the figures that `image` has.
    fn update_remarks(&self, _target: &Target, _image: &[u8], _remarks: &mut [&mut Remark]) -> formats::Result<()> {
        Ok(())
    }

    /// If a tool's `message` says that a kernel's launch bounds allow fewer registers than a callee has: how many.
    fn exceeded_register_limit(&self, _message: &str) -> Option<u32> {
        None
    }

    /// Makes the package for the runtime of [`Profile::native_model`], compressed at `zstd_level` if it can be.
    fn pack(&self, _members: &[Member], _zstd_level: Option<i32>) -> formats::Result<Vec<u8>> {
        Err(FormatError::UnknownImage)
    }

    // Reading an image

    /// The images in a section of such packages. `None` if it holds something else.
    fn unpack(&self, _section: &Bytes) -> Option<formats::Result<Vec<Member>>> {
        None
    }

    /// What can be linked for `target` of the packages in a [`Profile::unlinked_package_section`].
    fn code_for(&self, _target: &Target, _package: &Bytes) -> formats::Result<Vec<Bytes>> {
        Ok(Vec::new())
    }

    fn arch_of(&self, _image: &[u8]) -> Option<String> {
        None
    }

    /// Tells the kernels among an image's global symbols from its other functions.
    fn find_kernels(&self, symbols: Vec<(Symbol, Marks)>) -> Vec<Symbol> {
        symbols.into_iter().map(|(symbol, _)| symbol).collect()
    }

    /// Fills in what `image` says of its `kernels`.
    fn add_figures(&self, _image: &[u8], _kernels: &mut BTreeMap<String, KernelResources>) -> formats::Result<()> {
        Ok(())
    }

    /// Fills in what `code`, an object or an image, says of its `functions`. There is one for each of `found`.
    fn describe_functions(
        &self,
        _code: &[u8],
        _found: &[formats::device_elf::Function],
        _functions: &mut [CompiledFunction],
    ) -> formats::Result<()> {
        Ok(())
    }

    /// The text of each function, by symbol. `assembly` is what `object` was assembled from, if anything.
    fn listings(&self, target: &Target, _assembly: &[u8], object: &[u8]) -> HashMap<String, String> {
        disassemble(target, object)
    }

    /// `None` for a processor that is not in the tables, or without the figures.
    fn occupancy(&self, _target: &Target, _figures: &KernelResources, _launch_bound: Option<u32>) -> Option<Occupancy> {
        None
    }

    /// What the user sets to make a kernel reach `wanted`.
    fn means_to_reach(&self, _wanted: &Occupancy, _is_openmp: bool) -> Option<String> {
        None
    }

    /// What `offlink doctor` looks for and tries.
    fn toolchain(&self, _tools: &Tools) -> Option<Toolchain> {
        None
    }
}

/// Stands for every triple that no family has.
pub(super) struct Unsupported;

impl Family for Unsupported {
    fn profile(&self) -> &'static Profile {
        &Profile::PLAIN
    }

    fn has_machine(&self, _machine: &str) -> bool {
        false
    }
}

/// For assemblers like GNU's, where a directive, a label or an assignment acts on the whole object.
fn is_only_instructions(text: &str) -> bool {
    let starts_with_label = |statement: &str| {
        let mut tokens = statement.split_whitespace();
        tokens.next().is_some_and(|first| first.contains(':'))
            || tokens.next().is_some_and(|next| next.starts_with(':'))
    };
    let has_directive = words(text).any(|word| word.starts_with('.'));
    // A block comment could stand before a label.
    !has_directive && !text.contains('=') && !text.contains("/*") && !text.split(['\n', ';']).any(starts_with_label)
}

fn disassemble(target: &Target, object: &[u8]) -> HashMap<String, String> {
    // LLVM ends the process if it is asked for the disassembler of an unknown GPU.
    if target.check().is_err() {
        return HashMap::new();
    }
    let code = device_elf::contents(object).unwrap_or_default().into_iter().filter(|(_, content)| content.is_code);
    code.filter_map(|(symbol, content)| {
        Some((symbol.to_owned(), llvm::disassemble(&target.triple, target.processor(), content.bytes)?))
    })
    .collect()
}
