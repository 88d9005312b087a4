//! Recognizes the device symbols that are private to one source file, and yet global because host code looks them up.
//!
//! Clang puts an ID of the file into such a name to keep it unique, but two objects can get the same ID. For CUDA and
//! HIP the ID is a hash of the command line, and recursive make may run the same command in two directories. For OpenMP
//! the ID is the inode of the source, which is the same whatever macros the file is compiled with.

use super::cuda_hip;
use super::openmp::{self, RegionName};
use crate::names::demangle;
use std::ops::Range;

/// Starts the mangled symbol of a type's name string. A SYCL kernel has such a symbol as its name.
const TYPE_NAME_PREFIX: &str = "_ZTS";

/// The part of a name that marks it as private to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileScope<'a> {
    /// Every symbol that holds this text is private to the file, in host code and in device code.
    pub text: &'a str,
    /// The range of `text` whose hexadecimal digits tell the file from others, and may be changed.
    pub id: Range<usize>,
}

/// Returns the file scope of a static CUDA or HIP symbol, or of an OpenMP region in a function that may be static.
pub fn file_scope(symbol: &str) -> Option<FileScope<'_>> {
    let Some(region) = RegionName::parse(symbol) else { return cuda_hip::names::file_scope(symbol) };
    if !may_have_internal_linkage(region.function) {
        return None;
    }

    // The scope ends before the line number, so that it covers all regions of the function.
    let [device, inode, line] = &openmp::unstable_parts(symbol)[..] else { return None };
    Some(FileScope { text: &symbol[..line.range.start], id: device.range.start..inode.range.end })
}

/// Returns the file scope of `symbol`, if it is the pointer to a static OpenMP `declare target link` variable.
///
/// The pointer to a global variable with a name like `table_1` looks the same. So `is_global` must say whether the
/// object defines or uses a global symbol of a given name. If `table_1` is such a symbol, the `1` is not an inode.
pub fn file_scope_of_link_pointer(symbol: &str, is_global: impl Fn(&str) -> bool) -> Option<FileScope<'_>> {
    let [inode] = &openmp::unstable_parts(symbol)[..] else { return None };
    if is_global(&symbol[..inode.range.end]) {
        return None;
    }
    Some(FileScope { text: symbol, id: inode.range.clone() })
}

/// Whether two files that each define `symbol` mean two different things by it, unlike two copies of a template.
pub fn is_file_private(symbol: &str) -> bool {
    if symbol.starts_with(TYPE_NAME_PREFIX) {
        return may_have_internal_linkage(symbol);
    }
    file_scope(symbol).is_some() || cuda_hip::names::is_file_marker(symbol)
}

/// Returns advice for the user on how to keep two files from defining the file-private `symbol`.
pub fn how_to_make_unique(symbol: &str) -> &'static str {
    if cuda_hip::names::file_scope(symbol).is_some() || cuda_hip::names::is_file_marker(symbol) {
        "these files have the same unit ID: compile each with a -cuid= of its own"
    } else {
        "give the function that holds the kernel another name in each file, for example with -D"
    }
}

/// Whether `symbol` may have internal linkage. It is false only if the mangling shows that all files share the symbol.
fn may_have_internal_linkage(symbol: &str) -> bool {
    // Clang calls a lambda or a type `$_0` if no other file can name it.
    if !symbol.starts_with("_Z") || symbol.contains("_GLOBAL__N_") || symbol.contains("$_") {
        return true;
    }

    // An `L` before a name marks the name as static, as in `_ZL1fv`. Unlike any other `L`, that one leaves no trace in
    // the demangled name. So the test is whether the symbol demangles to the same text without the `L`.
    for (offset, _) in symbol.match_indices('L') {
        let after = &symbol[offset + 1..];
        if after.starts_with(|c: char| c.is_ascii_digit()) {
            let demangled = demangle(symbol);
            let cannot_demangle = demangled == symbol;
            if cannot_demangle || demangle(&format!("{}{after}", &symbol[..offset])) == demangled {
                return true;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_region_of_a_function_that_may_be_static_is_private() {
        for (function, expected) in [
            ("plain_c", true),
            ("_ZL1fv", true),
            ("_ZN2nsL1fEv", true),
            ("_ZN12_GLOBAL__N_11fEv", true),
            ("_ZZL1fvENK3$_0clEv", true),
            ("_Z4eachIZL1fvE1SEvT_", true),
            ("_Z1gv", false),
            ("_Z6L2normv", false),
            ("_Z4stepIL4Kind2EEvv", false),
            ("_Z4eachIZ1fvEUlvE_EvT_", false),
        ] {
            assert_eq!(is_file_private(&format!("__omp_offloading_fe00_99_{function}_l7")), expected, "{function}");
        }
    }

    #[test]
    fn a_scope_ends_before_what_differs_between_its_symbols() {
        for (symbol, text, id) in [
            ("__omp_offloading_fe00_99_f_l7_kernel_environment", "__omp_offloading_fe00_99_f_l", "fe00_99"),
            ("_ZL1kv__intern__b04fd23c98500190", "__intern__b04fd23c98500190", "b04fd2"),
            ("_ZL1v.static.99061efe00_c9e3c1d5.managed", ".static.99061efe00_c9e3c1d5", "99061e"),
            ("__hip_cuid_b04fd23c98500190", "__hip_cuid_b04fd23c98500190", "b04fd2"),
        ] {
            let scope = file_scope(symbol).unwrap();
            assert_eq!((scope.text, &scope.text[scope.id]), (text, id));
        }
        assert_eq!(file_scope("my__static__data"), None);
        assert_eq!(file_scope("_Z4fillIlEvPT_"), None);
    }
}
