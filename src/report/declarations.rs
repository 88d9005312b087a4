//! Reads the names of stack arrays from the source files.
//!
//! The only debug information in optimized CUDA code is line tables. They give an array's source location, but not its
//! name.

use super::model::{Kernel, SourceLocation};
use super::sources;
use std::collections::HashMap;
use std::path::PathBuf;

/// Names each unnamed stack array of `kernels` whose declaration can be read at its source location.
pub fn name_arrays(kernels: &mut [Kernel]) {
    let mut files = SourceFiles::default();
    for function in kernels.iter_mut().flat_map(|kernel| &mut kernel.functions) {
        for array in &mut function.arrays {
            if array.name.is_none()
                && let Some(text) = files.rest_of_line(&array.location)
            {
                array.name = declared_array_name(text).map(str::to_owned);
            }
        }
    }
}

/// A cache of source files. A file that could not be read has the text `None`.
#[derive(Default)]
struct SourceFiles {
    text_by_path: HashMap<PathBuf, Option<String>>,
}

impl SourceFiles {
    /// Returns the source text from `location` to the end of its line.
    fn rest_of_line(&mut self, location: &SourceLocation) -> Option<&str> {
        let text = self.text_by_path.entry(location.path()?).or_insert_with_key(|path| {
            let bytes = sources::read(path)?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        });

        // Lines and columns count from 1.
        let line_index = location.line?.checked_sub(1)? as usize;
        let column_index = location.column?.checked_sub(1)? as usize;
        text.as_ref()?.lines().nth(line_index)?.get(column_index..)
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

fn is_identifier_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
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
