//! Makes the numbers of the calls in PTX independent of what else the process compiles.
//!
//! The backend gives each call a number, which appears in comments and in the label of an indirect call's prototype.
//! The backend takes the numbers from one counter for all modules and threads. The fix is to number the calls again in
//! the text.

/// The start of the line that opens a call.
const CALL_START: &[u8] = b"\t{ // callseq ";
/// The start of the line that defines the prototype of an indirect call.
const PROTOTYPE_LABEL: &[u8] = b"\tprototype_";
/// The prefixes of all lines in which the number of a call follows.
const NUMBERED_PREFIXES: [&[u8]; 4] = [CALL_START, b"\t} // callseq ", PROTOTYPE_LABEL, b"\t, prototype_"];

/// Returns whether `ptx` has a numbered call.
pub fn has_call(ptx: &[u8]) -> bool {
    memchr::memmem::find(ptx, CALL_START).is_some()
}

/// Returns `ptx` with its calls numbered from 1.
pub fn renumber(ptx: &[u8]) -> Vec<u8> {
    let mut renumbered = Vec::with_capacity(ptx.len());
    let mut call_number = 0_usize;
    for line in ptx.split_inclusive(|&byte| byte == b'\n') {
        let Some(prefix) = NUMBERED_PREFIXES.into_iter().find(|prefix| line.starts_with(prefix)) else {
            renumbered.extend_from_slice(line);
            continue;
        };
        let digits = line[prefix.len()..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let after_number = &line[prefix.len() + digits..];

        // The user may have a function named `prototype_1`, whose name must stay. Only a label is followed by
        // `.callprototype`.
        if prefix == PROTOTYPE_LABEL && !after_number.starts_with(b" : .callprototype") {
            renumbered.extend_from_slice(line);
            continue;
        }
        if prefix == CALL_START {
            call_number += 1;
        }
        renumbered.extend_from_slice(prefix);
        renumbered.extend_from_slice(call_number.to_string().as_bytes());
        renumbered.extend_from_slice(after_number);
    }
    renumbered
}
