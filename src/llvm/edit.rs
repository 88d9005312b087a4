//! Changes to a module as a whole.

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

impl<'ctx> Module<'ctx> {
    /// Removes from `function` the switch cases that cannot be taken if `argument` is always among `values`.
    pub fn narrow_switches(&mut self, function: &str, argument: u32, values: &[u64]) {
        if let Some(function) = self.function(function).filter(|function| !function.is_declaration()) {
            // SAFETY: this is a function with a body, and the pointer and the count are those of a slice.
            unsafe { shim::OfflinkNarrowSwitches(function.raw(), argument, values.as_ptr(), values.len()) }
        }
    }

    /// Takes the hint `tail` off the calls that `choose` accepts. `musttail` and `notail` are no hints, and stay.
    pub fn drop_tail_hints(&mut self, choose: impl Fn(Value) -> bool) {
        let instructions = self.symbols().into_iter().flat_map(Value::instructions);
        for call in instructions.filter(|&call| call.is(LLVMIsACallInst) && choose(call)) {
            // SAFETY: both functions take a call instruction.
            unsafe {
                if LLVMGetTailCallKind(call.raw()) == LLVMTailCallKindTail {
                    LLVMSetTailCallKind(call.raw(), LLVMTailCallKindNone);
                }
            }
        }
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

    /// Keeps the items of one of LLVM's own arrays that `keep` accepts. An array with none left is removed.
    pub fn retain_in_list(&mut self, name: &str, keep: impl Fn(Value) -> bool) {
        let kept = self.list(name).into_iter().filter(|&item| keep(item)).map(Value::raw).collect();
        // SAFETY: these are the array's own items.
        unsafe { self.replace_list(name, kept) }
    }

    /// Puts the items of such an array in the order of the symbols that they name.
    pub fn sort_list(&mut self, name: &str) {
        let places: HashMap<Value, usize> = self.symbols().into_iter().zip(0..).collect();
        let mut items = self.list(name);
        items.sort_by_key(|item| places.get(&item.without_casts()).copied());
        let items = items.into_iter().map(Value::raw).collect();
        // SAFETY: these are the array's own items.
        unsafe { self.replace_list(name, items) }
    }

    /// Sets the last field of each item of such an array to null, which for a constructor is its key.
    pub fn clear_keys_in_list(&mut self, name: &str) {
        let without_key = |item: Value| {
            let mut fields: Vec<LLVMValueRef> = item.operands().into_iter().map(Value::raw).collect();
            let Some(key) = fields.last_mut().filter(|_| item.is(LLVMIsAConstantStruct)) else { return item.raw() };
            // SAFETY: the fields keep their types, so they still fit the struct's.
            unsafe {
                *key = LLVMConstNull(LLVMTypeOf(*key));
                LLVMConstNamedStruct(LLVMTypeOf(item.raw()), fields.as_mut_ptr(), fields.len() as u32)
            }
        };
        let items = self.list(name).into_iter().map(without_key).collect();
        // SAFETY: each item has kept its type.
        unsafe { self.replace_list(name, items) }
    }

    /// # Safety
    /// `items` are constants of this module, all of one type.
    unsafe fn replace_list(&mut self, name: &str, mut items: Vec<LLVMValueRef>) {
        let Some(old) = self.variable(name).filter(|list| !list.is_used()) else { return };
        let (section, address_space) = (old.section(), old.address_space());
        // SAFETY: the old array has no users, and the items outlive it.
        let new = unsafe {
            LLVMDeleteGlobal(old.raw());
            let Some(&first) = items.first() else { return };
            let array = LLVMConstArray2(LLVMTypeOf(first), items.as_mut_ptr(), items.len() as u64);
            let new =
                LLVMAddGlobalInAddressSpace(self.raw(), LLVMTypeOf(array), c_string(name).as_ptr(), address_space);
            LLVMSetInitializer(new, array);
            GlobalValue::new(new)
        };
        new.set_linkage(Linkage::Appending);
        new.set_section(Some(&section));
    }

    /// Keeps the rows that `keep` accepts. A table with none left is removed.
    pub fn retain_rows(&mut self, name: &str, mut keep: impl FnMut(&[Option<Value>]) -> bool) {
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

    /// Adds a flag on which all joined modules must agree.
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

    /// Puts a private constant that holds `bytes` in the place of the variable `placeholder`.
    pub fn fill_placeholder(&mut self, placeholder: &str, bytes: &[u8], section: &str, alignment: u32) {
        let data = self.add_bytes("", bytes, section, alignment).as_pointer_value();
        if let Some(old) = self.inner.get_global(placeholder).map(GlobalValue::as_pointer_value) {
            assert_eq!(old.get_type(), data.get_type());
            old.replace_all_uses_with(data);
        }
    }

    /// Adds `bytes` as `-fembed-offload-object` does: excluded from the final link, and listed for the wrapper.
    pub fn embed_object(&mut self, bytes: &[u8], section: &str) {
        let variable = self.add_bytes("llvm.embedded.object", bytes, section, 8);
        let context = self.inner.get_context();
        variable.set_metadata(context.metadata_node(&[]), context.get_kind_id("exclude"));
        let row = context.metadata_node(&[variable.as_pointer_value().into(), context.metadata_string(section).into()]);
        self.inner.add_global_metadata("llvm.embedded.objects", &row).expect("the row is a node");
        // SAFETY: this is one global of this module.
        unsafe { shim::OfflinkMarkUsed(self.raw(), &variable.as_value_ref(), 1) }
    }

    /// Turns into declarations the symbols that `choose` accepts.
    pub fn drop_definitions(&mut self, choose: impl Fn(Value) -> bool) {
        for value in self.symbols().into_iter().filter(|&value| choose(value)) {
            // SAFETY: this is a global, and no other is erased. What comes back is a function or a variable.
            unsafe { sys::comdat::LLVMSetComdat(shim::OfflinkDeclare(value.raw(), false), null_mut()) }
        }
    }

    /// Replaces aliases of functions, given by their places in [`Self::symbols`], with copies of those functions.
    pub fn replace_aliases_with_copies(&mut self, places: &[u32]) {
        let symbols = self.symbols().into_iter().zip(0..);
        let aliases: Vec<LLVMValueRef> =
            symbols.filter(|(_, place)| places.contains(place)).map(|(alias, _)| alias.raw()).collect();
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

    /// Erases the declarations and local symbols that nothing uses.
    pub fn erase_unused(&mut self) {
        // SAFETY: no value is borrowed, and no reader is left that remembers one.
        unsafe {
            assert!(shim::OfflinkIsMaterialized(self.raw()), "a body that is still to be read may use any symbol");
            shim::OfflinkEraseUnused(self.raw())
        }
    }

    /// Drops the names of struct types that carry a serial number, such as `class.anon.7`.
    pub fn drop_numbered_type_names(&mut self) {
        // SAFETY: the module is live.
        unsafe { shim::OfflinkClearStructNames(self.raw()) }
    }
}
