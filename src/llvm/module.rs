//! An owned LLVM module: materializing, verifying, linking and writing it, and looking up what it holds. `edit.rs` has
//! the methods that change a module.

use super::context::Context;
use super::shim::{self, Buffer};
use super::sys::core::*;
use super::sys::prelude::LLVMModuleRef;
use super::value::{Value, iterate_list};
use super::{Error, Linkage, Result, c_string, sys};

/// An `llvm::Module`, which is freed on drop. It may be lazily loaded, with function bodies still to be read.
pub struct Module<'ctx> {
    pub(super) inner: inkwell::module::Module<'ctx>,
    pub(super) context: &'ctx Context,
}

/// How many lines of the verifier's output an error quotes.
const VERIFIER_LINES: usize = 3;

/// Returns an error with the first lines of the verifier's output.
fn verifier_error(output: &str) -> Error {
    Error::Invalid(output.lines().take(VERIFIER_LINES).collect::<Vec<_>>().join("\n"))
}

impl<'ctx> Module<'ctx> {
    /// Takes ownership of `module`.
    ///
    /// # Safety
    /// `module` belongs to `context`, and to no other owner.
    pub(super) unsafe fn from_raw(context: &'ctx Context, module: LLVMModuleRef) -> Self {
        // SAFETY: the caller guarantees it.
        Self { inner: unsafe { inkwell::module::Module::new(module) }, context }
    }

    pub(super) fn raw(&self) -> LLVMModuleRef {
        self.inner.as_mut_ptr()
    }

    /// Reads all that a lazy load left out (`Module::materializeAll`).
    pub fn materialize(&mut self) -> Result<()> {
        let mut message = Buffer::default();
        // SAFETY: the module and the bitcode that it borrows are live.
        if !unsafe { shim::OfflinkMaterializeAll(self.raw(), message.as_sink()) } {
            return Err(Error::Unreadable(message.into_text()));
        }
        self.context.check()
    }

    /// Reads the metadata, and the bodies of the symbols whose index in [`Self::symbols`] `select` accepts. In
    /// [`Self::materialize`], LLVM verifies a module that has debug information, and ends the process if the module is
    /// invalid. This method does not verify.
    pub fn materialize_bodies(&mut self, select: impl Fn(u32) -> bool) -> Result<()> {
        self.materialize_metadata()?;
        for symbol in self.select_symbols(select) {
            let mut message = Buffer::default();
            // SAFETY: this is a global, and reading its body erases no symbol.
            if !unsafe { shim::OfflinkMaterializeBody(symbol.raw(), message.as_sink()) } {
                return Err(Error::Unreadable(message.into_text()));
            }
        }
        self.context.check()
    }

    fn materialize_metadata(&mut self) -> Result<()> {
        let mut message = Buffer::default();
        // SAFETY: the module and the bitcode that it borrows are live.
        if !unsafe { shim::OfflinkMaterializeMetadata(self.raw(), message.as_sink()) } {
            return Err(Error::Unreadable(message.into_text()));
        }
        self.context.check()
    }

    /// Runs LLVM's verifier on the code and the debug information.
    pub fn verify(&self) -> Result<()> {
        self.inner.verify().map_err(|error| verifier_error(&error.to_string_lossy()))
    }

    /// Runs LLVM's verifier, but allows broken debug information, which [`Self::materialize`] strips.
    pub fn verify_code(&self) -> Result<()> {
        let mut message = Buffer::default();
        // SAFETY: the module and the buffer are live.
        let is_valid = unsafe { shim::OfflinkVerifyCode(self.raw(), message.as_sink()) };
        if is_valid { Ok(()) } else { Err(verifier_error(&message.into_text())) }
    }

