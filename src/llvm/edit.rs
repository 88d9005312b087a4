//! Changes to a module as a whole.
//!
//! A *list* is one of LLVM's arrays with appending linkage, such as `llvm.used` or `llvm.global_ctors`.

use super::module::Module;
use super::shim::{self, Text};
use super::sys::LLVMTailCallKind::{LLVMTailCallKindNone, LLVMTailCallKindTail};
use super::sys::core::*;
use super::sys::prelude::LLVMValueRef;
use super::value::Value;
use super::{Linkage, c_string, sys};
use inkwell::module::FlagBehavior;
use inkwell::values::{AsValueRef, GlobalValue};
use std::collections::HashMap;
use std::ptr::null_mut;

/// The alignment in bytes of an embedded object, which is that of an `OffloadBinary`.
const EMBEDDED_OBJECT_ALIGNMENT: u32 = 8;

impl<'ctx> Module<'ctx> {
    /// Removes the `switch` cases of `function` that cannot be taken if its argument with the index `argument` is
    /// always among `values`. Then removes the function's unreachable blocks. Does nothing unless the module defines
    /// the function.
    pub fn narrow_switches(&mut self, function: &str, argument: u32, values: &[u64]) {
        let Some(function) = self.function(function) else { return };
        if !function.is_declaration() {
            // SAFETY: this is a function with a body, and the pointer and the count are those of `values`.
            unsafe { shim::OfflinkNarrowSwitches(function.raw(), argument, values.as_ptr(), values.len()) }
        }
    }

    /// Removes the `tail` marker from the calls that `select` accepts. `musttail` and `notail` are not hints, and stay.
    pub fn drop_tail_hints(&mut self, select: impl Fn(Value) -> bool) {
        for call in self.symbols().into_iter().flat_map(Value::instructions) {
            if !call.is(LLVMIsACallInst) || !select(call) {
                continue;
            }
            // SAFETY: both functions take a call instruction.
            unsafe {
                if LLVMGetTailCallKind(call.raw()) == LLVMTailCallKindTail {
                    LLVMSetTailCallKind(call.raw(), LLVMTailCallKindNone);
                }
            }
        }
    }

