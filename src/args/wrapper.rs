//! Parses the command line of `clang-linker-wrapper`, in the spellings of every supported clang.
//!
//! The wrapper's own options are mixed with the host linker's arguments. Whatever is not a declared option belongs to
//! the host linker.

use super::command_line::ScopedArgument;
use super::compiler::RECORD_OPTIONS;
use super::declaration::{Declaration, ValueKind};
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
    let expanded = expand(arguments)?;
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
        apply_option(&mut args, option, argument, value)?;
    }

    // With `-v` the driver appends `--verbose` for the bundler of `clang-linker-wrapper`, not for the host linker. For
    // a HIP compile, clang 23 passes no other sign of `-v`.
    let ends_in_verbose = host_arguments.last().is_some_and(|last| last == "-verbose" || last == "--verbose");
    if ends_in_verbose && (args.session.verbose || args.fatbin_only) {
        host_arguments.pop();
        args.explains_steps = true;
    }

    // Where no host linker runs, the driver names the output with `-o` even for a Windows host.
    let flavor = if args.fatbin_only {
        Flavor::Gnu
    } else {
        Flavor::detect(&args.host.linker, args.host_triple.as_deref().unwrap_or_default())
    };
    args.host = HostCommandLine::parse(&args.host.linker, flavor, host_arguments);
    args.arguments = expanded;
    Ok(args)
}

/// Stores the `value` of `option` in `args`. `argument` is the option as the user wrote it.
pub(super) fn apply_option(
    args: &mut CommandLine,
    option: &Declaration,
    argument: &OsStr,
    value: &OsStr,
) -> Result<()> {
    let Err(cause) = (option.apply)(args, value) else { return Ok(()) };
    let mut shown = to_string(argument);
    if option.syntax.is_secret {
        shown.truncate(shown.find('=').unwrap_or(shown.len()));
    }
    Err(Error::Usage(format!("{shown}: {cause}")))
}

/// Expands the response files among `arguments`, and takes offlink's options out of `--device-linker=`.
///
/// Under clang's old HIP driver, offlink is the device linker and gets its options from `-Xoffload-linker`. The new
/// driver turns that flag into `--device-linker=`, and one build line should serve both.
pub(super) fn expand(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut expanded = expand_response_files(arguments)?;
    for argument in &mut expanded {
        if let Some(option) = option_inside_device_linker(argument) {
            *argument = option;
        }
    }
    Ok(expanded)
}

/// Returns the `OPTION` of `--device-linker=[TRIPLE=]OPTION`, if that is an option for offlink and not for a linker.
fn option_inside_device_linker(argument: &OsStr) -> Option<OsString> {
    let ("device-linker", Some(scoped)) = split_option(argument)? else { return None };
    let ScopedArgument { triple, argument: option } = options::parse_scoped_argument(scoped).ok()?;
    let (name, value) = split_option(&option)?;
    if !name.starts_with("offlink-") && !name.starts_with("wrapper-") {
        return None;
    }

    // A library or a pipeline for one triple must not reach the code of another. The other options hold for a whole
    // link.
    let (Some(triple), Some(value)) = (triple, value) else { return Some(option) };
    let mut scoped_option = OsString::from(match name {
        "offlink-device-lib" => format!("--{name}={triple}="),
        "offlink-passes" => format!("--device-linker={triple}=--lto-newpm-passes="),
        _ => return Some(option),
    });
    scoped_option.push(value);
    Some(scoped_option)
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
pub(super) fn find_option(argument: &OsStr, name: &str, has_value: bool) -> Result<Option<&'static Declaration>> {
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
