//! OpenMP: the names and records that clang, `openmp-opt` and libomptarget agree on.
//!
//! The rest of the linker reaches this module only through the functions of [`crate::model`].

mod calls;
mod names;
mod registration;
pub mod specialize;

pub use calls::{KERNEL_INIT_FUNCTION, LIBCALLS, PRINTF, UNDEFINED_SYMBOL_CAUSES, callback_arguments, is_ident};
pub use names::{
    RegionName, environment_of, is_kernel_name, kernel_described_by, kernel_of_companion, rename_regions_in_ident,
    unnumbered_helper_name, unstable_parts,
};
pub(super) use registration::{REGISTRATION_FUNCTIONS, register};

use crate::formats::resources::ExecutionMode;

/// The module flag without which `openmp-opt` does nothing.
pub const MODULE_FLAG: &str = "openmp";
/// The module flag that clang sets on OpenMP device code.
pub const DEVICE_MODULE_FLAG: &str = "openmp-device";
/// The named metadata that lists all of a file's target regions. Nothing after the front end reads it.
pub const REGION_TABLE: &str = "omp_offload.info";

/// The remark of `openmp-opt` that a variable stays on the device runtime's heap.
pub const DATA_SHARING_REMARK: &str = "OMP112";
/// The remark of `openmp-opt` that a side effect prevents SPMD mode.
pub const NOT_SPMD_REMARK: &str = "OMP121";
/// The environment variable that sets the stack size of each GPU thread.
pub const STACK_SIZE_VARIABLE: &str = "LIBOMPTARGET_STACK_SIZE";

pub const HOST_RUNTIME: &str = "libomptarget.so";
pub const DEVICE_RUNTIME_ARCHIVE: &str = "libomptarget.devicertl.a";
pub const DEVICE_RUNTIME_LIBRARY: &str = "ompdevice";

/// The offset in bytes of the execution mode in a kernel's environment.
const EXECUTION_MODE_OFFSET: usize = 2;
/// The bits of that byte that hold the mode: bit 0 for generic, bit 1 for SPMD, and both for generic-SPMD.
const EXECUTION_MODE_MASK: u8 = 0b11;

/// Reads the execution mode from the bytes of a kernel's environment, which is the variable that configures its launch.
pub fn execution_mode(environment: &[u8]) -> Option<ExecutionMode> {
    match environment.get(EXECUTION_MODE_OFFSET)? & EXECUTION_MODE_MASK {
        1 => Some(ExecutionMode::Generic),
        2 => Some(ExecutionMode::Spmd),
        3 => Some(ExecutionMode::GenericSpmd),
        _ => None,
    }
}
