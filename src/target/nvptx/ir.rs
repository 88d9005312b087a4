//! The conventions of NVPTX's IR, and which inline PTX may be copied with its function.
//!
//! offlink divides a program into modules that are compiled independently, and copies a function into each module that
//! uses it where that is safe.

use super::{Nvptx, math};
use crate::llvm::{CallingConvention, Module};
use crate::symbols::words;
use crate::target::{IrConventions, StringReader};

pub const ANNOTATIONS: &str = "nvvm.annotations";

/// The directives with which PTX declares something for its own function, and nothing that outlives a thread.
const COPYABLE_DIRECTIVES: [&str; 9] = ["reg", "param", "local", "pragma", "loc", "align", "pred", "v2", "v4"];

impl IrConventions for Nvptx {
    fn kernel_convention(&self) -> Option<CallingConvention> {
        Some(CallingConvention::LLVMPTXKernelCallConv)
    }

    fn annotation_table(&self) -> Option<&'static str> {
        Some(ANNOTATIONS)
    }

    /// Lists the functions that only read their string arguments, so that the addresses of those strings do not escape.
    fn string_readers(&self) -> &'static [StringReader] {
        &[
            StringReader { function: "vprintf", arguments: &[0] },
            StringReader { function: "__nvvm_reflect", arguments: &[0] },
            StringReader { function: "__nvvm_reflect_ocl", arguments: &[0] },
            StringReader { function: "llvm.nvvm.reflect", arguments: &[0] },
            StringReader { function: "__assertfail", arguments: &[0, 1, 3] },
        ]
    }

    fn reconcile_flags(&self, joined: &mut Module, part: &mut Module) {
        math::reconcile_reflection_flags(joined, part);
    }

    /// Checks only the directives in `text`, since a label in PTX belongs to its function.
    fn is_copyable_assembly(&self, text: &str) -> bool {
        let mut directives = words(text).filter_map(|word| word.strip_prefix('.')).flat_map(|word| word.split('.'));
        directives.all(|directive| COPYABLE_DIRECTIVES.contains(&directive) || is_type(directive))
    }

    /// Returns the tokens of the `.reg` statements, which declare the text's own registers.
    fn names_declared_in_assembly<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let declarations = text.split([';', '{', '}']).filter(|statement| statement.trim_start().starts_with(".reg"));
        declarations.flat_map(words).collect()
    }
}

/// Returns whether `directive` is a PTX type, such as `u32` or `bf16`.
fn is_type(directive: &str) -> bool {
    let width = directive.strip_prefix("bf").or(directive.strip_prefix(['b', 'f', 's', 'u']));
    width.is_some_and(|width| width.starts_with(|c: char| c.is_ascii_digit()))
}
