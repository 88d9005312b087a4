//! Normalizes the user's LLVM options: each becomes `-name` or `-name=value`, and each `@file` is expanded.
//!
//! LLVM could read a file of options itself. But then the options would be neither in the cache key nor in the work
//! that is sent to another machine, and offlink could not tell what they do.

use crate::error::{Error, Result};
use crate::llvm;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The options in each `@file` that has been read, by path. Clones of this value share one map.
///
/// The device arguments are parsed again for each target, but a file must be read only once, since it may be a pipe.
#[derive(Clone, Debug, Default)]
pub struct OptionFiles(Arc<Mutex<BTreeMap<String, Vec<String>>>>);

impl OptionFiles {
    /// Returns the options in the file at `path`, which is read unless it has been before.
    pub fn read(&self, path: &str) -> Result<Vec<String>> {
        let mut files = self.0.lock().expect("no holder panics");
        if let Some(options) = files.get(path) {
            return Ok(options.clone());
        }
        let options = read_option_file(path)?;
        files.insert(path.to_owned(), options.clone());
        Ok(options)
    }
}

fn read_option_file(path: &str) -> Result<Vec<String>> {
    let arguments = llvm::expand_option_file(&format!("@{path}")).map_err(|cause| Error::input(path, cause))?;
    let mut options = Vec::new();
    for argument in arguments {
        // LLVM leaves an `@file` unexpanded if the file does not exist.
        if let Some(missing) = argument.strip_prefix('@') {
            return Err(Error::input(missing, "there is no such file of LLVM options"));
        }
        if is_value_of_last(&options, &argument) {
            join_to_last(&mut options, &argument);
        } else if is_value(&argument) {
            return Err(Error::input(path, format!("`{argument}` is neither an LLVM option nor the value of one")));
        } else {
            options.push(argument);
        }
    }
    Ok(options)
}

/// Adds `argument` to `options`, as a new option or as the value of the last one.
///
/// As in LLVM, the last setting of a name wins. So an option is dropped if it repeats the latest setting of its name:
/// `-a=1 -a=1` becomes `-a=1`, but `-a=1 -a=2 -a=1` stays as it is.
pub fn add(options: &mut Vec<String>, argument: &str) {
    if is_value_of_last(options, argument) {
        join_to_last(options, argument);
    } else {
        options.push(argument.to_owned());
    }

    let (added, earlier) = options.split_last().expect("an option was just added");
    let previous_setting = earlier.iter().rfind(|option| option_name(option) == option_name(added));
    if previous_setting == Some(added) {
        options.pop();
    }
}

/// Returns whether `argument` is the value of the last of `options`. LLVM takes `-name value` as well as `-name=value`.
fn is_value_of_last(options: &[String], argument: &str) -> bool {
    is_value(argument) && options.last().is_some_and(|last| !last.contains('='))
}

fn join_to_last(options: &mut [String], value: &str) {
    if let Some(last) = options.last_mut() {
        *last = format!("{last}={value}");
    }
}

/// Returns whether `argument` can only be a value. No LLVM option is positional, and no name starts with a digit.
fn is_value(argument: &str) -> bool {
    match argument.strip_prefix('-') {
        Some(rest) => rest.starts_with(|first: char| first.is_ascii_digit()),
        None => true,
    }
}

fn option_name(option: &str) -> &str {
    option.split('=').next().unwrap_or_default().trim_start_matches('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(arguments: &str) -> String {
        let mut options = Vec::new();
        for argument in arguments.split(' ') {
            add(&mut options, argument);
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
