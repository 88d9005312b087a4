//! Links one seed with the host linker alone and with offlink, compares the two, and runs offlink's program.

use super::kernels::is_openmp;
use super::library::Library;
use super::link::Link;
use super::program::Kernels;
use crate::support::{MAJOR, Sandbox, number_after};
use serde_json::Value;
use std::path::Path;

/// Why a seed does not count as agreeing with the oracle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    LiveKernelDropped,
    DeadKernelKept,
    OfflinkCannotLink,
    ProgramIsWrong,
    /// The host linker rejects the line, or the program is also wrong if `clang-linker-wrapper` links it.
    ControlFailsToo,
    /// The host linker keeps a kernel that the generator takes for dead, or drops one that the program launches.
    OracleContradictsGenerator,
    NotPrepared,
}

#[derive(Debug)]
pub struct Failure {
    pub fault: Fault,
    pub reason: String,
}

/// What one seed or many have shown. All but `runs` count kernels.
#[derive(Debug, Default)]
pub struct Counts {
    pub kept_by_oracle: usize,
    pub kept_beyond_oracle: usize,
    /// Those that the image lacks, although the host link has their file.
    pub dropped: usize,
    /// Those of `dropped` that offlink had to drop.
    pub known_dead: usize,
    pub runs: usize,
    pub launched: usize,
}

/// A library, built in a sandbox that has a directory for each of its seeds.
pub struct Group<'a> {
    library: Library,
    sandbox: Sandbox,
    /// The cache of offlink, which all groups of a test share.
    cache: &'a Path,
    has_failed: bool,
}

impl<'a> Group<'a> {
    pub fn build(number: u64, cache: &'a Path) -> Self {
        let group = Self { library: Library::generate(number), sandbox: Sandbox::new(), cache, has_failed: false };
        group.library.write(&group.sandbox);
        group.sandbox.sh(&format!("{}cd library\nbuild_library", group.definitions()));
        group
    }

    /// Returns the shell's definitions that all seeds of the group share.
    fn definitions(&self) -> String {
        let steps = "source \"$ROOT/llvm-tests/differential/support/unused_kernel_steps.sh\"";
        format!("{steps}\nPLATFORM={}\n{}", self.library.platform.name(), self.library.compile_function())
    }

    /// Tries one seed, and prints a line about it. `link_step` is the shell command that links with offlink.
    pub fn try_seed(&self, seed: u64, link_step: &str) -> Result<Counts, Failure> {
        let trial = Trial { group: self, link: Link::generate(&self.library, seed), directory: format!("seed-{seed}") };
        trial.write();

        let outcome = trial.check(link_step, self.library.runs(seed));

        let lto = self.library.lto_flag.unwrap_or("no host LTO");
        let description = format!("seed {seed}, {}, {lto}, {}", self.library.platform.name(), trial.link.describe());
        match &outcome {
            Ok(counts) => println!("{description}: {counts:?}"),
            Err(Failure { fault, reason }) => println!("{description}: {fault:?}: {reason}"),
        }
        outcome
    }

    /// Leaves the sandbox on the disk, for the sake of this seed.
    pub fn keep_files(&mut self, seed: u64) {
        self.has_failed = true;
        println!("    its files and commands.sh are kept in {}", self.sandbox.path(&format!("seed-{seed}")).display());
    }

    /// Removes the sandbox, unless it is to be kept.
    pub fn finish(self) {
        if self.has_failed {
            std::mem::forget(self.sandbox);
        }
    }
}

struct Trial<'a> {
    group: &'a Group<'a>,
    link: Link,
    /// The seed's directory in the sandbox.
    directory: String,
}

