//! A builder with which each option is declared once, for both of offlink's command lines and for their help.
//!
//! The two command lines are the *wrapper's*, which offlink reads in place of `clang-linker-wrapper`, and that of
//! `offlink link`. A declaration has three steps:
//!
//! 1. A function such as [`offlink_option`] says which of the two command lines has the option, and under which name.
//!    For an option of the wrapper, it also says what the option [`Affects`].
//! 2. Methods such as [`OptionSyntax::short`] may add to that.
//! 3. A method such as [`OptionSyntax::flag`] or [`OptionSyntax::path`] gives the kind of value, the help text, and a
//!    function that stores the value in the [`CommandLine`].

use super::{CommandLine, to_string};
use crate::error::{Error, Result};
use crate::options::BadValue;
use clap::ValueEnum;
use clap::builder::PossibleValue;
use std::ffi::OsStr;
use std::path::PathBuf;

/// What an option of the wrapper affects. That decides what becomes of the option when a link is passed on to a program
/// that does not get it, such as the real `clang-linker-wrapper`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Affects {
    /// What the linked program does, or whether one is written. The link cannot be passed on without the option.
    #[default]
    Program,
    /// A file or a text that the user gets besides the program. A warning says that it is missing.
    SideOutput,
    /// Only how offlink goes about the link. The option is dropped.
    Process,
}

/// How an option is spelled. All names are without their leading dashes.
#[derive(Default)]
pub struct OptionSyntax {
    /// The name on the wrapper's command line, if that has the option.
    pub wrapper_name: Option<String>,
    /// The placeholder for the value in the wrapper's help, if it differs from that of `offlink link`.
    pub wrapper_value_name: Option<&'static str>,
    /// The long name in `offlink link`.
    pub long: Option<&'static str>,
    /// The one-letter name in `offlink link`.
    pub short: Option<char>,
    /// A second long name in `offlink link`.
    pub alias: Option<&'static str>,
    pub is_repeatable: bool,
    pub allows_hyphen_values: bool,
    pub is_hidden: bool,
    pub is_secret: bool,
    /// Whether only offlink has the option, and no release of `clang-linker-wrapper` does.
    pub is_own: bool,
    pub affects: Affects,
}

/// Starts an option that is `--offlink-NAME` for the wrapper, and `--NAME` for `offlink link`.
pub fn offlink_option(name: &'static str, affects: Affects) -> OptionSyntax {
    OptionSyntax { wrapper_name: Some(format!("offlink-{name}")), ..own_option(name, affects).long(name) }
}

/// Starts an option that is `--NAME` on the wrapper's command line, although `clang-linker-wrapper` lacks it.
pub fn own_option(name: &'static str, affects: Affects) -> OptionSyntax {
    OptionSyntax { is_own: true, ..wrapper_option(name, affects) }
}

/// Starts an option of `clang-linker-wrapper` that is `--NAME` on both command lines.
pub fn shared_option(name: &'static str, affects: Affects) -> OptionSyntax {
    wrapper_option(name, affects).long(name)
}

/// Starts an option of `clang-linker-wrapper`. `offlink link` has it only if it is given a long or short name too.
pub fn wrapper_option(name: &'static str, affects: Affects) -> OptionSyntax {
    OptionSyntax { wrapper_name: Some(name.to_owned()), affects, ..OptionSyntax::default() }
}

/// Starts an option that only `offlink link` has.
pub fn link_option(name: &'static str) -> OptionSyntax {
    OptionSyntax::default().long(name)
}

/// Starts an option that only `offlink link` has, and whose only name is one letter.
pub fn link_short_option(letter: char) -> OptionSyntax {
    OptionSyntax::default().short(letter)
}

/// Rejects a bad value without storing it, so that clap can report the error.
type Validator = Box<dyn Fn(&OsStr) -> Result<(), BadValue> + Send + Sync>;
type Apply = Box<dyn Fn(&mut CommandLine, &OsStr) -> Result<()> + Send + Sync>;

