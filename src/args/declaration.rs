//! How an option is declared. One declaration gives the wrapper's form, `offlink link`'s form and the help of both.
//!
//! It starts with who has the option, such as [`ours`], may add to `offlink link`'s form, and ends with the kind of
//! value, the help and what to set.

use super::{CommandLine, text};
use crate::error::{Error, Result};
use crate::options::BadValue;
use clap::ValueEnum;
use clap::builder::PossibleValue;
use std::ffi::OsStr;
use std::path::PathBuf;

/// What an option is called.
#[derive(Default)]
pub struct Names {
    pub in_wrapper: Option<String>,
    /// Where the wrapper's value has a form of its own.
    pub value_in_wrapper: Option<&'static str>,
    // For `offlink link`:
    pub long: Option<&'static str>,
    pub short: Option<char>,
    pub alias: Option<&'static str>,
    pub repeats: bool,
    pub takes_dashes: bool,
    /// It is for offlink's own tests, and left out of the help.
    pub is_hidden: bool,
    /// A value that is refused may hold a password, so no error repeats it.
    pub is_secret: bool,
}

/// `--offlink-NAME` in the wrapper, and `--NAME` in `offlink link`.
pub fn ours(name: &'static str) -> Names {
    Names { in_wrapper: Some(format!("offlink-{name}")), ..link(name) }
}

pub fn both(name: &'static str) -> Names {
    wrapper(name).link(name)
}

pub fn wrapper(name: &'static str) -> Names {
    Names { in_wrapper: Some(name.to_owned()), ..Names::default() }
}

pub fn link(name: &'static str) -> Names {
    Names::default().link(name)
}

/// A letter of `offlink link` alone.
pub fn letter(short: char) -> Names {
    Names::default().short(short)
}

type Check = Box<dyn Fn(&OsStr) -> Result<(), BadValue> + Send + Sync>;
type Apply = Box<dyn Fn(&mut CommandLine, &OsStr) -> Result<()> + Send + Sync>;

pub enum Takes {
    Nothing,
    Path(&'static str),
    /// The name of the value, and what refuses a bad one.
    Word(&'static str, Check),
    Choice {
        values: Vec<PossibleValue>,
        default: PossibleValue,
    },
}

pub struct Declaration {
    pub names: Names,
    pub takes: Takes,
    pub help: &'static str,
    /// The value is empty for an option that takes none.
    pub apply: Apply,
}

impl Names {
    pub fn link(self, long: &'static str) -> Self {
        Self { long: Some(long), ..self }
    }

    pub fn short(self, short: char) -> Self {
        Self { short: Some(short), ..self }
    }

    pub fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    /// The wrapper takes any option many times. `offlink link` does only if this says so.
    pub fn repeats(self) -> Self {
        Self { repeats: true, ..self }
    }

    /// Its value may look like an option.
    pub fn takes_dashes(self) -> Self {
        Self { takes_dashes: true, ..self }
    }

    pub fn value_in_wrapper(self, form: &'static str) -> Self {
        Self { value_in_wrapper: Some(form), ..self }
    }

    pub fn hidden(self) -> Self {
        Self { is_hidden: true, ..self }
    }

    pub fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    pub fn flag(self, help: &'static str, set: fn(&mut CommandLine)) -> Declaration {
        self.declare(Takes::Nothing, help, |_| Ok(()), move |to, ()| set(to))
    }

    pub fn without_effect(self) -> Declaration {
        self.flag("Accepted, with no effect", |_| {})
    }

    pub fn text(self, value: &'static str, help: &'static str, set: fn(&mut CommandLine, String)) -> Declaration {
        self.declare(Takes::Word(value, Box::new(|_| Ok(()))), help, |word| Ok(text(word)), set)
    }

    pub fn path(self, value: &'static str, help: &'static str, set: fn(&mut CommandLine, PathBuf)) -> Declaration {
        self.declare(Takes::Path(value), help, |word| Ok(word.into()), set)
    }

    pub fn parsed<T: 'static>(
        self,
        value: &'static str,
        help: &'static str,
        parse: fn(&OsStr) -> Result<T, BadValue>,
        set: fn(&mut CommandLine, T),
    ) -> Declaration {
        self.declare(Takes::Word(value, Box::new(move |word| parse(word).map(drop))), help, parse, set)
    }

    pub fn choice<T: ValueEnum + Default + 'static>(
        self,
        help: &'static str,
        set: fn(&mut CommandLine, T),
    ) -> Declaration {
        let default = T::default().to_possible_value().expect("the default can be chosen");
        self.declare(Takes::Choice { values: choices::<T>(), default }, help, parse_choice, set)
    }

    /// For a value that is judged only as it is applied.
    pub fn checked(
        self,
        value: &'static str,
        help: &'static str,
        set: fn(&mut CommandLine, &str) -> Result<()>,
    ) -> Declaration {
        let takes = Takes::Word(value, Box::new(|_| Ok(())));
        Declaration { names: self, takes, help, apply: Box::new(move |to, word| set(to, &text(word))) }
    }

    fn declare<T: 'static>(
        self,
        takes: Takes,
        help: &'static str,
        parse: fn(&OsStr) -> Result<T, BadValue>,
        set: impl Fn(&mut CommandLine, T) + Send + Sync + 'static,
    ) -> Declaration {
        let apply =
            move |to: &mut CommandLine, word: &OsStr| parse(word).map(|value| set(to, value)).map_err(Error::usage);
        Declaration { names: self, takes, help, apply: Box::new(apply) }
    }
}

fn choices<T: ValueEnum>() -> Vec<PossibleValue> {
    T::value_variants().iter().filter_map(T::to_possible_value).collect()
}

fn parse_choice<T: ValueEnum>(word: &OsStr) -> Result<T, BadValue> {
    T::from_str(&text(word), false).map_err(|_| BadValue::Expected(format!("one of {}", list(&choices::<T>(), ", "))))
}

fn list(values: &[PossibleValue], separator: &str) -> String {
    values.iter().map(PossibleValue::get_name).collect::<Vec<_>>().join(separator)
}

impl Declaration {
    /// Has `offlink link` refuse at once the values that `check` does.
    pub fn only_if(mut self, check: fn(&OsStr) -> Result<(), BadValue>) -> Self {
        if let Takes::Word(_, own) = &mut self.takes {
            *own = Box::new(check);
        }
        self
    }

    /// As the wrapper's help shows it, without dashes: `name` or `name=VALUE`.
    pub fn usage_in_wrapper(&self) -> Option<String> {
        let name = self.names.in_wrapper.as_ref()?;
        Some(match &self.takes {
            Takes::Nothing => name.clone(),
            Takes::Path(value) | Takes::Word(value, _) => {
                format!("{name}={}", self.names.value_in_wrapper.unwrap_or(value))
            }
            Takes::Choice { values, .. } => format!("{name}={}", list(values, "|")),
        })
    }
}
