//! Builds a seeded program for one platform, runs it, and says who is at fault if it prints the wrong thing.
//!
//! A seed also picks the options. Among them are how finely offlink divides the program into slices, each a closed program
//! of a few kernels, and whether it cuts those into pieces for code generation. If the program is wrong, the control is
//! the same link by `clang-linker-wrapper`.
//!
//! `OFFLINK_TEST_SEEDS=FIRST..END` tries other seeds than the usual ones. `--nocapture` shows a line for each.

use crate::support::platform::Platform;
use crate::support::{Sandbox, number_after};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// The name of a kernel in an archive member that nothing refers to, so that the link must not extract it.
pub const UNWANTED_KERNEL: &str = "unwanted";

pub struct Source {
    /// The file's name without `.cpp`.
    pub name: String,
    pub text: String,
}

pub struct Program {
    /// The text of `program.h`.
    pub header: String,
    /// The sources whose objects are on the link's command line, in that order.
    pub linked: Vec<Source>,
    /// The sources whose objects are in an archive, which comes last.
    pub archived: Vec<Source>,
    /// A substring of each kernel's symbol.
    pub kernels: Vec<String>,
}

impl Program {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.linked.iter().chain(&self.archived)
    }

    pub fn write(&self, sandbox: &Sandbox) {
        sandbox.write("program.h", &self.header);
        for source in self.sources() {
            sandbox.write(&format!("{}.cpp", source.name), &source.text);
        }
    }
}

/// A function that writes a random program's files, and returns the program and what it must print.
pub type WriteProgram = fn(&mut Rng, Platform, &Sandbox) -> (Program, String);

/// Returns the seeds that `OFFLINK_TEST_SEEDS` asks for, if it is set.
pub fn chosen_seeds() -> Option<Range<u64>> {
    let range = std::env::var("OFFLINK_TEST_SEEDS").ok()?;
    let (first, end) = range.split_once("..").expect("OFFLINK_TEST_SEEDS is FIRST..END");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

/// Tries the even or the odd seeds, and panics if any fails. Two tests share the seeds, so that two cores do.
pub fn try_seeds(usual: Range<u64>, parity: u64, write_program: WriteProgram) {
    let chosen = chosen_seeds();
    let mut seeds_by_verdict: BTreeMap<Verdict, Vec<u64>> = BTreeMap::new();
    for seed in chosen.clone().unwrap_or(usual).filter(|seed| seed % 2 == parity) {
        let verdict = match std::panic::catch_unwind(|| try_seed(seed, write_program)) {
            Ok(verdict) => verdict,
            Err(_) => {
                println!("seed {seed}: {}", Verdict::NotPrepared);
                Verdict::NotPrepared
            }
        };
        seeds_by_verdict.entry(verdict).or_default().push(seed);
    }
    for (verdict, seeds) in &seeds_by_verdict {
        println!("{verdict}: {} seeds", seeds.len());
    }

    // A long run meets bugs of LLVM and of the emulators. The usual seeds must all test something.
    if chosen.is_some() {
        seeds_by_verdict.remove(&Verdict::ControlFailsToo);
    } else {
        assert!(seeds_by_verdict.contains_key(&Verdict::RightInPieces), "no call crossed between pieces");
    }
    seeds_by_verdict.retain(|verdict, _| !verdict.is_right());
    assert!(seeds_by_verdict.is_empty(), "seeds that failed: {seeds_by_verdict:?}");
}

/// Panics unless the program of one seed is right.
#[cfg(any(feature = "llvm19", feature = "llvm21", feature = "llvm22"))]
pub fn assert_right(seed: u64, write_program: WriteProgram) {
    assert!(try_seed(seed, write_program).is_right(), "seed {seed}");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Right,
    RightInPieces,
    OfflinkIsWrong,
    ControlFailsToo,
    NotPrepared,
}

impl Verdict {
    fn is_right(self) -> bool {
        matches!(self, Self::Right | Self::RightInPieces)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Right => "right",
            Self::RightInPieces => "right, with calls between pieces",
            Self::OfflinkIsWrong => "offlink is wrong",
            Self::ControlFailsToo => "the control fails too",
            Self::NotPrepared => "the program could not be prepared",
        })
    }
}

/// Why a seed's program is not right.
struct Failure {
    verdict: Verdict,
    reason: String,
}

impl Failure {
    fn in_offlink(reason: String) -> Self {
        Self { verdict: Verdict::OfflinkIsWrong, reason }
    }
}

