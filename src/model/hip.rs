//! The details by which registration with HIP's runtime differs from CUDA's.

use super::Model;
use super::cuda_hip::{RuntimeApi, VariableCall};

pub const API: RuntimeApi = RuntimeApi {
    model: Model::Hip,
    fat_binary_section: ".hip_fatbin",
    // HIP's fat binary is a bundle of code objects, which have this alignment within the bundle.
    fat_binary_alignment: 4096,
    descriptor_section: ".hipFatBinSegment",
    // "HIPF" in ASCII, by which HIP's runtime recognizes the descriptor of a fat binary.
    descriptor_magic: 0x4849_5046,
    managed_call: VariableCall {
        signature: "RegisterManagedVar(ptr, ptr, ptr, ptr, i64, i32)",
        arguments: "ptr %auxiliary, ptr %address, ptr %name, i64 %size, i32 %data",
    },
    names_managed_pointers: true,
    closing_call: None,
};
