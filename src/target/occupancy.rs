//! How many warps of a kernel fit on one multiprocessor, by the rules of `cuda_occupancy.h` and of LLVM's AMDGPU backend.

use super::{Family, Target};
use crate::formats::fatbin::sm_number;
use crate::formats::figures::Figures;
use serde::{Deserialize, Serialize};

const WARP_SIZE: u32 = 32;
const LARGEST_BLOCK: u32 = 1024;
const KIB: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    /// The hardware holds no more warps.
    None,
    BlockSize,
    Registers,
    ScalarRegisters,
    SharedMemory,
    Barriers,
}

impl Limit {
    pub fn describe(self) -> &'static str {
        match self {
            Self::None => "",
            Self::BlockSize => "block size",
            Self::Registers => "registers",
            Self::ScalarRegisters => "scalar registers",
            Self::SharedMemory => "shared memory",
            Self::Barriers => "barriers",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occupancy {
    pub percent: f64,
    /// Warps on a multiprocessor for NVIDIA, wavefronts on a SIMD for AMD.
    pub warps: u32,
    pub max_warps: u32,
    /// The launch bound, or else the size that gives the most warps.
    pub block_size: u32,
    pub limited_by: Limit,
}

/// `None` for a processor that is not in the tables, or without the figures.
pub fn of(target: &Target, figures: &Figures) -> Option<Occupancy> {
    let is_possible = |figure: Option<u32>, most| figure.is_none_or(|figure| figure <= most);
    if !is_possible(figures.registers, 1024) || !is_possible(figures.shared_bytes, 1024 * KIB) {
        return None;
    }
    let bound = figures.max_threads.map(|threads| threads.clamp(1, LARGEST_BLOCK));
    match (target.family(), bound) {
        (Family::Nvptx, Some(bound)) => nvidia(sm_number(&target.arch)?, figures, bound),
        (Family::Nvptx, None) => {
            let sizes = (1..=LARGEST_BLOCK / WARP_SIZE).map(|warps| warps * WARP_SIZE);
            sizes.filter_map(|size| nvidia(sm_number(&target.arch)?, figures, size)).max_by_key(|fit| fit.warps)
        }
        (Family::Amdgpu, _) => amd(target.processor(), figures, bound.unwrap_or(LARGEST_BLOCK)),
        _ => None,
    }
}

/// Of equal limits, the first counts.
fn tightest(limits: &[(Limit, u32)], max_warps: u32, block_size: u32) -> Option<Occupancy> {
    let (limited_by, warps) =
        [(Limit::None, max_warps)].iter().chain(limits).copied().min_by_key(|&(_, warps)| warps)?;
    let percent = (f64::from(warps) * 1000.0 / f64::from(max_warps)).round() / 10.0;
    Some(Occupancy { percent, warps, max_warps, block_size, limited_by })
}

fn nvidia(sm: u32, figures: &Figures, block_size: u32) -> Option<Occupancy> {
    let (max_warps, max_blocks, shared_memory, barriers_per_block) = match sm {
        50 | 53 | 60 | 62 => (64, 32, 64 * KIB, 2),
        52 | 61 | 70 | 72 => (64, 32, 96 * KIB, 2),
        75 => (32, 16, 64 * KIB, 2),
        80 => (64, 32, 164 * KIB, 2),
        86 => (48, 16, 100 * KIB, 1),
        87 => (48, 16, 164 * KIB, 1),
        89 | 120 | 121 => (48, 24, 100 * KIB, 1),
        90 | 100 | 103 => (64, 32, 228 * KIB, 2),
        101 | 110 => (48, 24, 228 * KIB, 1),
        _ => return None,
    };
    let warps = block_size.div_ceil(WARP_SIZE);
    let partitions = if sm == 60 { 2 } else { 4 };
    let registers_per_warp = (figures.registers?.max(1) * WARP_SIZE).next_multiple_of(256);
    let by_registers = 64 * KIB / partitions / registers_per_warp * partitions / warps;
    // The driver keeps 1 KiB of each block's. From sm_90 on, a cubin that uses shared memory counts it in.
    let shared = match figures.shared_bytes? {
        bytes if sm >= 90 => bytes.max(KIB).next_multiple_of(128),
        bytes if sm >= 80 => (bytes + KIB).next_multiple_of(128),
        bytes => bytes.next_multiple_of(256),
    };
    let barriers = figures.barriers.filter(|_| sm >= 90).unwrap_or(0);
    let blocks = [
        (Limit::Registers, by_registers),
        (Limit::SharedMemory, shared_memory.checked_div(shared).unwrap_or(max_blocks)),
        (Limit::Barriers, (max_blocks * barriers_per_block).checked_div(barriers).unwrap_or(max_blocks)),
        (Limit::BlockSize, max_blocks.min(max_warps / warps)),
    ];
    tightest(&blocks.map(|(limit, blocks)| (limit, blocks * warps)), max_warps, block_size)
}

fn amd(processor: &str, figures: &Figures, block_size: u32) -> Option<Occupancy> {
    let number = processor.strip_prefix("gfx").filter(|number| number.is_ascii())?;
    let major: u32 = number.get(..number.len().checked_sub(2)?)?.parse().ok()?;
    // With the registers of a SIMD and their granule, for wavefronts of 64.
    let (max_waves, registers, granule) = match (major, number) {
        (9, "90a" | "940" | "941" | "942" | "950") => (8, 512, 8),
        (8 | 9, _) => (10, 256, 4),
        (10, "1010" | "1011" | "1012" | "1013") => (20, 512, 4),
        (_, "1100" | "1101" | "1151" | "1200" | "1201") => (16, 768, 12),
        (10 | 11, _) => (16, 512, 8),
        _ => return None,
    };
    let wave_size = figures.wavefront_size.unwrap_or(if major < 10 { 64 } else { 32 }).clamp(32, 64);
    let scale = 64 / wave_size;
    let by_registers = (registers * scale / figures.registers?.max(1).next_multiple_of(granule * scale)).max(1);
    let by_scalar_registers = match figures.scalar_registers.filter(|_| major < 10).unwrap_or(0) {
        0..=80 => max_waves,
        81..=88 => 9,
        89..=100 => 8,
        _ => 7,
    };
    let (simds, barriers, lds) = match figures.workgroup_processor_mode {
        _ if number == "950" => (4, 16, 160 * KIB),
        _ if major < 10 => (4, 16, 64 * KIB),
        Some(false) => (2, 16, 64 * KIB),
        _ => (4, 32, 128 * KIB),
    };
    let waves = block_size.div_ceil(wave_size);
    let groups = if waves == 1 { max_waves * simds } else { (max_waves * simds / waves).min(barriers) };
    let per_simd = |groups: u32| (groups * waves).div_ceil(simds).max(1);
    let limits = [
        (Limit::Registers, by_registers),
        (Limit::ScalarRegisters, by_scalar_registers),
        (Limit::SharedMemory, per_simd(lds / figures.shared_bytes?.max(1))),
        (Limit::BlockSize, per_simd(groups)),
    ];
    tightest(&limits, max_waves, block_size)
}
