//! Matches symbols against the names and glob patterns that a linker's options give.

use super::context::Context;
use crate::options::symbols::SymbolOptions;
use crate::symbols::words;
use std::collections::HashSet;

/// A set of symbol names and glob patterns.
#[derive(Default)]
pub struct Patterns {
    /// Every pattern, taken literally.
    names: HashSet<String>,
    /// The patterns that have wildcards and are valid globs.
    globs: Vec<glob::Pattern>,
}

impl Patterns {
    pub fn new(patterns: &[String]) -> Self {
        let mut set = Self::default();
        for pattern in patterns {
            set.add(pattern);
        }
        set
    }

    /// Returns the names and patterns that the `options` give, directly or in a linker script or a list of symbols.
    pub fn from_options(context: &dyn Context, options: &SymbolOptions) -> Self {
        let mut set = Self::new(&options.required);
        for pattern in &options.exported {
            set.add(pattern);
        }
        for path in &options.files {
            // The device linker will report a file that cannot be read.
            if let Some(script) = context.read_script(path) {
                set.add_script(&script);
            }
        }
        set
    }

    /// Adds every token of a linker script or a list of symbols. The script is not parsed, so keywords and file names
    /// are added too. At worst that keeps a symbol which is not needed.
    fn add_script(&mut self, script: &str) {
        let tokens = script.split(|c: char| c.is_whitespace() || ";:,=(){}\"".contains(c));
        for token in tokens.chain(words(script)) {
            // A lone star stands for input files, or for all the symbols that are not named.
            if token != "*" {
                self.add(token);
            }
        }
    }

    fn add(&mut self, pattern: &str) {
        if pattern.contains(['*', '?', '['])
            && let Ok(glob) = glob::Pattern::new(pattern)
        {
            self.globs.push(glob);
        }
        self.names.insert(pattern.to_owned());
    }

    pub fn matches(&self, name: &str) -> bool {
        self.names.contains(name) || self.globs.iter().any(|glob| glob.matches(name))
    }
}
