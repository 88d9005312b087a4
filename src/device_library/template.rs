//! Expands the templates of the built-in library into definitions, and finds those that a function needs.
//!
//! A template is textual IR that stands for the code on `float` and that on `double`. These words differ between the
//! two:
//!
//! | Word | For `float` | For `double` | Is |
//! |---|---|---|---|
//! | `$T` | `float` | `double` | The type |
//! | `$S` | `f32` | `f64` | The type in an intrinsic's name |
//! | `$F` | `f` | | The suffix of C's functions |
//! | `$X` | `s` | `d` | The letter in the names of compiler-rt's functions |
//! | `$K`, `$Z` | `4`, `c` | `8`, `z` | The kind, and the letter for a complex number, in flang's names |
//! | `$DIGITS` | `24` | `53` | The bits of the significand |
//! | `$MIN_EXPONENT` | `-126` | `-1022` | The exponent of the smallest normal number |
//! | `$(0.1)` | | | The nearest number of the type. `inf` and `nan` are numbers too |
//!
//! A blank line ends each definition or declaration. The parser declares the intrinsics by itself.

use std::collections::{BTreeMap, BTreeSet};

const WORDS: [(&str, &str, &str); 8] = [
    ("$T", "float", "double"),
    ("$S", "f32", "f64"),
    ("$F", "f", ""),
    ("$X", "s", "d"),
    ("$K", "4", "8"),
    ("$Z", "c", "z"),
    ("$DIGITS", "24", "53"),
    ("$MIN_EXPONENT", "-126", "-1022"),
];

/// The IR of each function's definition or declaration, by the function's name.
#[derive(Default)]
pub struct Functions(BTreeMap<String, String>);

impl Functions {
    /// Adds the functions of `template`, for both types.
    pub fn add_template(&mut self, template: &str) {
        self.add_template_for(template, 32);
        self.add_template_for(template, 64);
    }

    /// Adds the functions of `template` for the type of `bits` bits.
    pub fn add_template_for(&mut self, template: &str, bits: u32) {
        let code: Vec<&str> = template.lines().filter(|line| !line.starts_with(';')).collect();
        for function in expand(&code.join("\n"), bits).split("\n\n") {
            if let Some(name) = global_names(function).next() {
                self.0.insert(name.to_owned(), format!("{}\n", function.trim()));
            }
        }
    }

    #[cfg(test)]
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|text| text.starts_with("define"))
    }

    /// Returns those of `roots` that are here, and all functions here that they call, directly or not.
    pub fn reachable_from<'n>(&self, roots: impl IntoIterator<Item = &'n str>) -> BTreeSet<&str> {
        let mut reached = BTreeSet::new();
        let mut worklist: Vec<_> = roots.into_iter().filter_map(|name| self.0.get_key_value(name)).collect();
        while let Some((name, text)) = worklist.pop() {
            if reached.insert(name.as_str()) {
                worklist.extend(global_names(text).filter_map(|callee| self.0.get_key_value(callee)));
            }
        }
        reached
    }

    /// Returns the IR of all that `roots` reach.
    pub fn text_for<'n>(&self, roots: impl IntoIterator<Item = &'n str>) -> String {
        self.reachable_from(roots).into_iter().map(|name| self.0[name].as_str()).collect()
    }
}

/// Returns the name after each `@` of `text`. Each is that of a function, and so ends at a parenthesis.
fn global_names(text: &str) -> impl Iterator<Item = &str> {
    text.split('@').skip(1).filter_map(|rest| rest.split('(').next())
}

fn expand(template: &str, bits: u32) -> String {
    let mut text = template.to_owned();
    for (word, for_float, for_double) in WORDS {
        text = text.replace(word, if bits == 32 { for_float } else { for_double });
    }

    let mut pieces = text.split("$(");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (number, rest) = piece.split_once(')').expect("a number in a template has its parenthesis");
        let number: f64 = number.parse().expect("a template has valid numbers");
        // IR writes a `float` as the bits of the `double` that has its value.
        let nearest = if bits == 32 { f64::from(number as f32) } else { number };
        expanded += &format!("0x{:016X}{rest}", nearest.to_bits());
    }
    expanded
}
