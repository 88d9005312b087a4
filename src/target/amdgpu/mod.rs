//! AMD's GPUs: objects from LLVM, joined into a code object by lld.

mod budgets;
mod bundle;
mod calls;
mod code_object;
mod constructors;
mod cover;
mod descriptor;
mod footprints;
mod inputs;
mod llvm_options;
mod occupancy;
mod pieces;
mod remarks;
mod toolkit;

use super::occupancy::Occupancy;
use super::{
    AssemblerSettings, Device, DirectLinker, Family, Generated, ImageLink, Linker, Member, ObjectUsage, PieceRules,
    Profile, ResourceError, ResourceUsage, Target, Toolchain, TripleParts, parts_differ, setting_name,
};
use crate::error::Result;
use crate::formats::container::Model;
use crate::formats::device_elf::{LinkSymbol, Marks};
use crate::formats::figures::{CompiledFunction, KernelResources};
use crate::llvm::{self, CallingConvention, FileType, Machine, Module, ObservedObject, PieceInterface, Rewriter};
use crate::remark::Remark;
use crate::session::Tools;
use crate::symbols::{Symbol, SymbolKind};
use crate::{formats, versions};
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Mutex;

const KERNEL_CONVENTION: CallingConvention = CallingConvention::LLVMAMDGPUKERNELCallConv;
const SCHEDULER_HINT: &str = "llvm.amdgcn.iglp.opt";
/// A kernel is a function with a descriptor, whose symbol is the kernel's with this added.
const DESCRIPTOR_SUFFIX: &str = ".kd";

const PORTABLE_TARGET: (&str, &str) = ("spirv64-amd-amdhsa", "amdgcnspirv");

const PROFILE: Profile = Profile {
    device: Device::Gpu,
    triple: Some("amdgcn-amd-amdhsa"),
    processor_prefix: Some("gfx"),
    portable_target: Some(PORTABLE_TARGET),
    settings: &["xnack+", "xnack-", "sramecc+", "sramecc-"],
    kernel_convention: Some(KERNEL_CONVENTION),
    version_flag: Some("amdhsa_code_object_version"),
    scheduler_hint: Some(SCHEDULER_HINT),
    kernels_keep_their_processor: true,
    // With AddressSanitizer, the backend moves group-shared variables to memory that it gets from these.
    libcalls: &["__asan_malloc_impl", "__asan_free_impl", "__asan_poison_region"],
    partial_team_code: Some(include_str!("partial_teams.ll")),
    block_barrier_prefix: Some("llvm.amdgcn.s.barrier"),
    reuses_machines: true,
    direct_linker: Some(DirectLinker {
        name: "lld",
        opening: &["-flavor", "gnu", "-m", "elf64_amdgpu"],
        implied: &["shared", "no-undefined"],
    }),
    llvm_options: llvm_options::TABLE,
    thin_lto_options: &["amdgpu-internalize-symbols"],
    elf_machine: Some(object::elf::EM_AMDGPU),
    native_model: Some(Model::Hip),
    package_sections: &[".hip_fatbin"],
    stack_limit_setting: "hipLimitStackSize",
    ..Profile::PLAIN
};

pub struct Amdgpu;

impl Family for Amdgpu {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn has_machine(&self, machine: &str) -> bool {
        machine == "amdgcn"
    }

    /// The system decides the format of a code object, so the header may not leave it open.
    fn contradicts(&self, header: &TripleParts, code: &TripleParts) -> bool {
        parts_differ(&header.vendor, &code.vendor) || code.system.is_some() && code.system != header.system
    }

    /// The target ID is the authority, since LLVM 22's inputs state no features. `gfx90a:xnack+` gives `+xnack`.
    fn features(
        &self,
        target: &Target,
        mut stated: Vec<String>,
        chosen: &[String],
        _assembler: Option<&AssemblerSettings>,
    ) -> Vec<String> {
        stated.retain(|feature| !PROFILE.settings.iter().any(|setting| feature.ends_with(setting_name(setting))));
        let sign = |setting: &str| if setting.ends_with('+') { '+' } else { '-' };
        stated.extend(target.settings().map(|setting| format!("{}{}", sign(setting), setting_name(setting))));
        [&stated, chosen].concat()
    }

    fn before_optimizing(&self, machine: &Machine, module: &mut Module) -> llvm::Result<()> {
        constructors::add_kernels_that_need_lds(machine, module)
    }

    fn after_optimizing(&self, machine: &Machine, module: &mut Module) {
        machine.mend_dynamic_allocas(module);
        inputs::drop_false_marks(module);
        if versions::THIS.fails_on_indirect_tail_calls {
            module.drop_tail_hints(|call| call.is_indirect_call());
        }
    }

    fn generate(&self, machine: &Machine, module: &mut Module, file_type: FileType) -> llvm::Result<Vec<u8>> {
        with_scheduler(module, |module| machine.emit(module, file_type))
    }

    fn generate_object(
        &self,
        machine: &Machine,
        module: &mut Module,
        crossings: Option<&PieceInterface>,
    ) -> llvm::Result<Generated> {
        let ObservedObject { code, functions, exports } =
            with_scheduler(module, |module| machine.emit_observed(module, crossings))?;
        Ok(Generated { code, footprints: footprints::of(module, functions), exports })
    }

