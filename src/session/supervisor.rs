//! The first process of the command, which forks the one that links and cleans up after it.
//!
//! LLVM may abort or fault on damaged bitcode, and nothing can be trusted in a process after that. So a child links,
//! and [tells](super::notes) the supervisor what it is working on and which files to remove should it die. The
//! supervisor holds make's tokens for it, takes the signals, and starts another child if a [crash](super::crash) calls
//! for another attempt.

use super::crash::{self, Attempt};
use super::jobserver::HeldTokens;
use super::notes::{self, FromLink};
use super::{limits, orphans};
use std::ffi::{OsString, c_int};
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// The signals with which terminals, build tools and batch systems end a program.
const INTERRUPTS: [c_int; 8] = [
    libc::SIGINT,
    libc::SIGTERM,
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGALRM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGXCPU,
];

static CALLER: OnceLock<u32> = OnceLock::new();
/// Zero unless there is a child that has not been reaped.
static CHILD: AtomicI32 = AtomicI32::new(0);
static INTERRUPT: AtomicI32 = AtomicI32::new(0);

/// How the work of a command ends.
pub enum Ending {
    Exit(i32),
    /// This other program is to run the command.
    HandOver(PathBuf),
}

/// What the supervisor knows from a child's notes.
#[derive(Default)]
struct Record {
    temporaries: Vec<PathBuf>,
    /// Those that have begun and not ended, the oldest first.
    activities: Vec<Vec<u8>>,
    crash_message: Vec<u8>,
    hand_over: Option<PathBuf>,
    has_distributor: bool,
    tokens: HeldTokens,
}

/// The process that started offlink.
pub fn calling_process() -> u32 {
    *CALLER.get_or_init(std::os::unix::process::parent_id)
}

/// Runs `work` in a child process, and returns in the original one, with no child left and the signals as they were.
///
/// So a program that is handed the link takes the place of the process that the caller started and will signal.
///
/// # Safety
/// The process has one thread.
pub unsafe fn supervise(work: impl FnOnce() -> Ending) -> Ending {
    calling_process();
    let inherited_children = orphans::inherited_children();
    let mut attempt = Attempt::default();
    let mut cause_of_fallback = String::new();
    loop {
        // SAFETY: the caller's promise. The supervisor starts no thread.
        let Some((child, from_link)) = (unsafe { fork() }) else {
            crash::catch_crashes(attempt);
            let ending = work();
            if notes::is_supervised() {
                end_child(ending);
            }
            return explain_fallback(ending, &cause_of_fallback);
        };
        let mut record = listen(from_link);
        let status = reap(child);
        let exit_code = if libc::WIFEXITED(status) { Some(libc::WEXITSTATUS(status)) } else { None };
        let has_died = exit_code.is_none_or(|code| crash::EXIT_CODES.contains(&code));
        if has_died {
            orphans::stop_all(&inherited_children, record.has_distributor);
            record.remove_temporaries();
        }
        record.tokens = HeldTokens::default();
        handle_interrupts(libc::SIG_DFL);
        // An interrupt that comes when the link is complete has nothing left to stop.
        if has_died || record.hand_over.is_some() {
            die_if_interrupted(&record);
        }
        let ending = match exit_code {
            Some(crash::RETRY_AS_ONE_MODULE) => {
                attempt.is_one_module = true;
                cause_of_fallback = String::from_utf8_lossy(&record.crash_message).into_owned();
                continue;
            }
            Some(crash::RETRY_IN_LESS_MEMORY) => {
                attempt.saves_memory = true;
                continue;
            }
            Some(crash::OUT_OF_MEMORY) => {
                let hint = if limits::is_address_space_limited() { "; raise `ulimit -v` or `ulimit -d`" } else { "" };
                say(&format!("error: out of memory{}{hint}", record.oldest_activity()));
                Ending::Exit(1)
            }
            Some(crash::CRASHED) => Ending::Exit(1),
            Some(code) => record.hand_over.map_or(Ending::Exit(code), Ending::HandOver),
            None => {
                let signal = libc::WTERMSIG(status);
                let hint = if signal == libc::SIGKILL { "; if memory ran out, lower --wrapper-jobs" } else { "" };
                say(&format!("error: killed by signal {signal}{}{hint}", record.oldest_activity()));
                Ending::Exit(1)
            }
        };
        return explain_fallback(ending, &cause_of_fallback);
    }
}

