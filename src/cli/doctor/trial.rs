//! Small programs, linked as a user would: by clang, with offlink selected.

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

const OPENMP: (&str, &str) = ("openmp.c", include_str!("openmp.c"));
const KERNEL: (&str, &str) = ("kernel.cu", include_str!("kernel.cu"));
const SYCL: (&str, &str) = ("sycl.cpp", include_str!("sycl.cpp"));
const ON_CPU: &str = "OpenMP on the CPU";

pub struct Trial {
    pub name: String,
    source: (&'static str, &'static str),
    /// Its words for clang, or what it lacks.
    pub words: Found<Vec<String>>,
}

pub fn all(survey: &Survey) -> Vec<Trial> {
    let on_cpu = Ok(vec![format!("-fopenmp-targets={}", llvm::host_triple(false))]);
    let mut trials = vec![Trial::new(ON_CPU.into(), OPENMP, [openmp_words(survey), on_cpu])];
    for gpu in &survey.gpus {
        let runtime =
            needs(survey.device_runtime.as_ref().ok(), "the device runtime").and_then(|_| openmp_words(survey));
        trials.push(Trial::new(
            format!("OpenMP for {}", gpu.arch),
            OPENMP,
            [runtime, gpu_words(gpu), library_words(gpu)],
        ));
    }
    for gpu in &survey.gpus {
        // A shared library may leave the runtime's calls undefined, so no vendor runtime is needed.
        let words = "-fgpu-rdc --offload-new-driver -foffload-lto -nogpuinc -nogpulib -no-hip-rt -shared";
        let language = Ok(split(&format!("-x {} {words}", gpu.language.to_lowercase())));
        trials.push(Trial::new(format!("{} for {}", gpu.language, gpu.arch), KERNEL, [language, gpu_words(gpu)]));
    }
    let sycl = versions::THIS.links_sycl.then(|| split("-fsycl -shared"));
    let sycl = needs(sycl, &format!("the LLVM {} build", versions::for_sycl().major));
    trials.push(Trial::new("SYCL for SPIR-V".into(), SYCL, [sycl]));
    trials
}

fn openmp_words(survey: &Survey) -> Found<Vec<String>> {
    needs(survey.host_runtime.as_ref().ok(), "the OpenMP runtime")?;
    let folder = needs(survey.offload_runtime.as_ref().ok(), "the offload runtime")?.with_file_name("");
    let words = split("-fopenmp -foffload-lto -L. -Wl,--allow-shlib-undefined -Xlinker -rpath -Xlinker");
    Ok([words, vec![folder.display().to_string()]].concat())
}

fn gpu_words(gpu: &Toolchain) -> Found<Vec<String>> {
    needs(gpu.tool.as_ref().ok(), gpu.tool_name)?;
    Ok(std::iter::once(format!("--offload-arch={}", gpu.arch)).chain(gpu.tool_option.clone()).collect())
}

fn library_words(gpu: &Toolchain) -> Found<Vec<String>> {
    let Some(libraries) = &gpu.libraries else { return Ok(Vec::new()) };
    let folder = needs(libraries.directory.as_ref(), &format!("the {}", libraries.name))?;
    Ok(vec![format!("{}{}", libraries.option, folder.display())])
}

fn needs<T>(found: Option<T>, name: &str) -> Found<T> {
    found.ok_or_else(|| Missing(name.to_owned()))
}

fn split(words: &str) -> Vec<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

impl Trial {
    fn new<const N: usize>(name: String, source: (&'static str, &'static str), parts: [Found<Vec<String>>; N]) -> Self {
        Self { name, source, words: parts.into_iter().collect::<Found<Vec<_>>>().map(|parts| parts.concat()) }
    }

    /// Says what was shown to work.
    pub fn run(
        &self,
        session: &Session,
        clang: &Tool,
        words: &[String],
        host_runtime: Option<&Path>,
    ) -> Result<String> {
        let folder = session.runner.scratch.create_directory()?;
        let (name, text) = self.source;
        folder.write(name, text.as_bytes())?;
        if let Some(library) = host_runtime {
            // Debian's LLVM 22 has no libomp.so of its own.
            std::os::unix::fs::symlink(library, folder.path().join("libomp.so")).map_err(Error::io(folder.path()))?;
        }
        let link = clang.clone().in_directory(folder.path()).args(["-B".as_ref(), prefix::folder()?.as_os_str()]);
        let link =
            link.args(["-O2", "-fPIC", "-w", "-Wl,--offlink-cache=off", "-o", "program"]).args(words).args([name]);
        session.runner.run(&link, name)?;
        let program = folder.path().join("program");
        if self.name == ON_CPU {
            return session.runner.run(&Tool::new(&program), name).map(|_| "linked, and ran".into());
        }
        for image in catalog::images(&program)?.iter().filter(|image| image.linked) {
            if image
                .summary()?
                .is_some_and(|summary| summary.symbols.iter().any(|symbol| symbol.kind == SymbolKind::Kernel))
            {
                return Ok("linked, with its kernel".into());
            }
        }
        Err(Error::input(name, "its kernel is not in the linked program"))
    }
}
