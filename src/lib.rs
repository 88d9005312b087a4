//! offlink links the device code of OpenMP, CUDA and HIP programs, in place of `clang-linker-wrapper`.
//!
//! `docs/architecture.md` describes the steps.

// Foundations
mod error;
mod formats;
mod llvm;
mod names;
mod options;
mod remark;
mod session;
mod symbols;

// Steps
mod args;
mod bitcode;
mod catalog;
mod device;
mod inputs;
mod register;
mod report;
mod resolve;
mod slice;
mod target;
mod wrapper;

#[doc(hidden)]
pub mod cli;

pub use error::{Error, Result};

/// Does the job of `clang-linker-wrapper` for `args`, which do not include the program's name.
///
/// Warnings go to standard error. LLVM ends the process on some damaged bitcode, and its options
/// are process-wide, so all links of one process must pass the same ones.
pub fn wrap(args: &[std::ffi::OsString]) -> Result<()> {
    wrapper::run(&args::wrapper::WrapperArgs::parse(args)?)
}
