//! OpenMP: the names that clang, `openmp-opt` and libomptarget agree on.

mod calls;
pub mod guards;
mod names;
pub mod partial_teams;
mod registration;
pub mod specialize;

pub use calls::{PRINTF, callback_arguments, hands_over_unknown_callback, is_location};
pub(super) use names::unstable_parts;
pub use names::{Region, helper_without_numbers, location_without_regions};
pub(super) use registration::register;

use crate::formats::resources::ExecutionMode;
use crate::llvm::Module;
use crate::target;

const KERNEL_PREFIX: &str = "__omp_offloading_";
const KERNEL_ENVIRONMENT: &str = "_kernel_environment";
/// OpenMP's optimizer rewrites these variables of a kernel, so they must be beside it.
const KERNEL_COMPANIONS: [&str; 2] = [KERNEL_ENVIRONMENT, "_dynamic_environment"];

/// Every OpenMP kernel calls this, and only the device runtime defines it.
pub const RUNTIME_ENTRY: &str = "__kmpc_target_init";
/// A slice may come to call these, though its inputs do not.
pub const OPTIMIZER_CALLS: [&str; 12] = [
    // OpenMP's optimizer adds calls to these, and gives up an optimization if they have no body.
    "__kmpc_barrier_simple_generic",
    "__kmpc_barrier_simple_spmd",
    "__kmpc_get_hardware_num_threads_in_block",
    "__kmpc_get_hardware_thread_id_in_block",
    "__kmpc_get_warp_size",
    "__kmpc_kernel_end_parallel",
    "__kmpc_kernel_parallel",
    // `partial_teams.ll` calls these.
    "__kmpc_is_spmd_exec_mode",
    "omp_get_num_threads",
    "omp_get_team_size",
    "omp_get_thread_limit",
    "omp_in_parallel",
];

/// A table of metadata that lists all of a file's target regions. Nothing after the front end reads it.
pub const REGION_TABLE: &str = "omp_offload.info";

/// The optimizer's remarks: a variable stays on the runtime's heap, and a side effect prevents SPMD mode.
pub const DATA_SHARING_REMARK: &str = "OMP112";
pub const NOT_SPMD_REMARK: &str = "OMP121";
pub const STACK_LIMIT_SETTING: &str = "LIBOMPTARGET_STACK_SIZE";

pub const OFFLOAD_RUNTIME: &str = "libomptarget.so";
/// The runtime for GPUs as LLVM 19 has it: one archive for all of them.
pub const DEVICE_RUNTIME_ARCHIVE: &str = "libomptarget.devicertl.a";
/// As later releases have it: a library in the folder of each triple.
pub const DEVICE_RUNTIME_LIBRARY: &str = "ompdevice";

/// The files that may be the runtime for GPUs, from LLVM's `lib` folder.
pub fn device_runtime_files() -> Vec<String> {
    let gpus = target::families().filter(|family| family.device == target::DeviceKind::Gpu);
    let by_triple =
        gpus.filter_map(|gpu| Some(format!("{}/lib{DEVICE_RUNTIME_LIBRARY}.a", gpu.naming.default_triple()?)));
    std::iter::once(DEVICE_RUNTIME_ARCHIVE.to_owned()).chain(by_triple).collect()
}

/// On a CPU a kernel is an ordinary function, which the runtime finds by its name.
pub fn is_kernel_name(symbol: &str) -> bool {
    symbol.starts_with(KERNEL_PREFIX)
}

/// The name of the kernel that `variable` must be beside, if it is named so.
pub fn kernel_of_companion(variable: &str) -> Option<&str> {
    KERNEL_COMPANIONS.iter().find_map(|suffix| variable.strip_suffix(suffix))
}

/// The variable that [`execution_mode`] reads.
pub fn environment_of(kernel: &str) -> String {
    format!("{kernel}{KERNEL_ENVIRONMENT}")
}

pub fn execution_mode(environment: &[u8]) -> Option<ExecutionMode> {
    match environment.get(2)? & 3 {
        1 => Some(ExecutionMode::Generic),
        2 => Some(ExecutionMode::Spmd),
        3 => Some(ExecutionMode::GenericSpmd),
        _ => None,
    }
}

pub fn is_device_module(module: &Module) -> bool {
    module.flag("openmp-device").is_some()
}

/// Whether `openmp-opt` does anything to `module`.
pub fn is_optimized_as_openmp(module: &Module) -> bool {
    module.flag("openmp").is_some()
}
