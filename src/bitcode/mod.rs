//! Reading, cutting and joining device bitcode.

mod assembly;
pub mod bind;
pub mod calls;
pub mod digest;
pub mod host;
pub mod kernel_alias;
pub mod part;
pub mod pieces;
pub mod redirect;
pub mod rename;
pub mod summary;
mod symbol;
pub mod uses;
pub mod version;

pub use crate::llvm::is_bitcode;
pub use uses::is_trusted_with_text;

use crate::target;

/// LLVM's arrays of symbols to keep.
const USED_LISTS: [&str; 2] = ["llvm.used", "llvm.compiler.used"];
const INITIALIZER_LISTS: [&str; 2] = ["llvm.global_ctors", "llvm.global_dtors"];
const PRINTF_FORMATS: &str = "llvm.printf.fmts";

fn annotation_tables() -> impl Iterator<Item = &'static str> {
    target::families().filter_map(|family| family.ir.annotation_table())
}

fn version_flags() -> impl Iterator<Item = &'static str> {
    target::families().filter_map(|family| family.ir.version_flag())
}
