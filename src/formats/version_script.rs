//! Reads version scripts and dynamic lists, which say which symbols a host link exports.
//!
//! The linkers differ in which of two matching patterns wins, and in how they spell demangled names. So the answer is
//! approximate, and errs towards exporting: a `global` pattern matches at least what it matches in any linker, and a
//! `local` pattern at most that.

use std::collections::HashSet;

/// A set of symbol names.
#[derive(Default)]
pub struct SymbolPatterns {
    names: HashSet<String>,
    globs: Vec<glob::Pattern>,
    /// For each pattern of `extern "C++"`, the identifiers that the mangled name of a matching symbol must contain.
    qualified_names: Vec<Vec<String>>,
    matches_all: bool,
}

impl SymbolPatterns {
    pub fn matches(&self, symbol: &[u8]) -> bool {
        if self.matches_all {
            return true;
        }
        let symbol = String::from_utf8_lossy(symbol);
        self.names.contains(symbol.as_ref())
            || self.globs.iter().any(|glob| glob.matches(&symbol))
            || self.qualified_names.iter().any(|words| words.iter().all(|word| symbol.contains(word)))
    }

    /// Adds a name or a glob pattern. One that is not understood matches everything.
    pub fn add_at_least(&mut self, pattern: &str) {
        if !self.try_add(pattern) {
            self.matches_all = true;
        }
    }

    /// Adds a name or a glob pattern, and returns `true`, unless the linkers may read the pattern in different ways.
    fn try_add(&mut self, pattern: &str) -> bool {
        if pattern.contains(['[', '\\']) {
            return false;
        }
        if pattern.contains(['*', '?']) {
            let Ok(glob) = glob::Pattern::new(pattern) else { return false };
            self.globs.push(glob);
        } else {
            self.names.insert(pattern.to_owned());
        }
        true
    }

    /// Adds at least the symbols whose demangled names match `pattern`.
    fn add_demangled(&mut self, pattern: &str) {
        match identifiers_in_mangled_name(pattern) {
            Some(identifiers) => self.qualified_names.push(identifiers),
            None => self.matches_all = true,
        }
    }
}

/// Returns the identifiers of the qualified name that `pattern` starts with, such as `a` and `b` for `a::b(int)`.
/// Returns `None` if the mangled name of a matching symbol might not contain them.
fn identifiers_in_mangled_name(pattern: &str) -> Option<Vec<String>> {
    let length = pattern.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != ':').unwrap_or(pattern.len());
    let (qualified_name, rest) = pattern.split_at(length);
    let mut identifiers: Vec<&str> = qualified_name.split("::").collect();

    // A wildcard may cut an identifier short, and what is left may be the start of `operator` or of `vtable for`.
    if rest.starts_with(['*', '?', '[']) {
        identifiers.pop();
    } else if !rest.is_empty() && !rest.starts_with(['(', '<']) {
        return None;
    }
    // The mangling abbreviates these.
    if identifiers.is_empty() || identifiers.iter().any(|word| ["std", "operator", "decltype"].contains(word)) {
        return None;
    }
    Some(identifiers.into_iter().map(str::to_owned).collect())
}

/// The patterns of any number of version scripts and dynamic lists.
#[derive(Default)]
pub struct VersionScripts {
    pub global: SymbolPatterns,
    pub local: SymbolPatterns,
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'text> {
    Open,
    Close,
    Semicolon,
    /// `global:` or `local:`.
    Scope(Scope),
    Word(&'text str),
    Quoted(&'text str),
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Global,
    Local,
}

impl VersionScripts {
    /// Adds the patterns of the script `text`. Returns `None` if the script is not understood.
    pub fn add(&mut self, text: &str) -> Option<()> {
        let mut tokens = tokenize(text)?.into_iter();
        while let Some(token) = tokens.next() {
            match token {
                Token::Open => self.add_version(&mut tokens)?,
                // The words outside the braces are the names of versions.
                Token::Word(_) | Token::Quoted(_) | Token::Semicolon => {}
                Token::Close | Token::Scope(_) => return None,
            }
        }
        Some(())
    }

    /// Consumes the body of one version, with its closing brace.
    fn add_version<'text>(&mut self, tokens: &mut impl Iterator<Item = Token<'text>>) -> Option<()> {
        let mut scope = Scope::Global;
        // The language of the `extern` block that is open.
        let mut language = None;
        loop {
            match tokens.next()? {
                Token::Close if language.is_none() => return Some(()),
                Token::Close => language = None,
                Token::Semicolon => {}
                Token::Scope(next) => scope = next,
                Token::Word("extern") if language.is_none() => {
                    let Token::Quoted(name @ ("C" | "C++")) = tokens.next()? else { return None };
                    if tokens.next()? != Token::Open {
                        return None;
                    }
                    language = Some(name);
                }
                token @ (Token::Word(pattern) | Token::Quoted(pattern)) => match scope {
                    Scope::Global if language == Some("C++") => self.global.add_demangled(pattern),
                    Scope::Global => self.global.add_at_least(pattern),
                    // Not every linker takes a quoted pattern for a glob, or hides what an `extern` block lists.
                    Scope::Local if language.is_none() && token == Token::Word(pattern) => {
                        self.local.try_add(pattern);
                    }
                    Scope::Local => {}
                },
                Token::Open => return None,
            }
        }
    }
}

/// Splits `text` into tokens. Returns `None` if a comment or a quote is not closed.
fn tokenize(text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/")?.1;
        } else if rest.starts_with('#') {
            rest = rest.split_once('\n').unwrap_or_default().1;
        } else {
            let (token, after) = first_token(rest)?;
            tokens.push(token);
            rest = after;
        }
        rest = rest.trim_start();
    }
    Some(tokens)
}

