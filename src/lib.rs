//! offlink links the device code of OpenMP, CUDA, HIP and SYCL programs, in place of `clang-linker-wrapper`.
//!
//! [`DeviceLink`] links device code from memory, and [`wrap`] does all that the wrapper does.
//!
//! To find your way in the source, start with the table under "Modules" in `docs/architecture.md`. It says what each
//! module does, and which other modules it may use. The glossary on the same page explains terms such as *slice*.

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
mod device_library;
mod inputs;
mod job;
mod machine_code;
mod model;
mod register;
mod report;
mod reproduce;
mod resolve;
mod run_log;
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

/// Does what `clang-linker-wrapper` does for `args`, which do not include the program's name.
///
/// Warnings go to standard error. LLVM ends the process on some damaged bitcode.
///
/// LLVM's options, which `-mllvm` sets, are process-wide. So all links in one process must pass the same LLVM options.
pub fn wrap(args: &[std::ffi::OsString]) -> Result<()> {
    wrapper::run(&args::wrapper::parse(args)?).map(drop)
}