    /// Links all of `other` into this module (`Linker::linkModules`). Each call walks this whole module, so many
    /// modules need a [`Linker`](super::Linker) instead.
    pub fn link(&mut self, other: Module<'ctx>) -> Result<()> {
        assert!(std::ptr::eq(self.context, other.context), "only modules of one context can be linked");
        let other = std::mem::ManuallyDrop::new(other);
        // SAFETY: LLVM destroys `other`, which is therefore not dropped here.
        let failed = unsafe { sys::linker::LLVMLinkModules2(self.raw(), other.raw()) } != 0;
        self.context.check()?;
        if failed { Err(Error::NotJoined) } else { Ok(()) }
    }

    /// Returns the module as bitcode that any tool can read.
    pub fn to_bitcode(&self) -> Vec<u8> {
        super::copy_buffer(&self.inner.write_bitcode_to_memory())
    }

    /// Returns the module as bitcode without the symbol table (irsymtab) that other linkers read. Such bitcode is
    /// quicker to write.
    pub fn to_bare_bitcode(&self) -> Vec<u8> {
        let mut out = Buffer::default();
        // SAFETY: the module and the buffer are live.
        unsafe { shim::OfflinkWriteBareBitcode(self.raw(), out.as_sink()) };
        out.0
    }

    /// Returns the module as textual IR.
    pub fn to_text(&self) -> Vec<u8> {
        self.inner.print_to_string().to_bytes().to_vec()
    }

    pub fn triple(&self) -> String {
        self.inner.get_triple().as_str().to_string_lossy().into_owned()
    }

    pub fn set_triple(&mut self, triple: &str) {
        self.inner.set_triple(&inkwell::targets::TargetTriple::create(&c_string(triple).to_string_lossy()));
    }

    /// Returns the module's `source_filename`.
    pub fn source_name(&self) -> String {
        self.inner.get_source_file_name().to_string_lossy().into_owned()
    }

    pub fn set_source_name(&mut self, name: &str) {
        self.inner.set_source_file_name(name);
    }

    /// Returns the module-level inline assembly (`module asm`).
    pub fn assembly(&self) -> String {
        let mut length = 0;
        // SAFETY: LLVM returns `length` bytes that the module owns.
        let bytes = unsafe { shim::slice(LLVMGetModuleInlineAsm(self.raw(), &mut length).cast::<u8>(), length) };
        String::from_utf8_lossy(bytes).into_owned()
    }

    /// Removes the module-level inline assembly.
    pub fn clear_assembly(&mut self) {
        self.inner.set_inline_assembly("");
    }

