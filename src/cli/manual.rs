//! Shell completions and manual pages, made from the command definitions.

use crate::args::wrapper;
use crate::error::{Error, Result};
use crate::files::{stream_atomically, write_atomically};
use clap::{Arg, ArgAction, Command};
use std::path::Path;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut with_wrapper_options(), "offlink", &mut script);
    write_atomically(Path::new("-"), &script)
}

pub fn pages(folder: Option<&Path>) -> Result<()> {
    let command = with_wrapper_options();
    match folder {
        None => stream_atomically(Path::new("-"), |out| clap_mangen::Man::new(command).render(out)),
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .map_err(Error::io(folder)),
    }
}

/// clap never parses the wrapper's options, so they are added only to be described.
fn with_wrapper_options() -> Command {
    let describe = |(usage, meaning): (&'static str, &'static str)| match usage.split_once('=') {
        Some((name, value)) => Arg::new(name).long(name).value_name(value).require_equals(true).help(meaning),
        None => Arg::new(usage).long(usage).action(ArgAction::SetTrue).help(meaning),
    };
    let options = wrapper::options().map(|(usage, meaning)| describe((usage.leak(), meaning)));
    super::definition().mut_subcommand("wrap", |wrap| wrap.args(options))
}
