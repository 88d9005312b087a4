//! Divides PTX into words, strings and punctuation.

const PUNCTUATION: &[u8] = b"(){}[]<>,;:@!=+-|";

/// A cursor in PTX. A word includes its dots, so `ld.global.f32` and `%tid.x` are one token each.
pub struct Tokens<'t> {
    text: &'t str,
    /// The offset of the end of the last token.
    pub offset: usize,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, offset: 0 }
    }

    /// Returns whether only white space and comments are left.
    pub fn is_at_end(&self) -> bool {
        self.next_start() == self.text.len()
    }

    /// Returns the next token. Returns `None` at the end, and at anything that LLVM does not write.
    pub fn take(&mut self) -> Option<&'t str> {
        let start = self.next_start();
        let rest = &self.text.as_bytes()[start..];
        let length = if PUNCTUATION.contains(rest.first()?) {
            1
        } else if let Some(after_quote) = rest.strip_prefix(b"\"") {
            let length = memchr::memchr3(b'"', b'\\', b'\n', after_quote).filter(|&end| after_quote[end] == b'"')?;
            length + 2
        } else {
            word_length(rest)
        };
        if length == 0 {
            return None;
        }
        self.offset = start + length;
        Some(&self.text[start..self.offset])
    }

    /// Takes the next token if it is `expected`, and returns whether it was.
    pub fn take_if(&mut self, expected: &str) -> bool {
        let offset = self.offset;
        if self.take() == Some(expected) {
            return true;
        }
        self.offset = offset;
        false
    }

    /// Takes the next token, and returns `None` unless it is `expected`.
    pub fn expect(&mut self, expected: &str) -> Option<()> {
        if self.take_if(expected) { Some(()) } else { None }
    }

    /// Returns the offset of the next token, which follows any white space and comments.
    fn next_start(&self) -> usize {
        let mut rest = self.text.as_bytes()[self.offset..].trim_ascii_start();
        while rest.starts_with(b"//") {
            let line_length = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            rest = rest[line_length..].trim_ascii_start();
        }
        self.text.len() - rest.len()
    }
}

/// Returns the length of the word that starts `text`. Two colons, as in `ld.global.L2::128B`, do not end a word.
fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        match text[length..] {
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.', ..] => length += 1,
            [b':', b':', ..] => length += 2,
            _ => return length,
        }
    }
}

/// Returns whether `token` may name a symbol, a label or a parameter. LLVM's registers start with `%`.
pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_' || first == '$')
}

pub fn is_number(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_digit())
}
