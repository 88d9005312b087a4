//! The facts of a family that are plain data.

use super::effects::EffectTable;
use crate::formats::container::Model;
use crate::llvm::CallingConvention;
use crate::symbols::DebugDetail;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Device {
    /// Its image is closed, and each kernel has a budget for all that it calls.
    Gpu,
    /// Its image is a shared library, which may call the host's.
    Cpu,
    /// Its images are never joined, and SYCL's runtime compiles them further.
    Portable,
    Unsupported,
}

/// A kind of file that holds device code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub name: &'static str,
    pub extension: &'static str,
}

impl Format {
    pub const OBJECT: Self = Self { name: "object", extension: "o" };
}

/// A program that clang runs for a device link with no wrapper around it.
pub struct DirectLinker {
    pub name: &'static str,
    /// Each of clang's device links starts with these words.
    pub opening: &'static [&'static str],
    /// The options that each such link has, and that ask for what offlink always does.
    pub implied: &'static [&'static str],
}

pub struct Profile {
    pub device: Device,

    // Names
    /// The triple that a GPU's name or a finished image implies.
    pub triple: Option<&'static str>,
    pub processor_prefix: Option<&'static str>,
    pub virtual_processor_prefix: Option<&'static str>,
    /// The triple and the architecture of SPIR-V that this family's runtime compiles for whichever GPU it finds.
    pub portable_target: Option<(&'static str, &'static str)>,
    /// What may follow a processor's name, after a colon.
    pub settings: &'static [&'static str],

    // Bitcode
    pub kernel_convention: Option<CallingConvention>,
    /// A table of metadata whose rows make a function a kernel, or a variable something special.
    pub annotation_table: Option<&'static str>,
    /// A module flag with the version of the code object, on which all objects of an image must agree.
    pub version_flag: Option<&'static str>,
    /// An intrinsic whose users must be compiled together, since the backend carries state from one to the next.
    pub scheduler_hint: Option<&'static str>,
    /// Functions of the driver or the backend, each with the arguments that it only reads as text.
    pub text_readers: &'static [(&'static str, &'static [usize])],
    /// A kernel is compiled for the processor that it states, and runs on no other.
    pub kernels_keep_their_processor: bool,

    // Slicing
    /// What code generation refers to, beyond LLVM's list of library calls.
    pub libcalls: &'static [&'static str],
    /// A memory that is too small for copies.
    pub scarce_address_space: Option<u32>,
    /// The linker discards the functions that no kernel reaches, so compiling them is wasted.
    pub linker_drops_unreached_functions: bool,
    /// The linker gives a kernel that calls a pointer what any function of the image needs whose address is taken.
    pub linker_follows_pointers: bool,
    /// Only the linker knows all that the driver supplies.
    pub linker_judges_undefined: bool,

    // Generating code
    /// Its backend is slow to set up, and counts nothing from one module to the next.
    pub reuses_machines: bool,
    /// With this much debug information, an object holds names where they cannot be changed afterwards.
    pub fixes_names_from: DebugDetail,

    // Options
    pub direct_linker: Option<DirectLinker>,
    /// Its linker takes `--wrap`, `--defsym` and the other options of GNU ld.
    pub linker_is_like_gnu: bool,
    /// What the options of its backend are known to do.
    pub llvm_options: EffectTable,
    /// LLVM options that clang passes to tune ThinLTO, which slices replace.
    pub thin_lto_options: &'static [&'static str],
    /// Its linker's own options that take the next word.
    pub linker_options_with_value: &'static [&'static str],

    // Images
    pub elf_machine: Option<object::elf::Machine>,
    pub object_format: Format,
    /// The model whose runtime loads this family's own package of images.
    pub native_model: Option<Model>,
    /// The sections of a program that hold such packages.
    pub package_sections: &'static [&'static str],
    /// The section of a host object in which the vendor's compiler puts a package of code that is still to be linked.
    pub unlinked_package_section: Option<&'static str>,
    /// The sections of an image that name its maker, beside `.comment`.
    pub producer_sections: &'static [&'static str],

    // Reports
    /// What raises a kernel's stack at run time.
    pub stack_limit_setting: &'static str,
    /// A kernel may be given more registers than it uses, up to the next step of occupancy.
    pub rounds_registers_up: bool,
}

impl Profile {
    /// What holds where a family says nothing.
    pub const PLAIN: Self = Self {
        device: Device::Unsupported,
        triple: None,
        processor_prefix: None,
        virtual_processor_prefix: None,
        portable_target: None,
        settings: &[],
        kernel_convention: None,
        annotation_table: None,
        version_flag: None,
        scheduler_hint: None,
        text_readers: &[],
        kernels_keep_their_processor: false,
        libcalls: &[],
        scarce_address_space: None,
        linker_drops_unreached_functions: false,
        linker_follows_pointers: false,
        linker_judges_undefined: false,
        reuses_machines: false,
        fixes_names_from: DebugDetail::Full,
        direct_linker: None,
        linker_is_like_gnu: true,
        llvm_options: &[],
        thin_lto_options: &[],
        linker_options_with_value: &[],
        elf_machine: None,
        object_format: Format::OBJECT,
        native_model: None,
        package_sections: &[],
        unlinked_package_section: None,
        producer_sections: &[],
        stack_limit_setting: "the stack limit",
        rounds_registers_up: false,
    };
}
