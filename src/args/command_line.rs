//! The parsed command line of a link, whether it is that of `clang-linker-wrapper` or of `offlink link`.
//!
//! The device targets are not known until the inputs have been read. So the arguments of `--device-compiler` and
//! `--device-linker` are kept as text, and are parsed once for each target that the link turns out to have.

use super::device::{DeviceArgs, Library, LinkMode};
use super::host::HostCommandLine;
use super::sycl::SyclArgs;
use crate::error::Result;
use crate::model::Model;
use crate::options::{ReportFile, side_file_prefix};
use crate::session::{Session, SessionOptions};
use crate::target::{self, Target, machine_of};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

/// An option's value of the form `[TRIPLE=]ARG`: an argument for the targets of one triple, or for all targets.
#[derive(Debug)]
pub(super) struct ScopedArgument {
    pub triple: Option<String>,
    pub argument: OsString,
}

impl ScopedArgument {
    pub fn for_all_targets(argument: impl Into<OsString>) -> Self {
        Self { triple: None, argument: argument.into() }
    }

    fn applies_to(&self, target: &Target) -> bool {
        self.triple.as_deref().is_none_or(|triple| machine_of(triple) == machine_of(&target.triple))
    }
}

/// A device library that may be meant for only some targets.
#[derive(Debug)]
pub(super) struct ScopedLibrary {
    /// `TRIPLE` or `TRIPLE-ARCH`, or empty if the library is for all targets.
    pub target_id: String,
    pub path: PathBuf,
}

impl ScopedLibrary {
    fn applies_to(&self, target: &Target) -> bool {
        let id = &self.target_id;
        // The ID can serve as the triple with its `-ARCH` still on, since targets compare only a triple's first field.
        id.is_empty() || target.accepts(&Target::new(id, target::gpu_at_end_of(id).unwrap_or_default()))
    }
}

#[derive(Debug, Default)]
pub struct CommandLine {
    /// The host linker's command line. `offlink link` runs no host linker, and sets only the output in here.
    pub host: HostCommandLine,
    /// The triple for which the host object that registers the images is compiled.
    pub host_triple: Option<String>,
    /// The process-wide settings, without those that [`Self::session_options`] adds.
    pub session: SessionOptions,
    /// Whether to print the slices and the cache misses, but no commands. CMake runs a compiler with `-v` to find its
    /// implicit libraries, and would take the command of the device linker for that of the host linker.
    pub explains_steps: bool,
    /// The architectures for which archive members are linked even if no object file has code for them.
    pub should_extract: Vec<String>,
    /// Whether OpenMP's images hold optimized bitcode for its JIT, in place of machine code.
    pub embed_bitcode: bool,
    /// Whether the output is the fat binary or offload bundle itself, so that no host linker runs.
    pub fatbin_only: bool,
    /// Whether to drop the kernels that no host code can launch. By default the host's `--gc-sections` decides.
    pub gc_kernels: Option<bool>,
    pub save_temps: bool,
    /// Whether to print the IR of the host object that registers the images.
    pub print_registration: bool,
    /// The files to register in place of linked images, each with its programming model, such as OpenMP or HIP.
    pub override_images: Vec<(Model, PathBuf)>,
    pub reports: Vec<ReportFile>,
    /// Whether to compress CUDA's fat binary and HIP's offload bundle.
    pub compress: bool,
    pub compression_level: Option<i32>,
    pub sycl: SyclArgs,
    /// The tar file to pack the link into.
    pub reproduce: Option<PathBuf>,
    /// All arguments, with response files expanded.
    pub arguments: Vec<OsString>,
    /// The device settings that hold for every target.
    pub common: DeviceArgs,
    /// The values of `--device-compiler`.
    pub(super) compiler_args: Vec<ScopedArgument>,
    /// The values of `--device-linker`.
    pub(super) linker_args: Vec<ScopedArgument>,
    /// The values of `--bitcode-library`, `--builtin-bitcode` and `--offlink-device-lib`.
    pub(super) device_libraries: Vec<ScopedLibrary>,
}

impl CommandLine {
    /// Returns all process-wide settings, including those among the device arguments of any triple, such as `-mllvm`.
    pub fn session_options(&self) -> Result<SessionOptions> {
        let mut session = SessionOptions { output: self.host.output.clone(), ..self.session.clone() };

        let device_arguments = self.compiler_args.iter().chain(&self.linker_args);
        let triples: BTreeSet<&str> =
            device_arguments.map(|scoped| scoped.triple.as_deref().unwrap_or_default()).collect();
        // Parsing is done only for what it adds to `session`. The empty triple stands for the unscoped arguments.
        for triple in triples {
            self.device_args(&Target::new(triple, ""), &mut session)?;
        }

        session.llvm_prints = target::effects::any_prints(&session.llvm_options);
        Ok(session)
    }

    /// Starts the session in which the link runs.
    pub fn start_session(&self) -> Result<Session> {
        let mut session = Session::new(self.session_options()?);
        if self.explains_steps {
            session.runner.explain_steps();
        }
        Ok(session)
    }

    /// Returns the prefix of the paths that `--save-temps` writes, or `None` if it writes nothing.
    pub fn save_temps_prefix(&self) -> Option<PathBuf> {
        if self.save_temps && !self.session.dry_run { Some(side_file_prefix(&self.host.output)) } else { None }
    }

    /// Returns the settings and libraries of `target`. Process-wide settings among its arguments go to `session`.
    pub fn device_args(&self, target: &Target, session: &mut SessionOptions) -> Result<DeviceArgs> {
        let mut device = self.common.clone();
        device.parse_compiler_args(target, &arguments_for(target, &self.compiler_args), session)?;
        if self.fatbin_only
            && let Some(file) = &mut device.options.record.file
        {
            // The host compile that follows writes the record of that name. The suffix is the one that clang gives lld.
            file.add_extension("opt.ld.yaml");
        }
        // The host linker's options override `-gz`, as they do for the host's code. The device linker's own come last.
        device.options.debug_sections.override_with(self.host.debug_sections);
        device.parse_linker_args(&arguments_for(target, &self.linker_args), session)?;

        if target.is_for_sycl() {
            device.options.sycl = self.sycl.options.clone();
            for path in self.sycl.libraries() {
                device.libraries.push((Library::File(path), LinkMode::AsLibrary));
            }
        }
        for library in &self.device_libraries {
            if library.applies_to(target) {
                device.libraries.push((Library::File(library.path.clone()), LinkMode::AsLibrary));
            }
        }

        let saves_temps = (self.save_temps || device.saves_temps) && !self.session.dry_run;
        device.options.save_temps = if saves_temps { Some(side_file_prefix(&self.host.output)) } else { None };
        Ok(device)
    }
}

/// Returns those of `arguments` that apply to `target`, in order.
fn arguments_for(target: &Target, arguments: &[ScopedArgument]) -> Vec<OsString> {
    arguments.iter().filter(|scoped| scoped.applies_to(target)).map(|scoped| scoped.argument.clone()).collect()
}