    fn piece_rules(&self) -> Option<&'static dyn PieceRules> {
        Some(&pieces::Rules)
    }

    fn cover_callees(
        &self,
        target: &Target,
        object: &[u8],
        kernels: &BTreeMap<&str, ResourceUsage>,
    ) -> formats::Result<Vec<u8>> {
        cover::callees(target.processor(), object, kernels)
    }

    fn rename_in_records(&self, object: &[u8], rename: Rewriter) -> formats::Result<Option<Vec<u8>>> {
        code_object::with_names(object, rename).map(Some)
    }

    fn linker(&self, tools: &Tools, _link: &ImageLink) -> Result<Linker> {
        let tool = toolkit::lld(tools)?.args(["--no-undefined", "--no-demangle", "-shared"]);
        Ok(Linker { tool, last_words: Vec::new() })
    }

    fn can_launch(&self, kernel: &str, offered: &HashMap<&str, &LinkSymbol>) -> bool {
        offered.contains_key(kernel) && offered.contains_key(format!("{kernel}{DESCRIPTOR_SUFFIX}").as_str())
    }

    fn check_budgets(
        &self,
        target: &Target,
        image: &[u8],
        slices: &[Vec<&ObjectUsage>],
        promised: &BTreeSet<String>,
    ) -> Result<(), ResourceError> {
        budgets::check(target.processor(), image, slices, promised)
    }

    fn update_remarks(&self, target: &Target, image: &[u8], remarks: &mut [&mut Remark]) -> formats::Result<()> {
        remarks::update(target.processor(), image, remarks)
    }

    fn pack(&self, members: &[Member], zstd_level: Option<i32>) -> formats::Result<Vec<u8>> {
        let plain = bundle::write(members);
        match zstd_level {
            Some(level) => bundle::compress(&plain, level),
            None => Ok(plain),
        }
    }

    fn unpack(&self, section: &Bytes) -> Option<formats::Result<Vec<Member>>> {
        bundle::is_bundle(section).then(|| bundle::read_all(section))
    }

    fn arch_of(&self, image: &[u8]) -> Option<String> {
        code_object::arch(image)
    }

    fn find_kernels(&self, symbols: Vec<(Symbol, Marks)>) -> Vec<Symbol> {
        let all = symbols.into_iter().map(|(symbol, _)| symbol);
        let (descriptors, mut others): (Vec<_>, Vec<_>) =
            all.partition(|symbol| symbol.name.ends_with(DESCRIPTOR_SUFFIX));
        let kernels: HashSet<&str> =
            descriptors.iter().filter_map(|descriptor| descriptor.name.strip_suffix(DESCRIPTOR_SUFFIX)).collect();
        for symbol in others.iter_mut().filter(|symbol| kernels.contains(symbol.name.as_str())) {
            symbol.kind = SymbolKind::Kernel;
        }
        others
    }

    fn add_figures(&self, image: &[u8], kernels: &mut BTreeMap<String, KernelResources>) -> formats::Result<()> {
        code_object::add_figures(image, kernels)
    }

    fn describe_functions(
        &self,
        _code: &[u8],
        found: &[formats::device_elf::Function],
        functions: &mut [CompiledFunction],
    ) -> formats::Result<()> {
        calls::add_callees(found, functions);
        Ok(())
    }

    fn occupancy(&self, target: &Target, figures: &KernelResources, launch_bound: Option<u32>) -> Option<Occupancy> {
        occupancy::of(target.processor(), figures, launch_bound)
    }

    fn means_to_reach(&self, wanted: &Occupancy, is_openmp: bool) -> Option<String> {
        Some(occupancy::means_to_reach(wanted, is_openmp))
    }

    fn toolchain(&self, tools: &Tools) -> Option<Toolchain> {
        Some(toolkit::toolchain(tools))
    }
}

/// The figures in the notes of `image`. Only for global kernels, since local ones may share a name.
fn noted_figures(image: &[u8]) -> formats::Result<BTreeMap<String, KernelResources>> {
    let symbols = Amdgpu.find_kernels(formats::device_elf::global_symbols(image)?);
    let kernels = symbols.into_iter().filter(Symbol::is_defined_kernel);
    let mut figures = kernels.map(|kernel| (kernel.name, KernelResources::default())).collect();
    code_object::add_figures(image, &mut figures)?;
    Ok(figures)
}

/// Whether `processor` is of the tenth generation or a later one.
fn is_rdna(processor: &str) -> bool {
    processor.starts_with("gfx1")
}

/// Runs `generate` for a module. The scheduler behind `iglp_opt` keeps its state in variables of the whole process.
fn with_scheduler<T>(module: &mut Module, generate: impl FnOnce(&mut Module) -> T) -> T {
    static SCHEDULER: Mutex<()> = Mutex::new(());
    let _turn = module.function(SCHEDULER_HINT).is_some().then(|| SCHEDULER.lock().expect("no holder panics"));
    generate(module)
}
