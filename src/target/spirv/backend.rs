//! Drives LLVM's SPIR-V backend, which keeps state from one module to the next.

use crate::llvm::{Context, FileType, Machine, MachineSpec, Module, Result};
use crate::options::sycl::SyclOptions;
use crate::target::Target;
use std::sync::Mutex;

/// What DPC++'s code needs, and its runtimes take. With all that LLVM knows, the CPU runtime refuses math kernels.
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

static BACKEND: Mutex<()> = Mutex::new(());

pub fn triple(target: &Target, options: &SyclOptions) -> String {
    match options.newest_spirv {
        Some(minor @ ..USUAL_MINOR) => format!("spirv64v1.{minor}-unknown-unknown"),
        _ if target.triple.starts_with("spirv") => target.triple.clone(),
        _ => "spirv64-unknown-unknown".to_owned(),
    }
}

/// The LLVM option that enables those extensions which the user's list leaves on.
pub fn extension_option(options: &SyclOptions) -> Option<String> {
    let is_on = |extension: &&str| {
        let last_word = options
            .extensions
            .iter()
            .rfind(|item| item.get(1..).is_some_and(|name| name == "all" || name == *extension));
        last_word.is_none_or(|item| item.starts_with('+'))
    };
    let enabled: Vec<String> = EXTENSIONS.into_iter().filter(is_on).map(|extension| format!("+{extension}")).collect();
    (!enabled.is_empty()).then(|| format!("--spirv-ext={}", enabled.join(",")))
}

/// The backend has global state, and a machine is good for one module. So this runs one `work` at a time.
pub fn with_machine<T>(spec: &MachineSpec, work: impl FnOnce(&Machine) -> Result<T>) -> Result<T> {
    let _turn = BACKEND.lock().expect("no holder panics");
    work(&Machine::new(spec)?)
}

/// Call it on a new context. The backend looks these scopes up in the first context that it meets, and takes
/// their numbers to hold in all others.
pub fn number_sync_scopes(context: &Context) -> Result<()> {
    let fences = ["subgroup", "workgroup", "device"].map(|scope| format!("fence syncscope(\"{scope}\") acquire\n"));
    context.parse("scopes", format!("define void @f() {{\n{}ret void\n}}", fences.concat()).as_bytes()).map(drop)
}

/// Generates code that does not depend on the modules that came before it.
pub fn emit(spec: &MachineSpec, module: &mut Module, file_type: FileType) -> Result<Vec<u8>> {
    // The backend adds these notes up over all modules. They mean nothing to a runtime.
    module.retain_rows("opencl.used.extensions", |_| false);
    with_machine(spec, |machine| {
        machine.adopt(module);
        // It never forgets the labels of a function's blocks, and would give them to the next function at that address.
        machine.emit_at_new_addresses(module, file_type)
    })
}

/// The same, with a `machine` that has made no code yet.
pub fn generate(machine: &Machine, module: &mut Module, file_type: FileType) -> Result<Vec<u8>> {
    let _turn = BACKEND.lock().expect("no holder panics");
    machine.emit_at_new_addresses(module, file_type)
}
