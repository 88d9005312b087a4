//! What the linker must know about the runtime library that a programming model, such as OpenMP or CUDA, links into
//! device code.
//!
//! Escape analysis asks what the library does with an address, symbol resolution asks which of its functions must stay
//! available, and input search asks for its files. Only OpenMP has a device runtime with such conventions.

use super::openmp;
use crate::llvm::Value;
use crate::target;

/// The function that every kernel of a model with a device runtime calls first. Only that runtime defines it.
pub const KERNEL_INIT_FUNCTION: &str = openmp::KERNEL_INIT_FUNCTION;

/// The runtime functions that optimization may add calls to, in any module that calls [`KERNEL_INIT_FUNCTION`].
pub const LIBCALLS: &[&str] = openmp::LIBCALLS;

/// The variable through which device code calls the host, as for `printf` in LLVM's C library for GPUs. libomptarget
/// runs a server thread for each image that has this variable, so `openmp-opt` deletes the variable if nothing uses it.
pub const RPC_CLIENT: &str = "__llvm_rpc_client";

/// The host library that loads and launches OpenMP's images.
pub const OFFLOAD_RUNTIME: &str = openmp::HOST_RUNTIME;

/// The device runtime for GPUs in LLVM 19, which is one archive for all of them.
pub const DEVICE_RUNTIME_ARCHIVE: &str = openmp::DEVICE_RUNTIME_ARCHIVE;

/// The `-l` name of the device runtime in later releases, which have a library in the directory of each triple.
pub const DEVICE_RUNTIME_LIBRARY: &str = openmp::DEVICE_RUNTIME_LIBRARY;

/// Returns the files that may be the device runtime for GPUs, relative to LLVM's `lib` directory.
pub fn device_runtime_files() -> Vec<String> {
    let mut files = vec![DEVICE_RUNTIME_ARCHIVE.to_owned()];
    for gpu in target::families().filter(|family| family.device == target::DeviceKind::Gpu) {
        if let Some(triple) = gpu.naming.default_triple() {
            files.push(format!("{triple}/lib{DEVICE_RUNTIME_LIBRARY}.a"));
        }
    }
    files
}

/// Whether a host runtime may look `symbol` up in an image though no offload entry names it, as OpenMP's does with its
/// settings and the profiler's with its counters. Such names are reserved, and not mangled.
pub fn may_be_looked_up_by_runtime(symbol: &str) -> bool {
    symbol.starts_with("__")
}

/// Whether `function` is a device runtime's `printf`, which only reads its first argument as text.
pub fn is_runtime_printf(function: &str) -> bool {
    function == openmp::PRINTF
}

/// Returns the indices of the callbacks among the arguments of the runtime's `function`. The runtime only calls such an
/// argument, and does not keep it after the kernel ends.
///
/// The address of a function does not escape through such an argument.
pub fn callback_arguments(function: &str) -> &'static [usize] {
    openmp::callback_arguments(function)
}

/// Whether `call`, a call of `callee`, gives the runtime a callback that could be any function.
pub fn passes_unknown_callback(call: Value, callee: &str) -> bool {
    for &index in callback_arguments(callee) {
        if let Some(callback) = call.operands().get(index)
            && !callback.without_casts().is_constant()
        {
            return true;
        }
    }
    false
}

/// Whether `global` is a record that tells a runtime where a construct is in the source.
///
/// The program cannot name such a record or its text, so it cannot depend on their addresses.
pub fn is_source_location(global: Value) -> bool {
    openmp::is_ident(global)
}

/// Replaces each kernel name in the `text` of a source location with what `rename` gives for it.
///
/// Returns `None` if that changes nothing.
pub fn rewrite_source_location(text: &str, rename: impl Fn(&str) -> &str) -> Option<String> {
    openmp::rename_regions_in_ident(text, rename)
}

/// Whether the runtime that launches `kernel` gives a stack of unknown size all the bytes that the kernel declares.
///
/// OpenMP's runtime does. HIP's caps such a stack, so a HIP kernel that is likely to need more is given a large stack
/// of fixed size.
pub fn allocates_declared_stack(kernel: &str) -> bool {
    openmp::is_kernel_name(kernel)
}

/// Explains the undefined symbols that a device runtime would define. The rows are like those of
/// `device_library/advice.rs`.
pub const UNDEFINED_SYMBOL_CAUSES: &[(&str, &str, &str)] = openmp::UNDEFINED_SYMBOL_CAUSES;
