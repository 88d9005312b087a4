//! Small programs, linked as a user would: by clang, with offlink selected.

use super::survey::{Found, Survey};
use crate::catalog;
use crate::cli::prefix;
use crate::error::{Error, Result};
use crate::llvm;
use crate::session::{Session, Tool};
use crate::symbols::Kind;
use std::path::Path;

const OPENMP: (&str, &str) = ("openmp.c", include_str!("openmp.c"));
const KERNEL: (&str, &str) = ("kernel.cu", include_str!("kernel.cu"));
const SYCL: (&str, &str) = ("sycl.cpp", include_str!("sycl.cpp"));
const ON_CPU: &str = "OpenMP on the CPU";

pub struct Trial {
    pub name: &'static str,
    source: (&'static str, &'static str),
    /// Its words for clang, or what it lacks.
    pub words: Found<Vec<String>>,
}

pub fn all(survey: &Survey) -> Vec<Trial> {
    let runtimes = || -> Found<Vec<String>> {
        needs(&survey.host_runtime, "the OpenMP runtime")?;
        let folder = needs(&survey.offload_runtime, "the offload runtime")?.with_file_name("");
        Ok(words("-fopenmp -foffload-lto -L. -Wl,--allow-shlib-undefined -Xlinker -rpath -Xlinker", "", &folder))
    };
    let for_gpu = || needs(&survey.device_runtime, "the device runtime").and_then(|_| runtimes());
    let cuda = || -> Found<Vec<String>> {
        let toolkit = needs(&survey.ptxas, "CUDA")?.program().ancestors().nth(2).unwrap_or(Path::new("/"));
        Ok(words("--offload-arch=sm_80", "--cuda-path=", toolkit))
    };
    let lld = || needs(&survey.lld, "lld").map(|_| split("--offload-arch=gfx90a"));
    let rocm = || {
        needs(&survey.rocm_libraries, "the ROCm libraries").map(|folder| words("", "--rocm-device-lib-path=", folder))
    };
    // A shared library may leave the runtime's calls undefined, so no vendor runtime is needed.
    let rdc = |language: &str| {
        Ok(split(&format!(
            "-x {language} -fgpu-rdc --offload-new-driver -foffload-lto -nogpuinc -nogpulib -no-hip-rt -shared"
        )))
    };
    let cpu = Ok(vec![format!("-fopenmp-targets={}", llvm::host_triple(false))]);
    let sycl = if llvm::MAJOR < 22 { Err("the LLVM 22 build".into()) } else { Ok(split("-fsycl -shared")) };
    let trial = |name, source, parts: Vec<Found<Vec<String>>>| Trial {
        name,
        source,
        words: parts.into_iter().collect::<Found<Vec<_>>>().map(|parts| parts.concat()),
    };
    vec![
        trial(ON_CPU, OPENMP, vec![runtimes(), cpu]),
        trial("OpenMP for sm_80", OPENMP, vec![for_gpu(), cuda()]),
        trial("OpenMP for gfx90a", OPENMP, vec![for_gpu(), lld(), rocm()]),
        trial("CUDA for sm_80", KERNEL, vec![rdc("cuda"), cuda()]),
        trial("HIP for gfx90a", KERNEL, vec![rdc("hip"), lld()]),
        trial("SYCL for SPIR-V", SYCL, vec![sycl]),
    ]
}

fn needs<'a, T>(found: &'a Found<T>, name: &str) -> Found<&'a T> {
    found.as_ref().map_err(|_| name.to_owned())
}

fn split(words: &str) -> Vec<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

fn words(plain: &str, option: &str, path: &Path) -> Vec<String> {
    [split(plain), vec![format!("{option}{}", path.display())]].concat()
}

impl Trial {
    /// Says what was shown to work.
    pub fn run(
        &self,
        session: &Session,
        clang: &Tool,
        words: &[String],
        host_runtime: Option<&Path>,
    ) -> Result<String> {
        let folder = session.scratch.folder()?;
        let (name, text) = self.source;
        folder.write(name, text.as_bytes())?;
        if let Some(library) = host_runtime {
            // Debian's LLVM 22 has no libomp.so of its own.
            std::os::unix::fs::symlink(library, folder.path().join("libomp.so")).map_err(Error::io(folder.path()))?;
        }
        let link = clang.clone().in_folder(folder.path()).args(["-B".as_ref(), prefix::folder()?.as_os_str()]);
        let link =
            link.args(["-O2", "-fPIC", "-w", "-Wl,--offlink-cache=off", "-o", "program"]).args(words).args([name]);
        session.run(&link, name)?;
        let program = folder.path().join("program");
        if self.name == ON_CPU {
            return session.run(&Tool::new(&program), name).map(|_| "linked, and ran".into());
        }
        for image in catalog::images(&program)?.iter().filter(|image| image.linked) {
            if image.summary()?.is_some_and(|summary| summary.symbols.iter().any(|symbol| symbol.kind == Kind::Kernel))
            {
                return Ok("linked, with its kernel".into());
            }
        }
        Err(Error::input(name, "its kernel is not in the linked program"))
    }
}