    /// Returns the functions, variables, aliases and ifuncs, in that order. Leaves out intrinsics, and variables with
    /// appending linkage such as `llvm.used`. Materializing changes neither this set nor its order, so an index into
    /// the result identifies a symbol in every load of the same bitcode.
    pub fn symbols(&self) -> Vec<Value<'_>> {
        let module = self.raw();
        let mut symbols = Vec::new();
        // SAFETY: each list is walked with its own `next`, and the values live as long as this borrow.
        unsafe {
            let functions = iterate_list(LLVMGetFirstFunction(module), LLVMGetNextFunction);
            symbols.extend(functions.filter(|function| !function.name_starts_with("llvm.")));
            let variables = iterate_list(LLVMGetFirstGlobal(module), LLVMGetNextGlobal);
            symbols.extend(variables.filter(|variable| variable.linkage() != Linkage::Appending));
            symbols.extend(iterate_list(LLVMGetFirstGlobalAlias(module), LLVMGetNextGlobalAlias));
            symbols.extend(iterate_list(LLVMGetFirstGlobalIFunc(module), LLVMGetNextGlobalIFunc));
        }
        symbols
    }

    /// Returns the symbols whose index in [`Self::symbols`] `select` accepts.
    pub(super) fn select_symbols(&self, select: impl Fn(u32) -> bool) -> Vec<Value<'_>> {
        let mut selected = Vec::new();
        for (symbol, index) in self.symbols().into_iter().zip(0..) {
            if select(index) {
                selected.push(symbol);
            }
        }
        selected
    }

    /// Returns the names of the intrinsics that the module declares.
    pub fn intrinsics(&self) -> Vec<String> {
        // SAFETY: the list is walked with its own `next`.
        let functions = unsafe { iterate_list(LLVMGetFirstFunction(self.raw()), LLVMGetNextFunction) };
        functions.map(Value::name).filter(|name| name.starts_with("llvm.")).collect()
    }

    /// Returns the global variable `name`, whatever its linkage.
    pub fn variable(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: the result is null or a value of this module.
        unsafe { Value::new(LLVMGetNamedGlobal(self.raw(), c_string(name).as_ptr())) }
    }

    /// Returns the function `name`, whether it is defined or only declared.
    pub fn function(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: the result is null or a value of this module.
        unsafe { Value::new(LLVMGetNamedFunction(self.raw(), c_string(name).as_ptr())) }
    }

    /// Returns the size in bytes of the value type of `variable` (`getTypeAllocSize`), or 0 if that type is unsized.
    pub fn size_of(&self, variable: Value) -> u64 {
        // SAFETY: `variable` is a global, and only sized types are measured.
        unsafe {
            let value_type = LLVMGlobalGetValueType(variable.global());
            let layout = sys::target::LLVMGetModuleDataLayout(self.raw());
            if LLVMTypeIsSized(value_type) == 0 { 0 } else { sys::target::LLVMABISizeOfType(layout, value_type) }
        }
    }

    /// Returns whether the value type of `variable` is `i1`, to which GlobalOpt shrinks a variable with only two
    /// values.
    pub fn has_i1_value_type(&self, variable: Value) -> bool {
        // SAFETY: `variable` is a global, and the `i1` type is made in the module's context.
        unsafe { LLVMGlobalGetValueType(variable.global()) == LLVMInt1TypeInContext(self.context.raw()) }
    }

    /// Returns the elements of one of LLVM's appending arrays, such as `llvm.used`. A missing array has none.
    pub fn list(&self, name: &str) -> Vec<Value<'_>> {
        match self.variable(name).and_then(Value::initializer) {
            Some(array) => array.operands(),
            None => Vec::new(),
        }
    }

    /// Returns the nodes of the named metadata `name`, each as its operands. A null operand is `None`.
    pub fn named_metadata(&self, name: &str) -> Vec<Vec<Option<Value<'_>>>> {
        self.named_metadata_nodes(name).into_iter().map(Value::metadata_operands).collect()
    }

    /// Returns the nodes of the named metadata `name`: the operands of its `NamedMDNode`.
    pub(super) fn named_metadata_nodes(&self, name: &str) -> Vec<Value<'_>> {
        let name = c_string(name);
        // SAFETY: the vector has room for the count that LLVM has just given.
        unsafe {
            let count = LLVMGetNamedMetadataNumOperands(self.raw(), name.as_ptr());
            let mut nodes = vec![std::ptr::null_mut(); count as usize];
            LLVMGetNamedMetadataOperands(self.raw(), name.as_ptr(), nodes.as_mut_ptr());
            nodes.into_iter().filter_map(|node| Value::new(node)).collect()
        }
    }

    /// Returns the value of the module flag `name`, if that value is an integer.
    pub fn flag(&self, name: &str) -> Option<u64> {
        self.flag_value(name)?.as_integer()
    }

    /// Returns the value of the module flag `name` for a message, if that value is an integer or a string.
    pub fn flag_as_text(&self, name: &str) -> Option<String> {
        let value = self.flag_value(name)?;
        value.as_metadata_string().or_else(|| Some(value.as_integer()?.to_string()))
    }

    fn flag_value(&self, name: &str) -> Option<Value<'_>> {
        for node in self.named_metadata_nodes("llvm.module.flags") {
            if let [_behavior, Some(key), Some(value)] = node.metadata_operands()[..]
                && key.as_metadata_string().as_deref() == Some(name)
            {
                return Some(value);
            }
        }
        None
    }
}
