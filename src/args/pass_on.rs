//! Makes the command line for the program that offlink replaces, when a link is passed on to that program.
//!
//! The link may come from a clang that is newer than offlink. So this module looks only at the options that the real
//! program must not get, and leaves every other argument as it is, whether or not offlink understands it.

use super::declaration::{Affects, Declaration};
use super::{CommandLine, split_option, to_string, wrapper};
use crate::error::Result;
use std::ffi::{OsStr, OsString};

/// The options of `clang-linker-wrapper` that `lld` or `clang-nvlink-wrapper` has as well.
const OPTIONS_OF_DIRECT_LINKERS: [&str; 4] = ["cuda-path", "dry-run", "mllvm", "save-temps"];

/// The kind of program that a link is passed on to.
#[derive(Clone, Copy)]
pub enum Recipient {
    Wrapper,
    DirectLinker,
}

/// A link's arguments, divided into those that the real program gets and the options that it does not get.
#[derive(Default)]
pub struct DividedArguments {
    pub passed_on: Vec<OsString>,
    /// The settings of the options that are held back.
    pub held_back: CommandLine,
    /// The options that are held back and would change the program, as the user wrote them.
    pub program_options: Vec<String>,
    /// The options that are held back and ask for another output, such as a report, as the user wrote them.
    pub output_options: Vec<String>,
}

/// Divides the `arguments` of a link. Everything in `OFFLINK_FLAGS` is held back, since it is addressed to offlink.
pub fn divide(recipient: Recipient, arguments: &[OsString]) -> Result<DividedArguments> {
    let mut divided = DividedArguments::default();
    divided.add(&wrapper::args_from_environment()?, |_| false)?;
    divided.add(arguments, |option| recipient.has(option))?;
    Ok(divided)
}

impl Recipient {
    fn has(self, option: &Declaration) -> bool {
        let name = option.syntax.wrapper_name.as_deref().unwrap_or_default();
        match self {
            Self::Wrapper => !option.syntax.is_own,
            Self::DirectLinker => OPTIONS_OF_DIRECT_LINKERS.contains(&name),
        }
    }
}

impl DividedArguments {
    /// Adds `arguments`. An option that offlink declares is held back unless `is_passed_on` holds for it.
    fn add(&mut self, arguments: &[OsString], is_passed_on: impl Fn(&Declaration) -> bool) -> Result<()> {
        let mut arguments = wrapper::expand(arguments)?.into_iter();
        while let Some(argument) = arguments.next() {
            let (name, joined_value) = split_option(&argument).unwrap_or_default();
            let option = match wrapper::find_option(&argument, name, joined_value.is_some()) {
                Ok(option) => option,
                Err(error) if name.starts_with("offlink-") => return Err(error),
                // A newer release may give one of its options another form.
                Err(_) => None,
            };
            let separate_value = if name == "mllvm" && joined_value.is_none() { arguments.next() } else { None };

            if let Some(option) = option
                && !is_passed_on(option)
            {
                self.hold_back(option, &argument, joined_value.or(separate_value.as_deref()).unwrap_or_default())?;
            } else {
                self.passed_on.push(argument);
                self.passed_on.extend(separate_value);
            }
        }
        Ok(())
    }

    fn hold_back(&mut self, option: &Declaration, argument: &OsStr, value: &OsStr) -> Result<()> {
        match option.syntax.affects {
            Affects::Program => self.program_options.push(to_string(argument)),
            Affects::SideOutput => self.output_options.push(to_string(argument)),
            Affects::Process => {}
        }
        wrapper::apply_option(&mut self.held_back, option, argument, value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn divided(recipient: Recipient, line: &str) -> DividedArguments {
        let arguments: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        let mut divided = DividedArguments::default();
        divided.add(&arguments, |option| recipient.has(option)).unwrap();
        divided
    }

    #[test]
    fn the_wrapper_gets_all_but_offlinks_own_options() {
        let line = "--offlink-slice=none --compress=new --wrapper-jobs=new --new --device-linker=--offlink-stats a.o";
        let divided = divided(Recipient::Wrapper, line);
        assert_eq!(divided.passed_on, ["--compress=new", "--wrapper-jobs=new", "--new", "a.o"]);
        assert_eq!(divided.output_options, ["--offlink-stats"]);
        assert!(divided.program_options.is_empty());
    }

    #[test]
    fn a_direct_linker_gets_only_the_options_that_it_has() {
        let divided = divided(Recipient::DirectLinker, "-shared -mllvm -x --wrapper-jobs=2 --opt-level=O1 -save-temps");
        assert_eq!(divided.passed_on, ["-shared", "-mllvm", "-x", "-save-temps"]);
        assert_eq!(divided.program_options, ["--opt-level=O1"]);
    }
}
