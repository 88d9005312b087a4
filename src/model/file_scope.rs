//! The device symbols that are private to one source file, and yet global, because host code looks them up by name.
//!
//! Clang puts an ID of the file into such a name to keep it unique, but two objects can get one ID. CUDA's and HIP's
//! is a hash of the command line, which recursive make repeats. OpenMP's is the inode of the source, whatever the macros.

use super::openmp::{self, Region};
use super::runtime_api;
use crate::names::demangle;
use std::ops::Range;

/// The mangled name of a type's name starts with this. A SYCL kernel has such a name.
const TYPE_NAME_PREFIX: &str = "_ZTS";

/// The part of a name that marks it as private to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileScope<'a> {
    /// Every symbol that holds this text is private to the file, in host code and in device code.
    pub text: &'a str,
    /// The part of `text` whose hexadecimal digits tell the file from others, and may be changed.
    pub id: Range<usize>,
}

/// For a static CUDA or HIP kernel or variable, and for an OpenMP region in a function that may be static.
pub fn file_scope(symbol: &str) -> Option<FileScope<'_>> {
    let Some(region) = Region::of(symbol) else { return runtime_api::file_scope(symbol) };
    if !may_have_internal_linkage(region.function) {
        return None;
    }
    let [device, inode, line] = &openmp::unstable_parts(symbol)[..] else { return None };
    Some(FileScope { text: &symbol[..line.place.start], id: device.place.start..inode.place.end })
}

/// For the pointer to a static OpenMP `link` variable. That of a global variable named like `table_1` looks the same,
/// so `is_global` must say whether the object defines or uses a global symbol of a given name.
pub fn file_scope_of_link_pointer(symbol: &str, is_global: impl Fn(&str) -> bool) -> Option<FileScope<'_>> {
    let [inode] = &openmp::unstable_parts(symbol)[..] else { return None };
    if is_global(&symbol[..inode.place.end]) {
        return None;
    }
    Some(FileScope { text: symbol, id: inode.place.clone() })
}

/// Whether two files that each define this symbol mean two different things by it, unlike two copies of a template.
pub fn is_private(symbol: &str) -> bool {
    if symbol.starts_with(TYPE_NAME_PREFIX) {
        return may_have_internal_linkage(symbol);
    }
    file_scope(symbol).is_some() || runtime_api::is_file_marker(symbol)
}

/// Tells the user how to keep two files from defining the private `symbol`.
pub fn how_to_make_unique(symbol: &str) -> &'static str {
    if runtime_api::file_scope(symbol).is_some() || runtime_api::is_file_marker(symbol) {
        "these files have the same unit ID: compile each with a -cuid= of its own"
    } else {
        "give the function that holds the kernel another name in each file, for example with -D"
    }
}

/// False only if the mangled name shows that all files mean the same function by it.
fn may_have_internal_linkage(symbol: &str) -> bool {
    // Clang calls a lambda or a type `$_0` if no other file can name it.
    if !symbol.starts_with("_Z") || symbol.contains("_GLOBAL__N_") || symbol.contains("$_") {
        return true;
    }
    // An `L` before a name marks it as static. Unlike any other `L`, it leaves no trace in the demangled name.
    for (at, _) in symbol.match_indices('L') {
        let after = &symbol[at + 1..];
        if after.starts_with(|c: char| c.is_ascii_digit()) {
            let readable = demangle(symbol);
            let cannot_tell = readable == symbol;
            if cannot_tell || demangle(&format!("{}{after}", &symbol[..at])) == readable {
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
            assert_eq!(is_private(&format!("__omp_offloading_fe00_99_{function}_l7")), expected, "{function}");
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
