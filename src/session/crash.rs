//! Turns a crash or an interrupt into a message and a clean exit.
//!
//! LLVM may abort or fault on damaged bitcode, and nothing can be trusted in a process after that.
//! So [`supervise`] forks. The child links, and tells the parent through a pipe what it is working on and
//! which files to remove should it die. The parent only waits, and cleans up. If the child crashed where
//! slicing may be at fault, the parent starts another, which links as one module.

use crate::llvm;
use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::io::{PipeReader, PipeWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use tempfile::NamedTempFile;

const INTERRUPTS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
const FAULTS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT, libc::SIGTRAP];
/// The child's exit status after it has reported a crash.
const CRASHED: c_int = 70;
/// The same, when another child is to try without slicing.
const TRY_AGAIN: c_int = 71;

/// Starts the warning that a sliced link is done again. The cause follows.
pub const FALLBACK_WARNING: &str = "linking as one module";

/// Each note to the parent is one of these, some bytes and a NUL.
const REMOVE: u8 = b'r';
const BEGUN: u8 = b'b';
const ENDED: u8 = b'e';
/// Keeps a note within what a pipe takes in one piece.
const LONGEST_ACTIVITY: usize = 1024;
/// Random letters and digits.
const UNGUESSABLE_NAME: usize = 16;

static TO_PARENT: OnceLock<PipeWriter> = OnceLock::new();
static LAST_WORDS: OnceLock<String> = OnceLock::new();
static CALLER: OnceLock<u32> = OnceLock::new();
static CHILD: AtomicI32 = AtomicI32::new(0);
static INTERRUPT: AtomicI32 = AtomicI32::new(0);
static IS_SECOND_TRY: AtomicBool = AtomicBool::new(false);
static SECOND_TRY_FORBIDDEN: AtomicBool = AtomicBool::new(false);

type Rewording<'a> = &'a dyn Fn(String) -> String;

