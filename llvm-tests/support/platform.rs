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
    /// No package has OpenMP's device runtime for LLVM 23, and conda-forge's LLVM 20 has no offload runtime at all.
    /// `scripts/setup-openmp` installs the runtimes of 21 and 22.
    pub const ALL: &[Self] = match MAJOR {
        19 | 21 | 22 => &[Self::Cpu, Self::Hip, Self::Cuda, Self::OpenMpAmd, Self::OpenMpNvidia],
        20 => &[Self::Hip, Self::Cuda],
        23 => &[Self::Cpu, Self::Hip, Self::Cuda],
        _ => panic!("list the platforms of this LLVM"),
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
