//! Reads the names of stack arrays from the source files.
//!
//! The only debug information in optimized CUDA code is line tables. They give an array's source location, but not its
//! name.

use super::model::Kernel;
use super::source_text::is_identifier_char;
use super::sources::SourceFiles;

/// Names each unnamed stack array of `kernel` whose declaration can be read at its source location.
pub fn name_arrays(kernel: &mut Kernel, files: &mut SourceFiles) {
    for function in &mut kernel.functions {
        for array in &mut function.arrays {
            if array.name.is_none()
                && let Some(text) = files.rest_of_line(&array.location)
            {
                array.name = declared_array_name(text).map(str::to_owned);
            }
        }
    }
}

/// Returns the name of the array, if `text` starts with a statement that declares one array and nothing else.
fn declared_array_name(text: &str) -> Option<&str> {
    let (statement, _) = text.split_once(';')?;
    let (type_and_name, after_bracket) = statement.split_once('[')?;
    let type_and_name = type_and_name.trim_end();
    let type_text = type_and_name.trim_end_matches(is_identifier_char);
    let name = &type_and_name[type_text.len()..];

    if name.is_empty() || !looks_like_type(type_text) || has_top_level_comma(after_bracket) {
        return None;
    }
    Some(name)
}

/// Returns whether `text` can be the type in a declaration, as opposed to the start of an expression or a list.
fn looks_like_type(text: &str) -> bool {
    text.starts_with(is_identifier_char) && !text.contains(['=', '(', '{', ',', '.']) && text.trim() != "return"
}

/// Returns whether `text` has a comma outside all parentheses and braces, which would start a second declarator.
fn has_top_level_comma(text: &str) -> bool {
    let mut depth = 0;
    for c in text.chars() {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            ',' if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_declaration_gives_a_name() {
        for text in ["volatile int kept[4096]; kept[0] = 1;", "std::byte *kept [N][2] = {{1, 2}, {3, 4}};"] {
            assert_eq!(declared_array_name(text), Some("kept"));
        }
        for text in [
            "int a[1], b[4096];",
            "int a, b[9];",
            "a[i] = 1;",
            "x = a[i];",
            "Big big; int a[2];",
            "Big big{a[0]};",
            "return a[i];",
        ] {
            assert_eq!(declared_array_name(text), None, "{text}");
        }
    }
}
