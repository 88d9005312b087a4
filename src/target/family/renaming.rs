//! How symbols are renamed in a family's finished objects.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! Some symbol names change from build to build while their code stays the same. offlink compiles and caches such code
//! under *canonical names*, which do not change, and then writes the original names into the object. ELF's string
//! tables need no help from the family, but a family may keep names elsewhere too.

use crate::formats;
use crate::llvm::Rewriter;
use crate::symbols::DebugDetail;

pub trait ObjectRenaming: Sync {
    /// Returns the lowest level of debug information at which an object holds names in places where offlink cannot
    /// change them. Code with that level or a higher one is compiled under its original names.
    fn debug_detail_that_prevents_renaming(&self) -> DebugDetail {
        DebugDetail::Full
    }

    /// Returns `object` with `rename` applied in the records that store a name with its length. Such a name cannot just
    /// be overwritten and padded, as one in a string table is. Returns `None` if the family has no such records.
    fn rename_in_records(&self, _object: &[u8], _rename: Rewriter) -> formats::Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Returns the byte with which to pad a string in `section` after renaming has shortened the string. offlink asks
    /// this for a section that is not a string table. With `None`, a name in that section cannot be changed, and
    /// renaming fails.
    fn padding_byte(&self, _section: &str) -> Option<u8> {
        None
    }
}
