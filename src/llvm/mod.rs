//! Safe handles over LLVM. Every `unsafe` LLVM call of the crate is here.
//!
//! LLVM frees values at times that are hard to see: replacing the uses of a symbol destroys each constant that held the
//! symbol. So one rule keeps handles from dangling. A [`Value`] borrows its module and only reads. Every change goes
//! through `&mut Module`, or through a [`SymbolMut`] or [`Builder`] that holds that borrow.
//!
//! inkwell's own values do not follow that rule, so none of them leaves this Rust module. What inkwell lacks comes from
//! llvm-sys, and what the C API lacks comes from the C++ files, which are called the *shim*. The fixes for LLVM's own
//! faults are in [`workarounds`].

mod address_spaces;
mod annotations;
mod body;
mod builder;
mod callee_usage;
mod calls;
mod canonical;
mod context;
mod debug_info;
mod described_object;
mod disassemble;
mod edit;
mod error;
mod global;
mod library;
mod linker;
mod machine;
mod mangling;
mod module;
mod name_tree;
pub mod nvptx;
mod operations;
mod option_files;
mod pass_schedule;
mod pieces;
mod process;
mod remark;
mod shards;
mod shim;
mod spare_machine;
mod symbol_mut;
mod types;
mod users;
mod value;
mod variables;
pub mod workarounds;

use inkwell::llvm_sys as sys;

pub use body::CallOperator;
pub use builder::Builder;
pub use callee_usage::CalleeUsage;
pub use canonical::Rewriter;
pub use context::Context;
pub use described_object::{DescribedObject, GeneratedFunction};
pub use disassemble::disassemble;
pub use error::{Error, without_dump};
pub use inkwell::GlobalVisibility as Visibility;
pub use inkwell::module::Linkage;
pub use linker::Linker;
pub use machine::{FileType, Machine, MachineSpec, PipelineStage};
pub use mangling::with_origin;
pub use module::Module;
pub use name_tree::{NameId, NameNode, NameTree};
pub use operations::Operation;
pub use option_files::expand_option_file;
pub use pieces::PieceInterface;
pub use process::{
    asks_for_help, host_triple, is_codegen_flag, library_file, library_functions, load_plugin, loaded_plugins,
    normalize_triple, on_fatal_error, producer, regex_matches, set_options, trace_passes, version,
};
pub use remark::remark_to_yaml;
pub use shards::{body_name, is_temporary_function};
pub use spare_machine::{keep_spare_machine, take_spare_machine};
pub use symbol_mut::SymbolMut;
pub use sys::{LLVMCallConv as CallingConvention, LLVMOpcode as Opcode};
pub use types::{Type, TypeKind, Types};
pub use users::References;
pub use value::Value;
pub use variables::Variable;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The major version of the LLVM that this build uses.
pub const MAJOR: u32 = crate::versions::THIS.major;

/// The directory in which this build's LLVM was installed when this build was made (`llvm-config --prefix`).
pub const PREFIX: &str = env!("OFFLINK_LLVM_PREFIX");

/// Returns whether `bytes` start with the magic number of bitcode, or of the bitcode wrapper format.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xC0\xDE") || bytes.starts_with(b"\xDE\xC0\x17\x0B")
}

/// Returns how many bytes of `bitcode` are the bodies of its functions, without reading those.
pub fn bytes_of_bodies(bitcode: &[u8]) -> usize {
    // SAFETY: the bytes live through the call.
    unsafe { shim::OfflinkBytesOfBodies(&shim::Text::new(bitcode)) }
}

/// Returns the text of a message that LLVM allocated, without trailing white space, and frees the message.
///
/// # Safety
/// `message` is null, or a C string that the caller owns and must free with `LLVMDisposeMessage`.
unsafe fn take_message(message: *mut std::ffi::c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: the caller guarantees it.
    unsafe {
        let text = std::ffi::CStr::from_ptr(message).to_string_lossy().trim_end().to_owned();
        sys::core::LLVMDisposeMessage(message);
        text
    }
}

/// Returns `text` as a C string, cut at its first NUL as LLVM would read it.
fn c_string(text: &str) -> std::ffi::CString {
    std::ffi::CString::new(text.split('\0').next().unwrap_or_default()).expect("no NUL is left")
}

/// Returns a copy of a `MemoryBuffer`'s bytes, without the NUL that LLVM keeps after them.
fn copy_buffer(buffer: &inkwell::memory_buffer::MemoryBuffer) -> Vec<u8> {
    // SAFETY: the buffer is live.
    let size = unsafe { sys::core::LLVMGetBufferSize(buffer.as_mut_ptr()) };
    buffer.as_slice()[..size].to_vec()
}
