//! Stops the programs that a link leaves running when it dies, and all their descendants.

use crate::limits::processes;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// How long a distributor, which is a program with work on other machines, gets to cancel that work.
pub const TIME_TO_STOP: Duration = Duration::from_secs(2);
/// A process that outlasts SIGKILL by this long is stuck in the kernel, or is another user's.
const TIME_TO_DIE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Returns the children that this process has before it starts any, such as the `tee` of a shell's `2> >(tee log)`.
pub fn inherited_children() -> Vec<Pid> {
    // With NOWAIT no child is reaped. The call fails if there is none, which spares us a walk through `/proc`.
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if process::waitid(WaitId::All, options).is_ok() { children() } else { Vec::new() }
}

/// Stops all descendants but the `inherited` children. The supervisor calls this once it has reaped the link's process.
///
/// The supervisor is a subreaper, so the children of each process that dies become the supervisor's, and are stopped in
/// turn. A tool is killed. A distributor, which leads a process group of its own, is first asked to stop. A distributor
/// may have started a server that is meant to stay. So if `had_distributor` says that the link started a distributor,
/// processes in other sessions are spared.
pub fn stop_all(inherited: &[Pid], had_distributor: bool) {
    let start = Instant::now();
    let mut groups_asked_to_stop = HashSet::new();
    while reap_and_check_for_children() && start.elapsed() < TIME_TO_STOP + TIME_TO_DIE {
        let mut is_waiting = false;
        for child in children() {
            if inherited.contains(&child) || (had_distributor && is_in_other_session(child)) {
                continue;
            }
            is_waiting = true;

            // The child has not been reaped, so neither its ID nor that of its group can have been reused.
            if had_distributor
                && start.elapsed() <= TIME_TO_STOP
                && let Some(group) = separate_process_group(child)
            {
                if groups_asked_to_stop.insert(group) {
                    _ = process::kill_process_group(group, Signal::TERM);
                    // A stopped process handles SIGTERM only once it continues.
                    _ = process::kill_process_group(group, Signal::CONT);
                }
            } else {
                _ = process::kill_process(child, Signal::KILL);
            }
        }
        if !is_waiting {
            return;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

// The next two functions call libc. In a container, a session or a group whose leader is outside has the ID zero,
// which the `Pid` that rustix returns cannot hold.

fn is_in_other_session(child: Pid) -> bool {
    // SAFETY: neither call takes a pointer.
    unsafe { libc::getsid(child.as_raw_pid()) != libc::getsid(0) }
}

/// Returns the process group of `child`, unless that is ours or that of the init process.
fn separate_process_group(child: Pid) -> Option<Pid> {
    // SAFETY: the call takes no pointer.
    let group = unsafe { libc::getpgid(child.as_raw_pid()) };
    // SAFETY: the call takes no pointer.
    let our_group = unsafe { libc::getpgrp() };
    // Group 1 is that of init. The ID is 0 if the group's leader is outside our container, and -1 on an error.
    if group > 1 && group != our_group { Pid::from_raw(group) } else { None }
}

/// Reaps the children that have ended, and returns whether any child is left.
fn reap_and_check_for_children() -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Finds our children among all processes, since not every kernel has `/proc/self/task/*/children`.
fn children() -> Vec<Pid> {
    let parent = Some(process::getpid());
    processes::list().iter().filter(|process| process.parent == parent).map(|process| process.id).collect()
}
