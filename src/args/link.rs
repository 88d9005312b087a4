//! Turns the option declarations into clap's arguments for `offlink link`, and reads back what clap has matched.

use super::declaration::{Declaration, ValueKind};
use super::{CommandLine, options};
use crate::error::Result;
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use std::ffi::OsString;
use std::path::PathBuf;

/// Each option that clap has matched, with its value, in the order of the declarations.
pub struct LinkOptions(Vec<(&'static Declaration, OsString)>);

impl LinkOptions {
    /// Stores the options in `args`.
    pub fn apply(&self, args: &mut CommandLine) -> Result<()> {
        for (option, value) in &self.0 {
            (option.apply)(args, value)?;
        }
        Ok(())
    }
}

/// Returns the declarations of the options that `offlink link` has.
fn declarations() -> impl Iterator<Item = &'static Declaration> {
    options::all().iter().filter(|option| option.syntax.long.is_some() || option.syntax.short.is_some())
}

/// Returns the ID by which clap knows `option`. The help text serves for an option that has no long name.
fn clap_id(option: &Declaration) -> &'static str {
    option.syntax.long.unwrap_or(option.help)
}

fn to_clap_arg(option: &'static Declaration) -> Arg {
    let syntax = &option.syntax;
    let id = clap_id(option);
    let arg = Arg::new(id)
        .long(syntax.long)
        .short(syntax.short)
        .visible_alias(syntax.alias)
        .help(option.help)
        .hide(syntax.is_hidden);

    let arg = match &option.value {
        ValueKind::None => return arg.action(ArgAction::SetTrue),
        ValueKind::Path { value_name } => {
            arg.value_name(value_name).value_parser(clap::value_parser!(PathBuf)).value_hint(ValueHint::AnyPath)
        }
        ValueKind::Text { value_name, validate } => {
            arg.value_name(value_name).value_parser(OsStringValueParser::new().try_map(move |value| validate(&value)))
        }
        ValueKind::Choice { values, default } => arg
            .value_name(&*id.to_uppercase().leak())
            .value_parser(PossibleValuesParser::new(values.clone()))
            .default_value(default.get_name()),
    };
    let action = if syntax.is_repeatable { ArgAction::Append } else { ArgAction::Set };
    arg.action(action).allow_hyphen_values(syntax.allows_hyphen_values)
}

impl clap::Args for LinkOptions {
    /// Adds the options to clap's definition of `offlink link`.
    fn augment_args(command: Command) -> Command {
        command.args(declarations().map(to_clap_arg))
    }

    /// Adds the same options. clap requires this method for updating a parsed value, which offlink never does.
    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LinkOptions {
    /// Collects the raw values that clap has matched. They are parsed and stored later, by [`LinkOptions::apply`].
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut matched = Vec::new();
        for option in declarations() {
            let id = clap_id(option);
            if matches!(option.value, ValueKind::None) {
                if matches.get_flag(id) {
                    matched.push((option, OsString::new()));
                }
            } else if let Some(values) = matches.get_raw(id) {
                matched.extend(values.map(|value| (option, value.to_owned())));
            }
        }
        Ok(Self(matched))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
