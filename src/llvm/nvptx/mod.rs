//! What only NVPTX's IR needs: the answers to `__nvvm_reflect`.

use super::Module;
use super::shim::Text;
use super::sys::prelude::LLVMModuleRef;

unsafe extern "C" {
    fn OfflinkAnswerReflection(module: LLVMModuleRef, question: *const Text, answer: u32);
    fn OfflinkSetReflectionFlag(module: LLVMModuleRef, name: *const Text, value: u32);
}

/// Replaces with `answer` each call of `__nvvm_reflect` that asks `question`, such as `__CUDA_FTZ`.
pub fn answer_reflection(module: &mut Module, question: &str, answer: u32) {
    // SAFETY: the module and the text live through the call.
    unsafe { OfflinkAnswerReflection(module.raw(), &Text::new(question), answer) }
}

/// Changes the value of the module flag `name`, if `module` has it.
pub fn set_reflection_flag(module: &mut Module, name: &str, value: u32) {
    // SAFETY: the module and the text live through the call.
    unsafe { OfflinkSetReflectionFlag(module.raw(), &Text::new(name), value) }
}
