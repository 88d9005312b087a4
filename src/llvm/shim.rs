//! Declares the functions of the *shim*, the C++ files that add what LLVM's C API lacks, and the types that pass
//! between Rust and C++.
//!
//! Each function is described where it is defined. A parameter called `out` or `message` is a [`Buffer::as_sink`].

use super::sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use super::sys::target_machine::LLVMTargetMachineRef;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;

/// Borrowed bytes, with the layout of `Text` in `shim.h`. They need not be UTF-8, nor end in a NUL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text<'a> {
    data: *const u8,
    length: usize,
    borrowed: PhantomData<&'a [u8]>,
}

impl<'a> Text<'a> {
    pub fn new(bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        Self { data: bytes.as_ptr(), length: bytes.len(), borrowed: PhantomData }
    }

    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: a `Text` points at `length` bytes that live for `'a`.
        unsafe { slice(self.data, self.length) }
    }

    /// Returns a copy of the bytes as a string, with invalid UTF-8 replaced.
    pub fn to_text(self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }
}

impl Default for Text<'_> {
    fn default() -> Self {
        Self::new("")
    }
}

/// Returns the `length` values at `data`. Unlike `std::slice::from_raw_parts`, it allows null for an empty array.
///
/// # Safety
/// Unless `length` is 0, `data` points at `length` values that outlive `'a`.
pub unsafe fn slice<'a, T>(data: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller guarantees it.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, length) } }
}

/// A buffer to which the shim appends bytes or a message.
#[derive(Default)]
pub struct Buffer(pub Vec<u8>);

impl Buffer {
    /// Returns the pointer that the shim passes back to [`OfflinkAppend`].
    pub fn as_sink(&mut self) -> *mut c_void {
        std::ptr::from_mut(self).cast()
    }

    /// Returns the bytes as a string, with invalid UTF-8 replaced.
    pub fn into_text(self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

/// Called by the shim to append bytes to a [`Buffer`].
#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkAppend(buffer: *mut c_void, data: *const u8, length: usize) {
    // SAFETY: the shim passes back a pointer from `Buffer::as_sink` during the call that received it.
    unsafe { (*buffer.cast::<Buffer>()).0.extend_from_slice(slice(data, length)) }
}

/// A source location, as in `diagnostics.cpp`. `file` is empty if the location is not known.
#[repr(C)]
#[derive(Default)]
pub struct RawLocation<'a> {
    pub directory: Text<'a>,
    pub file: Text<'a>,
    pub line: c_uint,
    pub column: c_uint,
}

/// One key and value of an optimization remark, as in `diagnostics.cpp`.
#[repr(C)]
pub struct RawRemarkArgument<'a> {
    pub key: Text<'a>,
    pub value: Text<'a>,
    pub location: RawLocation<'a>,
}

/// The severity of a message or the kind of a remark, as in `diagnostics.cpp`.
#[repr(C)]
#[expect(dead_code, reason = "some are made only in C++")]
pub enum RawDiagnosticKind {
    Error,
    Warning,
    Note,
    Passed,
    Missed,
    Analysis,
}

/// An error, warning or note, which has only a `message`, or a remark, which has all the other fields.
#[repr(C)]
pub struct RawDiagnostic<'a> {
    pub kind: RawDiagnosticKind,
    pub message: Text<'a>,
    pub pass: Text<'a>,
    pub name: Text<'a>,
    pub function: Text<'a>,
    pub location: RawLocation<'a>,
    pub arguments: *const RawRemarkArgument<'a>,
    pub argument_count: usize,
}

/// The size of a variable, and its name and location in the source, as in `variables.cpp`.
#[repr(C)]
#[derive(Default)]
pub struct RawVariable<'a> {
    pub bytes: u64,
    pub name: Text<'a>,
    pub file: Text<'a>,
    pub directory: Text<'a>,
    pub line: u32,
    pub column: u32,
}

