//! Machine code as text.

use super::sys::disassembler::{LLVMCreateDisasmCPU, LLVMDisasmDispose, LLVMDisasmInstruction};
use super::{c_string, process};
use std::ffi::CStr;
use std::fmt::Write;

/// One line for each instruction, up to the first that LLVM cannot read. `None` if it has no disassembler.
pub fn disassemble(triple: &str, processor: &str, code: &[u8]) -> Option<String> {
    process::initialize();
    let (triple, processor) = (c_string(triple), c_string(processor));
    let (mut listing, mut at, mut line) = (String::new(), 0, [0_u8; 256]);
    // SAFETY: the disassembler only reads the bytes that are left, and writes a C string that fits `line`.
    unsafe {
        let disassembler =
            LLVMCreateDisasmCPU(triple.as_ptr(), processor.as_ptr(), std::ptr::null_mut(), 0, None, None);
        if disassembler.is_null() {
            return None;
        }
        while at < code.len() {
            let (rest, text) = (&code[at..], line.as_mut_ptr().cast());
            let size = LLVMDisasmInstruction(
                disassembler,
                rest.as_ptr().cast_mut(),
                rest.len() as u64,
                at as u64,
                text,
                line.len(),
            );
            if size == 0 {
                break;
            }
            writeln!(listing, "{at:6x}:{}", CStr::from_ptr(text).to_string_lossy()).expect("a string has room");
            at += size;
        }
        LLVMDisasmDispose(disassembler);
    }
    Some(listing)
}
