//! What a report on kernels can learn from their programming model, such as OpenMP or CUDA.

use super::openmp;
use crate::formats::resources::{ExecutionMode, KernelResources};

/// The name of the optimizer's remark that a variable stays on the device runtime's heap.
pub const DATA_SHARING_REMARK: &str = openmp::DATA_SHARING_REMARK;

/// The name of the optimizer's remark that a side effect keeps a kernel out of SPMD mode.
pub const NOT_SPMD_REMARK: &str = openmp::NOT_SPMD_REMARK;

/// Reads a kernel's execution mode from the bytes of its [environment](super::kernel_environment_name).
pub fn execution_mode(environment: &[u8]) -> Option<ExecutionMode> {
    openmp::execution_mode(environment)
}

/// Returns the environment variable by which the user gives `kernel` a larger stack, if the kernel's model has such a
/// variable.
pub fn stack_limit_setting(kernel: &KernelResources) -> Option<&'static str> {
    // Only OpenMP's kernels have an execution mode.
    if kernel.mode.is_some() { Some(openmp::STACK_SIZE_VARIABLE) } else { None }
}

/// Returns the advice for a `kernel` that was compiled for the largest blocks, as it is if the compiler knows no launch
/// bound. `function` is the name of the `__global__` function.
pub fn how_to_set_launch_bound(kernel: &KernelResources, function: &str) -> String {
    if kernel.mode.is_some() {
        "give the region a constant thread_limit. clang 19 loses that bound with -g, and not with -gline-tables-only"
            .into()
    } else {
        format!("launch `{function}` with smaller blocks, such as of 256 threads, and say so in __launch_bounds__")
    }
}
