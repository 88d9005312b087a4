//! The processor and the options with which a seed's program is compiled and linked.

use crate::support::MAJOR;
use crate::support::platform::Platform;
use fastrand::Rng;
use std::fmt;

/// Processors that count their registers in the same way.
struct Generation {
    /// The processors from which a seed picks one.
    processors: &'static [&'static str],
    /// The first LLVM that can compile for all of these processors.
    first_llvm: u32,
    is_emulated: bool,
}

/// Returns a generation that has no emulator, and that LLVM supports from version `first_llvm` on.
const fn since(first_llvm: u32, processors: &'static [&'static str]) -> Generation {
    Generation { processors, first_llvm, is_emulated: false }
}

/// Returns a generation whose programs also run on an emulator.
const fn emulated(processors: &'static [&'static str]) -> Generation {
    Generation { processors, first_llvm: 19, is_emulated: true }
}

/// The generations, which seeds take in turn. `gfx802` and `gfx805` have a bug that fixes their count of SGPRs.
const GENERATIONS: &[Generation] = &[
    since(19, &["gfx600", "gfx601", "gfx602"]),
    since(19, &["gfx700", "gfx701", "gfx704"]),
    since(19, &["gfx801", "gfx801:xnack-", "gfx802", "gfx803", "gfx805", "gfx810:xnack+"]),
    since(19, &["gfx900", "gfx900:xnack-", "gfx902:xnack+", "gfx906", "gfx906:xnack-", "gfx90c"]),
    since(19, &["gfx908", "gfx908:xnack-", "gfx908:sramecc+:xnack+"]),
    since(19, &["gfx90a", "gfx90a:xnack-", "gfx90a:xnack+"]),
    emulated(&["gfx90a"]),
    emulated(&["gfx90a"]),
    since(19, &["gfx942", "gfx942:xnack-", "gfx942:xnack+"]),
    since(20, &["gfx950", "gfx950:xnack-", "gfx9-4-generic"]),
    since(19, &["gfx1010", "gfx1010:xnack-", "gfx1012:xnack+", "gfx1013"]),
    since(19, &["gfx1030", "gfx1031", "gfx1036"]),
    since(19, &["gfx1100", "gfx1102", "gfx1103", "gfx1150", "gfx1151"]),
    since(19, &["gfx1200", "gfx1201"]),
    since(22, &["gfx1250", "gfx1251"]),
    since(23, &["gfx1310", "gfx13-generic", "gfx12-5-generic"]),
    since(19, &["gfx9-generic", "gfx10-1-generic", "gfx10-3-generic", "gfx11-generic", "gfx12-generic"]),
    since(19, &["sm_50", "sm_52"]),
    since(19, &["sm_53", "sm_62"]),
    since(19, &["sm_60", "sm_61"]),
    since(19, &["sm_70", "sm_72"]),
    since(19, &["sm_75"]),
    emulated(&["sm_80"]),
    since(19, &["sm_86", "sm_87", "sm_89"]),
    since(19, &["sm_90", "sm_90a"]),
    since(20, &["sm_100", "sm_101"]),
    since(20, &["sm_120"]),
];

/// From this seed on, both links optimize their slices as shards, which are groups of functions.
pub const FIRST_SEED_WITH_SHARDS: u64 = 100_000;

/// How one seed's program is compiled and linked.
pub struct Build {
    pub platform: Platform,
    /// The processor's name, with its target features if it has any.
    pub processor: &'static str,
    /// Whether the program also runs on an emulator.
    pub runs: bool,
    pub compile_level: u32,
    pub link_level: u32,
    pub compile_flags: Vec<String>,
    pub llvm_options: Vec<String>,
    /// Whether the link keeps debug information.
    pub has_debug_info: bool,
    /// Whether the link asks for the `kernel-resource-usage` remarks.
    pub has_remarks: bool,
    pub slice_mode: &'static str,
    /// The value of `--piece-size` for the link that cuts its slices into pieces.
    pub piece_size: u32,
    /// The value of `--shard-size` for both links. With 0, each slice is optimized as one module.
    pub shard_size: u32,
}

