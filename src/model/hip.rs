//! How HIP's runtime is told of a bundle.

use super::Model;
use super::runtime_api::{RuntimeApi, VariableCall};

pub const API: RuntimeApi = RuntimeApi {
    model: Model::Hip,
    package_section: ".hip_fatbin",
    // As the code objects are aligned within it.
    package_alignment: 4096,
    descriptor_section: ".hipFatBinSegment",
    descriptor_magic: 0x4849_5046,
    managed_call: VariableCall {
        signature: "RegisterManagedVar(ptr, ptr, ptr, ptr, i64, i32)",
        arguments: "ptr %auxiliary, ptr %address, ptr %name, i64 %size, i32 %data",
    },
    names_managed_pointers: true,
    closing_call: None,
};
