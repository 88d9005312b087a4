//! The interface between offlink and a *family* of targets, such as NVIDIA's GPUs or AMD's: all the targets that share
//! one LLVM backend, one linker and one format for *images*, which are linked device code.
//!
//! A [`Family`] has one field for each *concern*, such as naming or linking. Each concern is declared in a file of this
//! directory, most of them as a trait. The fields are in the order in which a link meets the concerns. The default
//! methods of each trait suit a processor whose objects LLVM writes and an ordinary ELF linker links, so a family
//! overrides only what differs.
//!
//! offlink compiles a program as several independent modules, called *slices*. It may cut an optimized slice into
//! *pieces*, each of which becomes an object.

mod advice;
mod assembler;
mod batch;
mod checking;
mod codegen;
mod images;
mod ir;
mod linking;
mod math;
mod naming;
mod options;
mod packaging;
mod pieces;
mod renaming;
mod slicing;
mod toolchain;

pub use advice::{RegisterSetting, ReportAdvice};
pub use assembler::{Assembled, Assembler, AssemblerRules, AssemblerSettings, AssemblyScope};
pub use batch::{AssemblerInput, Batch};
pub use checking::ImageChecks;
pub use codegen::{CodeGenerator, Generated};
pub use images::{Format, ImageReader};
pub use ir::{IrConventions, StringReader};
pub use linking::{ImageLink, LinkerCommand, Linking, Overflow};
pub use math::{MathLibrary, MathMode, MathRules};
pub use naming::{GpuNames, Naming, PortableTarget, TripleParts};
pub use options::{DirectLinker, OptionRules};
pub use packaging::{Compression, PackageMember, Packaging};
pub use pieces::PieceRules;
pub use renaming::ObjectRenaming;
pub use slicing::SlicingRules;
pub use toolchain::{DeviceLibraries, Toolchain, ToolchainFinder};

pub(super) use naming::parts_differ;

/// The kind of device that a family's images run on, which decides the steps that a link takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeviceKind {
    /// The image is self-contained, and each kernel reserves the resources of all that it calls.
    Gpu,
    /// The image is a shared library, which may call the host's libraries.
    Cpu,
    /// The images are never linked with each other, and the runtime compiles them further.
    Portable,
    Unsupported,
}

/// All that offlink knows about one family of targets.
pub struct Family {
    pub device: DeviceKind,
    pub naming: &'static dyn Naming,
    pub options: OptionRules,
    pub ir: &'static dyn IrConventions,
    /// A family with these rules gets the device library.
    pub math: Option<&'static dyn MathRules>,
    pub slicing: &'static dyn SlicingRules,
    pub codegen: &'static dyn CodeGenerator,
    /// A family without these rules compiles each slice to one object.
    pub pieces: Option<&'static dyn PieceRules>,
    /// A family has an assembler if LLVM writes only text for it.
    pub assembler: Option<&'static dyn AssemblerRules>,
    pub renaming: &'static dyn ObjectRenaming,
    pub linking: &'static dyn Linking,
    pub checks: &'static dyn ImageChecks,
    /// A family has packaging if the runtime of a programming model, such as CUDA, loads the family's images in a
    /// container format of its own.
    pub packaging: Option<&'static dyn Packaging>,
    pub images: &'static dyn ImageReader,
    pub advice: &'static dyn ReportAdvice,
    /// Only GPU families need tools beyond the host's.
    pub toolchain: Option<&'static dyn ToolchainFinder>,
}

impl Family {
    /// A family with the default of each concern. This is also the family of every triple that offlink does not
    /// support.
    pub(super) const DEFAULT: Self = Self {
        device: DeviceKind::Unsupported,
        naming: &Defaults,
        options: OptionRules::DEFAULT,
        ir: &Defaults,
        math: None,
        slicing: &Defaults,
        codegen: &Defaults,
        pieces: None,
        assembler: None,
        renaming: &Defaults,
        linking: &Defaults,
        checks: &Defaults,
        packaging: None,
        images: &Defaults,
        advice: &Defaults,
        toolchain: None,
    };

    /// Returns the file extension of the text that the family's assembler reads, if it has an assembler.
    pub fn assembly_extension(&self) -> Option<&'static str> {
        Some(self.assembler?.input_format().extension)
    }
}

/// Implements each concern with the trait's default methods.
struct Defaults;

impl Naming for Defaults {
    fn has_machine(&self, _machine: &str) -> bool {
        false
    }
}

impl IrConventions for Defaults {}
impl SlicingRules for Defaults {}
impl CodeGenerator for Defaults {}
impl ObjectRenaming for Defaults {}
impl Linking for Defaults {}
impl ImageChecks for Defaults {}
impl ImageReader for Defaults {}
impl ReportAdvice for Defaults {}
