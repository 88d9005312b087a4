//! What can be read of a global value.

use super::shim::{self, Buffer};
use super::sys::core::*;
use super::sys::prelude::LLVMValueRef;
use super::value::Value;
use super::{Linkage, Visibility, sys};
use inkwell::values::{GlobalValue, UnnamedAddress};
use std::ffi::c_void;

impl<'m> Value<'m> {
    pub(super) fn as_global(self) -> GlobalValue<'m> {
        // SAFETY: `global` checks that this is one.
        unsafe { GlobalValue::new(self.global()) }
    }

    pub fn is_declaration(self) -> bool {
        self.as_global().is_declaration()
    }

    pub fn linkage(self) -> Linkage {
        self.as_global().get_linkage()
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    pub fn visibility(self) -> Visibility {
        self.as_global().get_visibility()
    }

    /// `unnamed_addr`: its address means nothing anywhere.
    pub fn has_unnamed_address(self) -> bool {
        self.as_global().get_unnamed_address() == UnnamedAddress::Global
    }

    /// At least `local_unnamed_addr`: its address means nothing in this module.
    pub fn has_locally_unnamed_address(self) -> bool {
        self.as_global().get_unnamed_address() != UnnamedAddress::None
    }

    pub fn address_space(self) -> u32 {
        // SAFETY: a global is a pointer.
        unsafe { LLVMGetPointerAddressSpace(LLVMTypeOf(self.global())) }
    }

    pub fn has_function_type(self) -> bool {
        // SAFETY: this is a global.
        unsafe { LLVMGetTypeKind(LLVMGlobalGetValueType(self.global())) == sys::LLVMTypeKind::LLVMFunctionTypeKind }
    }

    pub fn section(self) -> String {
        self.as_global().get_section().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn comdat(self) -> Option<String> {
        let mut name = Buffer::default();
        // SAFETY: this is a global.
        unsafe { shim::OfflinkComdatName(self.global(), name.as_sink()) };
        (!name.0.is_empty()).then(|| name.into_text())
    }

    pub fn alignment(self) -> u32 {
        if self.is_variable() { self.as_global().get_alignment() } else { 0 }
    }

    pub fn initializer(self) -> Option<Self> {
        // SAFETY: this is a variable.
        self.is_variable().then(|| unsafe { Self::new(LLVMGetInitializer(self.raw())) })?
    }

    pub fn is_constant_variable(self) -> bool {
        self.is_variable() && self.as_global().is_constant()
    }

    pub fn is_externally_initialized(self) -> bool {
        self.is_variable() && self.as_global().is_externally_initialized()
    }

    pub fn has_convention(self, convention: super::CallingConvention) -> bool {
        // SAFETY: this is a function.
        self.is_function() && unsafe { LLVMGetFunctionCallConv(self.raw()) } == convention as u32
    }

    /// Whether this is a function that a call through a pointer may reach.
    pub fn has_address_taken(self) -> bool {
        // SAFETY: this is a function.
        self.is_function() && unsafe { shim::OfflinkHasAddressTaken(self.raw()) }
    }

    /// All that this function or variable means, as bytes that are the same in any module with an equal definition.
    /// They leave out the local symbols that it refers to, which are returned in the order of their first use.
    /// `None` for a declaration, an alias, or a definition that holds something whose meaning is not known.
    pub fn contents(self) -> Option<(Vec<u8>, Vec<Self>)> {
        unsafe extern "C" fn receive_local(locals: *mut c_void, local: LLVMValueRef) {
            // SAFETY: the shim passes back the vector below during that call, with a symbol of the same module.
            unsafe { (*locals.cast::<Vec<Value>>()).extend(Value::new(local)) }
        }
        let mut bytes = Buffer::default();
        let mut locals: Vec<Self> = Vec::new();
        // SAFETY: the shim checks the kind of value, and both sinks live through the call.
        let is_known =
            unsafe { shim::OfflinkWriteContents(self.raw(), bytes.as_sink(), receive_local, (&raw mut locals).cast()) };
        if is_known { Some((bytes.0, locals)) } else { None }
    }
}
