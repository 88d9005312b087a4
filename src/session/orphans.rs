//! Stops the programs that a link had started when it died.

use libc::pid_t;
use std::time::{Duration, Instant};

/// How long a program that has work on other machines gets to call it off.
pub const TIME_TO_STOP: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

/// For the reaper of the link's process, once that has been waited for.
///
/// A tool is killed. A distributor, which leads a process group of its own, is first asked to stop.
pub fn stop_all() {
    let children = std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    let orphans = children.split_whitespace().filter_map(|pid| pid.parse::<pid_t>().ok());
    // SAFETY: no call takes a pointer but null, and the signals go to our own children and their groups.
    unsafe {
        let (leaders, tools): (Vec<pid_t>, Vec<pid_t>) = orphans.partition(|&pid| libc::getpgid(pid) == pid);
        tools.iter().for_each(|&tool| _ = libc::kill(tool, libc::SIGKILL));
        if leaders.is_empty() {
            while libc::wait(std::ptr::null_mut()) > 0 {}
            return;
        }
        // A distributor may have started a server that is meant to stay, so not all children need end.
        leaders.iter().for_each(|&leader| _ = libc::killpg(leader, libc::SIGTERM));
        let start = Instant::now();
        while libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) >= 0 && start.elapsed() < TIME_TO_STOP {
            std::thread::sleep(POLL);
        }
        leaders.iter().for_each(|&leader| _ = libc::killpg(leader, libc::SIGKILL));
    }
}
