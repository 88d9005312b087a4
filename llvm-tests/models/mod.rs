//! OpenMP, CUDA, HIP and SYCL programs, and their registration with each runtime.

pub mod emulated;
#[cfg(feature = "llvm19")]
pub mod openmp_gpu;
