//! The supervisor: the first process of the command. It forks a child that does the link, and cleans up after that
//! child.
//!
//! LLVM may abort or fault on damaged bitcode, and nothing can be trusted in a process after that. So a child links.
//! The child [tells](pipe) the supervisor what it is working on, and which files to remove if the child dies. The
//! supervisor holds make's jobserver tokens for the child, handles interrupts, and starts another child if a [crash]
//! calls for another attempt.

pub mod crash;
pub mod forwarding;
pub mod jobserver;
mod orphans;
mod pipe;
mod signals;

pub use orphans::TIME_TO_STOP;

use self::jobserver::HeldTokens;
use crate::limits;
use crash::Attempt;
use pipe::{MessageKind, SupervisorEnd};
use rustix::process::{self, Pid, Signal, WaitOptions};
use signals::{AllSignalsBlocked, ChildSlot};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Once, OnceLock};

/// The signals with which terminals, build tools and batch systems end a program.
const INTERRUPTS: [Signal; 8] =
    [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::ALARM, Signal::USR1, Signal::USR2, Signal::XCPU];

static CALLER: OnceLock<u32> = OnceLock::new();
static CHILD: ChildSlot = ChildSlot::empty();
/// This flag is true in the supervisor from a fork until the supervisor has cleaned up after that child. It is never
/// true in a child.
static DEFERS_INTERRUPTS: AtomicBool = AtomicBool::new(false);
/// The last interrupt that was deferred, or zero.
static DEFERRED_INTERRUPT: AtomicI32 = AtomicI32::new(0);

/// How the work of a command ends.
pub enum CommandOutcome {
    Exit(i32),
    /// This other program, the build of offlink for another LLVM version, is to run the command.
    HandOver(PathBuf),
}

/// What the supervisor knows from a child's messages.
#[derive(Default)]
struct ChildState {
    temporaries: Vec<PathBuf>,
    /// The activities that have begun and not ended, the oldest first.
    activities: Vec<Vec<u8>>,
    crash_message: Vec<u8>,
    hand_over: Option<PathBuf>,
    has_distributor: bool,
    tokens: HeldTokens,
}

/// Returns the ID of the process that started offlink.
pub fn calling_process() -> u32 {
    *CALLER.get_or_init(std::os::unix::process::parent_id)
}

/// Runs `work` in a child process, and returns its outcome in the original process. By then no child is left, and
/// signals act as they did before the call.
///
/// After [`CommandOutcome::HandOver`], the original process can therefore `exec` the other program. That program keeps
/// the process ID to which clang or the build tool will send signals.
///
/// # Safety
/// The process has one thread.
pub unsafe fn supervise(work: impl FnOnce() -> CommandOutcome) -> CommandOutcome {
    // The child's own parent is the supervisor, so the caller is recorded before the fork.
    calling_process();
    let inherited_children = orphans::inherited_children();
    let mut attempt = Attempt::default();
    let mut cause_of_fallback = String::new();

    let outcome = loop {
        // SAFETY: the caller guarantees one thread, and the supervisor starts no other.
        let Some((child, pipe)) = (unsafe { fork() }) else {
            crash::install_handlers(attempt);
            let outcome = work();
            if pipe::is_supervised() {
                exit_child(outcome);
            }
            break outcome;
        };

        let mut state = read_messages(pipe);
        let status = reap(child);
        clean_up(&mut state, status, &inherited_children);
        match status.code() {
            Some(crash::RETRY_AS_ONE_MODULE) => {
                attempt.is_one_module = true;
                cause_of_fallback = String::from_utf8_lossy(&state.crash_message).into_owned();
            }
            Some(crash::RETRY_IN_LESS_MEMORY) => attempt.saves_memory = true,
            _ => break report_last_attempt(state, status),
        }
    };

    if !cause_of_fallback.is_empty() {
        explain_fallback(&outcome, &cause_of_fallback);
    }
    outcome
}

/// Forks. Returns the child and the pipes to it in the supervisor, and `None` in the process that is to do the work.
///
/// If files or processes have run out, the original process does the work, with no one to clean up after a crash.
///
/// # Safety
/// The process has one thread.
unsafe fn fork() -> Option<(Pid, SupervisorEnd)> {
    let (child_end, supervisor_end) = pipe::open().ok()?;
    // No signal may arrive between the fork and the moment when the supervisor's handler knows the child.
    let _blocked = AllSignalsBlocked::new();
    let supervisor = process::getpid();
    // Tools that outlive the child become ours to stop.
    _ = process::set_child_subreaper(Some(supervisor));
    // If the caller ignores SIGCHLD, the kernel would reap children before their status is read.
    signals::restore_default_action(Signal::CHILD.as_raw());

    // Only libc's `fork` keeps libc's own state valid in the child, so rustix has none for us.
    // SAFETY: with one thread, the child of a fork may do anything.
    let forked = unsafe { libc::fork() };
    if forked < 0 {
        return None;
    }
    // `fork` returns 0 in the child, which is no `Pid`. So only the supervisor takes this branch.
    if let Some(child) = Pid::from_raw(forked) {
        defer_interrupts(child);
        return Some((child, supervisor_end));
    }

    _ = process::set_parent_process_death_signal(Some(Signal::KILL));
    if process::getppid() != Some(supervisor) {
        // The supervisor died before the death signal was set.
        signal_hook::low_level::exit(1);
    }
    child_end.connect();
    None
}

