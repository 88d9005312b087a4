//! Reads the attributes and metadata that DPC++, Intel's SYCL compiler, puts on each symbol.

use crate::llvm::{Linkage, Value};
use crate::names::{is_reserved, without_mangling_prefix};
use crate::symbols::SyclTraits;

/// The attribute that names the source file of a kernel or a `SYCL_EXTERNAL` function.
const MODULE_ID: &str = "sycl-module-id";
/// The metadata that lists the *aspects* that a function uses, which are optional device features such as fp64.
pub const USED_ASPECTS: &str = "sycl_used_aspects";

/// Entry points share an image only if they agree in these attributes, in [`SPLITTING_METADATA`] and in their aspects.
const SPLITTING_ATTRIBUTES: [&str; 4] = [MODULE_ID, "sycl-register-alloc-mode", "sycl-grf-size", "sycl-optlevel"];
const SPLITTING_METADATA: [&str; 3] = ["reqd_work_group_size", "work_group_num_dim", "intel_reqd_sub_group_size"];

/// Each attribute or kind of metadata that marks a feature which offlink cannot link, with the feature's name.
const UNSUPPORTED: [(&str, &str); 5] = [
    ("sycl_explicit_simd", "ESIMD"),
    ("sycl_joint_matrix", "joint matrices"),
    ("indirectly-callable", "virtual functions"),
    ("calls-indirectly", "virtual functions"),
    ("sycl-host-pipe", "host pipes"),
];
/// The names of the variables that the device sanitizers add start with these.
const SANITIZER_PREFIXES: [&str; 3] = ["__AsanKernelMetadata", "__MsanKernelMetadata", "__TsanKernelMetadata"];

/// Gathers the facts about the symbol `value` that decide which images hold it.
pub fn traits(value: Value) -> SyclTraits {
    let indirect_type = if is_referenced_indirectly(value) { Some(value.signature()) } else { None };
    let indirect_calls = value.instructions().into_iter().filter(|call| call.is_indirect_call());
    SyclTraits {
        is_external: value.is_function() && value.attribute(MODULE_ID).is_some(),
        category: split_category(value),
        is_kept: value.is_variable() && (is_sanitizer_data(value) || !is_discardable(value)),
        is_image_scoped: is_image_scoped(value),
        indirect_type,
        called_types: indirect_calls.map(Value::signature).collect(),
        unsupported: unsupported_feature(value).map(str::to_owned),
    }
}

/// Returns a key for the entry point `value`. Two entry points may share an image exactly if their keys are equal.
fn split_category(value: Value) -> String {
    let attributes = SPLITTING_ATTRIBUTES.map(|name| value.attribute(name));
    let mut aspects = metadata_integers(value, USED_ASPECTS).unwrap_or_default();
    aspects.sort_unstable();
    let metadata = SPLITTING_METADATA.map(|kind| metadata_integers(value, kind));
    format!("{attributes:?} {aspects:?} {metadata:?}")
}

/// Returns the name of the first feature that `value` uses and offlink cannot link.
fn unsupported_feature(value: Value) -> Option<&'static str> {
    for (mark, feature) in UNSUPPORTED {
        if value.attribute(mark).is_some() || value.attachment(mark).is_some() {
            return Some(feature);
        }
    }
    if is_sanitizer_data(value) { Some("a device sanitizer") } else { None }
}

fn is_sanitizer_data(value: Value) -> bool {
    let name = value.name();
    SANITIZER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether the linkage of `value` allows it to be dropped if nothing uses it.
fn is_discardable(value: Value) -> bool {
    value.is_local()
        || matches!(value.linkage(), Linkage::LinkOnceODR | Linkage::LinkOnceAny | Linkage::AvailableExternally)
}

/// Whether the user has marked `function` as one that may be called through a pointer.
pub fn is_referenced_indirectly(function: Value) -> bool {
    function.attribute("referenced-indirectly").is_some()
}

/// Whether `variable` is a device global with `device_image_scope`, so that each image which holds the variable has its
/// own instance.
pub fn is_image_scoped(variable: Value) -> bool {
    variable.attribute("sycl-device-image-scope").is_some_and(|setting| setting != "false")
}

/// Returns the integers in the metadata of the given `kind` on `global`, or `None` if it has no such metadata.
pub fn metadata_integers(global: Value, kind: &str) -> Option<Vec<u64>> {
    Some(global.attachment(kind)?.into_iter().filter_map(Value::metadata_integer).collect())
}

/// Whether `name` is a function that the compiler or the backend implements.
pub fn is_builtin(name: &str) -> bool {
    ["__spirv_", "__sycl_", "__esimd_"].iter().any(|prefix| without_mangling_prefix(name).starts_with(prefix))
}

/// Whether an image may import the function `name` from another image.
pub fn is_importable(name: &str) -> bool {
    !is_reserved(name)
}
