//! The getters of `llvm::GlobalValue` and its subclasses.
//!
//! A getter for all global values panics on any other value. A getter for only functions or only variables returns
//! `false`, `None` or 0 for other values.

use super::shim::{self, Buffer};
use super::sys::core::*;
use super::sys::prelude::LLVMValueRef;
use super::value::Value;
use super::{Linkage, Visibility, sys};
use inkwell::values::{GlobalValue, UnnamedAddress};
use std::ffi::c_void;

impl<'m> Value<'m> {
    /// Returns inkwell's handle for this global value.
    pub(super) fn as_global(self) -> GlobalValue<'m> {
        // SAFETY: `global` checks that this is a global value.
        unsafe { GlobalValue::new(self.global()) }
    }

    pub fn is_declaration(self) -> bool {
        self.as_global().is_declaration()
    }

    pub fn linkage(self) -> Linkage {
        self.as_global().get_linkage()
    }

    /// Returns whether the linkage is `internal` or `private` (`hasLocalLinkage`).
    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    pub fn visibility(self) -> Visibility {
        self.as_global().get_visibility()
    }

    /// Returns whether this global is `unnamed_addr`: its address is significant in no module.
    pub fn has_unnamed_address(self) -> bool {
        self.as_global().get_unnamed_address() == UnnamedAddress::Global
    }

    /// Returns whether this global is `local_unnamed_addr` or `unnamed_addr`: its address is not significant in this
    /// module (`hasAtLeastLocalUnnamedAddr`).
    pub fn has_locally_unnamed_address(self) -> bool {
        self.as_global().get_unnamed_address() != UnnamedAddress::None
    }

    pub fn address_space(self) -> u32 {
        // SAFETY: a global is a pointer.
        unsafe { LLVMGetPointerAddressSpace(LLVMTypeOf(self.global())) }
    }

    /// Returns whether the value type is a function type, as it is for a function and for an alias of one.
    pub fn has_function_type(self) -> bool {
        // SAFETY: this is a global.
        unsafe { LLVMGetTypeKind(LLVMGlobalGetValueType(self.global())) == sys::LLVMTypeKind::LLVMFunctionTypeKind }
    }

    /// Returns the name of this global's explicit section, which is empty if it has none.
    pub fn section(self) -> String {
        self.as_global().get_section().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Returns the name of this global's comdat, or `None` if the global has no comdat or a `nodeduplicate` one.
    pub fn comdat(self) -> Option<String> {
        let mut name = Buffer::default();
        // SAFETY: this is a global.
        unsafe { shim::OfflinkComdatName(self.global(), name.as_sink()) };
        if name.0.is_empty() { None } else { Some(name.into_text()) }
    }

    /// Returns the explicit alignment of a global variable in bytes, or 0 if it has none.
    pub fn alignment(self) -> u32 {
        if self.is_variable() { self.as_global().get_alignment() } else { 0 }
    }

    /// Returns the initializer of a global variable that is a definition.
    pub fn initializer(self) -> Option<Self> {
        if !self.is_variable() {
            return None;
        }
        // SAFETY: this is a variable.
        unsafe { Self::new(LLVMGetInitializer(self.raw())) }
    }

    /// Returns whether this is a global variable that is marked `constant`.
    pub fn is_constant_variable(self) -> bool {
        self.is_variable() && self.as_global().is_constant()
    }

    pub fn is_externally_initialized(self) -> bool {
        self.is_variable() && self.as_global().is_externally_initialized()
    }

    /// Returns whether this is a function with the calling convention `convention`.
    pub fn has_calling_convention(self, convention: super::CallingConvention) -> bool {
        // SAFETY: this is a function.
        self.is_function() && unsafe { LLVMGetFunctionCallConv(self.raw()) } == convention as u32
    }

    /// Returns whether this is an address-taken function, which an indirect call may reach
    /// (`Function::hasAddressTaken`). A use in `llvm.used` or in an assumption does not count.
    pub fn has_address_taken(self) -> bool {
        // SAFETY: this is a function.
        self.is_function() && unsafe { shim::OfflinkHasAddressTaken(self.raw()) }
    }

    /// Serializes all that affects the behavior of this function or variable. Returns a pair. The first element is the
    /// bytes, which are the same in any module with an equal definition. The second is the local symbols that the
    /// definition refers to, in the order of their first use. The bytes hold neither the names nor the contents of
    /// those symbols.
    ///
    /// Returns `None` for a declaration, an alias, or a definition with a construct that `contents.cpp` does not know.
    pub fn contents(self) -> Option<(Vec<u8>, Vec<Self>)> {
        let mut bytes = Buffer::default();
        let mut locals: Vec<Self> = Vec::new();
        // SAFETY: the shim checks the kind of value, and both sinks live through the call.
        let is_known =
            unsafe { shim::OfflinkWriteContents(self.raw(), bytes.as_sink(), receive_local, (&raw mut locals).cast()) };
        if is_known { Some((bytes.0, locals)) } else { None }
    }
}

/// Called by the shim for each local symbol that a definition refers to. Appends the symbol to the vector `locals`.
unsafe extern "C" fn receive_local(locals: *mut c_void, local: LLVMValueRef) {
    // SAFETY: the shim passes back the vector of `Value::contents` during that call, with a symbol of the same module.
    unsafe {
        if let Some(local) = Value::new(local) {
            (*locals.cast::<Vec<Value>>()).push(local);
        }
    }
}
