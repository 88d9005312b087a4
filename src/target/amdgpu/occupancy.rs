//! Computes how many wavefronts of a kernel fit on one SIMD, by the rules of LLVM's backend. Also names the attribute
//! with which the user can ask for more.

use super::Amdgpu;
use crate::formats::resources::KernelResources;
use crate::target::occupancy::{KIB, LARGEST_BLOCK, Limit, Occupancy, tightest};
use crate::target::{RegisterSetting, ReportAdvice, Target};

impl ReportAdvice for Amdgpu {
    fn stack_limit_setting(&self) -> &'static str {
        "hipLimitStackSize"
    }

    fn occupancy(&self, target: &Target, resources: &KernelResources, launch_bound: Option<u32>) -> Option<Occupancy> {
        compute(target.processor(), resources, launch_bound)
    }

    fn setting_for_occupancy(&self, wanted: &Occupancy, is_openmp: bool) -> Option<RegisterSetting> {
        let attribute = format!("amdgpu_waves_per_eu({})", wanted.warps);
        let text = if is_openmp { format!("ompx_attribute(__attribute__(({attribute})))") } else { attribute };
        Some(RegisterSetting { text, applies_to_all_kernels: false })
    }

    fn default_bound_limits_registers(&self, target: &Target, resources: &KernelResources) -> bool {
        const MAX_VECTOR_REGISTERS: u32 = 256;
        const SMALLEST_COMMON_STEP: u32 = 8;

        let Some(registers @ ..MAX_VECTOR_REGISTERS) = resources.registers else { return false };
        if resources.max_threads != Some(LARGEST_BLOCK) {
            return false;
        }
        // The bound is the cause if one workgroup would no longer fit with a few more registers.
        let more = KernelResources { registers: Some(registers + SMALLEST_COMMON_STEP), ..resources.clone() };
        let wave_size = resources.wavefront_size.unwrap_or(64);
        let simds = if wave_size == 32 && resources.workgroup_processor_mode == Some(false) { 2 } else { 4 };
        let occupancy = compute(target.processor(), &more, resources.max_threads);
        occupancy.is_some_and(|occupancy| occupancy.warps * simds * wave_size < LARGEST_BLOCK)
    }
}

/// The capacity of one SIMD. Registers are counted for wavefronts of 64.
struct Simd {
    max_waves: u32,
    registers: u32,
    /// Registers are allocated in multiples of this.
    granule: u32,
}

/// The capacity of the unit that runs a workgroup: a compute unit, or on RDNA a pair of them.
struct ComputeUnit {
    simds: u32,
    barriers: u32,
    lds_bytes: u32,
}

/// Returns the occupancy of a kernel that uses `resources`, if `processor` is in the tables and the usage is known.
/// `launch_bound` is the most threads in a workgroup. Without one, the largest possible workgroup is assumed.
pub fn compute(processor: &str, resources: &KernelResources, launch_bound: Option<u32>) -> Option<Occupancy> {
    // In `gfx90a` the generation is 9, and the last two characters tell its processors apart.
    let number = processor.strip_prefix("gfx").filter(|number| number.is_ascii())?;
    let generation: u32 = number.get(..number.len().checked_sub(2)?)?.parse().ok()?;
    let simd = simd_of(generation, number)?;
    let unit = compute_unit_of(generation, number, resources);

    let wave_size = resources.wavefront_size.unwrap_or(if generation < 10 { 64 } else { 32 }).clamp(32, 64);
    // The table counts registers for wavefronts of 64. The same file holds twice as many for wavefronts of 32.
    let scale = 64 / wave_size;
    let allocated_registers = resources.registers?.max(1).next_multiple_of(simd.granule * scale);
    let by_registers = (simd.registers * scale / allocated_registers).max(1);

    // From gfx10 on, each wavefront has all scalar registers. Before that, these are LLVM's steps of occupancy.
    let limiting_scalar_registers = if generation < 10 { resources.scalar_registers.unwrap_or(0) } else { 0 };
    let by_scalar_registers = match limiting_scalar_registers {
        0..=80 => simd.max_waves,
        81..=88 => 9,
        89..=100 => 8,
        _ => 7,
    };

    let block_size = launch_bound.unwrap_or(LARGEST_BLOCK);
    let waves_per_group = block_size.div_ceil(wave_size);
    let wave_slots = simd.max_waves * unit.simds;
    // Each workgroup takes one of the unit's barriers, unless it is a single wavefront.
    let max_groups = if waves_per_group == 1 { wave_slots } else { (wave_slots / waves_per_group).min(unit.barriers) };
    let waves_per_simd = |groups: u32| (groups * waves_per_group).div_ceil(unit.simds).max(1);

    let limits = [
        (Limit::Registers, by_registers),
        (Limit::ScalarRegisters, by_scalar_registers),
        (Limit::SharedMemory, waves_per_simd(unit.lds_bytes / resources.shared_bytes?.max(1))),
        (Limit::BlockSize, waves_per_simd(max_groups)),
    ];
    Some(tightest(&limits, simd.max_waves, block_size))
}

/// Returns the capacity of one SIMD of a processor. `number` is the processor's name without `gfx`, such as `90a`.
fn simd_of(generation: u32, number: &str) -> Option<Simd> {
    Some(match (generation, number) {
        (9, "90a" | "940" | "941" | "942" | "950") => Simd { max_waves: 8, registers: 512, granule: 8 },
        (8 | 9, _) => Simd { max_waves: 10, registers: 256, granule: 4 },
        (10, "1010" | "1011" | "1012" | "1013") => Simd { max_waves: 20, registers: 512, granule: 4 },
        (_, "1100" | "1101" | "1151" | "1200" | "1201") => Simd { max_waves: 16, registers: 768, granule: 12 },
        (10 | 11, _) => Simd { max_waves: 16, registers: 512, granule: 8 },
        _ => return None,
    })
}

/// Returns the capacity of the unit that runs a workgroup of the kernel that uses `resources`. From gfx10 on, that is a
/// pair of compute units unless the kernel turns workgroup processor mode off.
fn compute_unit_of(generation: u32, number: &str, resources: &KernelResources) -> ComputeUnit {
    if number == "950" {
        ComputeUnit { simds: 4, barriers: 16, lds_bytes: 160 * KIB }
    } else if generation < 10 {
        ComputeUnit { simds: 4, barriers: 16, lds_bytes: 64 * KIB }
    } else if resources.workgroup_processor_mode == Some(false) {
        ComputeUnit { simds: 2, barriers: 16, lds_bytes: 64 * KIB }
    } else {
        ComputeUnit { simds: 4, barriers: 32, lds_bytes: 128 * KIB }
    }
}
