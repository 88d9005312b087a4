//! Occupancy: how many warps of a kernel fit on one multiprocessor, and which resource keeps more from fitting. Each
//! family of GPUs, NVIDIA's or AMD's, has its own rules for that.

use super::Target;
use crate::formats::resources::KernelResources;
use serde::{Deserialize, Serialize};

/// The most threads that a block may have.
pub const LARGEST_BLOCK: u32 = 1024;
pub(super) const KIB: u32 = 1024;

// No GPU gives a thread this many registers, or a block this much shared memory.
const MAX_REGISTERS: u32 = 1024;
const MAX_SHARED_BYTES: u32 = 1024 * KIB;

/// What limits a kernel's occupancy.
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
    /// The warps on one multiprocessor of an NVIDIA GPU, or the wavefronts on one SIMD of an AMD GPU.
    pub warps: u32,
    pub max_warps: u32,
    /// The number of threads in a block that is assumed: the kernel's launch bound, or else a size that the family
    /// chooses.
    pub block_size: u32,
    pub limited_by: Limit,
}

/// Returns the occupancy on `target` of a kernel that uses `resources`. There is none if the processor is not in the
/// family's tables, or if the usage is unknown or impossibly large.
pub fn compute(target: &Target, resources: &KernelResources) -> Option<Occupancy> {
    if resources.registers.unwrap_or(0) > MAX_REGISTERS || resources.shared_bytes.unwrap_or(0) > MAX_SHARED_BYTES {
        return None;
    }
    let launch_bound = resources.max_threads.map(|threads| threads.clamp(1, LARGEST_BLOCK));
    target.family().advice.occupancy(target, resources, launch_bound)
}

/// Returns the occupancy under the tightest of `limits`, each of which comes with the number of warps that it allows.
/// Of equally tight limits, the first is reported. None is reported unless it allows fewer than the hardware's
/// `max_warps`.
pub(super) fn tightest(limits: &[(Limit, u32)], max_warps: u32, block_size: u32) -> Occupancy {
    let mut limited_by = Limit::None;
    let mut warps = max_warps;
    for &(limit, allowed) in limits {
        if allowed < warps {
            limited_by = limit;
            warps = allowed;
        }
    }

    // The percentage is rounded to one decimal place.
    let percent = (f64::from(warps) * 1000.0 / f64::from(max_warps)).round() / 10.0;
    Occupancy { percent, warps, max_warps, block_size, limited_by }
}
