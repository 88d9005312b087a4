//! Changes that make a module say less of the file that it came from.

use super::module::Module;
use super::shim::{self, Text};
use super::sys::core::{LLVMIsAConstantInt, LLVMIsAConstantStruct};
use super::value::Value;
use crate::symbols::DebugDetail;
use std::ffi::c_void;

/// Gives the text that is to stand in the place of another, if any.
pub type Rewriter<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Module<'_> {
    pub fn debug_detail(&self) -> DebugDetail {
        // SAFETY: the module is live.
        match unsafe { shim::OfflinkDebugDetail(self.raw()) } {
            0 => DebugDetail::None,
            1 => DebugDetail::Directives,
            2 => DebugDetail::LineTables,
            _ => DebugDetail::Full,
        }
    }

    /// Leaves alone the names of files, and the records of variables that full debug information has.
    pub fn rewrite_metadata_texts(&mut self, rewrite: Rewriter) {
        // SAFETY: the rewriter lives through the call, and has the type that its receiver expects.
        unsafe { shim::OfflinkRewriteMetadataTexts(self.raw(), std::ptr::from_ref(&rewrite).cast()) }
    }

    /// For the variables that `is_record` accepts, and that end with the length and the address of a C string.
    pub fn rewrite_texts_of_records(&mut self, is_record: impl Fn(Value) -> bool, rewrite: Rewriter) {
        let new_text = |record: Value| {
            let fields = record.initializer().filter(|value| value.is(LLVMIsAConstantStruct))?.operands();
            let [.., length, address] = fields[..] else { return None };
            let holder = Some(address.without_casts()).filter(|holder| holder.is_variable())?;
            let text =
                holder.initializer()?.as_bytes()?.strip_suffix(b"\0").filter(|_| length.is(LLVMIsAConstantInt))?;
            Some((record.raw(), rewrite(str::from_utf8(text).ok()?)?))
        };
        let records = self.symbols().into_iter().filter(|&value| is_record(value));
        for (record, text) in records.filter_map(new_text).collect::<Vec<_>>() {
            // SAFETY: the record has that form. Only its old text may be erased, and that is no record.
            unsafe { shim::OfflinkSetTextOfRecord(record, &Text::new(&text)) }
        }
    }

    /// Drops the checksums of source files, the offsets of `asm` statements in them, and the titles of alias scopes.
    pub fn drop_file_specific_metadata(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkDropFileSpecificMetadata(self.raw()) }
    }

    /// A compiler orders declarations, inline functions and constants by their first use in the whole file.
    /// This orders them by their first use in the module.
    pub fn order_by_first_use(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkOrderByFirstUse(self.raw()) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkRewriteText(rewriter: *const c_void, text: &Text, out: *mut c_void) -> bool {
    // SAFETY: the shim passes back the pointer from `rewrite_metadata_texts` during that call.
    let rewrite = unsafe { *rewriter.cast::<Rewriter>() };
    let Some(new) = str::from_utf8(text.bytes()).ok().and_then(rewrite) else { return false };
    // SAFETY: `out` is the string that the shim has just handed over.
    unsafe { shim::OfflinkReceiveText(out, &Text::new(&new)) };
    true
}
