//! What the LLVM IR of a family means beyond the language reference.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! offlink divides a program into modules that are compiled independently, and copies a function into each module that
//! uses it where that is safe. To plan this, it reads each input once, and records the symbols and what they refer to.
//! So it must recognize kernels, the metadata that goes with them, and the inline assembly that is safe to copy.

use crate::llvm::{CallingConvention, Module};
use crate::symbols::words;

pub trait IrConventions: Sync {
    /// Returns the calling convention that makes a function a kernel. A CPU has none, and its kernels are known by
    /// their names.
    fn kernel_convention(&self) -> Option<CallingConvention> {
        None
    }

    /// Returns the name of the named metadata whose rows make a function a kernel, or a variable a texture, a surface
    /// or managed memory. The first operand of each row is the symbol.
    fn annotation_table(&self) -> Option<&'static str> {
        None
    }

    /// Returns the name of the module flag that holds the code object version. The linker takes only objects of one
    /// version, so offlink adds this flag to each module that lacks it.
    fn version_flag(&self) -> Option<&'static str> {
        None
    }

    /// Returns the name of an intrinsic for which the backend's scheduler carries state from one calling function to
    /// the next. offlink keeps all callers of that intrinsic in one module.
    fn scheduler_hint(&self) -> Option<&'static str> {
        None
    }

    /// Returns the functions of the driver or the backend that read strings without letting their addresses escape.
    /// Passing a string to one of them does not keep offlink from copying the string.
    fn string_readers(&self) -> &'static [StringReader] {
        &[]
    }

    /// Returns whether a kernel is compiled for the processor in its own attributes, and runs on no other. If so,
    /// offlink refuses an input whose kernels name another processor than the link's.
    fn kernels_keep_their_processor(&self) -> bool {
        false
    }

    /// Edits `joined` and `part`, which is to be linked into it, where their module flags differ in what need only hold
    /// for each of them alone.
    fn reconcile_flags(&self, _joined: &mut Module, _part: &mut Module) {}

    /// Returns whether the inline assembly `text` defines nothing that outlives its function, so that the function may
    /// be copied. The default suits assemblers with GNU's syntax.
    fn is_copyable_assembly(&self, text: &str) -> bool {
        is_only_instructions(text)
    }

    /// Returns the names that the inline assembly `text` declares for itself. Such a name shadows a global symbol, so
    /// offlink does not take it for a reference to that symbol.
    fn names_declared_in_assembly<'t>(&self, _text: &'t str) -> Vec<&'t str> {
        Vec::new()
    }
}

/// A function that only reads some of its pointer arguments, as strings.
pub struct StringReader {
    pub function: &'static str,
    /// The indices of those arguments.
    pub arguments: &'static [usize],
}

/// Returns whether `text` has no directive, label or assignment. In assemblers like GNU's, a directive, a label or an
/// assignment acts on the whole object.
fn is_only_instructions(text: &str) -> bool {
    let has_directive = words(text).any(|word| word.starts_with('.'));
    // A block comment is refused because it could hide a label after it from `starts_with_label`.
    !has_directive && !text.contains('=') && !text.contains("/*") && !text.split(['\n', ';']).any(starts_with_label)
}

fn starts_with_label(statement: &str) -> bool {
    let mut tokens = statement.split_whitespace();
    tokens.next().is_some_and(|first| first.contains(':')) || tokens.next().is_some_and(|next| next.starts_with(':'))
}
