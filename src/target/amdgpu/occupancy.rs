//! How many wavefronts of a kernel fit on one SIMD, by the rules of LLVM's backend.

use crate::formats::figures::KernelResources;
use crate::target::occupancy::{KIB, LARGEST_BLOCK, Limit, Occupancy, tightest};

pub fn means_to_reach(wanted: &Occupancy, is_openmp: bool) -> String {
    let attribute = format!("amdgpu_waves_per_eu({})", wanted.warps);
    if is_openmp { format!("ompx_attribute(__attribute__(({attribute})))") } else { attribute }
}

pub fn of(processor: &str, figures: &KernelResources, launch_bound: Option<u32>) -> Option<Occupancy> {
    let block_size = launch_bound.unwrap_or(LARGEST_BLOCK);
    let number = processor.strip_prefix("gfx").filter(|number| number.is_ascii())?;
    let generation: u32 = number.get(..number.len().checked_sub(2)?)?.parse().ok()?;
    // With the registers of a SIMD and their granule, for wavefronts of 64.
    let (max_waves, registers, granule) = match (generation, number) {
        (9, "90a" | "940" | "941" | "942" | "950") => (8, 512, 8),
        (8 | 9, _) => (10, 256, 4),
        (10, "1010" | "1011" | "1012" | "1013") => (20, 512, 4),
        (_, "1100" | "1101" | "1151" | "1200" | "1201") => (16, 768, 12),
        (10 | 11, _) => (16, 512, 8),
        _ => return None,
    };
    let wave_size = figures.wavefront_size.unwrap_or(if generation < 10 { 64 } else { 32 }).clamp(32, 64);
    let scale = 64 / wave_size;
    let by_registers = (registers * scale / figures.registers?.max(1).next_multiple_of(granule * scale)).max(1);
    let by_scalar_registers = match figures.scalar_registers.filter(|_| generation < 10).unwrap_or(0) {
        0..=80 => max_waves,
        81..=88 => 9,
        89..=100 => 8,
        _ => 7,
    };
    let (simds, barriers, lds) = match figures.workgroup_processor_mode {
        _ if number == "950" => (4, 16, 160 * KIB),
        _ if generation < 10 => (4, 16, 64 * KIB),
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
