//! Reads a variable's name from its source. Line tables, which are all that optimized CUDA has, give only its place.

use super::model::{Kernel, Place};
use super::sources;
use std::collections::HashMap;
use std::path::PathBuf;

pub fn name_arrays(kernels: &mut [Kernel]) {
    let mut files: HashMap<PathBuf, Option<String>> = HashMap::new();
    let mut name_at = |place: &Place| {
        let read = |path: &PathBuf| Some(String::from_utf8_lossy(&sources::read(path)?).into_owned());
        let text = files.entry(place.path()?).or_insert_with_key(read).as_ref()?;
        let line = text.lines().nth(place.line?.checked_sub(1)? as usize)?;
        array_declared_by(line.get(place.column?.checked_sub(1)? as usize..)?).map(str::to_owned)
    };
    let arrays = kernels.iter_mut().flat_map(|kernel| &mut kernel.functions).flat_map(|function| &mut function.arrays);
    arrays.filter(|array| array.name.is_none()).for_each(|array| array.name = name_at(&array.place));
}

/// `None` unless `text` starts with a statement that declares one array, and nothing else.
fn array_declared_by(text: &str) -> Option<&str> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let (start, rest) = text.split_once(';')?.0.split_once('[')?;
    let kind = start.trim_end().trim_end_matches(is_letter);
    let name = &start.trim_end()[kind.len()..];
    let mut depth = 0;
    let has_second = rest.chars().any(|c| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        c == ',' && depth == 0
    });
    let is_type = kind.starts_with(is_letter) && !kind.contains(['=', '(', '{', ',', '.']) && kind.trim() != "return";
    (is_type && !has_second && !name.is_empty()).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_declaration_gives_a_name() {
        for text in ["volatile int kept[4096]; kept[0] = 1;", "std::byte *kept [N][2] = {{1, 2}, {3, 4}};"] {
            assert_eq!(array_declared_by(text), Some("kept"));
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
            assert_eq!(array_declared_by(text), None, "{text}");
        }
    }
}
