//! Reads and writes the dependency file of a link, which tells make and ninja what the output was made from.
//!
//! The file has one rule with the output and all its inputs, and then an empty rule for each input, so that make does
//! not fail once that input is deleted.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// The characters that make and ninja take as part of a name only after a backslash.
const ESCAPED: &[u8] = b" \t#:";

/// Returns the inputs in a linker's dependency file `text`, as they are written there.
///
/// GNU ld, gold and mold do not escape spaces, so the first rule cannot be split into names. The empty rules can, since
/// each has a line of its own.
pub fn inputs(text: &[u8]) -> impl Iterator<Item = &Path> {
    let lines = text.split(|&byte| byte == b'\n');
    let empty_rules = lines.skip_while(|line| !line.is_empty());
    empty_rules.filter_map(|line| line.strip_suffix(b":")).map(|name| Path::new(OsStr::from_bytes(name)))
}

/// Returns `name` without the escapes that lld writes.
pub fn unescape(name: &Path) -> PathBuf {
    let mut bytes = name.as_os_str().as_bytes().iter().copied().peekable();
    let mut unescaped = Vec::new();
    while let Some(byte) = bytes.next() {
        let escaped = match byte {
            b'\\' => bytes.next_if(|next| ESCAPED.contains(next)),
            b'$' => bytes.next_if_eq(&b'$'),
            _ => None,
        };
        unescaped.push(escaped.unwrap_or(byte));
    }
    OsString::from_vec(unescaped).into()
}

/// Returns a dependency file that says that `output` is made from `inputs`.
pub fn write(output: &Path, inputs: &[PathBuf]) -> Vec<u8> {
    let mut text = escape(output);
    text.push(b':');
    for input in inputs {
        text.extend(b" \\\n  ");
        text.extend(escape(input));
    }
    text.push(b'\n');

    for input in inputs {
        text.push(b'\n');
        text.extend(escape(input));
        text.extend(b":\n");
    }
    text
}

fn escape(name: &Path) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in name.as_os_str().as_bytes() {
        if ESCAPED.contains(&byte) {
            // Backslashes are special only before such a character, where each must be doubled.
            let backslashes = escaped.iter().rev().take_while(|&&earlier| earlier == b'\\').count();
            escaped.extend(std::iter::repeat_n(b'\\', backslashes + 1));
        } else if byte == b'$' {
            escaped.push(b'$');
        }
        escaped.push(byte);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_survive_a_round_trip() {
        let names = ["a b.o", "c#d.o", "e$f.o", "g:h.o", "i\\j.o"].map(PathBuf::from);
        let text = write("my app".as_ref(), &names);
        assert!(text.starts_with(b"my\\ app: \\\n  a\\ b.o \\\n  c\\#d.o \\\n  e$$f.o \\\n  g\\:h.o \\\n  i\\j.o\n"));
        assert_eq!(inputs(&text).map(unescape).collect::<Vec<_>>(), names);
    }

    #[test]
    fn a_backslash_before_a_space_is_doubled() {
        assert_eq!(escape("a\\ b".as_ref()), b"a\\\\\\ b");
    }
}
