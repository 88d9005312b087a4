//! Changes to one global value of a module.

use super::module::Module;
use super::shim::{self, Text};
use super::sys::core::*;
use super::sys::prelude::LLVMValueRef;
use super::value::Value;
use super::{Linkage, Visibility, c_string, sys};
use std::marker::PhantomData;

/// A symbol that may be changed. This handle stands for the `&mut` borrow of the module, so no [`Value`] of the module
/// can be held during a change.
///
/// Invariant: `raw` is a global. No method erases a global.
pub struct SymbolMut<'m> {
    raw: LLVMValueRef,
    module: PhantomData<&'m mut ()>,
}

impl Module<'_> {
    /// Passes each of [`Self::symbols`] to `edit`, with its index among them. Symbols that `edit` adds are not visited.
    pub fn edit_symbols(&mut self, mut edit: impl FnMut(&mut SymbolMut, u32)) {
        let symbols: Vec<LLVMValueRef> = self.symbols().into_iter().map(Value::raw).collect();
        for (raw, index) in symbols.into_iter().zip(0..) {
            edit(&mut SymbolMut { raw, module: PhantomData }, index);
        }
    }
}

impl SymbolMut<'_> {
    /// Returns the symbol as a [`Value`], which can be read until the next change.
    pub fn get(&self) -> Value<'_> {
        // SAFETY: by the invariant.
        unsafe { Value::new(self.raw) }.expect("a symbol is not null")
    }

    /// Renames the symbol. LLVM adds a number if another symbol has that name.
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

    /// Sets the alignment of a variable, in bytes.
    pub fn set_alignment(&mut self, alignment: u32) {
        self.variable().set_alignment(alignment);
    }

    /// Marks a variable `constant`.
    pub fn mark_constant(&mut self) {
        self.variable().set_constant(true);
    }

    /// Marks a variable `externally_initialized`, so that the optimizer does not rely on its initializer.
    pub fn mark_externally_initialized(&mut self) {
        self.variable().set_externally_initialized(true);
    }

    /// Keeps the `constmerge` pass from merging this variable with an equal constant. The pass skips any constant with
    /// metadata other than debug information, so this method attaches an empty node.
    pub fn forbid_merging(&mut self) {
        let variable = self.variable();
        let context = variable.as_pointer_value().get_type().get_context();
        variable.set_metadata(context.metadata_node(&[]), context.get_kind_id("offlink.unmerged"));
    }

    /// Returns inkwell's handle for the symbol. Panics unless the symbol is a variable.
    fn variable(&self) -> inkwell::values::GlobalValue<'_> {
        assert!(self.get().is_variable());
        self.get().as_global()
    }

    /// Gives a function the string attribute `name`. Other symbols stay as they are.
    pub fn set_attribute(&mut self, name: &str, value: &str) {
        if self.get().is_function() {
            // SAFETY: this is a function, and LLVM copies both C strings.
            unsafe { LLVMAddTargetDependentFunctionAttr(self.raw, c_string(name).as_ptr(), c_string(value).as_ptr()) }
        }
    }

    /// Removes the string attribute `name` from a function. Other symbols stay as they are.
    pub fn remove_attribute(&mut self, name: &str) {
        if self.get().is_function() {
            let index = sys::LLVMAttributeFunctionIndex;
            // SAFETY: this is a function, and `name` lives through the call.
            unsafe { LLVMRemoveStringAttributeAtIndex(self.raw, index, name.as_ptr().cast(), name.len() as u32) }
        }
    }

    /// Removes an attribute that LLVM defines, such as `noinline`, from a function. Other symbols stay as they are.
    pub fn remove_enum_attribute(&mut self, name: &str) {
        if self.get().has_enum_attribute(name) {
            // SAFETY: only a function has such an attribute, and `name` lives through the call.
            unsafe {
                let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
                LLVMRemoveEnumAttributeAtIndex(self.raw, sys::LLVMAttributeFunctionIndex, kind);
            }
        }
    }

    /// Takes the symbol out of its comdat, if it has one.
    pub fn leave_comdat(&mut self) {
        if self.get().is(LLVMIsAGlobalObject) {
            // SAFETY: this is a global object.
            unsafe { sys::comdat::LLVMSetComdat(self.raw, std::ptr::null_mut()) }
        }
    }

    /// Gives the symbol's name and uses to a new declaration. The definition stays, private and unnamed, for the
    /// aliases that refer to it.
    pub fn keep_for_aliases(&mut self) {
        // SAFETY: by the invariant; the symbol is not erased.
        unsafe { shim::OfflinkKeepOnlyForAliases(self.raw) }
    }

    /// Makes the symbol's uses refer to the symbol `name`, which is declared if need be. Aliases keep their aliasee.
    pub fn redirect_uses(&mut self, name: &str) {
        // SAFETY: by the invariant.
        unsafe { shim::OfflinkRedirect(self.raw, &Text::new(name)) }
    }

    /// Renames this definition to `name`, and leaves an alias under its old name. If the module declares `name`, the
    /// uses of that declaration go to this definition.
    pub fn rename_behind_alias(&mut self, name: &str) {
        // SAFETY: by the invariant.
        unsafe { shim::OfflinkRenameBehindAlias(self.raw, &Text::new(name)) }
    }

    /// Replaces all uses of the symbol with a null pointer, as for an undefined weak symbol.
    pub fn replace_uses_with_null(&mut self) {
        // SAFETY: by the invariant; null has the type of the value that it replaces.
        unsafe { LLVMReplaceAllUsesWith(self.raw, LLVMConstNull(LLVMTypeOf(self.raw))) }
    }
}