impl Build {
    /// Picks a random processor of the seed's generation, and random options that suit it.
    pub fn choose(seed: u64, random: &mut Rng) -> Self {
        let known: Vec<&Generation> = GENERATIONS.iter().filter(|known| known.first_llvm <= MAJOR).collect();
        let generation = known[seed as usize % known.len()];
        let processor = *random.choice(generation.processors).unwrap();
        let level = random.choice([0, 1, 2, 2, 2, 3, 3]).unwrap();
        let mut build = Self {
            platform: if processor.starts_with("gfx") { Platform::Hip } else { Platform::Cuda },
            processor,
            runs: generation.is_emulated,
            compile_level: level,
            link_level: if random.u32(..5) == 0 { random.u32(0..=3) } else { level },
            compile_flags: Vec::new(),
            llvm_options: Vec::new(),
            has_debug_info: false,
            has_remarks: false,
            slice_mode: if random.u32(..6) == 0 { "kernel" } else { "auto" },
            piece_size: random.choice([1, 1, 1, 30, 100, 200, 400]).unwrap(),
            shard_size: 0,
        };
        if seed >= FIRST_SEED_WITH_SHARDS {
            build.shard_size = random.choice([1, 1, 100, 400]).unwrap();
            build.link_level = build.link_level.max(1);
        }
        if !build.has_flat_addresses() {
            // Only the optimizer turns generic pointers into ones that this processor can use.
            build.compile_level = build.compile_level.max(2);
            build.link_level = build.link_level.max(2);
        }
        if random.u32(..3) == 0 {
            build.compile_flags.push(random.choice(["-g", "-gline-tables-only"]).unwrap().to_owned());
            build.has_debug_info = true;
        }
        if build.is_amd() {
            build.choose_amd_options(random);
        }
        build
    }

    fn choose_amd_options(&mut self, random: &mut Rng) {
        let version = if self.runs {
            5
        } else if self.processor.ends_with("generic") {
            6
        } else {
            random.u32(4..=6)
        };
        self.compile_flags.push(format!("-mcode-object-version={version}"));
        let has_only_wave_32 = self.has_named_barriers() || self.processor.starts_with("gfx13");
        let has_two_wave_sizes = self.processor.starts_with("gfx1") && !has_only_wave_32;
        if has_two_wave_sizes && random.u32(..3) == 0 {
            self.compile_flags.push("-mwavefrontsize64".to_owned());
        }
        if has_two_wave_sizes && random.u32(..4) == 0 {
            self.compile_flags.push("-mcumode".to_owned());
        }
        for option in ["external-call-stack-size", "dynamic-stack-object-size"] {
            if random.u32(..8) == 0 {
                self.llvm_options.push(format!("-amdgpu-assume-{option}={}", 1024 * random.u32(1..=20)));
            }
        }
        if random.u32(..8) == 0 {
            self.llvm_options.push("-amdgpu-kernarg-preload-count=16".to_owned());
        }
        // Asking for remarks may change how offlink compiles, so some links go without.
        self.has_remarks = random.u32(..4) != 0;
    }

    pub fn is_amd(&self) -> bool {
        self.platform == Platform::Hip
    }

    pub fn has_flat_addresses(&self) -> bool {
        !self.processor.starts_with("gfx6")
    }

    pub fn has_named_barriers(&self) -> bool {
        self.processor.starts_with("gfx125") || self.processor == "gfx12-5-generic"
    }

    pub fn has_accumulation_registers(&self) -> bool {
        ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4"].iter().any(|start| self.processor.starts_with(start))
    }

    pub fn has_alloca(&self) -> bool {
        self.processor != "sm_50"
    }

    /// Returns whether an `alloca` may have a variable size. LLVM 19 for AMD takes an `alloca` outside the entry block only if its size is constant.
    pub fn has_alloca_of_any_size(&self) -> bool {
        !self.is_amd() || MAJOR > 19
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}, compile -O{}", self.processor, self.compile_level)?;
        for flag in &self.compile_flags {
            write!(formatter, " {flag}")?;
        }
        write!(formatter, ", link -O{}", self.link_level)?;
        for option in &self.llvm_options {
            write!(formatter, " {option}")?;
        }
        write!(formatter, ", slice {}, pieces of {}, shards of {}", self.slice_mode, self.piece_size, self.shard_size)
    }
}