/// The value that an option takes. `value_name` is its placeholder in the help, such as `FILE`.
pub enum ValueKind {
    None,
    Path { value_name: &'static str },
    Text { value_name: &'static str, validate: Validator },
    Choice { values: Vec<PossibleValue>, default: PossibleValue },
}

impl ValueKind {
    fn any_text(value_name: &'static str) -> Self {
        Self::Text { value_name, validate: Box::new(|_| Ok(())) }
    }
}

pub struct Declaration {
    pub syntax: OptionSyntax,
    pub value: ValueKind,
    pub help: &'static str,
    /// Parses one value and stores it in the command line. An option that takes no value is given an empty one.
    pub apply: Apply,
}

impl OptionSyntax {
    /// Sets the long name in `offlink link`.
    pub fn long(self, long: &'static str) -> Self {
        Self { long: Some(long), ..self }
    }

    /// Sets the one-letter name in `offlink link`.
    pub fn short(self, short: char) -> Self {
        Self { short: Some(short), ..self }
    }

    /// Sets a second long name in `offlink link`.
    pub fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    /// Lets `offlink link` take the option more than once. The wrapper does so for every option.
    pub fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }

    /// Lets `offlink link` take a value that looks like an option.
    pub fn allow_hyphen_values(self) -> Self {
        Self { allows_hyphen_values: true, ..self }
    }

    /// Sets the placeholder for the value in the wrapper's help.
    pub fn wrapper_value_name(self, value_name: &'static str) -> Self {
        Self { wrapper_value_name: Some(value_name), ..self }
    }

    /// Leaves the option out of the help, because it is for offlink's own tests.
    pub fn hidden(self) -> Self {
        Self { is_hidden: true, ..self }
    }

    /// Keeps a rejected value out of the error message, because it may hold a password.
    pub fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    /// Declares an option that takes no value.
    pub fn flag(self, help: &'static str, store: fn(&mut CommandLine)) -> Declaration {
        self.declare(ValueKind::None, help, |_| Ok(()), move |args, ()| store(args))
    }

    /// Declares an option that takes no value and does nothing.
    pub fn ignored_flag(self) -> Declaration {
        self.flag("Accepted and ignored", |_| {})
    }

    /// Declares an option whose value is any text.
    pub fn text(
        self,
        value_name: &'static str,
        help: &'static str,
        store: fn(&mut CommandLine, String),
    ) -> Declaration {
        self.declare(ValueKind::any_text(value_name), help, |value| Ok(to_string(value)), store)
    }

    /// Declares an option whose value is a path.
    pub fn path(
        self,
        value_name: &'static str,
        help: &'static str,
        store: fn(&mut CommandLine, PathBuf),
    ) -> Declaration {
        self.declare(ValueKind::Path { value_name }, help, |value| Ok(value.into()), store)
    }

    /// Declares an option whose value is converted by `parse`.
    pub fn parsed<T: 'static>(
        self,
        value_name: &'static str,
        help: &'static str,
        parse: fn(&OsStr) -> Result<T, BadValue>,
        store: fn(&mut CommandLine, T),
    ) -> Declaration {
        let validate: Validator = Box::new(move |value| parse(value).map(drop));
        self.declare(ValueKind::Text { value_name, validate }, help, parse, store)
    }

    /// Declares an option whose value is one of the variants of `T`.
    pub fn choice<T: ValueEnum + Default + 'static>(
        self,
        help: &'static str,
        store: fn(&mut CommandLine, T),
    ) -> Declaration {
        let default = T::default().to_possible_value().expect("the default can be chosen");
        self.declare(ValueKind::Choice { values: choices::<T>(), default }, help, parse_choice, store)
    }

    /// Declares an option whose value is not checked until `store` runs, which may fail.
    pub fn fallible(
        self,
        value_name: &'static str,
        help: &'static str,
        store: fn(&mut CommandLine, &str) -> Result<()>,
    ) -> Declaration {
        let apply: Apply = Box::new(move |args, value| store(args, &to_string(value)));
        Declaration { syntax: self, value: ValueKind::any_text(value_name), help, apply }
    }

    fn declare<T: 'static>(
        self,
        value: ValueKind,
        help: &'static str,
        parse: fn(&OsStr) -> Result<T, BadValue>,
        store: impl Fn(&mut CommandLine, T) + Send + Sync + 'static,
    ) -> Declaration {
        let apply: Apply = Box::new(move |args, value| {
            store(args, parse(value).map_err(Error::usage)?);
            Ok(())
        });
        Declaration { syntax: self, value, help, apply }
    }
}

fn choices<T: ValueEnum>() -> Vec<PossibleValue> {
    T::value_variants().iter().filter_map(T::to_possible_value).collect()
}

fn parse_choice<T: ValueEnum>(value: &OsStr) -> Result<T, BadValue> {
    let ignore_case = false;
    T::from_str(&to_string(value), ignore_case)
        .map_err(|_| BadValue::Expected(format!("one of {}", join_names(&choices::<T>(), ", "))))
}

fn join_names(values: &[PossibleValue], separator: &str) -> String {
    values.iter().map(PossibleValue::get_name).collect::<Vec<_>>().join(separator)
}

impl Declaration {
    /// Has `offlink link` reject the values for which `validator` fails, while clap is still parsing.
    pub fn validated_by(mut self, validator: fn(&OsStr) -> Result<(), BadValue>) -> Self {
        if let ValueKind::Text { validate, .. } = &mut self.value {
            *validate = Box::new(validator);
        }
        self
    }

    /// Returns the option as the wrapper's help shows it, `name` or `name=VALUE`, or `None` if the wrapper lacks it.
    pub fn wrapper_usage(&self) -> Option<String> {
        let name = self.syntax.wrapper_name.as_ref()?;
        Some(match &self.value {
            ValueKind::None => name.clone(),
            ValueKind::Path { value_name } | ValueKind::Text { value_name, .. } => {
                format!("{name}={}", self.syntax.wrapper_value_name.unwrap_or(value_name))
            }
            ValueKind::Choice { values, .. } => format!("{name}={}", join_names(values, "|")),
        })
    }
}
