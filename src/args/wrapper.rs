//! Parses the command line of `clang-linker-wrapper`, in the spellings of every supported clang.
//!
//! The wrapper's own options are mixed with the host linker's arguments. Whatever is not a declared option belongs to
//! the host linker.

use super::command_line::ScopedArgument;
use super::declaration::{Declaration, ValueKind};
use super::device::RECORD_OPTIONS;
use super::host::{Flavor, HostCommandLine};
use super::{CommandLine, expand_response_files, options, split_option, to_string};
use crate::error::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// One option as the help shows it.
pub struct OptionHelp {
    /// `name` or `name=VALUE`, without dashes.
    pub usage: String,
    pub description: &'static str,
}

/// Returns the help of each of the wrapper's options that is not hidden.
pub fn visible_options() -> impl Iterator<Item = OptionHelp> {
    let visible = options::all().iter().filter(|option| !option.syntax.is_hidden);
    visible.filter_map(|option| Some(OptionHelp { usage: option.wrapper_usage()?, description: option.help }))
}

/// Returns the text of `offlink wrap --help`.
pub fn help() -> String {
    let mut text = "Links device code, registers it and runs the host linker.\n\n".to_owned();
    text += "Usage: offlink wrap --linker-path=PATH [OPTIONS] HOST-LINKER-ARGS...\n\n";
    for OptionHelp { usage, description } in visible_options() {
        text += &format!("  --{usage:<39} {description}\n");
    }
    text
}

/// Returns the arguments in `OFFLINK_FLAGS`, after checking that they are valid options of the wrapper.
///
/// Callers put these arguments before the command line, so that the command line overrides them.
pub fn args_from_environment() -> Result<Vec<OsString>> {
    let error = |cause: String| Error::Usage(format!("OFFLINK_FLAGS: {cause}"));
    let flags = std::env::var_os("OFFLINK_FLAGS").unwrap_or_default();
    let arguments = shlex::bytes::split(flags.as_bytes()).ok_or_else(|| error("a quote is not closed".into()))?;
    let arguments: Vec<OsString> = arguments.into_iter().map(OsString::from_vec).collect();

    let parsed = parse(&arguments).map_err(|cause| error(cause.to_string()))?;
    if let Some(unknown) = parsed.host.arguments.first() {
        return Err(error(format!("{} is not an option of `offlink wrap`", unknown.display())));
    }
    Ok(arguments)
}

/// Parses the wrapper's `arguments`, which do not include the program's name.
pub fn parse(arguments: &[OsString]) -> Result<CommandLine> {
    let expanded = expand_response_files(arguments)?;
    let mut args = CommandLine::default();
    let mut host_arguments = Vec::new();

    let mut arguments = expanded.iter();
    while let Some(argument) = arguments.next() {
        let (name, joined_value) = split_option(argument).unwrap_or_default();
        let Some(option) = find_option(argument, name, joined_value.is_some())? else {
            host_arguments.push(argument.clone());
            continue;
        };
        let separate_value = if name == "mllvm" && joined_value.is_none() { arguments.next() } else { None };

        // The driver puts its own `-mllvm` and `--save-temps` before `--linker-path`, when no linker is known yet.
        // Later ones come from `-Wl,`, and are meant for lld as well.
        if matches!(name, "mllvm" | "save-temps") && Flavor::detect(&args.host.linker, "") == Flavor::Lld {
            host_arguments.push(argument.clone());
            if let Some(value) = separate_value {
                host_arguments.push(value.clone());
            }
        }

        let value = joined_value.or(separate_value.map(OsString::as_os_str)).unwrap_or_default();
        if let Err(cause) = (option.apply)(&mut args, value) {
            let shown = if option.syntax.is_secret { format!("--{name}") } else { to_string(argument) };
            return Err(Error::Usage(format!("{shown}: {cause}")));
        }
    }

    // With `-v` the driver appends `--verbose` for the bundler of `clang-linker-wrapper`, not for the host linker.
    if args.session.verbose && host_arguments.last().is_some_and(|last| last == "-verbose" || last == "--verbose") {
        host_arguments.pop();
    }

    let flavor = Flavor::detect(&args.host.linker, args.host_triple.as_deref().unwrap_or_default());
    args.host = HostCommandLine::parse(&args.host.linker, flavor, host_arguments);
    args.arguments = expanded;
    Ok(args)
}

/// Copies the options for optimization records from the command line of the clang that started offlink.
///
/// clang 19 never passes these on to the wrapper, and clang 22 does not in every link.
pub fn add_record_options_from_driver(args: &mut CommandLine, driver_arguments: &[OsString]) {
    let driver_arguments = expand_response_files(driver_arguments).unwrap_or_default();
    let record_options = driver_arguments.into_iter().filter(|argument| is_record_option(argument));
    args.compiler_args.splice(0..0, record_options.map(ScopedArgument::for_all_targets));
}

fn is_record_option(argument: &OsStr) -> bool {
    RECORD_OPTIONS.contains(&to_string(argument).split('=').next().unwrap_or_default())
}

/// Returns the wrapper's option called `name`, or `None` if `argument` belongs to the host linker.
///
/// Fails for an unknown `--offlink-` option, and if the option lacks its value or should have none.
fn find_option(argument: &OsStr, name: &str, has_value: bool) -> Result<Option<&'static Declaration>> {
    let Some(option) = options::all().iter().find(|option| option.syntax.wrapper_name.as_deref() == Some(name)) else {
        if name.starts_with("offlink-") {
            return Err(Error::Usage(format!("unknown option {}: see `offlink wrap --help`", argument.display())));
        }
        return Ok(None);
    };

    let takes_value = !matches!(option.value, ValueKind::None);
    // The value of `-mllvm` may be the next argument.
    if takes_value == has_value || name == "mllvm" {
        return Ok(Some(option));
    }
    // `--save-temps=STAGE` is an option of lld.
    if name == "save-temps" {
        return Ok(None);
    }
    let usage = option.wrapper_usage().unwrap_or_default();
    Err(Error::Usage(format!("{}: expected --{usage}", argument.display())))
}
