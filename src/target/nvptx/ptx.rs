//! The text of PTX.

use std::collections::HashMap;

/// The text of each function with a body, as LLVM lays it out.
pub fn functions(ptx: &str) -> HashMap<&str, &str> {
    let bodies = ptx.split_inclusive("\n}\n").filter_map(|piece| {
        let body = piece.find("\n{\n")?;
        let keyword = [".entry ", ".func "].iter().filter_map(|keyword| piece[..body].rfind(keyword)).max()?;
        let header = piece[keyword..].split_once(' ')?.1.trim_start();
        let after_result = if header.starts_with('(') { header.split_once(')')?.1 } else { header };
        let start = piece[..keyword].rfind('\n').map_or(0, |at| at + 1);
        Some((crate::symbols::words(after_result).next()?, &piece[start..]))
    });
    bodies.collect()
}

/// The major and minor of the `.version` line, which all PTX has.
pub fn version(text: &[u8]) -> Option<(u16, u16)> {
    let line =
        text.split(|&byte| byte == b'\n').take(1000).find_map(|line| line.trim_ascii().strip_prefix(b".version"))?;
    let (major, minor) = str::from_utf8(line).ok()?.trim().split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

pub fn has_debug_info(ptx: &[u8]) -> bool {
    let target = ptx.split(|&byte| byte == b'\n').find(|line| line.starts_with(b".target"));
    target.is_some_and(|line| line.trim_ascii_end().ends_with(b"debug"))
}
