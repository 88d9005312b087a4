//! OpenMP, CUDA, HIP and SYCL programs, and their registration with each runtime.

pub mod emulated;
#[cfg(any(feature = "llvm19", feature = "llvm21", feature = "llvm22"))]
pub mod openmp_gpu;
