//! The places where a linked program can run with no GPU: the CPU target, and the emulated GPUs.

use crate::support::{MAJOR, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Cpu,
    Hip,
    Cuda,
    OpenMpAmd,
    OpenMpNvidia,
}

/// Those that every build can link for.
pub const GPUS: [Platform; 2] = [Platform::Hip, Platform::Cuda];

impl Platform {
    /// Debian has OpenMP's device runtime only for LLVM 19, and conda-forge no offload runtime for 20 or 21.
    pub const ALL: &[Self] = match MAJOR {
        19 => &[Self::Cpu, Self::Hip, Self::Cuda, Self::OpenMpAmd, Self::OpenMpNvidia],
        20 | 21 => &GPUS,
        _ => &[Self::Cpu, Self::Hip, Self::Cuda],
    };

    pub fn gpus() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|&platform| platform != Self::Cpu)
    }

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

impl Sandbox {
    /// Runs `script`, in which `compile_for`, `link_for` and `run_on` are those of `platform`.
    #[track_caller]
    pub fn on(&self, platform: Platform, script: &str) -> String {
        self.sh(&format!("PLATFORM={}\n{script}", platform.name()))
    }

    /// What the program prints that `arguments` link. The peer's link, which is the control, must print the same.
    #[track_caller]
    pub fn run_beside_peer(&self, platform: Platform, arguments: &str) -> String {
        let control =
            self.on(platform, &format!("peer link_for {arguments} -o control >control.log 2>&1; run_on ./control"));
        let printed = self.on(platform, &format!("link_for {arguments} -o app && run_on ./app"));
        assert_eq!(printed, control, "{platform:?}: offlink's program and the peer's differ");
        printed
    }
}
