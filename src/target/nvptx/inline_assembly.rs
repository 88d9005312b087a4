//! Which inline PTX may be copied with its function.

use crate::symbols::words;

/// What PTX may declare, for its own function, without defining anything that outlives a thread.
const HARMLESS_PTX_DIRECTIVES: [&str; 9] = ["reg", "param", "local", "pragma", "loc", "align", "pred", "v2", "v4"];

/// PTX's labels belong to their function, so only directives matter.
pub fn is_harmless(text: &str) -> bool {
    let is_type = |word: &str| {
        let width = word.strip_prefix("bf").or(word.strip_prefix(['b', 'f', 's', 'u']));
        width.is_some_and(|width| width.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut directives = words(text).filter_map(|word| word.strip_prefix('.')).flat_map(|word| word.split('.'));
    directives.all(|word| HARMLESS_PTX_DIRECTIVES.contains(&word) || is_type(word))
}

/// The words that declare the statement's own registers.
pub fn registers(text: &str) -> Vec<&str> {
    let declarations = text.split([';', '{', '}']).filter(|statement| statement.trim_start().starts_with(".reg"));
    declarations.flat_map(words).collect()
}