/// Returns the token that `text` starts with, and the text after it.
fn first_token(text: &str) -> Option<(Token<'_>, &str)> {
    for (character, token) in [('{', Token::Open), ('}', Token::Close), (';', Token::Semicolon)] {
        if let Some(after) = text.strip_prefix(character) {
            return Some((token, after));
        }
    }
    if let Some(quoted) = text.strip_prefix('"') {
        let (pattern, after) = quoted.split_once('"')?;
        return Some((Token::Quoted(pattern), after));
    }
    for (keyword, scope) in [("global", Scope::Global), ("local", Scope::Local)] {
        if let Some(after_keyword) = text.strip_prefix(keyword)
            && let Some(after) = after_keyword.trim_start().strip_prefix(':')
            && !after.starts_with(':')
        {
            return Some((Token::Scope(scope), after));
        }
    }

    // No symbol has a slash, so a slash ends a word if it starts a comment, and is an error otherwise.
    let length = text.find(|c: char| c.is_whitespace() || "{};\"#/".contains(c)).unwrap_or(text.len());
    if length == 0 {
        return None;
    }
    Some((Token::Word(&text[..length]), &text[length..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_is_hidden_only_if_every_linker_hides_it() {
        let symbols = ["api", "api_2", "inner", "_ZN2ns3runEi", "_ZN5other3runEi"];
        for (script, expected) in [
            ("{ global: api; local: *; };", "api"),
            ("V1{global:api*;local:*;}; V2 { inner; } V1;", "api api_2 inner"),
            ("{ local : api?2; _Z*; /* inner; */ }; # api", "api inner"),
            ("{ local: \"*\"; [a-z]*; extern \"C++\" { ns::*; }; };", "api api_2 inner _ZN2ns3runEi _ZN5other3runEi"),
            ("{ local: extern \"C\" { *; }; };", "api api_2 inner _ZN2ns3runEi _ZN5other3runEi"),
            ("{ extern \"C++\" { ns::*; }; api; local: *; };", "api _ZN2ns3runEi"),
            ("{ extern \"C++\" { \"other::run(int)\" }; local: *; };", "_ZN5other3runEi"),
            ("{ extern \"C++\" { v*; }; local: *; };", "api api_2 inner _ZN2ns3runEi _ZN5other3runEi"),
            ("{ global: [^x]pi; local: *; };", "api api_2 inner _ZN2ns3runEi _ZN5other3runEi"),
        ] {
            let mut scripts = VersionScripts::default();
            assert_eq!(scripts.add(script), Some(()), "{script}");
            let is_exported =
                |name: &&str| scripts.global.matches(name.as_bytes()) || !scripts.local.matches(name.as_bytes());
            assert_eq!(symbols.into_iter().filter(is_exported).collect::<Vec<_>>().join(" "), expected, "{script}");
        }
    }

    #[test]
    fn a_script_that_is_not_understood_is_refused() {
        for script in ["{ api;", "{ extern \"Java\" { a; }; };", "{ /* api; };", "{ \"api; };", "}", "{ a/b; };"] {
            assert_eq!(VersionScripts::default().add(script), None, "{script}");
        }
    }
}
