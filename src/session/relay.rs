//! Runs another program in our place, for a command that has a last word to say after it.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// A terminal sends these to the program too.
const FROM_THE_KEYBOARD: [c_int; 2] = [libc::SIGINT, libc::SIGQUIT];
const FORWARDED: [c_int; 2] = [libc::SIGTERM, libc::SIGHUP];

static CHILD: AtomicI32 = AtomicI32::new(0);

extern "C" fn forward(signal: c_int) {
    if let child @ 1.. = CHILD.load(SeqCst) {
        // SAFETY: takes no pointer, and may be called in a handler.
        unsafe { libc::kill(child, signal) };
    }
}

/// A signal stops the program, and leaves us waiting for it.
pub fn run(command: &mut Command) -> std::io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, SeqCst);
    // SAFETY: the handler makes only a call that is safe there.
    unsafe {
        FROM_THE_KEYBOARD.into_iter().for_each(|signal| _ = libc::signal(signal, libc::SIG_IGN));
        FORWARDED.into_iter().for_each(|signal| _ = libc::signal(signal, forward as *const () as usize));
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
