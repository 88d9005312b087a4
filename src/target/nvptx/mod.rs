//! NVIDIA's GPUs: PTX from LLVM, assembled by ptxas and joined by nvlink.

mod budgets;
mod cubin;
mod fatbin;
mod generate;
mod inline_assembly;
mod llvm_options;
mod occupancy;
mod pieces;
mod ptx;
mod ptx_version;
mod ptxas;
mod ptxas_options;
mod source_files;
mod toolkit;

use super::assembler::AssemblerRules;
use super::occupancy::Occupancy;
use super::{
    AssemblerSettings, Device, DirectLinker, Family, Format, ImageLink, Linker, Member, ObjectUsage, PieceRules,
    Profile, ResourceError, Target, Toolchain, TripleParts, parts_differ,
};
use crate::error::Result;
use crate::formats::container::Model;
use crate::formats::device_elf::{LinkSymbol, Marks};
use crate::formats::figures::{CompiledFunction, KernelResources};
use crate::llvm::{self, CallingConvention, FileType, Machine, Module};
use crate::session::Tools;
use crate::symbols::{DebugDetail, Symbol, SymbolKind};
use crate::{formats, symbols};
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// `__constant__` memory. An image has 64 KiB of it.
const CONSTANT_ADDRESS_SPACE: u32 = 4;
const WARP_SIZE: u32 = 32;
const UNLINKED_PACKAGE_SECTION: &str = "__nv_relfatbin";
const ANNOTATIONS: &str = "nvvm.annotations";

const PROFILE: Profile = Profile {
    device: Device::Gpu,
    triple: Some("nvptx64-nvidia-cuda"),
    processor_prefix: Some("sm_"),
    virtual_processor_prefix: Some("compute_"),
    kernel_convention: Some(CallingConvention::LLVMPTXKernelCallConv),
    annotation_table: Some(ANNOTATIONS),
    text_readers: &[
        ("vprintf", &[0]),
        ("__nvvm_reflect", &[0]),
        ("__nvvm_reflect_ocl", &[0]),
        ("llvm.nvvm.reflect", &[0]),
        ("__assertfail", &[0, 1, 3]),
    ],
    scarce_address_space: Some(CONSTANT_ADDRESS_SPACE),
    linker_drops_unreached_functions: true,
    linker_follows_pointers: true,
    linker_judges_undefined: true,
    // Without this, LLVM 19 aborts on a constructor outside OpenMP.
    llvm_flags: &["nvptx-lower-global-ctor-dtor"],
    llvm_options: llvm_options::TABLE,
    shuffles_wait_for_warp: Some(WARP_SIZE as u64),
    partial_team_code: Some(include_str!("partial_teams.ll")),
    block_barrier_prefix: Some("llvm.nvvm.barrier"),
    fixes_names_from: DebugDetail::LineTables,
    direct_linker: Some(DirectLinker { name: "clang-nvlink-wrapper", opening: &[], implied: &[] }),
    linker_is_like_gnu: false,
    linker_options_with_value: &[
        "kernels-used",
        "variables-used",
        "options-file",
        "optf",
        "dot-file",
        "dot",
        "register-link-binaries",
    ],
    elf_machine: Some(object::elf::EM_CUDA),
    object_format: Format { name: "cubin", extension: "cubin" },
    native_model: Some(Model::Cuda),
    package_sections: &[".nv_fatbin", UNLINKED_PACKAGE_SECTION],
    unlinked_package_section: Some(UNLINKED_PACKAGE_SECTION),
    producer_sections: &[".note.nv.tkinfo"],
    stack_limit_setting: "cudaLimitStackSize",
    rounds_registers_up: true,
    ..Profile::PLAIN
};

/// The 90 of `sm_90a`.
fn sm_number(arch: &str) -> Option<u32> {
    arch.strip_prefix("sm_").or(arch.strip_prefix("compute_"))?.trim_end_matches(['a', 'f']).parse().ok()
}

pub struct Nvptx;

impl Family for Nvptx {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn has_machine(&self, machine: &str) -> bool {
        matches!(machine, "nvptx" | "nvptx64")
    }

    fn contradicts(&self, header: &TripleParts, code: &TripleParts) -> bool {
        parts_differ(&header.vendor, &code.vendor) || parts_differ(&header.system, &code.system)
    }

    /// What nvlink leaves for the driver, and `__nvvm_reflect`, which LLVM's own backend answers.
    fn supplies(&self, symbol: &str) -> bool {
        let names =
            ["vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile", "__nv_aligned_device_malloc"];
        let starts = ["__cuda_syscall", "cnp", "cudaGraph", "__nvvm_reflect", "__init_array_", "__fini_array_"];
        names.contains(&symbol) || starts.iter().any(|start| symbol.starts_with(start))
    }

    fn can_spell(&self, name: &str) -> bool {
        symbols::is_c_identifier(&name.replace('$', "_"))
    }

    fn is_harmless_assembly(&self, text: &str) -> bool {
        inline_assembly::is_harmless(text)
    }