/// Makes an interrupt kill `child`, and leave the supervisor alive to clean up.
fn defer_interrupts(child: Pid) {
    static INSTALL_HANDLER: Once = Once::new();
    CHILD.set(Some(child));
    DEFERS_INTERRUPTS.store(true, SeqCst);
    // SAFETY: `handle_interrupt` only uses atomics and calls `kill`, `signal` and `raise`.
    INSTALL_HANDLER.call_once(|| unsafe { signals::handle_unless_ignored(INTERRUPTS, handle_interrupt) });
}

/// Handles an interrupt. The handler stays installed, and the child of a retry inherits it. So the handler takes the
/// signal's default action whenever there is no child to clean up after.
fn handle_interrupt(signal: Signal) {
    if DEFERS_INTERRUPTS.load(SeqCst) {
        DEFERRED_INTERRUPT.store(signal.as_raw(), SeqCst);
        CHILD.send(Signal::KILL);
    } else {
        signals::raise_with_default_action(signal.as_raw());
    }
}

fn exit_child(outcome: CommandOutcome) -> ! {
    match outcome {
        CommandOutcome::Exit(code) => std::process::exit(code),
        CommandOutcome::HandOver(program) => {
            pipe::send(MessageKind::HandOver, program.as_os_str().as_bytes());
            std::process::exit(1)
        }
    }
}

/// Serves the child's messages until its end of the pipe closes, which is when it exits.
fn read_messages(mut pipe: SupervisorEnd) -> ChildState {
    let mut state = ChildState::default();
    while let Ok((kind, payload)) = pipe.receive() {
        match kind {
            MessageKind::RemoveOnCrash => state.temporaries.push(OsString::from_vec(payload).into()),
            MessageKind::ActivityBegun => state.activities.push(payload),
            MessageKind::ActivityEnded => state.activities.retain(|activity| *activity != payload),
            MessageKind::CrashMessage => state.crash_message.extend(payload),
            MessageKind::HandOver => state.hand_over = Some(OsString::from_vec(payload).into()),
            MessageKind::DistributorStarted => state.has_distributor = true,
            MessageKind::AcquireToken => pipe.answer(state.tokens.try_acquire_one()),
            MessageKind::ReleaseToken => state.tokens.release_one(),
        }
    }
    state
}

fn reap(child: Pid) -> ExitStatus {
    // Once the child is reaped its ID may be reused, so the handler must not signal it any more.
    CHILD.set(None);
    match process::waitpid(Some(child), WaitOptions::empty()) {
        Ok(Some((_, status))) => ExitStatus::from_raw(status.as_raw()),
        _ => ExitStatus::default(),
    }
}

/// Frees what a reaped child has left behind. Does not return if an interrupt has stopped the link.
fn clean_up(state: &mut ChildState, status: ExitStatus, inherited_children: &[Pid]) {
    // The child has died if a signal has killed it, which leaves no exit code, or if its crash handler has ended it.
    let has_died = status.code().is_none_or(|code| crash::EXIT_CODES.contains(&code));
    if has_died {
        orphans::stop_all(inherited_children, state.has_distributor);
        state.remove_temporaries();
    }
    // Dropping the tokens gives them back to make.
    state.tokens = HeldTokens::default();

    DEFERS_INTERRUPTS.store(false, SeqCst);
    let interrupt = DEFERRED_INTERRUPT.load(SeqCst);
    // An interrupt that comes when the link is complete has nothing left to stop.
    if interrupt != 0 && (has_died || state.hand_over.is_some()) {
        print(&format!("interrupted{}", state.activity_clause()));
        signals::raise_with_default_action(interrupt);
        // The first process of a container is not ended by its own signal. It exits with the status that a shell
        // reports for that signal.
        signal_hook::low_level::exit(128 + interrupt);
    }
}

/// Prints the error that the last child could not print itself, if any, and returns how the command ends.
fn report_last_attempt(state: ChildState, status: ExitStatus) -> CommandOutcome {
    if let Some(signal) = status.signal() {
        let hint = if signal == Signal::KILL.as_raw() { "; if memory ran out, lower --wrapper-jobs" } else { "" };
        print(&format!("error: killed by signal {signal}{}{hint}", state.activity_clause()));
    }
    match status.code() {
        Some(crash::OUT_OF_MEMORY) => {
            let hint = if limits::is_address_space_limited() { "; raise `ulimit -v` or `ulimit -d`" } else { "" };
            print(&format!("error: out of memory{}{hint}", state.activity_clause()));
            CommandOutcome::Exit(1)
        }
        Some(crash::CRASHED) | None => CommandOutcome::Exit(1),
        Some(code) => match state.hand_over {
            Some(program) => CommandOutcome::HandOver(program),
            None => CommandOutcome::Exit(code),
        },
    }
}

/// Tells why the link was retried as one module. The wording depends on whether the retry has helped.
fn explain_fallback(outcome: &CommandOutcome, cause: &str) {
    match outcome {
        CommandOutcome::Exit(0) => print(&format!("warning: {}: {cause}", crash::FALLBACK_WARNING)),
        _ => print(&format!("note: that was a second attempt, as one module. The first one failed with: {cause}")),
    }
}

fn print(message: &str) {
    drop(std::io::stderr().write_all(format!("offlink: {message}\n").as_bytes()));
}

impl ChildState {
    fn remove_temporaries(&self) {
        for path in &self.temporaries {
            drop(if path.is_file() { std::fs::remove_file(path) } else { std::fs::remove_dir_all(path) });
        }
    }

    /// Returns " while ..." for the activity that the child had been at longest, or nothing if it had none.
    fn activity_clause(&self) -> String {
        match self.activities.first() {
            Some(activity) => format!(" while {}", String::from_utf8_lossy(activity)),
            None => String::new(),
        }
    }
}
