//! The command line of a device link that clang runs with no wrapper around it: that of `lld` for its old HIP driver,
//! and that of `clang-nvlink-wrapper`. Both may hold any of the wrapper's options too.

use super::device::Take;
use super::{CommandLine, expand_response_files, gnu, split_option, text, wrapper};
use crate::error::Result;
use crate::target::{DirectLinker, Target};
use std::ffi::{OsStr, OsString};

/// These ask for an answer, or for another output than an image.
const FOR_THE_REAL_PROGRAM: [&str; 10] = [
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

/// `None` for a call that is not one of clang's device links. `settings` gives the words that go before its own.
pub fn parse(
    (linker, triple): (&DirectLinker, &str),
    words: &[OsString],
    settings: impl FnOnce() -> Result<Vec<OsString>>,
) -> Result<Option<DirectLink>> {
    let given = expand_response_files(words)?;
    let Some((opening, rest)) = given.split_at_checked(linker.leading_args.len()) else { return Ok(None) };
    let has = |wanted: &&str| rest.iter().any(|word| name_of(word) == *wanted);
    if opening != linker.leading_args || FOR_THE_REAL_PROGRAM.iter().any(has) || !linker.implied_options.iter().all(has)
    {
        return Ok(None);
    }

    let mut args = wrapper::parse(&[&settings()?, rest].concat())?;
    args.words.splice(0..0, opening.to_vec());
    args.common.usual_take = Take::AsInput;
    let Some(processor) = take_linker_words(&mut args, linker) else { return Ok(None) };
    let target = Target::new(triple, &processor);
    let features = args.device_words(&target, &mut Default::default())?.options.features;
    Ok(Some(DirectLink { target: target.with_id_features(&features), args }))
}

/// The name of an option, also of one that is handed to the LTO plugin.
fn name_of(word: &OsStr) -> &str {
    match split_option(word).unwrap_or_default() {
        ("plugin-opt", Some(value)) => value.to_str().and_then(|value| value.split('=').next()).unwrap_or_default(),
        (name, _) => name,
    }
}

/// Makes the device linker's own of the words that are not the wrapper's. Returns the processor, if they name one.
fn take_linker_words(args: &mut CommandLine, linker: &DirectLinker) -> Option<String> {
    let (mut words, mut processor) = (std::mem::take(&mut args.host.words).into_iter(), None);
    while let Some(word) = words.next() {
        let (name, joined) = gnu::split_joined(&word).or_else(|| split_option(&word)).unwrap_or_default();
        let mut value = || joined.map(OsStr::to_owned).or_else(|| words.next()).unwrap_or_default();
        match name {
            // The output has been noted, and offlink is its own plugin.
            "o" | "output" | "plugin" => drop(value()),
            "arch" => processor = Some(text(&value())),
            "plugin-opt" if name_of(&word) == "mcpu" => {
                processor = text(&value()).strip_prefix("mcpu=").map(Into::into)
            }
            "feature" => args.common.options.features.push(text(&value())),
            // The second is how clang 22 spells it.
            "ptxas-path" | "pxtas-path" => args.session.assembler_path = Some(value().into()),
            "g" | "debug" => args.common.options.debug = true,
            "v" | "verbose" => args.session.verbose = true,
            _ if linker.implied_options.contains(&name) => {}
            _ => {
                let separate = (joined.is_none() && gnu::takes_value(name)).then(|| words.next()).flatten();
                args.linker_words.extend([word].into_iter().chain(separate).map(|word| (None, word)));
            }
        }
    }
    processor
}
