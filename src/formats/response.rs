//! Reads and writes response files, which hold the arguments that `@file` stands for. The quoting is that of the GNU
//! tools and clang.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// Returns the arguments in the response file `text`.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).iter().copied();
    let mut arguments = Vec::new();
    // This is `None` between arguments. An argument itself may be empty, as `""` is.
    let mut current: Option<Vec<u8>> = None;
    let mut open_quote = None;

    while let Some(byte) = bytes.next() {
        if byte == b'\\' {
            let argument = current.get_or_insert_default();
            if let Some(escaped) = bytes.next() {
                argument.push(escaped);
            }
        } else if open_quote == Some(byte) {
            open_quote = None;
        } else if open_quote.is_none() && matches!(byte, b'"' | b'\'') {
            open_quote = Some(byte);
            current.get_or_insert_default();
        } else if open_quote.is_none() && byte.is_ascii_whitespace() {
            if let Some(argument) = current.take() {
                arguments.push(OsString::from_vec(argument));
            }
        } else {
            current.get_or_insert_default().push(byte);
        }
    }

    if let Some(argument) = current {
        arguments.push(OsString::from_vec(argument));
    }
    arguments
}

/// Returns a response file with each of `arguments` quoted on a line of its own. With `windows`, the quoting is that of
/// lld-link, where a backslash is special only before a quote.
pub fn join(arguments: &[OsString], windows: bool) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        let bytes = argument.as_bytes();
        text.push(b'"');
        for (index, &byte) in bytes.iter().enumerate() {
            let needs_escape = match byte {
                b'"' => true,
                b'\\' => !windows || backslashes_precede_quote(&bytes[index..]),
                _ => false,
            };
            if needs_escape {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

/// Returns whether a quote follows the backslashes at the start of `rest`. `rest` is a suffix of an argument. The quote
/// that will close the argument counts too.
fn backslashes_precede_quote(rest: &[u8]) -> bool {
    let next = rest.iter().find(|&&byte| byte != b'\\');
    matches!(next, None | Some(b'"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_as_editors_save_it() {
        let text = "\u{FEFF}a.o\r\n\t'b c.o' \"d\\\"e\" f\\ g \"\"";
        assert_eq!(split(text.as_bytes()), ["a.o", "b c.o", "d\"e", "f g", ""]);
    }

    #[test]
    fn any_arguments_survive_a_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut argument =
                || OsString::from_vec((0..random.usize(..6)).map(|_| b"a \\\"'\n\xFF"[random.usize(..7)]).collect());
            let arguments = [argument(), argument(), argument()];
            assert_eq!(split(&join(&arguments, false)), arguments);
        }
    }

    #[test]
    fn windows_paths_keep_their_backslashes() {
        assert_eq!(join(&["a\\b\\".into()], true), b"\"a\\b\\\\\"\n");
    }
}
