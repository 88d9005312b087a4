//! Demangles symbol names for people to read, and handles the suffix that makes a promoted local symbol unique.
//!
//! When several objects of one image must share a local symbol, offlink makes it global and adds an *origin suffix*:
//! `_offlink_` and a hash of where the symbol came from. A C++ name gets the suffix as an ABI tag, so that it still
//! demangles, and any other name gets the suffix appended. What a programming model, such as OpenMP or CUDA, adds to
//! names is handled in `model`.

use std::ops::Range;

/// The most bytes that a demangled name may have. A symbol whose name would be longer is shown mangled.
const MAX_DEMANGLED_LENGTH: usize = 64 << 10;
const ORIGIN_MARKER: &str = "_offlink_";
const ORIGIN_HASH_DIGITS: usize = 16;
/// The mangling that turns an [`origin_suffix`] after it into an ABI tag: `B`, and the length of the suffix, which is 9
/// for the marker plus 16 for the hash.
pub const ORIGIN_TAG_PREFIX: &str = "B25";

/// Returns `name` as its source spells it, or unchanged if it is not a C++ name that can be demangled.
pub fn demangle(name: &str) -> String {
    // The demangler would read a plain name such as `f` as a type.
    if !is_mangled(name) {
        return name.to_owned();
    }

    let untagged = strip_origin_suffix(name);
    let Ok(symbol) = cpp_demangle::Symbol::new(&untagged) else {
        return name.to_owned();
    };
    let mut demangled = BoundedString::default();
    if symbol.structured_demangle(&mut demangled, &Default::default()).is_err() {
        return name.to_owned();
    }

    // SYCL names a kernel by a C++ type, and gives the kernel the symbol of that type's `typeinfo` name.
    match demangled.0.strip_prefix("typeinfo name for ") {
        Some(type_name) => type_name.to_owned(),
        None => demangled.0,
    }
}

/// A string that refuses to grow past a limit. Substitutions let a short symbol demangle to a name of any length.
#[derive(Default)]
struct BoundedString(String);

impl std::fmt::Write for BoundedString {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0 += text;
        if self.0.len() > MAX_DEMANGLED_LENGTH { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// Returns whether `name` starts as an Itanium C++ name does.
pub fn is_mangled(name: &str) -> bool {
    name.starts_with("_Z")
}

/// Returns a mangled `name` without its `_Z` and the length that follows, or an empty string for any other name.
pub fn without_mangling_prefix(name: &str) -> &str {
    name.strip_prefix("_Z").unwrap_or_default().trim_start_matches(|c: char| c.is_ascii_digit())
}

/// Returns whether `name`, mangled or not, starts with two underscores and so belongs to the implementation.
pub fn is_reserved(name: &str) -> bool {
    name.starts_with("__") || without_mangling_prefix(name).starts_with("__")
}

/// Returns whether the mangling of `name` says that the symbol is static, or in an anonymous namespace.
pub fn is_local(name: &str) -> bool {
    name.starts_with("_ZL") || name.contains("_GLOBAL__N_")
}

/// Returns the suffix for a symbol that the string `origin` identifies. `llvm::with_origin` adds the suffix to a name.
pub fn origin_suffix(origin: &str) -> String {
    format!("{ORIGIN_MARKER}{}", &blake3::hash(origin.as_bytes()).to_hex()[..ORIGIN_HASH_DIGITS])
}

/// Returns `name` with only the characters that every target's assembly allows. Two names may give the same result.
pub fn sanitize(name: &str) -> String {
    // A mangled name must still demangle. So a suffix such as `.1` is dropped, and each other bad byte is replaced by
    // one byte, which keeps the lengths in the mangling right.
    let name = match name.split_once('.') {
        Some((mangled, _)) if is_mangled(name) => mangled,
        _ => name,
    };

    let mut sanitized = String::new();
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        sanitized.push('_');
    }
    for byte in name.bytes() {
        sanitized.push(if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' });
    }
    sanitized
}

/// Returns `name` without its last [`origin_suffix`], if it has one.
pub fn strip_origin_suffix(name: &str) -> String {
    match find_origin_suffix(name) {
        Some(suffix) => [&name[..suffix.start], &name[suffix.end..]].concat(),
        None => name.to_owned(),
    }
}

/// Returns `text` with the [`origin_suffix`] `suffix` removed from every name in it.
pub fn remove_suffix_from_text(text: &str, suffix: &str) -> String {
    text.replace(&format!("{ORIGIN_TAG_PREFIX}{suffix}"), "").replace(suffix, "")
}

/// Returns the part of `name` before its last [`origin_suffix`], or all of a name that has none.
pub fn before_origin(name: &str) -> &str {
    match find_origin_suffix(name) {
        Some(suffix) => &name[..suffix.start],
        None => name,
    }
}

/// Returns the range of `name` that holds the hash of its last [`origin_suffix`], if it has one.
pub fn origin_hash_range(name: &str) -> Option<Range<usize>> {
    let suffix = find_origin_suffix(name)?;
    Some(suffix.end - ORIGIN_HASH_DIGITS..suffix.end)
}

/// Returns the range of all that was added to `name` for its last [`origin_suffix`]: a whole ABI tag, or an ending.
fn find_origin_suffix(name: &str) -> Option<Range<usize>> {
    let start = name.rfind(ORIGIN_MARKER)?;
    let end = start + ORIGIN_MARKER.len() + ORIGIN_HASH_DIGITS;
    // This also rejects a name that ends before the hash does.
    if !name.is_char_boundary(end) {
        return None;
    }
    match name[..start].strip_suffix(ORIGIN_TAG_PREFIX) {
        Some(before_tag) if is_mangled(name) => Some(before_tag.len()..end),
        _ if end == name.len() => Some(start..end),
        _ => None,
    }
}

/// Replaces the control characters in `text`. Names come from the input, and must not be able to control a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{FFFD}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_doubles_again_and_again_stays_mangled() {
        let pair = |level| format!("S_IS{0}_S{0}_E", char::from_digit(level, 36).unwrap().to_ascii_uppercase());
        let symbol = |levels| format!("_Z1f1PIiiE{}", (0..levels).map(pair).collect::<String>());
        assert_eq!(demangle(&symbol(1)), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
        assert_eq!(demangle(&symbol(35)), symbol(35));
    }
}
