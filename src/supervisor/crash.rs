//! Turns a crash into a message, or into another attempt at the link.
//!
//! This file runs in the process that links. The [supervisor](super), which is the parent of that process, cleans up
//! after a crash and starts the next attempt.
//!
//! There are two kinds of retry. After a crash in a slice (a few kernels that are compiled on their own), the program
//! is linked as one module. After running into `ulimit -v` or `ulimit -d`, the program is linked in less memory.

use super::pipe::{self, MessageKind};
use crate::limits;
use crate::llvm;
use rustix::fd::BorrowedFd;
use rustix::stdio;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, SIGXFSZ};
use signal_hook::low_level::exit;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tempfile::NamedTempFile;

const FATAL_SIGNALS: [c_int; 6] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP];
/// How long a thread that crashes second waits for the first to print its message and end the process.
const TIME_FOR_FIRST_CRASH: Duration = Duration::from_secs(5);

/// The exit code after a crash whose error has been printed.
pub(super) const CRASHED: c_int = 70;
/// The exit code after a crash for which slicing may be at fault.
pub(super) const RETRY_AS_ONE_MODULE: c_int = 71;
/// The exit code after running into `ulimit -v` or `ulimit -d`.
pub(super) const RETRY_IN_LESS_MEMORY: c_int = 72;
/// The exit code when memory has run out for good. The supervisor prints the error.
pub(super) const OUT_OF_MEMORY: c_int = 73;
pub(super) const EXIT_CODES: [c_int; 4] = [CRASHED, RETRY_AS_ONE_MODULE, RETRY_IN_LESS_MEMORY, OUT_OF_MEMORY];

/// The start of the warning that a sliced link was done again. The cause follows it.
pub const FALLBACK_WARNING: &str = "linking as one module";

/// The number of random letters and digits in the name of a temporary file, which make the name unguessable.
pub const RANDOM_NAME_LENGTH: usize = 16;

/// What the link gives up because an earlier attempt has crashed.
#[derive(Clone, Copy, Default)]
pub(super) struct Attempt {
    pub is_one_module: bool,
    pub saves_memory: bool,
}

static ATTEMPT: OnceLock<Attempt> = OnceLock::new();
static STDOUT_ON_CRASH: OnceLock<String> = OnceLock::new();
static RETRY_FORBIDDEN: AtomicBool = AtomicBool::new(false);
static ALLOCATION_FAILED: AtomicBool = AtomicBool::new(false);

type ErrorRewriter<'a> = &'a dyn Fn(String) -> String;

