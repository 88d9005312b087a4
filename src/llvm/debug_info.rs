//! Divides the debug information of a module among the objects that are cut from it.
//!
//! A compile unit lists all the enums, retained types, variables and `using` declarations of its file, and a function
//! leads to the whole definition of each class that it mentions. LLVM would write all of that into every object.
//!
//! So one object keeps what is *common*: those lists, and the definitions of classes. Each other object keeps only its
//! *own*: its functions and variables, with declarations of classes. A debugger finds the definition of a declared
//! class by its name, as it does for clang's `-fno-standalone-debug`.

use super::module::Module;
use super::sys::prelude::{LLVMModuleRef, LLVMValueRef};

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

/// Symbols go by their place in [`Module::symbols`], and the bodies of those that are chosen must have been read.
impl Module<'_> {
    /// For a module that is to keep only the definitions that `is_own` accepts, and leaves what is common to another.
    pub fn keep_own_debug_info(&mut self, is_own: impl Fn(u32) -> bool) {
        let mut own = self.raw_symbols(is_own);
        // SAFETY: the array holds globals of this module, and none is erased.
        unsafe { OfflinkKeepOwnDebugInfo(self.raw(), own.as_mut_ptr(), own.len()) }
    }

    /// For a module that is to keep only the definitions that `is_own` accepts, and what is common to all objects.
    /// `is_elsewhere` accepts the definitions that the other objects have.
    pub fn keep_common_debug_info(&mut self, is_own: impl Fn(u32) -> bool, is_elsewhere: impl Fn(u32) -> bool) {
        let mut own = self.raw_symbols(is_own);
        let mut others = self.raw_symbols(is_elsewhere);
        // SAFETY: the arrays hold globals of this module, and none is erased.
        unsafe {
            OfflinkKeepCommonDebugInfo(self.raw(), own.as_mut_ptr(), own.len(), others.as_mut_ptr(), others.len())
        }
    }

    /// Ends either of the above, once the other definitions have become declarations. Those of the statics that the
    /// remaining code uses get their debug information back.
    pub fn describe_imported_variables(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkDescribeImportedVariables(self.raw()) }
    }

    /// Modules that are joined share each type that has one identifier. A program may break the one-definition rule
    /// and still run right, but a variable whose type changed its size would fail LLVM's verifier. So this keeps
    /// types of different sizes apart. The module must have been read whole.
    pub fn add_sizes_to_type_identifiers(&mut self) {
        // SAFETY: the module is live, and reading it whole has stripped any debug information that is broken.
        unsafe { OfflinkAddSizesToTypeIdentifiers(self.raw()) }
    }

    /// Moves the types and variables of each compile unit that has no function here to a unit that has one.
    pub fn empty_units_without_code(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkEmptyUnitsWithoutCode(self.raw()) }
    }

    fn raw_symbols(&self, choose: impl Fn(u32) -> bool) -> Vec<LLVMValueRef> {
        let chosen = self.symbols().into_iter().zip(0..).filter(|&(_, number)| choose(number));
        chosen.map(|(value, _)| value.raw()).collect()
    }
}
