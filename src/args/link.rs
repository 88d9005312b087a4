//! Gives clap the options of `offlink link`, from their declarations.

use super::declaration::{Declaration, Takes};
use super::{CommandLine, options};
use crate::error::Result;
use crate::options::BadValue;
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use std::ffi::OsString;

/// Each option that was given, with its value, in the order of the declarations.
pub struct LinkOptions(Vec<(&'static Declaration, OsString)>);

impl LinkOptions {
    pub fn apply(&self, to: &mut CommandLine) -> Result<()> {
        self.0.iter().try_for_each(|(option, value)| (option.apply)(to, value))
    }
}

/// Each with its ID for clap.
fn declarations() -> impl Iterator<Item = (&'static str, &'static Declaration)> {
    let of_link = options::all().iter().filter(|option| option.names.long.is_some() || option.names.short.is_some());
    of_link.map(|option| (option.names.long.unwrap_or(option.help), option))
}

fn argument((id, option): (&'static str, &'static Declaration)) -> Arg {
    let names = &option.names;
    let argument = Arg::new(id).long(names.long).short(names.short).visible_alias(names.alias);
    let argument = argument.help(option.help).hide(names.is_hidden);
    let valued = |argument: Arg| {
        let action = if names.repeats { ArgAction::Append } else { ArgAction::Set };
        argument.action(action).allow_hyphen_values(names.takes_dashes)
    };
    match &option.takes {
        Takes::Nothing => argument.action(ArgAction::SetTrue),
        Takes::Path(value) => valued(argument)
            .value_name(value)
            .value_parser(clap::value_parser!(std::path::PathBuf))
            .value_hint(ValueHint::AnyPath),
        Takes::Word(value, check) => {
            let parser = OsStringValueParser::new().try_map(move |word| -> Result<(), BadValue> { check(&word) });
            valued(argument).value_name(value).value_parser(parser)
        }
        Takes::Choice { values, default } => {
            let parser = PossibleValuesParser::new(values.clone());
            valued(argument)
                .value_name(&*id.to_uppercase().leak())
                .value_parser(parser)
                .default_value(default.get_name())
        }
    }
}

impl clap::Args for LinkOptions {
    fn augment_args(command: Command) -> Command {
        command.args(declarations().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LinkOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for (id, option) in declarations() {
            match option.takes {
                Takes::Nothing => given.extend(matches.get_flag(id).then(|| (option, OsString::new()))),
                _ => given.extend(matches.get_raw(id).into_iter().flatten().map(|value| (option, value.to_owned()))),
            }
        }
        Ok(Self(given))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