    fn names_private_to<'t>(&self, text: &'t str) -> Vec<&'t str> {
        inline_assembly::registers(text)
    }

    fn features(
        &self,
        target: &Target,
        stated: Vec<String>,
        chosen: &[String],
        assembler: Option<&AssemblerSettings>,
    ) -> Vec<String> {
        let mut features = [&stated, chosen].concat();
        ptx_version::choose(&mut features, &target.arch, assembler.map(|ptxas| ptxas.identity.version.as_str()));
        features
    }

    fn generate(&self, machine: &Machine, module: &mut Module, _always_text: FileType) -> llvm::Result<Vec<u8>> {
        generate::emit_ptx(machine, module)
    }

    fn piece_rules(&self) -> Option<&'static dyn PieceRules> {
        Some(&pieces::Rules)
    }

    /// A profiler finds a line of this copy of the PTX by counting the ends of those before it.
    fn filler_in(&self, section: &str) -> Option<u8> {
        section.contains("nv_debug_ptx_txt").then_some(b' ')
    }

    fn abandon(&self, machine: &Machine, module: &mut Module) -> llvm::Result<()> {
        generate::forget_annotations(machine, module)
    }

    fn assembler(&self) -> Option<&'static dyn AssemblerRules> {
        Some(&ptxas::Ptxas)
    }

    fn linker(&self, tools: &Tools, ImageLink { target, options, assembly, .. }: &ImageLink) -> Result<Linker> {
        let is_debug = assembly.iter().any(|text| ptx::has_debug_info(text)) || options.debug && options.level() == 0;
        let tool = toolkit::find(tools, "nvlink")?.args(["-arch", &target.arch]).args(is_debug.then_some("-g"));
        Ok(Linker { tool, last_words: Vec::new() })
    }

    /// nvlink repeats one warning for each relocatable slice, under its temporary name.
    fn tidy_linker_messages(&self, messages: &str) -> String {
        let (repeats, mut others): (Vec<&str>, Vec<&str>) =
            messages.lines().partition(|line| line.contains("-ewp compiled objects"));
        others.extend(repeats.first().map(|_| {
        "offlink: warning: some code cannot go through `ptxas -ewp`, and nvlink supports such a mix only with libcudadevrt"
    }));
        others.join("\n")
    }

    fn object_symbols<'a>(&self, object: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        cubin::symbols(object)
    }

    fn loader_symbols<'a>(&self, image: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        cubin::symbols(image)
    }

    fn can_launch(&self, kernel: &str, offered: &HashMap<&str, &LinkSymbol>) -> bool {
        offered.get(kernel).is_some_and(|symbol| cubin::is_entry(symbol.marks))
    }

    /// nvlink leaves undefined only what the driver has: what the program declares, and names of ptxas's own making.
    fn leaves_to_driver(&self, name: &str, program_declares_it: &dyn Fn() -> bool) -> bool {
        name.starts_with(".nv.") || name.starts_with("__") || program_declares_it()
    }

    fn check_budgets(
        &self,
        _target: &Target,
        image: &[u8],
        _slices: &[Vec<&ObjectUsage>],
        promised: &BTreeSet<String>,
    ) -> Result<(), ResourceError> {
        budgets::check(image, promised)
    }

    fn exceeded_register_limit(&self, message: &str) -> Option<u32> {
        budgets::exceeded_register_limit(message)
    }

    fn pack(&self, members: &[Member], _zstd_level: Option<i32>) -> formats::Result<Vec<u8>> {
        fatbin::write(members)
    }

    fn unpack(&self, section: &Bytes) -> Option<formats::Result<Vec<Member>>> {
        fatbin::is_fatbin(section).then(|| fatbin::read_all(section))
    }

    fn code_for(&self, target: &Target, package: &Bytes) -> formats::Result<Vec<Bytes>> {
        fatbin::code_for(&target.arch, package)
    }

    fn arch_of(&self, image: &[u8]) -> Option<String> {
        cubin::arch(image)
    }

    fn find_kernels(&self, symbols: Vec<(Symbol, Marks)>) -> Vec<Symbol> {
        let marked = symbols.into_iter().map(|(symbol, marks)| match symbol.kind {
            SymbolKind::Function if cubin::is_entry(marks) => Symbol { kind: SymbolKind::Kernel, ..symbol },
            _ => symbol,
        });
        marked.collect()
    }

    fn add_figures(&self, image: &[u8], kernels: &mut BTreeMap<String, KernelResources>) -> formats::Result<()> {
        cubin::add_figures(image, kernels)
    }

    fn describe_functions(
        &self,
        code: &[u8],
        found: &[formats::device_elf::Function],
        functions: &mut [CompiledFunction],
    ) -> formats::Result<()> {
        cubin::describe_functions(code, found, functions)
    }

    /// LLVM has no disassembler for NVIDIA's code.
    fn listings(&self, _target: &Target, assembly: &[u8], _object: &[u8]) -> HashMap<String, String> {
        let text = String::from_utf8_lossy(assembly);
        ptx::functions(&text).into_iter().map(|(symbol, text)| (symbol.to_owned(), text.to_owned())).collect()
    }

    fn occupancy(&self, target: &Target, figures: &KernelResources, launch_bound: Option<u32>) -> Option<Occupancy> {
        occupancy::of(sm_number(&target.arch)?, figures, launch_bound)
    }

    fn means_to_reach(&self, wanted: &Occupancy, is_openmp: bool) -> Option<String> {
        Some(occupancy::means_to_reach(wanted, is_openmp))
    }

    fn toolchain(&self, tools: &Tools) -> Option<Toolchain> {
        Some(toolkit::toolchain(tools))
    }
}
