//! `offlink completions` and `offlink man`, whose output is generated from clap's definition of the commands.

use crate::args::wrapper::{self, OptionHelp};
use crate::error::{Error, Result};
use crate::files::{stream_atomically, write_atomically};
use clap::{Arg, ArgAction, Command};
use std::path::Path;

pub fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_with_wrapper_options(), "offlink", &mut script);
    write_atomically(Path::new("-"), &script)
}

/// Writes a manual page for each command to `directory`. Without a directory, prints the page of `offlink` itself.
pub fn write_pages(directory: Option<&Path>) -> Result<()> {
    let command = command_with_wrapper_options();
    let Some(directory) = directory else {
        return stream_atomically(Path::new("-"), |out| clap_mangen::Man::new(command).render(out));
    };
    std::fs::create_dir_all(directory).map_err(Error::io(directory))?;
    clap_mangen::generate_to(command, directory).map_err(Error::io(directory))
}

/// Returns clap's definition of `offlink` with the options of `offlink wrap`, which clap describes but never parses.
fn command_with_wrapper_options() -> Command {
    super::clap_command().mut_subcommand("wrap", |wrap| wrap.args(wrapper::visible_options().map(to_clap_arg)))
}

fn to_clap_arg(option: OptionHelp) -> Arg {
    let usage: &'static str = option.usage.leak();
    let arg = match usage.split_once('=') {
        Some((name, value_name)) => Arg::new(name).long(name).value_name(value_name).require_equals(true),
        None => Arg::new(usage).long(usage).action(ArgAction::SetTrue),
    };
    arg.help(option.description)
}
