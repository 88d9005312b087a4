//! Disassembles machine code with LLVM's `MCDisassembler`.

use super::sys::disassembler::{LLVMCreateDisasmCPU, LLVMDisasmDispose, LLVMDisasmInstruction};
use super::{c_string, process};
use std::ffi::CStr;
use std::fmt::Write;

/// The room for the text of one instruction. LLVM cuts off a longer text.
const MAX_LINE_BYTES: usize = 256;

/// Returns a listing of `code`, with the offset and the text of one instruction on each line. The listing ends before
/// the first instruction that LLVM cannot decode. Returns `None` if LLVM has no disassembler for `triple`.
pub fn disassemble(triple: &str, processor: &str, code: &[u8]) -> Option<String> {
    process::initialize();
    let triple = c_string(triple);
    let processor = c_string(processor);
    // SAFETY: both names are C strings, and the callbacks are optional.
    let disassembler =
        unsafe { LLVMCreateDisasmCPU(triple.as_ptr(), processor.as_ptr(), std::ptr::null_mut(), 0, None, None) };
    if disassembler.is_null() {
        return None;
    }

    let mut listing = String::new();
    let mut line = [0_u8; MAX_LINE_BYTES];
    let mut offset = 0;
    while offset < code.len() {
        let rest = &code[offset..];
        // SAFETY: the disassembler only reads `rest`, and writes a C string that fits `line`.
        let size = unsafe {
            LLVMDisasmInstruction(
                disassembler,
                rest.as_ptr().cast_mut(),
                rest.len() as u64,
                offset as u64,
                line.as_mut_ptr().cast(),
                line.len(),
            )
        };
        // A size of 0 means that LLVM cannot decode the instruction.
        if size == 0 {
            break;
        }
        let text = CStr::from_bytes_until_nul(&line).expect("LLVM ends the text with a NUL");
        writeln!(listing, "{offset:6x}:{}", text.to_string_lossy()).expect("writing to a string cannot fail");
        offset += size;
    }

    // SAFETY: the disassembler is ours, and is not used again.
    unsafe { LLVMDisasmDispose(disassembler) };
    Some(listing)
}
