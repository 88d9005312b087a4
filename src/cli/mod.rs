//! The `offlink` program: parses its command line, and runs the subcommand.
//!
//! LLVM may abort on damaged input. So most subcommands run in a child process. The parent, which is called the
//! supervisor, cleans up and reports the crash.
//!
//! Each build of offlink works with one major version of LLVM. A link whose inputs need another version is *handed
//! over* to the build for that version. If there is no such build, the link is *passed on* to the program that offlink
//! replaces.

mod cache;
mod doctor;
mod hand_over;
mod images;
mod inspect;
mod link;
mod link_call;
mod link_output;
mod manual;
mod pass_on;
mod prefix;
mod real_program;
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
use link_call::LinkCall;
use run::LinkEvent;
use stand_in::StandIn;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use crate::limits::is_address_space_limited;
pub use crate::supervisor::crash::ran_out_of_memory;

const WRAPPER_NAME: &str = "clang-linker-wrapper";

/// An in-process LTO linker for GPU offloading, in place of clang-linker-wrapper
#[derive(Parser)]
#[command(name = "offlink")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Act as clang-linker-wrapper: link device code, register it and run the host linker
    #[command(disable_help_flag = true)]
    Wrap {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Act as lld or clang-nvlink-wrapper, with these arguments
    #[command(skip)]
    StandIn(StandIn, Vec<OsString>),
    /// Print the directory that selects offlink: clang -B"$(offlink prefix)" ...
    Prefix,
    /// Run a build with offlink selected: offlink run -- make -j
    Run {
        /// The build command and its arguments
        #[arg(required = true, allow_hyphen_values = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<OsString>,
    },
    /// Link device code for one target, with no host link
    Link(Box<link::Link>),
    /// Compile one job file, from a distributor or from --save-jobs
    #[command(hide = true)]
    RunJob(run_job::RunJob),
    /// Compile the jobs of a link, as a worker on Slurm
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
    /// Show a saved kernel report, or report on the kernels of a linked program
    Report(report::Show),
    /// Compare the kernels of two reports or programs
    Diff(report::Diff),
    /// Show or clear the cache of compiled device code
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    /// Show which tools were found, and link a small program for each target
    Doctor(doctor::Doctor),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command
    Man {
        /// Write the pages to this directory, such as ~/.local/share/man/man1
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
    let argv = match expand_link_response_files(std::env::args_os().collect()) {
        Ok(argv) => argv,
        Err(error) => std::process::exit(print_error(error)),
    };
    let command = parse_command(&argv);

    // These two cases start another program, which must find the process and make's jobserver untouched.
    match &command {
        Command::Run { command } => std::process::exit(run::run_build(command).unwrap_or_else(print_error)),
        Command::StandIn(stand_in, arguments) if !stand_in.handles(arguments) => {
            std::process::exit(print_error(stand_in.exec_real_program(arguments)))
        }
        _ => {}
    }

    // A response file may be a pipe, which can be read only once, and both the child and this process need it.
    let command = match command.with_response_files_expanded() {
        Ok(command) => command,
        Err(error) => {
            run::log_event(LinkEvent::Failed);
            std::process::exit(print_error(error))
        }
    };

    // SAFETY: the caller guarantees that the process has one thread, and it has no file open.
    unsafe { jobserver::join() };
    let work = || {
        if crash::is_low_memory_retry() {
            shrink_allocator();
        }
        execute_or_hand_over(&command, &argv)
    };
    // SAFETY: nothing so far has started a thread.
    let status = match unsafe { supervisor::supervise(work) } {
        CommandOutcome::Exit(status) => status,
        CommandOutcome::HandOver(program) => report_failure(&command, exec_other_program(&program, &command, &argv)),
    };
    std::process::exit(status)
}

impl Command {
    /// Expands each `@file` if the command is a link that clang has started.
    fn with_response_files_expanded(self) -> Result<Self> {
        Ok(match self {
            Self::Wrap { args } => Self::Wrap { args: expand_response_files(&args)? },
            Self::StandIn(stand_in, arguments) => Self::StandIn(stand_in, expand_response_files(&arguments)?),
            other => other,
        })
    }

    /// Returns the call, if the command is a link in which offlink replaces one of clang's programs.
    fn as_link_call(&self) -> Option<LinkCall<'_>> {
        match self {
            Self::Wrap { args } => Some(LinkCall::wrapper(args)),
            Self::StandIn(stand_in, arguments) => Some(LinkCall::direct(*stand_in, arguments)),
            _ => None,
        }
    }
}

/// Runs `command`. If it fails on inputs from another LLVM, asks for a program that can read them to be run.
fn execute_or_hand_over(command: &Command, argv: &[OsString]) -> CommandOutcome {
    let Err(error) = execute(command, argv) else { return CommandOutcome::Exit(0) };
    match choose_other_program(command, error) {
        Ok(program) => CommandOutcome::HandOver(program),
        Err(error) => CommandOutcome::Exit(report_failure(command, error)),
    }
}

