//! An `LLVMContext` that collects its diagnostics and optimization remarks, and the ways to read a module into it.

use super::module::Module;
use super::shim::{self, Buffer, RawDiagnosticKind, Text};
use super::{Error, Result, process, sys, take_message};
use crate::remark::{Remark, RemarkFilters, RemarkKind};
use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::null_mut;

unsafe extern "C" {
    fn OfflinkEnableDebugTypeOdrUniquing(context: sys::prelude::LLVMContextRef);
}

/// What LLVM has reported and no caller has taken yet.
#[derive(Default)]
struct Diagnostics {
    errors: Vec<String>,
    warnings: Vec<String>,
    remarks: Vec<Remark>,
}

/// An owned `LLVMContext`. For the modules of this context, LLVM neither prints diagnostics nor exits on an error.
pub struct Context {
    // This field comes first, so that the LLVM context is dropped before `diagnostics`, which the context's diagnostic
    // handler points at.
    inner: inkwell::context::Context,
    diagnostics: Box<RefCell<Diagnostics>>,
}

impl Default for Context {
    fn default() -> Self {
        Self::with_remarks(&RemarkFilters::default())
    }
}

impl Context {
    /// Creates a context that also collects the optimization remarks that `filters` select.
    pub fn with_remarks(filters: &RemarkFilters) -> Self {
        process::initialize();
        let context = Self { inner: inkwell::context::Context::create(), diagnostics: Box::default() };

        let sink = std::ptr::from_ref::<RefCell<Diagnostics>>(&context.diagnostics).cast();
        let passed = Text::new(&filters.passed);
        let missed = Text::new(&filters.missed);
        let analysis = Text::new(&filters.analysis);
        // SAFETY: the sink is boxed and outlives the LLVM context; the patterns are copied.
        unsafe { shim::OfflinkCollectDiagnostics(context.raw(), sink, &passed, &missed, &analysis) };

        // As in LTO, the modules that are linked here share one debug information node for each C++ type.
        // SAFETY: the context is live.
        unsafe { OfflinkEnableDebugTypeOdrUniquing(context.raw()) };
        context
    }

    /// Reads the symbols of `bitcode`, and leaves function bodies and metadata for [`Module::materialize`]
    /// (`getLazyBitcodeModule`).
    pub fn load_lazily<'a>(&'a self, bitcode: &'a [u8]) -> Result<Module<'a>> {
        let mut message = Buffer::default();
        // SAFETY: all arguments live through the call, and the result borrows both the context and the bytes.
        let module = unsafe { shim::OfflinkLoadLazily(self.raw(), &Text::new(bitcode), message.as_sink()) };
        if module.is_null() {
            return Err(Error::Unreadable(message.into_text()));
        }
        // SAFETY: the module is new, and belongs to this context.
        Ok(unsafe { Module::from_raw(self, module) })
    }

    /// Reads all of `bitcode`. The module does not borrow the bytes.
    pub fn load(&self, bitcode: &[u8]) -> Result<Module<'_>> {
        let mut module = self.load_lazily(bitcode)?;
        module.materialize()?;
        // SAFETY: a module that is read whole has dropped its reader, so it borrows only the context.
        Ok(unsafe { Module::from_raw(self, std::mem::ManuallyDrop::new(module).raw()) })
    }

    /// Parses textual IR. Error messages give `name` as the name of the file.
    pub fn parse(&self, name: &str, text: &[u8]) -> Result<Module<'_>> {
        let mut module = null_mut();
        let mut message = null_mut();
        let name = super::c_string(name);
        // SAFETY: the buffer is a copy, which the parser consumes; it sets either `module` or `message`.
        unsafe {
            let buffer =
                sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy(text.as_ptr().cast(), text.len(), name.as_ptr());
            #[allow(deprecated, reason = "LLVM 19 has no other form")]
            let failed = sys::ir_reader::LLVMParseIRInContext(self.inner.raw(), buffer, &mut module, &mut message);
            if failed == 0 { Ok(Module::from_raw(self, module)) } else { Err(Error::Unreadable(take_message(message))) }
        }
    }

    /// Fails with the errors that LLVM has reported since the last call.
    pub(super) fn check(&self) -> Result<()> {
        let errors = std::mem::take(&mut self.diagnostics.borrow_mut().errors);
        if errors.is_empty() { Ok(()) } else { Err(Error::Reported(errors)) }
    }

    /// Returns the warnings and notes that LLVM has reported since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.diagnostics.borrow_mut().warnings)
    }

    /// Returns the optimization remarks that LLVM has emitted since the last call.
    pub fn take_remarks(&self) -> Vec<Remark> {
        std::mem::take(&mut self.diagnostics.borrow_mut().remarks)
    }

    pub(super) fn raw(&self) -> sys::prelude::LLVMContextRef {
        self.inner.raw()
    }
}

/// Called by the context's diagnostic handler. Copies `diagnostic` into the [`Diagnostics`] that `sink` points at.
#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkReceiveDiagnostic(sink: *const c_void, diagnostic: &shim::RawDiagnostic) {
    // SAFETY: `sink` is the one given to `OfflinkCollectDiagnostics`, and a context stays on one thread.
    let mut diagnostics = unsafe { &*sink.cast::<RefCell<Diagnostics>>() }.borrow_mut();
    let kind = match diagnostic.kind {
        RawDiagnosticKind::Error => {
            diagnostics.errors.push(diagnostic.message.to_text());
            return;
        }
        RawDiagnosticKind::Warning | RawDiagnosticKind::Note => {
            diagnostics.warnings.push(diagnostic.message.to_text());
            return;
        }
        RawDiagnosticKind::Passed => RemarkKind::Passed,
        RawDiagnosticKind::Missed => RemarkKind::Missed,
        RawDiagnosticKind::Analysis => RemarkKind::Analysis,
    };

    // SAFETY: the shim keeps the arguments alive through this call.
    let remark = unsafe { super::remark::copy_remark(kind, diagnostic) };
    // A remark without a pass name is one that LLVM always shows, since it gives the reason for a warning. So it is
    // also recorded as a warning.
    if remark.pass.is_empty() {
        let message = remark.message();
        diagnostics.warnings.push(match &remark.location {
            Some(location) => format!("{location}: {}", message.trim_end()),
            None => message.trim_end().to_owned(),
        });
    }
    diagnostics.remarks.push(remark);
}
