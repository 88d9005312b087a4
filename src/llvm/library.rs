//! Takes functions from a bitcode library and fits them to their caller, as clang's `-mlink-builtin-bitcode` does.

use super::shim::{Buffer, Text};
use super::sys::prelude::{LLVMModuleRef, LLVMValueRef};
use super::{Error, Module, Result, Value};
use std::ffi::c_void;
use std::mem::ManuallyDrop;

unsafe extern "C" {
    fn OfflinkDescribeInheritedAttributes(function: LLVMValueRef, out: *mut c_void);
    fn OfflinkFlushesDenormals(function: LLVMValueRef) -> bool;
    fn OfflinkInheritAttributes(module: LLVMModuleRef, caller: LLVMValueRef);
    fn OfflinkDeclareLike(module: LLVMModuleRef, source: LLVMModuleRef, name: *const Text) -> bool;
    fn OfflinkLinkNeeded(module: LLVMModuleRef, library: LLVMModuleRef) -> bool;
}

impl Value<'_> {
    /// Returns the attributes of this function that [`Module::inherit_attributes`] copies, as text.
    pub fn inherited_attributes(self) -> String {
        assert!(self.is_function());
        let mut out = Buffer::default();
        // SAFETY: this is a live function.
        unsafe { OfflinkDescribeInheritedAttributes(self.raw(), out.as_sink()) };
        out.into_text()
    }

    /// Returns whether this is a function that flushes denormal `float` results to zero.
    pub fn flushes_denormals(self) -> bool {
        // SAFETY: this is a live function.
        self.is_function() && unsafe { OfflinkFlushesDenormals(self.raw()) }
    }
}

impl<'ctx> Module<'ctx> {
    /// Gives each defined function the processor, the features and the floating-point attributes of the function
    /// `caller` of `module`.
    pub fn inherit_attributes(&mut self, module: &Module<'ctx>, caller: Value) {
        assert!(std::ptr::eq(self.context, module.context) && caller.is_function());
        // SAFETY: the function is live, and its attributes belong to this module's context.
        unsafe { OfflinkInheritAttributes(self.raw(), caller.raw()) }
    }

    /// Declares the function `name` with the type that it has in `source`. Returns `false` if `source` lacks it, or if
    /// this module uses the name for something else.
    pub fn declare_like(&mut self, source: &Module<'ctx>, name: &str) -> bool {
        assert!(std::ptr::eq(self.context, source.context), "types belong to one context");
        // SAFETY: both modules are live.
        unsafe { OfflinkDeclareLike(self.raw(), source.raw(), &Text::new(name)) }
    }

    /// Links the definitions of `library` that this module declares, and drops all named metadata. `library` may be
    /// lazily loaded.
    pub fn link_needed(&mut self, library: Module<'ctx>) -> Result<()> {
        assert!(std::ptr::eq(self.context, library.context), "only modules of one context can be linked");
        let library = ManuallyDrop::new(library);
        // SAFETY: LLVM destroys `library`, which is therefore not dropped here.
        let is_linked = unsafe { OfflinkLinkNeeded(self.raw(), library.raw()) };
        self.context.check()?;
        if is_linked { Ok(()) } else { Err(Error::NotJoined) }
    }
}
