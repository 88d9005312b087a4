//! Symbol names as a linker's options give them: plain, or with wildcards.

use crate::options::symbols::SymbolOptions;
use crate::session::Session;
use crate::symbols::words;
use std::collections::HashSet;

#[derive(Default)]
pub struct Patterns {
    names: HashSet<String>,
    globs: Vec<glob::Pattern>,
}

impl Patterns {
    pub fn new(given: &[String]) -> Self {
        let mut patterns = Self::default();
        given.iter().for_each(|pattern| patterns.add(pattern));
        patterns
    }

    /// All that the options name, themselves or in a script. The linker reports a file that cannot be read.
    pub fn of_options(session: &Session, options: &SymbolOptions) -> Self {
        let mut patterns = Self::new(&[&options.required[..], &options.exported].concat());
        for script in options.files.iter().filter_map(|path| session.read_input(path).ok()) {
            let script = String::from_utf8_lossy(&script);
            let tokens = script.split(|c: char| c.is_whitespace() || ";:,=(){}\"".contains(c));
            // A lone star stands for input files, or for all that is not named.
            tokens.chain(words(&script)).filter(|&token| token != "*").for_each(|token| patterns.add(token));
        }
        patterns
    }

    fn add(&mut self, pattern: &str) {
        self.globs.extend(pattern.contains(['*', '?', '[']).then(|| glob::Pattern::new(pattern).ok()).flatten());
        self.names.insert(pattern.to_owned());
    }

    pub fn matches(&self, name: &str) -> bool {
        self.names.contains(name) || self.globs.iter().any(|glob| glob.matches(name))
    }
}
