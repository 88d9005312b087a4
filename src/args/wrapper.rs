//! Separates the wrapper's own options, in the spellings of each clang, from the host linker's words.

use super::declaration::{Declaration, Takes};
use super::device::RECORD_OPTIONS;
use super::host::{Flavor, HostLine};
use super::{CommandLine, expand_response_files, options, split_option, text};
use crate::error::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The usage and the meaning of each option.
pub fn options() -> impl Iterator<Item = (String, &'static str)> {
    let shown = options::all().iter().filter(|option| !option.names.is_hidden);
    shown.filter_map(|option| Some((option.usage_in_wrapper()?, option.help)))
}

pub fn help() -> String {
    let rows: String = options().map(|(usage, meaning)| format!("  --{usage:<40}{meaning}\n")).collect();
    format!(
        "Links device code, registers it and runs the host linker.\n\nUsage: offlink wrap --linker-path=PATH [OPTIONS] HOST-LINKER-WORDS...\n\n{rows}"
    )
}

/// The options in `OFFLINK_FLAGS`. They go before the command line, which therefore wins.
pub fn words_of_environment() -> Result<Vec<OsString>> {
    let refuse = |cause: String| Error::Usage(format!("OFFLINK_FLAGS: {cause}"));
    let flags = std::env::var_os("OFFLINK_FLAGS").unwrap_or_default();
    let words = shlex::bytes::split(flags.as_bytes()).ok_or_else(|| refuse("a quote is not closed".into()))?;
    let words: Vec<OsString> = words.into_iter().map(OsString::from_vec).collect();
    let parsed = parse(&words).map_err(|error| refuse(error.to_string()))?;
    match parsed.host.words.first() {
        Some(stray) => Err(refuse(format!("{} is not an option of `offlink wrap`", stray.display()))),
        None => Ok(words),
    }
}

pub fn parse(words: &[OsString]) -> Result<CommandLine> {
    let mut args = CommandLine { words: expand_response_files(words)?, ..CommandLine::default() };
    let mut host_words = Vec::new();
    let mut words = args.words.clone().into_iter();
    while let Some(word) = words.next() {
        let (name, value) = split_option(&word).unwrap_or_default();
        let Some(option) = own_option(&word, name, value)? else {
            host_words.push(word);
            continue;
        };
        let separate = (name == "mllvm" && value.is_none()).then(|| words.next()).flatten();
        // The driver's own come before the linker's path. Later ones are from -Wl, and lld has them too.
        if matches!(name, "mllvm" | "save-temps") && Flavor::of(&args.host.linker, "") == Flavor::Lld {
            host_words.extend([word.clone()].into_iter().chain(separate.clone()));
        }
        let applied = (option.apply)(&mut args, value.or(separate.as_deref()).unwrap_or_default());
        let shown = || if option.names.is_secret { format!("--{name}") } else { text(&word) };
        applied.map_err(|cause| Error::Usage(format!("{}: {cause}", shown())))?;
    }
    // With -v the driver adds this for the peer's bundler, not for the host linker.
    if args.session.verbose && host_words.last().is_some_and(|word| word == "-verbose" || word == "--verbose") {
        host_words.pop();
    }
    let flavor = Flavor::of(&args.host.linker, args.host_triple.as_deref().unwrap_or_default());
    args.host = HostLine::parse(&args.host.linker, flavor, host_words);
    Ok(args)
}

/// clang 19 never hands the options for optimization records to the wrapper, and 22 not in every link.
pub fn read_driver_words(args: &mut CommandLine, driver_arguments: &[OsString]) {
    let is_for_records = |word: &OsString| RECORD_OPTIONS.contains(&text(word).split('=').next().unwrap_or_default());
    let words = expand_response_files(driver_arguments).unwrap_or_default().into_iter().filter(is_for_records);
    args.compiler_words.splice(0..0, words.map(|word| (None, word)));
}

/// `None` if `word`, which has this `name` and `value`, is the host linker's.
fn own_option(word: &OsStr, name: &str, value: Option<&OsStr>) -> Result<Option<&'static Declaration>> {
    let Some(option) = options::all().iter().find(|option| option.names.in_wrapper.as_deref() == Some(name)) else {
        if name.starts_with("offlink-") {
            return Err(Error::Usage(format!("unknown option {}: see `offlink wrap --help`", word.display())));
        }
        return Ok(None);
    };
    let takes_value = !matches!(option.takes, Takes::Nothing);
    match name {
        _ if takes_value == value.is_some() => Ok(Some(option)),
        // Its value may be the next word.
        "mllvm" => Ok(Some(option)),
        // lld's `--save-temps=STAGE`.
        "save-temps" => Ok(None),
        _ => Err(Error::Usage(format!(
            "{}: expected --{}",
            word.display(),
            option.usage_in_wrapper().unwrap_or_default()
        ))),
    }
}
