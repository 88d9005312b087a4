//! The floating-point operations that the AMDGPU backend has no code for, and ROCm's math library `ocml`.

use super::{Amdgpu, toolkit};
use crate::llvm::{self, Module, Operation};
use crate::symbols::BackendCode;
use crate::target::{MathLibrary, MathMode, MathRules, Target};
use crate::tools::Tools;
use std::path::PathBuf;

/// The first releases of LLVM whose backend has code for these operations.
const FIRST_WITH_LROUND: u32 = 20;
const FIRST_WITH_EXACT_FREM: u32 = 22;
const FIRST_WITH_DOUBLE_EXP: u32 = 23;
const FIRST_WITH_MODF: u32 = 23;
const FIRST_WITH_WIDE_SATURATION: u32 = 23;

/// The named metadata that a module gets when clang links ROCm's libraries into it.
const LIBRARY_METADATA: &str = "opencl.ocl.version";

impl MathRules for Amdgpu {
    fn backend_code(&self, operation: &Operation, module: &Module) -> BackendCode {
        let is_double = operation.float_bits > 32;
        let is_exact_call = !operation.instruction.allows_approximation();
        match operation.name {
            _ if operation.is_expanded_inline => BackendCode::Right,
            "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "sincospi" => BackendCode::Missing,
            "sin" | "cos" | "sincos" | "log" | "log2" | "log10" | "pow" | "powi" if is_double => BackendCode::Missing,
            "exp" | "exp2" | "exp10" if is_double => BackendCode::since(FIRST_WITH_DOUBLE_EXP),
            "lround" | "llround" | "lrint" | "llrint" => BackendCode::since(FIRST_WITH_LROUND),
            "modf" => BackendCode::since(FIRST_WITH_MODF),
            "fptosi.sat" | "fptoui.sat" => BackendCode::since(FIRST_WITH_WIDE_SATURATION),
            // The backend computes exp2(y * log2(x)), which is a NaN for any negative x.
            "powi" if !operation.has_positive_base => BackendCode::Wrong,
            "pow" if is_exact_call && !operation.has_positive_base => BackendCode::Wrong,
            "pow" if is_exact_call => BackendCode::Approximate,
            // The hardware's sine hardly reduces its argument. ocml's native functions, such as HIP's `__sinf`, ask for
            // just that with these intrinsics, so in a module that has ocml's code they are meant.
            "sin" | "cos" | "sincos" if is_exact_call && module.named_metadata(LIBRARY_METADATA).is_empty() => {
                BackendCode::Approximate
            }
            "frem" if llvm::MAJOR < FIRST_WITH_EXACT_FREM => BackendCode::Approximate,
            _ => BackendCode::Right,
        }
    }

    fn library(&self) -> &'static MathLibrary {
        &MathLibrary {
            name: "ROCm's math library ocml.bc",
            prefix: "__ocml_",
            remedy: "install rocm-device-libs, and pass --rocm-path or set ROCM_PATH or HIP_DEVICE_LIB_PATH",
            adapters: include_str!("ocml.ll"),
        }
    }

    fn find_library(&self, tools: &Tools) -> Option<PathBuf> {
        Some(toolkit::find_rocm_libraries(tools)?.join(toolkit::MATH_LIBRARY))
    }

    fn function_name(&self, stem: &str, bits: u32, _mode: MathMode) -> String {
        format!("__ocml_{stem}_f{bits}")
    }

    /// Defines what ROCm's `oclc_*.bc` files would. Releases differ in which of the variables ocml reads.
    fn control_variables(&self, target: &Target, mode: MathMode) -> String {
        let mut text = format!("@__oclc_ISA_version = addrspace(4) constant i32 {}\n", isa_version(target.processor()));
        for (name, value) in [
            ("finite_only_opt", mode.is_finite),
            ("unsafe_math_opt", mode.is_approximate),
            ("daz_opt", mode.flushes_denormals),
            ("correctly_rounded_sqrt32", !mode.is_approximate),
        ] {
            text += &format!("@__oclc_{name} = addrspace(4) constant i8 {}\n", u8::from(value));
        }
        text
    }
}

/// Returns ROCm's number for `processor`: 1000 times its major version, 100 times its minor one, and its stepping. A
/// generic processor has the number of the first that it stands for.
fn isa_version(processor: &str) -> u32 {
    let version = processor.trim_start_matches("gfx");
    let (major, minor, stepping) = match version.strip_suffix("-generic") {
        Some(generic) => {
            let (major, minor) = generic.split_once('-').unwrap_or((generic, "0"));
            (major, minor, "0")
        }
        None => {
            let (major, rest) = version.split_at(version.len().saturating_sub(2));
            let (minor, stepping) = rest.split_at(rest.len() / 2);
            (major, minor, stepping)
        }
    };
    let number = |digits, radix| u32::from_str_radix(digits, radix).unwrap_or(0);
    number(major, 10) * 1000 + number(minor, 16) * 100 + number(stepping, 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn isa_versions_have_rocms_form() {
        for (processor, version) in [
            ("gfx803", 8003),
            ("gfx90a", 9010),
            ("gfx942", 9402),
            ("gfx1151", 11501),
            ("gfx9-4-generic", 9400),
            ("gfx11-generic", 11000),
        ] {
            assert_eq!(isa_version(processor), version, "{processor}");
        }
    }
}
