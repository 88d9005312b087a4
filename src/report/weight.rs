//! Estimates how much code a kernel runs, so that reports can put the kernels and findings that matter first.

use super::model::Kernel;

/// Returns the key by which kernels are listed, the largest first.
pub fn heaviness(kernel: &Kernel) -> u64 {
    kernel.weight.or(kernel.total_code_bytes.or(kernel.resources.code_bytes).map(u64::from)).unwrap_or(0)
}