/// Builds and runs the program of one seed, and prints a line about it. Keeps the files if it is wrong.
fn try_seed(seed: u64, write_program: WriteProgram) -> Verdict {
    // Seeds take the platforms in turn, so that any few seeds cover all.
    let platform = Platform::ALL[seed as usize % Platform::ALL.len()];
    let mut random = Rng::with_seed(seed);
    let sandbox = Sandbox::new();
    let (program, expected) = write_program(&mut random.fork(), platform, &sandbox);
    let options = Options::choose(&mut random, platform, &program);
    let description = format!("seed {seed}, {}, {options}", platform.name());

    let trial = Trial { sandbox, platform, program, options, expected };
    trial.compile();
    match trial.link_and_check() {
        Ok(()) => {
            let verdict = if trial.was_cut_into_pieces() { Verdict::RightInPieces } else { Verdict::Right };
            println!("{description}: {verdict}");
            verdict
        }
        Err(Failure { verdict, reason }) => {
            println!("{description}: {verdict}: {reason}");
            trial.keep_files();
            verdict
        }
    }
}

struct Options {
    /// The compiler's flags for each source, in the order of `Program::sources`.
    compile_flags: Vec<String>,
    link_flags: String,
    slice_mode: &'static str,
    /// Whether a second link, from the cache, is compared with the first.
    relinks: bool,
    /// The value of `--offlink-piece-size`. Without one, these programs are too small to be cut into pieces.
    piece_size: Option<u32>,
    /// The value of `--offlink-shard-size`. Without one, these programs are too small to be optimized as shards.
    shard_size: Option<u32>,
}

impl Options {
    fn choose(random: &mut Rng, platform: Platform, program: &Program) -> Self {
        // In a mixed build, each source and the link have flags of their own.
        let is_mixed = random.u32(..3) == 0;
        let common_flags = choose_flags(random, platform, is_mixed);
        let mut compile_flags = vec![common_flags.clone(); program.sources().count()];
        let mut link_flags = common_flags;
        if is_mixed {
            for flags in &mut compile_flags {
                *flags = choose_flags(random, platform, is_mixed);
            }
            link_flags = choose_flags(random, platform, is_mixed);
        }

        // Below -O2, LLVM 19's backends crash on OpenMP's device runtime, or write PTX that ptxas rejects.
        if matches!(platform, Platform::OpenMpAmd | Platform::OpenMpNvidia) {
            link_flags = link_flags.replace("-O0", "-O2").replace("-O1", "-O2");
        }

        let slice_mode = match random.u32(..10) {
            0 => "none",
            1 | 2 => "auto",
            _ => "kernel",
        };
        let relinks = random.u32(..4) == 0;
        let piece_size = random.choice([None, Some(1), Some(1), Some(100)]).unwrap();
        let shard_size = random.choice([None, Some(1), Some(1), Some(100)]).unwrap();
        Self { compile_flags, link_flags, slice_mode, relinks, piece_size, shard_size }
    }
}

/// Returns a random optimization level, sometimes with a flag for debug information.
fn choose_flags(random: &mut Rng, platform: Platform, is_mixed: bool) -> String {
    let level = random.choice(["-O0", "-O1", "-O2", "-O2", "-O3"]).unwrap();
    let debug = random.choice(["", "", " -gline-tables-only", " -g"]).unwrap();

    // Only unoptimized PTX has DWARF, and ptxas rejects it beside code that has none.
    if is_mixed && level == "-O0" && matches!(platform, Platform::Cuda | Platform::OpenMpNvidia) {
        return level.to_owned();
    }
    format!("{level}{debug}")
}

impl fmt::Display for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let compile_flags = self.compile_flags.join(", ");
        write!(formatter, "compile [{compile_flags}], link [{}], slice {}", self.link_flags, self.slice_mode)?;
        if let Some(size) = self.piece_size {
            write!(formatter, ", pieces of {size}")?;
        }
        if let Some(size) = self.shard_size {
            write!(formatter, ", shards of {size}")?;
        }
        Ok(())
    }
}

/// One seed's program, written into a sandbox.
struct Trial {
    sandbox: Sandbox,
    platform: Platform,
    program: Program,
    options: Options,
    /// What the program must print.
    expected: String,
}

impl Trial {
    fn compile_script(&self) -> String {
        let mut script = String::new();
        for (source, flags) in self.program.sources().zip(&self.options.compile_flags) {
            script += &format!("compile_for {flags} -I\"$FIXTURES/generated\" {}.cpp\n", source.name);
        }
        for source in &self.program.archived {
            script += &format!("ar rc librest.a {}.o\n", source.name);
        }
        script
    }

