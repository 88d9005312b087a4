//! Reads the symbol names that clang makes up for offloading, whichever programming model they come from.
//!
//! Such a name often holds more than its function's name. An OpenMP kernel's has the device and inode of its source
//! file and a line number, and that of a static CUDA or HIP kernel has a hash of the compile command.

use super::cuda_hip;
use super::openmp::{self, RegionName};
use crate::names::{self, demangle};
use std::ops::Range;

/// A part of a name that changes when its source file is edited elsewhere, copied, or built in another way.
pub struct UnstablePart<'a> {
    /// Where the part is in the name.
    pub range: Range<usize>,
    /// Identifies the part, so that names which share the part can be given the same placeholder for it. For example,
    /// the key of the inode in an OpenMP kernel's name is `__omp_offloading_<device>_<inode>`. All kernels of one
    /// source file have that key, and no other name has.
    pub key: &'a str,
    /// The text in `key` that is the same in every build, such as the function's name in the key of a line number. It
    /// may be empty.
    pub stable_text: &'a str,
}

/// Returns `symbol` in full: demangled, and for an OpenMP target region as its function and line.
pub fn readable(symbol: &str) -> String {
    match RegionName::parse(symbol) {
        Some(region) => demangle(region.function) + &region.describe_line(),
        None => demangle(cuda_hip::names::without_file_hash(symbol)),
    }
}

/// Returns `symbol` without the inode, line or hash that changes when its file is edited, copied or built elsewhere.
pub fn stable_name(symbol: &str) -> String {
    match RegionName::parse(symbol) {
        Some(region) => [region.function, region.suffix].concat(),
        None => cuda_hip::names::without_file_hash(symbol).to_owned(),
    }
}

/// Returns the unstable parts of `symbol`, from left to right. They do not overlap.
pub fn unstable_parts(symbol: &str) -> Vec<UnstablePart<'_>> {
    // offlink itself may have added an *origin* suffix to the name: a hash that says where a local symbol came from.
    // That hash is one more unstable part.
    let untagged = names::before_origin(symbol);

    let mut parts = openmp::unstable_parts(untagged);
    if parts.is_empty() {
        parts = cuda_hip::names::unstable_parts(untagged);
    }

    if let Some(range) = names::origin_hash_range(symbol) {
        let stable_length = match parts.first() {
            Some(first) => first.range.start,
            None => untagged.len(),
        };
        parts.push(UnstablePart { range, key: symbol, stable_text: &untagged[..stable_length] });
    }
    parts
}

/// Whether `symbol` is named as a kernel. On a CPU only the name shows that, since a kernel is an ordinary function.
pub fn is_kernel_name(symbol: &str) -> bool {
    openmp::is_kernel_name(symbol)
}

/// Returns the source line that the name of a kernel holds. Only OpenMP's kernel names hold one.
pub fn source_line_in_name(symbol: &str) -> Option<u32> {
    Some(RegionName::parse(symbol)?.line)
}

/// Returns the function that the kernel `symbol` was outlined from, or `symbol` itself if the name does not say.
pub fn enclosing_function(symbol: &str) -> &str {
    match RegionName::parse(symbol) {
        Some(region) => region.function,
        None => symbol,
    }
}

/// Returns the name of a helper function that clang outlined or generated, without the numbers that clang gave it.
///
/// Clang numbers its helpers through the whole file, so an edit anywhere may change them. Returns `None` for any other
/// symbol.
pub fn unnumbered_helper_name(symbol: &str) -> Option<String> {
    openmp::unnumbered_helper_name(symbol)
}

/// Returns the kernel that `variable` is a companion of, judging by the name alone.
///
/// A companion is a variable that the optimizer rewrites together with its kernel, so both must be in one module.
pub fn kernel_of_companion(variable: &str) -> Option<&str> {
    openmp::kernel_of_companion(variable)
}

/// Returns the kernel whose launch `variable` describes to a runtime, judging by the name alone.
pub fn kernel_described_by(variable: &str) -> Option<&str> {
    openmp::kernel_described_by(variable)
}

/// Returns the name of the variable in which a runtime looks up the configuration of `kernel`. Only OpenMP's kernels
/// have such a variable, so the name may not be defined.
pub fn kernel_environment_name(kernel: &str) -> String {
    openmp::environment_of(kernel)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_what_differs_between_builds() {
        for (symbol, for_people, for_matching) in [
            ("__omp_offloading_fd01_2a3b__Z4stepPf_l42", "step(float*) [line 42]", "_Z4stepPf"),
            ("__omp_offloading_1_2_solve_l2_l7_1", "solve_l2 [line 7, 1]", "solve_l2_1"),
            ("__omp_offloading_1_2_f_l7_omp_outlined_loop", "f [line 7, omp_outlined_loop]", "f_omp_outlined_loop"),
            ("_ZL1kv__intern__b04fd23c98500190", "k()", "_ZL1kv"),
            ("__omp_offloading_", "__omp_offloading_", "__omp_offloading_"),
        ] {
            assert_eq!(readable(symbol), for_people);
            assert_eq!(stable_name(symbol), for_matching);
        }
    }
}
