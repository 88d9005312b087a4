//! Parses the command line of a *direct* device link: one that clang runs without `clang-linker-wrapper`.
//!
//! Clang's old HIP driver calls `lld` for such a link, and for NVIDIA clang calls `clang-nvlink-wrapper`. offlink can
//! stand in for both, and then also takes any option of `offlink wrap`.

use super::command_line::ScopedArgument;
use super::device::LinkMode;
use super::{CommandLine, expand_response_files, gnu, split_option, to_string, wrapper};
use crate::error::Result;
use crate::target::{DirectLinker, Target};
use std::ffi::{OsStr, OsString};

/// Options that ask for information, or for an output other than an image. The real program handles such calls.
const OPTIONS_FOR_THE_REAL_PROGRAM: [&str; 10] = [
    "help",
    "help-hidden",
    "version",
    "r",
    "relocatable",
    "emit-asm",
    "emit-llvm",
    "lto-emit-asm",
    "lto-emit-llvm",
    "thinlto-index-only",
];

pub struct DirectLink {
    pub args: CommandLine,
    pub target: Target,
}

/// Parses a call of `linker`, which links for `triple`. Returns `None` if the call is not one of clang's device links.
///
/// `default_args` gives the arguments to put before those of the call. That function runs only if the call may be a
/// device link.
pub fn parse(
    linker: &DirectLinker,
    triple: &str,
    arguments: &[OsString],
    default_args: impl FnOnce() -> Result<Vec<OsString>>,
) -> Result<Option<DirectLink>> {
    let arguments = expand_response_files(arguments)?;
    let Some((leading, rest)) = arguments.split_at_checked(linker.leading_args.len()) else { return Ok(None) };
    if leading != linker.leading_args || !asks_for_image(linker, rest) {
        return Ok(None);
    }

    let mut args = wrapper::parse(&[&default_args()?, rest].concat())?;
    // A reproducer repeats the whole call, so it needs the leading arguments too.
    args.arguments.splice(0..0, leading.to_vec());
    args.common.default_link_mode = LinkMode::AsInput;
    let Some(processor) = move_host_args_to_device(&mut args, linker) else { return Ok(None) };

    let target = Target::new(triple, &processor);
    // Features such as `+xnack` come as separate options, but belong in the target's name, as in `gfx90a:xnack+`.
    let features = args.device_args(&target, &mut Default::default())?.options.features;
    Ok(Some(DirectLink { target: target.with_id_features(&features), args }))
}

/// Applies the `-v` of the clang that started offlink, which clang's old HIP driver does not pass on to lld.
pub fn add_verbosity_from_driver(args: &mut CommandLine, driver_arguments: &[OsString]) {
    let driver_arguments = expand_response_files(driver_arguments).unwrap_or_default();
    let mut arguments = driver_arguments.iter();
    while let Some(argument) = arguments.next() {
        if argument == "-v" || argument == "--verbose" {
            args.explains_steps = true;
        } else if argument.as_encoded_bytes().starts_with(b"-X") {
            // The next argument is for another program, as in `-Xlinker -v`.
            arguments.next();
        }
    }
}

/// Returns whether `arguments` include every option that clang passes to `linker` in a device link, and none of the
/// [`OPTIONS_FOR_THE_REAL_PROGRAM`].
fn asks_for_image(linker: &DirectLinker, arguments: &[OsString]) -> bool {
    let has_option = |name: &&str| arguments.iter().any(|argument| option_name(argument) == *name);
    !OPTIONS_FOR_THE_REAL_PROGRAM.iter().any(has_option) && linker.implied_options.iter().all(has_option)
}

/// Returns the `NAME` of `--NAME[=VALUE]` or of `-plugin-opt=NAME[=VALUE]`. It is empty for any other argument.
fn option_name(argument: &OsStr) -> &str {
    match split_option(argument).unwrap_or_default() {
        ("plugin-opt", Some(value)) => value.to_str().unwrap_or_default().split('=').next().unwrap_or_default(),
        (name, _) => name,
    }
}

/// Moves the arguments that [`wrapper::parse`] has left for a host linker to the device link. A direct link has no host
/// linker, so every argument that is not the wrapper's own is the device linker's.
///
/// Returns the processor to link for, if the arguments name one.
fn move_host_args_to_device(args: &mut CommandLine, linker: &DirectLinker) -> Option<String> {
    let mut arguments = std::mem::take(&mut args.host.arguments).into_iter();
    let mut processor = None;
    while let Some(argument) = arguments.next() {
        let (name, joined_value) = gnu::split_linker_option(&argument).unwrap_or_default();
        let mut take_value = || match joined_value {
            Some(value) => value.to_owned(),
            None => arguments.next().unwrap_or_default(),
        };
        match name {
            // The output is already in `args.host`, and offlink does the LTO plugin's work itself.
            "o" | "output" | "plugin" => {
                take_value();
            }
            "arch" => processor = Some(to_string(&take_value())),
            "plugin-opt" if option_name(&argument) == "mcpu" => {
                processor = to_string(&take_value()).strip_prefix("mcpu=").map(str::to_owned);
            }
            "feature" => args.common.options.features.push(to_string(&take_value())),
            // clang 22 spells the option `pxtas-path`.
            "ptxas-path" | "pxtas-path" => args.session.assembler_path = Some(take_value().into()),
            "g" | "debug" => args.common.options.debug = true,
            "v" | "verbose" => args.session.verbose = true,
            // These options ask for what offlink always does.
            _ if linker.implied_options.contains(&name) => {}
            _ => {
                let is_value_separate = joined_value.is_none() && gnu::takes_value(name);
                args.linker_args.push(ScopedArgument::for_all_targets(argument));
                if is_value_separate && let Some(value) = arguments.next() {
                    args.linker_args.push(ScopedArgument::for_all_targets(value));
                }
            }
        }
    }
    processor
}
