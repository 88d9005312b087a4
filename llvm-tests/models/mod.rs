//! OpenMP, CUDA, HIP and SYCL programs, and their registration with each runtime.

pub mod cuda_hip;
pub mod emulated;
#[cfg(feature = "llvm19")]
pub mod openmp_gpu;
pub mod registration;
#[cfg(feature = "llvm22")]
pub mod sycl;
#[cfg(feature = "llvm22")]
pub mod sycl_oracle;
#[cfg(feature = "llvm22")]
pub mod sycl_table;
