//! The operations on signals that need libc. signal-hook can neither read a disposition nor restore the default one,
//! and rustix has no signal masks for a program that links libc.

use rustix::process::{Pid, Signal, kill_process};
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// The ID of a child process that has not been reaped, in a form that a signal handler may read.
pub struct ChildSlot(AtomicI32);

impl ChildSlot {
    pub const fn empty() -> Self {
        Self(AtomicI32::new(0))
    }

    pub fn set(&self, child: Option<Pid>) {
        self.0.store(Pid::as_raw(child), SeqCst);
    }

    pub fn is_empty(&self) -> bool {
        self.0.load(SeqCst) == 0
    }

    /// Sends `signal` to the child, if there is one.
    pub fn send(&self, signal: Signal) {
        if let Some(child) = Pid::from_raw(self.0.load(SeqCst)) {
            _ = kill_process(child, signal);
        }
    }
}

/// Installs `handler` for each of `signals`. A signal that is ignored, as under nohup, gets no handler. So it stays
/// ignored, both here and in the programs that we start.
///
/// # Safety
/// `handler` is async-signal-safe.
pub unsafe fn handle_unless_ignored(signals: impl IntoIterator<Item = Signal>, handler: fn(Signal)) {
    for signal in signals {
        if !is_ignored(signal) {
            // SAFETY: the caller guarantees that the handler is async-signal-safe.
            drop(unsafe { signal_hook::low_level::register(signal.as_raw(), move || handler(signal)) });
        }
    }
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null action the call only writes to that local.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal.as_raw(), std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

pub fn restore_default_action(signal: c_int) {
    // SAFETY: the call takes no pointer, and installs no handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Sends `signal` to this process as if it had no handler. This is async-signal-safe.
///
/// The call returns in the first process of a container, which is not ended by its own signal. signal-hook's
/// `emulate_default_handler` would abort there.
pub fn raise_with_default_action(signal: c_int) {
    restore_default_action(signal);
    drop(signal_hook::low_level::raise(signal));
}

/// Blocks all signals until it is dropped.
pub struct AllSignalsBlocked {
    previous_mask: libc::sigset_t,
}

impl AllSignalsBlocked {
    pub fn new() -> Self {
        // SAFETY: all zeros is a valid `sigset_t`, and the pointers are to locals.
        unsafe {
            let mut all_signals = std::mem::zeroed();
            let mut previous_mask = std::mem::zeroed();
            libc::sigfillset(&mut all_signals);
            libc::sigprocmask(libc::SIG_BLOCK, &all_signals, &mut previous_mask);
            Self { previous_mask }
        }
    }
}

impl Drop for AllSignalsBlocked {
    fn drop(&mut self) {
        // SAFETY: the pointer is to a mask that `sigprocmask` has filled in.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.previous_mask, std::ptr::null_mut()) };
    }
}