    /// Replaces the declaration of the variable `name` with a declaration of the type `[size x i8]` in `address_space`,
    /// with at least `alignment`. The uses get an `addrspacecast` if they need one. Does nothing unless `name` is such
    /// a declaration.
    pub fn redeclare(&mut self, name: &str, address_space: u32, size: u64, alignment: u32) {
        let Some(old) = self.variable(name) else { return };
        if !old.is_declaration() {
            return;
        }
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

    /// Keeps the elements of the list `name` that `keep` accepts. A list with none left is erased.
    pub fn retain_in_list(&mut self, name: &str, keep: impl Fn(Value) -> bool) {
        let kept = self.list(name).into_iter().filter(|&element| keep(element)).map(Value::raw).collect();
        // SAFETY: these are the list's own elements.
        unsafe { self.replace_list(name, kept) }
    }

    /// Sorts the elements of the list `name` by the index in [`Self::symbols`] of the symbol that each points at.
    pub fn sort_list(&mut self, name: &str) {
        let index_of: HashMap<Value, usize> = self.symbols().into_iter().zip(0..).collect();
        let mut elements = self.list(name);
        elements.sort_by_key(|element| index_of.get(&element.without_casts()).copied());
        let elements = elements.into_iter().map(Value::raw).collect();
        // SAFETY: these are the list's own elements.
        unsafe { self.replace_list(name, elements) }
    }

    /// Sets the last field of each struct in the list `name` to null. In `llvm.global_ctors` that field is the key: the
    /// global with which the constructor is kept or discarded.
    pub fn clear_keys_in_list(&mut self, name: &str) {
        let elements = self.list(name).into_iter().map(with_null_last_field).collect();
        // SAFETY: each element has kept its type.
        unsafe { self.replace_list(name, elements) }
    }

    /// Replaces the list `name` with a new list that holds `elements`, or erases the list if `elements` is empty. A new
    /// length is a new type, and so needs a new variable. Does nothing if the list is missing or has uses.
    ///
    /// # Safety
    /// `elements` are constants of this module, all of one type.
    unsafe fn replace_list(&mut self, name: &str, mut elements: Vec<LLVMValueRef>) {
        let Some(old) = self.variable(name) else { return };
        if old.is_used() {
            return;
        }
        let section = old.section();
        let address_space = old.address_space();
        // SAFETY: the old list has no users, and the elements outlive it.
        unsafe { LLVMDeleteGlobal(old.raw()) };

        let Some(&first) = elements.first() else { return };
        // SAFETY: the caller guarantees that all elements have the type of the first.
        let new = unsafe {
            let array = LLVMConstArray2(LLVMTypeOf(first), elements.as_mut_ptr(), elements.len() as u64);
            let new =
                LLVMAddGlobalInAddressSpace(self.raw(), LLVMTypeOf(array), c_string(name).as_ptr(), address_space);
            LLVMSetInitializer(new, array);
            GlobalValue::new(new)
        };
        new.set_linkage(Linkage::Appending);
        new.set_section(Some(&section));
    }

    /// Keeps the nodes of the named metadata `name` whose operands `keep` accepts. A null operand is `None`. Named
    /// metadata with no node left is erased.
    pub fn retain_named_metadata(&mut self, name: &str, mut keep: impl FnMut(&[Option<Value>]) -> bool) {
        let mut nodes = self.named_metadata_nodes(name);
        nodes.retain(|node| keep(&node.metadata_operands()));
        // SAFETY: the nodes belong to the context, so they outlive the named metadata.
        unsafe {
            shim::OfflinkEraseNamedMetadata(self.raw(), &Text::new(name));
            for node in nodes {
                LLVMAddNamedMetadataOperand(self.raw(), c_string(name).as_ptr(), node.raw());
            }
        }
    }

    /// Adds an `i32` module flag with the behavior `Error`, so all linked modules must agree on it.
    pub fn add_flag(&mut self, name: &str, value: u64) {
        let value = self.inner.get_context().i32_type().const_int(value, false);
        self.inner.add_basic_value_flag(name, FlagBehavior::Error, value);
    }

    /// Adds a private constant that holds `bytes`.
    fn add_bytes(&mut self, name: &str, bytes: &[u8], section: &str, alignment: u32) -> GlobalValue<'ctx> {
        let data = self.inner.get_context().const_string(bytes, false);
        let variable = self.inner.add_global(data.get_type(), None, name);
        variable.set_initializer(&data);
        variable.set_constant(true);
        variable.set_linkage(Linkage::Private);
        variable.set_section(Some(section));
        variable.set_alignment(alignment);
        variable
    }

    /// Adds a private constant that holds `bytes`. Makes the uses of each variable that `placeholders` names refer to
    /// the given offset from that constant.
    pub fn fill_placeholders(&mut self, placeholders: &[(&str, u64)], bytes: &[u8], section: &str, alignment: u32) {
        let data = self.add_bytes("", bytes, section, alignment).as_pointer_value();
        let context = self.inner.get_context();
        for &(name, offset) in placeholders {
            if let Some(old) = self.inner.get_global(name) {
                let old = old.as_pointer_value();
                assert_eq!(old.get_type(), data.get_type());
                // SAFETY: any integer is a valid index for a byte offset that is not `inbounds`.
                let new = unsafe { data.const_gep(context.i8_type(), &[context.i64_type().const_int(offset, false)]) };
                old.replace_all_uses_with(new);
            }
        }
    }

