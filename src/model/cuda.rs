//! How CUDA's runtime is told of a fat binary.

use super::Model;
use super::runtime_api::{RuntimeApi, VariableCall};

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