/// Returns the child and the pipes to it in the supervisor, and nothing in the process that is to do the work.
///
/// # Safety
/// The process has one thread.
unsafe fn fork() -> Option<(libc::pid_t, FromLink)> {
    // Out of files or processes, we link all the same, with no one to clean up after a crash.
    let (to_supervisor, from_link) = notes::channel().ok()?;
    // SAFETY: with one thread, the child of a fork may do anything. The other calls take no pointers but to our locals.
    unsafe {
        let mut all_signals = std::mem::zeroed();
        let mut blocked_before = std::mem::zeroed();
        libc::sigfillset(&mut all_signals);
        libc::sigprocmask(libc::SIG_BLOCK, &all_signals, &mut blocked_before);
        // Tools that outlive the child become ours to stop.
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        // If the caller ignores SIGCHLD, the kernel would reap children before their status is read.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let supervisor = libc::getpid();
        let child = libc::fork();
        if child > 0 {
            CHILD.store(child, SeqCst);
            handle_interrupts(stop_child as *const () as usize);
        } else if child == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            if libc::getppid() != supervisor {
                libc::_exit(1);
            }
            to_supervisor.connect();
        }
        libc::sigprocmask(libc::SIG_SETMASK, &blocked_before, std::ptr::null_mut());
        if child > 0 { Some((child, from_link)) } else { None }
    }
}

fn end_child(ending: Ending) -> ! {
    match ending {
        Ending::Exit(code) => std::process::exit(code),
        Ending::HandOver(program) => {
            notes::send(notes::HAND_OVER, program.as_os_str().as_bytes());
            std::process::exit(1)
        }
    }
}

/// A signal that is ignored, as under nohup, stays so.
fn handle_interrupts(handler: libc::sighandler_t) {
    for signal in INTERRUPTS {
        // SAFETY: the pointer is to a local, and the handler is the default one or `stop_child`, which is signal-safe.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut current);
            if current.sa_sigaction != libc::SIG_IGN {
                libc::signal(signal, handler);
            }
        }
    }
}

extern "C" fn stop_child(signal: c_int) {
    INTERRUPT.store(signal, SeqCst);
    if let child @ 1.. = CHILD.load(SeqCst) {
        // SAFETY: takes no pointer, and the child has not been reaped.
        unsafe { libc::kill(child, libc::SIGKILL) };
    }
}

/// Returns when the child's end of the pipe closes, which is when it exits.
fn listen(mut from_link: FromLink) -> Record {
    let mut record = Record::default();
    while let Ok((kind, text)) = from_link.receive() {
        match kind {
            notes::REMOVE => record.temporaries.push(OsString::from_vec(text).into()),
            notes::BEGUN => record.activities.push(text),
            notes::ENDED => record.activities.retain(|activity| *activity != text),
            notes::CRASH_MESSAGE => record.crash_message.extend(text),
            notes::HAND_OVER => record.hand_over = Some(OsString::from_vec(text).into()),
            notes::DISTRIBUTOR => record.has_distributor = true,
            notes::TAKE_TOKEN => from_link.answer(record.tokens.try_take_one()),
            notes::RETURN_TOKEN => record.tokens.return_one(),
            _ => unreachable!("the child is a fork of this process, and sends no other notes"),
        }
    }
    record
}

/// Returns the child's wait status.
fn reap(child: libc::pid_t) -> c_int {
    CHILD.store(0, SeqCst);
    let mut status = 0;
    // SAFETY: the pointer is to a local.
    unsafe { libc::waitpid(child, &mut status, 0) };
    status
}

/// The signal's handler must be the default one by now.
fn die_if_interrupted(record: &Record) {
    if let signal @ 1.. = INTERRUPT.load(SeqCst) {
        say(&format!("interrupted{}", record.oldest_activity()));
        // SAFETY: neither call takes a pointer.
        unsafe {
            libc::raise(signal);
            // The first process of a container is not ended by its own signal.
            libc::_exit(128 + signal)
        }
    }
}

/// Only now is it known whether linking as one module has helped. `cause` is empty if that was not tried.
fn explain_fallback(ending: Ending, cause: &str) -> Ending {
    if !cause.is_empty() {
        match ending {
            Ending::Exit(0) => say(&format!("warning: {}: {cause}", crash::FALLBACK_WARNING)),
            _ => say(&format!("note: that was a second attempt, as one module. The first one failed with: {cause}")),
        }
    }
    ending
}

fn say(message: &str) {
    drop(std::io::stderr().write_all(format!("offlink: {message}\n").as_bytes()));
}

impl Record {
    fn remove_temporaries(&self) {
        for path in &self.temporaries {
            drop(if path.is_file() { std::fs::remove_file(path) } else { std::fs::remove_dir_all(path) });
        }
    }

    /// " while ...", for the work that the child had been at longest.
    fn oldest_activity(&self) -> String {
        match self.activities.first() {
            Some(activity) => format!(" while {}", String::from_utf8_lossy(activity)),
            None => String::new(),
        }
    }
}
