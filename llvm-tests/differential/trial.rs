//! Builds a seeded program for one platform, runs it, and says who is at fault if it prints the wrong thing.
//!
//! `OFFLINK_TEST_SEEDS=FIRST..END` tries other seeds than the usual ones. `--nocapture` shows a line for each.

use crate::support::platform::Platform;
use crate::support::{Sandbox, number_after};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// A kernel of an archive member that nothing needs.
pub const UNWANTED_KERNEL: &str = "unwanted";

/// Sources are a name with no `.cpp`, and a text.
pub struct Program {
    /// The text of `program.h`.
    pub header: String,
    /// Their objects are on the link line, in this order.
    pub named: Vec<(String, String)>,
    /// Theirs are in an archive, which comes last.
    pub archived: Vec<(String, String)>,
    /// A part of each kernel's symbol.
    pub kernels: Vec<String>,
}

impl Program {
    pub fn sources(&self) -> impl Iterator<Item = &(String, String)> {
        self.named.iter().chain(&self.archived)
    }

    pub fn write(&self, sandbox: &Sandbox) {
        sandbox.write("program.h", &self.header);
        self.sources().for_each(|(name, text)| sandbox.write(&format!("{name}.cpp"), text));
    }
}

/// Writes a program's files, and gives it with what it must print.
pub type Author = fn(&mut Rng, Platform, &Sandbox) -> (Program, String);

pub fn chosen_seeds() -> Option<Range<u64>> {
    let range = std::env::var("OFFLINK_TEST_SEEDS").ok()?;
    let (first, end) = range.split_once("..").expect("OFFLINK_TEST_SEEDS is FIRST..END");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

/// Tries the seeds of one parity. Two tests share the seeds, so that two cores do.
pub fn try_seeds(usual: Range<u64>, parity: u64, author: Author) {
    let chosen = chosen_seeds();
    let mut seeds_of: BTreeMap<Verdict, Vec<u64>> = BTreeMap::new();
    for seed in chosen.clone().unwrap_or(usual).filter(|seed| seed % 2 == parity) {
        let verdict = std::panic::catch_unwind(|| try_seed(seed, author)).unwrap_or_else(|_| {
            println!("seed {seed}: {}", Verdict::NotPrepared);
            Verdict::NotPrepared
        });
        seeds_of.entry(verdict).or_default().push(seed);
    }
    seeds_of.iter().for_each(|(verdict, seeds)| println!("{verdict}: {} seeds", seeds.len()));
    seeds_of.remove(&Verdict::Right);
    assert!(seeds_of.remove(&Verdict::RightInPieces).is_some() || chosen.is_some(), "no call crossed between pieces");
    // A long run meets faults of LLVM and of the emulators. The usual seeds must all test something.
    if chosen.is_some() {
        seeds_of.remove(&Verdict::ControlFailsToo);
    }
    assert!(seeds_of.is_empty(), "seeds that failed: {seeds_of:?}");
}

#[cfg(feature = "llvm19")]
pub fn assert_right(seed: u64, author: Author) {
    assert!(try_seed(seed, author) <= Verdict::RightInPieces, "seed {seed}");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Right,
    RightInPieces,
    OfflinkIsWrong,
    ControlFailsToo,
    NotPrepared,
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

fn try_seed(seed: u64, author: Author) -> Verdict {
    // In turn, so that any few seeds cover all.
    let platform = Platform::ALL[seed as usize % Platform::ALL.len()];
    let (mut random, sandbox) = (Rng::with_seed(seed), Sandbox::new());
    let (program, expected) = author(&mut random.fork(), platform, &sandbox);
    let options = Options::choose(&mut random, platform, &program);
    let trial = Trial { sandbox, platform, program, options, expected };
    trial.compile();
    let (verdict, reason) = trial.judge();
    println!("seed {seed}, {}, {}: {verdict}{reason}", platform.name(), trial.options);
    if verdict > Verdict::RightInPieces {
        trial.keep_files();
    }
    verdict
}

struct Options {
    /// For each source.
    compile: Vec<String>,
    link: String,
    slice_mode: &'static str,
    /// Whether a second link, from the cache, is compared with the first.
    relinks: bool,
    /// These programs are too small to be cut into pieces unless offlink is told to.
    piece_size: Option<u32>,
}

impl Options {
    fn choose(random: &mut Rng, platform: Platform, program: &Program) -> Self {
        let is_mixed = random.u32(..3) == 0;
        let any_flags = |random: &mut Rng| {
            let level = random.choice(["-O0", "-O1", "-O2", "-O2", "-O3"]).unwrap();
            let debug = random.choice(["", "", " -gline-tables-only", " -g"]).unwrap();
            // Only unoptimized PTX has DWARF, and ptxas rejects it beside code that has none.
            let debug = if is_mixed && level == "-O0" && matches!(platform, Platform::Cuda | Platform::OpenMpNvidia) {
                ""
            } else {
                debug
            };
            format!("{level}{debug}")
        };
        let common = any_flags(random);
        let mut flags = || if is_mixed { any_flags(random) } else { common.clone() };
        let compile = program.sources().map(|_| flags()).collect();
        let mut link = flags();
        // Below -O2, LLVM 19's backends crash on OpenMP's device runtime, or write PTX that ptxas rejects.
        if matches!(platform, Platform::OpenMpAmd | Platform::OpenMpNvidia) {
            link = link.replace("-O0", "-O2").replace("-O1", "-O2");
        }
        let slice_mode = match random.u32(..10) {
            0 => "none",
            1 | 2 => "auto",
            _ => "kernel",
        };
        Self {
            compile,
            link,
            slice_mode,
            relinks: random.u32(..4) == 0,
            piece_size: random.choice([None, Some(1), Some(1), Some(100)]).unwrap(),
        }
    }
}

impl fmt::Display for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "compile [{}], link [{}], slice {}", self.compile.join(", "), self.link, self.slice_mode)?;
        self.piece_size.map_or(Ok(()), |size| write!(formatter, ", pieces of {size}"))
    }
}

