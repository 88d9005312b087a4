//! Stops the programs that a link had started when it died, and all that those have started.

use super::processes;
use libc::{c_int, pid_t};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// How long a program that has work on other machines gets to call it off.
pub const TIME_TO_STOP: Duration = Duration::from_secs(2);
/// A process that outlasts SIGKILL by this long is stuck in the kernel, or is another user's.
const TIME_TO_DIE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(5);

/// The children that this process has before it starts any. A shell leaves it the `tee` of `2> >(tee log)`, for one.
pub fn inherited_children() -> Vec<pid_t> {
    // SAFETY: the pointer is to a local, and with WNOWAIT no child is reaped.
    let has_any = unsafe {
        let mut child: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_ALL, 0, &mut child, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) == 0
    };
    if has_any { children() } else { Vec::new() }
}

/// For the supervisor, once the link's process has been reaped.
///
/// The supervisor is a subreaper, so the children of each process that dies become its own, and are stopped in turn.
/// A tool is killed. A distributor, which leads a process group of its own, is first asked to stop. It may have
/// started a server that is meant to stay, so after a distributor, processes in other sessions are spared.
pub fn stop_all(inherited: &[pid_t], had_distributor: bool) {
    let start = Instant::now();
    let mut asked_groups = BTreeSet::new();
    while reap_and_see_if_any_is_left() && start.elapsed() < TIME_TO_STOP + TIME_TO_DIE {
        let mut is_waiting = false;
        for child in children() {
            // SAFETY: neither call takes a pointer.
            let (group, is_daemon) = unsafe { (libc::getpgid(child), libc::getsid(child) != libc::getsid(0)) };
            if inherited.contains(&child) || (had_distributor && is_daemon) {
                continue;
            }
            is_waiting = true;
            // SAFETY: takes no pointer.
            let has_other_group = group > 1 && group != unsafe { libc::getpgrp() };
            if !had_distributor || !has_other_group || start.elapsed() > TIME_TO_STOP {
                send(child, libc::SIGKILL);
            } else if asked_groups.insert(group) {
                send(-group, libc::SIGTERM);
                send(-group, libc::SIGCONT);
            }
        }
        if !is_waiting {
            return;
        }
        std::thread::sleep(POLL);
    }
}

/// A negative `receiver` is a process group.
fn send(receiver: pid_t, signal: c_int) {
    // SAFETY: takes no pointer. The receiver is a child that we have not reaped, or its group, so the id is not reused.
    unsafe { libc::kill(receiver, signal) };
}

fn reap_and_see_if_any_is_left() -> bool {
    loop {
        // SAFETY: the only pointer is null, which waitpid allows.
        let reaped = unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) };
        if reaped <= 0 {
            return reaped == 0;
        }
    }
}

/// Not every kernel has `/proc/self/task/*/children`.
fn children() -> Vec<pid_t> {
    let own_id = std::process::id() as pid_t;
    processes::all().iter().filter(|process| process.parent == own_id).map(|process| process.id).collect()
}
