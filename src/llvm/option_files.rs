//! Expands response files of LLVM options, as in `-mllvm=@file`.

use super::shim::Buffer;
use super::{Error, Result, c_string};
use std::ffi::{c_char, c_void};

unsafe extern "C" {
    fn OfflinkExpandOptionFile(argument: *const c_char, out: *mut c_void) -> bool;
}

/// Returns the arguments that LLVM's parser would put in the place of `argument`, which is `@file`
/// (`cl::ExpansionContext`). An `@file` inside that file is expanded too. An argument that names a missing file stays
/// as it is.
pub fn expand_option_file(argument: &str) -> Result<Vec<String>> {
    let argument = c_string(argument);
    let mut out = Buffer::default();
    // SAFETY: `argument` is a C string, and both arguments live through the call, which uses no global state.
    let is_read = unsafe { OfflinkExpandOptionFile(argument.as_ptr(), out.as_sink()) };
    if !is_read {
        return Err(Error::Unreadable(out.into_text()));
    }
    Ok(out.into_text().split_terminator('\0').map(str::to_owned).collect())
}
