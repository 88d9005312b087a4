//! The floating-point operations that the NVPTX backend has no code for, and NVIDIA's math library `libdevice`.

use super::{Nvptx, sm_number, toolkit};
use crate::llvm::{self, Module, Operation, nvptx};
use crate::symbols::BackendCode;
use crate::target::{MathLibrary, MathMode, MathRules, Target};
use crate::tools::Tools;
use std::path::PathBuf;

/// The first releases of LLVM whose backend has code for these operations.
const FIRST_WITH_EXP2: u32 = 20;
const FIRST_WITH_CANONICALIZE: u32 = 21;
const FIRST_WITH_VECTOR_CANONICALIZE: u32 = 22;
const FIRST_WITH_MINIMUMNUM: u32 = 21;
const FIRST_WITH_APPROXIMATE_TANH: u32 = 22;
const FIRST_WITH_LROUND: u32 = 23;
const FIRST_WITH_MODF: u32 = 23;
const FIRST_WITH_WIDE_CONVERSIONS: u32 = 23;
/// The backend uses the hardware's sine for a call with `afn` from this release on.
const FIRST_TO_READ_AFN: u32 = 21;
/// It does so in a function with `unsafe-fp-math` up to this release.
const LAST_TO_READ_UNSAFE_FP_MATH: u32 = 21;

/// The first GPU with an instruction for `tanh`.
const FIRST_SM_WITH_TANH: u32 = 75;

/// The functions on `float` of which libdevice has a faster form. Its fast `pow` takes no negative base.
const FAST_FUNCTIONS: [&str; 8] = ["sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10"];

/// Each module flag that answers a question of `__nvvm_reflect`, with that question and the answer that loses no
/// accuracy.
const REFLECTION_FLAGS: [(&str, &str, u32); 2] =
    [("nvvm-reflect-ftz", "__CUDA_FTZ", 0), ("nvvm-reflect-prec-sqrt", "__CUDA_PREC_SQRT", 1)];

impl MathRules for Nvptx {
    /// The hardware's approximations count as [`BackendCode::Approximate`] although the call allows them. The backend
    /// has no other code, and optimization may take away the flag or the attribute that allows them.
    fn backend_code(&self, operation: &Operation, _module: &Module) -> BackendCode {
        let is_double = operation.float_bits > 32;
        match operation.name {
            _ if operation.is_expanded_inline => BackendCode::Right,
            "sin" | "cos" if !is_double && may_use_hardware_sine(operation) => BackendCode::Approximate,
            "tanh" if !is_double && may_use_hardware_tanh(operation) => BackendCode::Approximate,
            "exp2" if !is_double => BackendCode::since(FIRST_WITH_EXP2),
            "lround" | "llround" if operation.float_bits >= 32 => BackendCode::since(FIRST_WITH_LROUND),
            "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "sincos"
            | "sincospi" | "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "pow" | "powi" | "lround"
            | "llround" | "lrint" | "llrint" => BackendCode::Missing,
            "modf" => BackendCode::since(FIRST_WITH_MODF),
            "canonicalize" if operation.is_vector => BackendCode::since(FIRST_WITH_VECTOR_CANONICALIZE),
            "canonicalize" => BackendCode::since(FIRST_WITH_CANONICALIZE),
            "minimumnum" | "maximumnum" => BackendCode::since(FIRST_WITH_MINIMUMNUM),
            "fptosi" | "fptoui" | "sitofp" | "uitofp" | "fptosi.sat" | "fptoui.sat" => {
                BackendCode::since(FIRST_WITH_WIDE_CONVERSIONS)
            }
            // The backend computes x - trunc(x / y) * y, which is exact only for a small quotient.
            "frem" => BackendCode::Approximate,
            _ => BackendCode::Right,
        }
    }

    fn library(&self) -> &'static MathLibrary {
        &MathLibrary {
            name: "CUDA's math library libdevice.10.bc",
            prefix: "__nv_",
            remedy: "install the CUDA toolkit with its nvvm directory, and name it with --cuda-path or CUDA_PATH",
            adapters: include_str!("libdevice.ll"),
        }
    }

    fn find_library(&self, tools: &Tools) -> Option<PathBuf> {
        toolkit::find_libdevice(tools)
    }

    fn function_name(&self, stem: &str, bits: u32, mode: MathMode) -> String {
        if bits == 64 {
            format!("__nv_{stem}")
        } else if mode.is_approximate && FAST_FUNCTIONS.contains(&stem) {
            format!("__nv_fast_{stem}f")
        } else {
            format!("__nv_{stem}f")
        }
    }

    fn configure(&self, module: &mut Module, target: &Target, mode: MathMode) {
        nvptx::answer_reflection(module, "__CUDA_FTZ", mode.flushes_denormals.into());
        nvptx::answer_reflection(module, "__CUDA_PREC_SQRT", (!mode.is_approximate).into());
        nvptx::answer_reflection(module, "__CUDA_ARCH", sm_number(&target.arch).unwrap_or_default() * 10);
    }
}

fn may_use_hardware_sine(operation: &Operation) -> bool {
    let is_unsafe = function_attribute(operation, "unsafe-fp-math").as_deref() == Some("true");
    (llvm::MAJOR >= FIRST_TO_READ_AFN && operation.instruction.allows_approximation())
        || (llvm::MAJOR <= LAST_TO_READ_UNSAFE_FP_MATH && is_unsafe)
}

fn may_use_hardware_tanh(operation: &Operation) -> bool {
    let sm = function_attribute(operation, "target-cpu").and_then(|processor| sm_number(&processor));
    llvm::MAJOR >= FIRST_WITH_APPROXIMATE_TANH
        && operation.instruction.allows_approximation()
        && sm.is_none_or(|sm| sm >= FIRST_SM_WITH_TANH)
}

fn function_attribute(operation: &Operation, name: &str) -> Option<String> {
    operation.instruction.parent_function()?.attribute(name)
}

/// Lets `part` be linked into `joined` although their flags give `__nvvm_reflect` different answers. Each module's
/// calls get its own answer now. A library that is linked later has no such flag, and gets the accurate answer.
///
/// Whether an instruction flushes denormals does not depend on the flags, but on its function's attributes.
pub fn reconcile_reflection_flags(joined: &mut Module, part: &mut Module) {
    for (flag, question, accurate) in REFLECTION_FLAGS {
        if let (Some(ours), Some(theirs)) = (joined.flag(flag), part.flag(flag))
            && ours != theirs
        {
            nvptx::answer_reflection(joined, question, ours as u32);
            nvptx::answer_reflection(part, question, theirs as u32);
            nvptx::set_reflection_flag(joined, flag, accurate);
            nvptx::set_reflection_flag(part, flag, accurate);
        }
    }
}
