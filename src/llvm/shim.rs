//! Declarations of the C++ files, and the types that cross to them.

use super::sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use super::sys::target_machine::LLVMTargetMachineRef;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;

/// Borrowed bytes.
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

    pub fn to_text(self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }
}

/// # Safety
/// Unless `length` is 0, `data` points at `length` values that outlive `'a`.
pub unsafe fn slice<'a, T>(data: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller's promise; LLVM gives null for what is empty.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, length) } }
}

/// Where the shim writes bytes or a message.
#[derive(Default)]
pub struct Buffer(pub Vec<u8>);

impl Buffer {
    pub fn as_sink(&mut self) -> *mut c_void {
        std::ptr::from_mut(self).cast()
    }

    pub fn into_text(self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkAppend(buffer: *mut c_void, data: *const u8, length: usize) {
    // SAFETY: the shim passes back a pointer from `Buffer::as_sink` during the call that received it.
    unsafe { (*buffer.cast::<Buffer>()).0.extend_from_slice(slice(data, length)) }
}

#[repr(C)]
pub struct Place<'a> {
    pub directory: Text<'a>,
    pub file: Text<'a>,
    pub line: c_uint,
    pub column: c_uint,
}

#[repr(C)]
pub struct Argument<'a> {
    pub key: Text<'a>,
    pub value: Text<'a>,
    pub place: Place<'a>,
}

#[repr(C)]
#[expect(dead_code, reason = "some are made only in C++")]
pub enum Kind {
    Error,
    Warning,
    Note,
    Passed,
    Missed,
    Analysis,
}

#[repr(C)]
pub struct Diagnostic<'a> {
    pub kind: Kind,
    pub message: Text<'a>,
    pub pass: Text<'a>,
    pub name: Text<'a>,
    pub function: Text<'a>,
    pub place: Place<'a>,
    pub arguments: *const Argument<'a>,
    pub argument_count: usize,
}

#[repr(C)]
pub struct Declaration<'a> {
    pub bytes: u64,
    pub name: Text<'a>,
    pub file: Text<'a>,
    pub directory: Text<'a>,
    pub line: u32,
    pub column: u32,
}

unsafe extern "C" {
    pub fn OfflinkInitializeTargets();
    pub fn OfflinkCollectDiagnostics(context: LLVMContextRef, sink: *const c_void, patterns: &[Text; 3]);
    pub fn OfflinkRegexMatches(pattern: &Text, text: &Text, message: *mut c_void) -> bool;
    pub fn OfflinkParseOptions(count: c_int, words: *const *const c_char, message: *mut c_void) -> bool;
    pub fn OfflinkHasOption(name: &Text) -> bool;
    pub fn OfflinkIsOptionOfTools(name: &Text) -> bool;
    pub fn OfflinkIsCopiedConstant(variable: LLVMValueRef) -> bool;
    pub fn OfflinkDeclarationOf(variable: LLVMValueRef, out: &mut Declaration);
    pub fn OfflinkProducer(bitcode: &Text, out: *mut c_void) -> bool;
    pub fn OfflinkLoadLazily(context: LLVMContextRef, bitcode: &Text, message: *mut c_void) -> LLVMModuleRef;
    pub fn OfflinkMaterialize(module: LLVMModuleRef, metadata_only: bool, message: *mut c_void) -> bool;
    pub fn OfflinkIsMaterialized(module: LLVMModuleRef) -> bool;
    pub fn OfflinkMaterializeBody(global: LLVMValueRef, message: *mut c_void) -> bool;
    pub fn OfflinkVerifyCode(module: LLVMModuleRef, message: *mut c_void) -> bool;
    pub fn OfflinkWriteBareBitcode(module: LLVMModuleRef, out: *mut c_void);
    pub fn OfflinkComdatName(global: LLVMValueRef, out: *mut c_void);
    pub fn OfflinkDeclare(global: LLVMValueRef, keep_body: bool) -> LLVMValueRef;
    pub fn OfflinkRedirect(global: LLVMValueRef, name: &Text);
    pub fn OfflinkRenameBehindAlias(global: LLVMValueRef, name: &Text);
    pub fn OfflinkEraseUnused(module: LLVMModuleRef);
    pub fn OfflinkEraseNamedMetadata(module: LLVMModuleRef, name: &Text);
    pub fn OfflinkMarkUsed(module: LLVMModuleRef, globals: *const LLVMValueRef, count: c_uint);
    pub fn OfflinkClearStructNames(module: LLVMModuleRef);
    pub fn OfflinkNarrowSwitches(function: LLVMValueRef, argument: c_uint, values: *const u64, count: usize);
    pub fn OfflinkDebugDetail(module: LLVMModuleRef) -> c_uint;
    pub fn OfflinkReceiveText(out: *mut c_void, text: &Text);
    pub fn OfflinkRewriteMetadataTexts(module: LLVMModuleRef, rewriter: *const c_void);
    pub fn OfflinkSetTextOfRecord(record: LLVMValueRef, text: &Text);
    pub fn OfflinkDropFileSpecificMetadata(module: LLVMModuleRef);
    pub fn OfflinkOrderByFirstUse(module: LLVMModuleRef);
    pub fn OfflinkStringAttribute(global: LLVMValueRef, parameter: c_int, name: &Text, out: *mut c_void) -> bool;
    pub fn OfflinkAttachment(global: LLVMValueRef, kind: &Text) -> LLVMValueRef;
    pub fn OfflinkConstantAt(
        module: LLVMModuleRef,
        constant: LLVMValueRef,
        kind: LLVMTypeRef,
        offset: u64,
    ) -> LLVMValueRef;
    pub fn OfflinkHasAddressTaken(function: LLVMValueRef) -> bool;
    pub fn OfflinkReplaceAliasesWithCopies(aliases: *const LLVMValueRef, count: usize);
    pub fn OfflinkWriteContents(
        global: LLVMValueRef,
        out: *mut c_void,
        receive_local: unsafe extern "C" fn(*mut c_void, LLVMValueRef),
        locals: *mut c_void,
    ) -> bool;
    pub fn OfflinkResetOptions(machine: LLVMTargetMachineRef);
    pub fn OfflinkUseInitArray(machine: LLVMTargetMachineRef);
    pub fn OfflinkLibraryFunctions(triple: &Text, optimizer: bool, out: *mut c_void);
    pub fn OfflinkKnowsProcessor(machine: LLVMTargetMachineRef, name: &Text) -> bool;
    pub fn OfflinkWriteRemarkYaml(remark: &Diagnostic, out: *mut c_void);
    pub fn OfflinkLoadPlugin(path: &Text, message: *mut c_void) -> bool;
    pub fn OfflinkRunPasses(
        module: LLVMModuleRef,
        pipeline: &Text,
        machine: LLVMTargetMachineRef,
        vectorize: bool,
        hooks_openmp_opt: bool,
        hooks_lds_lowering: bool,
        with_plugins: bool,
        message: *mut c_void,
    ) -> bool;
    pub fn OfflinkKnowsPass(machine: LLVMTargetMachineRef, name: &Text) -> bool;
    pub fn OfflinkStartPassTrace(granularity: c_uint);
    pub fn OfflinkFinishPassTrace(out: *mut c_void);
}
