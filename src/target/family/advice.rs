//! What offlink's report on kernels needs from a family to judge a kernel's resource usage, and to say what the user
//! can do about it.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.

use crate::formats::resources::KernelResources;
use crate::target::Target;
use crate::target::occupancy::Occupancy;

pub trait ReportAdvice: Sync {
    /// Returns the name of the setting that raises a kernel's stack limit at run time. The report advises the user to
    /// set it for a kernel whose stack has no known size. The default is a general phrase that fits that advice.
    fn stack_limit_setting(&self) -> &'static str {
        "the stack limit"
    }

    /// Returns whether the compiler may give a kernel more registers than the kernel uses, up to the next step of
    /// occupancy. The report usually suggests a higher occupancy only if the kernel misses it by a few registers. With
    /// `true`, the report also suggests a step that is further away, if that step gains much.
    fn rounds_registers_up(&self) -> bool {
        false
    }

    /// Returns whether the function `symbol` is a part of the vendor's library that only unusual arguments reach.
    fn is_rarely_called(&self, _symbol: &str) -> bool {
        false
    }

    /// Returns the occupancy of a kernel that uses `resources`. `launch_bound` is the most threads that the kernel
    /// allows in a block, if it declares that. Returns `None` if the processor is not in the family's tables, or if the
    /// amount of a resource that limits occupancy is unknown.
    fn occupancy(
        &self,
        _target: &Target,
        _resources: &KernelResources,
        _launch_bound: Option<u32>,
    ) -> Option<Occupancy> {
        None
    }

    /// Returns the attribute or option with which the user asks the compiler for the occupancy `wanted`. `is_openmp`
    /// says that the kernel is an OpenMP region, for which the spelling differs. With `None`, the report suggests
    /// nothing.
    fn setting_for_occupancy(&self, _wanted: &Occupancy, _is_openmp: bool) -> Option<RegisterSetting> {
        None
    }

    /// Returns whether a kernel has the launch bound that the compiler assumes when it is given none, and has all the
    /// registers that this bound leaves it.
    fn default_bound_limits_registers(&self, _target: &Target, _resources: &KernelResources) -> bool {
        false
    }
}

/// An attribute or an option that limits registers.
pub struct RegisterSetting {
    pub text: String,
    pub applies_to_all_kernels: bool,
}
