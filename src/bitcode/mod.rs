//! Reads, cuts and joins device bitcode.
//!
//! offlink never holds a whole program in one module. It reads each input once, to make a [`summary`] of that input's
//! symbols. From the summaries it plans *slices*: a few kernels with all that they reach, which are optimized as one
//! module. For each slice it extracts a [`part`] from each input that the slice needs, and links those parts
//! ([`bind`]). A large slice may be optimized as several modules, its [`shards`]. After optimization, it is cut into
//! [`pieces`], whose code is generated separately.

mod assembly;
pub mod bind;
pub mod calls;
pub mod digest;
pub mod host;
pub mod host_references;
pub mod kernel_alias;
pub mod libcalls;
pub mod part;
pub mod pieces;
pub mod redirect;
pub mod rename;
pub mod retarget;
pub mod shards;
pub mod summary;
pub mod summary_rounds;
mod symbol;
mod usage;
pub mod uses;
pub mod version;

pub use crate::llvm::is_bitcode;
pub use uses::is_known_string_reader;

use crate::llvm::Value;
use crate::target;

/// LLVM's arrays of symbols to keep.
const USED_LISTS: [&str; 2] = ["llvm.used", "llvm.compiler.used"];
/// LLVM's arrays of constructors and destructors. Each element has a priority, a function and a key.
const INITIALIZER_LISTS: [&str; 2] = ["llvm.global_ctors", "llvm.global_dtors"];
/// The named metadata that holds the format strings of AMD's buffered `printf`.
const PRINTF_FORMATS: &str = "llvm.printf.fmts";

/// Returns the function of an element of one of the [`INITIALIZER_LISTS`].
fn initializer_function(element: Value) -> Option<Value> {
    element.operands().get(1).copied()
}

/// Returns the key of an element of one of the [`INITIALIZER_LISTS`]. It is a null pointer if there is no key.
fn initializer_key(element: Value) -> Option<Value> {
    element.operands().get(2).copied()
}

/// Returns the names of the metadata tables in which some target family, such as NVPTX, marks its kernels and special
/// variables.
fn annotation_tables() -> impl Iterator<Item = &'static str> {
    target::families().filter_map(|family| family.ir.annotation_table())
}

/// Returns the first operand of a row of an annotation table, which is the symbol that the row describes. Returns
/// `None` if that symbol has been erased.
fn annotated_symbol<'m>(row: &[Option<Value<'m>>]) -> Option<Value<'m>> {
    *row.first()?
}

/// Returns the names of the module flags in which some target family records its code object version. Only AMDGPU has
/// such a flag.
fn version_flags() -> impl Iterator<Item = &'static str> {
    target::families().filter_map(|family| family.ir.version_flag())
}