    /// Returns the link's command line without offlink's own options, and without an output.
    fn link_command(&self) -> String {
        let mut command = format!("link_for {}", self.options.link_flags);
        for source in &self.program.linked {
            command += &format!(" {}.o", source.name);
        }
        if !self.program.archived.is_empty() {
            command += " librest.a";
        }
        command
    }

    fn offlink_command(&self) -> String {
        let mut command =
            format!("{} -Wl,--offlink-stats,--offlink-slice={}", self.link_command(), self.options.slice_mode);
        if let Some(size) = self.options.piece_size {
            command += &format!(",--offlink-piece-size={size}");
        }
        if let Some(size) = self.options.shard_size {
            command += &format!(",--offlink-shard-size={size}");
        }
        command
    }

    /// Returns whether the first link compiled more jobs than it had slices. Each further job is a shard or a piece.
    fn was_cut_into_pieces(&self) -> bool {
        let log = self.read_text("app.log");
        number_after(&log, "cache misses:") > number_after(&log, "offlink: slices:")
    }

    fn compile(&self) {
        self.sandbox.on(self.platform, &self.compile_script());
    }

    /// Links with offlink and runs every check. Builds the control only if offlink's program is wrong.
    fn link_and_check(&self) -> Result<(), Failure> {
        if let Err(reason) = self.check_run(&self.offlink_command(), "app") {
            if let Err(control_reason) = self.check_run(&format!("peer {}", self.link_command()), "control") {
                let reason = format!("{control_reason}; offlink's {reason}");
                return Err(Failure { verdict: Verdict::ControlFailsToo, reason });
            }
            return Err(Failure::in_offlink(reason));
        }

        self.check_kernels().map_err(Failure::in_offlink)?;
        if self.options.relinks {
            self.check_relink().map_err(Failure::in_offlink)?;
        }
        Ok(())
    }

    fn try_sh(&self, script: &str) -> (Option<i32>, String) {
        self.sandbox.try_sh(&format!("PLATFORM={}\n{script}", self.platform.name()))
    }

    fn read_text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.sandbox.read(name)).into_owned()
    }

    /// Links the program `output` with the command `link`, runs it, and checks what it prints.
    fn check_run(&self, link: &str, output: &str) -> Result<(), String> {
        // A wrong kernel may never end. libomp warns when it has fewer threads than a region asks for.
        let run = format!("KMP_WARNINGS=0 run_on timeout 300 ./{output}");
        let (status, printed) = self.try_sh(&format!("{link} -o {output} &>{output}.log; {run}"));

        if !self.sandbox.path(output).exists() {
            let log = self.read_text(&format!("{output}.log"));
            let first_error = log.lines().find(|line| line.contains("error:") || line.contains("ERROR:"));
            let cause = first_error.or(log.lines().next()).unwrap_or_default();
            return Err(format!("link fails: {cause}"));
        }
        if status == Some(0) && printed == self.expected {
            return Ok(());
        }

        self.sandbox.write(&format!("{output}.printed"), &printed);
        let mut expected_lines = self.expected.lines();
        for line in printed.lines() {
            let expected_line = expected_lines.next();
            if expected_line != Some(line) {
                return Err(format!("program prints `{line}` for `{}`", expected_line.unwrap_or_default()));
            }
        }
        Err(format!("program ends early or badly, with status {status:?}"))
    }

    /// Checks that the image has each of the program's kernels once, and not the unwanted one.
    fn check_kernels(&self) -> Result<(), String> {
        let listed = self.sandbox.kernels("app").concat();
        let count = |name: &str| listed.split(' ').filter(|symbol| symbol.contains(name)).count();
        if self.program.kernels.iter().all(|name| count(name) == 1) && count(UNWANTED_KERNEL) == 0 {
            return Ok(());
        }
        Err(format!("image has the kernels {listed}"))
    }

    /// Checks that a second link, from the cache, gives the bytes of the first.
    fn check_relink(&self) -> Result<(), String> {
        match self.try_sh(&format!("{} -o cached; cmp app cached", self.offlink_command())) {
            (Some(0), _) => Ok(()),
            (_, printed) => Err(format!("cached link differs: {}", printed.lines().last().unwrap_or_default())),
        }
    }

    /// Leaves the sandbox on the disk, with the commands that repeat the trial and the output that they should give.
    fn keep_files(self) {
        let platform = self.platform.name();
        let compile = self.compile_script();
        let link = self.offlink_command();
        self.sandbox.write("commands.sh", format!("PLATFORM={platform}\n{compile}{link} -o app\nrun_on ./app\n"));
        self.sandbox.write("expected", &self.expected);

        println!("    its files and commands.sh are kept in {}", self.sandbox.path("").display());
        std::mem::forget(self.sandbox);
    }
}
