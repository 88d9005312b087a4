//! Generates the files with device code. Compiling them costs more than a link, so a group of seeds shares them.

use super::kernels::{KernelWriter, LAUNCH_HELPERS, is_openmp};
use super::program::{DIRECT_FILES, Function, LIBRARY_FILES, Program};
use super::routes::{PROLOGUE, ROUTES, Route};
use crate::support::Sandbox;
use crate::support::platform::Platform;
use fastrand::Rng;

const ROUTES_PER_LIBRARY: usize = 18;
pub const SPLIT_SECTIONS: &str = "-ffunction-sections -fdata-sections";

pub struct Library {
    pub platform: Platform,
    pub program: Program,
    /// clang's flag for host LTO, if some files are bitcode.
    pub lto_flag: Option<&'static str>,
    /// Whether the linker can collect each function and variable by itself.
    pub has_split_sections: bool,
    /// The function that `libcaller.so` calls.
    pub called_back: Function,
    /// The compiler's flags for each file.
    compile_flags: Vec<String>,
}

impl Library {
    pub fn generate(group: u64) -> Self {
        // Groups take the platforms and the kinds of LTO in turn, so that a few cover all. The periods are coprime.
        let platform = Platform::ALL[group as usize % Platform::ALL.len()];
        let lto_flag = match group % 7 {
            1 => Some("-flto=thin"),
            3 => Some("-flto"),
            _ => None,
        };
        // No seed starts its own generator in this state.
        let mut random = Rng::with_seed(!group);
        let has_split_sections = random.u32(..4) != 0;

        let mut compile_flags = Vec::new();
        for _ in LIBRARY_FILES {
            compile_flags.push(choose_flags(&mut random, platform, lto_flag, has_split_sections));
        }

        // Every other CUDA library is free of kernels' addresses, so that it can run.
        let round = group as usize / Platform::ALL.len();
        let takes_kernel_addresses = platform == Platform::Hip || (platform == Platform::Cuda && round % 2 == 1);
        let mut program = write_program(&mut random, platform, takes_kernel_addresses);
        let called_back = loop {
            let is_exportable = |function: &Function| !function.is_hidden && DIRECT_FILES.contains(&function.file);
            if let Some(function) = program.pick(&mut random, is_exportable) {
                break function;
            }
            KernelWriter { program: &mut program, random: &mut random, platform }.add_kernel();
        };
        Self { platform, program, lto_flag, has_split_sections, called_back, compile_flags }
    }

    /// Returns whether the program of this seed is to be run.
    pub fn runs(&self, seed: u64) -> bool {
        match self.platform {
            Platform::Cpu | Platform::OpenMpAmd => true,
            // The emulated sm_80 cannot load an image with the address of a kernel.
            Platform::Cuda if self.program.takes_kernel_addresses => false,
            // These take longer to start than all else in a seed. The period is coprime to that of the linkers.
            Platform::Hip | Platform::Cuda | Platform::OpenMpNvidia => seed.is_multiple_of(5),
        }
    }

    pub fn write(&self, sandbox: &Sandbox) {
        sandbox.write("library/library.h", &self.program.header);
        for file in LIBRARY_FILES {
            let text = format!("#include \"library.h\"\n{}", self.program.sources[file]);
            sandbox.write(&format!("library/file{file}.cpp"), text);
        }
        let name = &self.called_back.name;
        let caller = format!("extern \"C\" long {name}();\nextern \"C\" long call_back() {{ return {name}(); }}\n");
        sandbox.write("library/caller.cpp", caller);
    }

    /// Returns the definition of the shell function `compile_library`.
    pub fn compile_function(&self) -> String {
        let mut script = "compile_library() {\n".to_owned();
        for (file, flags) in self.compile_flags.iter().enumerate() {
            script += &format!("  compile_for -fPIC {flags} file{file}.cpp\n");
        }
        script + "}\n"
    }
}

fn choose_flags(random: &mut Rng, platform: Platform, lto_flag: Option<&str>, has_split_sections: bool) -> String {
    // Unoptimized OpenMP kernels for a GPU keep the whole device runtime, which is slow to compile.
    let must_optimize = matches!(platform, Platform::OpenMpAmd | Platform::OpenMpNvidia);
    let mut flags = vec![if must_optimize || random.bool() { "-O2" } else { "-O0" }];
    // No macro tells OpenMP's pass for the CPU target from the host's.
    if is_openmp(platform) {
        flags.push("-Xarch_device -DDEVICE_PASS");
    }
    if has_split_sections {
        flags.push(SPLIT_SECTIONS);
    } else {
        flags.extend(random.choice(["", "", "-ffunction-sections", SPLIT_SECTIONS]));
    }
    if random.u32(..4) != 0 {
        flags.extend(lto_flag);
    }
    flags.join(" ")
}

fn write_program(random: &mut Rng, platform: Platform, takes_kernel_addresses: bool) -> Program {
    let mut program = Program { header: PROLOGUE.to_owned(), takes_kernel_addresses, ..Program::default() };
    if !is_openmp(platform) {
        program.header += LAUNCH_HELPERS;
        program.write(0, "FUNCTION launch_handle(void *handle) { return launch((void (*)(long *))handle); }");
    }

    // Only in a library without roots can all kernels be dead.
    let has_roots = random.u32(..4) != 0;
    let routes: Vec<&Route> = ROUTES.iter().filter(|route| has_roots || !route.is_root).collect();
    for _ in 0..ROUTES_PER_LIBRARY {
        let route = random.choice(&routes).unwrap();
        let mut callees = Vec::new();
        for _ in 0..route.callee_count() {
            // Most routes lead to kernels of their own, so that a linker that misses the route loses a kernel.
            let mut callee = None;
            if random.u32(..4) == 0 {
                callee = program.pick(random, |function| route.accepts(function));
            }
            callees
                .push(callee.unwrap_or_else(|| KernelWriter { program: &mut program, random, platform }.add_kernel()));
        }
        let file = route.choose_library_file(random);
        route.add(&mut program, random, file, &callees);
    }
    program
}