unsafe extern "C" {
    // canonical.cpp
    pub fn OfflinkReceiveString(out: *mut c_void, text: &Text);
    pub fn OfflinkDebugDetail(module: LLVMModuleRef) -> c_uint;
    pub fn OfflinkRewriteMetadataStrings(module: LLVMModuleRef, rewriter: *const c_void);
    pub fn OfflinkRenewGUIDs(module: LLVMModuleRef);
    pub fn OfflinkDropFileSpecificMetadata(module: LLVMModuleRef);
    pub fn OfflinkOrderByFirstUse(module: LLVMModuleRef);
    pub fn OfflinkSetStringField(variable: LLVMValueRef, text: &Text);

    // codegen.cpp
    pub fn OfflinkUseInitArray(machine: LLVMTargetMachineRef);
    pub fn OfflinkResetOptions(machine: LLVMTargetMachineRef);
    pub fn OfflinkSetOptionsForModule(machine: LLVMTargetMachineRef, module: LLVMModuleRef);
    pub fn OfflinkKnowsProcessor(machine: LLVMTargetMachineRef, name: &Text) -> bool;

    // contents.cpp
    pub fn OfflinkWriteContents(
        global: LLVMValueRef,
        out: *mut c_void,
        receive_local: unsafe extern "C" fn(*mut c_void, LLVMValueRef),
        locals: *mut c_void,
    ) -> bool;

    // diagnostics.cpp
    pub fn OfflinkCollectDiagnostics(
        context: LLVMContextRef,
        sink: *const c_void,
        passed: &Text,
        missed: &Text,
        analysis: &Text,
    );
    pub fn OfflinkWriteRemarkYaml(remark: &RawDiagnostic, out: *mut c_void);

    // edit.cpp
    pub fn OfflinkDropDefinition(global: LLVMValueRef) -> LLVMValueRef;
    pub fn OfflinkKeepOnlyForAliases(global: LLVMValueRef);
    pub fn OfflinkRedirect(global: LLVMValueRef, name: &Text);
    pub fn OfflinkRenameBehindAlias(global: LLVMValueRef, name: &Text);
    pub fn OfflinkReplaceAliasesWithCopies(aliases: *const LLVMValueRef, count: usize);
    pub fn OfflinkEraseUnused(module: LLVMModuleRef);
    pub fn OfflinkEraseNamedMetadata(module: LLVMModuleRef, name: &Text);
    pub fn OfflinkAppendToCompilerUsed(module: LLVMModuleRef, globals: *const LLVMValueRef, count: c_uint);
    pub fn OfflinkDropNumberedTypeNames(module: LLVMModuleRef);
    pub fn OfflinkDropTypeNames(module: LLVMModuleRef);
    pub fn OfflinkNarrowSwitches(function: LLVMValueRef, argument: c_uint, values: *const u64, count: usize);

    // module.cpp
    pub fn OfflinkProducer(bitcode: &Text, out: *mut c_void) -> bool;
    pub fn OfflinkBytesOfBodies(bitcode: &Text) -> usize;
    pub fn OfflinkLoadLazily(context: LLVMContextRef, bitcode: &Text, message: *mut c_void) -> LLVMModuleRef;
    pub fn OfflinkMaterializeAll(module: LLVMModuleRef, message: *mut c_void) -> bool;
    pub fn OfflinkMaterializeMetadata(module: LLVMModuleRef, message: *mut c_void) -> bool;
    pub fn OfflinkIsMaterialized(module: LLVMModuleRef) -> bool;
    pub fn OfflinkMaterializeBody(global: LLVMValueRef, message: *mut c_void) -> bool;
    pub fn OfflinkVerifyCode(module: LLVMModuleRef, message: *mut c_void) -> bool;
    pub fn OfflinkWriteBareBitcode(module: LLVMModuleRef, out: *mut c_void);
    pub fn OfflinkComdatName(global: LLVMValueRef, out: *mut c_void);
    pub fn OfflinkStringAttribute(global: LLVMValueRef, parameter: c_int, name: &Text, out: *mut c_void) -> bool;
    pub fn OfflinkAttachment(global: LLVMValueRef, kind: &Text) -> LLVMValueRef;
    pub fn OfflinkConstantAt(
        module: LLVMModuleRef,
        constant: LLVMValueRef,
        value_type: LLVMTypeRef,
        offset: u64,
    ) -> LLVMValueRef;
    pub fn OfflinkHasAddressTaken(function: LLVMValueRef) -> bool;

    // passes.cpp
    pub fn OfflinkLoadPlugin(path: &Text, message: *mut c_void) -> bool;
    pub fn OfflinkRunPasses(
        module: LLVMModuleRef,
        pipeline: &Text,
        stage: super::PipelineStage,
        machine: LLVMTargetMachineRef,
        vectorize: bool,
        hooks_openmp_opt: bool,
        hooks_lds_lowering: bool,
        with_plugins: bool,
        message: *mut c_void,
    ) -> bool;
    pub fn OfflinkKnowsPass(machine: LLVMTargetMachineRef, name: &Text) -> bool;
    pub fn OfflinkLibraryFunctions(triple: &Text, include_lib_funcs: bool, out: *mut c_void);
    pub fn OfflinkStartPassTrace(granularity: c_uint);
    pub fn OfflinkFinishPassTrace(out: *mut c_void);

    // process.cpp
    pub fn OfflinkInitializeTargets();
    pub fn OfflinkRegexMatches(pattern: &Text, text: &Text, message: *mut c_void) -> bool;
    pub fn OfflinkParseOptions(count: c_int, arguments: *const *const c_char, message: *mut c_void) -> bool;
    pub fn OfflinkHasOption(name: &Text) -> bool;
    pub fn OfflinkIsCodeGenFlag(name: &Text) -> bool;

    // variables.cpp
    pub fn OfflinkDescribeVariable(variable: LLVMValueRef, out: &mut RawVariable);
    pub fn OfflinkIsCopiedConstant(variable: LLVMValueRef) -> bool;
}
