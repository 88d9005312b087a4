//! Runs another program in our place, for a command that has a last word to say after it.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// A terminal sends these to the program too.
const FROM_THE_KEYBOARD: [c_int; 2] = [libc::SIGINT, libc::SIGQUIT];
const FORWARDED: [c_int; 2] = [libc::SIGTERM, libc::SIGHUP];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came while the program was being started.
static EARLY_SIGNAL: AtomicI32 = AtomicI32::new(0);

extern "C" fn forward(signal: c_int) {
    match CHILD.load(SeqCst) {
        0 => EARLY_SIGNAL.store(signal, SeqCst),
        // SAFETY: takes no pointer, and may be called in a handler.
        child if FORWARDED.contains(&signal) => _ = unsafe { libc::kill(child, signal) },
        _ => {}
    }
}

/// A signal stops the program, and leaves us waiting for it.
pub fn run(command: &mut Command) -> std::io::Result<ExitStatus> {
    for signal in FROM_THE_KEYBOARD.into_iter().chain(FORWARDED) {
        // SAFETY: the handler makes only calls that are safe there.
        unsafe {
            // What is ignored, as under nohup, must be so for the program too.
            if libc::signal(signal, forward as *const () as usize) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, SeqCst);
    if let signal @ 1.. = EARLY_SIGNAL.load(SeqCst) {
        // SAFETY: takes no pointer.
        unsafe { libc::kill(child.id() as i32, signal) };
    }
    let status = child.wait();
    CHILD.store(0, SeqCst);
    status
}

/// Dies of the signal that the program died of, if it did. Returns the status to exit with.
pub fn end_as(status: ExitStatus) -> i32 {
    if let Some(signal) = status.signal() {
        // SAFETY: neither call takes a pointer.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    status.code().unwrap_or(1)
}
