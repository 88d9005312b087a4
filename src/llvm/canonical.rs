//! Changes for a module that holds only some of the definitions of a source file. They make the module independent of
//! the rest of that file. An edit elsewhere in that file then leaves the module's bitcode, and thus its cache key,
//! unchanged.

use super::module::Module;
use super::shim::{self, Text};
use super::sys::core::{LLVMIsAConstantInt, LLVMIsAConstantStruct};
use super::value::Value;
use crate::symbols::DebugDetail;
use std::ffi::c_void;

/// A function that returns the replacement for a string, or `None` to keep the string.
pub type Rewriter<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Module<'_> {
    /// Returns how much debug information the module's most detailed compile unit has.
    pub fn debug_detail(&self) -> DebugDetail {
        // The numbers are those of `DebugDetail` in `canonical.cpp`.
        // SAFETY: the module is live.
        match unsafe { shim::OfflinkDebugDetail(self.raw()) } {
            0 => DebugDetail::None,
            1 => DebugDetail::Directives,
            2 => DebugDetail::LineTables,
            _ => DebugDetail::Full,
        }
    }

    /// Replaces each `MDString` with what `rewrite` makes of it. Leaves alone the names of files. Also misses the
    /// strings that can be reached only through debug records (`#dbg_value` and the like), which only full debug
    /// information has.
    pub fn rewrite_metadata_strings(&mut self, rewrite: Rewriter) {
        // SAFETY: the rewriter lives through the call, and has the type that `OfflinkRewriteString` expects.
        unsafe { shim::OfflinkRewriteMetadataStrings(self.raw(), std::ptr::from_ref(&rewrite).cast()) }
    }

    /// Replaces the string of each variable that `select` accepts with what `rewrite` makes of it. Changes only
    /// variables that hold a struct whose last two fields are the length and the address of a C string, such as
    /// OpenMP's `ident_t`.
    pub fn rewrite_string_fields(&mut self, select: impl Fn(Value) -> bool, rewrite: Rewriter) {
        let mut changes = Vec::new();
        for symbol in self.symbols() {
            if select(symbol)
                && let Some(old) = read_string_field(symbol)
                && let Some(new) = rewrite(old)
            {
                changes.push((symbol.raw(), new));
            }
        }

        for (variable, new) in changes {
            // SAFETY: `read_string_field` has checked the variable's form. Only its old string may be erased, and a
            // string is not among `changes`.
            unsafe { shim::OfflinkSetStringField(variable, &Text::new(&new)) }
        }
    }

    /// Recomputes each `!guid`, which is a hash of the names that a global and its source file had in the compiler.
    pub fn renew_guids(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkRenewGUIDs(self.raw()) }
    }

    /// Drops the checksums of source files, `!srcloc` (the offset of an `asm` statement) and the names of alias scopes.
    /// Renumbers the atom groups of source locations, whose numbers count through the whole file.
    pub fn drop_file_specific_metadata(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkDropFileSpecificMetadata(self.raw()) }
    }

    /// Orders declarations, inline functions and constants by their first use in this module. The compiler had ordered
    /// these symbols by their first use in the whole source file.
    pub fn order_by_first_use(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkOrderByFirstUse(self.raw()) }
    }
}

/// Returns the string that `variable` points at, if its initializer is a struct that ends with the length and the
/// address of a C string in UTF-8.
fn read_string_field(variable: Value<'_>) -> Option<&str> {
    let initializer = variable.initializer()?;
    if !initializer.is(LLVMIsAConstantStruct) {
        return None;
    }
    let [.., length, address] = initializer.operands()[..] else { return None };
    if !length.is(LLVMIsAConstantInt) {
        return None;
    }

    let bytes = address.without_casts().initializer()?.as_bytes()?;
    str::from_utf8(bytes.strip_suffix(b"\0")?).ok()
}

/// Called by the shim for each `MDString`. If `rewriter` has a replacement for `text`, appends the replacement to `out`
/// and returns `true`.
#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkRewriteString(rewriter: *const c_void, text: &Text, out: *mut c_void) -> bool {
    // SAFETY: the shim passes back the pointer from `rewrite_metadata_strings` during that call.
    let rewrite = unsafe { *rewriter.cast::<Rewriter>() };
    let Ok(old) = str::from_utf8(text.bytes()) else { return false };
    let Some(new) = rewrite(old) else { return false };
    // SAFETY: `out` is the string that the shim has just handed over.
    unsafe { shim::OfflinkReceiveString(out, &Text::new(&new)) };
    true
}
