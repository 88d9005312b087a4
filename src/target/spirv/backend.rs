//! Chooses the version of SPIR-V that LLVM's backend writes, and the extensions that it may use.

use crate::options::sycl::SyclOptions;
use crate::target::Target;

/// The extensions that DPC++'s code needs, and that its runtimes take. If all the extensions that LLVM knows are
/// enabled, the CPU runtime refuses math kernels.
const EXTENSIONS: [&str; 12] = [
    "SPV_EXT_relaxed_printf_string_address_space",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_bfloat16_conversion",
    "SPV_INTEL_function_pointers",
    "SPV_INTEL_optnone",
    "SPV_INTEL_subgroups",
    "SPV_INTEL_variable_length_array",
    "SPV_KHR_expect_assume",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_uniform_group_instructions",
];
/// The backend writes SPIR-V 1.4 unless the triple names another version.
const USUAL_MINOR: u32 = 4;

/// Returns the triple to give the backend, which names the version of SPIR-V if the user wants an older one.
pub fn triple(target: &Target, options: &SyclOptions) -> String {
    match options.newest_spirv {
        Some(minor @ ..USUAL_MINOR) => format!("spirv64v1.{minor}-unknown-unknown"),
        _ if target.triple.starts_with("spirv") => target.triple.clone(),
        // The target's triple starts with `spir64`, for which LLVM has no backend.
        _ => "spirv64-unknown-unknown".to_owned(),
    }
}

/// Returns the LLVM option that enables those extensions which the user's list leaves on.
pub fn extension_option(options: &SyclOptions) -> Option<String> {
    let enabled = EXTENSIONS.into_iter().filter(|extension| is_enabled(extension, options));
    let enabled: Vec<String> = enabled.map(|extension| format!("+{extension}")).collect();
    if enabled.is_empty() { None } else { Some(format!("--spirv-ext={}", enabled.join(","))) }
}

/// Returns whether the user's list, whose items are such as `+name` and `-all`, leaves `extension` on. The last item
/// that applies to it decides.
fn is_enabled(extension: &str, options: &SyclOptions) -> bool {
    for item in options.extensions.iter().rev() {
        if item.get(1..).is_some_and(|name| name == "all" || name == extension) {
            return item.starts_with('+');
        }
    }
    true
}
