//! How many warps of a kernel fit on one multiprocessor, by the rules of `cuda_occupancy.h`.

use super::WARP_SIZE;
use crate::formats::figures::KernelResources;
use crate::target::occupancy::{KIB, LARGEST_BLOCK, Limit, Occupancy, tightest};

/// With no launch bound, it is that of the best block size.
pub fn of(sm: u32, figures: &KernelResources, launch_bound: Option<u32>) -> Option<Occupancy> {
    if let Some(bound) = launch_bound {
        return for_block_size(sm, figures, bound);
    }
    let sizes = (1..=LARGEST_BLOCK / WARP_SIZE).map(|warps| warps * WARP_SIZE);
    sizes.filter_map(|size| for_block_size(sm, figures, size)).max_by_key(|fit| fit.warps)
}

pub fn means_to_reach(wanted: &Occupancy, is_openmp: bool) -> String {
    let blocks = wanted.warps / wanted.block_size.div_ceil(WARP_SIZE);
    if is_openmp {
        // clang drops the count of blocks from an OpenMP kernel's own launch bounds.
        format!("-Xcuda-ptxas --minnctapersm={blocks} for all kernels")
    } else {
        format!("__launch_bounds__({}, {blocks})", wanted.block_size)
    }
}

fn for_block_size(sm: u32, figures: &KernelResources, block_size: u32) -> Option<Occupancy> {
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
