//! The `offlink` command.

mod cache;
mod doctor;
mod images;
mod inspect;
mod link;
mod link_output;
mod manual;
mod prefix;
mod report;
mod run;
mod run_job;
mod stand_in;

use crate::args::expand_response_files;
use crate::args::wrapper as wrapper_args;
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::session::SessionOptions;
use crate::supervisor::{self, CommandOutcome};
use crate::supervisor::{crash, jobserver};
use crate::tools::driver_arguments;
use crate::{job, llvm, wrapper};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use run::Event;
use stand_in::StandIn;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

pub use crate::limits::is_address_space_limited;
pub use crate::supervisor::crash::ran_out_of_memory;

const WRAPPER_NAME: &str = "clang-linker-wrapper";
/// Lists the builds that have handed a link over, so that none is handed it again.
const HANDED_OVER: &str = "OFFLINK_HANDED_OVER";

/// An in-process LTO linker for GPU offloading, in place of clang-linker-wrapper
#[derive(Parser)]
#[command(name = "offlink")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Do clang-linker-wrapper's job, with its options
    #[command(disable_help_flag = true)]
    Wrap {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Do the job of another program in the prefix
    #[command(skip)]
    StandIn(StandIn, Vec<OsString>),
    /// Print the folder that selects offlink: clang -B"$(offlink prefix)" ...
    Prefix,
    /// Run a build with offlink selected: offlink run -- make -j
    Run {
        #[arg(required = true, allow_hyphen_values = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<OsString>,
    },
    /// Link device code alone
    Link(Box<link::Link>),
    /// Run a job that --save-jobs wrote
    #[command(hide = true)]
    RunJob(run_job::RunJob),
    /// Be a worker of a link on Slurm
    #[command(hide = true)]
    ServeJobs(run_job::ServeJobs),
    /// List the device images of objects, archives and programs
    Inspect(inspect::Inspect),
    /// Write the device images of objects, archives and programs to files
    Extract(images::Extract),
    /// Package device images, as clang-offload-packager does
    Pack(images::Pack),
    /// Add packages to a host object or host bitcode, as -fembed-offload-object does
    Embed(images::Embed),
    /// Show a saved kernel report, or what the images of a program tell
    Report(report::Show),
    /// Show what got better and worse between two reports or programs
    Diff(report::Diff),
    /// Show or empty the slice cache
    #[command(subcommand)]
    Cache(cache::Action),
    /// Show which tools were found, and link a small program for each target
    Doctor(doctor::Doctor),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command
    Man {
        /// The folder for the pages, such as ~/.local/share/man/man1
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

/// Runs the command that the process's arguments give, and exits.
///
/// `shrink_allocator` is called before a second attempt at a link that has run out of address space.
///
/// # Safety
/// Call it first in `main`: the process has one thread and has opened no file.
pub unsafe fn main(shrink_allocator: fn()) -> ! {
    let args: Vec<OsString> = std::env::args_os().collect();
    let args = expand_for_link(args).unwrap_or_else(|error| std::process::exit(exit_status(Err(error))));
    let command = parse(&args);
    // What these start is to find the process, and make's jobserver, as they were.
    match &command {
        Command::Run { command } => {
            std::process::exit(run::build(command).unwrap_or_else(|error| exit_status(Err(error))))
        }
        Command::StandIn(stand_in, words) if !stand_in.takes(words) => {
            std::process::exit(exit_status(Err(stand_in.pass_on(words))))
        }
        _ => {}
    }
    // SAFETY: the caller's promise.
    unsafe { jobserver::join() };
    let work = || {
        if crash::is_low_memory_retry() {
            shrink_allocator();
        }
        execute_or_hand_over(&command, &args)
    };
    // SAFETY: nothing so far has started a thread.
    std::process::exit(match unsafe { supervisor::supervise(work) } {
        CommandOutcome::Exit(status) => status,
        CommandOutcome::HandOver(other) => fail(&command, hand_over(&other, &args)),
    })
}

fn execute_or_hand_over(command: &Command, args: &[OsString]) -> CommandOutcome {
    let Err(error) = execute(command, args) else { return CommandOutcome::Exit(0) };
    match able_build(&error) {
        Some(other) => CommandOutcome::HandOver(other),
        None => CommandOutcome::Exit(fail(command, error)),
    }
}

/// Reports `error`, and returns the status to exit with.
fn fail(command: &Command, error: Error) -> i32 {
    if matches!(command, Command::Wrap { .. } | Command::StandIn(..)) {
        run::note(Event::Failed);
    }
    exit_status(Err(error))
}

/// Other commands pass `@file` on, or expand it themselves.
fn expand_for_link(args: Vec<OsString>) -> Result<Vec<OsString>> {
    if args.get(1).is_some_and(|word| word == "link") { expand_response_files(&args) } else { Ok(args) }
}

fn definition() -> clap::Command {
    Cli::command().version(&*version().leak())
}

fn parse(args: &[OsString]) -> Command {
    // The host linker's words, `--` among them, must reach it untouched by clap.
    if let Some((stand_in, words)) = StandIn::called_by(args) {
        return Command::StandIn(stand_in, words.to_vec());
    }
    match args {
        [name, rest @ ..] if name.as_encoded_bytes().ends_with(WRAPPER_NAME.as_bytes()) => {
            Command::Wrap { args: rest.to_vec() }
        }
        [_, wrap, rest @ ..] if wrap == "wrap" => Command::Wrap { args: rest.to_vec() },
        _ => {
            let matches = definition().get_matches_from(args);
            Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command
        }
    }
}

fn version() -> String {
    format!("{} (LLVM {})", env!("CARGO_PKG_VERSION"), llvm::version())
}

fn execute(command: &Command, args: &[OsString]) -> Result<()> {
    match command {
        Command::Wrap { args } => wrap(args),
        Command::Prefix => print(&format!("{}\n", prefix::folder()?.display())),
        Command::StandIn(stand_in, words) => stand_in.link(words),
        Command::Run { .. } => unreachable!("it needs no supervisor, so `main` has run it"),
        Command::Link(link) => link.run(&args[2..]),
        Command::RunJob(job) => job.run(),
        Command::ServeJobs(worker) => worker.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Extract(extract) => extract.run(),
        Command::Pack(pack) => pack.run(),
        Command::Embed(embed) => embed.run(),
        Command::Report(show) => show.run(),
        Command::Diff(diff) => diff.run(),
        Command::Cache(action) => action.run(),
        Command::Doctor(doctor) => doctor.run(),
        Command::Completions { shell } => manual::completions(*shell),
        Command::Man { output } => manual::pages(output.as_deref()),
    }
}

fn wrap(words: &[OsString]) -> Result<()> {
    let mut args = wrapper_args::parse(&[&wrapper_args::words_of_environment()?, words].concat())?;
    wrapper_args::read_driver_words(&mut args, &driver_arguments());
    // With a host linker named, these are questions for it.
    let asks = |options: &[&str]| {
        args.host.linker.as_os_str().is_empty() && words.iter().any(|word| options.iter().any(|option| word == option))
    };
    let SessionOptions { llvm_options, pass_plugins, .. } = args.session_options()?;
    if llvm::asks_for_help(&llvm_options) {
        // LLVM prints its list, and ends the process.
        job::set_up_llvm(&pass_plugins, &llvm_options)
    } else if asks(&["--help", "-help", "--help-hidden", "-h"]) {
        print(&wrapper_args::help())
    } else if asks(&["--version", "-version", "-v"]) {
        print(&format!("offlink {}\n", version()))
    } else {
        wrapper::run(&args).map(|offloads| run::note(if offloads { Event::Linked } else { Event::NoDeviceCode }))
    }
}

/// The LLVM majors of the builds that have had this link, this one's included.
fn tried_builds() -> String {
    format!("{} {}", std::env::var(HANDED_OVER).unwrap_or_default(), llvm::MAJOR)
}

/// A build that can take the inputs that `error` is about, if one is installed beside this one.
fn able_build(error: &Error) -> Option<PathBuf> {
    let tried = tried_builds();
    let is_new = |major: &u32| !tried.split(' ').any(|earlier| earlier == major.to_string());
    error.suitable_llvm_majors().into_iter().filter(is_new).find_map(build_beside)
}

/// Becomes the `other` build, with the same command, or returns why it could not.
fn hand_over(other: &Path, args: &[OsString]) -> Error {
    let mut command = std::process::Command::new(other);
    Error::io(other)(command.arg0(&args[0]).args(&args[1..]).env(HANDED_OVER, tried_builds()).exec())
}

fn build_beside(major: u32) -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.with_file_name(format!("offlink-{major}"))).filter(|path| path.is_file())
}

fn exit_status(result: Result<()>) -> i32 {
    let Err(error) = result else { return 0 };
    drop(writeln!(std::io::stderr(), "offlink: error: {error}"));
    1
}

fn print(text: &str) -> Result<()> {
    write_atomically(Path::new("-"), text.as_bytes())
}
