//! Runs another program as if in our place, for a command such as `offlink run`, which cannot `exec` the program
//! because it has something to print afterwards.
//!
//! Signals are forwarded to the program, and its exit status becomes ours.

use super::signals::{self, ChildSlot};
use rustix::process::{Pid, Signal};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// The signals that need no forwarding, since a terminal sends them to the program too.
const FROM_THE_KEYBOARD: [Signal; 2] = [Signal::INT, Signal::QUIT];
const FORWARDED: [Signal; 2] = [Signal::TERM, Signal::HUP];

static CHILD: ChildSlot = ChildSlot::empty();
/// A signal that came while the program was being started, or zero.
static EARLY_SIGNAL: AtomicI32 = AtomicI32::new(0);

fn forward(signal: Signal) {
    if CHILD.is_empty() {
        EARLY_SIGNAL.store(signal.as_raw(), SeqCst);
    } else if FORWARDED.contains(&signal) {
        CHILD.send(signal);
    }
}

/// Runs `command` to its end. A signal stops only the program. This process goes on waiting until the program has
/// ended.
pub fn run(command: &mut Command) -> std::io::Result<ExitStatus> {
    // SAFETY: `forward` only uses atomics and calls `kill`.
    unsafe { signals::handle_unless_ignored(FROM_THE_KEYBOARD.into_iter().chain(FORWARDED), forward) };

    let mut child = command.spawn()?;
    CHILD.set(Some(Pid::from_child(&child)));
    if let Some(signal) = Signal::from_named_raw(EARLY_SIGNAL.load(SeqCst)) {
        CHILD.send(signal);
    }

    let status = child.wait();
    CHILD.set(None);
    status
}

/// Dies of the signal that the program died of, if it did. Otherwise returns the code to exit with.
pub fn propagate_status(status: ExitStatus) -> i32 {
    if let Some(signal) = status.signal() {
        signals::raise_with_default_action(signal);
    }
    status.code().unwrap_or(1)
}
