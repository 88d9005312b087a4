//! Changes to one symbol of a module.

use super::module::Module;
use super::shim::{self, Text};
use super::sys::core::*;
use super::sys::prelude::LLVMValueRef;
use super::value::Value;
use super::{Linkage, Visibility, sys};
use std::marker::PhantomData;

/// A symbol that may be changed. It stands for the module's unique borrow, so while it is changed no value is held.
///
/// Invariant: `raw` is a global. No method erases one.
pub struct SymbolMut<'m> {
    raw: LLVMValueRef,
    module: PhantomData<&'m mut ()>,
}

impl Module<'_> {
    /// Hands each of [`Self::symbols`] to `edit`, with its place among them. Those that `edit` adds are left out.
    pub fn edit_symbols(&mut self, mut edit: impl FnMut(&mut SymbolMut, u32)) {
        let symbols: Vec<LLVMValueRef> = self.symbols().into_iter().map(Value::raw).collect();
        for (raw, number) in symbols.into_iter().zip(0..) {
            edit(&mut SymbolMut { raw, module: PhantomData }, number);
        }
    }
}

impl SymbolMut<'_> {
    /// The symbol for reading, until its next change.
    pub fn get(&self) -> Value<'_> {
        // SAFETY: by the invariant.
        unsafe { Value::new(self.raw) }.expect("a symbol is not null")
    }

    pub fn set_name(&mut self, name: &str) {
        // SAFETY: by the invariant; LLVM copies the name.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()) }
    }

    pub fn set_linkage(&mut self, linkage: Linkage) {
        self.get().as_global().set_linkage(linkage);
    }

    pub fn set_visibility(&mut self, visibility: Visibility) {
        self.get().as_global().set_visibility(visibility);
    }

    pub fn set_alignment(&mut self, alignment: u32) {
        self.variable().set_alignment(alignment);
    }

    pub fn mark_constant(&mut self) {
        self.variable().set_constant(true);
    }

    pub fn mark_externally_initialized(&mut self) {
        self.variable().set_externally_initialized(true);
    }

    /// Keeps `constmerge` away from this constant. That pass leaves alone what has metadata that it does not know.
    pub fn forbid_merging(&mut self) {
        let variable = self.variable();
        let context = variable.as_pointer_value().get_type().get_context();
        variable.set_metadata(context.metadata_node(&[]), context.get_kind_id("offlink.unmerged"));
    }

    fn variable(&self) -> inkwell::values::GlobalValue<'_> {
        assert!(self.get().is_variable());
        self.get().as_global()
    }

    /// Takes a string attribute off a function. Other symbols stay as they are.
    pub fn remove_attribute(&mut self, name: &str) {
        if self.get().is_function() {
            let (text, length) = (name.as_ptr().cast(), name.len() as u32);
            // SAFETY: this is a function, and `name` lives through the call.
            unsafe { LLVMRemoveStringAttributeAtIndex(self.raw, sys::LLVMAttributeFunctionIndex, text, length) }
        }
    }

    /// For an attribute that LLVM itself knows, such as `noinline`.
    pub fn remove_enum_attribute(&mut self, name: &str) {
        if self.get().has_enum_attribute(name) {
            // SAFETY: only a function is marked, and `name` lives through the call.
            unsafe {
                let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
                LLVMRemoveEnumAttributeAtIndex(self.raw, sys::LLVMAttributeFunctionIndex, kind);
            }
        }
    }

    pub fn leave_comdat(&mut self) {
        if self.get().is(LLVMIsAGlobalObject) {
            // SAFETY: this is a global object.
            unsafe { sys::comdat::LLVMSetComdat(self.raw, std::ptr::null_mut()) }
        }
    }

    /// Hands the name and the uses to a new declaration. Only aliases keep referring to this body.
    pub fn keep_for_aliases(&mut self) {
        // SAFETY: by the invariant; a symbol that keeps its body is not erased.
        unsafe { shim::OfflinkDeclare(self.raw, true) };
    }

    /// Makes its uses refer to the symbol `name`, which is declared if need be. Aliases keep referring to this body.
    pub fn redirect_uses(&mut self, name: &str) {
        // SAFETY: by the invariant.
        unsafe { shim::OfflinkRedirect(self.raw, &Text::new(name)) }
    }

    /// Renames this definition, and leaves an alias under its old name.
    pub fn rename_behind_alias(&mut self, name: &str) {
        // SAFETY: by the invariant.
        unsafe { shim::OfflinkRenameBehindAlias(self.raw, &Text::new(name)) }
    }

    pub fn replace_uses_with_null(&mut self) {
        // SAFETY: by the invariant; null has the type of the value that it replaces.
        unsafe { LLVMReplaceAllUsesWith(self.raw, LLVMConstNull(LLVMTypeOf(self.raw))) }
    }
}
