//! What only a global value has. `global()` checks the invariant of each call.

use super::shim::{self, Buffer, Text};
use super::sys::core::*;
use super::sys::{self, LLVMUnnamedAddr};
use super::value::{Linkage, Value, Visibility};

impl Value<'_> {
    pub fn is_declaration(self) -> bool {
        // SAFETY: this is a global.
        unsafe { LLVMIsDeclaration(self.global()) != 0 }
    }

    pub fn linkage(self) -> Linkage {
        // SAFETY: this is a global.
        unsafe { LLVMGetLinkage(self.global()) }
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    pub fn set_linkage(self, linkage: Linkage) {
        // SAFETY: this is a global.
        unsafe { LLVMSetLinkage(self.global(), linkage) }
    }

    pub fn visibility(self) -> Visibility {
        // SAFETY: this is a global.
        unsafe { LLVMGetVisibility(self.global()) }
    }

    pub fn set_visibility(self, visibility: Visibility) {
        // SAFETY: this is a global.
        unsafe { LLVMSetVisibility(self.global(), visibility) }
    }

    fn unnamed_address(self) -> LLVMUnnamedAddr {
        // SAFETY: this is a global.
        unsafe { LLVMGetUnnamedAddress(self.global()) }
    }

    /// `unnamed_addr`: its address means nothing anywhere.
    pub fn has_unnamed_address(self) -> bool {
        self.unnamed_address() == LLVMUnnamedAddr::LLVMGlobalUnnamedAddr
    }

    /// At least `local_unnamed_addr`: its address means nothing in this module.
    pub fn has_locally_unnamed_address(self) -> bool {
        self.unnamed_address() != LLVMUnnamedAddr::LLVMNoUnnamedAddr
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
        // SAFETY: this is a global; the result is null or a C string that the context owns.
        unsafe {
            let section = LLVMGetSection(self.global());
            if section.is_null() {
                String::new()
            } else {
                std::ffi::CStr::from_ptr(section).to_string_lossy().into_owned()
            }
        }
    }

    pub fn comdat(self) -> Option<String> {
        let mut name = Buffer::default();
        // SAFETY: this is a global.
        unsafe { shim::OfflinkComdatName(self.global(), name.as_sink()) };
        (!name.0.is_empty()).then(|| name.into_text())
    }

    pub fn leave_comdat(self) {
        if self.is(LLVMIsAGlobalObject) {
            // SAFETY: this is a global object.
            unsafe { sys::comdat::LLVMSetComdat(self.raw(), std::ptr::null_mut()) }
        }
    }

    pub fn alignment(self) -> u32 {
        // SAFETY: this is a variable.
        if self.is_variable() { unsafe { LLVMGetAlignment(self.raw()) } } else { 0 }
    }

    pub fn set_alignment(self, alignment: u32) {
        assert!(self.is_variable());
        // SAFETY: this is a variable.
        unsafe { LLVMSetAlignment(self.raw(), alignment) }
    }

    pub fn initializer(self) -> Option<Self> {
        // SAFETY: this is a variable.
        self.is_variable().then(|| unsafe { Self::new(LLVMGetInitializer(self.raw())) })?
    }

    pub fn is_constant_variable(self) -> bool {
        // SAFETY: this is a variable.
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.raw()) } != 0
    }

    pub fn mark_constant(self) {
        assert!(self.is_variable());
        // SAFETY: this is a variable.
        unsafe { LLVMSetGlobalConstant(self.raw(), 1) }
    }

    pub fn mark_externally_initialized(self) {
        assert!(self.is_variable());
        // SAFETY: this is a variable.
        unsafe { LLVMSetExternallyInitialized(self.raw(), 1) }
    }

    pub fn is_externally_initialized(self) -> bool {
        // SAFETY: this is a variable.
        self.is_variable() && unsafe { LLVMIsExternallyInitialized(self.raw()) } != 0
    }

    /// Whether the calling convention is that of an NVPTX, AMDGPU or SPIR kernel.
    pub fn has_kernel_convention(self) -> bool {
        use sys::LLVMCallConv::{LLVMAMDGPUKERNELCallConv, LLVMPTXKernelCallConv, LLVMSPIRKERNELCallConv};
        let kernels = [LLVMPTXKernelCallConv as u32, LLVMAMDGPUKERNELCallConv as u32, LLVMSPIRKERNELCallConv as u32];
        // SAFETY: this is a function.
        self.is_function() && kernels.contains(&unsafe { LLVMGetFunctionCallConv(self.raw()) })
    }

    /// A hash of this function's instructions. Unequal functions may share one.
    pub fn structural_hash(self) -> u64 {
        assert!(self.is_function());
        // SAFETY: this is a function.
        unsafe { shim::OfflinkStructuralHash(self.raw()) }
    }

    /// Hands the name and the uses to a new declaration. Only aliases keep referring to this body.
    pub fn keep_for_aliases(self) {
        // SAFETY: this is a global, and nothing is erased.
        unsafe { shim::OfflinkDeclare(self.global(), true) };
    }

    /// Makes its uses refer to the symbol `name`, which is declared if need be. Aliases keep referring to this body.
    pub fn redirect_uses(self, name: &str) {
        // SAFETY: this is a global, and nothing is erased.
        unsafe { shim::OfflinkRedirect(self.global(), &Text::new(name)) }
    }

    /// Renames this definition, and leaves an alias under its old name.
    pub fn rename_behind_alias(self, name: &str) {
        // SAFETY: this is a global, and nothing is erased.
        unsafe { shim::OfflinkRenameBehindAlias(self.global(), &Text::new(name)) }
    }

    pub fn replace_uses_with(self, other: Self) {
        // SAFETY: both are values of one module, and the types are checked.
        unsafe {
            assert_eq!(LLVMTypeOf(self.raw()), LLVMTypeOf(other.raw()));
            LLVMReplaceAllUsesWith(self.raw(), other.raw());
        }
    }

    pub fn replace_uses_with_null(self) {
        // SAFETY: null has the type of the value that it replaces.
        unsafe { LLVMReplaceAllUsesWith(self.global(), LLVMConstNull(LLVMTypeOf(self.raw()))) }
    }
}
