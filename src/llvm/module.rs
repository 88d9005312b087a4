//! An owned LLVM module: reading it in, looking at it and writing it out. `edit.rs` has the changes to it.

use super::context::Context;
use super::shim::{self, Buffer};
use super::sys::core::*;
use super::sys::prelude::LLVMModuleRef;
use super::value::{Value, chain};
use super::{Error, Linkage, Result, c_string, sys};

pub struct Module<'ctx> {
    pub(super) inner: inkwell::module::Module<'ctx>,
    pub(super) context: &'ctx Context,
}

fn invalid(complaints: &str) -> Error {
    Error::Invalid(complaints.lines().take(3).collect::<Vec<_>>().join("\n"))
}

impl<'ctx> Module<'ctx> {
    /// # Safety
    /// `module` belongs to `context`, and to no other owner.
    pub(super) unsafe fn own(context: &'ctx Context, module: LLVMModuleRef) -> Self {
        // SAFETY: the caller's promise.
        Self { inner: unsafe { inkwell::module::Module::new(module) }, context }
    }

    pub(super) fn raw(&self) -> LLVMModuleRef {
        self.inner.as_mut_ptr()
    }

    /// Reads all that a lazy load left out.
    pub fn materialize(&mut self) -> Result<()> {
        self.read_more(false)
    }

    /// Reads the metadata, and the bodies that `choose` accepts by their place in [`Self::symbols`].
    /// Unlike [`Self::materialize`], this does not end the process over an invalid module with debug information.
    pub fn materialize_bodies(&mut self, choose: impl Fn(u32) -> bool) -> Result<()> {
        self.read_more(true)?;
        for (value, _) in self.symbols().into_iter().zip(0..).filter(|&(_, number)| choose(number)) {
            let mut message = Buffer::default();
            // SAFETY: this is a global, and reading its body erases no symbol.
            if !unsafe { shim::OfflinkMaterializeBody(value.raw(), message.as_sink()) } {
                return Err(Error::Unreadable(message.into_text()));
            }
        }
        self.context.check()
    }

    fn read_more(&mut self, metadata_only: bool) -> Result<()> {
        let mut message = Buffer::default();
        // SAFETY: the module and the bitcode that it borrows are live.
        let read = unsafe { shim::OfflinkMaterialize(self.raw(), metadata_only, message.as_sink()) };
        if read { self.context.check() } else { Err(Error::Unreadable(message.into_text())) }
    }

    pub fn verify(&self) -> Result<()> {
        self.inner.verify().map_err(|error| invalid(&error.to_string_lossy()))
    }

    /// Like [`Self::verify`], but passes broken debug information, which [`Self::materialize`] strips.
    pub fn verify_code(&self) -> Result<()> {
        let mut message = Buffer::default();
        // SAFETY: the module and the buffer are live.
        let is_valid = unsafe { shim::OfflinkVerifyCode(self.raw(), message.as_sink()) };
        if is_valid { Ok(()) } else { Err(invalid(&message.into_text())) }
    }

    /// Moves all of `other` into this module.
    pub fn link(&mut self, other: Module<'ctx>) -> Result<()> {
        assert!(std::ptr::eq(self.context, other.context), "only modules of one context can be joined");
        let other = std::mem::ManuallyDrop::new(other);
        // SAFETY: LLVM destroys `other`, which is therefore not dropped here.
        let failed = unsafe { sys::linker::LLVMLinkModules2(self.raw(), other.raw()) } != 0;
        self.context.check()?;
        if failed { Err(Error::NotJoined) } else { Ok(()) }
    }

    /// Bitcode for any tool.
    pub fn to_bitcode(&self) -> Vec<u8> {
        super::contents(&self.inner.write_bitcode_to_memory())
    }

    /// Bitcode without the symbol table that other linkers read, which is quicker to write.
    pub fn to_bare_bitcode(&self) -> Vec<u8> {
        let mut out = Buffer::default();
        // SAFETY: the module and the buffer are live.
        unsafe { shim::OfflinkWriteBareBitcode(self.raw(), out.as_sink()) };
        out.0
    }

    pub fn to_text(&self) -> Vec<u8> {
        self.inner.print_to_string().to_bytes().to_vec()
    }

    pub fn triple(&self) -> String {
        self.inner.get_triple().as_str().to_string_lossy().into_owned()
    }

    pub fn source_name(&self) -> String {
        self.inner.get_source_file_name().to_string_lossy().into_owned()
    }