thread_local! {
    /// Invariant: points at text that the innermost running `during` borrows.
    static ACTIVITY: Cell<*const str> = const { Cell::new("offlink crashed") };
    /// Invariant: points at what the innermost running `with_rewording` borrows.
    static REWORDING: Cell<Option<*const Rewording<'static>>> = const { Cell::new(None) };
    static DESERVES_SECOND_TRY: Cell<bool> = const { Cell::new(false) };
    static TOLERATES_PANICS: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`. If it crashes, the message starts with `blame`.
pub fn during<T>(blame: &str, work: impl FnOnce() -> T) -> T {
    struct Restore(*const str);
    impl Drop for Restore {
        fn drop(&mut self) {
            ACTIVITY.set(self.0);
        }
    }
    let _outer = Restore(ACTIVITY.replace(blame));
    work()
}

/// Like [`during`], for long work: `activity`, such as "compiling x", is also named if the link is stopped from outside.
pub fn while_busy<T>(activity: &str, work: impl FnOnce() -> T) -> T {
    let told = &activity.as_bytes()[..activity.floor_char_boundary(LONGEST_ACTIVITY)];
    tell_parent(BEGUN, told);
    let result = during(activity, work);
    tell_parent(ENDED, told);
    result
}

/// Runs `work`. If LLVM gives up, its reason goes through `reword`.
pub fn with_rewording<T>(reword: Rewording, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<*const Rewording<'static>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            REWORDING.set(self.0);
        }
    }
    let _outer = Restore(REWORDING.replace(Some(std::ptr::from_ref(&reword).cast())));
    work()
}

/// Runs `work`. If it crashes and `is_wanted`, the whole command runs again, and [`is_second_try`] then holds.
pub fn with_second_try<T>(is_wanted: bool, work: impl FnOnce() -> T) -> T {
    let outer = DESERVES_SECOND_TRY.replace(is_wanted);
    let result = work();
    DESERVES_SECOND_TRY.set(outer);
    result
}

/// For a thread that catches its panics, and whose work the link can do without. They are not shown.
pub fn tolerate_panics() {
    TOLERATES_PANICS.set(true);
}

/// Has `text` written to standard output if this process crashes.
pub fn leave_last_words(text: String) {
    LAST_WORDS.get_or_init(|| text);
}

pub fn is_second_try() -> bool {
    IS_SECOND_TRY.load(SeqCst)
}

/// For a command that reads a pipe, which would give a second try nothing.
pub fn forbid_second_try() {
    SECOND_TRY_FORBIDDEN.store(true, SeqCst);
}

/// Has the file or folder at `path` removed if this process dies before the link ends.
pub fn remove_on_crash(path: &Path) {
    tell_parent(REMOVE, path.as_os_str().as_bytes());
}

/// Makes a file or a folder with `create`, under a new name in `folder`. It is removed if this process dies.
pub fn make_temporary<T>(
    folder: &Path,
    prefix: &str,
    create: impl Fn(&Path) -> std::io::Result<T>,
) -> std::io::Result<NamedTempFile<T>> {
    // The parent is told first, since another thread may crash at any moment. So the name must be no one else's.
    tempfile::Builder::new().prefix(prefix).rand_bytes(UNGUESSABLE_NAME).make_in(folder, |path| {
        remove_on_crash(path);
        create(path)
    })
}

fn tell_parent(kind: u8, bytes: &[u8]) {
    if let Some(mut pipe) = TO_PARENT.get() {
        // A NUL from the input must not start a note of its own.
        let note: Vec<u8> = [kind].iter().chain(bytes).copied().filter(|&byte| byte != 0).chain([0]).collect();
        drop(pipe.write_all(&note));
    }
}

/// The process that started offlink.
pub fn calling_process() -> u32 {
    *CALLER.get_or_init(std::os::unix::process::parent_id)
}

/// Runs `work` in a child process, and exits with the status that it returns.
///
/// # Safety
/// The process has one thread.
pub unsafe fn supervise(work: impl FnOnce() -> i32) -> ! {
    calling_process();
    // SAFETY: the caller's promise; a parent that has watched a child still has one thread.
    while let Some((child, from_child)) = unsafe { fork() } {
        watch(child, from_child);
        IS_SECOND_TRY.store(true, SeqCst);
    }
    // SAFETY: the calls take no pointers but to our own locals, and the handlers make only calls that are safe there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = report_fault as *const () as usize;
        // Rust gives each thread a second stack, so an overflow of the first can be reported too.
        action.sa_flags = libc::SA_ONSTACK;
        for signal in FAULTS {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
        // A write past the limit on file size then fails as on a full disk. Tools would inherit `SIG_IGN`.
        libc::signal(libc::SIGXFSZ, do_nothing as *const () as usize);
    }
    std::panic::set_hook(Box::new(|panic| {
        if !TOLERATES_PANICS.get() {
            die(format!("internal error: {panic}").replace('\n', " ").as_bytes())
        }
    }));
    llvm::on_fatal_error(report_fatal_error);
    std::process::exit(work())
}

/// Returns the child and the pipe from it in the parent, and nothing in the process that is to do the work.
///
/// # Safety
/// The process has one thread.
unsafe fn fork() -> Option<(libc::pid_t, PipeReader)> {
    // Out of files or processes, we link all the same, with no one to clean up after a crash.
    let (from_child, to_parent) = std::io::pipe().ok()?;
    // SAFETY: with one thread, the child of a fork may do anything. The other calls take no pointers
    // but to our own locals, and the handler makes only calls that are safe in a handler.
    unsafe {
        let (mut blocked, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        libc::sigprocmask(libc::SIG_BLOCK, &blocked, &mut before);
        // Tools that outlive the child become ours to stop.
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        let child = libc::fork();
        CHILD.store(child, SeqCst);
        // A second child would otherwise inherit the handler that was set for the first.
        let handler = if child > 0 { stop_child as *const () as usize } else { libc::SIG_DFL };
        for signal in INTERRUPTS {
            if libc::signal(signal, handler) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
        libc::sigprocmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        if child == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            TO_PARENT.get_or_init(|| to_parent);
        }
        (child > 0).then_some((child, from_child))
    }
}

extern "C" fn do_nothing(_signal: c_int) {}

extern "C" fn stop_child(signal: c_int) {
    INTERRUPT.store(signal, SeqCst);
    if let child @ 1.. = CHILD.load(SeqCst) {
        // SAFETY: takes no pointer, and the child has not been reaped.
        unsafe { libc::kill(child, libc::SIGKILL) };
    }
}

/// Exits as the child did, and returns only if that asks for a second try.
fn watch(child: libc::pid_t, mut from_child: impl Read) {
    let mut notes = Vec::new();
    drop(from_child.read_to_end(&mut notes));
    CHILD.store(0, SeqCst);
    let mut status = 0;
    // SAFETY: `status` is ours, and the signal goes to this process.
    unsafe {
        libc::waitpid(child, &mut status, 0);
        if libc::WIFEXITED(status) && ![CRASHED, TRY_AGAIN].contains(&libc::WEXITSTATUS(status)) {
            libc::_exit(libc::WEXITSTATUS(status));
        }
        super::orphans::stop_all();
        let busy = clean_up(&notes);
        if let signal @ 1.. = INTERRUPT.load(SeqCst) {
            say(&[format!("offlink: interrupted{busy}\n").as_bytes()]);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        } else if libc::WIFSIGNALED(status) {
            let signal = libc::WTERMSIG(status);
            let hint = if signal == libc::SIGKILL { "; if memory ran out, lower --wrapper-jobs" } else { "" };
            say(&[format!("offlink: error: killed by signal {signal}{busy}{hint}\n").as_bytes()]);
        } else if libc::WEXITSTATUS(status) == TRY_AGAIN {
            return;
        }
        libc::_exit(1)
    }
}

/// Removes the dead child's files. Returns " while ...", for the work that it had been at longest.
fn clean_up(notes: &[u8]) -> String {
    let mut busy = Vec::new();
    for (&kind, bytes) in notes.split(|&byte| byte == 0).filter_map(<[u8]>::split_first) {
        let path = Path::new(OsStr::from_bytes(bytes));
        match kind {
            REMOVE => drop(if path.is_file() { std::fs::remove_file(path) } else { std::fs::remove_dir_all(path) }),
            BEGUN => busy.push(bytes),
            _ => busy.retain(|&activity| activity != bytes),
        }
    }
    busy.first().map(|activity| format!(" while {}", String::from_utf8_lossy(activity))).unwrap_or_default()
}

fn say(pieces: &[&[u8]]) {
    for piece in pieces {
        // SAFETY: the pointer and the length are those of a slice.
        unsafe { libc::write(libc::STDERR_FILENO, piece.as_ptr().cast(), piece.len()) };
    }
}

fn die(cause: &[u8]) -> ! {
    static DYING: AtomicBool = AtomicBool::new(false);
    let is_watched = TO_PARENT.get().is_some();
    let tries_again = is_watched && DESERVES_SECOND_TRY.get() && !SECOND_TRY_FORBIDDEN.load(SeqCst);
    // SAFETY: by the invariant of `ACTIVITY`, and `write` gets the bounds of a string. All these calls are safe in
    // a signal handler.
    unsafe {
        if DYING.swap(true, SeqCst) {
            // Lets the first thread finish its message, and end the process.
            libc::sleep(1);
        } else {
            if tries_again {
                say(&[b"offlink: warning: ", FALLBACK_WARNING.as_bytes(), b": "]);
            } else {
                say(&[b"offlink: error: "]);
            }
            say(&[(*ACTIVITY.get()).as_bytes(), b": ", cause.trim_ascii_end(), b"\n"]);
            if let Some(words) = LAST_WORDS.get() {
                libc::write(libc::STDOUT_FILENO, words.as_ptr().cast(), words.len());
            }
        }
        libc::_exit(match (tries_again, is_watched) {
            (true, _) => TRY_AGAIN,
            (false, true) => CRASHED,
            (false, false) => 1,
        })
    }
}

extern "C" fn report_fault(signal: c_int) {
    die(if signal == libc::SIGABRT { b"LLVM aborted" } else { b"LLVM crashed" })
}

extern "C" fn report_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy().into_owned();
    // SAFETY: by the invariant of `REWORDING`.
    let reword = REWORDING.get().map_or(&std::convert::identity as Rewording, |reword| unsafe { *reword });
    die(reword(reason).as_bytes())
}