impl Trial<'_> {
    fn write(&self) {
        let root = env!("CARGO_MANIFEST_DIR");
        let llvm = env!("OFFLINK_LLVM_PREFIX");
        let prelude = format!(
            "if [[ ! -v LLVM ]]; then\n  ROOT='{root}' V={MAJOR} OFFLINK_LLVM_PREFIX='{llvm}'\n  \
             source \"$ROOT/llvm-tests/support/prelude.sh\"\nfi\n"
        );
        let commands = prelude + &self.group.definitions() + &self.link.definitions();
        self.group.sandbox.write(&format!("{}/commands.sh", self.directory), commands);
        self.link.write(&self.group.sandbox, &self.directory);
    }

    /// Runs steps of `unused_kernel_steps.sh` in the seed's directory. Returns their output, as an error if one fails.
    fn run_steps(&self, steps: &str) -> Result<String, String> {
        let cache = self.group.cache.display();
        let script = format!("cd {}; OFFLINK_CACHE_DIR='{cache}'; source commands.sh\n{steps}", self.directory);
        match self.group.sandbox.try_sh(&script) {
            (Some(0), output) => Ok(output),
            (status, output) => Err(format!("status {status:?}: {}", output.trim_end())),
        }
    }

    fn has(&self, name: &str) -> bool {
        self.group.sandbox.path(&format!("{}/{name}", self.directory)).exists()
    }

    fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.group.sandbox.read(&format!("{}/{name}", self.directory))).unwrap()
    }

    fn check(&self, link_step: &str, runs: bool) -> Result<Counts, Failure> {
        if let Err(reason) = self.run_steps(&format!("compile_main\nlink_oracle\n{link_step}")) {
            if !self.has("main.o") {
                return Err(Failure { fault: Fault::NotPrepared, reason });
            }
            return Err(self.blame(Fault::OfflinkCannotLink, reason));
        }

        let image = self.kernels_of_image();
        let needed = self.link.program.with_children(&self.kernels_of_oracle());
        let dead = self.link.dead_kernels();
        let launched = &self.link.reach.launched;

        require_none(&needed - &image, Fault::LiveKernelDropped, "the host linker keeps them, and the image does not")?;
        if runs {
            self.check_run("ours").map_err(|reason| self.blame(Fault::ProgramIsWrong, reason))?;
        }
        require_none(launched - &needed, Fault::OracleContradictsGenerator, "the host linker drops these live kernels")
            .map_err(|failure| self.blame(failure.fault, failure.reason))?;
        require_none(&dead & &needed, Fault::OracleContradictsGenerator, "the host linker keeps these dead kernels")?;
        require_none(&dead & &image, Fault::DeadKernelKept, "nothing reaches them, and the image has them")?;

        Ok(Counts {
            kept_by_oracle: needed.len(),
            kept_beyond_oracle: (&image - &needed).len(),
            dropped: (&self.link.linked_kernels() - &image).len(),
            known_dead: dead.len(),
            runs: usize::from(runs),
            launched: if runs { launched.len() } else { 0 },
        })
    }

    /// Returns a failure with `fault`, unless the control is wrong too.
    fn blame(&self, fault: Fault, reason: String) -> Failure {
        if let Err(control) = self.run_steps("link_control").and_then(|_| self.check_run("control")) {
            return Failure { fault: Fault::ControlFailsToo, reason: format!("{reason}\nthe control: {control}") };
        }
        if !self.has("oracle.symbols") {
            return Failure { fault: Fault::NotPrepared, reason };
        }
        Failure { fault, reason }
    }

    fn check_run(&self, program: &str) -> Result<(), String> {
        let printed = self.run_steps(&format!("run_program {program}"))?;
        if printed != self.link.expected {
            return Err(format!("the program prints {printed:?} for {:?}", self.link.expected));
        }
        Ok(())
    }

    /// Returns the kernels whose stub, handle or region ID the host linker has kept.
    fn kernels_of_oracle(&self) -> Kernels {
        let mut kernels = Kernels::new();
        for symbol in self.read_text("oracle.symbols").lines() {
            let identifies_kernel = if is_openmp(self.group.library.platform) {
                symbol.contains(".region_id")
            } else {
                !symbol.contains("offloading.entry")
            };
            if identifies_kernel {
                kernels.extend(kernel_number(symbol));
            }
        }
        kernels
    }

    fn kernels_of_image(&self) -> Kernels {
        let listing: Value = serde_json::from_str(&self.read_text("ours.json")).unwrap();
        let mut kernels = Kernels::new();
        for image in listing["images"].as_array().unwrap() {
            for kernel in image["kernels"].as_array().into_iter().flatten() {
                kernels.extend(kernel_number(kernel["symbol"].as_str().unwrap()));
            }
        }
        kernels
    }
}

fn require_none(kernels: Kernels, fault: Fault, why: &str) -> Result<(), Failure> {
    if kernels.is_empty() {
        return Ok(());
    }
    Err(Failure { fault, reason: format!("kernels {kernels:?}: {why}") })
}

/// Returns the number of the generated kernel that `symbol` belongs to, however that is mangled.
fn kernel_number(symbol: &str) -> Option<usize> {
    number_after(symbol, "kernel_").map(|number| number as usize)
}