struct Trial {
    sandbox: Sandbox,
    platform: Platform,
    program: Program,
    options: Options,
    expected: String,
}

impl Trial {
    fn compile_script(&self) -> String {
        let mut script = String::new();
        for ((name, _), flags) in self.program.sources().zip(&self.options.compile) {
            script += &format!("compile_for {flags} -I\"$FIXTURES/generated\" {name}.cpp\n");
        }
        for (name, _) in &self.program.archived {
            script += &format!("ar rc librest.a {name}.o\n");
        }
        script
    }

    fn link_command(&self) -> String {
        let objects: String = self.program.named.iter().map(|(name, _)| format!(" {name}.o")).collect();
        let archive = if self.program.archived.is_empty() { "" } else { " librest.a" };
        format!("link_for {}{objects}{archive}", self.options.link)
    }

    fn sliced_link_command(&self) -> String {
        let pieces = self.options.piece_size.map(|size| format!(",--offlink-piece-size={size}")).unwrap_or_default();
        format!("{} -Wl,--offlink-stats,--offlink-slice={}{pieces}", self.link_command(), self.options.slice_mode)
    }

    /// Each piece is a job beside those of the slices.
    fn was_cut_into_pieces(&self) -> bool {
        let log = String::from_utf8_lossy(&self.sandbox.read("app.log")).into_owned();
        number_after(&log, "cache misses:") > number_after(&log, "offlink: slices:")
    }

    fn compile(&self) {
        self.sandbox.on(self.platform, &self.compile_script());
    }

    /// The verdict, and the end of its line.
    fn judge(&self) -> (Verdict, String) {
        let fault = match self.check_run(&self.sliced_link_command(), "app") {
            Ok(()) => self.check_kernels().and_then(|()| self.check_relink()),
            Err(fault) => match self.check_run(&format!("peer {}", self.link_command()), "control") {
                Ok(()) => Err(fault),
                Err(control) => return (Verdict::ControlFailsToo, format!(": {control}; offlink's {fault}")),
            },
        };
        match fault {
            Ok(()) if self.was_cut_into_pieces() => (Verdict::RightInPieces, String::new()),
            Ok(()) => (Verdict::Right, String::new()),
            Err(fault) => (Verdict::OfflinkIsWrong, format!(": {fault}")),
        }
    }

    fn try_sh(&self, script: &str) -> (Option<i32>, String) {
        self.sandbox.try_sh(&format!("PLATFORM={}\n{script}", self.platform.name()))
    }

    fn check_run(&self, link: &str, output: &str) -> Result<(), String> {
        // A wrong kernel may never end. libomp warns when it has fewer threads than a region asks for.
        let run = format!("KMP_WARNINGS=0 run_on timeout 300 ./{output}");
        let (status, printed) = self.try_sh(&format!("{link} -o {output} &>{output}.log; {run}"));
        if !self.sandbox.path(output).exists() {
            let log = String::from_utf8_lossy(&self.sandbox.read(&format!("{output}.log"))).into_owned();
            let cause =
                log.lines().find(|line| line.contains("error:") || line.contains("ERROR:")).or(log.lines().next());
            return Err(format!("link fails: {}", cause.unwrap_or_default()));
        }
        if (status, &printed) == (Some(0), &self.expected) {
            return Ok(());
        }
        self.sandbox.write(&format!("{output}.printed"), &printed);
        let mut expected = self.expected.lines();
        Err(match printed.lines().map(|line| (line, expected.next())).find(|&(line, right)| Some(line) != right) {
            Some((line, right)) => format!("program prints `{line}` for `{}`", right.unwrap_or_default()),
            None => format!("program ends early or badly, with status {status:?}"),
        })
    }

    fn check_kernels(&self) -> Result<(), String> {
        let listed = self.sandbox.kernels("app").concat();
        let count = |name: &str| listed.split(' ').filter(|symbol| symbol.contains(name)).count();
        if self.program.kernels.iter().all(|name| count(name) == 1) && count(UNWANTED_KERNEL) == 0 {
            return Ok(());
        }
        Err(format!("image has the kernels {listed}"))
    }

    fn check_relink(&self) -> Result<(), String> {
        if !self.options.relinks {
            return Ok(());
        }
        match self.try_sh(&format!("{} -o cached; cmp app cached", self.sliced_link_command())) {
            (Some(0), _) => Ok(()),
            (_, printed) => Err(format!("cached link differs: {}", printed.lines().last().unwrap_or_default())),
        }
    }

    fn keep_files(self) {
        let (platform, compile, link) = (self.platform.name(), self.compile_script(), self.sliced_link_command());
        self.sandbox.write("commands.sh", format!("PLATFORM={platform}\n{compile}{link} -o app\nrun_on ./app\n"));
        self.sandbox.write("expected", &self.expected);
        println!("    its files and commands.sh are kept in {}", self.sandbox.path("").display());
        std::mem::forget(self.sandbox);
    }
}
