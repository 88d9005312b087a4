//! What DPC++ says of each symbol, in attributes and metadata.

use crate::llvm::{Linkage, Value};
use crate::names::{is_reserved, without_mangling_prefix};
use crate::symbols::SyclTraits;

const MODULE_ID: &str = "sycl-module-id";
pub const USED_ASPECTS: &str = "sycl_used_aspects";
/// Entry points share an image only if they agree in all of these, and in their aspects.
const SPLITTING_ATTRIBUTES: [&str; 4] = [MODULE_ID, "sycl-register-alloc-mode", "sycl-grf-size", "sycl-optlevel"];
const SPLITTING_METADATA: [&str; 3] = ["reqd_work_group_size", "work_group_num_dim", "intel_reqd_sub_group_size"];
/// An attribute or a kind of metadata, and the feature that it marks.
const UNSUPPORTED: [(&str, &str); 5] = [
    ("sycl_explicit_simd", "ESIMD"),
    ("sycl_joint_matrix", "joint matrices"),
    ("indirectly-callable", "virtual functions"),
    ("calls-indirectly", "virtual functions"),
    ("sycl-host-pipe", "host pipes"),
];

pub fn traits(value: Value) -> SyclTraits {
    let mut aspects = integers(value, USED_ASPECTS).unwrap_or_default();
    aspects.sort_unstable();
    let attributes = SPLITTING_ATTRIBUTES.map(|name| value.attribute(name));
    let is_marked = |mark| value.attribute(mark).is_some() || value.attachment(mark).is_some();
    let is_sanitized = ["__AsanKernelMetadata", "__MsanKernelMetadata", "__TsanKernelMetadata"]
        .iter()
        .any(|start| value.name().starts_with(start));
    let feature = UNSUPPORTED.into_iter().find(|&(mark, _)| is_marked(mark)).map(|(_, feature)| feature);
    SyclTraits {
        is_external: value.is_function() && value.attribute(MODULE_ID).is_some(),
        category: format!("{attributes:?} {aspects:?} {:?}", SPLITTING_METADATA.map(|kind| integers(value, kind))),
        is_kept: value.is_variable() && (is_sanitized || !is_discardable(value)),
        is_image_scoped: is_image_scoped(value),
        indirect_type: value.attribute("referenced-indirectly").map(|_| value.signature()),
        called_types: value
            .instructions()
            .into_iter()
            .filter(|call| call.is_indirect_call())
            .map(Value::signature)
            .collect(),
        unsupported: feature.or(is_sanitized.then_some("a device sanitizer")).map(str::to_owned),
    }
}

fn is_discardable(value: Value) -> bool {
    value.is_local()
        || matches!(value.linkage(), Linkage::LinkOnceODR | Linkage::LinkOnceAny | Linkage::AvailableExternally)
}

pub fn is_image_scoped(variable: Value) -> bool {
    variable.attribute("sycl-device-image-scope").is_some_and(|setting| setting != "false")
}

pub fn integers(global: Value, kind: &str) -> Option<Vec<u64>> {
    Some(global.attachment(kind)?.into_iter().filter_map(Value::metadata_integer).collect())
}

/// Whether `name` is a function that the compiler or the backend implements.
pub fn is_builtin(name: &str) -> bool {
    ["__spirv_", "__sycl_", "__esimd_"].iter().any(|start| without_mangling_prefix(name).starts_with(start))
}

/// Whether another image may be asked for the function `name`.
pub fn is_importable(name: &str) -> bool {
    !is_reserved(name)
}
