//! What the report needs from a family to judge a kernel's resource usage, and to say what the user can do about it.

use crate::formats::resources::KernelResources;
use crate::target::Target;
use crate::target::occupancy::Occupancy;

pub trait ReportAdvice: Sync {
    /// Returns the name of the setting that raises a kernel's stack limit at run time.
    fn stack_limit_setting(&self) -> &'static str {
        "the stack limit"
    }

    /// Returns whether a kernel may be given more registers than it uses, up to the next step of occupancy.
    fn rounds_registers_up(&self) -> bool {
        false
    }

    /// Returns the occupancy of a kernel that uses `resources`. There is none if the processor is not in the family's
    /// tables, or a resource that counts is unknown.
    fn occupancy(
        &self,
        _target: &Target,
        _resources: &KernelResources,
        _launch_bound: Option<u32>,
    ) -> Option<Occupancy> {
        None
    }

    /// Returns the attribute or option with which the user asks the compiler for the occupancy `wanted`.
    fn setting_for_occupancy(&self, _wanted: &Occupancy, _is_openmp: bool) -> Option<String> {
        None
    }
}
