//! An owned LLVM module. Whatever may delete a value takes `&mut self`, so no [`Value`] can dangle.

use super::context::Context;
use super::shim::{self, Buffer, Text};
use super::sys::core::*;
use super::sys::prelude::{LLVMMemoryBufferRef, LLVMModuleRef, LLVMValueRef};
use super::value::{Value, chain};
use super::{c_string, sys};

pub struct Module<'ctx> {
    pub(super) inner: inkwell::module::Module<'ctx>,
    pub(super) context: &'ctx Context,
}

/// # Safety
/// The caller owns `buffer`.
pub(super) unsafe fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    // SAFETY: the bytes are copied before the buffer is freed.
    unsafe {
        let bytes = shim::slice(LLVMGetBufferStart(buffer).cast::<u8>(), LLVMGetBufferSize(buffer)).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}

fn first_lines(complaints: &str) -> String {
    complaints.lines().take(3).collect::<Vec<_>>().join("\n")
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
    pub fn materialize(&mut self) -> Result<(), String> {
        self.read_more(false)
    }

    /// Reads the metadata, and the bodies that `choose` accepts by their place in [`Self::symbols`].
    /// Unlike [`Self::materialize`], this does not end the process over an invalid module with debug information.
    pub fn materialize_bodies(&mut self, choose: impl Fn(u32) -> bool) -> Result<(), String> {
        self.read_more(true)?;
        for (value, _) in self.symbols().into_iter().zip(0..).filter(|&(_, number)| choose(number)) {
            let mut message = Buffer::default();
            // SAFETY: this is a global, and reading its body erases no symbol.
            if !unsafe { shim::OfflinkMaterializeBody(value.raw(), message.as_sink()) } {
                return Err(message.into_text());
            }
        }
        self.context.check()
    }

    fn read_more(&mut self, metadata_only: bool) -> Result<(), String> {
        let mut message = Buffer::default();
        // SAFETY: the module and the bitcode that it borrows are live.
        let read = unsafe { shim::OfflinkMaterialize(self.raw(), metadata_only, message.as_sink()) };
        if read { self.context.check() } else { Err(message.into_text()) }
    }

    pub fn verify(&self) -> Result<(), String> {
        self.inner.verify().map_err(|error| first_lines(&error.to_string_lossy()))
    }

    /// Like [`Self::verify`], but passes broken debug information, which [`Self::materialize`] strips.
    pub fn verify_code(&self) -> Result<(), String> {
        let mut message = Buffer::default();
        // SAFETY: the module and the buffer are live.
        let is_valid = unsafe { shim::OfflinkVerifyCode(self.raw(), message.as_sink()) };
        if is_valid { Ok(()) } else { Err(first_lines(&message.into_text())) }
    }

    /// Moves all of `other` into this module.
    pub fn link(&mut self, other: Module<'ctx>) -> Result<(), String> {
        let other = std::mem::ManuallyDrop::new(other);
        // SAFETY: LLVM destroys `other`, which is therefore not dropped here.
        let failed = unsafe { sys::linker::LLVMLinkModules2(self.raw(), other.raw()) } != 0;
        self.context.check()?;
        if failed { Err("LLVM could not join the modules".into()) } else { Ok(()) }
    }

    /// Bitcode for any tool.
    pub fn to_bitcode(&self) -> Vec<u8> {
        // SAFETY: the module is live, and the new buffer is ours.
        unsafe { take_buffer(sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.raw())) }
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
                .chain(variables.filter(|variable| variable.linkage() != super::Linkage::LLVMAppendingLinkage))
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

    /// Removes from `function` the switch cases that cannot be taken if `argument` is always among `values`.
    pub fn narrow_switches(&mut self, function: &str, argument: u32, values: &[u64]) {
        if let Some(function) = self.function(function).filter(|function| !function.is_declaration()) {
            // SAFETY: this is a function with a body, and the pointer and the count are those of a slice.
            unsafe { shim::OfflinkNarrowSwitches(function.raw(), argument, values.as_ptr(), values.len()) }
        }
    }

    /// The bytes that `variable` takes, or 0 if its type has no size.
    pub fn size_of(&self, variable: Value) -> u64 {
        // SAFETY: `variable` is a global, and only sized types are measured.
        unsafe {
            let kind = LLVMGlobalGetValueType(variable.raw());
            let layout = sys::target::LLVMGetModuleDataLayout(self.raw());
            if LLVMTypeIsSized(kind) == 0 { 0 } else { sys::target::LLVMABISizeOfType(layout, kind) }
        }
    }

    /// Whether `variable` holds a lone `i1`, which is what the optimizer makes of one that only ever has two values.
    pub fn holds_one_bit(&self, variable: Value) -> bool {
        // SAFETY: `variable` is a global, and the other type is made in its context.
        unsafe { LLVMGlobalGetValueType(variable.global()) == LLVMInt1TypeInContext(self.context.raw()) }
    }

    /// Replaces the declaration of a variable by one of `size` bytes in `address_space`. Its uses get a cast.
    pub fn redeclare(&mut self, name: &str, address_space: u32, size: u64, alignment: u32) {
        let Some(old) = self.variable(name).filter(|variable| variable.is_declaration()) else { return };
        // SAFETY: the cast has the type of what it replaces, which has no users left when it is deleted.
        unsafe {
            let bytes = LLVMArrayType2(LLVMInt8TypeInContext(self.context.raw()), size);
            let new = LLVMAddGlobalInAddressSpace(self.raw(), bytes, c"".as_ptr(), address_space);
            LLVMSetAlignment(new, alignment.max(old.alignment()));
            LLVMReplaceAllUsesWith(old.raw(), LLVMConstPointerCast(new, LLVMTypeOf(old.raw())));
            LLVMDeleteGlobal(old.raw());
            LLVMSetValueName2(new, name.as_ptr().cast(), name.len());
        }
    }

    /// The items of one of LLVM's own arrays, such as `llvm.used`.
    pub fn list(&self, name: &str) -> Vec<Value<'_>> {
        self.variable(name).and_then(Value::initializer).map(Value::operands).unwrap_or_default()
    }

    /// Replaces each item of such an array by what `edit` returns, or leaves it out.
    pub fn edit_list(&mut self, name: &str, mut edit: impl for<'m> FnMut(Value<'m>) -> Option<Value<'m>>) {
        let Some(old) = self.variable(name).filter(|list| !list.is_used()) else { return };
        let mut kept: Vec<LLVMValueRef> = self.list(name).into_iter().filter_map(&mut edit).map(Value::raw).collect();
        let (section, address_space) = (old.section(), old.address_space());
        // SAFETY: the old array has no users, and the kept items are constants of one type that outlive it.
        unsafe {
            LLVMDeleteGlobal(old.raw());
            let Some(&first) = kept.first() else { return };
            let items = LLVMConstArray2(LLVMTypeOf(first), kept.as_mut_ptr(), kept.len() as u64);
            let new =
                LLVMAddGlobalInAddressSpace(self.raw(), LLVMTypeOf(items), c_string(name).as_ptr(), address_space);
            LLVMSetInitializer(new, items);
            LLVMSetLinkage(new, super::Linkage::LLVMAppendingLinkage);
            LLVMSetSection(new, c_string(&section).as_ptr());
        }
    }

    /// The rows of a named metadata table, each as its operands. A null operand is `None`.
    pub fn table(&self, name: &str) -> Vec<Vec<Option<Value<'_>>>> {
        self.table_rows(name).into_iter().map(Value::metadata_operands).collect()
    }

    fn table_rows(&self, name: &str) -> Vec<Value<'_>> {
        let name = c_string(name);
        // SAFETY: the vector has room for the count that LLVM has just given.
        unsafe {
            let mut rows =
                vec![std::ptr::null_mut(); LLVMGetNamedMetadataNumOperands(self.raw(), name.as_ptr()) as usize];
            LLVMGetNamedMetadataOperands(self.raw(), name.as_ptr(), rows.as_mut_ptr());
            rows.into_iter().filter_map(|row| Value::new(row)).collect()
        }
    }

    /// Keeps the rows that `keep` accepts. A table with none left is removed.
    pub fn retain_rows(&self, name: &str, mut keep: impl FnMut(&[Option<Value>]) -> bool) {
        let mut rows = self.table_rows(name);
        rows.retain(|row| keep(&row.metadata_operands()));
        // SAFETY: the rows belong to the context, so they outlive the table.
        unsafe {
            shim::OfflinkEraseNamedMetadata(self.raw(), &Text::new(name));
            for row in rows {
                LLVMAddNamedMetadataOperand(self.raw(), c_string(name).as_ptr(), row.raw());
            }
        }
    }

    pub fn flag(&self, name: &str) -> Option<u64> {
        self.table("llvm.module.flags").into_iter().find_map(|row| match row[..] {
            [_, Some(key), Some(value)] if key.metadata_text()? == name => value.as_integer(),
            _ => None,
        })
    }

    /// Adds a flag on which all joined modules must agree.
    pub fn add_flag(&mut self, name: &str, value: u64) {
        // SAFETY: the constant is made in this module's context.
        unsafe {
            let value = LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(self.context.raw()), value, 0));
            let must_agree = sys::LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorError;
            LLVMAddModuleFlag(self.raw(), must_agree, name.as_ptr().cast(), name.len(), value);
        }
    }

    /// Adds a private constant that holds `bytes`.
    pub fn add_bytes(&self, name: &str, bytes: &[u8], section: &str, alignment: u32) -> Value<'_> {
        // SAFETY: LLVM copies the bytes, and the new variable belongs to this module.
        unsafe {
            let data = LLVMConstStringInContext2(self.context.raw(), bytes.as_ptr().cast(), bytes.len(), 1);
            let variable = LLVMAddGlobal(self.raw(), LLVMTypeOf(data), c_string(name).as_ptr());
            LLVMSetInitializer(variable, data);
            LLVMSetGlobalConstant(variable, 1);
            LLVMSetLinkage(variable, super::Linkage::LLVMPrivateLinkage);
            LLVMSetSection(variable, c_string(section).as_ptr());
            LLVMSetAlignment(variable, alignment);
            Value::new(variable).expect("LLVM made the variable")
        }
    }

    /// Adds `bytes` as `-fembed-offload-object` does: excluded from the final link, and listed for the wrapper.
    pub fn embed_object(&mut self, bytes: &[u8], section: &str) {
        let variable = self.add_bytes("llvm.embedded.object", bytes, section, 8).raw();
        let context = self.context.raw();
        // SAFETY: all values and metadata are made in this module's context.
        unsafe {
            let exclude = LLVMGetMDKindIDInContext(context, c"exclude".as_ptr(), 7);
            LLVMGlobalSetMetadata(variable, exclude, LLVMMDNodeInContext2(context, std::ptr::null_mut(), 0));
            let mut row = [
                LLVMValueAsMetadata(variable),
                LLVMMDStringInContext2(context, section.as_ptr().cast(), section.len()),
            ];
            let row = LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, row.as_mut_ptr(), row.len()));
            LLVMAddNamedMetadataOperand(self.raw(), c"llvm.embedded.objects".as_ptr(), row);
            shim::OfflinkMarkUsed(variable);
        }
    }

    /// Turns into declarations the symbols that `choose` accepts.
    pub fn drop_definitions(&mut self, choose: impl Fn(Value) -> bool) {
        for value in self.symbols().into_iter().filter(|&value| choose(value)) {
            // SAFETY: this is a global, and no other is erased. What is freed cannot be borrowed.
            unsafe { Value::new(shim::OfflinkDeclare(value.raw(), false)) }.into_iter().for_each(Value::leave_comdat);
        }
    }

    /// Erases the declarations and local symbols that nothing uses.
    pub fn erase_unused(&mut self) {
        // SAFETY: the module is materialized or has no bodies to read, and no value is borrowed.
        unsafe { shim::OfflinkEraseUnused(self.raw()) }
    }

    /// Moves each variable after those that its initializer names.
    pub fn order_variables(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkOrderVariables(self.raw()) }
    }

    /// Drops the names of struct types that carry a serial number, such as `class.anon.7`.
    pub fn forget_numbered_type_names(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkClearStructNames(self.raw()) }
    }
}
