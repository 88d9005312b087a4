//! Computes how many wavefronts of a kernel fit on one SIMD, by the rules of LLVM's backend. Also names the attribute
//! with which the user can ask for more.

use super::Amdgpu;
use crate::formats::resources::KernelResources;
use crate::llvm;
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
        let text = if is_openmp {
            format!("ompx_attribute(__attribute__((amdgpu_waves_per_eu({}))))", wanted.warps)
        } else {
            // HIP's macro sets `amdgpu_waves_per_eu` from its second argument, and a second attribute would be ignored.
            format!("__launch_bounds__({}, {})", wanted.block_size, wanted.warps)
        };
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

/// From this release on, LLVM rounds LDS and scalar registers up to the units in which the hardware allocates them.
const FIRST_TO_ROUND_ALLOCATIONS: u32 = 23;
/// The scalar registers that each wavefront is given for the trap handler.
const TRAP_HANDLER_REGISTERS: u32 = 16;

/// The capacity of one kind of processor.
#[derive(Clone, Copy)]
struct Hardware {
    /// The most wavefronts on one SIMD.
    max_waves: u32,
    /// The vector registers of one SIMD, counted for wavefronts of 64.
    registers: u32,
    /// Vector registers are allocated in multiples of this.
    granule: u32,
    /// `None` if each wavefront has all scalar registers.
    scalar_file: Option<ScalarFile>,
    default_wave_size: u32,
    /// The SIMDs of one compute unit.
    simds: u32,
    /// The LDS of one compute unit.
    lds_bytes: u32,
    /// LDS is allocated in multiples of this.
    lds_granule: u32,
    /// Whether a workgroup may run on a *workgroup processor*, which is a pair of compute units.
    has_workgroup_processors: bool,
}

/// The scalar registers that the wavefronts of one SIMD share.
#[derive(Clone, Copy)]
struct ScalarFile {
    registers: u32,
    granule: u32,
    /// For LLVM before [`FIRST_TO_ROUND_ALLOCATIONS`], the most registers that allow 10 wavefronts, 9, and so on.
    steps: &'static [u32],
}

const GFX6: Hardware = Hardware {
    max_waves: 10,
    registers: 256,
    granule: 4,
    scalar_file: Some(ScalarFile { registers: 512, granule: 8, steps: &[48, 56, 64, 72, 80] }),
    default_wave_size: 64,
    simds: 4,
    lds_bytes: 32 * KIB,
    lds_granule: 256,
    has_workgroup_processors: false,
};
const GFX7: Hardware = Hardware { lds_bytes: 64 * KIB, lds_granule: 512, ..GFX6 };
const GFX8: Hardware =
    Hardware { scalar_file: Some(ScalarFile { registers: 800, granule: 16, steps: &[80, 88, 100] }), ..GFX7 };
const GFX90A: Hardware = Hardware { max_waves: 8, registers: 512, granule: 8, ..GFX8 };
const GFX950: Hardware = Hardware { lds_bytes: 160 * KIB, lds_granule: 1280, ..GFX90A };
const GFX1010: Hardware = Hardware {
    max_waves: 20,
    registers: 512,
    granule: 4,
    scalar_file: None,
    default_wave_size: 32,
    simds: 2,
    lds_bytes: 64 * KIB,
    lds_granule: 512,
    has_workgroup_processors: true,
};
const GFX1030: Hardware = Hardware { max_waves: 16, granule: 8, ..GFX1010 };
const GFX1100: Hardware = Hardware { registers: 768, granule: 12, ..GFX1030 };
const GFX1250: Hardware =
    Hardware { simds: 4, lds_bytes: 320 * KIB, lds_granule: 2 * KIB, has_workgroup_processors: false, ..GFX1030 };