    /// Embeds `bytes` in `section` as `-fembed-offload-object` does (`embedBufferInModule`): excluded from the final
    /// link, and listed in `llvm.embedded.objects`.
    pub fn embed_object(&mut self, bytes: &[u8], section: &str) {
        let variable = self.add_bytes("llvm.embedded.object", bytes, section, EMBEDDED_OBJECT_ALIGNMENT);
        let context = self.inner.get_context();
        variable.set_metadata(context.metadata_node(&[]), context.get_kind_id("exclude"));
        let node =
            context.metadata_node(&[variable.as_pointer_value().into(), context.metadata_string(section).into()]);
        self.inner.add_global_metadata("llvm.embedded.objects", &node).expect("the operand is a metadata node");
        // SAFETY: this is one global of this module.
        unsafe { shim::OfflinkAppendToCompilerUsed(self.raw(), &variable.as_value_ref(), 1) }
    }

    /// Turns the symbols that `select` accepts into external declarations, outside any comdat.
    pub fn drop_definitions(&mut self, select: impl Fn(Value) -> bool) {
        for symbol in self.symbols() {
            if select(symbol) {
                // SAFETY: this is a global, and no other is erased. The declaration is a function or a variable.
                unsafe {
                    let declaration = shim::OfflinkDropDefinition(symbol.raw());
                    sys::comdat::LLVMSetComdat(declaration, null_mut());
                }
            }
        }
    }

    /// Replaces the aliases of functions at `indices` in [`Self::symbols`] with clones of those functions. A local
    /// alias is replaced with the function itself.
    pub fn replace_aliases_with_copies(&mut self, indices: &[u32]) {
        let aliases = self.select_symbols(|index| indices.contains(&index));
        let aliases: Vec<LLVMValueRef> = aliases.into_iter().map(Value::raw).collect();
        // SAFETY: these are distinct globals of this module, and no value is borrowed when they are erased.
        unsafe { shim::OfflinkReplaceAliasesWithCopies(aliases.as_ptr(), aliases.len()) }
    }

    /// Lets `edit` overwrite the initializer of each variable that is an array of bytes.
    pub fn edit_byte_arrays(&mut self, edit: impl Fn(&mut [u8])) {
        for variable in self.symbols() {
            let Some(old) = variable.initializer().and_then(Value::as_bytes) else { continue };
            let mut new = old.to_vec();
            edit(&mut new);
            if new != old {
                let array = self.inner.get_context().const_string(&new, false);
                variable.as_global().set_initializer(&array);
            }
        }
    }

    /// Erases the declarations and local symbols that nothing uses, until none is left. The module must be fully
    /// materialized.
    pub fn erase_unused(&mut self) {
        // SAFETY: no value is borrowed, and no bitcode reader is left that holds a pointer to a symbol.
        unsafe {
            assert!(shim::OfflinkIsMaterialized(self.raw()), "a body that is still to be read may use any symbol");
            shim::OfflinkEraseUnused(self.raw())
        }
    }

    /// Drops the names of struct types that carry a serial number, such as `class.anon.7`. The number depends on the
    /// other types of the source file.
    pub fn drop_numbered_type_names(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkDropNumberedTypeNames(self.raw()) }
    }

    /// Drops the names of all struct types but the opaque ones, which have nothing but their names.
    pub fn drop_type_names(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkDropTypeNames(self.raw()) }
    }
}

/// Returns the constant struct `element` with null in its last field. Any other value is returned as it is.
fn with_null_last_field(element: Value) -> LLVMValueRef {
    if !element.is(LLVMIsAConstantStruct) {
        return element.raw();
    }
    let mut fields: Vec<LLVMValueRef> = element.operands().into_iter().map(Value::raw).collect();
    let Some(last) = fields.last_mut() else { return element.raw() };
    // SAFETY: the fields keep their types, so they still fit the struct's.
    unsafe {
        *last = LLVMConstNull(LLVMTypeOf(*last));
        LLVMConstNamedStruct(LLVMTypeOf(element.raw()), fields.as_mut_ptr(), fields.len() as u32)
    }
}
