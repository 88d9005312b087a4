//! How CUDA's runtime is told of a fat binary.

use super::Model;
use super::ir::{Ir, quote};
use super::runtime_api::{RuntimeApi, VariableCall};
use std::collections::BTreeSet;

pub const API: RuntimeApi = RuntimeApi {
    model: Model::Cuda,
    package_section: ".nv_fatbin",
    package_alignment: 16,
    descriptor_section: ".nvFatBinSegment",
    descriptor_magic: 0x4662_43B1,
    managed_call: VariableCall {
        signature: "RegisterManagedVar(ptr, ptr, ptr, ptr, i32, i64, i32, i32)",
        arguments: "ptr %auxiliary, ptr %name, ptr %name, i32 %extern, i64 %size, i32 %constant, i32 0",
    },
    names_managed_pointers: false,
    closing_call: Some("RegisterFatBinaryEnd"),
};

/// Each object of `nvcc -dc` calls the first of these with its ID added, and defines the second.
const MODULE_ARRIVES: &str = "__cudaRegisterLinkedBinary";
const MODULE_DESCRIPTOR: &str = "__fatbinwrap";

/// The ID of such an object, if `symbol` is the function that it calls.
pub fn awaited_module(symbol: &str) -> Option<&str> {
    symbol.strip_prefix(MODULE_ARRIVES)
}

/// Each of `modules` hands over a function that registers its own kernels. As with `nvcc -dlink`, the image is
/// registered when the last has come. Returns the calls of those functions, and the constructor that waits for them.
pub fn await_modules(ir: &mut Ir, modules: &BTreeSet<String>) -> (String, &'static str) {
    let mut calls = String::new();
    for (number, id) in modules.iter().enumerate() {
        ir.add(&format!(
            "@cuda.callback.{number} = internal global ptr null
define hidden void @{}(ptr %callback, ptr, ptr, ptr) uwtable {{
  store ptr %callback, ptr @cuda.callback.{number}
  call void @cuda.arrive()
  ret void
}}",
            quote(format!("{MODULE_ARRIVES}{id}"))
        ));
        // Only device code may have needed the object.
        ir.take_member_with(&format!("{MODULE_DESCRIPTOR}{id}"));
        calls += &format!("\n  %callback.{number} = load ptr, ptr @cuda.callback.{number}");
        calls += &format!("\n  call void %callback.{number}(ptr %handle)");
    }
    ir.add(&format!(
        "@cuda.awaited = internal global i32 {}
define internal void @cuda.arrive() uwtable {{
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
}}",
        modules.len()
    ));
    (calls, "@cuda.arrive")
}
