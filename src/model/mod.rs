//! The programming models: OpenMP, CUDA, HIP and SYCL.
//!
//! A model is a set of conventions between clang and a runtime library. The rest of the linker asks about those
//! conventions through the functions below, and never names the module of one model. Most of them take no [`Model`],
//! since one program may mix several models, and a symbol's name shows whose convention it follows.
//!
//! | File | What it answers |
//! |---|---|
//! | `names.rs` | What a name that clang made up means, and which parts of it change between builds |
//! | `file_scope.rs` | Which global symbols are private to one source file |
//! | `device_runtime.rs` | What a device runtime does with its arguments, which calls an optimizer adds, and its files |
//! | `passes.rs` | Which steps a model needs on the IR, before and after optimization |
//! | `reporting.rs` | What a report can learn from a model's variables and remarks |
//! | `package.rs`, `registration.rs`, `dropped_kernels.rs` | How linked images are handed to the host runtime |
//!
//! Only [`sycl`] is public, because a SYCL link is a different kind of link: it makes many images and joins none.

mod cuda;
mod cuda_hip;
mod device_runtime;
mod dropped_kernels;
mod file_scope;
mod hip;
mod host;
mod ir;
mod label;
mod names;
mod openmp;
mod package;
mod passes;
mod registration;
mod reporting;
pub mod sycl;

pub use crate::formats::container::Model;
pub use cuda::nvcc_module_id;
pub use cuda_hip::names::{is_file_marker, is_host_use_list, may_define_statics};
pub use device_runtime::{
    DEVICE_RUNTIME_ARCHIVE, DEVICE_RUNTIME_LIBRARY, KERNEL_INIT_FUNCTION, LIBCALLS, OFFLOAD_RUNTIME, RPC_CLIENT,
    UNDEFINED_SYMBOL_CAUSES, allocates_declared_stack, callback_arguments, device_runtime_files, is_runtime_printf,
    is_source_location, may_be_looked_up_by_runtime, passes_unknown_callback, rewrite_source_location,
};
pub use file_scope::{FileScope, file_scope, file_scope_of_link_pointer, how_to_make_unique, is_file_private};
pub use host::{Host, HostEntry};
pub use ir::{Blob, RegistrationModule};
pub use label::{KernelName, LaunchedLambda, UnnumberedName, kernel_label, label};
pub use names::{
    UnstablePart, enclosing_function, is_kernel_name, kernel_described_by, kernel_environment_name,
    kernel_of_companion, readable, source_line_in_name, stable_name, unnumbered_helper_name, unstable_parts,
};
pub use package::Package;
pub use passes::{
    SPECIALIZABLE_FUNCTIONS, Specialization, after_guarded_optimization, after_joining, drop_front_end_metadata,
    is_openmp_device_module, needs_optimizer_guards,
};
pub use registration::{MODULE_LOOKUP_FUNCTIONS, is_used_by_registration, registration_module};
pub use reporting::{
    DATA_SHARING_REMARK, NOT_SPMD_REMARK, execution_mode, how_to_set_launch_bound, stack_limit_setting,
};
