//! The places where a linked program can run with no GPU: the CPU target, and the emulated GPUs.

use super::sandbox::MAJOR;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Cpu,
    Hip,
    Cuda,
    OpenMpAmd,
    OpenMpNvidia,
}

impl Platform {
    /// Debian has OpenMP's device runtime only for LLVM 19, and conda-forge no offload runtime for 20 or 21.
    pub const ALL: &[Self] = match MAJOR {
        19 => &[Self::Cpu, Self::Hip, Self::Cuda, Self::OpenMpAmd, Self::OpenMpNvidia],
        20 | 21 => &[Self::Hip, Self::Cuda],
        _ => &[Self::Cpu, Self::Hip, Self::Cuda],
    };

    /// As `platforms.sh` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Hip => "hip",
            Self::Cuda => "cuda",
            Self::OpenMpAmd => "openmp-amd",
            Self::OpenMpNvidia => "openmp-nvidia",
        }
    }
}
