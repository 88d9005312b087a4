//! What the LLVM IR of a family means beyond the language reference.
//!
//! offlink reads each input module once, to record its symbols and what they refer to. For that it must recognize
//! kernels, the metadata that goes with them, and the inline assembly that is safe to duplicate.

use crate::llvm::CallingConvention;
use crate::symbols::words;

pub trait IrConventions: Sync {
    /// Returns the calling convention that makes a function a kernel.
    fn kernel_convention(&self) -> Option<CallingConvention> {
        None
    }

    /// Returns the named metadata whose rows make a function a kernel, or a variable something special.
    fn annotation_table(&self) -> Option<&'static str> {
        None
    }

    /// Returns the module flag that holds the code object version, on which all objects of an image must agree.
    fn version_flag(&self) -> Option<&'static str> {
        None
    }

    /// Returns an intrinsic whose callers must be compiled together, since the backend carries state from one to the
    /// next.
    fn scheduler_hint(&self) -> Option<&'static str> {
        None
    }

    /// Returns the functions of the driver or the backend that read strings without letting their addresses escape.
    fn string_readers(&self) -> &'static [StringReader] {
        &[]
    }

    /// Returns whether a kernel is compiled for the processor in its own attributes, and runs on no other.
    fn kernels_keep_their_processor(&self) -> bool {
        false
    }

    /// Returns whether the inline assembly `text` defines nothing that outlives its function, so that the function may
    /// be copied.
    fn is_copyable_assembly(&self, text: &str) -> bool {
        is_only_instructions(text)
    }

    /// Returns the names that the inline assembly `text` declares for itself. They shadow symbols of the same name.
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

/// Returns whether `text` has no directive, label or assignment. In assemblers like GNU's, each of those acts on the
/// whole object.
fn is_only_instructions(text: &str) -> bool {
    let has_directive = words(text).any(|word| word.starts_with('.'));
    // A block comment could stand before a label.
    !has_directive && !text.contains('=') && !text.contains("/*") && !text.split(['\n', ';']).any(starts_with_label)
}

fn starts_with_label(statement: &str) -> bool {
    let mut tokens = statement.split_whitespace();
    tokens.next().is_some_and(|first| first.contains(':')) || tokens.next().is_some_and(|next| next.starts_with(':'))
}
