//! How much more memory, address space and threads this process may take.
//!
//! A link must not fail under a higher limit where it works under a lower one. So it takes nothing just because it is
//! there: what only makes a link faster is taken only where much room is left after it.

use super::cgroup::Groups;
use super::processes::{self, field};
use std::fs;

/// `ulimit -v` and `ulimit -d`, each with the field of `/proc/self/status` that it bounds. Both count memory that is
/// only reserved, such as a thread's whole stack.
const ADDRESS_SPACE_LIMITS: [(Resource, &str); 2] =
    [(libc::RLIMIT_AS as Resource, "VmSize:"), (libc::RLIMIT_DATA as Resource, "VmData:")];
/// The tasks that are set aside for each thread of ours: itself, and the tool that it may start, which can be a few
/// scripts around an lld with 16 threads.
const TASKS_PER_THREAD: u64 = 24;
const KIB: u64 = 1024;

/// Its type differs between C libraries.
type Resource = libc::c_int;

/// `None` for `unlimited`.
fn soft_limit(resource: Resource) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a local.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    if limit.rlim_cur == libc::RLIM_INFINITY { None } else { Some(limit.rlim_cur) }
}

/// It does not allocate, so it may be called before `main` and in a signal handler.
pub fn is_address_space_limited() -> bool {
    ADDRESS_SPACE_LIMITS.iter().any(|&(resource, _)| soft_limit(resource).is_some())
}

/// In bytes. `None` if there is no limit.
pub fn free_address_space() -> Option<u64> {
    let free_under = |&(resource, name): &(Resource, &str)| {
        let limit = soft_limit(resource)?;
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        Some(field(&status, name).map_or(0, |used| limit.saturating_sub(used * KIB)))
    };
    ADDRESS_SPACE_LIMITS.iter().filter_map(free_under).min()
}

/// In bytes: the least of what the machine has free and what our control groups still allow.
pub fn free_memory() -> Option<u64> {
    let machine = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let in_machine = field(&machine, "MemAvailable:").map(|free| free * KIB);
    [in_machine, Groups::of_this_process().free_memory()].into_iter().flatten().min()
}

/// How many of `wanted` more threads can be started, with room left under `ulimit -u` and the control groups for the
/// tools that they and the first thread run.
pub fn spare_threads(wanted: usize) -> usize {
    if wanted == 0 {
        return 0;
    }
    let needed = (wanted as u64).saturating_add(1).saturating_mul(TASKS_PER_THREAD);
    let in_groups = Groups::of_this_process().free_tasks().unwrap_or(needed);
    let free = free_tasks_of_user(needed).min(in_groups);
    (free / TASKS_PER_THREAD).saturating_sub(1) as usize
}

/// At most `needed`.
fn free_tasks_of_user(needed: u64) -> u64 {
    let Some(limit) = soft_limit(libc::RLIMIT_NPROC as Resource) else { return needed };
    // Counting one user's tasks is slow on a login node, and needless if there is room beside those of all users.
    if tasks_of_machine().is_some_and(|tasks| limit.saturating_sub(tasks) >= needed) {
        return needed;
    }
    // SAFETY: takes no pointer.
    let user = unsafe { libc::getuid() };
    let used = processes::all().iter().filter(|process| process.user == user).map(|process| process.threads).sum();
    limit.saturating_sub(used).min(needed)
}

/// The fourth field of `/proc/loadavg` is `running/all`.
fn tasks_of_machine() -> Option<u64> {
    fs::read_to_string("/proc/loadavg").ok()?.split_once('/')?.1.split(' ').next()?.parse().ok()
}
