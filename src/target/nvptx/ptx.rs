//! Reads the text of PTX.

use std::collections::HashMap;

/// The number of lines at the start of a text that are searched for `.version`.
const MAX_LINES_TO_SEARCH: usize = 1000;

/// Returns the text of each function that has a body, by symbol. `ptx` must be laid out as LLVM writes it.
pub fn functions(ptx: &str) -> HashMap<&str, &str> {
    ptx.split_inclusive("\n}\n").filter_map(last_function).collect()
}

/// Returns the symbol and the text of the function whose body ends `text`. Declarations may precede that function.
fn last_function(text: &str) -> Option<(&str, &str)> {
    let body = text.find("\n{\n")?;
    let keyword = [".entry ", ".func "].iter().filter_map(|keyword| text[..body].rfind(keyword)).max()?;

    // The result of a function, in parentheses, precedes its name.
    let header = text[keyword..].split_once(' ')?.1.trim_start();
    let after_result = if header.starts_with('(') { header.split_once(')')?.1 } else { header };
    let symbol = crate::symbols::words(after_result).next()?;

    let line_start = match text[..keyword].rfind('\n') {
        Some(line_break) => line_break + 1,
        None => 0,
    };
    Some((symbol, &text[line_start..]))
}

/// A version of the PTX language, or of the cubin format.
pub struct CodeVersion {
    pub major: u16,
    pub minor: u16,
}

/// Returns the version in the `.version` line, which all PTX has near its start.
pub fn version(text: &[u8]) -> Option<CodeVersion> {
    let mut first_lines = text.split(|&byte| byte == b'\n').take(MAX_LINES_TO_SEARCH);
    let operand = first_lines.find_map(|line| line.trim_ascii().strip_prefix(b".version"))?;
    let (major, minor) = str::from_utf8(operand).ok()?.trim().split_once('.')?;
    Some(CodeVersion { major: major.parse().ok()?, minor: minor.parse().ok()? })
}

/// Returns whether `ptx` has full debug information, and not only line tables.
pub fn has_debug_info(ptx: &[u8]) -> bool {
    let target = ptx.split(|&byte| byte == b'\n').find(|line| line.starts_with(b".target"));
    target.is_some_and(|line| line.trim_ascii_end().ends_with(b"debug"))
}
