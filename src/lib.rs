//! offlink links the device code of OpenMP, CUDA, HIP and SYCL programs, in place of `clang-linker-wrapper`.
//!
//! [`DeviceLink`] links device code from memory, and [`wrap`] does the wrapper's whole job.
//! `docs/architecture.md` describes the steps.

// Foundations
mod cache;
mod error;
mod files;
mod formats;
mod graphs;
mod limits;
mod llvm;
mod names;
mod options;
mod remark;
mod session;
mod supervisor;
mod symbols;
mod threads;
mod tools;
mod trace;
mod versions;

// Steps
mod args;
mod bitcode;
mod canonical;
mod catalog;
mod cluster;
mod device;
mod inputs;
mod job;
mod machine_code;
mod model;
mod register;
mod report;
mod reproduce;
mod resolve;
mod slice;
mod target;

// Whole links
mod api;
#[doc(hidden)]
pub mod cli;
mod direct;
mod standalone;
mod wrapper;

pub use api::{DeviceLink, Linked};
pub use error::{Error, Result};
pub use options::{Emit, SliceMode};

/// Does the job of `clang-linker-wrapper` for `args`, which do not include the program's name.
///
/// Warnings go to standard error. LLVM ends the process on some damaged bitcode, and its options
/// are process-wide, so all links of one process must pass the same ones.
pub fn wrap(args: &[std::ffi::OsString]) -> Result<()> {
    wrapper::run(&args::wrapper::parse(args)?).map(drop)
}
