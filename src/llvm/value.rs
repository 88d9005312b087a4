//! A borrowed LLVM value, which can only be read. Each method checks the kind of value that its C function assumes.

use super::sys::core::*;
use super::sys::prelude::LLVMValueRef;
use super::sys::{self, LLVMValueKind as Kind};
use super::{Opcode, shim};
use crate::remark::Location;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// Invariant: points at a value that lives for `'m`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'m>(NonNull<sys::LLVMValue>, PhantomData<&'m ()>);

/// # Safety
/// `first` is null or starts a list that `next` walks, and whose values live for `'m`.
pub(super) unsafe fn chain<'m>(
    first: LLVMValueRef,
    next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
) -> impl Iterator<Item = Value<'m>> {
    // SAFETY: the caller's promise.
    std::iter::successors(unsafe { Value::new(first) }, move |value| unsafe { Value::new(next(value.raw())) })
}

impl<'m> Value<'m> {
    /// # Safety
    /// `raw` is null or a value that lives for `'m`.
    pub(super) unsafe fn new(raw: LLVMValueRef) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self(raw, PhantomData))
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.as_ptr()
    }

    /// Tells this value from the others of its module, without borrowing it.
    pub fn identity(self) -> usize {
        self.0.addr().get()
    }

    /// Tests with one of the `LLVMIsA...` functions.
    pub(super) fn is(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        // SAFETY: those functions take any value.
        !unsafe { test(self.raw()) }.is_null()
    }

    fn kind(self) -> Kind {
        // SAFETY: takes any value.
        unsafe { LLVMGetValueKind(self.raw()) }
    }

    pub(super) fn global(self) -> LLVMValueRef {
        assert!(self.is_global(), "only a global has linkage");
        self.raw()
    }

    pub fn is_global(self) -> bool {
        self.is(LLVMIsAGlobalValue)
    }

    pub fn is_function(self) -> bool {
        self.is(LLVMIsAFunction)
    }

    pub fn is_variable(self) -> bool {
        self.is(LLVMIsAGlobalVariable)
    }

    pub fn is_alias(self) -> bool {
        self.is(LLVMIsAGlobalAlias)
    }

    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    pub fn is_instruction(self) -> bool {
        self.is(LLVMIsAInstruction)
    }

    pub fn is_block_address(self) -> bool {
        self.kind() == Kind::LLVMBlockAddressValueKind
    }

    pub fn is_inline_assembly(self) -> bool {
        self.is(LLVMIsAInlineAsm)
    }

    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: LLVM returns `length` bytes, which are copied because a rename would free them.
        let bytes = unsafe { shim::slice(LLVMGetValueName2(self.raw(), &mut length).cast::<u8>(), length) };
        String::from_utf8_lossy(bytes).into_owned()
    }

    pub fn is_used(self) -> bool {
        // SAFETY: takes any value.
        !unsafe { LLVMGetFirstUse(self.raw()) }.is_null()
    }

    /// One item for each use, so a user may come twice.
    pub fn users(self) -> Vec<Self> {
        let mut users = Vec::new();
        // SAFETY: the list is not changed while it is walked.
        unsafe {
            let mut usage = LLVMGetFirstUse(self.raw());
            while !usage.is_null() {
                users.extend(Self::new(LLVMGetUser(usage)));
                usage = LLVMGetNextUse(usage);
            }
        }
        users
    }

    pub fn operands(self) -> Vec<Self> {
        if !self.is(LLVMIsAUser) {
            return Vec::new();
        }
        // SAFETY: this is a user, and the indexes are in range.
        unsafe {
            (0..LLVMGetNumOperands(self.raw()) as u32)
                .filter_map(|i| Self::new(LLVMGetOperand(self.raw(), i)))
                .collect()
        }
    }

    /// The operation of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        // SAFETY: each getter is called on its own kind of value.
        unsafe {
            match self.kind() {
                Kind::LLVMInstructionValueKind => Some(LLVMGetInstructionOpcode(self.raw())),
                Kind::LLVMConstantExprValueKind => Some(LLVMGetConstOpcode(self.raw())),
                _ => None,
            }
        }
    }

    pub fn is_pointer_cast(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMBitCast | Opcode::LLVMAddrSpaceCast))
    }

    pub fn without_casts(self) -> Self {
        if self.is_pointer_cast() { self.operands()[0].without_casts() } else { self }
    }

    /// What a call or an invoke calls.
    pub fn callee(self) -> Option<Self> {
        let is_call = self.is(LLVMIsACallInst) || self.is(LLVMIsAInvokeInst) || self.is(LLVMIsACallBrInst);
        // SAFETY: this is a call.
        is_call.then(|| unsafe { Self::new(LLVMGetCalledValue(self.raw())) })?
    }

    /// Whether this calls a pointer or inline assembly, rather than a symbol.
    pub fn is_indirect_call(self) -> bool {
        self.callee().is_some_and(|callee| !callee.without_casts().is_global())
    }

    /// Whether this is a load that is neither volatile nor atomic.
    pub fn is_plain_load(self) -> bool {
        // SAFETY: both getters take a load.
        self.is(LLVMIsALoadInst)
            && unsafe {
                LLVMGetVolatile(self.raw()) == 0
                    && LLVMGetOrdering(self.raw()) == sys::LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
            }
    }

    /// The function that holds this instruction.
    pub fn parent_function(self) -> Option<Self> {
        // SAFETY: the instructions of a module are all in a block.
        self.is_instruction()
            .then(|| unsafe { Self::new(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw()))) })?
    }

    pub fn instructions(self) -> Vec<Self> {
        let mut instructions = Vec::new();
        if self.is_function() {
            // SAFETY: this is a function, whose lists are not changed while they are walked.
            unsafe {
                let mut block = LLVMGetFirstBasicBlock(self.raw());
                while !block.is_null() {
                    instructions.extend(chain(LLVMGetFirstInstruction(block), LLVMGetNextInstruction));
                    block = LLVMGetNextBasicBlock(block);
                }
            }
        }
        instructions
    }

    /// Where an instruction or a function stands in the source, if it was compiled with line information.
    pub fn location(self) -> Option<Location> {
        if !self.is_instruction() && !self.is_function() {
            return None;
        }
        // SAFETY: these getters take an instruction or a function, and return that many bytes of its metadata.
        unsafe {
            let text = |get: unsafe extern "C" fn(LLVMValueRef, *mut u32) -> *const std::ffi::c_char| {
                let mut length = 0;
                let start = get(self.raw(), &mut length);
                String::from_utf8_lossy(shim::slice(start.cast::<u8>(), length as usize)).into_owned()
            };
            let (line, column) = (LLVMGetDebugLocLine(self.raw()), LLVMGetDebugLocColumn(self.raw()));
            (line > 0).then(|| Location {
                file: text(LLVMGetDebugLocFilename),
                line,
                column,
                directory: text(LLVMGetDebugLocDirectory),
            })
        }
    }

    pub fn assembly_text(self) -> Option<String> {
        let mut length = 0;
        // SAFETY: this is inline assembly, which owns `length` bytes.
        let text = self
            .is_inline_assembly()
            .then(|| unsafe { shim::slice(LLVMGetInlineAsmAsmString(self.raw(), &mut length).cast::<u8>(), length) })?;
        Some(String::from_utf8_lossy(text).into_owned())
    }

    pub fn as_integer(self) -> Option<u64> {
        // SAFETY: this is an integer constant that fits.
        unsafe {
            let fits = self.is(LLVMIsAConstantInt) && LLVMGetIntTypeWidth(LLVMTypeOf(self.raw())) <= 64;
            fits.then(|| LLVMConstIntGetZExtValue(self.raw()))
        }
    }

    /// The contents of a constant byte array.
    pub fn as_bytes(self) -> Option<&'m [u8]> {
        let mut length = 0;
        // SAFETY: this is a string constant, whose bytes the context owns.
        unsafe {
            let is_string = self.is(LLVMIsAConstantDataArray) && LLVMIsConstantString(self.raw()) != 0;
            is_string.then(|| shim::slice(LLVMGetAsString(self.raw(), &mut length).cast::<u8>(), length))
        }
    }

    pub(super) fn metadata_operands(self) -> Vec<Option<Self>> {
        assert!(self.is(LLVMIsAMDNode));
        // SAFETY: the vector has room for the count that LLVM has just given.
        unsafe {
            let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(self.raw()) as usize];
            LLVMGetMDNodeOperands(self.raw(), operands.as_mut_ptr());
            operands.into_iter().map(|operand| Self::new(operand)).collect()
        }
    }

    pub fn metadata_text(self) -> Option<String> {
        let mut length = 0;
        // SAFETY: takes any value, and returns null unless it is a metadata string of `length` bytes.
        unsafe {
            let text = LLVMGetMDString(self.raw(), &mut length);
            (!text.is_null())
                .then(|| String::from_utf8_lossy(shim::slice(text.cast::<u8>(), length as usize)).into_owned())
        }
    }
}