/// Each kind of hardware, with LLVM's names for the processors that have it. The names are listed one by one, since
/// the processors of one generation differ: an unknown one gets no figure rather than a wrong one.
const PROCESSORS: [(Hardware, &str); 9] = [
    (GFX6, "gfx600 gfx601 gfx602 hainan oland pitcairn tahiti verde"),
    (GFX7, "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705 bonaire hawaii kabini kaveri mullins"),
    (
        GFX8,
        "gfx801 gfx802 gfx803 gfx805 gfx810 carrizo fiji iceland polaris10 polaris11 stoney tonga tongapro \
         gfx9-generic gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90c",
    ),
    (GFX90A, "gfx90a gfx9-4-generic gfx940 gfx941 gfx942"),
    (GFX950, "gfx950"),
    (GFX1010, "gfx10-1-generic gfx1010 gfx1011 gfx1012 gfx1013"),
    (
        GFX1030,
        "gfx10-3-generic gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 \
         gfx11-generic gfx1102 gfx1103 gfx1150 gfx1152 gfx1153 gfx1154 gfx11-7-generic gfx1170 gfx1171 gfx1172",
    ),
    (GFX1100, "gfx1100 gfx1101 gfx1151 gfx12-generic gfx1200 gfx1201 gfx13-generic gfx1310"),
    (GFX1250, "gfx12-5-generic gfx1250 gfx1251"),
];

/// The capacity of the unit that runs a workgroup: a compute unit, or a workgroup processor.
struct ComputeUnit {
    simds: u32,
    barriers: u32,
    lds_bytes: u32,
}

/// Returns the occupancy of a kernel that uses `resources`, if `processor` is in the table and the usage is known.
/// `launch_bound` is the most threads in a workgroup. Without one, the largest possible workgroup is assumed.
pub fn compute(processor: &str, resources: &KernelResources, launch_bound: Option<u32>) -> Option<Occupancy> {
    let (hardware, _) = PROCESSORS.iter().find(|(_, names)| names.split(' ').any(|name| name == processor))?;
    let unit = compute_unit_of(hardware, resources);

    let wave_size = resources.wavefront_size.unwrap_or(hardware.default_wave_size).clamp(32, 64);
    // The table counts registers for wavefronts of 64. The same file holds twice as many for wavefronts of 32.
    let scale = 64 / wave_size;
    // A code object's count of vector registers already allows for the accumulation registers.
    let allocated_registers = resources.registers?.max(1).next_multiple_of(hardware.granule * scale);
    let by_registers = (hardware.registers * scale / allocated_registers).max(1);

    let mut lds_bytes = resources.shared_bytes?;
    if llvm::MAJOR >= FIRST_TO_ROUND_ALLOCATIONS {
        lds_bytes = lds_bytes.checked_next_multiple_of(hardware.lds_granule)?;
    }

    let block_size = launch_bound.unwrap_or(LARGEST_BLOCK);
    let waves_per_group = block_size.div_ceil(wave_size);
    let wave_slots = hardware.max_waves * unit.simds;
    // Each workgroup takes one of the unit's barriers, unless it is a single wavefront.
    let max_groups = if waves_per_group == 1 { wave_slots } else { (wave_slots / waves_per_group).min(unit.barriers) };
    let waves_per_simd = |groups: u32| (groups * waves_per_group).div_ceil(unit.simds).max(1);

    let limits = [
        (Limit::Registers, by_registers),
        (Limit::ScalarRegisters, waves_by_scalar_registers(hardware, resources.scalar_registers.unwrap_or(0))),
        (Limit::SharedMemory, waves_per_simd(unit.lds_bytes / lds_bytes.max(1))),
        (Limit::BlockSize, waves_per_simd(max_groups)),
    ];
    Some(tightest(&limits, hardware.max_waves, block_size))
}

/// Returns how many wavefronts fit on one SIMD if each has `used` scalar registers.
fn waves_by_scalar_registers(hardware: &Hardware, used: u32) -> u32 {
    let Some(file) = hardware.scalar_file else { return hardware.max_waves };
    if llvm::MAJOR >= FIRST_TO_ROUND_ALLOCATIONS {
        let allocated = used.clamp(1, file.registers).next_multiple_of(file.granule) + TRAP_HANDLER_REGISTERS;
        (file.registers / allocated).max(1)
    } else {
        let steps_passed = file.steps.iter().filter(|&&step| used > step).count();
        GFX6.max_waves - steps_passed as u32
    }
}

/// Returns the capacity of the unit that runs a workgroup of the kernel that uses `resources`. A kernel whose metadata
/// does not state its mode is taken to have LLVM's default, which is workgroup processor mode.
fn compute_unit_of(hardware: &Hardware, resources: &KernelResources) -> ComputeUnit {
    let is_pair = hardware.has_workgroup_processors && resources.workgroup_processor_mode != Some(false);
    let count = if is_pair { 2 } else { 1 };
    ComputeUnit { simds: hardware.simds * count, barriers: 16 * count, lds_bytes: hardware.lds_bytes * count }
}
