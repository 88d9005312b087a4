//! How symbols are renamed in a family's finished objects.
//!
//! Some symbol names change from build to build while their code stays the same. offlink compiles and caches such code
//! under *canonical names*, which do not change, and then writes the original names into the object. ELF's string
//! tables need no help from the family, but a family may keep names elsewhere too.

use crate::formats;
use crate::llvm::Rewriter;
use crate::symbols::DebugDetail;

pub trait ObjectRenaming: Sync {
    /// Returns the least debug information with which an object holds names where they cannot be changed afterwards.
    fn debug_detail_that_prevents_renaming(&self) -> DebugDetail {
        DebugDetail::Full
    }

    /// Returns `object` with `rename` applied in the records that store a name with its length, or `None` if the
    /// family has no such records.
    fn rename_in_records(&self, _object: &[u8], _rename: Rewriter) -> formats::Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Returns the byte that may pad a string in `section` which renaming has shortened, if the section is one of the
    /// family's own.
    fn padding_byte(&self, _section: &str) -> Option<u8> {
        None
    }
}
