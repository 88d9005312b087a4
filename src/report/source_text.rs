//! Reads from C++ source text what line tables do not say of an `operator()`: its class, and whether it returns a
//! value.
//!
//! The text is not preprocessed or parsed. It must have no comments or literals, which [`blank_comments`] sees to.

/// Returns `source` with a space for each byte of its comments and literals, so that lines and columns stay the same.
pub fn blank_comments(source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(start) = rest.find(['/', '"', '\'']) {
        code += &rest[..start];
        rest = &rest[start..];
        let length = comment_or_literal_length(rest);
        if length == 0 {
            code += &rest[..1];
        }
        code.extend(rest[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        rest = &rest[length.max(1)..];
    }
    code + rest
}

/// Returns the length of the comment or the literal that `text` starts with, or 0 if it starts with neither.
fn comment_or_literal_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'/', b'/', ..] => text.find('\n').unwrap_or(text.len()),
        [b'/', b'*', ..] => text[2..].find("*/").map_or(text.len(), |offset| offset + "/**/".len()),
        // Any other apostrophe separates digits.
        [b'\'', b'\\', _, b'\'', ..] => 4,
        [b'\'', _, b'\'', ..] => 3,
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            for (offset, &byte) in rest.iter().enumerate() {
                if byte == b'\n' || (byte == b'"' && !is_escaped) {
                    return offset + 2;
                }
                is_escaped = byte == b'\\' && !is_escaped;
            }
            0
        }
        _ => 0,
    }
}

/// Returns the part of `text` before the `operator()` in its last line, if that line declares one.
pub fn before_call_operator(text: &str) -> Option<&str> {
    let line_start = text.rfind('\n').map_or(0, |offset| offset + 1);
    let code = &text[line_start..];
    let (offset, _) = code
        .match_indices("operator")
        .filter(|&(offset, _)| !code[..offset].ends_with('.') && !code[..offset].ends_with("->"))
        .find(|(offset, word)| code[offset + word.len()..].trim_start().starts_with('('))?;
    Some(&text[..line_start + offset])
}

/// Returns the class of the member function whose name follows `text`: the class that qualifies the name, or else the
/// class whose body is open.
pub fn class_of_member(text: &str) -> Option<&str> {
    if let Some(qualifier) = text.trim_end().strip_suffix("::") {
        return last_name(qualifier);
    }
    class_name_in_head(before_unmatched(text, '{', '}')?.rsplit([';', '{', '}']).next()?)
}

/// Returns the part of `text` before the last `open` bracket that has not been closed.
fn before_unmatched(text: &str, open: char, close: char) -> Option<&str> {
    let mut depth = 0;
    for (offset, bracket) in text.rmatch_indices([open, close]) {
        depth += if bracket.starts_with(close) { 1 } else { -1 };
        if depth < 0 {
            return Some(&text[..offset]);
        }
    }
    None
}

/// Returns the name of the class whose body follows `head`. It is the last name before the base classes, since macros,
/// attributes and scopes may stand between it and `struct`.
fn class_name_in_head(head: &str) -> Option<&str> {
    // The earlier keywords belong to template parameters.
    let keyword = identifiers(head).rfind(|word| ["struct", "class"].contains(word))?;
    let after_keyword = &head[keyword.as_ptr().addr() - head.as_ptr().addr() + keyword.len()..];
    let is_single_colon = |&(offset, _): &(usize, &str)| {
        !after_keyword[..offset].ends_with(':') && !after_keyword[offset + 1..].starts_with(':')
    };
    let bases = after_keyword.match_indices(':').find(is_single_colon).map_or(after_keyword.len(), |(start, _)| start);
    last_name(after_keyword[..bases].trim_end().trim_end_matches(" final"))
}

/// Returns the identifier that `text` ends with, before any template arguments.
fn last_name(text: &str) -> Option<&str> {
    let name = match text.trim_end().strip_suffix('>') {
        Some(in_arguments) => before_unmatched(in_arguments, '<', '>')?,
        None => text,
    };
    identifiers(name).next_back()
}

/// Returns whether the member function whose name follows `text` returns `void`.
pub fn returns_void(text: &str) -> bool {
    text.rsplit([';', '{', '}']).next().is_some_and(|specifiers| has_word(specifiers, "void"))
}

pub fn is_identifier_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn identifiers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c| !is_identifier_char(c)).filter(|word| !word.is_empty())
}

pub fn has_word(text: &str, wanted: &str) -> bool {
    // A name such as `operator+=` or `~Grid` is looked for by its identifier.
    let wanted = identifiers(wanted).next().unwrap_or_default();
    identifiers(text).rev().any(|word| word == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_class_of_a_call_operator_is_read_from_the_source() {
        for (text, class) in [
            ("struct Add { void operator()(int i) const {", Some("Add")),
            (
                "template <class T>\nclass Add final : public Base<T> {\n  struct Tag {};\n  int operator() (T",
                Some("Add"),
            ),
            (
                "struct A {};\n// This class scales.\nstruct Scale\n{\n  void f() { {} }\n  void operator()(",
                Some("Scale"),
            ),
            ("template <class T> Box<T> Add<Box<T>>::operator()(int i) { // Not Box::operator()", Some("Add")),
            ("struct API alignas(16) [[gnu::packed]] Grid::Fill : ns::Base { void operator()(", Some("Fill")),
            ("template <> struct Add<std::byte> { void operator()(", Some("Add")),
            ("struct A { /* } */ char c = '}'; int n = 1'000; S s = \"}\\\"}\"; // }\n void operator()(", Some("A")),
            ("struct A {};\nvoid operator()(", None),
            ("struct A { void f() { run([] { g.operator()(", None),
            ("struct A { void operator()();\n  void f() { run([] { // Calls operator()", None),
        ] {
            let code = blank_comments(text);
            assert_eq!(code.len(), text.len());
            assert_eq!(before_call_operator(&code).and_then(class_of_member), class, "{text}");
        }
    }
}
