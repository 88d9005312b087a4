//! An LLVM context that collects its diagnostics.

use super::module::Module;
use super::shim::{self, Buffer, Kind, Text};
use super::{Error, Result, process, sys, take_message};
use crate::remark::{Remark, RemarkFilters, RemarkKind};
use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::null_mut;

unsafe extern "C" {
    fn OfflinkEnableDebugTypeOdrUniquing(context: sys::prelude::LLVMContextRef);
}

#[derive(Default)]
struct Collected {
    errors: Vec<String>,
    warnings: Vec<String>,
    remarks: Vec<Remark>,
}

pub struct Context {
    // Declared first, so that it is dropped before the sink that its handler points at.
    inner: inkwell::context::Context,
    collected: Box<RefCell<Collected>>,
}

impl Default for Context {
    fn default() -> Self {
        Self::with_remarks(&RemarkFilters::default())
    }
}

impl Context {
    pub fn with_remarks(filters: &RemarkFilters) -> Self {
        process::initialize();
        let context = Self { inner: inkwell::context::Context::create(), collected: Box::default() };
        let patterns = [&filters.passed, &filters.missed, &filters.analysis].map(Text::new);
        let sink = std::ptr::from_ref::<RefCell<Collected>>(&context.collected).cast();
        // SAFETY: the sink is boxed and outlives the LLVM context; the patterns are copied.
        unsafe { shim::OfflinkCollectDiagnostics(context.inner.raw(), sink, &patterns) };
        // As in LTO, the modules that are joined here share one description of each C++ type.
        // SAFETY: the context is live.
        unsafe { OfflinkEnableDebugTypeOdrUniquing(context.inner.raw()) };
        context
    }

    /// Reads the symbols of `bitcode`, leaving bodies and metadata for [`Module::materialize`].
    pub fn load_lazily<'a>(&'a self, bitcode: &'a [u8]) -> Result<Module<'a>> {
        let mut message = Buffer::default();
        // SAFETY: the module that results borrows both the context and the bytes.
        unsafe {
            let module = shim::OfflinkLoadLazily(self.inner.raw(), &Text::new(bitcode), message.as_sink());
            if module.is_null() { Err(Error::Unreadable(message.into_text())) } else { Ok(Module::own(self, module)) }
        }
    }

    pub fn load(&self, bitcode: &[u8]) -> Result<Module<'_>> {
        let mut module = self.load_lazily(bitcode)?;
        module.materialize()?;
        // SAFETY: a module that is read whole has dropped its reader, so it borrows only the context.
        Ok(unsafe { Module::own(self, std::mem::ManuallyDrop::new(module).raw()) })
    }

    /// Parses textual IR. `name` stands in its error messages.
    pub fn parse(&self, name: &str, text: &[u8]) -> Result<Module<'_>> {
        let (mut module, mut message) = (null_mut(), null_mut());
        let name = super::c_string(name);
        // SAFETY: the buffer is a copy, which the parser consumes; it sets either `module` or `message`.
        unsafe {
            let buffer =
                sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy(text.as_ptr().cast(), text.len(), name.as_ptr());
            #[allow(deprecated, reason = "LLVM 19 has no other form")]
            let failed = sys::ir_reader::LLVMParseIRInContext(self.inner.raw(), buffer, &mut module, &mut message);
            if failed == 0 { Ok(Module::own(self, module)) } else { Err(Error::Unreadable(take_message(message))) }
        }
    }

    /// Fails with the errors that LLVM has reported since the last call.
    pub(super) fn check(&self) -> Result<()> {
        let errors = std::mem::take(&mut self.collected.borrow_mut().errors);
        if errors.is_empty() { Ok(()) } else { Err(Error::Reported(errors)) }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.collected.borrow_mut().warnings)
    }

    pub fn take_remarks(&self) -> Vec<Remark> {
        std::mem::take(&mut self.collected.borrow_mut().remarks)
    }

    pub(super) fn raw(&self) -> sys::prelude::LLVMContextRef {
        self.inner.raw()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkReceiveDiagnostic(sink: *const c_void, diagnostic: &shim::Diagnostic) {
    // SAFETY: `sink` is the one given to `OfflinkCollectDiagnostics`, and a context stays on one thread.
    let mut collected = unsafe { &*sink.cast::<RefCell<Collected>>() }.borrow_mut();
    let kind = match diagnostic.kind {
        Kind::Error => return collected.errors.push(diagnostic.message.to_text()),
        Kind::Warning | Kind::Note => return collected.warnings.push(diagnostic.message.to_text()),
        Kind::Passed => RemarkKind::Passed,
        Kind::Missed => RemarkKind::Missed,
        Kind::Analysis => RemarkKind::Analysis,
    };
    // SAFETY: the shim keeps the arguments alive through this call.
    let remark = unsafe { super::remark::receive(kind, diagnostic) };
    // LLVM leaves out the pass of a remark that is always shown, since it gives the reason for a warning.
    if remark.pass.is_empty() {
        let place = remark.location.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        collected.warnings.push(format!("{place}{}", remark.message().trim_end()));
    }
    collected.remarks.push(remark);
}
