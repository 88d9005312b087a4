//! Response files: the words behind `@file`, quoted as GNU tools and clang quote them.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

pub fn split(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text).iter().copied();
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<Vec<u8>>, None);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take().map(OsString::from_vec)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

/// With `windows`, quotes as lld-link reads: a backslash is special only before a quote.
pub fn join(words: &[OsString], windows: bool) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        let bytes = word.as_bytes();
        text.push(b'"');
        for (at, &byte) in bytes.iter().enumerate() {
            let before_quote = || bytes[at..].iter().find(|&&next| next != b'\\').is_none_or(|&next| next == b'"');
            if byte == b'"' || byte == b'\\' && (!windows || before_quote()) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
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
    fn any_words_survive_a_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut word =
                || OsString::from_vec((0..random.usize(..6)).map(|_| b"a \\\"'\n\xFF"[random.usize(..7)]).collect());
            let words = [word(), word(), word()];
            assert_eq!(split(&join(&words, false)), words);
        }
    }

    #[test]
    fn windows_paths_keep_their_backslashes() {
        assert_eq!(join(&["a\\b\\".into()], true), b"\"a\\b\\\\\"\n");
    }
}
