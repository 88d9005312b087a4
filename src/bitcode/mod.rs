//! Reading, cutting and joining device bitcode.

mod assembly;
pub mod bind;
pub mod calls;
pub mod host;
pub mod part;
pub mod redirect;
pub mod specialize;
pub mod summary;
pub mod sycl;
pub mod uses;
pub mod version;

/// LLVM's arrays of symbols to keep.
const USED_LISTS: [&str; 2] = ["llvm.used", "llvm.compiler.used"];
const INITIALIZER_LISTS: [&str; 2] = ["llvm.global_ctors", "llvm.global_dtors"];
const PRINTF_FORMATS: &str = "llvm.printf.fmts";
const CODE_OBJECT_VERSION: &str = "amdhsa_code_object_version";
const NVVM_ANNOTATIONS: &str = "nvvm.annotations";
pub const AMDGPU_SCHEDULER_HINT: &str = "llvm.amdgcn.iglp.opt";

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xC0\xDE") || bytes.starts_with(b"\xDE\xC0\x17\x0B")
}
