//! Divides the debug information of a module among the objects that are compiled from subsets of its definitions.
//!
//! A compile unit lists all the enums, retained types, variables and `using` declarations of its file, and a function's
//! debug information refers to the whole definition of each class that the function mentions. LLVM would write all of
//! that into every object.
//!
//! So one object keeps what is *common*: those lists, and the definitions of classes. Each other object keeps only its
//! *own*: its functions and variables, with declarations of classes. A debugger finds the definition of a declared
//! class by the class's name, as a debugger also does for clang's `-fno-standalone-debug`.

use super::module::Module;
use super::sys::prelude::{LLVMModuleRef, LLVMValueRef};
use super::value::Value;

unsafe extern "C" {
    fn OfflinkKeepOwnDebugInfo(module: LLVMModuleRef, own: *mut LLVMValueRef, own_count: usize);
    fn OfflinkKeepCommonDebugInfo(
        module: LLVMModuleRef,
        own: *mut LLVMValueRef,
        own_count: usize,
        others: *mut LLVMValueRef,
        other_count: usize,
    );
    fn OfflinkAddSizesToTypeIdentifiers(module: LLVMModuleRef);
    fn OfflinkEmptyUnitsWithoutCode(module: LLVMModuleRef);
    fn OfflinkDescribeImportedVariables(module: LLVMModuleRef);
}

/// The predicates take the index of a symbol in [`Module::symbols`]. The bodies of the symbols that a predicate accepts
/// must have been materialized.
impl Module<'_> {
    /// Reduces the debug information to what the definitions that `is_own` accepts need, with declarations in place of
    /// classes. Another object of the same module must call [`Self::keep_common_debug_info`].
    pub fn keep_own_debug_info(&mut self, is_own: impl Fn(u32) -> bool) {
        let mut own = self.raw_symbols(is_own);
        // SAFETY: the array holds globals of this module, and none is erased.
        unsafe { OfflinkKeepOwnDebugInfo(self.raw(), own.as_mut_ptr(), own.len()) }
    }

    /// Keeps the debug information of the definitions that `is_own` accepts, and what is common to all objects.
    /// `is_elsewhere` accepts the definitions that the other objects have.
    pub fn keep_common_debug_info(&mut self, is_own: impl Fn(u32) -> bool, is_elsewhere: impl Fn(u32) -> bool) {
        let mut own = self.raw_symbols(is_own);
        let mut others = self.raw_symbols(is_elsewhere);
        // SAFETY: the arrays hold globals of this module, and none is erased.
        unsafe {
            OfflinkKeepCommonDebugInfo(self.raw(), own.as_mut_ptr(), own.len(), others.as_mut_ptr(), others.len())
        }
    }

    /// Attaches `!dbg` again to each static variable that the module still uses but no longer defines. Call this after
    /// either `keep_` method, once the other definitions have become declarations.
    pub fn describe_imported_variables(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkDescribeImportedVariables(self.raw()) }
    }

    /// Appends the size of each composite type to that type's ODR identifier, the mangled name by which LLVM merges
    /// types. The module must be fully materialized.
    ///
    /// Linked modules share one type for each identifier. A program may break the one-definition rule and still run
    /// right, but a variable whose type was merged with one of another size would fail LLVM's verifier. With the size
    /// in the identifier, such types stay distinct.
    pub fn add_sizes_to_type_identifiers(&mut self) {
        // SAFETY: the module is live, and reading it whole has stripped any debug information that is broken.
        unsafe { OfflinkAddSizesToTypeIdentifiers(self.raw()) }
    }

    /// Moves the types and variables of each compile unit that has no function in this module to a compile unit that
    /// has a function.
    pub fn empty_units_without_code(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkEmptyUnitsWithoutCode(self.raw()) }
    }

    /// Returns the symbols whose index `select` accepts.
    fn raw_symbols(&self, select: impl Fn(u32) -> bool) -> Vec<LLVMValueRef> {
        self.select_symbols(select).into_iter().map(Value::raw).collect()
    }
}