    pub fn set_source_name(&mut self, name: &str) {
        self.inner.set_source_file_name(name);
    }

    pub fn assembly(&self) -> String {
        let mut length = 0;
        // SAFETY: LLVM returns `length` bytes that the module owns.
        let bytes = unsafe { shim::slice(LLVMGetModuleInlineAsm(self.raw(), &mut length).cast::<u8>(), length) };
        String::from_utf8_lossy(bytes).into_owned()
    }

    pub fn clear_assembly(&mut self) {
        self.inner.set_inline_assembly("");
    }

    /// Functions, variables, aliases and ifuncs, without LLVM's intrinsics and its own lists.
    /// Materializing changes neither this set nor its order.
    pub fn symbols(&self) -> Vec<Value<'_>> {
        let module = self.raw();
        // SAFETY: each list is walked with its own `next`, and the values live as long as this borrow.
        unsafe {
            let functions = chain(LLVMGetFirstFunction(module), LLVMGetNextFunction);
            let variables = chain(LLVMGetFirstGlobal(module), LLVMGetNextGlobal);
            functions
                .filter(|function| !function.name().starts_with("llvm."))
                .chain(variables.filter(|variable| variable.linkage() != Linkage::Appending))
                .chain(chain(LLVMGetFirstGlobalAlias(module), LLVMGetNextGlobalAlias))
                .chain(chain(LLVMGetFirstGlobalIFunc(module), LLVMGetNextGlobalIFunc))
                .collect()
        }
    }

    /// The names of the intrinsics that it declares.
    pub fn intrinsics(&self) -> Vec<String> {
        // SAFETY: the list is walked with its own `next`.
        let functions = unsafe { chain(LLVMGetFirstFunction(self.raw()), LLVMGetNextFunction) };
        functions.map(Value::name).filter(|name| name.starts_with("llvm.")).collect()
    }

    pub fn variable(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: the result is null or a value of this module.
        unsafe { Value::new(LLVMGetNamedGlobal(self.raw(), c_string(name).as_ptr())) }
    }

    pub fn function(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: the result is null or a value of this module.
        unsafe { Value::new(LLVMGetNamedFunction(self.raw(), c_string(name).as_ptr())) }
    }

    /// The bytes that `variable` takes, or 0 if its type has no size.
    pub fn size_of(&self, variable: Value) -> u64 {
        // SAFETY: `variable` is a global, and only sized types are measured.
        unsafe {
            let kind = LLVMGlobalGetValueType(variable.global());
            let layout = sys::target::LLVMGetModuleDataLayout(self.raw());
            if LLVMTypeIsSized(kind) == 0 { 0 } else { sys::target::LLVMABISizeOfType(layout, kind) }
        }
    }

    /// Whether `variable` holds a lone `i1`, which is what the optimizer makes of one that only ever has two values.
    pub fn holds_one_bit(&self, variable: Value) -> bool {
        // SAFETY: `variable` is a global, and the other type is made in its context.
        unsafe { LLVMGlobalGetValueType(variable.global()) == LLVMInt1TypeInContext(self.context.raw()) }
    }

    /// The items of one of LLVM's own arrays, such as `llvm.used`.
    pub fn list(&self, name: &str) -> Vec<Value<'_>> {
        self.variable(name).and_then(Value::initializer).map(Value::operands).unwrap_or_default()
    }

    /// The rows of a named metadata table, each as its operands. A null operand is `None`.
    pub fn table(&self, name: &str) -> Vec<Vec<Option<Value<'_>>>> {
        self.table_rows(name).into_iter().map(Value::metadata_operands).collect()
    }

    pub(super) fn table_rows(&self, name: &str) -> Vec<Value<'_>> {
        let name = c_string(name);
        // SAFETY: the vector has room for the count that LLVM has just given.
        unsafe {
            let mut rows =
                vec![std::ptr::null_mut(); LLVMGetNamedMetadataNumOperands(self.raw(), name.as_ptr()) as usize];
            LLVMGetNamedMetadataOperands(self.raw(), name.as_ptr(), rows.as_mut_ptr());
            rows.into_iter().filter_map(|row| Value::new(row)).collect()
        }
    }

    pub fn flag(&self, name: &str) -> Option<u64> {
        self.table("llvm.module.flags").into_iter().find_map(|row| match row[..] {
            [_, Some(key), Some(value)] if key.metadata_text()? == name => value.as_integer(),
            _ => None,
        })
    }
}
