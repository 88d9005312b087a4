//! Turns a crash into a message, or into another attempt at the link.
//!
//! This is the side of the process that links. The [supervisor](super::supervisor) cleans up after it, and starts the
//! next attempt.

use super::{limits, notes};
use crate::llvm;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tempfile::NamedTempFile;

const FAULTS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT, libc::SIGTRAP];

/// The exit code after a crash whose error has been printed.
pub(super) const CRASHED: c_int = 70;
/// The exit code after a crash for which slicing may be at fault.
pub(super) const RETRY_AS_ONE_MODULE: c_int = 71;
/// The exit code after running into `ulimit -v` or `ulimit -d`.
pub(super) const RETRY_IN_LESS_MEMORY: c_int = 72;
/// The exit code when memory has run out for good. The supervisor prints the error.
pub(super) const OUT_OF_MEMORY: c_int = 73;
pub(super) const EXIT_CODES: [c_int; 4] = [CRASHED, RETRY_AS_ONE_MODULE, RETRY_IN_LESS_MEMORY, OUT_OF_MEMORY];

/// Starts the warning that a sliced link is done again. The cause follows.
pub const FALLBACK_WARNING: &str = "linking as one module";

/// Random letters and digits.
pub(super) const UNGUESSABLE_NAME: usize = 16;

/// What the link gives up because an earlier attempt has crashed.
#[derive(Clone, Copy, Default)]
pub(super) struct Attempt {
    pub is_one_module: bool,
    pub saves_memory: bool,
}

static ATTEMPT: OnceLock<Attempt> = OnceLock::new();
static LAST_WORDS: OnceLock<String> = OnceLock::new();
static SECOND_TRY_FORBIDDEN: AtomicBool = AtomicBool::new(false);
static ALLOCATION_FAILED: AtomicBool = AtomicBool::new(false);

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
    let told = &activity.as_bytes()[..activity.floor_char_boundary(notes::LONGEST_TEXT)];
    notes::send(notes::BEGUN, told);
    let result = during(activity, work);
    notes::send(notes::ENDED, told);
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
    ATTEMPT.get().is_some_and(|attempt| attempt.is_one_module)
}

/// Whether an earlier attempt ran out of address space. This one must then take the least that it can, and nothing
/// that depends on how high the limit is.
pub fn saves_memory() -> bool {
    ATTEMPT.get().is_some_and(|attempt| attempt.saves_memory)
}

fn may_start_again() -> bool {
    notes::is_supervised() && !SECOND_TRY_FORBIDDEN.load(SeqCst)
}

/// Whether running out of address space would lead to an attempt that [saves memory](saves_memory).
pub(super) fn may_retry_in_less_memory() -> bool {
    may_start_again() && !saves_memory() && limits::is_address_space_limited()
}

/// For an allocation or a mapping that has failed. Starts the link again if that may help, and returns otherwise.
pub fn ran_out_of_memory() {
    if may_retry_in_less_memory() {
        // SAFETY: takes no pointer. The supervisor cleans up.
        unsafe { libc::_exit(RETRY_IN_LESS_MEMORY) }
    }
    ALLOCATION_FAILED.store(true, SeqCst);
}

/// Tells the supervisor that some of the link's programs must be asked to stop, and not just killed.
pub fn note_distributor() {
    notes::send(notes::DISTRIBUTOR, &[]);
}

/// For a command that reads a pipe, which would give a second try nothing.
pub fn forbid_second_try() {
    SECOND_TRY_FORBIDDEN.store(true, SeqCst);
}

/// Has the file or folder at `path` removed if this process dies before the link ends.
pub fn remove_on_crash(path: &Path) {
    notes::send(notes::REMOVE, path.as_os_str().as_bytes());
}

/// Makes a file or a folder with `create`, under a new name in `folder`. It is removed if this process dies.
pub fn make_temporary<T>(
    folder: &Path,
    prefix: &str,
    create: impl Fn(&Path) -> std::io::Result<T>,
) -> std::io::Result<NamedTempFile<T>> {
    // The supervisor is told first, since another thread may crash at any moment. So the name must be no one else's.
    tempfile::Builder::new().prefix(prefix).rand_bytes(UNGUESSABLE_NAME).make_in(folder, |path| {
        remove_on_crash(path);
        create(path)
    })
}

/// Installs the handlers for faults, panics and LLVM's fatal errors in the process that is to link.
pub(super) fn catch_crashes(attempt: Attempt) {
    ATTEMPT.get_or_init(|| attempt);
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
}

extern "C" fn do_nothing(_signal: c_int) {}

fn write_to(stream: c_int, bytes: &[u8]) {
    // SAFETY: the pointer and the length are those of a slice.
    unsafe { libc::write(stream, bytes.as_ptr().cast(), bytes.len()) };
}

/// Makes only calls that are safe in a signal handler.
fn die(cause: &[u8]) -> ! {
    static DYING: AtomicBool = AtomicBool::new(false);
    if DYING.swap(true, SeqCst) {
        // SAFETY: neither call takes a pointer.
        unsafe {
            // Lets the first thread finish its message, and end the process.
            libc::sleep(5);
            libc::_exit(if notes::is_supervised() { CRASHED } else { 1 })
        }
    }
    let is_out_of_memory = ALLOCATION_FAILED.load(SeqCst);
    let cause = if is_out_of_memory { b"out of memory" } else { cause.trim_ascii_end() };
    // SAFETY: by the invariant of `ACTIVITY`.
    let activity = unsafe { &*ACTIVITY.get() };
    let message = [activity.as_bytes(), b": ", cause];

    let exit_code = if DESERVES_SECOND_TRY.get() && may_start_again() && !is_second_try() {
        // The supervisor prints it, once it knows how the second try has ended.
        for part in message.iter().flat_map(|part| part.chunks(notes::LONGEST_TEXT)) {
            notes::send(notes::CRASH_MESSAGE, part);
        }
        RETRY_AS_ONE_MODULE
    } else if is_out_of_memory && notes::is_supervised() && LAST_WORDS.get().is_none() {
        // The activity may blame an input, which is not at fault.
        OUT_OF_MEMORY
    } else {
        write_to(libc::STDERR_FILENO, b"offlink: error: ");
        for part in message {
            write_to(libc::STDERR_FILENO, part);
        }
        write_to(libc::STDERR_FILENO, b"\n");
        if let Some(words) = LAST_WORDS.get() {
            write_to(libc::STDOUT_FILENO, words.as_bytes());
        }
        if notes::is_supervised() { CRASHED } else { 1 }
    };
    // SAFETY: takes no pointer.
    unsafe { libc::_exit(exit_code) }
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
