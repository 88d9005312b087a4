//! Links modules into one another, with `llvm::Linker`.

use super::sys::prelude::LLVMModuleRef;
use super::{Error, Module, Result};
use std::ffi::c_void;
use std::mem::ManuallyDrop;

unsafe extern "C" {
    fn OfflinkBeginLinking(destination: LLVMModuleRef) -> *mut c_void;
    fn OfflinkLinkIn(linker: *mut c_void, source: LLVMModuleRef) -> bool;
    fn OfflinkFinishLinking(linker: *mut c_void);
}

/// Links any number of modules into a destination, which is complete when the linker is dropped.
pub struct Linker<'m, 'ctx> {
    /// Invariant: a live linker into `destination`.
    raw: *mut c_void,
    destination: &'m mut Module<'ctx>,
}

impl<'m, 'ctx> Linker<'m, 'ctx> {
    /// Creates a linker into `destination`. That walks all of `destination`, so one linker should serve many modules.
    pub fn new(destination: &'m mut Module<'ctx>) -> Self {
        // SAFETY: the module is live, and the borrow keeps all else from it for as long as the linker lives.
        Self { raw: unsafe { OfflinkBeginLinking(destination.raw()) }, destination }
    }

    /// Returns the destination, whose flags and instructions may be changed between two modules. It lacks `llvm.used`
    /// until the linker is dropped.
    pub fn destination(&mut self) -> &mut Module<'ctx> {
        self.destination
    }

    /// Links all of `source` into the destination (`Linker::linkInModule`).
    pub fn add(&mut self, source: Module<'ctx>) -> Result<()> {
        let context = self.destination.context;
        assert!(std::ptr::eq(context, source.context), "only modules of one context can be linked");
        let source = ManuallyDrop::new(source);
        // SAFETY: by the invariant. LLVM destroys `source`, which is therefore not dropped here.
        let is_linked = unsafe { OfflinkLinkIn(self.raw, source.raw()) };
        context.check()?;
        if is_linked { Ok(()) } else { Err(Error::NotJoined) }
    }
}

impl Drop for Linker<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: by the invariant, and the linker is not used again.
        unsafe { OfflinkFinishLinking(self.raw) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::Context;

    /// Returns a module that has a struct type, a private symbol and both lists. It also lists a function that only the
    /// next module defines.
    fn numbered_module(context: &Context, number: usize) -> Module<'_> {
        let next = number + 1;
        let text = format!(
            r#"%pair = type {{ i32, i{next} }}
            @private{number} = internal global %pair zeroinitializer
            @marker{number} = addrspace(1) global i8 0
            @llvm.used = appending global [2 x ptr] [ptr @private{number}, ptr @f{next}], section "llvm.metadata"
            @llvm.compiler.used = appending addrspace(1) global [1 x ptr]
                [ptr addrspacecast (ptr addrspace(1) @marker{number} to ptr)], section "llvm.metadata"
            declare void @f{next}()
            define void @f{number}() {{
              call void @f{next}()
              ret void
            }}"#
        );
        context.parse("part", text.as_bytes()).unwrap()
    }

    #[test]
    fn one_linker_gives_the_module_that_a_linker_for_each_source_gives() {
        for sources in [0, 1, 5] {
            let expected_context = Context::default();
            let mut expected = numbered_module(&expected_context, 0);
            for number in 1..=sources {
                expected.link(numbered_module(&expected_context, number)).unwrap();
            }

            let context = Context::default();
            let mut joined = numbered_module(&context, 0);
            let mut linker = Linker::new(&mut joined);
            for number in 1..=sources {
                linker.add(numbered_module(&context, number)).unwrap();
            }
            drop(linker);

            joined.verify().unwrap();
            assert_eq!(joined.list("llvm.used").len(), 2 * (sources + 1));
            assert_eq!(String::from_utf8(joined.to_text()), String::from_utf8(expected.to_text()));
        }
    }
}
