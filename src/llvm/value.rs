//! A borrowed `llvm::Value`, which can only be read.
//!
//! LLVM's C functions assume a kind of value and do not check it. Each method here checks the kind. For a value of
//! another kind it returns `None`, `false` or an empty list, unless its comment says that it panics. `global.rs` has
//! the getters of global values.

use super::sys::core::*;
use super::sys::prelude::LLVMValueRef;
use super::sys::{self, LLVMValueKind};
use super::{Opcode, shim};
use crate::remark::Location;
use std::ffi::{c_char, c_uint};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// An `llvm::Value`, compared and hashed by its address. Invariant: the value lives for `'m`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'m>(NonNull<sys::LLVMValue>, PhantomData<&'m ()>);

/// Iterates over one of LLVM's linked lists, given its first value and its `LLVMGetNext...` function.
///
/// # Safety
/// `first` is null or starts a list that `next` walks, and whose values live for `'m`.
pub(super) unsafe fn iterate_list<'m>(
    first: LLVMValueRef,
    next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
) -> impl Iterator<Item = Value<'m>> {
    // SAFETY: the caller guarantees it.
    std::iter::successors(unsafe { Value::new(first) }, move |value| unsafe { Value::new(next(value.raw())) })
}

impl<'m> Value<'m> {
    /// Wraps `raw`, unless it is null.
    ///
    /// # Safety
    /// `raw` is null or a value that lives for `'m`.
    pub(super) unsafe fn new(raw: LLVMValueRef) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self(raw, PhantomData))
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.as_ptr()
    }

    /// Returns the value's address, which distinguishes it from the other values of its module. Unlike a `Value`, the
    /// address can be kept while the module changes.
    pub fn identity(self) -> usize {
        self.0.addr().get()
    }

    /// Returns whether this is of the class that `test`, one of the `LLVMIsA...` functions, asks for (`isa<>`).
    pub(super) fn is(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        // SAFETY: the `LLVMIsA...` functions take any value.
        !unsafe { test(self.raw()) }.is_null()
    }

    fn kind(self) -> LLVMValueKind {
        // SAFETY: this getter takes any value.
        unsafe { LLVMGetValueKind(self.raw()) }
    }

    /// Returns the raw pointer of a global value. Panics on any other value.
    pub(super) fn global(self) -> LLVMValueRef {
        assert!(self.is_global(), "only a global has linkage");
        self.raw()
    }

    /// Returns whether this is a `GlobalValue`: a function, a global variable, an alias or an ifunc.
    pub fn is_global(self) -> bool {
        self.is(LLVMIsAGlobalValue)
    }

    pub fn is_function(self) -> bool {
        self.is(LLVMIsAFunction)
    }

    /// Returns whether this is a `GlobalVariable`.
    pub fn is_variable(self) -> bool {
        self.is(LLVMIsAGlobalVariable)
    }

    pub fn is_alias(self) -> bool {
        self.is(LLVMIsAGlobalAlias)
    }

    /// Returns whether this is a `Constant`, as every global value is.
    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    pub fn is_instruction(self) -> bool {
        self.is(LLVMIsAInstruction)
    }

    pub fn is_terminator(self) -> bool {
        self.is(LLVMIsATerminatorInst)
    }

    pub fn is_block_address(self) -> bool {
        self.kind() == LLVMValueKind::LLVMBlockAddressValueKind
    }

    pub fn is_inline_assembly(self) -> bool {
        self.is(LLVMIsAInlineAsm)
    }

    /// Returns the value's name, which is empty if it has none.
    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: LLVM returns `length` bytes, which are copied because a rename would free them.
        let bytes = unsafe { shim::slice(LLVMGetValueName2(self.raw(), &mut length).cast::<u8>(), length) };
        String::from_utf8_lossy(bytes).into_owned()
    }

    /// Returns whether the value's name starts with `prefix`. Unlike [`Self::name`], this does not copy a name, which
    /// for a C++ template may have kilobytes.
    pub fn name_starts_with(self, prefix: &str) -> bool {
        let mut length = 0;
        // SAFETY: LLVM returns `length` bytes, and nothing renames the value while they are read.
        let bytes = unsafe { shim::slice(LLVMGetValueName2(self.raw(), &mut length).cast::<u8>(), length) };
        bytes.starts_with(prefix.as_bytes())
    }

    /// Returns whether the value is an integer of that many `bits`.
    pub fn has_integer_type(self, bits: u32) -> bool {
        // SAFETY: each value has a type, and the width is read only from an integer type.
        unsafe {
            let value_type = LLVMTypeOf(self.raw());
            LLVMGetTypeKind(value_type) == super::sys::LLVMTypeKind::LLVMIntegerTypeKind
                && LLVMGetIntTypeWidth(value_type) == bits
        }
    }

    /// Returns whether the value has any use. A use by a dead constant counts, and one by metadata does not.
    pub fn is_used(self) -> bool {
        // SAFETY: this getter takes any value.
        !unsafe { LLVMGetFirstUse(self.raw()) }.is_null()
    }

    /// Returns the user of each use, so a user may be listed more than once.
    pub fn users(self) -> Vec<Self> {
        let mut users = Vec::new();
        // SAFETY: the list is not changed while it is walked.
        unsafe {
            let mut current_use = LLVMGetFirstUse(self.raw());
            while !current_use.is_null() {
                if let Some(user) = Self::new(LLVMGetUser(current_use)) {
                    users.push(user);
                }
                current_use = LLVMGetNextUse(current_use);
            }
        }
        users
    }

    /// Returns the non-null operands of an instruction or a constant.
    pub fn operands(self) -> Vec<Self> {
        if !self.is(LLVMIsAUser) {
            return Vec::new();
        }
        // SAFETY: this is a user, and the indices are in range.
        unsafe {
            let count = LLVMGetNumOperands(self.raw()) as u32;
            (0..count).filter_map(|index| Self::new(LLVMGetOperand(self.raw(), index))).collect()
        }
    }

    /// Returns the opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        // SAFETY: each getter is called on its own kind of value.
        unsafe {
            match self.kind() {
                LLVMValueKind::LLVMInstructionValueKind => Some(LLVMGetInstructionOpcode(self.raw())),
                LLVMValueKind::LLVMConstantExprValueKind => Some(LLVMGetConstOpcode(self.raw())),
                _ => None,
            }
        }
    }

    /// Returns whether this is a `bitcast` or an `addrspacecast`, as an instruction or a constant expression.
    pub fn is_pointer_cast(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMBitCast | Opcode::LLVMAddrSpaceCast))
    }

    /// Returns the value under any `bitcast` and `addrspacecast`. Unlike `stripPointerCasts`, it looks through no GEP.
    pub fn without_casts(self) -> Self {
        if self.is_pointer_cast() { self.operands()[0].without_casts() } else { self }
    }

    /// Returns the called operand of a `call`, an `invoke` or a `callbr` (`CallBase::getCalledOperand`).
    pub fn callee(self) -> Option<Self> {
        let is_call = self.is(LLVMIsACallInst) || self.is(LLVMIsAInvokeInst) || self.is(LLVMIsACallBrInst);
        if !is_call {
            return None;
        }
        // SAFETY: this is a call.
        unsafe { Self::new(LLVMGetCalledValue(self.raw())) }
    }

    /// Returns whether this is a call of anything but a symbol or a cast of one. Unlike for `CallBase::isIndirectCall`,
    /// inline assembly counts.
    pub fn is_indirect_call(self) -> bool {
        self.callee().is_some_and(|callee| !callee.without_casts().is_global())
    }

    /// Returns whether this is a load that is neither volatile nor atomic (`LoadInst::isSimple`).
    pub fn is_simple_load(self) -> bool {
        if !self.is(LLVMIsALoadInst) {
            return false;
        }
        // SAFETY: both getters take a load.
        unsafe {
            LLVMGetVolatile(self.raw()) == 0
                && LLVMGetOrdering(self.raw()) == sys::LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
        }
    }

    /// Returns the function that holds this instruction.
    pub fn parent_function(self) -> Option<Self> {
        if !self.is_instruction() {
            return None;
        }
        // SAFETY: the instructions of a module are all in a block.
        unsafe { Self::new(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw()))) }
    }

    /// Returns the instructions of this function, block by block. A body that is not materialized has none.
    pub fn instructions(self) -> Vec<Self> {
        let mut instructions = Vec::new();
        if self.is_function() {
            // SAFETY: this is a function, whose lists are not changed while they are walked.
            unsafe {
                let mut block = LLVMGetFirstBasicBlock(self.raw());
                while !block.is_null() {
                    instructions.extend(iterate_list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction));
                    block = LLVMGetNextBasicBlock(block);
                }
            }
        }
        instructions
    }

    /// Returns the source location of an instruction or a function, if its debug information gives a line.
    pub fn location(self) -> Option<Location> {
        if !self.is_instruction() && !self.is_function() {
            return None;
        }
        // SAFETY: these getters take an instruction or a function.
        unsafe {
            let line = LLVMGetDebugLocLine(self.raw());
            if line == 0 {
                return None;
            }
            Some(Location {
                file: self.copy_string(LLVMGetDebugLocFilename),
                line,
                column: LLVMGetDebugLocColumn(self.raw()),
                directory: self.copy_string(LLVMGetDebugLocDirectory),
            })
        }
    }

    /// Returns a copy of the string that `getter` gives for this value.
    ///
    /// # Safety
    /// `getter` takes this kind of value, and returns as many bytes as it stores in its second argument.
    unsafe fn copy_string(self, getter: unsafe extern "C" fn(LLVMValueRef, *mut c_uint) -> *const c_char) -> String {
        let mut length = 0;
        // SAFETY: the caller guarantees it.
        let bytes = unsafe { shim::slice(getter(self.raw(), &mut length).cast::<u8>(), length as usize) };
        String::from_utf8_lossy(bytes).into_owned()
    }

    /// Returns the text of inline assembly (`InlineAsm::getAsmString`).
    pub fn assembly_text(self) -> Option<String> {
        if !self.is_inline_assembly() {
            return None;
        }
        let mut length = 0;
        // SAFETY: this is inline assembly, which owns `length` bytes.
        let bytes = unsafe { shim::slice(LLVMGetInlineAsmAsmString(self.raw(), &mut length).cast::<u8>(), length) };
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    /// Returns the zero-extended value of a `ConstantInt` of at most 64 bits.
    pub fn as_integer(self) -> Option<u64> {
        if !self.is(LLVMIsAConstantInt) {
            return None;
        }
        // SAFETY: this is an integer constant, and its value is read only if it fits.
        unsafe {
            if LLVMGetIntTypeWidth(LLVMTypeOf(self.raw())) > 64 {
                return None;
            }
            Some(LLVMConstIntGetZExtValue(self.raw()))
        }
    }

    /// Returns the bytes of a `ConstantDataArray` of `i8`, with any final NUL. `zeroinitializer` is not such an array.
    pub fn as_bytes(self) -> Option<&'m [u8]> {
        // SAFETY: `LLVMIsConstantString` is asked only about a data array.
        let is_string = self.is(LLVMIsAConstantDataArray) && unsafe { LLVMIsConstantString(self.raw()) } != 0;
        if !is_string {
            return None;
        }
        let mut length = 0;
        // SAFETY: this is a string constant, whose bytes the context owns.
        Some(unsafe { shim::slice(LLVMGetAsString(self.raw(), &mut length).cast::<u8>(), length) })
    }

    /// Returns the operands of an `MDNode`, with `None` for a null one. Panics on any other value.
    pub(super) fn metadata_operands(self) -> Vec<Option<Self>> {
        assert!(self.is(LLVMIsAMDNode));
        // SAFETY: the vector has room for the count that LLVM has just given.
        unsafe {
            let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(self.raw()) as usize];
            LLVMGetMDNodeOperands(self.raw(), operands.as_mut_ptr());
            operands.into_iter().map(|operand| Self::new(operand)).collect()
        }
    }

    /// Returns the text of an `MDString`.
    pub fn as_metadata_string(self) -> Option<String> {
        let mut length = 0;
        // SAFETY: the getter takes any value, and returns null unless it is a metadata string of `length` bytes.
        let bytes = unsafe {
            let start = LLVMGetMDString(self.raw(), &mut length);
            if start.is_null() {
                return None;
            }
            shim::slice(start.cast::<u8>(), length as usize)
        };
        Some(String::from_utf8_lossy(bytes).into_owned())
    }
}