/// Returns the program that can do what `command` has failed at with `error`: another build of offlink, or else the
/// program that offlink replaces. If there is none, returns the error to report.
fn choose_other_program(command: &Command, error: Error) -> Result<PathBuf> {
    let Some(call) = command.as_link_call() else { return hand_over::find_build_for(&error).ok_or(error) };
    let error = call.root_cause(error);
    match hand_over::find_build_for(&error) {
        Some(build) => Ok(build),
        None => pass_on::prepare(&call, error),
    }
}

/// Replaces this process with the `program` that [`choose_other_program`] has chosen. Returns only if that fails.
fn exec_other_program(program: &Path, command: &Command, argv: &[OsString]) -> Error {
    match command.as_link_call() {
        Some(call) if !hand_over::is_build(program) => pass_on::exec(program, &call, argv),
        _ => hand_over::exec(program, argv),
    }
}

/// Prints `error`, and returns the status to exit with. If the command is a link that clang has started, the failure is
/// also logged for the count that `offlink run` prints.
fn report_failure(command: &Command, error: Error) -> i32 {
    if command.as_link_call().is_some() {
        run::log_event(LinkEvent::Failed);
    }
    print_error(error)
}

/// Expands each `@file` if the subcommand is `link`. The other subcommands pass `@file` on, or expand it themselves.
fn expand_link_response_files(argv: Vec<OsString>) -> Result<Vec<OsString>> {
    if argv.get(1).is_some_and(|subcommand| subcommand == "link") { expand_response_files(&argv) } else { Ok(argv) }
}

fn clap_command() -> clap::Command {
    Cli::command().version(&*version().leak())
}

/// Chooses the command from the program's name and its arguments. Exits if clap finds an error or prints the help.
fn parse_command(argv: &[OsString]) -> Command {
    // A linker's arguments, `--` among them, must reach that linker unchanged, so clap never sees them.
    if let Some((stand_in, arguments)) = StandIn::from_argv(argv) {
        return Command::StandIn(stand_in, arguments.to_vec());
    }
    match argv {
        [name, rest @ ..] if name.as_encoded_bytes().ends_with(WRAPPER_NAME.as_bytes()) => {
            Command::Wrap { args: rest.to_vec() }
        }
        [_, subcommand, rest @ ..] if subcommand == "wrap" => Command::Wrap { args: rest.to_vec() },
        _ => {
            let matches = clap_command().get_matches_from(argv);
            Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command
        }
    }
}

fn version() -> String {
    format!("{} (LLVM {})", env!("CARGO_PKG_VERSION"), llvm::version())
}

fn execute(command: &Command, argv: &[OsString]) -> Result<()> {
    match command {
        Command::Wrap { args } => run_wrapper(args),
        Command::Prefix => print(&format!("{}\n", prefix::find_or_create()?.display())),
        Command::StandIn(stand_in, arguments) => stand_in.link(arguments),
        Command::Run { .. } => unreachable!("`offlink run` needs no supervisor, so `main` has run it"),
        Command::Link(link) => link.run(&argv[2..]),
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
        Command::Completions { shell } => manual::print_completions(*shell),
        Command::Man { output } => manual::write_pages(output.as_deref()),
    }
}

/// Acts as `clang-linker-wrapper`: links, or answers `--help` or `--version`.
fn run_wrapper(arguments: &[OsString]) -> Result<()> {
    let mut args = wrapper_args::parse(&[&wrapper_args::args_from_environment()?, arguments].concat())?;
    let driver_arguments = driver_arguments();
    wrapper_args::add_record_options_from_driver(&mut args, &driver_arguments);
    crate::args::add_rocm_paths_from_driver(&mut args.session, &driver_arguments);

    let SessionOptions { llvm_options, pass_plugins, .. } = args.session_options()?;
    if llvm::asks_for_help(&llvm_options) {
        // LLVM prints its list of options, and ends the process.
        return job::set_up_llvm(&pass_plugins, &llvm_options);
    }

    // If a host linker is named, `--help` and `--version` are questions for that linker.
    if args.host.linker.as_os_str().is_empty() {
        if contains_any(arguments, &["--help", "-help", "--help-hidden", "-h"]) {
            return print(&wrapper_args::help());
        }
        if contains_any(arguments, &["--version", "-version", "-v"]) {
            return print(&format!("offlink {}\n", version()));
        }
    }

    LinkCall::wrapper(arguments).check_inputs_before_warning(&args)?;
    let had_device_code = wrapper::run(&args)?;
    run::log_event(if had_device_code { LinkEvent::Linked } else { LinkEvent::NoDeviceCode });
    Ok(())
}

fn contains_any(arguments: &[OsString], options: &[&str]) -> bool {
    arguments.iter().any(|argument| options.iter().any(|option| argument == option))
}

/// Prints `error` to standard error, and returns the status to exit with.
fn print_error(error: Error) -> i32 {
    let _ = writeln!(std::io::stderr(), "offlink: error: {error}");
    1
}

fn print_warning(text: &str) {
    drop(std::io::stderr().write_all(format!("offlink: warning: {text}\n").as_bytes()));
}

/// Writes `text` to standard output.
fn print(text: &str) -> Result<()> {
    write_atomically(Path::new("-"), text.as_bytes())
}