thread_local! {
    /// Invariant: points at static text, or at text that the innermost running `with_message` borrows.
    static MESSAGE_PREFIX: Cell<*const str> = const { Cell::new("offlink crashed") };
    /// Invariant: points at what the innermost running `with_error_rewriter` borrows.
    static ERROR_REWRITER: Cell<Option<*const ErrorRewriter<'static>>> = const { Cell::new(None) };
    static RETRIES_AS_ONE_MODULE: Cell<bool> = const { Cell::new(false) };
    static TOLERATES_PANICS: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`. If it crashes, the error message starts with `prefix`.
pub fn with_message<T>(prefix: &str, work: impl FnOnce() -> T) -> T {
    struct Restore(*const str);
    impl Drop for Restore {
        fn drop(&mut self) {
            MESSAGE_PREFIX.set(self.0);
        }
    }
    let _outer = Restore(MESSAGE_PREFIX.replace(prefix));
    work()
}

/// Runs long `work` like [`with_message`]. The `activity`, such as "compiling x", is also named if the link is
/// interrupted or killed.
pub fn with_activity<T>(activity: &str, work: impl FnOnce() -> T) -> T {
    let truncated = &activity.as_bytes()[..activity.floor_char_boundary(pipe::MAX_PAYLOAD)];
    pipe::send(MessageKind::ActivityBegun, truncated);
    let result = with_message(activity, work);
    pipe::send(MessageKind::ActivityEnded, truncated);
    result
}

/// Runs `work`. If LLVM reports a fatal error, its text goes through `rewrite` before it is shown.
pub fn with_error_rewriter<T>(rewrite: ErrorRewriter, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<*const ErrorRewriter<'static>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            ERROR_REWRITER.set(self.0);
        }
    }
    let _outer = Restore(ERROR_REWRITER.replace(Some(std::ptr::from_ref(&rewrite).cast())));
    work()
}

/// Runs `work`. If it crashes and `may_retry`, the whole command runs again, and [`is_one_module_retry`] then holds.
pub fn with_one_module_retry<T>(may_retry: bool, work: impl FnOnce() -> T) -> T {
    let outer = RETRIES_AS_ONE_MODULE.replace(may_retry);
    let result = work();
    RETRIES_AS_ONE_MODULE.set(outer);
    result
}

/// Lets panics on this thread unwind silently. The thread must catch its panics, and the link must be able to do
/// without the thread's work, as with the remote cache.
pub fn tolerate_panics() {
    TOLERATES_PANICS.set(true);
}

/// Has `text` written to standard output if this process crashes. A worker on another machine uses this to tell the
/// link of the crash. Only the first call has an effect.
pub fn print_on_crash(text: String) {
    STDOUT_ON_CRASH.get_or_init(|| text);
}

/// Returns whether an earlier attempt crashed in a slice, so that this one must link as one module.
pub fn is_one_module_retry() -> bool {
    ATTEMPT.get().is_some_and(|attempt| attempt.is_one_module)
}

/// Returns whether an earlier attempt ran out of address space. This attempt must then use as little address space as
/// it can, and must not use more just because the limit is higher.
pub fn is_low_memory_retry() -> bool {
    ATTEMPT.get().is_some_and(|attempt| attempt.saves_memory)
}

fn may_retry() -> bool {
    pipe::is_supervised() && !RETRY_FORBIDDEN.load(SeqCst)
}

/// Returns whether running out of address space would lead to a [retry in less memory](is_low_memory_retry).
pub fn may_retry_in_less_memory() -> bool {
    may_retry() && !is_low_memory_retry() && limits::is_address_space_limited()
}

/// Handles a failed allocation or mapping: exits so that the supervisor starts the link again, if that may help.
/// Otherwise returns, after noting the failure so that a crash that follows is reported as "out of memory".
pub fn ran_out_of_memory() {
    if may_retry_in_less_memory() {
        exit(RETRY_IN_LESS_MEMORY);
    }
    ALLOCATION_FAILED.store(true, SeqCst);
}

/// Tells the supervisor that a distributor, which is a program with work on other machines, has been started. After a
/// crash, the supervisor asks such a program to stop before killing it.
pub fn note_distributor() {
    pipe::send(MessageKind::DistributorStarted, &[]);
}

/// Rules out any retry. A command that reads a pipe calls this, since a retry would find the pipe empty.
pub fn forbid_retry() {
    RETRY_FORBIDDEN.store(true, SeqCst);
}

/// Has the file or directory at `path` removed if this process dies before the link ends.
pub fn remove_on_crash(path: &Path) {
    pipe::send(MessageKind::RemoveOnCrash, path.as_os_str().as_bytes());
}

/// Makes a file or a directory with `create`, under a new name in `directory`. It is removed if this process dies.
pub fn create_temporary<T>(
    directory: &Path,
    prefix: &str,
    create: impl Fn(&Path) -> std::io::Result<T>,
) -> std::io::Result<NamedTempFile<T>> {
    // The supervisor is told the name before the file exists, since another thread may crash at any moment. It would
    // then remove whatever has that name, so the name is random enough to be no one else's.
    tempfile::Builder::new().prefix(prefix).rand_bytes(RANDOM_NAME_LENGTH).make_in(directory, |path| {
        remove_on_crash(path);
        create(path)
    })
}

/// Installs the handlers for fatal signals, panics and LLVM's fatal errors in the process that is to link.
pub(super) fn install_handlers(attempt: Attempt) {
    ATTEMPT.get_or_init(|| attempt);
    install_fatal_signal_handlers();

    // With a handler for SIGXFSZ, a write past the limit on file size fails as on a full disk, and does not kill the
    // process. Ignoring the signal would do that too, but the tools that we start would inherit `SIG_IGN`.
    drop(signal_hook::flag::register(SIGXFSZ, Arc::default()));

    std::panic::set_hook(Box::new(|panic| {
        if !TOLERATES_PANICS.get() {
            report_and_exit(format!("internal error: {panic}").replace('\n', " ").as_bytes())
        }
    }));
    llvm::on_fatal_error(handle_llvm_fatal_error);
}

/// Calls `sigaction` directly, because signal-hook refuses SIGSEGV, SIGILL and SIGFPE, and has no `SA_ONSTACK`.
fn install_fatal_signal_handlers() {
    // SAFETY: all zeros is a valid `sigaction`, the pointer is to a local, and the handler is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle_fatal_signal as *const () as usize;
        // Rust gives each thread a second stack, so an overflow of the first can be reported too.
        action.sa_flags = libc::SA_ONSTACK;
        for signal in FATAL_SIGNALS {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn handle_fatal_signal(signal: c_int) {
    report_and_exit(if signal == SIGABRT { b"LLVM aborted" } else { b"LLVM crashed" })
}

extern "C" fn handle_llvm_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let mut reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy().into_owned();
    if let Some(rewrite) = ERROR_REWRITER.get() {
        // SAFETY: by the invariant of `ERROR_REWRITER`.
        reason = unsafe { *rewrite }(reason);
    }
    report_and_exit(llvm::without_dump(reason).as_bytes())
}

/// Reports a crash, and exits with the code that tells the supervisor what to do next. This is async-signal-safe.
fn report_and_exit(cause: &[u8]) -> ! {
    static HAS_CRASHED: AtomicBool = AtomicBool::new(false);
    let failure_code = if pipe::is_supervised() { CRASHED } else { 1 };
    if HAS_CRASHED.swap(true, SeqCst) {
        std::thread::sleep(TIME_FOR_FIRST_CRASH);
        exit(failure_code);
    }

    let is_out_of_memory = ALLOCATION_FAILED.load(SeqCst);
    let cause = if is_out_of_memory { b"out of memory" } else { cause.trim_ascii_end() };
    // SAFETY: by the invariant of `MESSAGE_PREFIX`.
    let prefix = unsafe { &*MESSAGE_PREFIX.get() };
    let message = [prefix.as_bytes(), b": ", cause];

    if RETRIES_AS_ONE_MODULE.get() && may_retry() && !is_one_module_retry() {
        // The supervisor prints the message, once it knows how the retry has ended.
        for chunk in message.iter().flat_map(|text| text.chunks(pipe::MAX_PAYLOAD)) {
            pipe::send(MessageKind::CrashMessage, chunk);
        }
        exit(RETRY_AS_ONE_MODULE);
    }
    if is_out_of_memory && pipe::is_supervised() && STDOUT_ON_CRASH.get().is_none() {
        // The supervisor prints its own message, since the prefix may blame an input that is not at fault. A process
        // with text for standard output goes on, because it must still write that text.
        exit(OUT_OF_MEMORY);
    }

    write_unlocked(stdio::stderr(), b"offlink: error: ");
    for text in message {
        write_unlocked(stdio::stderr(), text);
    }
    write_unlocked(stdio::stderr(), b"\n");
    if let Some(text) = STDOUT_ON_CRASH.get() {
        write_unlocked(stdio::stdout(), text.as_bytes());
    }
    exit(failure_code)
}

/// Writes without the locks and buffers of Rust's standard streams, which a signal handler must not touch.
fn write_unlocked(stream: BorrowedFd, bytes: &[u8]) {
    _ = rustix::io::write(stream, bytes);
}
