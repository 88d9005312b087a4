//! Computes how many warps of a kernel fit on one multiprocessor, by the rules of `cuda_occupancy.h`. Also names the
//! attribute or option with which the user can ask for more.

use super::{Nvptx, WARP_SIZE, sm_number};
use crate::formats::resources::KernelResources;
use crate::target::occupancy::{KIB, LARGEST_BLOCK, Limit, Occupancy, tightest};
use crate::target::{RegisterSetting, ReportAdvice, Target};

impl ReportAdvice for Nvptx {
    fn stack_limit_setting(&self) -> &'static str {
        "cudaLimitStackSize"
    }

    /// ptxas may give a kernel more registers than it needs, as long as the occupancy stays the same.
    fn rounds_registers_up(&self) -> bool {
        true
    }

    /// libdevice and ptxas name such functions alike: `__internal_trig_reduction_slowpathd` is for huge angles.
    fn is_rarely_called(&self, symbol: &str) -> bool {
        (symbol.contains("__internal_") || symbol.contains("__cuda_")) && symbol.contains("_slowpath")
    }

    /// Assumes blocks of `launch_bound` threads. A kernel with no launch bound gets the block size that gives the most
    /// warps, and the largest such size if there are several.
    fn occupancy(&self, target: &Target, resources: &KernelResources, launch_bound: Option<u32>) -> Option<Occupancy> {
        let sm = sm_number(&target.arch)?;
        if let Some(bound) = launch_bound {
            return occupancy_at_block_size(sm, resources, bound);
        }
        let sizes = (1..=LARGEST_BLOCK / WARP_SIZE).map(|warps| warps * WARP_SIZE);
        sizes.filter_map(|size| occupancy_at_block_size(sm, resources, size)).max_by_key(|occupancy| occupancy.warps)
    }

    fn setting_for_occupancy(&self, wanted: &Occupancy, is_openmp: bool) -> Option<RegisterSetting> {
        let blocks = wanted.warps / wanted.block_size.div_ceil(WARP_SIZE);
        if is_openmp {
            // clang drops the count of blocks from an OpenMP kernel's own launch bounds.
            Some(RegisterSetting {
                text: format!("-Xcuda-ptxas --minnctapersm={blocks}"),
                applies_to_all_kernels: true,
            })
        } else {
            let text = format!("__launch_bounds__({}, {blocks})", wanted.block_size);
            Some(RegisterSetting { text, applies_to_all_kernels: false })
        }
    }
}

/// The capacity of one multiprocessor.
struct Multiprocessor {
    max_warps: u32,
    max_blocks: u32,
    shared_kib: u32,
    /// The multiprocessor has `max_blocks * barriers` barriers in all.
    barriers: u32,
}

fn multiprocessor_of(sm: u32) -> Option<Multiprocessor> {
    Some(match sm {
        20 | 21 => Multiprocessor { max_warps: 48, max_blocks: 8, shared_kib: 48, barriers: 2 },
        30 | 32 | 35 => Multiprocessor { max_warps: 64, max_blocks: 16, shared_kib: 48, barriers: 2 },
        37 => Multiprocessor { max_warps: 64, max_blocks: 16, shared_kib: 112, barriers: 2 },
        50 | 53 | 60 | 62 => Multiprocessor { max_warps: 64, max_blocks: 32, shared_kib: 64, barriers: 2 },
        52 | 61 | 70 | 72 => Multiprocessor { max_warps: 64, max_blocks: 32, shared_kib: 96, barriers: 2 },
        75 => Multiprocessor { max_warps: 32, max_blocks: 16, shared_kib: 64, barriers: 2 },
        80 => Multiprocessor { max_warps: 64, max_blocks: 32, shared_kib: 164, barriers: 2 },
        86 | 88 => Multiprocessor { max_warps: 48, max_blocks: 16, shared_kib: 100, barriers: 1 },
        87 => Multiprocessor { max_warps: 48, max_blocks: 16, shared_kib: 164, barriers: 1 },
        89 | 120 | 121 => Multiprocessor { max_warps: 48, max_blocks: 24, shared_kib: 100, barriers: 1 },
        90 | 100 | 103 => Multiprocessor { max_warps: 64, max_blocks: 32, shared_kib: 228, barriers: 2 },
        101 | 110 => Multiprocessor { max_warps: 48, max_blocks: 24, shared_kib: 228, barriers: 1 },
        _ => return None,
    })
}

/// Returns how many blocks fit in the register file, if each has `warps_per_block` warps whose threads use `registers`.
fn blocks_by_registers(sm: u32, registers: u32, warps_per_block: u32) -> u32 {
    let (in_multiprocessor, most_for_block) = match sm {
        20 | 21 => (32 * KIB, 32 * KIB),
        32 | 53 | 62 => (64 * KIB, 32 * KIB),
        37 => (128 * KIB, 64 * KIB),
        _ => (64 * KIB, 64 * KIB),
    };
    let granule = match (sm, registers) {
        (20 | 21, 21 | 22 | 29 | 30 | 37 | 38 | 45 | 46) => 128,
        (20 | 21, _) => 64,
        _ => 256,
    };
    let per_warp = (registers.max(1) * WARP_SIZE).next_multiple_of(granule);

    // The register file is divided among the multiprocessor's partitions, and a warp's registers must all be in one.
    let partitions = if matches!(sm, 20 | 21 | 60) { 2 } else { 4 };
    // A launch is checked as if the block had equally many warps in each partition. sm_60 refuses what sm_61 would.
    let checked_partitions = if sm == 60 { 4 } else { partitions };
    if per_warp * warps_per_block.next_multiple_of(checked_partitions) > most_for_block {
        return 0;
    }
    in_multiprocessor / partitions / per_warp * partitions / warps_per_block
}

/// Returns the occupancy with blocks of `block_size` threads, if `sm` is in the table and the usage is known.
fn occupancy_at_block_size(sm: u32, resources: &KernelResources, block_size: u32) -> Option<Occupancy> {
    let Multiprocessor { max_warps, max_blocks, shared_kib, barriers } = multiprocessor_of(sm)?;
    let warps_per_block = block_size.div_ceil(WARP_SIZE);

    // From sm_80 on, the driver reserves 1 KiB of shared memory for each block. From sm_90 on, the size in the cubin
    // already includes that KiB, unless the kernel uses no shared memory. The total is rounded up to the unit of
    // allocation.
    let shared_per_block = match resources.shared_bytes? {
        bytes if sm >= 90 => bytes.max(KIB).next_multiple_of(128),
        bytes if sm >= 80 => (bytes + KIB).next_multiple_of(128),
        bytes if sm >= 30 => bytes.next_multiple_of(256),
        bytes => bytes.next_multiple_of(128),
    };
    // Barriers limit occupancy only from sm_90 on.
    let barriers_per_block = if sm >= 90 { resources.barriers.unwrap_or(0) } else { 0 };

    // Each limit is a number of blocks. A resource of which a block uses none allows the hardware's `max_blocks`.
    let block_limits = [
        (Limit::Registers, blocks_by_registers(sm, resources.registers?, warps_per_block)),
        (Limit::SharedMemory, (shared_kib * KIB).checked_div(shared_per_block).unwrap_or(max_blocks)),
        (Limit::Barriers, (max_blocks * barriers).checked_div(barriers_per_block).unwrap_or(max_blocks)),
        (Limit::BlockSize, max_blocks.min(max_warps / warps_per_block)),
    ];
    let warp_limits = block_limits.map(|(limit, blocks)| (limit, blocks * warps_per_block));
    Some(tightest(&warp_limits, max_warps, block_size))
}
