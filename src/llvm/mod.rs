//! Safe handles over LLVM's C API and the shim. Every `unsafe` LLVM call of the crate is here.

mod annotations;
mod builder;
mod context;
mod disassemble;
mod generated;
mod global;
mod machine;
mod module;
mod process;
mod remark;
mod shim;
mod types;
mod value;

#[cfg(feature = "llvm19")]
use llvm_sys_19 as sys;
#[cfg(feature = "llvm22")]
use llvm_sys_22 as sys;

pub use builder::Builder;
pub use context::Context;
pub use disassemble::disassemble;
pub use generated::GeneratedFunction;
pub use machine::{FileType, Machine, MachineSpec};
pub use module::Module;
pub use process::{
    host_triple, library_file, library_functions, load_plugin, normalize_triple, on_fatal_error, options_print,
    producer, regex_matches, set_options, trace_passes, version,
};
pub use remark::remark_to_yaml;
pub use types::{Shape, Type, Types};
pub use value::{Linkage, Opcode, Value, Visibility};

/// The major version of the LLVM that this build uses.
pub const MAJOR: u32 = if cfg!(feature = "llvm19") { 19 } else { 22 };

/// Where that LLVM was installed when this build was made.
pub const PREFIX: &str = env!("OFFLINK_LLVM_PREFIX");

/// Takes over a message that LLVM allocated.
///
/// # Safety
/// `message` is null, or a C string that the caller owns and must free with `LLVMDisposeMessage`.
unsafe fn take_message(message: *mut std::ffi::c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe {
        let text = std::ffi::CStr::from_ptr(message).to_string_lossy().trim_end().to_owned();
        sys::core::LLVMDisposeMessage(message);
        text
    }
}

/// A C string that ends at the first NUL of `text`, as LLVM would read it.
fn c_string(text: &str) -> std::ffi::CString {
    std::ffi::CString::new(text.split('\0').next().unwrap_or_default()).expect("no NUL is left")
}
