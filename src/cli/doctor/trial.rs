//! The small programs that `offlink doctor` builds as a user would: by running clang with offlink selected.

use super::survey::{Found, Missing, Survey};
use crate::catalog;
use crate::cli::prefix;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::symbols::SymbolKind;
use crate::target::Toolchain;
use crate::tools::Tool;
use crate::{llvm, versions};
use std::path::Path;

struct SourceFile {
    name: &'static str,
    text: &'static str,
}

const OPENMP_SOURCE: SourceFile = SourceFile { name: "openmp.c", text: include_str!("openmp.c") };
const CUDA_OR_HIP_SOURCE: SourceFile = SourceFile { name: "kernel.cu", text: include_str!("kernel.cu") };
const SYCL_SOURCE: SourceFile = SourceFile { name: "sycl.cpp", text: include_str!("sycl.cpp") };

/// The name of the only trial whose program is run as well as linked, since it needs no GPU.
const CPU_TRIAL_NAME: &str = "OpenMP on the CPU";

/// One program to build for one target.
pub struct Trial {
    pub name: String,
    source: SourceFile,
    /// The arguments for clang, or the first thing that the trial needs and that is not installed.
    pub clang_args: Found<Vec<String>>,
}

/// Returns a trial for each programming model (OpenMP, CUDA, HIP and SYCL) on each target that the model supports.
pub fn all(survey: &Survey) -> Vec<Trial> {
    let mut trials =
        vec![Trial { name: CPU_TRIAL_NAME.into(), source: OPENMP_SOURCE, clang_args: cpu_openmp_args(survey) }];
    for gpu in &survey.gpus {
        let name = format!("OpenMP for {}", gpu.arch);
        trials.push(Trial { name, source: OPENMP_SOURCE, clang_args: gpu_openmp_args(survey, gpu) });
    }
    for gpu in &survey.gpus {
        let name = format!("{} for {}", gpu.language, gpu.arch);
        trials.push(Trial { name, source: CUDA_OR_HIP_SOURCE, clang_args: cuda_or_hip_args(gpu) });
    }
    trials.push(Trial { name: "SYCL for SPIR-V".into(), source: SYCL_SOURCE, clang_args: sycl_args() });
    trials
}

fn cpu_openmp_args(survey: &Survey) -> Found<Vec<String>> {
    let mut args = common_openmp_args(survey)?;
    let for_windows = false;
    args.push(format!("-fopenmp-targets={}", llvm::host_triple(for_windows)));
    Ok(args)
}

fn gpu_openmp_args(survey: &Survey, gpu: &Toolchain) -> Found<Vec<String>> {
    require(survey.device_runtime.as_ref().ok(), "the device runtime")?;
    let mut args = common_openmp_args(survey)?;
    args.extend(gpu_target_args(gpu)?);
    if let Some(libraries) = &gpu.libraries {
        let directory = require(libraries.directory.as_ref(), &format!("the {}", libraries.name))?;
        args.push(format!("{}{}", libraries.option, directory.display()));
    }
    Ok(args)
}

fn common_openmp_args(survey: &Survey) -> Found<Vec<String>> {
    require(survey.host_runtime.as_ref().ok(), "the OpenMP runtime")?;
    let offload_runtime = require(survey.offload_runtime.as_ref().ok(), "the offload runtime")?;
    let mut args = split_args("-fopenmp -foffload-lto -L. -Wl,--allow-shlib-undefined -Xlinker -rpath -Xlinker");
    args.push(offload_runtime.with_file_name("").display().to_string());
    Ok(args)
}

fn cuda_or_hip_args(gpu: &Toolchain) -> Found<Vec<String>> {
    let mut args = vec!["-x".to_owned(), gpu.language.to_lowercase()];
    // A shared library may leave the runtime's functions undefined, so no vendor runtime is needed.
    args.extend(split_args("-fgpu-rdc --offload-new-driver -foffload-lto -nogpuinc -nogpulib -no-hip-rt -shared"));
    args.extend(gpu_target_args(gpu)?);
    Ok(args)
}

/// Returns the arguments that select the GPU, and that tell clang where the vendor's tool is.
fn gpu_target_args(gpu: &Toolchain) -> Found<Vec<String>> {
    require(gpu.tool.as_ref().ok(), gpu.tool_name)?;
    let mut args = vec![format!("--offload-arch={}", gpu.arch)];
    if let Some(option) = &gpu.tool_option {
        args.push(option.clone());
    }
    Ok(args)
}

fn sycl_args() -> Found<Vec<String>> {
    if !versions::THIS.links_sycl {
        return Err(Missing(format!("the LLVM {} build", versions::for_sycl().major)));
    }
    let mut args = split_args("-fsycl -shared");
    if versions::THIS.registers_sycl_container {
        // These releases link with the SYCL runtime by default, which Debian does not package.
        args.push("-nolibsycl".into());
    }
    Ok(args)
}

/// Returns what was `found`, or an error that names it as missing.
fn require<T>(found: Option<T>, name: &str) -> Found<T> {
    found.ok_or_else(|| Missing(name.to_owned()))
}

fn split_args(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

impl Trial {
    /// Builds the program in a temporary directory and checks it. Returns a phrase that says what was shown to work.
    ///
    /// `host_runtime` is the path of OpenMP's `libomp`, if that is installed.
    pub fn run(
        &self,
        session: &Session,
        clang: &Tool,
        clang_args: &[String],
        host_runtime: Option<&Path>,
    ) -> Result<&'static str> {
        let SourceFile { name, text } = self.source;
        let scratch = session.runner.scratch.create_directory()?;
        let directory = scratch.path();
        scratch.write(name, text.as_bytes())?;
        if let Some(library) = host_runtime {
            // Debian's LLVM 22 has no libomp.so of its own. The trial's `-L.` finds this one.
            std::os::unix::fs::symlink(library, directory.join("libomp.so")).map_err(Error::io(directory))?;
        }

        let build = clang
            .clone()
            .in_directory(directory)
            .args(["-B".as_ref(), prefix::find_or_create()?.as_os_str()])
            .args(["-O2", "-fPIC", "-w", "-Wl,--offlink-cache=off", "-o", "program"])
            .args(clang_args)
            .args([name]);
        session.runner.run(&build, name)?;

        let program = directory.join("program");
        if self.name == CPU_TRIAL_NAME {
            session.runner.run(&Tool::new(&program), name)?;
            return Ok("linked, and ran");
        }
        if !has_linked_kernel(&program)? {
            return Err(Error::input(name, "its kernel is not in the linked program"));
        }
        Ok("linked, with its kernel")
    }
}

fn has_linked_kernel(program: &Path) -> Result<bool> {
    for image in catalog::images(program)? {
        if image.linked
            && let Some(summary) = image.summary()?
            && summary.symbols.iter().any(|symbol| symbol.kind == SymbolKind::Kernel)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
