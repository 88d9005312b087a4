//! How many warps of a kernel fit on one multiprocessor. Each family has its own rules for that.

use super::Target;
use crate::formats::figures::KernelResources;
use serde::{Deserialize, Serialize};

pub(super) const LARGEST_BLOCK: u32 = 1024;
pub(super) const KIB: u32 = 1024;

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
pub fn of(target: &Target, figures: &KernelResources) -> Option<Occupancy> {
    let is_possible = |figure: Option<u32>, most| figure.is_none_or(|figure| figure <= most);
    if !is_possible(figures.registers, 1024) || !is_possible(figures.shared_bytes, 1024 * KIB) {
        return None;
    }
    target.family().occupancy(target, figures, figures.max_threads.map(|threads| threads.clamp(1, LARGEST_BLOCK)))
}

/// Of equal limits, the first counts.
pub(super) fn tightest(limits: &[(Limit, u32)], max_warps: u32, block_size: u32) -> Option<Occupancy> {
    let (limited_by, warps) =
        [(Limit::None, max_warps)].iter().chain(limits).copied().min_by_key(|&(_, warps)| warps)?;
    let percent = (f64::from(warps) * 1000.0 / f64::from(max_warps)).round() / 10.0;
    Some(Occupancy { percent, warps, max_warps, block_size, limited_by })
}
