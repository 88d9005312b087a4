//! The details by which registration with CUDA's runtime differs from HIP's, and the protocol of `nvcc -dc` objects.
//!
//! An object from `nvcc -dc` has no offload entries, the records by which clang lists an object's kernels. Instead the
//! object's own constructor calls a function that the device link must define, and passes a callback that registers the
//! object's kernels. The function's name ends in a *module ID*, which nvcc makes up for the object.

use super::Model;
use super::cuda_hip::{RuntimeApi, VariableCall};
use super::ir::{IrWriter, quote};
use std::collections::BTreeSet;

pub const API: RuntimeApi = RuntimeApi {
    model: Model::Cuda,
    fat_binary_section: ".nv_fatbin",
    fat_binary_alignment: 16,
    descriptor_section: ".nvFatBinSegment",
    // The number by which CUDA's runtime recognizes the descriptor of a fat binary.
    descriptor_magic: 0x4662_43B1,
    managed_call: VariableCall {
        signature: "RegisterManagedVar(ptr, ptr, ptr, ptr, i32, i64, i32, i32)",
        arguments: "ptr %auxiliary, ptr %name, ptr %name, i32 %extern, i64 %size, i32 %constant, i32 0",
    },
    names_managed_pointers: false,
    closing_call: Some("RegisterFatBinaryEnd"),
};

/// Each `nvcc -dc` object calls the function whose name is this prefix and the object's module ID.
const REGISTER_MODULE_PREFIX: &str = "__cudaRegisterLinkedBinary";
/// Each `nvcc -dc` object defines the variable whose name is this prefix and the object's module ID.
pub const MODULE_DESCRIPTOR_PREFIX: &str = "__fatbinwrap";

/// The function that counts the constructors which have run, and registers the fat binary when the last one does.
pub const COUNTDOWN_FUNCTION: &str = "@cuda.arrive";

/// Returns the module ID of an `nvcc -dc` object, if `symbol` is the function that its constructor calls.
pub fn nvcc_module_id(symbol: &str) -> Option<&str> {
    symbol.strip_prefix(REGISTER_MODULE_PREFIX)
}

/// Defines the function that each of the `nvcc -dc` objects `modules` calls, and the [`COUNTDOWN_FUNCTION`].
///
/// As with `nvcc -dlink`, the fat binary is registered once all the objects have passed their callbacks. The caller
/// must make the countdown a constructor too, so the countdown runs `modules.len() + 1` times. Its last run finds the
/// counter at zero, and registers the fat binary.
///
/// Returns the instructions that call each callback with `%handle`.
pub fn define_nvcc_registration(ir: &mut IrWriter, modules: &BTreeSet<String>) -> String {
    let mut calls = String::new();
    for (index, id) in modules.iter().enumerate() {
        let function = quote(format!("{REGISTER_MODULE_PREFIX}{id}"));
        ir.add(&format!(
            "@cuda.callback.{index} = internal global ptr null
define hidden void @{function}(ptr %callback, ptr, ptr, ptr) #0 {{
  store ptr %callback, ptr @cuda.callback.{index}
  call void {COUNTDOWN_FUNCTION}()
  ret void
}}"
        ));
        // The object may be an archive member that only device code needs. The host linker must still extract it, or
        // its constructor would never run and the countdown would never end.
        ir.force_extraction(&format!("{MODULE_DESCRIPTOR_PREFIX}{id}"));

        calls += &format!("\n  %callback.{index} = load ptr, ptr @cuda.callback.{index}");
        calls += &format!("\n  call void %callback.{index}(ptr %handle)");
    }

    let count = modules.len();
    ir.add(&format!(
        "@cuda.awaited = internal global i32 {count}
define internal void {COUNTDOWN_FUNCTION}() #0 {{
  %others = load i32, ptr @cuda.awaited
  %fewer = sub i32 %others, 1
  store i32 %fewer, ptr @cuda.awaited
  %is_last = icmp eq i32 %others, 0
  br i1 %is_last, label %register, label %done
register:
  call void @cuda.register()
  br label %done
done:
  ret void
}}"
    ));
    calls
}
