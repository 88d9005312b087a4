//! Symbol names as people read them. What a programming model adds to them is in `model`.

use std::ops::Range;

const LONGEST_BRIEF_PARAMETERS: usize = 24;
const LONGEST_DEMANGLED: usize = 64 << 10;
const MADE_GLOBAL: &str = "_offlink_";
const ORIGIN_DIGITS: usize = 16;
/// Makes an ABI tag of an [`origin_suffix`]: `B`, and the length of the suffix.
pub const START_OF_ORIGIN_TAG: &str = "B25";

/// The name as its source spells it.
pub fn demangle(name: &str) -> String {
    // The demangler also reads plain names such as `f` as types.
    if !is_mangled(name) {
        return name.to_owned();
    }
    let untagged = as_it_was(name);
    let Ok(symbol) = cpp_demangle::Symbol::new(&untagged) else { return name.to_owned() };
    let mut text = Bounded::default();
    if symbol.structured_demangle(&mut text, &Default::default()).is_err() {
        return name.to_owned();
    }
    let demangled = text.0;
    // A SYCL kernel has the symbol of its type's name.
    demangled.strip_prefix("typeinfo name for ").map_or_else(|| demangled.clone(), str::to_owned)
}

/// Whether `name` starts as the names of C++ do.
pub fn is_mangled(name: &str) -> bool {
    name.starts_with("_Z")
}

/// A mangled name without its `_Z` and length. Empty for any other name.
pub fn without_mangling_prefix(name: &str) -> &str {
    name.strip_prefix("_Z").unwrap_or_default().trim_start_matches(|c: char| c.is_ascii_digit())
}

/// Whether the name starts with two underscores, mangled or not, and so belongs to the implementation.
pub fn is_reserved(name: &str) -> bool {
    name.starts_with("__") || without_mangling_prefix(name).starts_with("__")
}

/// Whether its mangling says that it is static, or in an unnamed namespace.
pub fn is_local(name: &str) -> bool {
    name.starts_with("_ZL") || name.contains("_GLOBAL__N_")
}

/// What makes the name of a local symbol unique, when objects of one image are to share it.
/// `llvm::with_origin` adds it to a name.
pub fn origin_suffix(origin: &str) -> String {
    format!("{MADE_GLOBAL}{}", &blake3::hash(origin.as_bytes()).to_hex()[..ORIGIN_DIGITS])
}

/// `name` with only the characters that every target can spell. Other names may give the same.
pub fn plainly(name: &str) -> String {
    // A mangled name stays valid: it loses a suffix such as `.1`, and each identifier in it keeps its length.
    let name = match name.split_once('.') {
        Some((mangled, _)) if is_mangled(name) => mangled,
        _ => name,
    };
    let start = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    let plain = name.bytes().map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' });
    start.chars().chain(plain).collect()
}

/// Without its last [`origin_suffix`], if it has one.
pub fn as_it_was(name: &str) -> String {
    match find_origin(name) {
        Some(added) => [&name[..added.start], &name[added.end..]].concat(),
        None => name.to_owned(),
    }
}

/// `text`, with the names in it as they were before `suffix`, an [`origin_suffix`], was added to them.
pub fn without_origin(text: &str, suffix: &str) -> String {
    text.replace(&format!("{START_OF_ORIGIN_TAG}{suffix}"), "").replace(suffix, "")
}

/// What comes before its last [`origin_suffix`], or all of a name that has none.
pub fn before_origin(name: &str) -> &str {
    &name[..find_origin(name).map_or(name.len(), |added| added.start)]
}

/// Where the hash in that suffix is.
pub fn place_of_origin(name: &str) -> Option<Range<usize>> {
    find_origin(name).map(|added| added.end - ORIGIN_DIGITS..added.end)
}

/// All that was added to `name` for its last [`origin_suffix`]: an ABI tag, or an ending.
fn find_origin(name: &str) -> Option<Range<usize>> {
    let start = name.rfind(MADE_GLOBAL)?;
    let end = start + MADE_GLOBAL.len() + ORIGIN_DIGITS;
    if !name.is_char_boundary(end) {
        return None;
    }
    match name[..start].strip_suffix(START_OF_ORIGIN_TAG) {
        Some(before) if is_mangled(name) => Some(before.len()..end),
        _ if end == name.len() => Some(start..end),
        _ => None,
    }
}

/// Back-references let a short symbol stand for a name of any length.
#[derive(Default)]
struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0 += text;
        if self.0.len() > LONGEST_DEMANGLED { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// A readable name without its parameters, if they are so long that they would crowd out its line and its file.
pub fn brief(name: &str) -> String {
    let (close, mut depth) = (name.rfind(')').unwrap_or(0), 0);
    let open = name[..close].rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth < 0
    });
    match open.filter(|open| close - open > LONGEST_BRIEF_PARAMETERS) {
        Some(open) => format!("{}…{}", &name[..=open], &name[close..]),
        None => name.to_owned(),
    }
}

/// Names come from the input, and must not steer a terminal.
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

    #[test]
    fn only_long_parameters_are_left_out() {
        assert_eq!(brief("f(int, void (*)(double), Buffer<double>&) [line 7]"), "f(…) [line 7]");
        for short in ["f(int) [line 7]", "plain", "odd)", ""] {
            assert_eq!(brief(short), short);
        }
    }
}
