//! Brings the user's LLVM options into one form: `-name` or `-name=value`, and no `@file`.
//!
//! LLVM would read a file of options itself. Then neither the cache's key nor a job for another machine would have its
//! words, and offlink could not tell what they do.

use crate::error::{Error, Result};
use crate::llvm;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The files of options that a command line names. Its words are read again for each target, and a file only once,
/// since it may be a pipe.
#[derive(Clone, Debug, Default)]
pub struct OptionFiles(Arc<Mutex<BTreeMap<String, Vec<String>>>>);

impl OptionFiles {
    pub fn options_in(&self, path: &str) -> Result<Vec<String>> {
        let mut files = self.0.lock().expect("no holder panics");
        if let Some(options) = files.get(path) {
            return Ok(options.clone());
        }
        let words = llvm::expand_option_file(&format!("@{path}")).map_err(|cause| Error::input(path, cause))?;
        let mut options = Vec::new();
        for word in words {
            if let Some(missing) = word.strip_prefix('@') {
                return Err(Error::input(missing, "there is no such file of LLVM options"));
            }
            if join_to_last(&mut options, &word) {
                continue;
            }
            if is_value(&word) {
                return Err(Error::input(path, format!("`{word}` is neither an LLVM option nor the value of one")));
            }
            options.push(word);
        }
        files.insert(path.to_owned(), options.clone());
        Ok(options)
    }
}

/// Adds `word` to the options of a link, unless it would change nothing. As in LLVM, the last setting of a name wins.
pub fn add(options: &mut Vec<String>, word: &str) {
    if !join_to_last(options, word) {
        options.push(word.to_owned());
    }
    let (added, earlier) = options.split_last().expect("a word was just added");
    if earlier.iter().rfind(|option| name_of(option) == name_of(added)) == Some(added) {
        options.pop();
    }
}

/// LLVM also takes `-name value`. Returns whether `word` is such a value, and is now part of the last option.
fn join_to_last(options: &mut [String], word: &str) -> bool {
    match options.last_mut() {
        Some(last) if is_value(word) && !last.contains('=') => {
            *last = format!("{last}={word}");
            true
        }
        _ => false,
    }
}

/// No option is positional, and no name starts with a digit.
fn is_value(word: &str) -> bool {
    match word.strip_prefix('-') {
        Some(rest) => rest.starts_with(|first: char| first.is_ascii_digit()),
        None => true,
    }
}

fn name_of(option: &str) -> &str {
    option.split_once('=').map_or(option, |(name, _)| name).trim_start_matches('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(words: &str) -> String {
        let mut options = Vec::new();
        for word in words.split(' ') {
            add(&mut options, word);
        }
        options.join(" ")
    }

    #[test]
    fn a_separate_value_joins_its_option() {
        assert_eq!(added("-a 1 -b 1 -c -20 -flag -a 1"), "-a=1 -b=1 -c=-20 -flag");
    }

    #[test]
    fn a_repeated_option_is_dropped_only_if_it_is_still_in_force() {
        assert_eq!(added("-a=1 -flag -a=1 -flag"), "-a=1 -flag");
        assert_eq!(added("-a=1 --a=2 -a=1"), "-a=1 --a=2 -a=1");
    }
}
